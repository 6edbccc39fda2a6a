/* Calls the driver through the runtime, so that a program needs no libcuda to link or to start. */

#define CUDALD_TRY(call) \
    do { \
        cudaError_t cudald_error = (call); \
        if (cudald_error != cudaSuccess) return cudald_error; \
    } while (0)

CUDALD_FUNCTION cudaError_t cudald_not_in_the_driver(void) { return cudaErrorNotSupported; }

typedef void cudald_any_function(void);

CUDALD_FUNCTION cudald_any_function *cudald_driver_function(void **known, const char *name) {
    void *found = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (found) return (cudald_any_function *)found;
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, &found, 12000, 0, 0);
#else
    cudaGetDriverEntryPoint(name, &found, 0, 0);
#endif
    __atomic_store_n(known, found, __ATOMIC_RELAXED);
    return found ? (cudald_any_function *)found : (cudald_any_function *)cudald_not_in_the_driver;
}

/* Looks up the driver's function of this name and these parameters. The driver's errors have the same
   numbers as the runtime's. cuda.h is not included, because many projects have a header of that
   name. */
#define CUDALD_DRIVER(name, parameters) \
    ((cudaError_t(*) parameters)(__extension__({ \
        static void *cudald_known; \
        cudald_driver_function(&cudald_known, #name); \
    })))
