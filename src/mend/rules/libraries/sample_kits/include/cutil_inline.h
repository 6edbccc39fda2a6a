/* cudald's stand-in for cutil_inline.h of the old GPU Computing SDK: error checks and the choice of
   a GPU. Of cutil.h it uses only what the real one has too, since the project may hold that. */
#pragma once

#include <cuda.h>

#include "device.h"

#if __has_include(<cutil.h>)
#include <cutil.h>
#else
#include "cutil.h"
#endif

#if __has_include(<cufft.h>)
CUDALD_BEGIN
#include <cufft.h>
CUDALD_END
#endif

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

#ifndef cutilSafeCall
#define cutilSafeCall(call) CUDALD_CHECK(call, #call)
#endif
#ifndef cutilCheckMsg
#define cutilCheckMsg(what) CUDALD_CHECK(cudaGetLastError(), what)
#endif
#ifndef cufftSafeCall
#define cufftSafeCall(call) CUDALD_CHECK_STATUS(call, #call)
#endif
#define cutilSafeCallNoSync(call) CUDALD_CHECK(call, #call)
#define cutilSafeThreadSync() CUDALD_CHECK(cudaDeviceSynchronize(), "a kernel")
#define cutilCheckMsgAndSync(what) \
    (cutilCheckMsg(what), CUDALD_CHECK(cudaDeviceSynchronize(), what))
#define cutilCheckError(call) CUDALD_REQUIRE((int)(call) == CUTTrue, #call)
#define cutilSafeMalloc(call) CUDALD_REQUIRE(call, #call)
#define cutilCondition(holds) CUDALD_REQUIRE(holds, #holds)
#define cutilBankChecker(array, index) array[index]
#define cutilExit(argc, argv) do { CUT_EXIT(argc, argv); } while (0)

#define cutilDrvSafeCall(call) CUDALD_CHECK_STATUS(call, #call)
#define cutilDrvSafeCallNoSync(call) CUDALD_CHECK_STATUS(call, #call)
#define cutilDrvCheckMsg(what) CUDALD_CHECK_STATUS(cuCtxSynchronize(), what)
#define cutilDrvCtxSync() cutilDrvCheckMsg("a kernel")

/* Rounds `offset` up to a multiple of `alignment`, a power of two. */
#define ALIGN_OFFSET(offset, alignment) \
    ((offset) = ((offset) + (alignment) - 1) & ~((alignment) - 1))
#define cutilDrvAlignOffset(offset, alignment) ALIGN_OFFSET(offset, alignment)

CUDALD_BEGIN

CUDALD_FUNCTION cudaError_t cutilDeviceSynchronize(void) { return cudaDeviceSynchronize(); }

CUDALD_FUNCTION cudaError_t cutilDeviceReset(void) { return cudaDeviceReset(); }

CUDALD_FUNCTION int cutGetMaxGflopsDeviceId(void) { return cudald_fastest_device(); }

/* The kit passed over cards in Windows's compute-only mode here. */
CUDALD_FUNCTION int cutGetMaxGflopsGraphicsDeviceId(void) { return cudald_fastest_device(); }

/* Makes the device of -device=N current, or else the first. Negative if there is no such device. */
CUDALD_FUNCTION int cutilDeviceInit(int argc, char **argv) {
    int device = 0;
    cutGetCmdLineArgumenti(argc, (const char **)argv, "device", &device);
    if (device >= cudald_device_count()) {
        fprintf(stderr, "There is no GPU %d\n", device);
        return -device;
    }
    return cudald_use_device(device < 0 ? 0 : device, stdout);
}

/* Makes the device of -device=N current, or else the fastest. */
CUDALD_FUNCTION int cutilChooseCudaDevice(int argc, char **argv) {
    int device = cutCheckCmdLineFlag(argc, (const char **)argv, "device")
                     ? cutilDeviceInit(argc, argv)
                     : cudald_use_device(cudald_fastest_device(), stdout);
    CUDALD_REQUIRE(device >= 0, "the choice of a GPU");
    return device;
}

CUDALD_FUNCTION CUDALD_BOOL cutilCudaCapabilities(int major, int minor) {
    return cudald_is_capable(major, minor);
}

CUDALD_END
