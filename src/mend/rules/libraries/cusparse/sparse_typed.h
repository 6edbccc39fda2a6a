/* cuSPARSE's old calls for one type of value. sparse.h reads this once for each of S, D, C and Z. */
#define CUDALD_WANTS(operation) CUDALD_NAME(CUDALD_WANTS_cusparse, operation)
#define CUDALD_TYPED(operation) CUDALD_NAME(cusparse, operation)
#define CUDALD_DEFINE(operation) CUDALD_FUNCTION cusparseStatus_t CUDALD_NAME(cusparse, operation)
/* The parameters that stand for a matrix. */
#define CUDALD_CSR cusparseMatDescr_t form, const CUDALD_VALUE *values, const int *rows, const int *columns
#define CUDALD_TERM(x) cusparseMatDescr_t form_##x, int nnz_##x, const CUDALD_VALUE *values_##x, \
        const int *rows_##x, const int *columns_##x
#define CUDALD_GIVEN(x, m, n) cudald_sparse_given(call, m, n, nnz_##x, form_##x, values_##x, rows_##x, columns_##x)

/* Products with dense vectors and matrices */

#define CUDALD_CSRMV \
    (cusparseHandle_t handle, cusparseOperation_t operation, int m, int n, int nnz, const CUDALD_VALUE *alpha, \
            CUDALD_CSR, \
     const CUDALD_VALUE *x, const CUDALD_VALUE *beta, CUDALD_VALUE *y) { \
        CUDALD_CALL(CUDALD_TYPE); \
        cudald_sparse_matrix A = cudald_sparse_given(call, m, n, nnz, form, values, rows, columns); \
        return cudald_sparse_mv(call, operation, alpha, A, x, beta, y); \
    }
#if CUDALD_WANTS(csrmv)
CUDALD_DEFINE(csrmv) CUDALD_CSRMV
#endif
#if CUDALD_WANTS(csrmv_mp)
CUDALD_DEFINE(csrmv_mp) CUDALD_CSRMV
#endif

#if CUDALD_WANTS(csrmm)
CUDALD_DEFINE(csrmm)(cusparseHandle_t handle, cusparseOperation_t of_a, int m, int n, int k, int nnz,
        const CUDALD_VALUE *alpha, CUDALD_CSR,
                     const CUDALD_VALUE *B, int ldb, const CUDALD_VALUE *beta, CUDALD_VALUE *C, int ldc) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_mm(call, of_a, CUDALD_AS_IT_IS, n, alpha, cudald_sparse_given(call, m, k, nnz, form,
            values, rows, columns), B, ldb, beta, C, ldc);
}
#endif

#if CUDALD_WANTS(csrmm2)
CUDALD_DEFINE(csrmm2)(cusparseHandle_t handle, cusparseOperation_t of_a, cusparseOperation_t of_b, int m, int n,
        int k, int nnz, const CUDALD_VALUE *alpha, CUDALD_CSR,
                      const CUDALD_VALUE *B, int ldb, const CUDALD_VALUE *beta, CUDALD_VALUE *C, int ldc) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_mm(call, of_a, of_b, n, alpha, cudald_sparse_given(call, m, k, nnz, form, values, rows,
            columns), B, ldb, beta, C, ldc);
}
#endif

/* Conversions */

#if CUDALD_WANTS(csr2dense)
CUDALD_DEFINE(csr2dense)(cusparseHandle_t handle, int m, int n, CUDALD_CSR, CUDALD_VALUE *A, int lda) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_to_dense(call, cudald_sparse_plain(call, m, n, 0, form, values, rows, columns), A, lda,
            CUSPARSE_ORDER_COL);
}
#endif

#if CUDALD_WANTS(csc2dense)
CUDALD_DEFINE(csc2dense)(cusparseHandle_t handle, int m, int n, CUDALD_CSR, CUDALD_VALUE *A, int lda) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_to_dense(call, cudald_sparse_plain(call, n, m, 0, form, values, columns, rows), A, lda,
            CUSPARSE_ORDER_ROW);
}
#endif

