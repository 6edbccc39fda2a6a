/* Connects the code that nvcc generates for a module with references.h. */

/* The runtime can find a module only through one of its kernels, so the source gets an empty kernel.
   PTX that the program loads through the driver needs none. */
#ifndef CUDALD_WANTS_device_code_alone
static __global__ void cudald_anchor() {}

CUDALD_FUNCTION cudaError_t cudald_load_module(void **module) {
    cudaFunction_t kernel;
    CUDALD_TRY(cudaGetFuncBySymbol(&kernel, (const void *)cudald_anchor));
    return CUDALD_DRIVER(cuFuncGetModule, (void **, cudaFunction_t))(module, kernel);
}

CUDALD_FUNCTION void cudald_register(
    const void *variable, const void *symbol, const char *name, int kind, int is_surface,
    int reads_normalized) {
    cudald_reference *reference = (cudald_reference *)__builtin_calloc(1, sizeof *reference);
    if (!reference) return;
    reference->variable = variable;
    reference->symbol = (const char *)symbol;
    reference->name = name + __builtin_strspn(name, ":");
    reference->is_surface = is_surface;
    reference->reads_normalized = reads_normalized;
    /* The low bits of a kind count its dimensions, or say that it is a cubemap. */
    reference->axes = (kind & 0xf) < 3 ? kind & 0xf : 3;
    reference->load = cudald_load_module;
    do reference->next = cudald_all_references;
    while (!__sync_bool_compare_and_swap(&cudald_all_references, reference->next, reference));
}

static __attribute__((destructor)) void cudald_unregister() {
    for (cudald_reference *it = cudald_all_references; it; it = it->next) {
        if (it->load == cudald_load_module) it->variable = 0;
    }
}

/* nvcc's code still calls these two for each reference, and the runtime has lost them. */
extern "C" {
CUDALD_FUNCTION void __cudaRegisterTexture(
    void **, const textureReference *variable, const void **symbol, const char *name, int kind,
    int reads_normalized, int) {
    cudald_register(variable, symbol, name, kind, 0, reads_normalized);
}
CUDALD_FUNCTION void __cudaRegisterSurface(
    void **, const surfaceReference *variable, const void **symbol, const char *name, int kind,
    int) {
    cudald_register(variable, symbol, name, kind, 1, 0);
}
}
#endif

/* The host stub of each kernel in this source calls the runtime's __cudaPopCallConfiguration, whose
   last parameter is a void *. This overload fits better, so it runs for each <<<>>>, whichever file
   that stands in. If it fails, the kernel is not launched. */
extern "C" cudaError_t __cudaPopCallConfiguration(dim3 *, dim3 *, size_t *, void *);
CUDALD_FUNCTION cudaError_t __cudaPopCallConfiguration(
    dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
    CUDALD_TRY(__cudaPopCallConfiguration(grid, block, shared, (void *)stream));
    return cudald_before_launch();
}

/* These wrappers do the same for launches that are written as function calls. */
#define CUDALD_LAUNCH(name) \
    template <class Kernel> \
    static inline cudaError_t cudald_##name(Kernel *kernel, dim3 grid, dim3 block, void **arguments, \
                                            size_t shared = 0, cudaStream_t stream = 0) { \
        CUDALD_TRY(cudald_before_launch()); \
        return name((const void *)kernel, grid, block, arguments, shared, stream); \
    }

CUDALD_LAUNCH(cudaLaunchKernel)
#undef cudaLaunchKernel
#define cudaLaunchKernel cudald_cudaLaunchKernel

CUDALD_LAUNCH(cudaLaunchCooperativeKernel)
#undef cudaLaunchCooperativeKernel
#define cudaLaunchCooperativeKernel cudald_cudaLaunchCooperativeKernel

CUDALD_FUNCTION cudaError_t cudald_cudaLaunchKernelExC(
    const cudaLaunchConfig_t *configuration, const void *kernel, void **arguments) {
    CUDALD_TRY(cudald_before_launch());
    return cudaLaunchKernelExC(configuration, kernel, arguments);
}
#undef cudaLaunchKernelExC
#define cudaLaunchKernelExC cudald_cudaLaunchKernelExC

#if __cplusplus >= 201103L
template <class... Parameters, class... Arguments>
static inline cudaError_t cudald_cudaLaunchKernelEx(
    const cudaLaunchConfig_t *configuration, void (*kernel)(Parameters...), Arguments &&...arguments) {
    CUDALD_TRY(cudald_before_launch());
    return cudaLaunchKernelEx(configuration, kernel, static_cast<Arguments &&>(arguments)...);
}
#define cudaLaunchKernelEx cudald_cudaLaunchKernelEx
#endif
