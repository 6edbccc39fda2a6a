// Code for CUDA 12 uses a name that CUDA 13 removed, and counts past 32 bits.
// $ nvcc -arch=sm_90 cub_of_cuda_12.cu -o app
// $ nvcc -arch=sm_80 cub_of_cuda_12.cu -o app
// Judged by arithmetic: the CUB of 11.8 cuts the count to 32 bits.
#include <cub/device/device_reduce.cuh>
#include <thrust/iterator/constant_iterator.h>

#include "common.h"

__device__ int larger(int a, int b) { return cub::Max()(a, b); }

int main() {
  size_t size = 1 << 20;
  long long count = (1ll << 32) + 1000, *sum = ramp<long long>(1);
  MUST(cub::DeviceReduce::Sum(ramp<char>(size), size, thrust::constant_iterator<long long>(1), sum, count));
  expect("ones", fetched(sum), count);
  return verdict();
}
