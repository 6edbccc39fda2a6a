/* Gives the old cuSPARSE calls their scratch memory, and puts matrices into the form that today's calls
   take. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUDALD_SHARED static __inline__ __attribute__((unused))

/* A solver multiplies in a loop, so each of the first streams that ask keeps a small buffer. Stream-ordered memory
   outlives cudaDeviceReset. */
typedef struct { int busy, device; cudaStream_t stream; void *memory; } cudald_sparse_buffer;
#define CUDALD_KEPT_BYTES (1 << 20)
#define CUDALD_KEPT_BUFFERS 16

/* The state of one old call. Once a step has failed, the later steps are skipped. cudald_sparse_end
   frees what the steps have made. */
typedef struct {
    cusparseHandle_t handle;
    cudaStream_t stream;
    cudaDataType type;
    cusparseStatus_t status;
    void *memory[24];
    cusparseSpMatDescr_t sparse[3];
    cusparseDnMatDescr_t dense[2];
    cusparseMatDescr_t forms[2];
    int memory_count, sparse_count, dense_count, form_count;
    cudald_sparse_buffer *kept;
} cudald_sparse_call;

/* A CSR matrix on the GPU. If it has a `form`, only the triangle that the form names is stored. */
typedef struct cudald_sparse_matrix {
    int m, n, nnz;
    const void *values;
    const int *rows, *columns;
    cusparseIndexBase_t base;
    cusparseMatDescr_t form;
} cudald_sparse_matrix;

#define CUDALD_STEP(step) (call->status ? call->status : (call->status = (step)))
#define CUDALD_CUDA_STEP(step) CUDALD_STEP(cudald_sparse_status(step))
#define CUDALD_REQUIRE(test) CUDALD_STEP((test) ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_INVALID_VALUE)
#define CUDALD_CALL(type) \
    cudald_sparse_call this_call, *call = cudald_sparse_begin(&this_call, handle, type)

CUDALD_SHARED cusparseStatus_t cudald_sparse_status(cudaError_t error) {
    return !error                               ? CUSPARSE_STATUS_SUCCESS
           : error == cudaErrorMemoryAllocation ? CUSPARSE_STATUS_ALLOC_FAILED
                                                : CUSPARSE_STATUS_EXECUTION_FAILED;
}

CUDALD_SHARED cudald_sparse_call *cudald_sparse_begin(cudald_sparse_call *call, cusparseHandle_t handle,
        cudaDataType type) {
    call->handle = handle, call->type = type, call->stream = 0, call->kept = 0;
    call->memory_count = call->sparse_count = call->dense_count = call->form_count = 0;
    call->status = handle ? cusparseGetStream(handle, &call->stream) : CUSPARSE_STATUS_NOT_INITIALIZED;
    /* cuSPARSE's stream 0 is the legacy stream, even if the source is compiled with a default stream
       for each thread. */
    if (!call->stream) call->stream = cudaStreamLegacy;
    return call;
}

CUDALD_SHARED cusparseStatus_t cudald_sparse_end(cudald_sparse_call *call) {
    while (call->sparse_count) cusparseDestroySpMat(call->sparse[--call->sparse_count]);
    while (call->dense_count) cusparseDestroyDnMat(call->dense[--call->dense_count]);
    while (call->form_count) cusparseDestroyMatDescr(call->forms[--call->form_count]);
    while (call->memory_count) cudaFreeAsync(call->memory[--call->memory_count], call->stream);
    if (call->kept) __sync_lock_release(&call->kept->busy);
    return call->status;
}

/* Refuses a use that has no known meaning. Many programs ignore the status, so the function prints a
   message too. */
CUDALD_SHARED void cudald_sparse_refuse(cudald_sparse_call *call, const char *use) {
    if (!call->status) fprintf(stderr, "cudald: today's cuSPARSE cannot stand in for %s\n", use);
    CUDALD_STEP(CUSPARSE_STATUS_NOT_SUPPORTED);
}

CUDALD_SHARED int cudald_sparse_is_captured(cudald_sparse_call *call) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (call->stream != cudaStreamLegacy) CUDALD_CUDA_STEP(cudaStreamIsCapturing(call->stream, &capture));
    return capture != cudaStreamCaptureStatusNone;
}