#if CUDALD_WANTS(dense2csr)
CUDALD_DEFINE(dense2csr)(cusparseHandle_t handle, int m, int n, cusparseMatDescr_t form, const CUDALD_VALUE *A,
        int lda, const int *counts,
                         CUDALD_VALUE *values, int *rows, int *columns) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_from_dense(call, cudald_sparse_plain(call, m, n, 0, form, values, rows, columns), A, lda,
            CUSPARSE_ORDER_COL);
    return cudald_sparse_end(call);
}
#endif

#if CUDALD_WANTS(dense2csc)
CUDALD_DEFINE(dense2csc)(cusparseHandle_t handle, int m, int n, cusparseMatDescr_t form, const CUDALD_VALUE *A,
        int lda, const int *counts,
                         CUDALD_VALUE *values, int *rows, int *columns) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_from_dense(call, cudald_sparse_plain(call, n, m, 0, form, values, columns, rows), A, lda,
            CUSPARSE_ORDER_ROW);
    return cudald_sparse_end(call);
}
#endif

#if CUDALD_WANTS(csr2csc)
CUDALD_DEFINE(csr2csc)(cusparseHandle_t handle, int m, int n, int nnz, const CUDALD_VALUE *values, const int *rows,
        const int *columns,
                       CUDALD_VALUE *csc_values, int *csc_rows, int *csc_columns, cusparseAction_t action,
                       cusparseIndexBase_t base) {
    CUDALD_CALL(CUDALD_TYPE);
    size_t bytes = 0;
    void *buffer;
#define CUDALD_TRANSPOSE handle, m, n, nnz, values, rows, columns, csc_values, csc_columns, csc_rows, CUDALD_TYPE, \
        action, base, CUSPARSE_CSR2CSC_ALG1
    CUDALD_STEP(cusparseCsr2cscEx2_bufferSize(CUDALD_TRANSPOSE, &bytes));
    buffer = cudald_sparse_scratch(call, bytes);
    CUDALD_STEP(cusparseCsr2cscEx2(CUDALD_TRANSPOSE, buffer));
    return cudald_sparse_end(call);
}
#endif

/* Sparse vectors. The old calls did not know the length of the dense one. */

#define CUDALD_MOVE(step) \
    CUDALD_CALL(CUDALD_TYPE); \
    cusparseSpVecDescr_t sparse = 0; \
    cusparseDnVecDescr_t dense = 0; \
    if (!nnz) return cudald_sparse_end(call); \
    CUDALD_STEP(cusparseCreateSpVec(&sparse, __INT_MAX__ - 1, nnz, (void *)indices, (void *)values, \
            CUSPARSE_INDEX_32I, base, CUDALD_TYPE)); \
    CUDALD_STEP(cusparseCreateDnVec(&dense, __INT_MAX__ - 1, (void *)y, CUDALD_TYPE)); \
    CUDALD_STEP(step); \
    if (sparse) cusparseDestroySpVec(sparse); \
    if (dense) cusparseDestroyDnVec(dense); \
    return cudald_sparse_end(call)
#if CUDALD_WANTS(gthr)
CUDALD_DEFINE(gthr)(cusparseHandle_t handle, int nnz, const CUDALD_VALUE *y, CUDALD_VALUE *values,
        const int *indices, cusparseIndexBase_t base) {
    CUDALD_MOVE(cusparseGather(handle, dense, sparse));
}
#endif
#if CUDALD_WANTS(sctr)
CUDALD_DEFINE(sctr)(cusparseHandle_t handle, int nnz, const CUDALD_VALUE *values, const int *indices,
        CUDALD_VALUE *y, cusparseIndexBase_t base) {
    CUDALD_MOVE(cusparseScatter(handle, sparse, dense));
}
#endif

/* Tridiagonal systems */

