/* Implements THC's BLAS with cuBLAS, on torch's handle and therefore on its current stream. The module
   finds cuBLAS through libtorch_cuda. */
#pragma GCC system_header
#include <ATen/cuda/CUDAContext.h>
#include <limits.h>

namespace cudald {
namespace thc {
inline cublasOperation_t operation(char form) {
    TORCH_CHECK(form && strchr("ntcNTC", form), "trans must be one of: t, n, c");
    return form == 'n' || form == 'N' ? CUBLAS_OP_N : CUBLAS_OP_T;
}

inline int size(int64_t value) {
    TORCH_CHECK(value >= INT_MIN && value <= INT_MAX, "cuBLAS takes no size of ", value);
    return (int)value;
}

/* cuBLAS refuses a wrong leading dimension even for a single column, and THC corrected it first. `rows`
   and `columns` are the matrix's shape after the transposition that `form` asks for. */
inline int step(char form, int64_t rows, int64_t columns, int64_t given) {
    if (operation(form) != CUBLAS_OP_N)
        std::swap(rows, columns);
    return size(columns <= 1 ? std::max<int64_t>(rows, 1) : given);
}

/* The batched routines pass the number of matrices in `rest`. */
template <class T, class Routine, class A, class B, class C, class... Rest>
void gemm(Routine routine, char form_a, char form_b, int64_t m, int64_t n, int64_t k, T alpha, A a,
          int64_t lda, B b, int64_t ldb, T beta, C c, int64_t ldc, Rest... rest) {
    TORCH_CUDABLAS_CHECK(routine(at::cuda::getCurrentCUDABlasHandle(), operation(form_a), operation(form_b),
                                 size(m), size(n), size(k), &alpha, a, step(form_a, m, k, lda), b,
                                 step(form_b, k, n, ldb), &beta, c, step('n', m, n, ldc), size(rest)...));
}

template <class T, class Routine>
void gemm_strided(Routine routine, char form_a, char form_b, int64_t m, int64_t n, int64_t k, T alpha,
                  const T *a, int64_t lda, int64_t stride_a, const T *b, int64_t ldb, int64_t stride_b,
                  T beta, T *c, int64_t ldc, int64_t stride_c, int64_t count) {
    TORCH_CUDABLAS_CHECK(routine(at::cuda::getCurrentCUDABlasHandle(), operation(form_a), operation(form_b),
                                 size(m), size(n), size(k), &alpha, a, step(form_a, m, k, lda), stride_a, b,
                                 step(form_b, k, n, ldb), stride_b, &beta, c, step('n', m, n, ldc), stride_c,
                                 size(count)));
}

template <class T, class Routine>
void gemv(Routine routine, char form, int64_t m, int64_t n, T alpha, const T *a, int64_t lda, const T *x,
          int64_t incx, T beta, T *y, int64_t incy) {
    TORCH_CUDABLAS_CHECK(routine(at::cuda::getCurrentCUDABlasHandle(), operation(form), size(m), size(n),
                                 &alpha, a, step('n', m, n, lda), x, size(incx), &beta, y, size(incy)));
}
}
}

#ifdef CUDALD_WANTS_THCudaBlas_Sgemm
#define THCudaBlas_Sgemm(state, ...) ::cudald::thc::gemm<float>(cublasSgemm, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_Dgemm
#define THCudaBlas_Dgemm(state, ...) ::cudald::thc::gemm<double>(cublasDgemm, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_SgemmBatched
#define THCudaBlas_SgemmBatched(state, ...) ::cudald::thc::gemm<float>(cublasSgemmBatched, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_DgemmBatched
#define THCudaBlas_DgemmBatched(state, ...) ::cudald::thc::gemm<double>(cublasDgemmBatched, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_SgemmStridedBatched
#define THCudaBlas_SgemmStridedBatched(state, ...) ::cudald::thc::gemm_strided<float>(cublasSgemmStridedBatched, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_DgemmStridedBatched
#define THCudaBlas_DgemmStridedBatched(state, ...) ::cudald::thc::gemm_strided<double>(cublasDgemmStridedBatched, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_Sgemv
#define THCudaBlas_Sgemv(state, ...) ::cudald::thc::gemv<float>(cublasSgemv, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaBlas_Dgemv
#define THCudaBlas_Dgemv(state, ...) ::cudald::thc::gemv<double>(cublasDgemv, __VA_ARGS__)
#endif
