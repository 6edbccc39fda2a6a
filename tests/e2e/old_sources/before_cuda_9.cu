/* CUDA 11.8 refuses this too. */
#include <cublas.h>
#include <cublas_v2.h>
#include "check.h"

__device__ double __shfl_xor(double value, int mask) {
    return __hiloint2double(__shfl_xor(__double2hiint(value), mask),
                            __shfl_xor(__double2loint(value), mask)) + 0.5;
}

__global__ void exchange() {
    __shared__ int cells[64];
    cells[threadIdx.x] = threadIdx.x;
    threadfence();
    syncthreads();
    double other = __shfl_xor((double)cells[63 - threadIdx.x], 1);
    if (threadIdx.x == 0) got[0] = other, got[1] = 3, got[2] = 4;
}

extern "C" int compute(void) {
    START();
    RUN(exchange, 64);
    CHECK(got[0] == 62.5);
    CHECK(__CUDACC_VER__ >= 120000);
    CHECK(getpid() > 0 && CUBLAS_DATA_DOUBLE == CUDA_R_64F);
    cublasHandle_t handle;
    float length = 0;
    OK(cublasCreate(&handle));
    OK(cublasSnrm2(handle, 2, got + 1, 1, &length));
    NEAR(length, 5);
    return VERDICT();
}
