/* Products of a sparse matrix with dense vectors: csrmv, csrmm and hybmv.

   The old calls went by the row offsets and forgave a wrong nnz, which even NVIDIA's samples pass. Today's calls
   need the true count, and reading it means waiting for the GPU. They also take no symmetric matrix. So most
   products run the kernel in multiply.ptx, which needs no count. The others read the count at each call. */

#include "sparse_kernels.h"

/* The dense matrices of a product, in column order. Element (i, j) of x is at i * x_step + j * x_next. */
typedef struct {
    int count;
    const void *alpha, *beta, *x;
    void *y;
    size_t x_step, x_next, y_next;
} cudald_sparse_vectors;

#if CUDART_VERSION >= 12080

/* Records what a matrix looked like when it was first seen. The matrix may have changed since, so its shape only
   chooses between ways that are all right. */
typedef struct { const int *rows; int m, magnitude, nnz, longest_row; } cudald_sparse_shape;

CUDALD_SHARED cudald_sparse_shape cudald_sparse_shape_of(cudald_sparse_call *call, cudald_sparse_matrix matrix) {
    enum { CUDALD_SHAPES = 64 };
    static __thread cudald_sparse_shape seen[CUDALD_SHAPES];
    static __thread unsigned seen_count;
    cudald_sparse_shape shape;
    int i, *rows;
    shape.rows = matrix.rows, shape.m = matrix.m, shape.magnitude = __builtin_clz(matrix.nnz | 1);
    shape.nnz = matrix.nnz, shape.longest_row = 0;
    for (i = 0; i < CUDALD_SHAPES; i++)
        if (seen[i].rows == shape.rows && seen[i].m == shape.m && seen[i].magnitude == shape.magnitude) return seen[i];
    if (cudald_sparse_is_captured(call) || !(rows = (int *)malloc((matrix.m + (size_t)1) * sizeof(int)))) return shape;
    cudald_sparse_copy(call, rows, matrix.rows, (matrix.m + (size_t)1) * sizeof(int));
    if (!cudald_sparse_wait(call)) {
        for (i = 0; i < matrix.m; i++)
            if (rows[i + 1] - rows[i] > shape.longest_row) shape.longest_row = rows[i + 1] - rows[i];
        shape.nnz = rows[matrix.m] - rows[0];
        seen[seen_count++ % CUDALD_SHAPES] = shape;
    }
    free(rows);
    return shape;
}

/* Returns how many threads share a row, as a power of two. Each gets about four entries, or fewer if the matrix is too
   small to fill a GPU. */
CUDALD_SHARED int cudald_sparse_shift(cudald_sparse_shape shape) {
    int shift = 0, row = shape.nnz / shape.m;
    while (shift < 5 && (8 << shift <= row || (1 << shift < row && shape.m < 65536 >> shift))) shift++;
    return shift;
}

CUDALD_SHARED cudaKernel_t cudald_sparse_kernel(cudald_sparse_call *call) {
    static const char *const texts[] = {CUDALD_SPARSE_KERNELS};
    /* A library belongs to no context, so it serves every GPU and outlives cudaDeviceReset. */
    static cudaKernel_t kernels[4];
    int type = 2 * cudald_sparse_is_complex(call) + (call->type == CUDA_R_64F || call->type == CUDA_C_64F);
    cudaKernel_t kernel = __atomic_load_n(kernels + type, __ATOMIC_ACQUIRE);
    cudaLibrary_t library = 0;
    if (kernel) return kernel;
    CUDALD_CUDA_STEP(cudaLibraryLoadData(&library, texts[type], 0, 0, 0, 0, 0, 0));
    if (!CUDALD_CUDA_STEP(cudaLibraryGetKernel(&kernel, library, "multiply")))
        __atomic_store_n(kernels + type, kernel, __ATOMIC_RELEASE);
    return kernel;
}

/* Describes one run of the kernel. multiply.ptx explains the fields. */
typedef struct { int lowest, highest, conjugates, scatters, shift, chunks, adds_tails; } cudald_sparse_pass;