CUDALD_SHARED void *cudald_sparse_kept(cudald_sparse_call *call) {
    static cudald_sparse_buffer buffers[CUDALD_KEPT_BUFFERS];
    cudald_sparse_buffer *kept;
    int device;
    if (call->kept || call->stream == cudaStreamPerThread || cudald_sparse_is_captured(call) ||
            CUDALD_CUDA_STEP(cudaGetDevice(&device))) return 0;
    for (kept = buffers; kept < buffers + CUDALD_KEPT_BUFFERS; kept++) {
        if (__sync_lock_test_and_set(&kept->busy, 1)) continue;
        if (!kept->memory && !CUDALD_CUDA_STEP(cudaMallocAsync(&kept->memory, CUDALD_KEPT_BYTES,
                call->stream))) kept->device = device, kept->stream = call->stream;
        if (kept->device == device && kept->stream == call->stream) return (call->kept = kept)->memory;
        __sync_lock_release(&kept->busy);
    }
    return 0;
}

/* Returns memory that lasts until the end of the call. */
CUDALD_SHARED void *cudald_sparse_scratch(cudald_sparse_call *call, size_t bytes) {
    void *memory = bytes <= CUDALD_KEPT_BYTES ? cudald_sparse_kept(call) : 0;
    if (memory) return memory;
    if (!CUDALD_CUDA_STEP(cudaMallocAsync(&memory, bytes + 1,
            call->stream))) call->memory[call->memory_count++] = memory;
    return memory;
}

CUDALD_SHARED void cudald_sparse_copy(cudald_sparse_call *call, const void *to, const void *from, size_t bytes) {
    if (bytes) CUDALD_CUDA_STEP(cudaMemcpyAsync((void *)to, from, bytes, cudaMemcpyDefault, call->stream));
}
CUDALD_SHARED cusparseStatus_t cudald_sparse_wait(cudald_sparse_call *call) {
    return CUDALD_CUDA_STEP(cudaStreamSynchronize(call->stream));
}
CUDALD_SHARED void *cudald_sparse_zeros(cudald_sparse_call *call, size_t bytes) {
    void *memory = cudald_sparse_scratch(call, bytes);
    CUDALD_CUDA_STEP(cudaMemsetAsync(memory, 0, bytes, call->stream));
    return memory;
}

CUDALD_SHARED size_t cudald_sparse_width(const cudald_sparse_call *call) {
    return call->type == CUDA_R_32F ? 4 : call->type == CUDA_C_64F ? 16 : 8;
}
CUDALD_SHARED int cudald_sparse_is_complex(const cudald_sparse_call *call) {
    return call->type == CUDA_C_32F || call->type == CUDA_C_64F;
}

/* Today's calls refuse to conjugate real numbers. */
CUDALD_SHARED cusparseOperation_t cudald_sparse_operation(const cudald_sparse_call *call,
        cusparseOperation_t operation) {
    return operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE && !cudald_sparse_is_complex(call) ?
            CUSPARSE_OPERATION_TRANSPOSE : operation;
}

/* Describes a matrix in which every stored entry counts, whatever type its descriptor has. */
CUDALD_SHARED cudald_sparse_matrix cudald_sparse_plain(cudald_sparse_call *call, int m, int n, int nnz,
        cusparseMatDescr_t form,
                                                       const void *values, const int *rows, const int *columns) {
    cudald_sparse_matrix matrix;
    matrix.m = m, matrix.n = n, matrix.nnz = nnz, matrix.values = values, matrix.rows = rows, matrix.columns = columns;
    matrix.base = CUDALD_REQUIRE(form && m >= 0 && n >= 0 && nnz >= 0) ?
            CUSPARSE_INDEX_BASE_ZERO : cusparseGetMatIndexBase(form);
    matrix.form = 0;
    return matrix;
}

/* Like cudald_sparse_plain, but a symmetric or Hermitian form makes one triangle stand for both. */
CUDALD_SHARED cudald_sparse_matrix cudald_sparse_given(cudald_sparse_call *call, int m, int n, int nnz,
        cusparseMatDescr_t form,
                                                       const void *values, const int *rows, const int *columns) {
    cudald_sparse_matrix matrix = cudald_sparse_plain(call, m, n, nnz, form, values, rows, columns);
    if (call->status || cusparseGetMatType(form) == CUSPARSE_MATRIX_TYPE_GENERAL) return matrix;
    if (cusparseGetMatType(form) != CUSPARSE_MATRIX_TYPE_TRIANGULAR) matrix.form = form, CUDALD_REQUIRE(m == n);
    else if (cusparseGetMatDiagType(form) == CUSPARSE_DIAG_TYPE_UNIT) cudald_sparse_refuse(call,
            "a product with a triangular matrix that has a unit diagonal");
    return matrix;
}

