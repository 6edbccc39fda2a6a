// Uses what toolkits before 11.8 or after it had, on a line of 2009, with kernels in a .cpp file.
// $ nvcc -arch=sm_13 -Xptxas -abi=no -Xopencc -O2 --host-compilation=C++ other_toolkits.cpp -lcuda -lcutil_x86_64 -lnvToolsExt -o app
// Judged by arithmetic: 11.8 has none of it.
#include <cuda.h>
#include <cuda_runtime.h>
#include <sm_11_atomic_functions.h>

#include "common.h"

__global__ __device__ void reverse(int *cells) {
  __shared__ int copy[128];
  copy[threadIdx.x] = cells[threadIdx.x];
  threadfence();
  syncthreads();
  if (copy[0] < 0) trap();
  cells[threadIdx.x] = copy[127 - threadIdx.x];
}

int main() {
  int *cells = ramp<int>(128, 0, 1), mostly = 0;
  reverse<<<1, 128>>>(cells);
  expect("syncthreads", fetched(cells), 127);
  expect("__CUDACC_VER__", __CUDACC_VER__ / 100, __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__);
  expect("CU_TARGET_COMPUTE_20", CU_TARGET_COMPUTE_20, 20);

  struct { unsigned free, total, after; } sizes = {0, 0, 7};
  size_t free, total;
  unsigned pitch = 0;
  CUdeviceptr rows;
  MUST(cudaMemGetInfo(&free, &total));
  MUST(cuMemGetInfo(&sizes.free, &sizes.total));
  expect("a size in 32 bits", sizes.total, total < 0xffffffffu ? total : 0xffffffffu);
  expect("the word after it", sizes.after, 7);
  MUST(cuMemAllocPitch(&rows, &pitch, 100, 4, 4));
  expect("a pitch in 32 bits", pitch >= 100 && pitch % 32 == 0, 1);

  void *managed;
  cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
  MUST(cudaMallocManaged(&managed, 4096));
  MUST(cudaMemAdvise_v2(managed, 4096, cudaMemAdviseSetReadMostly, gpu));
  MUST(cudaMemRangeGetAttribute(&mostly, sizeof mostly, cudaMemRangeAttributeReadMostly, managed, 4096));
  expect("a versioned name", mostly, 1);
  return verdict();
}
