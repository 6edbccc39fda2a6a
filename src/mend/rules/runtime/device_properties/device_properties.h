/* The fields that CUDA 13 removed from cudaDeviceProp. cudald turns `x.clockRate` into
   `cudald_clockRate_in(x).clockRate`, which asks the GPU that has x's UUID. So it does not matter
   who filled x in, or what the program has changed in it since. Any other type's field of the same
   name is left as it is.

   A kernel cannot ask, so the answers are also kept in the struct's reserved space. That happens
   when the struct is an argument of a kernel, and when the runtime fills it in: for this source,
   or, if its device code reads a field, for any object of the link. */

#include <stdio.h>

#include "wrappers.h"

struct cudald_removed_fields {
    /* A temporary's fields cannot be assigned, so a source that tries is refused. */
    int clockRate, memoryClockRate, deviceOverlap, kernelExecTimeoutEnabled, computeMode,
        maxTexture1DLinear, singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch;
    int mark;
};

enum { CUDALD_FIELDS_MARK = 0x63756461 };

/* The answers lie at the very end of the struct, since later releases fill its reserve from the front. */
#define CUDALD_KEPT(properties) ((char *)((properties) + 1) - sizeof(struct cudald_removed_fields))

CUDALD_FUNCTION int cudald_attribute(enum cudaDeviceAttr attribute, int device) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, device);
    return value;
}

CUDALD_FUNCTION struct cudald_removed_fields cudald_fields_of(int device) {
    struct cudald_removed_fields fields;
    fields.clockRate = cudald_attribute(cudaDevAttrClockRate, device);
    fields.memoryClockRate = cudald_attribute(cudaDevAttrMemoryClockRate, device);
    fields.deviceOverlap = cudald_attribute(cudaDevAttrGpuOverlap, device);
    fields.kernelExecTimeoutEnabled = cudald_attribute(cudaDevAttrKernelExecTimeout, device);
    fields.computeMode = cudald_attribute(cudaDevAttrComputeMode, device);
    fields.maxTexture1DLinear = cudald_attribute(cudaDevAttrMaxTexture1DLinearWidth, device);
    fields.singleToDoublePrecisionPerfRatio =
        cudald_attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio, device);
    /* CUDA 13 has no cudaLaunchCooperativeKernelMultiDevice. */
    fields.cooperativeMultiDeviceLaunch = 0;
    fields.mark = CUDALD_FIELDS_MARK;
    return fields;
}

/* Asking takes the driver a millisecond, and a field may be read in a loop. So each thread remembers
   its last answer. */
static __thread struct cudald_removed_fields cudald_last_fields __attribute__((unused));
static __thread cudaUUID_t cudald_last_gpu __attribute__((unused));

CUDALD_FUNCTION int cudald_is_last_gpu(const struct cudaDeviceProp *gpu) {
    return cudald_last_fields.mark && !__builtin_memcmp(&cudald_last_gpu, &gpu->uuid, sizeof gpu->uuid);
}

CUDALD_FUNCTION struct cudald_removed_fields cudald_remembered_fields(const struct cudaDeviceProp *gpu, int device) {
    if (!cudald_is_last_gpu(gpu)) cudald_last_gpu = gpu->uuid, cudald_last_fields = cudald_fields_of(device);
    return cudald_last_fields;
}

