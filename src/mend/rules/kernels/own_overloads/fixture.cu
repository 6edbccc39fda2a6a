/* As: cu
   Mended: an atomic function or a shuffle that the toolkit now has too
   With: -arch=sm_35 */
#include "check.h"

__device__ double total;

/* Each is off by a half, to show whose is called. */
__device__ double atomicAdd(double *target, double amount) { return *target += amount + 0.5; }
__device__ double __shfl_xor(double value, int mask, int width = 32) {
    return __hiloint2double(__shfl_xor(__double2hiint(value), mask, width),
                            __shfl_xor(__double2loint(value), mask, width)) + 0.5;
}

__global__ void kernel() {
    double other = __shfl_xor((double)threadIdx.x, 1);
    if (threadIdx.x == 0) got[0] = atomicAdd(&total, other);
}

COMPUTE {
    START();
    RUN(kernel, 32);
    CHECK(got[0] == 2);
    return VERDICT();
}
