// A sum whose PTX does not show that it counts on lanes in step. Only another file shows the project's age.
// $ nvcc -G main.cu -o app
// $ CUDAARCHS=90 nvcc -G main.cu -o app
#include "common.h"

__global__ void sum(const int *in, int *out) {
  __shared__ int cells[64];
  int t = threadIdx.x, steps = 0;
  for (unsigned n = in[t]; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  cells[t] = steps;
  for (int step = 16; step; step /= 2) cells[t] += cells[t ^ step];
  out[t] = cells[t];
}

int main() {
  int *out = ramp<int>(64);
  sum<<<1, 64>>>(ramp<int>(64, 1, 1), out), show_results("sums", out, 64);
}
