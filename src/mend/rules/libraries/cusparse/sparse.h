/* Implements the calls that cuSPARSE lost in CUDA 11 and 12 with today's calls. This file has the code
   that is the same for all four value types, and sparse_typed.h has the rest. */
#pragma GCC system_header

#include "sparse_matrix.h"

#define CUDALD_AS_IT_IS CUSPARSE_OPERATION_NON_TRANSPOSE

#include "sparse_products.h"

/* Conversions. A CSC matrix is the CSR form of its transpose, and a dense one in row order is that transpose. */

CUDALD_SHARED cusparseStatus_t cudald_sparse_to_dense(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        void *dense, int lda, cusparseOrder_t order) {
    cusparseSpMatDescr_t from;
    cusparseDnMatDescr_t to;
    size_t bytes = 0;
    void *buffer;
    if (!matrix.m || !matrix.n) return cudald_sparse_end(call);
    from = cudald_sparse_describe(call, cudald_sparse_general(call, matrix, CUDALD_AS_IT_IS, matrix.base));
    to = cudald_sparse_dense(call, matrix.m, matrix.n, dense, lda, order);
    CUDALD_STEP(cusparseSparseToDense_bufferSize(call->handle, from, to, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, &bytes));
    buffer = cudald_sparse_scratch(call, bytes);
    CUDALD_STEP(cusparseSparseToDense(call->handle, from, to, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, buffer));
    return cudald_sparse_end(call);
}

/* Fills the arrays of `matrix` from a dense one. If `matrix` has no arrays, the function allocates
   them. */
CUDALD_SHARED cudald_sparse_matrix cudald_sparse_from_dense(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        const void *dense, int lda, cusparseOrder_t order) {
    cudald_sparse_matrix counted = matrix;
    cusparseSpMatDescr_t to;
    cusparseDnMatDescr_t from;
    int64_t m = 0, n = 0, nnz = 0;
    size_t bytes = 0;
    void *buffer;
    if (!matrix.m || !matrix.n) return matrix;
    if (!matrix.rows) cudald_sparse_allocate(call, &counted);
    to = cudald_sparse_describe(call, counted);
    from = cudald_sparse_dense(call, matrix.m, matrix.n, dense, lda, order);
    CUDALD_STEP(cusparseDenseToSparse_bufferSize(call->handle, from, to, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, &bytes));
    buffer = cudald_sparse_scratch(call, bytes);
    CUDALD_STEP(cusparseDenseToSparse_analysis(call->handle, from, to, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, buffer));
    CUDALD_STEP(cusparseSpMatGetSize(to, &m, &n, &nnz));
    matrix.nnz = (int)nnz;
    if (!matrix.rows) cudald_sparse_allocate(call, &matrix), matrix.rows = counted.rows;
    CUDALD_STEP(cusparseCsrSetPointers(to, (void *)matrix.rows, (void *)matrix.columns, (void *)matrix.values));
    CUDALD_STEP(cusparseDenseToSparse_convert(call->handle, from, to, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, buffer));
    return matrix;
}

/* The HYB format. Programs could not see its layout, so a copy in CSR can stand for it. */

struct cudald_sparse_hyb { cudald_sparse_matrix matrix; cudaDataType type; };

CUDALD_SHARED cusparseStatus_t cudald_sparse_to_hyb(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        cusparseOperation_t operation, struct cudald_sparse_hyb *hyb) {
    void *memory = 0;
    CUDALD_REQUIRE(hyb);
    matrix = cudald_sparse_general(call, matrix, operation, matrix.base);
    if (call->status) return cudald_sparse_end(call);
    cudaFree((void *)hyb->matrix.values);
    hyb->matrix = matrix, hyb->type = call->type;
    CUDALD_CUDA_STEP(cudaMalloc(&memory, cudald_sparse_lay_out(call, &hyb->matrix, 0)));
    cudald_sparse_lay_out(call, &hyb->matrix, memory);
    if (matrix.rows) cudald_sparse_store(call, &matrix, hyb->matrix.values, hyb->matrix.rows, hyb->matrix.columns);
    cudald_sparse_wait(call);
    return cudald_sparse_end(call);
}

