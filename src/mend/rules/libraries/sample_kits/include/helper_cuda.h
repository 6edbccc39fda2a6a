/* cudald's stand-in for helper_cuda.h of NVIDIA's samples: error checks and the choice of a GPU. */
#pragma once

#include <stdint.h>

#include "device.h"

#if __has_include(<helper_string.h>)
#include <helper_string.h>
#else
#include "helper_string.h"
#endif

#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

#ifndef checkCudaErrors
#ifdef __cplusplus
#define checkCudaErrors(call) check((call), #call, __FILE__, __LINE__)
#else
#define checkCudaErrors(call) CUDALD_CHECK_STATUS(call, #call)
#endif
#endif
#ifndef getLastCudaError
#define getLastCudaError(what) CUDALD_CHECK(cudaGetLastError(), what)
#endif
#define printLastCudaError(what) ((void)cudald_report(cudaGetLastError(), what, __FILE__, __LINE__))
#define DEVICE_RESET cudaDeviceReset();

CUDALD_BEGIN

#ifdef __cplusplus
template <class Status> void check(Status status, const char *what, const char *file, int line) {
    cudald_check_status(static_cast<int>(status), what, file, line);
}

template <>
inline void check<cudaError_t>(cudaError_t error, const char *what, const char *file, int line) {
    cudald_check(error, what, file, line);
}

/* The statuses of the driver and the libraries are given as numbers. */
template <class Status> const char *_cudaGetErrorEnum(Status status) {
    static __thread char text[24];
    snprintf(text, sizeof text, "status %d", static_cast<int>(status));
    return text;
}

template <> inline const char *_cudaGetErrorEnum<cudaError_t>(cudaError_t error) {
    return cudaGetErrorName(error);
}
#endif

/* Halves are rounded away from zero. */
CUDALD_FUNCTION int ftoi(float value) { return (int)(value + (value < 0 ? -0.5 : 0.5)); }

CUDALD_FUNCTION const char *_ConvertSMVer2ArchName(int major, int minor) {
    switch (major) {
        case 3: return "Kepler";
        case 5: return "Maxwell";
        case 6: return "Pascal";
        case 7: return minor == 5 ? "Turing" : "Volta";
        case 8: return minor == 9 ? "Ada" : "Ampere";
        case 9: return "Hopper";
        case 10:
        case 11:
        case 12: return "Blackwell";
        default: return "unknown";
    }
}

CUDALD_FUNCTION int gpuGetMaxGflopsDeviceId(void) { return cudald_fastest_device(); }

/* Makes the device current. The result is negative if it cannot be used. */
CUDALD_FUNCTION int gpuDeviceInit(int device) {
    if (device < 0) device = 0;
    if (device >= cudald_device_count()) {
        fprintf(stderr, "There is no GPU %d\n", device);
        return -device;
    }
    return cudald_is_usable(device) ? cudald_use_device(device, stdout) : -1;
}

/* Makes the device of -device=N current, or else the fastest. */
CUDALD_FUNCTION int findCudaDevice(int argc, const char **argv) {
    int device = checkCmdLineFlag(argc, argv, "device")
                     ? getCmdLineArgumentInt(argc, argv, "device=")
                     : cudald_fastest_device();
    CUDALD_REQUIRE(device >= 0 && gpuDeviceInit(device) >= 0, "the choice of a GPU");
    return device;
}

CUDALD_FUNCTION int findIntegratedGPU(void) {
    int device = 0, count = cudald_device_count();
    while (device < count &&
           !(cudald_attribute(device, cudaDevAttrIntegrated) && cudald_is_usable(device))) {
        device++;
    }
    CUDALD_REQUIRE(device < count, "the search for an integrated GPU");
    return cudald_use_device(device, stdout);
}

CUDALD_FUNCTION CUDALD_BOOL checkCudaCapabilities(int major, int minor) {
    return cudald_is_capable(major, minor);
}

CUDALD_END