CUDALD_SHARED void cudald_sparse_launch(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        cudald_sparse_pass pass, cudald_sparse_vectors dense) {
    const size_t width = cudald_sparse_width(call);
    cudaKernel_t kernel = cudald_sparse_kernel(call);
    cusparsePointerMode_t mode = CUSPARSE_POINTER_MODE_DEVICE;
    double alpha[2] = {0, 0}, beta[2] = {0, 0};
    void *arguments[] = {&matrix.rows, &matrix.columns, &matrix.values, &matrix.m, &matrix.base, &pass.lowest,
        &pass.highest, &pass.conjugates, &pass.scatters, &pass.shift, &pass.chunks, &pass.adds_tails, &dense.x,
        &dense.x_step, &dense.x_next, &dense.y, &dense.y_next, &dense.alpha, &dense.beta, alpha, beta};
    dim3 grid, block;
    CUDALD_STEP(cusparseGetPointerMode(call->handle, &mode));
    if (mode == CUSPARSE_POINTER_MODE_HOST) {
        memcpy(alpha, dense.alpha, width), memcpy(beta, dense.beta, width);
        dense.alpha = dense.beta = 0;
    }
    dense.x_step *= width, dense.x_next *= width, dense.y_next *= width;
    block.x = 256, grid.y = dense.count;
    grid.x = ((pass.adds_tails ? pass.chunks : matrix.m) - 1) / (256 >> pass.shift) + 1;
    block.y = block.z = grid.z = 1;
    CUDALD_CUDA_STEP(cudaLaunchKernel((const void *)kernel, grid, block, arguments, 0, call->stream));
}

CUDALD_SHARED void cudald_sparse_launch_with_tails(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        cudald_sparse_pass pass, cudald_sparse_vectors dense) {
    cudald_sparse_launch(call, matrix, pass, dense);
    pass.adds_tails = 1, pass.shift = 5;
    if (pass.chunks) cudald_sparse_launch(call, matrix, pass, dense);
}

CUDALD_SHARED int cudald_sparse_has_long_row(cudald_sparse_shape shape) {
    return shape.longest_row >> cudald_sparse_shift(shape) > 48 + (shape.nnz >> 18);
}

/* Whether the kernel is the better way for this product. The kernel adds up a long row in no fixed order, and it
   reads the matrix once for each vector. Today's calls have neither weakness. */
CUDALD_SHARED int cudald_sparse_suits_kernel(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        cudald_sparse_shape shape, int count) {
    if (!cudald_sparse_has_long_row(shape) && (count == 1 || shape.nnz <= (1 << 22) / count)) return 1;
    return matrix.form || cudald_sparse_is_captured(call);
}

