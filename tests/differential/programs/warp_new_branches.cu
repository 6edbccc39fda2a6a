// Old warp calls beside what only a newer GPU has. A body for that GPU must never vanish, so the build
// stops until the user accepts independent lanes.
// $ ! nvcc -arch=sm_80 -DBRANCH warp_new_branches.cu -o app && CUDALD_WARPS=independent nvcc -arch=sm_80 -DBRANCH warp_new_branches.cu -o app # in CI
// $ ! nvcc -arch=sm_80 -DVALUE warp_new_branches.cu -o app && CUDALD_WARPS=independent nvcc -arch=sm_80 -DVALUE warp_new_branches.cu -o app
// $ ! nvcc -arch=sm_80 -DINSTRUCTION warp_new_branches.cu -o app && CUDALD_WARPS=independent nvcc -arch=sm_80 -DINSTRUCTION warp_new_branches.cu -o app
// $ ! nvcc -arch=sm_80 -DPTX warp_new_branches.cu -o app && CUDALD_WARPS=independent nvcc -arch=sm_80 -DPTX warp_new_branches.cu -o app
// $ ! nvcc -DINSTRUCTION warp_new_branches.cu -o app && CUDALD_WARPS=independent nvcc -DINSTRUCTION warp_new_branches.cu -o app
// Judged by arithmetic: no toolkit builds it.
#include "common.h"

__global__ void sums(int *out) {
  int sum = threadIdx.x;
  for (int mask = 16; mask; mask /= 2) sum += __shfl_xor(sum, mask);
  out[0] = sum;
#if defined BRANCH && __CUDA_ARCH__ >= 700
  out[1] = 496;
#elif defined VALUE && defined __CUDA_ARCH__
  out[1] = __CUDA_ARCH__ / 800 * 496;
#elif defined INSTRUCTION
  out[1] = __reduce_add_sync(0xffffffff, (int)threadIdx.x);
#elif defined PTX
  asm volatile("redux.sync.add.s32 %0, %1, 0xffffffff;" : "=r"(sum) : "r"(threadIdx.x));
  out[1] = sum;
#endif
}

int main() {
  int *out = ramp<int>(2);
  sums<<<1, 32>>>(out);
  expect("by the old call", fetched(out), 496);
  expect("by the new code", fetched(out + 1), 496);
  return verdict();
}