CUDALD_SHARED cudald_sparse_matrix cudald_sparse_of_hyb(cudald_sparse_call *call, const struct cudald_sparse_hyb *hyb) {
    static cudald_sparse_matrix none;
    return CUDALD_REQUIRE(hyb && hyb->matrix.values && hyb->type == call->type) ? none : hyb->matrix;
}

CUDALD_SHARED cusparseStatus_t cudald_sparse_from_hyb(cudald_sparse_call *call, cusparseMatDescr_t form,
        const struct cudald_sparse_hyb *hyb,
                                                      cusparseOperation_t operation, void *values, int *rows,
                                                      int *columns) {
    cudald_sparse_matrix matrix = cudald_sparse_of_hyb(call, hyb);
    if (!CUDALD_REQUIRE(form)) matrix = cudald_sparse_general(call, matrix, operation, cusparseGetMatIndexBase(form));
    cudald_sparse_store(call, &matrix, values, rows, columns);
    return cudald_sparse_end(call);
}

#ifdef CUDALD_WANTS_cusparseHybMat_t
typedef struct cudald_sparse_hyb *cusparseHybMat_t;
#endif
#if CUDALD_WANTS_cusparseHybPartition_t || CUDALD_WANTS_CUSPARSE_HYB_PARTITION_AUTO || \
        CUDALD_WANTS_CUSPARSE_HYB_PARTITION_USER || CUDALD_WANTS_CUSPARSE_HYB_PARTITION_MAX
typedef enum { CUSPARSE_HYB_PARTITION_AUTO, CUSPARSE_HYB_PARTITION_USER,
        CUSPARSE_HYB_PARTITION_MAX } cusparseHybPartition_t;
#endif

#define CUDALD_CREATE(name, Struct) \
    CUDALD_FUNCTION cusparseStatus_t name(struct Struct **made) { \
        *made = (struct Struct *)calloc(1, sizeof **made); \
        return *made ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_ALLOC_FAILED; \
    }

#ifdef CUDALD_WANTS_cusparseCreateHybMat
CUDALD_CREATE(cusparseCreateHybMat, cudald_sparse_hyb)
#endif
#ifdef CUDALD_WANTS_cusparseDestroyHybMat
CUDALD_FUNCTION cusparseStatus_t cusparseDestroyHybMat(struct cudald_sparse_hyb *hyb) {
    if (hyb) cudaFree((void *)hyb->matrix.values);
    free(hyb);
    return CUSPARSE_STATUS_SUCCESS;
}
#endif

/* Triangular solves use the BSR solver with blocks of 1, because it reads the values at each solve as
   the old solvers did. cusparseSpSV would keep the values from its analysis. */

/* The analysis is done by the first solve, because a solve may get another descriptor than the old
   analysis call got. */
struct cudald_sparse_analysis { bsrsv2Info_t info; void *buffer; const int *rows, *columns; int m, nnz, kind; };

CUDALD_SHARED cusparseStatus_t cudald_sparse_forget(struct cudald_sparse_analysis *analysis) {
    if (!analysis) return CUSPARSE_STATUS_INVALID_VALUE;
    if (analysis->buffer) cudaFree(analysis->buffer);
    if (analysis->info) cusparseDestroyBsrsv2Info(analysis->info);
    memset(analysis, 0, sizeof *analysis);
    return CUSPARSE_STATUS_SUCCESS;
}

#ifdef CUDALD_WANTS_cusparseSolveAnalysisInfo_t
typedef struct cudald_sparse_analysis *cusparseSolveAnalysisInfo_t;
#endif
#ifdef CUDALD_WANTS_cusparseCreateSolveAnalysisInfo
CUDALD_CREATE(cusparseCreateSolveAnalysisInfo, cudald_sparse_analysis)
#endif
#ifdef CUDALD_WANTS_cusparseDestroySolveAnalysisInfo
CUDALD_FUNCTION cusparseStatus_t cusparseDestroySolveAnalysisInfo(struct cudald_sparse_analysis *analysis) {
    cudald_sparse_forget(analysis), free(analysis);
    return CUSPARSE_STATUS_SUCCESS;
}
#endif

