// Both kits in one source: the choice of a GPU, and vector arithmetic in a kernel.
#include <cutil_inline.h>
#include <cutil_math.h>
#include <helper_cuda.h>

#include "vectors.h"

__global__ void check_vectors(int *cell) { *cell = 42 + first_wrong_vector(blockDim.x); }

extern "C" int compute(void) {
    int *cell, result;
    if (cudaError_t error = cudaFree(0)) return -error;
    const char *argv[] = {"app", "-device=0", "-quiet"};
    CUT_DEVICE_INIT(3, argv);
    CUT_DEVICE_INIT()
    if (cutGetMaxGflopsDeviceId() != gpuGetMaxGflopsDeviceId()) return 1;
    if (!checkCudaCapabilities(3, 5) || cutilCudaCapabilities(99, 0)) return 2;
    checkCudaErrors(cudaMalloc(&cell, sizeof result));
    check_vectors<<<1, 1>>>(cell);
    getLastCudaError("check_vectors");
    CUT_CHECK_ERROR("check_vectors");
    cutilSafeCall(cudaMemcpy(&result, cell, sizeof result, cudaMemcpyDeviceToHost));
    return result;
}