/* A descriptor of a general matrix, which is the only type that today's calls take. */
CUDALD_SHARED cusparseMatDescr_t cudald_sparse_form(cudald_sparse_call *call, cusparseIndexBase_t base) {
    cusparseMatDescr_t form = 0;
    if (!CUDALD_STEP(cusparseCreateMatDescr(&form))) call->forms[call->form_count++] = form;
    CUDALD_STEP(cusparseSetMatIndexBase(form, base));
    return form;
}

/* Counts the entries by the row offsets, and returns how many lie before the first row. */
CUDALD_SHARED int cudald_sparse_count(cudald_sparse_call *call, cudald_sparse_matrix *matrix) {
    int first = matrix->base, last = matrix->base;
    if (matrix->m) cudald_sparse_copy(call, &first, matrix->rows, sizeof first);
    if (matrix->m) cudald_sparse_copy(call, &last, matrix->rows + matrix->m, sizeof last);
    cudald_sparse_wait(call);
    CUDALD_REQUIRE(first >= (int)matrix->base && last >= first);
    matrix->nnz = call->status ? 0 : last - first;
    return first - matrix->base;
}

/* Lays the arrays of a matrix out in one block of memory, and returns its size. */
CUDALD_SHARED size_t cudald_sparse_lay_out(const cudald_sparse_call *call, cudald_sparse_matrix *matrix,
        const void *block) {
    size_t columns = (matrix->nnz * cudald_sparse_width(call) + 15) / 16 * 16;
    size_t rows = columns + (matrix->nnz * sizeof(int) + 15) / 16 * 16;
    matrix->values = block;
    matrix->columns = (const int *)((size_t)block + columns);
    matrix->rows = (const int *)((size_t)block + rows);
    return rows + (matrix->m + (size_t)1) * sizeof(int);
}
CUDALD_SHARED void cudald_sparse_allocate(cudald_sparse_call *call, cudald_sparse_matrix *matrix) {
    cudald_sparse_lay_out(call, matrix, cudald_sparse_scratch(call, cudald_sparse_lay_out(call, matrix, 0)));
}

CUDALD_SHARED void cudald_sparse_store(cudald_sparse_call *call, const cudald_sparse_matrix *matrix,
        const void *values, const int *rows, const int *columns) {
    if (values) cudald_sparse_copy(call, values, matrix->values, matrix->nnz * cudald_sparse_width(call));
    if (rows) cudald_sparse_copy(call, rows, matrix->rows, (matrix->m + (size_t)1) * sizeof(int));
    if (columns) cudald_sparse_copy(call, columns, matrix->columns, matrix->nnz * sizeof(int));
}

/* Runs on the host. The first pass only counts an entry in its row, and the second pass, which has the
   arrays, stores it. */
CUDALD_SHARED void cudald_sparse_put(const cudald_sparse_call *call, const cudald_sparse_matrix *to, int *next,
        int row, int column, const char *value, int conjugate) {
    size_t width = cudald_sparse_width(call), place = next[row]++;
    char *copy = (char *)((size_t)to->values + place * width);
    if (!to->values) return;
    ((int *)to->columns)[place] = column + to->base;
    memcpy(copy, value, width);
    /* The last byte holds the sign of the imaginary part. */
    if (conjugate && cudald_sparse_is_complex(call)) copy[width - 1] ^= (char)0x80;
}