struct csrsv2Info;
#ifdef CUDALD_WANTS_csrsv2Info_t
typedef struct csrsv2Info *csrsv2Info_t;
#endif
#ifdef CUDALD_WANTS_cusparseCreateCsrsv2Info
CUDALD_FUNCTION cusparseStatus_t cusparseCreateCsrsv2Info(struct csrsv2Info **info) { return cusparseCreateBsrsv2Info((bsrsv2Info_t *)info); }
#endif
#ifdef CUDALD_WANTS_cusparseDestroyCsrsv2Info
CUDALD_FUNCTION cusparseStatus_t cusparseDestroyCsrsv2Info(struct csrsv2Info *info) { return cusparseDestroyBsrsv2Info((bsrsv2Info_t)info); }
#endif
#ifdef CUDALD_WANTS_cusparseXcsrsv2_zeroPivot
CUDALD_FUNCTION cusparseStatus_t cusparseXcsrsv2_zeroPivot(cusparseHandle_t handle, struct csrsv2Info *info,
        int *position) {
    return cusparseXbsrsv2_zeroPivot(handle, (bsrsv2Info_t)info, position);
}
#endif

struct csrsm2Info;
#ifdef CUDALD_WANTS_csrsm2Info_t
typedef struct csrsm2Info *csrsm2Info_t;
#endif
#ifdef CUDALD_WANTS_cusparseCreateCsrsm2Info
CUDALD_FUNCTION cusparseStatus_t cusparseCreateCsrsm2Info(struct csrsm2Info **info) { return cusparseCreateBsrsm2Info((bsrsm2Info_t *)info); }
#endif
#ifdef CUDALD_WANTS_cusparseDestroyCsrsm2Info
CUDALD_FUNCTION cusparseStatus_t cusparseDestroyCsrsm2Info(struct csrsm2Info *info) { return cusparseDestroyBsrsm2Info((bsrsm2Info_t)info); }
#endif
#ifdef CUDALD_WANTS_cusparseXcsrsm2_zeroPivot
CUDALD_FUNCTION cusparseStatus_t cusparseXcsrsm2_zeroPivot(cusparseHandle_t handle, struct csrsm2Info *info,
        int *position) {
    return cusparseXbsrsm2_zeroPivot(handle, (bsrsm2Info_t)info, position);
}
#endif

/* Sums and products of sparse matrices. The calls that only count entries get no values, so they
   compute with zeros. */

/* Runs steps whose scalars are on the host, whatever the handle's pointer mode. */
#define CUDALD_WITH_HOST_SCALARS(steps) \
    do { \
        cusparsePointerMode_t mode; \
        if (CUDALD_STEP(cusparseGetPointerMode(call->handle, &mode))) break; \
        cusparseSetPointerMode(call->handle, CUSPARSE_POINTER_MODE_HOST); \
        steps; \
        cusparseSetPointerMode(call->handle, mode); \
    } while (0)

CUDALD_SHARED cudald_sparse_matrix cudald_sparse_pattern(cudald_sparse_call *call, cudald_sparse_matrix matrix) {
    int skipped = cudald_sparse_count(call, &matrix);
    matrix.values = cudald_sparse_zeros(call, ((size_t)skipped + matrix.nnz) * cudald_sparse_width(call));
    return matrix;
}

CUDALD_SHARED cudald_sparse_matrix cudald_sparse_empty(cudald_sparse_call *call, int m, int n,
        cusparseIndexBase_t base) {
    cudald_sparse_matrix matrix;
    matrix.m = m, matrix.n = n, matrix.nnz = 0, matrix.base = CUSPARSE_INDEX_BASE_ZERO, matrix.form = 0;
    cudald_sparse_lay_out(call, &matrix, cudald_sparse_zeros(call, cudald_sparse_lay_out(call, &matrix, 0)));
    return cudald_sparse_general(call, matrix, CUDALD_AS_IT_IS, base);
}

