// shfl and vote without .sync in inline PTX. Only ptxas can tell that this source is old.
// $ nvcc -arch=sm_35 warp_inline_ptx.cu -o app # in CI
// $ nvcc warp_inline_ptx.cu -o app
// $ nvcc -arch=sm_80 warp_inline_ptx.cu -o app
// $ nvcc -G -gencode arch=compute_50,code=compute_50 warp_inline_ptx.cu -o app
#include "common.h"

__device__ int scan_step(int value, int step) {
  asm volatile("{ .reg .s32 got; .reg .pred inside;\n\t"
               "shfl.up.b32 got|inside, %0, %1, 0;\n\t"
               "@inside add.s32 %0, got, %0; }" : "+r"(value) : "r"(step));
  return value;
}

#define SHUFFLE(mode, to, from, lane) asm volatile("shfl." #mode ".b32 %0, %1, %2, 0x1f;" : "=r"(to) : "r"(from), "r"(lane))

__device__ int steps_to_one(unsigned n) {
  int steps = 0;
  for (; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  return steps;
}

__global__ void scan(int *out) {
  int value = steps_to_one(threadIdx.x + 1);
  for (int step = 1; step < 32; step *= 2) value = scan_step(value, step);
  out[threadIdx.x] = value;
}

__global__ void shuffles(int *out) {
  int value = steps_to_one(threadIdx.x + 1), a, b, c;
  SHUFFLE(bfly, a, value, 5);
  SHUFFLE(down, b, value, 3);
  SHUFFLE(idx, c, value, 26);
  out[threadIdx.x] = a + 200 * b + 40000 * c;
}

__global__ void votes(int *out) {
  int value = steps_to_one(threadIdx.x + 1), ballot, any;
  if (value % 3 == 0) return;
  asm volatile("{ .reg .pred p; setp.gt.s32 p, %1, 10; vote.ballot.b32 %0, p; }" : "=r"(ballot) : "r"(value));
  asm volatile("{ .reg .pred p; setp.gt.s32 p, %1, 109; vote.any.pred p, p; selp.s32 %0, 1, 0, p; }" : "=r"(any) : "r"(value));
  out[threadIdx.x] = ballot ^ any;
}

int main() {
  int *out = ramp<int>(64);
  scan<<<1, 64>>>(out), show_results("scan", out, 64);
  shuffles<<<1, 64>>>(out), show_results("shuffles", out, 64);
  votes<<<1, 64>>>(out), show_results("votes", out, 64);
}
