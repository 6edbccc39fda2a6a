// Lanes diverge in a compare-and-swap loop and then sum across the warp. Nothing shows the source's age.
// $ nvcc -O3 warp_after_atomics.cu -o app # in CI
// $ nvcc -O3 -gencode arch=compute_35,code=sm_35 -gencode arch=compute_70,code=compute_70 warp_after_atomics.cu -o app
// $ nvcc -G warp_after_atomics.cu -o app
// $ CUDAARCHS=90 nvcc -O3 warp_after_atomics.cu -o app
// $ CUDALD_OVERLAP=0 nvcc -gencode arch=compute_50,code=compute_50 -gencode arch=compute_90,code=sm_90 warp_after_atomics.cu -o app
// $ nvcc -DBRANCH -gencode arch=compute_35,code=sm_35 -gencode arch=compute_70,code=compute_70 warp_after_atomics.cu -o app
// $ nvcc -DBRANCH -DSHUFFLE -gencode arch=compute_35,code=sm_35 -gencode arch=compute_70,code=compute_70 warp_after_atomics.cu -o app # in CI
// $ nvcc -DBYTES -arch=compute_35 -ptx warp_after_atomics.cu -o a.ptx && nvcc -arch=sm_90 -cubin a.ptx && nvcc -DBYTES -arch=compute_35 warp_after_atomics.cu -o app # in CI
// $ nvcc -arch=sm_35 --run warp_after_atomics.cu -o app || [ ! -e /dev/nvidiactl ]
// Judged by arithmetic: 11.8 gives the lines for new GPUs independent lanes.
#include "common.h"

#if defined BRANCH && __CUDA_ARCH__ >= 700
#define BLOCKS 4
#else
#define BLOCKS 2
#endif

__global__ void __launch_bounds__(256, BLOCKS) scatter(const int *in, int *bins, int *total) {
  int t = threadIdx.x, value = in[blockIdx.x * 256 + t] * 7919 % 1000;
  for (int seen = bins[value], assumed = seen + 1; seen != assumed;)
    assumed = seen, seen = atomicCAS(bins + value, assumed, assumed + 1);
#ifdef SHUFFLE
  for (int step = 16; step; step /= 2) value += __shfl_down(value, step);
#else
  __shared__ volatile int cells[256];
  cells[t] = value;
  if (t % 32 < 16)
    for (int step = 16; step; step /= 2) cells[t] += cells[t + step];
  value = cells[t];
#endif
  if (t % 32 == 0) atomicAdd(total, value);
}

#ifdef BYTES
// cicc turns this into dp4a, which sm_60 lacks.
__global__ void dot(const uchar4 *in, unsigned *out) {
  uchar4 a = in[0], b = in[1];
  *out += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}
#endif

int main() {
  int *total = ramp<int>(1), wanted = 0;
  for (int i = 0; i < 16384; i++) wanted += i * 7919 % 1000;
  scatter<<<64, 256>>>(ramp<int>(16384, 0, 1), ramp<int>(1000), total);
  expect("total", fetched(total), wanted);
#ifdef BYTES
  unsigned *product = ramp<unsigned>(1);
  dot<<<1, 1>>>((uchar4 *)ramp<unsigned char>(8, 1, 1), product);
  expect("product of bytes", fetched(product), 70);
#endif
  return verdict();
}