/* Tries once to multiply two general matrices. `product` comes with its sizes and the memory for its
   row offsets, and the function fills in the rest. If `chunk` is 0, cuSPARSE holds all partial products
   at once, which is fastest. Otherwise it works on that fraction of them at a time. A failure frees
   this attempt's memory and leaves the status of `whole` alone. */
CUDALD_SHARED cusparseStatus_t cudald_sparse_try_product(cudald_sparse_call *whole, cudald_sparse_matrix left,
        cudald_sparse_matrix right, cudald_sparse_matrix *product, float chunk) {
    const double zero[2] = {0, 0}, double_one[2] = {1, 0};
    const float float_one[2] = {1, 0};
    const void *one = whole->type == CUDA_R_32F || whole->type == CUDA_C_32F ?
            (const void *)float_one : (const void *)double_one;
    const int *rows = product->rows;
    cudald_sparse_call this_call, *call = cudald_sparse_begin(&this_call, whole->handle, whole->type);
    cusparseSpMatDescr_t A = cudald_sparse_describe(call, left), B = cudald_sparse_describe(call, right);
    cusparseSpMatDescr_t C = cudald_sparse_describe(call, *product);
    cusparseSpGEMMAlg_t algorithm = CUSPARSE_SPGEMM_DEFAULT;
    cusparseSpGEMMDescr_t work = 0;
    int64_t m = 0, n = 0, nnz = 0;
    size_t first_bytes = 0, second_bytes = 0, third_bytes = 0;
    void *buffer;
#if CUSPARSE_VERSION >= 12000
    if (chunk) algorithm = CUSPARSE_SPGEMM_ALG3;
#endif
#define CUDALD_PRODUCT call->handle, CUDALD_AS_IT_IS, CUDALD_AS_IT_IS, one, A, B, zero, C, call->type, algorithm, work
    CUDALD_STEP(cusparseSpGEMM_createDescr(&work));
    CUDALD_STEP(cusparseSpGEMM_workEstimation(CUDALD_PRODUCT, &first_bytes, 0));
    buffer = cudald_sparse_scratch(call, first_bytes);
    CUDALD_STEP(cusparseSpGEMM_workEstimation(CUDALD_PRODUCT, &first_bytes, buffer));
    if (algorithm == CUSPARSE_SPGEMM_DEFAULT) CUDALD_STEP(cusparseSpGEMM_compute(CUDALD_PRODUCT, &second_bytes, 0));
#if CUSPARSE_VERSION >= 12000
    else {
        CUDALD_STEP(cusparseSpGEMM_estimateMemory(CUDALD_PRODUCT, chunk, &third_bytes, 0, 0));
        buffer = cudald_sparse_scratch(call, third_bytes);
        CUDALD_STEP(cusparseSpGEMM_estimateMemory(CUDALD_PRODUCT, chunk, &third_bytes, buffer, &second_bytes));
    }
#endif
    buffer = cudald_sparse_scratch(call, second_bytes);
    CUDALD_STEP(cusparseSpGEMM_compute(CUDALD_PRODUCT, &second_bytes, buffer));
    if (!CUDALD_STEP(cusparseSpMatGetSize(C, &m, &n, &nnz)) && nnz) {
        product->nnz = (int)nnz;
        cudald_sparse_allocate(whole, product);
        product->rows = rows;
        CUDALD_STEP(whole->status);
        CUDALD_STEP(cusparseCsrSetPointers(C, (void *)rows, (void *)product->columns, (void *)product->values));
        CUDALD_STEP(cusparseSpGEMM_copy(CUDALD_PRODUCT));
    }
    if (work) cusparseSpGEMM_destroyDescr(work);
    return cudald_sparse_end(call);
}

