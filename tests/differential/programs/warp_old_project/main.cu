// A sum whose PTX does not show that it counts on lanes in step. Only another file shows the project's age.
// $ nvcc -G main.cu -o app
// $ CUDAARCHS=90 nvcc -G main.cu -o app
#include "common.h"

__global__ void sum(const int *in, int *bins, int *out) {
  __shared__ int cells[256];
  int t = threadIdx.x, at = blockIdx.x * 256 + t, value = in[at] * 7919 % 1000;
  for (int seen = bins[value], assumed = seen + 1; seen != assumed;)
    assumed = seen, seen = atomicCAS(bins + value, assumed, assumed + 1);
  cells[t] = value;
  for (int step = 16; step; step /= 2)
    if (t % 32 < step) cells[t] += cells[t + step];
  out[at] = cells[t - t % 32];
}

int main() {
  int *out = ramp<int>(16384);
  sum<<<64, 256>>>(ramp<int>(16384, 0, 1), ramp<int>(1000), out), show_results("sums", out, 16384);
}
