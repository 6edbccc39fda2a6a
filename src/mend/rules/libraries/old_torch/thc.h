/* Stands in for THC's state, streams and allocator. Old sources declare a variable `state` that torch
   no longer defines, so the macros never evaluate that argument. */
#pragma GCC system_header
#include <ATen/cuda/CUDAContext.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>

namespace cudald {
/* The function that starts CUDA has changed its name between releases of torch. Every release calls it when it
   is asked for memory on the GPU. */
inline void start_cuda() {
    static const bool is_started = at::empty({0}, at::TensorOptions().device(at::kCUDA)).defined();
    (void)is_started;
}

inline void *thc_malloc(size_t bytes) {
    start_cuda();
    return c10::cuda::CUDACachingAllocator::raw_alloc(bytes);
}

/* lazyInitCUDA() and getTHCState() were members of torch's context that returned the state. A macro for
   a member can only continue the expression, so it expands to `hasCUDA()->*StateOf<THCState>()`.
   Sources ask for the state while their module is imported, which must work without a GPU. */
template <class Opaque> struct StateOf {
    friend Opaque *operator->*(bool has_gpu, StateOf) {
        static char state;
        if (has_gpu)
            start_cuda();
        return reinterpret_cast<Opaque *>(&state);
    }
};
}

#ifdef CUDALD_WANTS_lazyInitCUDA
struct THCState;
#define lazyInitCUDA() hasCUDA()->*::cudald::StateOf<THCState>()
#endif

#ifdef CUDALD_WANTS_getTHCState
struct THCState;
#define getTHCState() hasCUDA()->*::cudald::StateOf<THCState>()
#endif

#ifdef CUDALD_WANTS_THCudaCheck
#define THCudaCheck(...) C10_CUDA_CHECK((__VA_ARGS__))
#endif

#ifdef CUDALD_WANTS_THCudaCheckWarn
#define THCudaCheckWarn(...) C10_CUDA_CHECK_WARN((__VA_ARGS__))
#endif

#ifdef CUDALD_WANTS_THCublasCheck
#define THCublasCheck(...) TORCH_CUDABLAS_CHECK((__VA_ARGS__))
#endif

#ifdef CUDALD_WANTS_THCState_getCurrentStream
#define THCState_getCurrentStream(state) at::cuda::getCurrentCUDAStream().stream()
#endif

#ifdef CUDALD_WANTS_THCState_getCurrentStreamOnDevice
#define THCState_getCurrentStreamOnDevice(state, device) at::cuda::getCurrentCUDAStream(device).stream()
#endif

#ifdef CUDALD_WANTS_THCState_getCurrentBlasHandle
#define THCState_getCurrentBlasHandle(state) at::cuda::getCurrentCUDABlasHandle()
#endif

#ifdef CUDALD_WANTS_THCState_getCurrentDeviceProperties
#define THCState_getCurrentDeviceProperties(state) at::cuda::getCurrentDeviceProperties()
#endif

#ifdef CUDALD_WANTS_THCudaMalloc
#define THCudaMalloc(state, ...) ::cudald::thc_malloc(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCudaFree
#define THCudaFree(state, ...) c10::cuda::CUDACachingAllocator::raw_delete(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THCThrustAllocator
#include <ATen/cuda/ThrustAllocator.h>
struct THCThrustAllocator : at::cuda::ThrustAllocator {
    explicit THCThrustAllocator(const void *) {}
};
#endif