#define CUDALD_BANDS const CUDALD_VALUE *dl, const CUDALD_VALUE *d, const CUDALD_VALUE *du
#define CUDALD_WITH_BUFFER(solver, ...) \
    CUDALD_CALL(CUDALD_TYPE); \
    size_t bytes = 0; \
    void *buffer; \
    CUDALD_STEP(CUDALD_TYPED(solver##_bufferSizeExt)(handle, __VA_ARGS__, &bytes)); \
    buffer = cudald_sparse_scratch(call, bytes); \
    CUDALD_STEP(CUDALD_TYPED(solver)(handle, __VA_ARGS__, buffer)); \
    return cudald_sparse_end(call)
#if CUDALD_WANTS(gtsv)
CUDALD_DEFINE(gtsv)(cusparseHandle_t handle, int m, int n, CUDALD_BANDS, CUDALD_VALUE *B, int ldb) {
    CUDALD_WITH_BUFFER(gtsv2, m, n, dl, d, du, B, ldb);
}
#endif
#if CUDALD_WANTS(gtsv_nopivot)
CUDALD_DEFINE(gtsv_nopivot)(cusparseHandle_t handle, int m, int n, CUDALD_BANDS, CUDALD_VALUE *B, int ldb) {
    CUDALD_WITH_BUFFER(gtsv2_nopivot, m, n, dl, d, du, B, ldb);
}
#endif
#if CUDALD_WANTS(gtsvStridedBatch)
CUDALD_DEFINE(gtsvStridedBatch)(cusparseHandle_t handle, int m, CUDALD_BANDS, CUDALD_VALUE *x, int count, int stride) {
    CUDALD_WITH_BUFFER(gtsv2StridedBatch, m, dl, d, du, x, count, stride);
}
#endif

/* Triangular solves */

#if CUDALD_WANTS(csrsv_solve) || CUDALD_WANTS(csrsm_solve) || CUDALD_WANTS(hybsv_solve)
CUDALD_SHARED cusparseStatus_t CUDALD_NAME(cudald_sparse_, solve)(cudald_sparse_call *call,
        cusparseOperation_t operation, int n, const CUDALD_VALUE *alpha,
                                                                  cusparseMatDescr_t given, cudald_sparse_matrix A,
                                                                  struct cudald_sparse_analysis *analysis,
                                                                  const CUDALD_VALUE *from, size_t ldf, CUDALD_VALUE *to, size_t ldx) {
    cusparseMatDescr_t form = cudald_sparse_form(call, A.base);
    int kind, bytes = 0, column;
    if (CUDALD_REQUIRE(given && analysis) || !A.m) return cudald_sparse_end(call);
    operation = cudald_sparse_operation(call, operation);
    cusparseSetMatFillMode(form, cusparseGetMatFillMode(given));
    cusparseSetMatDiagType(form, cusparseGetMatDiagType(given));
    kind = (int)CUDALD_TYPE << 5 | (int)operation << 3 | (int)A.base << 2 | (int)cusparseGetMatFillMode(given) << 1 | (int)cusparseGetMatDiagType(given);
#define CUDALD_SYSTEM call->handle, CUSPARSE_DIRECTION_ROW, operation, A.m, analysis->nnz
#define CUDALD_BLOCKS form, (CUDALD_VALUE *)A.values, A.rows, A.columns, 1, analysis->info
    if (analysis->rows != A.rows || analysis->columns != A.columns || analysis->m != A.m || analysis->kind != kind) {
        cudald_sparse_forget(analysis);
        CUDALD_REQUIRE(cudald_sparse_count(call, &A) == 0);
        analysis->nnz = A.nnz;
        CUDALD_STEP(cusparseCreateBsrsv2Info(&analysis->info));
        CUDALD_STEP(CUDALD_TYPED(bsrsv2_bufferSize)(CUDALD_SYSTEM, CUDALD_BLOCKS, &bytes));
        CUDALD_CUDA_STEP(cudaMalloc(&analysis->buffer, bytes));
        if (!CUDALD_STEP(CUDALD_TYPED(bsrsv2_analysis)(CUDALD_SYSTEM, CUDALD_BLOCKS,
                CUSPARSE_SOLVE_POLICY_USE_LEVEL, analysis->buffer)))
            analysis->rows = A.rows, analysis->columns = A.columns, analysis->m = A.m, analysis->kind = kind;
    }
    for (column = 0; column < n; column++)
        CUDALD_STEP(CUDALD_TYPED(bsrsv2_solve)(CUDALD_SYSTEM, alpha, CUDALD_BLOCKS, from + column * ldf,
                to + column * ldx, CUSPARSE_SOLVE_POLICY_USE_LEVEL, analysis->buffer));
    return cudald_sparse_end(call);
}
#endif

#if CUDALD_WANTS(csrsv_analysis)
CUDALD_DEFINE(csrsv_analysis)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int nnz, CUDALD_CSR,
        struct cudald_sparse_analysis *analysis) {
    return cudald_sparse_forget(analysis);
}
#endif
#if CUDALD_WANTS(csrsm_analysis)
CUDALD_DEFINE(csrsm_analysis)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int nnz, CUDALD_CSR,
        struct cudald_sparse_analysis *analysis) {
    return cudald_sparse_forget(analysis);
}
#endif

