// New code keeps its independent lanes: a lock inside a warp must not hang.
// $ nvcc warp_lock.cu -o app # needs CUDA 13
// $ nvcc -arch=sm_80 warp_lock.cu -o app
// $ nvcc -gencode arch=compute_35,code=sm_35 -gencode arch=compute_80,code=compute_80 warp_lock.cu -o app
// $ nvcc -DOLD_CALL -DVOLTA_CALL warp_lock.cu -o app # needs CUDA 13
// $ nvcc -DOLD_CALL -arch=sm_80 warp_lock.cu -o app
// $ CUDAARCHS=90 nvcc -DCLOCK_RATE warp_lock.cu -o app
// $ CUDALD_WRITTEN_FOR=8 CUDAARCHS=90 nvcc warp_lock.cu -o app
// Judged by arithmetic: it hangs with the architecture that nvcc takes by default before CUDA 13.
#include "common.h"

__global__ void count_under_a_lock(int *lock, volatile int *count) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  *count += threadIdx.x + 1;
  __threadfence();
  atomicExch(lock, 0);
#ifdef VOLTA_CALL
  __syncwarp();
#endif
}

__global__ void take_turns(volatile int *turn) {
  while (*turn != 31 - threadIdx.x) {}
  *turn = 32 - threadIdx.x;
}

#ifdef CLOCK_RATE
int kilohertz(cudaDeviceProp gpu) { return gpu.clockRate; }
#endif

__global__ void for_new_gpus(int *cell) {
#if __CUDA_ARCH__ >= 700 || !defined CLOCK_RATE
  *cell = 42;
#endif
}

int main() {
  int *words = ramp<int>(3);
  count_under_a_lock<<<2, 64>>>(words, words + 1);
  expect("count under a lock", fetched(words + 1), 64 * 65);
  take_turns<<<1, 32>>>(words + 2);
#ifdef OLD_CALL
  MUST(cudaThreadSynchronize());
#endif
  expect("turns taken", fetched(words + 2), 32);
  for_new_gpus<<<1, 1>>>(words);
  expect("a kernel for new GPUs", fetched(words), 42);
  return verdict();
}
