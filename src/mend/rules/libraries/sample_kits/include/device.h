/* Error checks and the choice of a GPU, behind both kits' names for them. */
#pragma once

#include "base.h"

CUDALD_BEGIN

#include <cuda_runtime.h>

#define CUDALD_CHECK(call, what) cudald_check(call, what, __FILE__, __LINE__)
/* Checks a status of the driver or of a library, where zero is success too. */
#define CUDALD_CHECK_STATUS(call, what) cudald_check_status((int)(call), what, __FILE__, __LINE__)

CUDALD_FUNCTION cudaError_t cudald_report(cudaError_t error, const char *what, const char *file,
                                          int line) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s:%d: CUDA error %d (%s) from %s: %s\n", file, line, (int)error,
                cudaGetErrorName(error), what, cudaGetErrorString(error));
    }
    return error;
}

CUDALD_FUNCTION void cudald_check(cudaError_t error, const char *what, const char *file, int line) {
    if (cudald_report(error, what, file, line) != cudaSuccess) exit(EXIT_FAILURE);
}

CUDALD_FUNCTION void cudald_check_status(int status, const char *what, const char *file, int line) {
    if (status != 0) {
        fprintf(stderr, "%s:%d: CUDA error %d from %s\n", file, line, status, what);
        exit(EXIT_FAILURE);
    }
}

CUDALD_FUNCTION int cudald_device_count(void) {
    int count = 0;
    CUDALD_CHECK(cudaGetDeviceCount(&count), "the search for a GPU");
    CUDALD_REQUIRE(count > 0, "the search for a GPU");
    return count;
}

CUDALD_FUNCTION int cudald_attribute(int device, enum cudaDeviceAttr attribute) {
    int value = 0;
    CUDALD_CHECK(cudaDeviceGetAttribute(&value, attribute, device), "cudaDeviceGetAttribute");
    return value;
}

CUDALD_FUNCTION int cudald_is_usable(int device) {
    return cudald_attribute(device, cudaDevAttrComputeMode) != cudaComputeModeProhibited;
}

/* Returns the number of single-precision units in one multiprocessor. */
CUDALD_FUNCTION int cudald_cores(int major, int minor) {
    switch (major) {
        case 1: return 8;
        case 2: return minor == 0 ? 32 : 48;
        case 3: return 192;
        case 6:
        case 8: return minor == 0 ? 64 : 128;
        case 7: return 64;
        default: return 128;
    }
}

/* Both kits have this name. */
CUDALD_FUNCTION int _ConvertSMVer2Cores(int major, int minor) { return cudald_cores(major, minor); }

CUDALD_FUNCTION int cudald_fastest_device(void) {
    int device, best = -1, count = cudald_device_count();
    double best_speed = -1;
    for (device = 0; device < count; device++) {
        double speed = cudald_cores(cudald_attribute(device, cudaDevAttrComputeCapabilityMajor),
                                    cudald_attribute(device, cudaDevAttrComputeCapabilityMinor));
        speed *= cudald_attribute(device, cudaDevAttrMultiProcessorCount);
        speed *= cudald_attribute(device, cudaDevAttrClockRate);
        if (cudald_is_usable(device) && speed > best_speed) {
            best = device;
            best_speed = speed;
        }
    }
    CUDALD_REQUIRE(best >= 0, "the search for a GPU that may be used");
    return best;
}

/* Makes `device` the current one, and says so on `log` unless that is null. */
CUDALD_FUNCTION int cudald_use_device(int device, FILE *log) {
    struct cudaDeviceProp properties;
    CUDALD_CHECK(cudaSetDevice(device), "cudaSetDevice");
    if (log) {
        CUDALD_CHECK(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
        fprintf(log, "Using GPU %d: %s, compute capability %d.%d\n", device, properties.name,
                properties.major, properties.minor);
    }
    return device;
}

/* Whether the current device has at least this compute capability. */
CUDALD_FUNCTION CUDALD_BOOL cudald_is_capable(int major, int minor) {
    int device = 0, own_major, own_minor;
    CUDALD_CHECK(cudaGetDevice(&device), "cudaGetDevice");
    own_major = cudald_attribute(device, cudaDevAttrComputeCapabilityMajor);
    own_minor = cudald_attribute(device, cudaDevAttrComputeCapabilityMinor);
    return own_major > major || (own_major == major && own_minor >= minor);
}

CUDALD_END