#if CUDALD_WANTS(csrsv_solve)
CUDALD_DEFINE(csrsv_solve)(cusparseHandle_t handle, cusparseOperation_t operation, int m, const CUDALD_VALUE *alpha,
        CUDALD_CSR,
                           struct cudald_sparse_analysis *analysis, const CUDALD_VALUE *from, CUDALD_VALUE *to) {
    CUDALD_CALL(CUDALD_TYPE);
    return CUDALD_NAME(cudald_sparse_, solve)(call, operation, 1, alpha, form, cudald_sparse_plain(call, m, m, 0,
            form, values, rows, columns), analysis, from, 0, to, 0);
}
#endif
#if CUDALD_WANTS(csrsm_solve)
CUDALD_DEFINE(csrsm_solve)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int n,
        const CUDALD_VALUE *alpha, CUDALD_CSR,
                           struct cudald_sparse_analysis *analysis, const CUDALD_VALUE *from, int ldf,
                           CUDALD_VALUE *to, int ldx) {
    CUDALD_CALL(CUDALD_TYPE);
    return CUDALD_NAME(cudald_sparse_, solve)(call, operation, n, alpha, form, cudald_sparse_plain(call, m, m, 0,
            form, values, rows, columns), analysis, from, ldf, to, ldx);
}
#endif

#define CUDALD_REAL(operation) (CUDALD_TYPE == CUDA_R_32F || CUDALD_TYPE == CUDA_R_64F) && \
        operation ? CUSPARSE_OPERATION_TRANSPOSE : operation
/* The library declares _bufferSizeExt for the BSR solvers but does not export it, so the int form
   stands in. */
#define CUDALD_WIDENED(query, ...) \
    int narrow = 0; \
    cusparseStatus_t status = CUDALD_TYPED(query)(__VA_ARGS__, &narrow); \
    return *bytes = narrow, status
#define CUDALD_CSRSV2 handle, CUSPARSE_DIRECTION_ROW, CUDALD_REAL(operation), m, nnz
#define CUDALD_CSRSV2_MATRIX form, (CUDALD_VALUE *)values, rows, columns, 1, (bsrsv2Info_t)info
#if CUDALD_WANTS(csrsv2_bufferSize)
CUDALD_DEFINE(csrsv2_bufferSize)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int nnz, CUDALD_CSR,
        struct csrsv2Info *info, int *bytes) {
    return CUDALD_TYPED(bsrsv2_bufferSize)(CUDALD_CSRSV2, CUDALD_CSRSV2_MATRIX, bytes);
}
#endif
#if CUDALD_WANTS(csrsv2_bufferSizeExt)
CUDALD_DEFINE(csrsv2_bufferSizeExt)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int nnz,
        CUDALD_CSR, struct csrsv2Info *info, size_t *bytes) {
    CUDALD_WIDENED(bsrsv2_bufferSize, CUDALD_CSRSV2, CUDALD_CSRSV2_MATRIX);
}
#endif
#if CUDALD_WANTS(csrsv2_analysis)
CUDALD_DEFINE(csrsv2_analysis)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int nnz, CUDALD_CSR,
        struct csrsv2Info *info,
                               cusparseSolvePolicy_t policy, void *buffer) {
    return CUDALD_TYPED(bsrsv2_analysis)(CUDALD_CSRSV2, CUDALD_CSRSV2_MATRIX, policy, buffer);
}
#endif
#if CUDALD_WANTS(csrsv2_solve)
CUDALD_DEFINE(csrsv2_solve)(cusparseHandle_t handle, cusparseOperation_t operation, int m, int nnz,
        const CUDALD_VALUE *alpha, CUDALD_CSR, struct csrsv2Info *info,
                            const CUDALD_VALUE *from, CUDALD_VALUE *to, cusparseSolvePolicy_t policy, void *buffer) {
    return CUDALD_TYPED(bsrsv2_solve)(CUDALD_CSRSV2, alpha, CUDALD_CSRSV2_MATRIX, from, to, policy, buffer);
}
#endif