/* Computes op(left) op(right), with the index base of `form`. The old call needed no memory beside its
   result, so an attempt that runs out of memory is repeated with smaller chunks. */
CUDALD_SHARED cudald_sparse_matrix cudald_sparse_product(cudald_sparse_call *call, cusparseOperation_t of_left,
        cudald_sparse_matrix left, cusparseOperation_t of_right, cudald_sparse_matrix right, cusparseMatDescr_t form) {
    cusparseIndexBase_t base = CUDALD_REQUIRE(form) ? CUSPARSE_INDEX_BASE_ZERO : cusparseGetMatIndexBase(form);
    cusparseStatus_t status = CUSPARSE_STATUS_SUCCESS;
    cudald_sparse_matrix product;
    float chunk;
    left = cudald_sparse_general(call, left, of_left, base), right = cudald_sparse_general(call, right, of_right, base);
    if (!left.nnz || !right.nnz) return cudald_sparse_empty(call, left.m, right.n, base);
    product = left, product.n = right.n, product.nnz = 0;
    cudald_sparse_allocate(call, &product);
    for (chunk = 0; !call->status; chunk = chunk ? chunk / 4 : 0.05f) {
        CUDALD_WITH_HOST_SCALARS(status = cudald_sparse_try_product(call, left, right, &product, chunk));
        if (status != CUSPARSE_STATUS_ALLOC_FAILED && status != CUSPARSE_STATUS_INSUFFICIENT_RESOURCES) break;
        if (product.nnz || (chunk && chunk < 1e-5f)) break;
        if (cudaPeekAtLastError() == cudaErrorMemoryAllocation) cudaGetLastError();
    }
    CUDALD_STEP(status);
    return product.nnz ? product : cudald_sparse_empty(call, left.m, right.n, base);
}

/* Describes a factor of csrgemm. The call gives the sizes that the factor has after its operation. */
#define CUDALD_FACTOR(operation, m, n, nnz, form, values, rows, columns) \
    cudald_sparse_given(call, operation == CUDALD_AS_IT_IS ? m : n, operation == CUDALD_AS_IT_IS ? n : m, nnz, form, \
            values, rows, columns)

#ifdef CUDALD_WANTS_cusparseXcsrgemmNnz
CUDALD_FUNCTION cusparseStatus_t cusparseXcsrgemmNnz(cusparseHandle_t handle, cusparseOperation_t of_a,
        cusparseOperation_t of_b, int m, int n, int k,
                                                     cusparseMatDescr_t form_a, int nnz_a, const int *rows_a,
                                                     const int *columns_a,
                                                     cusparseMatDescr_t form_b, int nnz_b, const int *rows_b,
                                                     const int *columns_b,
                                                     cusparseMatDescr_t form, int *rows, int *total) {
    CUDALD_CALL(CUDA_R_32F);
    cudald_sparse_matrix A = cudald_sparse_pattern(call, CUDALD_FACTOR(of_a, m, k, nnz_a, form_a, 0, rows_a,
            columns_a));
    cudald_sparse_matrix B = cudald_sparse_pattern(call, CUDALD_FACTOR(of_b, k, n, nnz_b, form_b, 0, rows_b,
            columns_b));
    cudald_sparse_matrix C = cudald_sparse_product(call, of_a, A, of_b, B, form);
    cudald_sparse_store(call, &C, 0, rows, 0);
    if (total) cudald_sparse_copy(call, total, &C.nnz, sizeof C.nnz);
    cudald_sparse_wait(call);
    return cudald_sparse_end(call);
}
#endif

/* Records which terms a csrgemm2 has. A null scalar leaves its term out. */
struct cudald_sparse_terms { int product, addend; };

