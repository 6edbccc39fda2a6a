// Sums and scans of a warp in shared memory that is not volatile, as code for the first GPUs has them.
// $ nvcc -arch=sm_13 warp_without_volatile.cu -o app
// $ nvcc -O3 -gencode arch=compute_20,code=sm_20 -gencode arch=compute_80,code=compute_80 warp_without_volatile.cu -o app
// Judged by arithmetic: 11.8 keeps the steps in a register too.
#include "common.h"

template <class T, unsigned threads> __global__ void add_up(const unsigned *in, unsigned *out) {
  __shared__ T cells[threads];
  unsigned t = threadIdx.x;
  cells[t] = in[t];
  __syncthreads();
  if (threads >= 128) {
    if (t < 64) cells[t] += cells[t + 64];
    __syncthreads();
  }
  if (t < 32) {
    cells[t] += cells[t + 32];
    cells[t] += cells[t + 16];
    cells[t] += cells[t + 8];
    cells[t] += cells[t + 4];
    cells[t] += cells[t + 2];
    cells[t] += cells[t + 1];
  }
  if (t == 0) *out = cells[0];
}

__device__ unsigned scanned(unsigned value, unsigned *cells) {
  unsigned at = 2 * threadIdx.x - (threadIdx.x & 31);
  cells[at] = 0;
  at += 32;
  cells[at] = value;
  for (int step = 1; step < 32; step *= 2) cells[at] += cells[at - step];
  return cells[at];
}

__global__ void scan(const unsigned *in, unsigned *out) {
  __shared__ unsigned cells[128];
  atomicAdd(out, scanned(in[threadIdx.x], cells));
}

unsigned result_of(void (*kernel)(const unsigned *, unsigned *), unsigned threads) {
  unsigned *out = ramp<unsigned>(1, 0, 0), result = 0;
  kernel<<<1, threads>>>(ramp<unsigned>(128, 1, 1), out);
  MUST(cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost));
  return result;
}

int main() {
  expect("floats", result_of(add_up<float, 128>, 128), 128 * 129 / 2);
  expect("integers", result_of(add_up<unsigned, 64>, 64), 64 * 65 / 2);
  // Each warp adds up its 32 running sums, and each value of the second warp is larger by 32.
  expect("scans", result_of(scan, 64), 2 * (32 * 33 * 34 / 6) + 32 * (32 * 33 / 2));
  return verdict();
}
