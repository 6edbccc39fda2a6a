/* Host functions that CUDA 13 removed, in terms of their successors. */

#ifdef CUDALD_WANTS_cudaThreadSynchronize
CUDALD_FUNCTION cudaError_t cudaThreadSynchronize(void) {
    return cudaDeviceSynchronize();
}
#endif

#ifdef CUDALD_WANTS_cudaThreadExit
CUDALD_FUNCTION cudaError_t cudaThreadExit(void) {
    return cudaDeviceReset();
}
#endif

#ifdef CUDALD_WANTS_cudaThreadSetLimit
CUDALD_FUNCTION cudaError_t cudaThreadSetLimit(enum cudaLimit limit, size_t value) {
    return cudaDeviceSetLimit(limit, value);
}
#endif

#ifdef CUDALD_WANTS_cudaThreadGetLimit
CUDALD_FUNCTION cudaError_t cudaThreadGetLimit(size_t *value, enum cudaLimit limit) {
    return cudaDeviceGetLimit(value, limit);
}
#endif

#ifdef CUDALD_WANTS_cudaThreadSetCacheConfig
CUDALD_FUNCTION cudaError_t cudaThreadSetCacheConfig(enum cudaFuncCache preference) {
    return cudaDeviceSetCacheConfig(preference);
}
#endif

#ifdef CUDALD_WANTS_cudaThreadGetCacheConfig
CUDALD_FUNCTION cudaError_t cudaThreadGetCacheConfig(enum cudaFuncCache *preference) {
    return cudaDeviceGetCacheConfig(preference);
}
#endif

/* These two converted a value for GPUs without doubles, and did nothing on all others. */
#ifdef CUDALD_WANTS_cudaSetDoubleForDevice
CUDALD_FUNCTION cudaError_t cudaSetDoubleForDevice(double *value) {
    (void)value;
    return cudaSuccess;
}
#endif

#ifdef CUDALD_WANTS_cudaSetDoubleForHost
CUDALD_FUNCTION cudaError_t cudaSetDoubleForHost(double *value) {
    (void)value;
    return cudaSuccess;
}
#endif
