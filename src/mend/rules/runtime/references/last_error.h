/* A failed bind must show in cudaGetLastError. Only the runtime can set that error, and it no longer
   has the errors of references. So cudald makes a runtime call fail with cudaErrorInvalidValue, and the
   program reads the true error in its place. */
#include "wrappers.h"

__attribute__((weak, visibility("default"))) __thread int cudald_true_error;

CUDALD_FUNCTION cudaError_t cudald_remember(cudaError_t error) {
    if (error != cudaSuccess && cudaPeekAtLastError() != error) {
        cudaRuntimeGetVersion(0);
        cudald_true_error = error;
    }
    return error;
}

CUDALD_FUNCTION cudaError_t cudald_last_error(cudaError_t carried, int is_taken) {
    const int is_ours = carried == cudaErrorInvalidValue && cudald_true_error;
    const cudaError_t error = is_ours ? (cudaError_t)cudald_true_error : carried;
    if (is_taken) cudald_true_error = 0;
    return error;
}

/* These wrappers serve the sources that have no references, where cudald links them. */
CUDALD_WRAPPER(cudaError_t, cudaGetLastError, (void)) {
    return cudald_last_error(CUDALD_WRAPPED(cudaGetLastError)(), 1);
}
CUDALD_WRAPPER(cudaError_t, cudaPeekAtLastError, (void)) {
    return cudald_last_error(CUDALD_WRAPPED(cudaPeekAtLastError)(), 0);
}

#ifdef __CUDA_ARCH__
#define CUDALD_LAST_ERROR(carried, is_taken) carried
#else
#define CUDALD_LAST_ERROR cudald_last_error
#endif

#ifdef __CUDACC__
#define CUDALD_ON_BOTH_SIDES static inline __attribute__((unused)) __host__ __device__
#else
#define CUDALD_ON_BOTH_SIDES CUDALD_FUNCTION
#endif

CUDALD_ON_BOTH_SIDES cudaError_t cudald_get_last_error(void) {
    return CUDALD_LAST_ERROR(cudaGetLastError(), 1);
}
CUDALD_ON_BOTH_SIDES cudaError_t cudald_peek_at_last_error(void) {
    return CUDALD_LAST_ERROR(cudaPeekAtLastError(), 0);
}
#define cudaGetLastError cudald_get_last_error
#define cudaPeekAtLastError cudald_peek_at_last_error
