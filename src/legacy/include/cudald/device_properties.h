/* The fields that CUDA 13 removed from cudaDeviceProp. cudald turns `x.clockRate` into
   `cudald_fields(x).clockRate`, which asks the GPU that x describes. So it does not matter
   who filled x in, or how that code was compiled and linked. Any other type's field of the same
   name is left as it is. */

#include <stdio.h>

struct cudald_removed_fields {
    /* A temporary's fields cannot be assigned, so a source that tries is refused. */
    int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode,
        maxTexture1DLinear, singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch;
};

CUDALD_FUNCTION int cudald_attribute(enum cudaDeviceAttr attribute, int device) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, device);
    return value;
}

/* The device that the struct describes, or -1. */
CUDALD_FUNCTION int cudald_described_device(const struct cudaDeviceProp *properties) {
    int device, count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess) return -1;
    for (device = 0; device < count; device++) {
        if (cudald_attribute(cudaDevAttrPciDomainId, device) == properties->pciDomainID &&
            cudald_attribute(cudaDevAttrPciBusId, device) == properties->pciBusID &&
            cudald_attribute(cudaDevAttrPciDeviceId, device) == properties->pciDeviceID &&
            cudald_attribute(cudaDevAttrMultiProcessorCount, device) ==
                properties->multiProcessorCount)
            return device;
    }
    fputs("warning: this program reads a field that CUDA 13 removed from a cudaDeviceProp that "
          "describes none of its GPUs, and gets 0\n", stderr);
    return -1;
}

CUDALD_FUNCTION struct cudald_removed_fields cudald_ask_fields(struct cudaDeviceProp properties) {
    /* Some of these take the driver a millisecond, and a field may be read in a loop. */
    static __thread struct cudald_removed_fields known;
    static __thread cudaUUID_t known_for;
    struct cudald_removed_fields fields = {0, 0, 0, 0, 0, 0, 0, 0};
    int device;
    if (__builtin_memcmp(&known_for, &properties.uuid, sizeof known_for) == 0) return known;
    device = cudald_described_device(&properties);
    if (device < 0) return fields;
    fields.clockRate = cudald_attribute(cudaDevAttrClockRate, device);
    fields.memoryClockRate = cudald_attribute(cudaDevAttrMemoryClockRate, device);
    fields.deviceOverlap = cudald_attribute(cudaDevAttrGpuOverlap, device);
    fields.kernelExecTimeoutEnabled = cudald_attribute(cudaDevAttrKernelExecTimeout, device);
    fields.computeMode = cudald_attribute(cudaDevAttrComputeMode, device);
    fields.maxTexture1DLinear = cudald_attribute(cudaDevAttrMaxTexture1DLinearWidth, device);
    fields.singleToDoublePrecisionPerfRatio =
        cudald_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
    /* cooperativeMultiDeviceLaunch stays 0: the call that it promised is gone. */
    known_for = properties.uuid;
    return known = fields;
}

#ifdef __cplusplus

template <class T> struct cudald_is_properties {
    static char test(const cudaDeviceProp *);
    static long test(...);
    enum { value = sizeof(test((T *)0)) == 1 };
};

template <class T, bool = cudald_is_properties<T>::value> struct cudald_unless_properties {};
template <class T> struct cudald_unless_properties<T, false> { typedef T &type; };

#if __cplusplus >= 201103L
#define CUDALD_CONSTEXPR constexpr
#else
#define CUDALD_CONSTEXPR
#endif

CUDALD_FUNCTION const cudald_removed_fields cudald_fields(const cudaDeviceProp &properties) {
    return cudald_ask_fields(properties);
}
template <class T>
__host__ __device__ CUDALD_CONSTEXPR typename cudald_unless_properties<T>::type
cudald_fields(T &other) {
    return other;
}
template <class T>
__host__ __device__ CUDALD_CONSTEXPR typename cudald_unless_properties<const T>::type
cudald_fields(const T &other) {
    return other;
}

#else

/* In C, cudald chooses with __builtin_choose_expr. This fills the branch that is not taken. */
extern struct cudaDeviceProp cudald_no_properties;

#endif
