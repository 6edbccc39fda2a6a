// The locks that were safe before Volta. The winner works and unlocks inside the loop.
// $ nvcc -O3 -arch=sm_35 warp_old_locks.cu -o app # in CI
// $ nvcc -G -arch=sm_35 warp_old_locks.cu -o app
// $ nvcc -arch=sm_60 -rdc=true warp_old_locks.cu -o app
// $ nvcc warp_old_locks.cu -o app
// $ nvcc -DSUM warp_old_locks.cu -o app
// $ nvcc -DSUM -gencode arch=compute_35,code=sm_35 -gencode arch=compute_70,code=compute_70 warp_old_locks.cu -o app
#include "common.h"

__global__ void with_two_tests(int *lock, volatile int *count) {
  bool is_mine;
  do {
    is_mine = atomicCAS(lock, 0, 1) == 0;
    if (is_mine) *count += 1, __threadfence();
    if (is_mine) *lock = 0;
  } while (!is_mine);
}

__global__ void in_shared_memory(int *, volatile int *count) {
  __shared__ int lock;
  lock = 0;
  __syncthreads();
  bool is_mine;
  do {
    if ((is_mine = atomicExch(&lock, 1) == 0)) *count += 1, __threadfence_block();
    if (is_mine) atomicExch(&lock, 0);
  } while (!is_mine);
}

#ifdef SUM
__global__ void sum(int *, volatile int *count) {
  __shared__ volatile int cells[64];
  cells[threadIdx.x] = threadIdx.x;
  for (int step = 16; step; step /= 2) cells[threadIdx.x] += cells[threadIdx.x ^ step];
  if (threadIdx.x == 0) *count = cells[0];
}
#endif

int main() {
  int *lock = ramp<int>(1), *count = ramp<int>(1);
  with_two_tests<<<2, 64>>>(lock, count), show_results("with two tests", count, 1);
  in_shared_memory<<<1, 64>>>(lock, count), show_results("in shared memory", count, 1);
#ifdef SUM
  sum<<<1, 64>>>(lock, count), show_results("sum", count, 1);
#endif
}