/* Computes the product with the kernel, and returns 1. Returns 0 if today's calls are to compute it. */
CUDALD_SHARED int cudald_sparse_by_kernel(cudald_sparse_call *call, cusparseOperation_t operation,
        cudald_sparse_matrix matrix, cudald_sparse_vectors dense) {
    cudald_sparse_matrix no_entries = matrix;
    cudald_sparse_pass pass = {-__INT_MAX__, __INT_MAX__, 0, 0, 0, 0, 0};
    cudald_sparse_shape shape;
    int device = 0, major = 0;
    CUDALD_CUDA_STEP(cudaGetDevice(&device));
    CUDALD_CUDA_STEP(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
    if (major < 6 || dense.count > 65535) return 0;
    shape = cudald_sparse_shape_of(call, matrix);
    if (call->status || !cudald_sparse_suits_kernel(call, matrix, shape, dense.count)) return 0;

    if (matrix.form) {
        /* The stored triangle comes first, and then its mirror image without the diagonal. */
        int is_hermitian = cusparseGetMatType(matrix.form) == CUSPARSE_MATRIX_TYPE_HERMITIAN;
        int is_lower = cusparseGetMatFillMode(matrix.form) == CUSPARSE_FILL_MODE_LOWER;
        pass.shift = cudald_sparse_shift(shape);
        if (cudald_sparse_has_long_row(shape)) pass.chunks = (shape.nnz >> (6 + pass.shift)) + 1;
        pass.conjugates = operation == (is_hermitian ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
        *(is_lower ? &pass.highest : &pass.lowest) = 0;
        cudald_sparse_launch_with_tails(call, matrix, pass, dense);
        *(is_lower ? &pass.highest : &pass.lowest) = is_lower ? -1 : 1;
        pass.conjugates ^= is_hermitian, pass.scatters = 1;
    } else if (operation != CUDALD_AS_IT_IS) {
        /* A product with a matrix that has no entries applies beta. */
        no_entries.rows = 0, no_entries.m = matrix.n;
        cudald_sparse_launch(call, no_entries, pass, dense);
        pass.conjugates = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE, pass.scatters = 1;
    }
    pass.shift = cudald_sparse_shift(shape);
    cudald_sparse_launch_with_tails(call, matrix, pass, dense);
    return 1;
}

#else
/* Before CUDA 12.8, the runtime cannot load PTX. */
#define cudald_sparse_by_kernel(call, operation, matrix, dense) 0
#endif

/* The matrix as today's products take it. A stream that is being captured cannot be waited for, so there the
   caller's count has to do. */
CUDALD_SHARED cudald_sparse_matrix cudald_sparse_factor(cudald_sparse_call *call, cudald_sparse_matrix matrix) {
    if (!matrix.form && cudald_sparse_is_captured(call)) return matrix;
    return cudald_sparse_general(call, matrix, CUDALD_AS_IT_IS, matrix.base);
}

/* cusparseSpMV, for a general matrix whose nnz is true. */
CUDALD_SHARED cusparseStatus_t cudald_sparse_spmv(cudald_sparse_call *call, cusparseOperation_t operation,
        const void *alpha, cudald_sparse_matrix matrix, const void *x, const void *beta, void *y) {
    cusparseSpMatDescr_t A;
    cusparseDnVecDescr_t from = 0, to = 0;
    size_t bytes = 0;
    void *buffer;
    if (!matrix.m || !matrix.n) return cudald_sparse_end(call);
    operation = cudald_sparse_operation(call, operation);
    A = cudald_sparse_describe(call, matrix);
    CUDALD_STEP(cusparseCreateDnVec(&from, operation == CUDALD_AS_IT_IS ? matrix.n : matrix.m, (void *)x, call->type));
    CUDALD_STEP(cusparseCreateDnVec(&to, operation == CUDALD_AS_IT_IS ? matrix.m : matrix.n, y, call->type));
    CUDALD_STEP(cusparseSpMV_bufferSize(call->handle, operation, alpha, A, from, beta, to, call->type,
            CUSPARSE_SPMV_ALG_DEFAULT, &bytes));
    buffer = cudald_sparse_scratch(call, bytes);
    CUDALD_STEP(cusparseSpMV(call->handle, operation, alpha, A, from, beta, to, call->type,
            CUSPARSE_SPMV_ALG_DEFAULT, buffer));
    if (from) cusparseDestroyDnVec(from);
    if (to) cusparseDestroyDnVec(to);
    return cudald_sparse_end(call);
}

CUDALD_SHARED cusparseStatus_t cudald_sparse_mv(cudald_sparse_call *call, cusparseOperation_t operation,
        const void *alpha, cudald_sparse_matrix matrix, const void *x, const void *beta, void *y) {
    cudald_sparse_vectors dense = {1, alpha, beta, x, y, 1, 0, 0};
    if (!matrix.m || !matrix.n || CUDALD_REQUIRE(alpha && beta && matrix.rows && x && y) ||
            cudald_sparse_by_kernel(call, operation, matrix, dense)) return cudald_sparse_end(call);
    return cudald_sparse_spmv(call, operation, alpha, cudald_sparse_factor(call, matrix), x, beta, y);
}

CUDALD_SHARED cusparseStatus_t cudald_sparse_mm(cudald_sparse_call *call, cusparseOperation_t of_a,
        cusparseOperation_t of_b, int n, const void *alpha, cudald_sparse_matrix matrix, const void *from, int ldb,
        const void *beta, void *to, int ldc) {
    const int inner = of_a == CUDALD_AS_IT_IS ? matrix.n : matrix.m, outer = of_a == CUDALD_AS_IT_IS ? matrix.m : matrix.n;
    const int is_turned = of_b != CUDALD_AS_IT_IS;
    cudald_sparse_vectors dense = {n, alpha, beta, from, to, (size_t)(is_turned ? ldb : 1),
        (size_t)(is_turned ? 1 : ldb), (size_t)ldc};
    cusparseSpMatDescr_t A;
    cusparseDnMatDescr_t B, C;
    size_t bytes = 0;
    void *buffer;
    if (!matrix.m || !matrix.n || !n) return cudald_sparse_end(call);
    CUDALD_REQUIRE(alpha && beta && matrix.rows && from && to && n > 0 && ldb >= (is_turned ? n : inner) && ldc >= outer);
    of_a = cudald_sparse_operation(call, of_a), of_b = cudald_sparse_operation(call, of_b);
    if (call->status || (of_b != CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE &&
            cudald_sparse_by_kernel(call, of_a, matrix, dense))) return cudald_sparse_end(call);
    A = cudald_sparse_describe(call, cudald_sparse_factor(call, matrix));
    B = cudald_sparse_dense(call, is_turned ? n : inner, is_turned ? inner : n, from, ldb, CUSPARSE_ORDER_COL);
    C = cudald_sparse_dense(call, outer, n, to, ldc, CUSPARSE_ORDER_COL);
    CUDALD_STEP(cusparseSpMM_bufferSize(call->handle, of_a, of_b, alpha, A, B, beta, C, call->type,
            CUSPARSE_SPMM_ALG_DEFAULT, &bytes));
    buffer = cudald_sparse_scratch(call, bytes);
    CUDALD_STEP(cusparseSpMM(call->handle, of_a, of_b, alpha, A, B, beta, C, call->type, CUSPARSE_SPMM_ALG_DEFAULT,
            buffer));
    return cudald_sparse_end(call);
}