#ifdef CUDALD_WANTS_csrgemm2Info_t
typedef struct cudald_sparse_terms *csrgemm2Info_t;
#endif
#ifdef CUDALD_WANTS_cusparseCreateCsrgemm2Info
CUDALD_CREATE(cusparseCreateCsrgemm2Info, cudald_sparse_terms)
#endif
#ifdef CUDALD_WANTS_cusparseDestroyCsrgemm2Info
CUDALD_FUNCTION cusparseStatus_t cusparseDestroyCsrgemm2Info(struct cudald_sparse_terms *terms) {
    free(terms);
    return CUSPARSE_STATUS_SUCCESS;
}
#endif

#define CUDALD_NAME(before, after) before##S##after
#define CUDALD_VALUE float
#define CUDALD_TYPE CUDA_R_32F
#include "sparse_typed.h"

#define CUDALD_NAME(before, after) before##D##after
#define CUDALD_VALUE double
#define CUDALD_TYPE CUDA_R_64F
#include "sparse_typed.h"

#define CUDALD_NAME(before, after) before##C##after
#define CUDALD_VALUE cuComplex
#define CUDALD_TYPE CUDA_C_32F
#include "sparse_typed.h"

#define CUDALD_NAME(before, after) before##Z##after
#define CUDALD_VALUE cuDoubleComplex
#define CUDALD_TYPE CUDA_C_64F
#include "sparse_typed.h"

#ifdef CUDALD_WANTS_cusparseXcsrgeamNnz
CUDALD_FUNCTION cusparseStatus_t cusparseXcsrgeamNnz(cusparseHandle_t handle, int m, int n,
        cusparseMatDescr_t form_a, int nnz_a, const int *rows_a, const int *columns_a,
                                                     cusparseMatDescr_t form_b, int nnz_b, const int *rows_b,
                                                     const int *columns_b,
                                                     cusparseMatDescr_t form, int *rows, int *total) {
    CUDALD_CALL(CUDA_R_32F);
    cudald_sparse_matrix A = cudald_sparse_pattern(call, cudald_sparse_given(call, m, n, nnz_a, form_a, 0, rows_a,
            columns_a));
    cudald_sparse_matrix B = cudald_sparse_pattern(call, cudald_sparse_given(call, m, n, nnz_b, form_b, 0, rows_b,
            columns_b));
    return cudald_sparse_Ssum(call, 0, A, 0, B, form, 0, rows, 0, total);
}
#endif

#ifdef CUDALD_WANTS_cusparseXcsrgemm2Nnz
CUDALD_FUNCTION cusparseStatus_t cusparseXcsrgemm2Nnz(cusparseHandle_t handle, int m, int n, int k,
        cusparseMatDescr_t form_a, int nnz_a, const int *rows_a, const int *columns_a,
                                                      cusparseMatDescr_t form_b, int nnz_b, const int *rows_b,
                                                      const int *columns_b,
                                                      cusparseMatDescr_t form_d, int nnz_d, const int *rows_d,
                                                      const int *columns_d,
                                                      cusparseMatDescr_t form, int *rows, int *total,
                                                      struct cudald_sparse_terms *terms, void *unused) {
    CUDALD_CALL(CUDA_R_32F);
    cudald_sparse_matrix product, addend;
    if (CUDALD_REQUIRE(terms && form)) return cudald_sparse_end(call);
    product = addend = cudald_sparse_empty(call, m, n, cusparseGetMatIndexBase(form));
    if (terms->product) {
        cudald_sparse_matrix A = cudald_sparse_pattern(call, cudald_sparse_given(call, m, k, nnz_a, form_a, 0,
                rows_a, columns_a));
        cudald_sparse_matrix B = cudald_sparse_pattern(call, cudald_sparse_given(call, k, n, nnz_b, form_b, 0,
                rows_b, columns_b));
        product = cudald_sparse_product(call, CUDALD_AS_IT_IS, A, CUDALD_AS_IT_IS, B, form);
    }
    if (terms->addend) addend = cudald_sparse_pattern(call, cudald_sparse_given(call, m, n, nnz_d, form_d, 0,
            rows_d, columns_d));
    return cudald_sparse_Ssum(call, 0, product, 0, addend, form, 0, rows, 0, total);
}
#endif
