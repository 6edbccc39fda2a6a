/* As: cu
   With: -Iold
   Mended: the project's own CUB (the toolkit's takes its place) */
#include "old/cub/util_namespace.cuh"
#include <thrust/pair.h>
#include <thrust/device_ptr.h>
#include "check.h"

__global__ void add(thrust::device_ptr<float> sum) {
    __shared__ cub::WarpReduce<int>::TempStorage storage;
    int all = cub::WarpReduce<int>(storage).Sum((int)threadIdx.x);
    if (threadIdx.x == 0) *sum.get() = all;
}

COMPUTE {
    START();
    add<<<1, 32>>>(thrust::device_ptr<float>(got));
    OK(cudaDeviceSynchronize());
    CHECK(got[0] == 496);
    return VERDICT();
}
