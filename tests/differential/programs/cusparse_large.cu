// Old cuSPARSE calls on matrices that are large, lopsided, or changed between two calls.
// $ nvcc -O2 cusparse_large.cu -lcusparse -o app
// Judged by arithmetic: 11.8 lacks the calls.
// Needs cusparse.h.
#include <cusparse.h>

#include <vector>

#include "common.h"

const cusparseOperation_t AS_IS = CUSPARSE_OPERATION_NON_TRANSPOSE, TURNED = CUSPARSE_OPERATION_TRANSPOSE;
const float one = 1, zero = 0;
cusparseHandle_t handle;
cusparseMatDescr_t general, upper;

template <class T> void upload(T *to, const std::vector<T> &items) {
  MUST(cudaMemcpy(to, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
  MUST(cudaDeviceSynchronize());
}

// A square matrix of ones, whose arrays stay in place when it is filled again.
struct Ones {
  int m, nnz, *rows, *columns;
  float *values;
  Ones(int m, int room) : m(m), rows(ramp<int>(m + 1)), columns(ramp<int>(room)), values(ramp<float>(room, 1)) {}
  // Each row gets entries in its first columns.
  void fill(int in_first_row, int in_other_rows) {
    std::vector<int> starts(1), places;
    for (int i = 0; i < m; starts.push_back(places.size()), i++)
      for (int j = 0; j < (i ? in_other_rows : in_first_row); j++) places.push_back(j);
    nnz = places.size(), upload(rows, starts), upload(columns, places);
  }
};
#define CSR(A) (A).values, (A).rows, (A).columns

// A long first row sends the product to cusparseSpMV, which needs the true count.
void changed_in_place(int in_first_row) {
  Ones A(20000, 100000);
  float *x = ramp<float>(2 * A.m, 1), *y = ramp<float>(2 * A.m);
  A.fill(in_first_row, 3);
  const int first_nnz = A.nnz;
  for (int length : {3, 3, 4, 1}) {
    A.fill(in_first_row, length);
    MUST(cusparseScsrmv(handle, AS_IS, A.m, A.m, first_nnz, &one, general, CSR(A), x, &zero, y));
    expect("csrmv, first row", fetched(y), in_first_row), expect("csrmv, last row", fetched(y + A.m - 1), length);
    MUST(cusparseScsrmv(handle, TURNED, A.m, A.m, first_nnz, &one, general, CSR(A), x, &zero, y));
    expect("csrmv, first column", fetched(y), A.m);
    MUST(cusparseScsrmm(handle, AS_IS, A.m, 2, A.m, first_nnz, &one, general, CSR(A), x, A.m, &zero, y, A.m));
    expect("csrmm, last row", fetched(y + 2 * A.m - 1), length);
    MUST(cusparseScsrmv(handle, AS_IS, A.m, A.m, first_nnz, &one, upper, CSR(A), x, &zero, y));
    expect("symmetric, first row", fetched(y), in_first_row);
    expect("symmetric, far row", fetched(y + 14999), in_first_row > 14999);
  }
}

void in_a_graph() {
  Ones A(500, 2000);
  float *x = ramp<float>(A.m, 1), *y = ramp<float>(A.m);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  A.fill(2, 2);
  MUST(cudaStreamCreate(&stream));
  MUST(cusparseSetStream(handle, stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  MUST(cusparseScsrmv(handle, AS_IS, A.m, A.m, A.nnz, &one, general, CSR(A), x, &zero, y));
  MUST(cudaStreamEndCapture(stream, &graph));
  MUST(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
  A.fill(4, 4);
  MUST(cudaGraphLaunch(runnable, stream));
  expect("in a graph", fetched(y + A.m - 1), 4);
  MUST(cusparseSetStream(handle, 0));
}

// The square has 4.2 billion partial products, more than cusparseSpGEMM holds at once.
void large_square() {
  const int length = 1450;
  Ones A(2000, 2000 * length);
  int *rows = ramp<int>(A.m + 1), nnz = 0;
  A.fill(length, length);
  MUST(cusparseXcsrgemmNnz(handle, AS_IS, AS_IS, A.m, A.m, A.m, general, A.nnz, A.rows, A.columns, general, A.nnz,
                           A.rows, A.columns, general, rows, &nnz));
  expect("entries of the square", nnz, A.nnz);
  int *columns = ramp<int>(nnz);
  float *values = ramp<float>(nnz);
  MUST(cusparseScsrgemm(handle, AS_IS, AS_IS, A.m, A.m, A.m, general, A.nnz, CSR(A), general, A.nnz, CSR(A), general,
                        values, rows, columns));
  expect("first entry", fetched(values), length), expect("last entry", fetched(values + nnz - 1), length);
  expect("last column", fetched(columns + nnz - 1), length - 1);
}

int main() {
  MUST(cusparseCreate(&handle));
  MUST(cusparseCreateMatDescr(&general));
  MUST(cusparseCreateMatDescr(&upper));
  MUST(cusparseSetMatType(upper, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
  MUST(cusparseSetMatFillMode(upper, CUSPARSE_FILL_MODE_UPPER));
  in_a_graph();
  changed_in_place(3), changed_in_place(15000);
  large_square();
  expect("error left behind", cudaGetLastError(), cudaSuccess);
  return verdict();
}
