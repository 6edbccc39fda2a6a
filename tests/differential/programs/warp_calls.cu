// Warp calls without .sync, after control flow that has parted the lanes.
// $ nvcc -arch=sm_35 warp_calls.cu -o app # in CI
// $ nvcc warp_calls.cu -o app
// $ nvcc -arch=sm_80 warp_calls.cu -o app
// $ nvcc -G -arch=sm_35 warp_calls.cu -o app
// $ nvcc -rdc=true -arch=sm_60 warp_calls.cu -o app
// $ nvcc -gencode arch=compute_30,code=compute_30 warp_calls.cu -o app
// $ CUDAARCHS=90 nvcc -gencode arch=compute_35,code=sm_35 warp_calls.cu -o app
#include "common.h"

#define LANE (threadIdx.x & 31)
#define KERNEL(name) __global__ void name(const int *in, int *out, int *scratch)

__device__ int warp_sum(int value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor(value, step);
  return value;
}

KERNEL(every_shuffle) {
  int mine = in[threadIdx.x];
  out[threadIdx.x] = __shfl(mine, 5) + 3 * __shfl_up(mine, 2) + 5 * __shfl_down(mine, 3, 16) + 7 * __shfl_xor(mine, 1, 8) +
                     (int)__shfl(mine * 0.5f, 35, 4);
}

KERNEL(every_vote) {
  int mine = in[threadIdx.x];
  out[threadIdx.x] = __ballot(mine % 3 == 0) ^ (!!__any(mine == 40) + 2 * !!__all(mine > 20));
}

KERNEL(vote_in_a_branch) {
  if (in[threadIdx.x] % 3) out[threadIdx.x] = __ballot(1);
  else out[threadIdx.x] = __popc(__ballot(LANE > 9));
}

KERNEL(after_early_return) {
  if (LANE >= 20) return;
  out[threadIdx.x] = __ballot(1) + !!__all(LANE < 20);
}

KERNEL(after_uneven_loop) {
  int steps = 0;
  for (unsigned n = in[threadIdx.x]; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  out[threadIdx.x] = warp_sum(steps);
}

KERNEL(after_sparse_row) {
  int sum = 0, end = 5 + 41 * (threadIdx.x / 32 + 1);
  for (int i = LANE; i < end; i += 32) sum += in[i];
  out[threadIdx.x] = warp_sum(sum);
}

KERNEL(after_break_and_continue) {
  int sum = 0;
  for (int i = 0; i < 100; i++) {
    if (in[i] % 7 == LANE % 7) continue;
    if (in[i] > 3 * LANE) break;
    sum += in[i];
  }
  out[threadIdx.x] = warp_sum(sum);
}

KERNEL(after_goto) {
  int i = 0, j = 0;
  for (i = 0; i < 16; i++)
    for (j = 0; j < 16; j++)
      if (in[i * 16 + j] == 5 * LANE + 2) goto found;
found:
  out[threadIdx.x] = warp_sum(i * 100 + j);
}

KERNEL(after_compare_and_swap) {
  int *total = scratch + threadIdx.x / 32, seen = *total, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(total, assumed, assumed + in[threadIdx.x]);
  } while (seen != assumed);
  out[threadIdx.x] = warp_sum(in[threadIdx.x]) + __popc(__ballot(1));
}

KERNEL(after_spin) {
  long long start = clock64();
  while (clock64() - start < 300 * LANE) {}
  out[threadIdx.x] = warp_sum(in[threadIdx.x]);
}

__device__ __noinline__ int digits(int n) { return n < 3 ? 1 : 1 + digits(n / 3); }
KERNEL(after_call_in_a_switch) {
  int value = in[threadIdx.x];
  switch (value % 4) {
    case 0: value = digits(value); break;
    case 1: value *= 3;
    case 2: value += in[value % 50]; break;
  }
  out[threadIdx.x] = warp_sum(value);
}

KERNEL(loop_until_all_are_done) {
  int left = in[threadIdx.x] % 11, rounds = 0;
  while (__any(left > 0)) {
    if (left > 0) left--;
    rounds += __popc(__ballot(left == 0));
  }
  out[threadIdx.x] = rounds;
}

KERNEL(aggregated_append) {
  if (in[threadIdx.x] % 3 == 0) return;
  unsigned active = __ballot(1);
  int leader = __ffs(active) - 1, base = 0;
  if (LANE == leader) base = atomicAdd(scratch + threadIdx.x / 32, __popc(active));
  base = __shfl(base, leader);
  out[threadIdx.x / 32 * 32 + base + __popc(active & ((1u << LANE) - 1))] = in[threadIdx.x];
}

int main() {
  int *in = ramp<int>(256, 1, 1), *out = ramp<int>(128);
#define RUN(name) name<<<1, 128>>>(in, out, ramp<int>(4)), show_results(#name, out, 128)
  RUN(every_shuffle);
  RUN(every_vote);
  RUN(vote_in_a_branch);
  RUN(after_early_return);
  RUN(after_uneven_loop);
  RUN(after_sparse_row);
  RUN(after_break_and_continue);
  RUN(after_goto);
  RUN(after_compare_and_swap);
  RUN(after_spin);
  RUN(after_call_in_a_switch);
  RUN(loop_until_all_are_done);
  RUN(aggregated_append);
}