#define CUDALD_CSRSM2_PARAMETERS(Right) \
    cusparseHandle_t handle, int algorithm, cusparseOperation_t of_a, cusparseOperation_t of_b, int m, int n, \
            int nnz, const CUDALD_VALUE *alpha, CUDALD_CSR, \
    Right *B, int ldb, struct csrsm2Info *info, cusparseSolvePolicy_t policy
#define CUDALD_CSRSM2 handle, CUSPARSE_DIRECTION_ROW, CUDALD_REAL(of_a), CUDALD_REAL(of_b), m, n, nnz
#define CUDALD_CSRSM2_MATRIX form, (CUDALD_VALUE *)values, rows, columns, 1, (bsrsm2Info_t)info
#if CUDALD_WANTS(csrsm2_bufferSizeExt)
CUDALD_DEFINE(csrsm2_bufferSizeExt)(CUDALD_CSRSM2_PARAMETERS(const CUDALD_VALUE), size_t *bytes) {
    CUDALD_WIDENED(bsrsm2_bufferSize, CUDALD_CSRSM2, CUDALD_CSRSM2_MATRIX);
}
#endif
#if CUDALD_WANTS(csrsm2_analysis)
CUDALD_DEFINE(csrsm2_analysis)(CUDALD_CSRSM2_PARAMETERS(const CUDALD_VALUE), void *buffer) {
    return CUDALD_TYPED(bsrsm2_analysis)(CUDALD_CSRSM2, CUDALD_CSRSM2_MATRIX, policy, buffer);
}
#endif
#if CUDALD_WANTS(csrsm2_solve)
CUDALD_DEFINE(csrsm2_solve)(CUDALD_CSRSM2_PARAMETERS(CUDALD_VALUE), void *buffer) {
    return CUDALD_TYPED(bsrsm2_solve)(CUDALD_CSRSM2, alpha, CUDALD_CSRSM2_MATRIX, B, ldb, B, ldb, policy, buffer);
}
#endif

/* Incomplete factorisations, which overwrite the matrix A */

