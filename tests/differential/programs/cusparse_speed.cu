// Times csrmv in a solver's loop against cusparseSpMV with kept descriptors and a kept buffer, and
// times a symmetric matrix against a general one.
// $ nvcc -O2 cusparse_speed.cu -lcusparse -o app
// Judged by arithmetic: 11.8 lacks csrmv.
// Needs cusparse.h.
#include <cusparse.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "common.h"

template <class T> T *upload(const std::vector<T> &items) {
  T *device = ramp<T>(items.size());
  MUST(cudaMemcpy(device, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

// A solver waits for each product, to take a dot product of it.
template <class Product> double microseconds(Product product, bool waits) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 200; i++) MUST(product()), MUST(waits ? cudaDeviceSynchronize() : 0);
  MUST(cudaDeviceSynchronize());
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / 200;
}

int main() {
  const cusparseOperation_t as_is = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const float one = 1, zero = 0;
  cusparseHandle_t handle;
  cusparseMatDescr_t form, symmetric;
  MUST(cusparseCreate(&handle));
  MUST(cusparseCreateMatDescr(&form));
  MUST(cusparseCreateMatDescr(&symmetric));
  MUST(cusparseSetMatType(symmetric, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
  for (int m : {1000, 100000, 4000000}) {
    std::vector<int> starts(1), places;
    for (int i = 0; i < m; starts.push_back(places.size()), i++)
      for (int j = std::max(i - 2, 0); j < std::min(i + 3, m); j++) places.push_back(j);
    int nnz = places.size(), *rows = upload(starts), *columns = upload(places);
    float *values = ramp<float>(nnz, 1), *x = ramp<float>(m, 2), *y = ramp<float>(m), *z = ramp<float>(m);
    float *w = ramp<float>(m);
    cusparseSpMatDescr_t A;
    cusparseDnVecDescr_t from, to;
    size_t bytes;
    MUST(cusparseCreateCsr(&A, m, m, nnz, rows, columns, values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
            CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
    MUST(cusparseCreateDnVec(&from, m, x, CUDA_R_32F));
    MUST(cusparseCreateDnVec(&to, m, z, CUDA_R_32F));
    MUST(cusparseSpMV_bufferSize(handle, as_is, &one, A, from, &zero, to, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT,
            &bytes));
    void *buffer = ramp<char>(bytes + 1);
    auto old = [&] { return cusparseScsrmv(handle, as_is, m, m, nnz, &one, form, values, rows, columns, x, &zero, y); };
    auto ported = [&] { return cusparseSpMV(handle, as_is, &one, A, from, &zero, to, CUDA_R_32F,
            CUSPARSE_SPMV_ALG_DEFAULT, buffer); };
    auto half = [&] {
      return cusparseScsrmv(handle, as_is, m, m, nnz, &one, symmetric, values, rows, columns, x, &zero, w);
    };
    for (bool waits : {true, false}) {
      double best_old = 1e9, best_ported = 1e9, best_half = 1e9;
      for (int round = 0; round < 7; round++) {
        best_old = std::min(best_old, microseconds(old, waits));
        best_ported = std::min(best_ported, microseconds(ported, waits));
        best_half = std::min(best_half, microseconds(half, waits));
      }
      SAY("ratio for %d rows, %s: %.2f (%.1f microseconds against %.1f); symmetric against general: %.2f", m,
          waits ? "waiting for each" : "queued", best_old / best_ported, best_old, best_ported, best_half / best_old);
    }
    expect("a row of the symmetric product", fetched(w + m / 2), 10);
    expect("a row of csrmv", fetched(y + m / 2), 10), expect("of cusparseSpMV", fetched(z + m / 2), 10);
  }
  return verdict();
}
