#include <cuda_runtime.h>

const struct cudaDeviceProp *described(void) {
    static struct cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    return &properties;
}