#define CUDALD_FACTORISE(method, Info) \
    do { \
        cusparseMatDescr_t general = cudald_sparse_form(call, A.base); \
        method##Info_t info = 0; \
        int bytes = 0; \
        void *buffer; \
        CUDALD_REQUIRE(cudald_sparse_count(call, &A) == 0); \
        CUDALD_STEP(cusparseCreate##Info(&info)); \
        CUDALD_STEP(CUDALD_TYPED(method##_bufferSize)(CUDALD_FACTORS, &bytes)); \
        buffer = cudald_sparse_scratch(call, bytes); \
        CUDALD_STEP(CUDALD_TYPED(method##_analysis)(CUDALD_FACTORS, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer)); \
        CUDALD_STEP(CUDALD_TYPED(method)(CUDALD_FACTORS, CUSPARSE_SOLVE_POLICY_USE_LEVEL, buffer)); \
        cudald_sparse_wait(call); \
        if (info) cusparseDestroy##Info(info); \
    } while (0)
#define CUDALD_FACTORS handle, m, A.nnz, general, (CUDALD_VALUE *)A.values, A.rows, A.columns, info

#if CUDALD_WANTS(csrilu0)
CUDALD_DEFINE(csrilu0)(cusparseHandle_t handle, cusparseOperation_t operation, int m, cusparseMatDescr_t form,
        CUDALD_VALUE *values, const int *rows, const int *columns,
                       struct cudald_sparse_analysis *analysis) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_matrix A = cudald_sparse_plain(call, m, m, 0, form, values, rows, columns);
    if (!m) return cudald_sparse_end(call);
    /* The old call left the factors of a transpose in the order of that transpose's rows. */
    if (operation != CUDALD_AS_IT_IS) A = cudald_sparse_general(call, A, operation, A.base);
    CUDALD_FACTORISE(csrilu02, Csrilu02Info);
    if (operation != CUDALD_AS_IT_IS) cudald_sparse_store(call, &A, values, 0, 0);
    return cudald_sparse_end(call);
}
#endif

#if CUDALD_WANTS(csric0)
/* Today's call reads only a lower triangle, so an upper one is transposed before and after it. The old call
   ignored `operation`. */
CUDALD_DEFINE(csric0)(cusparseHandle_t handle, cusparseOperation_t operation, int m, cusparseMatDescr_t form,
        CUDALD_VALUE *values, const int *rows, const int *columns,
                      struct cudald_sparse_analysis *analysis) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_matrix A = cudald_sparse_plain(call, m, m, 0, form, values, rows, columns);
    int upper = !call->status && cusparseGetMatFillMode(form) == CUSPARSE_FILL_MODE_UPPER;
    if (call->status || !m) return cudald_sparse_end(call);
    if (cudald_sparse_is_complex(call) && cusparseGetMatType(form) == CUSPARSE_MATRIX_TYPE_SYMMETRIC)
        cudald_sparse_refuse(call, "csric0 of a complex matrix that is symmetric and not Hermitian");
    if (upper) A = cudald_sparse_general(call, A, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE, A.base);
    CUDALD_FACTORISE(csric02, Csric02Info);
    if (upper) A = cudald_sparse_general(call, A, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE, A.base),
            cudald_sparse_store(call, &A, values, 0, 0);
    return cudald_sparse_end(call);
}
#endif

/* Sums and products of sparse matrices */

/* Computes alpha A + beta B. If the scalars are null, the function only counts the entries. */
CUDALD_SHARED cusparseStatus_t CUDALD_NAME(cudald_sparse_, sum)(cudald_sparse_call *call, const CUDALD_VALUE *alpha,
        cudald_sparse_matrix A, const CUDALD_VALUE *beta,
                                                                cudald_sparse_matrix B, cusparseMatDescr_t given,
                                                                CUDALD_VALUE *values, const int *rows, int *columns,
                                                                int *total) {
    cusparseIndexBase_t base = CUDALD_REQUIRE(given) ? CUSPARSE_INDEX_BASE_ZERO : cusparseGetMatIndexBase(given);
    cusparseMatDescr_t form = cudald_sparse_form(call, base);
    static CUDALD_VALUE unread;
    size_t bytes = 0;
    void *buffer;
    int nnz = 0;
    A = cudald_sparse_general(call, A, CUDALD_AS_IT_IS, base), B = cudald_sparse_general(call, B, CUDALD_AS_IT_IS,
            base);
#define CUDALD_SUM(alpha, beta) \
    call->handle, A.m, A.n, alpha, form, A.nnz, (const CUDALD_VALUE *)A.values, A.rows, A.columns, \
    beta, form, B.nnz, (const CUDALD_VALUE *)B.values, B.rows, B.columns, form, values, (int *)rows, columns
    CUDALD_WITH_HOST_SCALARS(
        CUDALD_STEP(CUDALD_TYPED(csrgeam2_bufferSizeExt)(CUDALD_SUM(&unread, &unread), &bytes));
        buffer = cudald_sparse_scratch(call, bytes);
        CUDALD_STEP(cusparseXcsrgeam2Nnz(call->handle, A.m, A.n, form, A.nnz, A.rows, A.columns, form, B.nnz,
                B.rows, B.columns, form, (int *)rows, &nnz, buffer)));
    if (alpha && nnz) CUDALD_STEP(CUDALD_TYPED(csrgeam2)(CUDALD_SUM(alpha, beta), buffer));
    if (total) cudald_sparse_copy(call, total, &nnz, sizeof nnz), cudald_sparse_wait(call);
    return cudald_sparse_end(call);
}

#if CUDALD_WANTS(csrgeam)
CUDALD_DEFINE(csrgeam)(cusparseHandle_t handle, int m, int n, const CUDALD_VALUE *alpha, CUDALD_TERM(a),
        const CUDALD_VALUE *beta, CUDALD_TERM(b),
                       cusparseMatDescr_t form, CUDALD_VALUE *values, int *rows, int *columns) {
    CUDALD_CALL(CUDALD_TYPE);
    CUDALD_REQUIRE(alpha && beta);
    return CUDALD_NAME(cudald_sparse_, sum)(call, alpha, CUDALD_GIVEN(a, m, n), beta, CUDALD_GIVEN(b, m, n), form,
            values, rows, columns, 0);
}
#endif

#if CUDALD_WANTS(csrgemm)
CUDALD_DEFINE(csrgemm)(cusparseHandle_t handle, cusparseOperation_t of_a, cusparseOperation_t of_b, int m, int n,
        int k, CUDALD_TERM(a), CUDALD_TERM(b),
                       cusparseMatDescr_t form, CUDALD_VALUE *values, const int *rows, int *columns) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_matrix C = cudald_sparse_product(call, of_a, CUDALD_FACTOR(of_a, m, k, nnz_a, form_a, values_a,
            rows_a, columns_a),
                                                   of_b, CUDALD_FACTOR(of_b, k, n, nnz_b, form_b, values_b, rows_b,
                                                   columns_b), form);
    cudald_sparse_store(call, &C, values, 0, columns);
    return cudald_sparse_end(call);
}
#endif

#if CUDALD_WANTS(csrgemm2_bufferSizeExt)
CUDALD_DEFINE(csrgemm2_bufferSizeExt)(cusparseHandle_t handle, int m, int n, int k, const CUDALD_VALUE *alpha,
        cusparseMatDescr_t form_a, int nnz_a, const int *rows_a,
                                      const int *columns_a, cusparseMatDescr_t form_b, int nnz_b, const int *rows_b,
                                      const int *columns_b, const CUDALD_VALUE *beta,
                                      cusparseMatDescr_t form_d, int nnz_d, const int *rows_d, const int *columns_d,
                                      struct cudald_sparse_terms *terms, size_t *bytes) {
    if (!terms || !bytes || (!alpha && !beta)) return CUSPARSE_STATUS_INVALID_VALUE;
    terms->product = alpha != 0, terms->addend = beta != 0, *bytes = 128;
    return CUSPARSE_STATUS_SUCCESS;
}
#endif

#if CUDALD_WANTS(csrgemm2)
CUDALD_DEFINE(csrgemm2)(cusparseHandle_t handle, int m, int n, int k, const CUDALD_VALUE *alpha, CUDALD_TERM(a),
        CUDALD_TERM(b), const CUDALD_VALUE *beta, CUDALD_TERM(d),
                        cusparseMatDescr_t form, CUDALD_VALUE *values, const int *rows, int *columns,
                        struct cudald_sparse_terms *terms, void *unused) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_matrix product, addend;
    if (CUDALD_REQUIRE(form && (alpha || beta))) return cudald_sparse_end(call);
    product = addend = cudald_sparse_empty(call, m, n, cusparseGetMatIndexBase(form));
    if (alpha) product = cudald_sparse_product(call, CUDALD_AS_IT_IS, CUDALD_GIVEN(a, m, k), CUDALD_AS_IT_IS,
            CUDALD_GIVEN(b, k, n), form);
    if (beta) addend = CUDALD_GIVEN(d, m, n);
    return CUDALD_NAME(cudald_sparse_, sum)(call, alpha ? alpha : beta, product, beta ? beta : alpha, addend, form,
            values, rows, columns, 0);
}
#endif

/* HYB */

#define CUDALD_NEW_HYB struct cudald_sparse_hyb *hyb, int width, int partition
#if CUDALD_WANTS(csr2hyb)
CUDALD_DEFINE(csr2hyb)(cusparseHandle_t handle, int m, int n, CUDALD_CSR, CUDALD_NEW_HYB) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_to_hyb(call, cudald_sparse_plain(call, m, n, 0, form, values, rows, columns),
            CUDALD_AS_IT_IS, hyb);
}
#endif
#if CUDALD_WANTS(csc2hyb)
CUDALD_DEFINE(csc2hyb)(cusparseHandle_t handle, int m, int n, CUDALD_CSR, CUDALD_NEW_HYB) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_to_hyb(call, cudald_sparse_plain(call, n, m, 0, form, values, columns, rows),
            CUSPARSE_OPERATION_TRANSPOSE, hyb);
}
#endif
#if CUDALD_WANTS(dense2hyb)
CUDALD_DEFINE(dense2hyb)(cusparseHandle_t handle, int m, int n, cusparseMatDescr_t form, const CUDALD_VALUE *A,
        int lda, const int *counts, CUDALD_NEW_HYB) {
    CUDALD_CALL(CUDALD_TYPE);
    cudald_sparse_matrix matrix = cudald_sparse_from_dense(call, cudald_sparse_plain(call, m, n, 0, form, 0, 0, 0),
            A, lda, CUSPARSE_ORDER_COL);
    return cudald_sparse_to_hyb(call, matrix.rows ? matrix : cudald_sparse_empty(call, m, n, matrix.base),
            CUDALD_AS_IT_IS, hyb);
}
#endif

