/* Implements TH's BLAS on the CPU with ATen. Matrices are in column-major order. */
#pragma GCC system_header
#include <ATen/ATen.h>

namespace cudald {
namespace th {
/* Returns the matrix as the product uses it. `rows` and `columns` are its shape after the transposition
   that `form` asks for. */
template <class T> at::Tensor matrix(const T *data, char form, int64_t rows, int64_t columns, int64_t step) {
    bool is_plain = form == 'n' || form == 'N';
    /* TH ignored the leading dimension of a single column. */
    if ((is_plain ? columns : rows) == 1)
        step = is_plain ? rows : columns;
    return at::from_blob(const_cast<T *>(data), {rows, columns}, {is_plain ? 1 : step, is_plain ? step : 1},
                         at::TensorOptions().dtype<T>());
}

template <class T> at::Tensor vector(const T *data, int64_t length, int64_t step) {
    return at::from_blob(const_cast<T *>(data), {length}, {step}, at::TensorOptions().dtype<T>());
}

template <class T>
void gemm(char form_a, char form_b, int64_t m, int64_t n, int64_t k, T alpha, const T *a, int64_t lda,
          const T *b, int64_t ldb, T beta, T *c, int64_t ldc) {
    matrix(c, 'n', m, n, ldc).addmm_(matrix(a, form_a, m, k, lda), matrix(b, form_b, k, n, ldb), beta, alpha);
}

template <class T>
void gemv(char form, int64_t m, int64_t n, T alpha, const T *a, int64_t lda, const T *x, int64_t incx,
          T beta, T *y, int64_t incy) {
    if (form != 'n' && form != 'N')
        std::swap(m, n);
    vector(y, m, incy).addmv_(matrix(a, form, m, n, lda), vector(x, n, incx), beta, alpha);
}
}
}

#ifdef CUDALD_WANTS_THFloatBlas_gemm
#define THFloatBlas_gemm ::cudald::th::gemm<float>
#endif

#ifdef CUDALD_WANTS_THDoubleBlas_gemm
#define THDoubleBlas_gemm ::cudald::th::gemm<double>
#endif

#ifdef CUDALD_WANTS_THFloatBlas_gemv
#define THFloatBlas_gemv ::cudald::th::gemv<float>
#endif

#ifdef CUDALD_WANTS_THDoubleBlas_gemv
#define THDoubleBlas_gemv ::cudald::th::gemv<double>
#endif