CUDALD_SHARED void cudald_sparse_put_all(cudald_sparse_call *call, const cudald_sparse_matrix *from,
        cusparseOperation_t operation, const cudald_sparse_matrix *to, int *next) {
    int turned = operation != CUSPARSE_OPERATION_NON_TRANSPOSE,
            conjugate = operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
    int hermitian = from->form && cusparseGetMatType(from->form) == CUSPARSE_MATRIX_TYPE_HERMITIAN;
    int lower = from->form && cusparseGetMatFillMode(from->form) == CUSPARSE_FILL_MODE_LOWER, row, entry;
    for (row = 0; row < from->m; row++)
        for (entry = from->rows[row] - from->rows[0]; entry < from->rows[row + 1] - from->rows[0]; entry++) {
            int column = CUDALD_REQUIRE(entry >= 0 && entry < from->nnz) ? 0 : from->columns[entry] - (int)from->base;
            const char *value = (const char *)from->values + entry * cudald_sparse_width(call);
            if (CUDALD_REQUIRE(column >= 0 && column < from->n)) return;
            if (from->form && (lower ? column > row : column < row)) continue;
            cudald_sparse_put(call, to, next, turned ? column : row, turned ? row : column, value, conjugate);
            if (from->form && column != row) cudald_sparse_put(call, to, next, turned ? row : column,
                    turned ? column : row, value, conjugate != hermitian);
        }
}

/* Returns op(matrix) with all its entries and with this index base. Unless that is the matrix itself,
   the host builds it. */
CUDALD_SHARED cudald_sparse_matrix cudald_sparse_general(cudald_sparse_call *call, cudald_sparse_matrix matrix,
        cusparseOperation_t operation, cusparseIndexBase_t base) {
    int skipped = cudald_sparse_count(call, &matrix), row, *next;
    cudald_sparse_matrix from = matrix, to = matrix, made;
    if (call->status || (!matrix.form && !skipped && operation == CUSPARSE_OPERATION_NON_TRANSPOSE &&
            base == matrix.base)) return matrix;
    if (operation != CUSPARSE_OPERATION_NON_TRANSPOSE) to.m = matrix.n, to.n = matrix.m;
    to.base = base, to.form = 0, to.values = 0, to.nnz = 0;
    matrix.values = (const char *)matrix.values + skipped * cudald_sparse_width(call), matrix.columns += skipped;
    cudald_sparse_lay_out(call, &from, malloc(cudald_sparse_lay_out(call, &from, 0)));
    next = (int *)calloc(to.m + (size_t)1, sizeof(int));
    if (!from.values || !next) call->status = CUSPARSE_STATUS_ALLOC_FAILED;
    cudald_sparse_store(call, &matrix, from.values, from.rows, from.columns);
    if (!cudald_sparse_wait(call)) cudald_sparse_put_all(call, &from, operation, &to, next);
    for (row = 0; !call->status && row <= to.m; row++) {
        int count = next[row];
        next[row] = to.nnz;
        CUDALD_REQUIRE(!__builtin_add_overflow(to.nnz, count, &to.nnz));
    }
    cudald_sparse_lay_out(call, &to, call->status ? 0 : malloc(cudald_sparse_lay_out(call, &to, 0)));
    if (!to.values) CUDALD_STEP(CUSPARSE_STATUS_ALLOC_FAILED);
    for (row = 0; !call->status && row <= to.m; row++) ((int *)to.rows)[row] = next[row] + base;
    if (!call->status) cudald_sparse_put_all(call, &from, operation, &to, next);
    made = to;
    cudald_sparse_allocate(call, &made);
    cudald_sparse_store(call, &to, made.values, made.rows, made.columns);
    cudald_sparse_wait(call);
    free((void *)from.values), free((void *)to.values), free(next);
    return made;
}

CUDALD_SHARED cusparseSpMatDescr_t cudald_sparse_describe(cudald_sparse_call *call, cudald_sparse_matrix matrix) {
    cusparseSpMatDescr_t described = 0;
    if (!CUDALD_STEP(cusparseCreateCsr(&described, matrix.m, matrix.n, matrix.nnz, (void *)matrix.rows,
            (void *)matrix.columns, (void *)matrix.values,
                                       CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, matrix.base, call->type)))
        call->sparse[call->sparse_count++] = described;
    return described;
}

CUDALD_SHARED cusparseDnMatDescr_t cudald_sparse_dense(cudald_sparse_call *call, int m, int n, const void *values,
        int lda, cusparseOrder_t order) {
    cusparseDnMatDescr_t described = 0;
    if (!CUDALD_STEP(cusparseCreateDnMat(&described, m, n, lda, (void *)values, call->type,
            order))) call->dense[call->dense_count++] = described;
    return described;
}