#if CUDALD_WANTS(hyb2csr)
CUDALD_DEFINE(hyb2csr)(cusparseHandle_t handle, cusparseMatDescr_t form, struct cudald_sparse_hyb *hyb,
        CUDALD_VALUE *values, int *rows, int *columns) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_from_hyb(call, form, hyb, CUDALD_AS_IT_IS, values, rows, columns);
}
#endif
#if CUDALD_WANTS(hyb2csc)
CUDALD_DEFINE(hyb2csc)(cusparseHandle_t handle, cusparseMatDescr_t form, struct cudald_sparse_hyb *hyb,
        CUDALD_VALUE *values, int *rows, int *columns) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_from_hyb(call, form, hyb, CUSPARSE_OPERATION_TRANSPOSE, values, columns, rows);
}
#endif
#if CUDALD_WANTS(hyb2dense)
CUDALD_DEFINE(hyb2dense)(cusparseHandle_t handle, cusparseMatDescr_t form, struct cudald_sparse_hyb *hyb,
        CUDALD_VALUE *A, int lda) {
    CUDALD_CALL(CUDALD_TYPE);
    return cudald_sparse_to_dense(call, cudald_sparse_of_hyb(call, hyb), A, lda, CUSPARSE_ORDER_COL);
}
#endif

#if CUDALD_WANTS(hybmv)
CUDALD_DEFINE(hybmv)(cusparseHandle_t handle, cusparseOperation_t operation, const CUDALD_VALUE *alpha,
        cusparseMatDescr_t form, struct cudald_sparse_hyb *hyb,
                     const CUDALD_VALUE *x, const CUDALD_VALUE *beta, CUDALD_VALUE *y) {
    CUDALD_CALL(CUDALD_TYPE);
    if (form && cusparseGetMatType(form) != CUSPARSE_MATRIX_TYPE_GENERAL) CUDALD_STEP(CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED);
    return cudald_sparse_spmv(call, operation, alpha, cudald_sparse_of_hyb(call, hyb), x, beta, y);
}
#endif

#if CUDALD_WANTS(hybsv_analysis)
CUDALD_DEFINE(hybsv_analysis)(cusparseHandle_t handle, cusparseOperation_t operation, cusparseMatDescr_t form,
        struct cudald_sparse_hyb *hyb, struct cudald_sparse_analysis *analysis) {
    return cudald_sparse_forget(analysis);
}
#endif
#if CUDALD_WANTS(hybsv_solve)
CUDALD_DEFINE(hybsv_solve)(cusparseHandle_t handle, cusparseOperation_t operation, const CUDALD_VALUE *alpha,
        cusparseMatDescr_t form, struct cudald_sparse_hyb *hyb,
                           struct cudald_sparse_analysis *analysis, const CUDALD_VALUE *from, CUDALD_VALUE *to) {
    CUDALD_CALL(CUDALD_TYPE);
    return CUDALD_NAME(cudald_sparse_, solve)(call, operation, 1, alpha, form, cudald_sparse_of_hyb(call, hyb),
            analysis, from, 0, to, 0);
}
#endif

#undef CUDALD_NAME
#undef CUDALD_VALUE
#undef CUDALD_TYPE
