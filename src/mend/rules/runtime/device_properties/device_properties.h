/* Supplies the fields that CUDA 13 removed from cudaDeviceProp. cudald turns `x.clockRate` into
   `cudald_clockRate_in(x).clockRate`, and leaves alone any other type's field of the same name.

   cudaGetDeviceProperties is wrapped for the whole link, and keeps the values in the struct's reserved
   space. So they travel with the struct, also to a kernel or to another machine. If another library
   has filled the struct in, the host asks the GPU that has the struct's UUID. */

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

CUDALD_WRAP_HERE(cudaError_t, cudaGetDeviceProperties, (struct cudaDeviceProp *gpu, int device))
CUDALD_WRAPPER(cudaError_t, cudaGetDeviceProperties, (struct cudaDeviceProp *gpu, int device)) {
    const cudaError_t error = CUDALD_WRAPPED(cudaGetDeviceProperties)(gpu, device);
    if (error != cudaSuccess) {
        /* A program that ignores the error reads 0, whatever its struct held before. */
        const struct cudald_removed_fields none = {0, 0, 0, 0, 0, 0, 0, 0, CUDALD_FIELDS_MARK};
        if (gpu) __builtin_memcpy(CUDALD_KEPT(gpu), &none, sizeof none);
        return error;
    }
    if (!cudald_is_last_gpu(gpu)) cudald_last_gpu = gpu->uuid, cudald_last_fields = cudald_fields_of(device);
    __builtin_memcpy(CUDALD_KEPT(gpu), &cudald_last_fields, sizeof cudald_last_fields);
    return cudaSuccess;
}

/* A struct that the runtime has never filled in has no UUID, and its fields read 0 as they always did. */
CUDALD_FUNCTION __host__ __device__ int cudald_has_uuid(const struct cudaDeviceProp *gpu) {
    int i, bits = 0;
    for (i = 0; i < 16; i++) bits |= gpu->uuid.bytes[i];
    return bits != 0;
}

/* If the result has no mark, the struct describes no GPU of this machine. */
CUDALD_FUNCTION struct cudald_removed_fields cudald_find_fields(const struct cudaDeviceProp *of) {
    struct cudald_removed_fields fields;
    struct cudaDeviceProp other;
    int device, count = 0;
    __builtin_memcpy(&fields, CUDALD_KEPT(of), sizeof fields);
    if (fields.mark == CUDALD_FIELDS_MARK) return fields;
    if (cudald_is_last_gpu(of)) return cudald_last_fields;
    if (!cudald_has_uuid(of) || cudaGetDeviceCount(&count) != cudaSuccess) count = 0;
    for (device = 0; device < count; device++) {
        if (cudaGetDeviceProperties(&other, device) == cudaSuccess &&
            __builtin_memcmp(&other.uuid, &of->uuid, sizeof other.uuid) == 0) {
            cudald_last_gpu = of->uuid;
            __builtin_memcpy(&cudald_last_fields, CUDALD_KEPT(&other), sizeof fields);
            return cudald_last_fields;
        }
    }
    __builtin_memset(&fields, 0, sizeof fields);
    return fields;
}

/* Any value would be wrong, so the program stops. */
#define CUDALD_UNKNOWN_GPU \
    "error: this program reads a field that CUDA 13 removed from cudaDeviceProp, and another " \
    "program or library has filled the struct in; use cudaDeviceGetAttribute\n"

CUDALD_FUNCTION struct cudald_removed_fields cudald_ask_fields(struct cudaDeviceProp properties) {
    const struct cudald_removed_fields fields = cudald_find_fields(&properties);
    if (!fields.mark && cudald_has_uuid(&properties)) fputs(CUDALD_UNKNOWN_GPU, stderr), __builtin_abort();
    return fields;
}

#ifdef __cplusplus

#ifdef __CUDACC__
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
    if (cudald_has_uuid(&properties)) printf(CUDALD_UNKNOWN_GPU), __trap();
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

/* In C, cudald chooses with __builtin_choose_expr. This variable fills the branch that is not taken. */
extern struct cudaDeviceProp cudald_no_properties;

#endif