/* If the result has no mark, the struct describes no GPU of this machine. */
CUDALD_FUNCTION struct cudald_removed_fields cudald_find_fields(const struct cudaDeviceProp *of) {
    struct cudald_removed_fields fields;
    struct cudaDeviceProp other;
    int device, count = 0;
    __builtin_memcpy(&fields, CUDALD_KEPT(of), sizeof fields);
    if (fields.mark == CUDALD_FIELDS_MARK) return fields;
    if (cudald_is_last_gpu(of)) return cudald_last_fields;
    if (cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
    for (device = 0; device < count; device++) {
        if (cudaGetDeviceProperties(&other, device) == cudaSuccess &&
            __builtin_memcmp(&other.uuid, &of->uuid, sizeof other.uuid) == 0)
            return cudald_remembered_fields(of, device);
    }
    __builtin_memset(&fields, 0, sizeof fields);
    return fields;
}

#define CUDALD_UNKNOWN_GPU \
    "warning: this program reads a field that CUDA 13 removed from a cudaDeviceProp that " \
    "describes no known GPU, and gets 0\n"

CUDALD_FUNCTION struct cudald_removed_fields cudald_ask_fields(struct cudaDeviceProp properties) {
    const struct cudald_removed_fields fields = cudald_find_fields(&properties);
    if (!fields.mark) fputs(CUDALD_UNKNOWN_GPU, stderr);
    return fields;
}

#ifdef __cplusplus

#ifdef __CUDACC__
CUDALD_FUNCTION cudaError_t cudald_keep_fields(cudaError_t error, cudaDeviceProp *properties, int device) {
    if (error != cudaSuccess) return error;
    const cudald_removed_fields fields = cudald_remembered_fields(properties, device);
    __builtin_memcpy(CUDALD_KEPT(properties), &fields, sizeof fields);
    return cudaSuccess;
}

#ifdef CUDALD_WANTS_in_device_code
CUDALD_WRAPPER(cudaError_t, cudaGetDeviceProperties, (cudaDeviceProp *properties, int device)) {
    return cudald_keep_fields(CUDALD_WRAPPED(cudaGetDeviceProperties)(properties, device), properties, device);
}
#endif

CUDALD_FUNCTION cudaError_t cudald_get_properties(cudaDeviceProp *properties, int device) {
    return cudald_keep_fields(cudaGetDeviceProperties(properties, device), properties, device);
}
#define cudaGetDeviceProperties cudald_get_properties

/* nvcc's code passes each argument of a kernel through a template of this name. */
CUDALD_FUNCTION cudaDeviceProp *__cudaAddressOf(cudaDeviceProp &argument) {
    const cudald_removed_fields fields = cudald_find_fields(&argument);
    __builtin_memcpy(CUDALD_KEPT(&argument), &fields, sizeof fields);
    return &argument;
}
#endif

static inline __attribute__((unused)) __host__ __device__ const cudald_removed_fields
cudald_fields(const cudaDeviceProp &properties) {
#ifdef __CUDA_ARCH__
    const cudald_removed_fields kept = *(const cudald_removed_fields *)CUDALD_KEPT(&properties);
    if (kept.mark == CUDALD_FIELDS_MARK) return kept;
    /* A struct that the runtime has not filled in reads 0, as it always did. For any other, 0 would be wrong. */
    for (int i = 0; i < 16; i++)
        if (properties.uuid.bytes[i]) {
            printf("error: a kernel reads a field that CUDA 13 removed from cudaDeviceProp, and the struct was filled "
                   "in outside this program or library; pass the value itself to the kernel\n");
            __trap();
        }
    return cudald_removed_fields();
#else
    return cudald_ask_fields(properties);
#endif
}

#if __cplusplus >= 201103L
#define CUDALD_CONSTEXPR constexpr
#else
#define CUDALD_CONSTEXPR
#endif

template <class T> struct cudald_is_properties { enum { value = __is_base_of(cudaDeviceProp, T) }; };
template <bool, class T> struct cudald_if {};
template <class T> struct cudald_if<true, T> { typedef T type; };

/* A class that is derived from the struct may have a field of its own by the name. Then the name is
   ambiguous in `Both`, even if that field is private. */
#define CUDALD_FIELD(name) \
    struct cudald_with_##name { int name; }; \
    template <class T, bool = cudald_is_properties<T>::value> struct cudald_lacks_##name { \
        enum { value = 0 }; \
    }; \
    template <class T> struct cudald_lacks_##name<T, true> { \
        struct Both : T, cudald_with_##name {}; \
        template <int cudald_with_##name::*> struct Found; \
        template <class U> static char test(Found<&U::name> *); \
        template <class U> static long test(...); \
        enum { value = sizeof(test<Both>(0)) == 1 }; \
    }; \
    template <class T> __host__ __device__ \
    typename cudald_if<cudald_lacks_##name<T>::value, const cudald_removed_fields>::type \
    cudald_##name##_in(const T &object) { return cudald_fields((const cudaDeviceProp &)object); } \
    template <class T> __host__ __device__ CUDALD_CONSTEXPR \
    typename cudald_if<!cudald_lacks_##name<T>::value, T &>::type \
    cudald_##name##_in(T &object) { return object; } \
    template <class T> __host__ __device__ CUDALD_CONSTEXPR \
    typename cudald_if<!cudald_lacks_##name<T>::value, const T &>::type \
    cudald_##name##_in(const T &object) { return object; }

CUDALD_FIELD(clockRate)
CUDALD_FIELD(memoryClockRate)
CUDALD_FIELD(deviceOverlap)
CUDALD_FIELD(kernelExecTimeoutEnabled)
CUDALD_FIELD(computeMode)
CUDALD_FIELD(maxTexture1DLinear)
CUDALD_FIELD(singleToDoublePrecisionPerfRatio)
CUDALD_FIELD(cooperativeMultiDeviceLaunch)

#else

/* In C, cudald chooses with __builtin_choose_expr. This fills the branch that is not taken. */
extern struct cudaDeviceProp cudald_no_properties;

#endif
