// Code that needs no mend, but counts on the lanes of a warp moving in step.
// $ nvcc -arch=sm_30 warp_in_step.cu -o app # in CI
// $ nvcc -O3 -gencode arch=compute_20,code=sm_20 -gencode arch=compute_52,code=compute_52 warp_in_step.cu -o app
// $ nvcc -G -arch=sm_35 warp_in_step.cu -o app
// $ nvcc -arch=sm_61 -dc warp_in_step.cu && nvcc -arch=sm_61 -rdc=true warp_in_step.o -o app
// $ nvcc -arch=compute_60 -code=sm_90 warp_in_step.cu -o app
// $ CUDAARCHS=90 nvcc -gencode arch=compute_35,code=sm_35 warp_in_step.cu -o app
// $ nvcc -DOLD_CALL warp_in_step.cu -o app
// $ nvcc -G warp_in_step.cu -o app
#include "common.h"

#define LANE (threadIdx.x & 31)
#define KERNEL(name) __global__ void name(const unsigned *in, unsigned *out, unsigned *scratch)

__device__ unsigned warp_sum(unsigned value) {
  __shared__ volatile unsigned all[4][48];
  volatile unsigned *cells = all[threadIdx.x / 32];
  cells[LANE] = value;
  if (LANE < 16) {
    cells[LANE] += cells[LANE + 16];
    cells[LANE] += cells[LANE + 8];
    cells[LANE] += cells[LANE + 4];
    cells[LANE] += cells[LANE + 2];
    cells[LANE] += cells[LANE + 1];
  }
  return cells[0];
}

KERNEL(unrolled_reduction) {
  __shared__ unsigned cells[128];
  unsigned t = threadIdx.x, sum = 0;
  for (int i = t; i < 4000; i += 128) sum += in[i];
  cells[t] = sum;
  __syncthreads();
  if (t < 64) cells[t] += cells[t + 64];
  __syncthreads();
  if (t < 32) {
    volatile unsigned *v = cells;
    v[t] += v[t + 32], v[t] += v[t + 16], v[t] += v[t + 8], v[t] += v[t + 4], v[t] += v[t + 2], v[t] += v[t + 1];
  }
  if (t == 0) out[0] = cells[0];
}

KERNEL(scan_with_branches) {
  __shared__ volatile unsigned cells[128];
  cells[threadIdx.x] = in[threadIdx.x];
  for (int step = 1; step < 32; step *= 2)
    if (LANE >= step) cells[threadIdx.x] += cells[threadIdx.x - step];
  out[threadIdx.x] = cells[threadIdx.x];
}

KERNEL(bitonic_sort) {
  __shared__ volatile unsigned keys[128];
  unsigned t = threadIdx.x;
  keys[t] = in[t] * 2654435761u >> 20;
  for (unsigned size = 2; size <= 32; size *= 2)
    for (unsigned stride = size / 2; stride; stride /= 2) {
      unsigned other = t ^ stride;
      if (other > t) {
        unsigned a = keys[t], b = keys[other];
        if ((a > b) == ((LANE & size) == 0)) keys[t] = b, keys[other] = a;
      }
    }
  out[t] = keys[t];
}

// Without atomics: a lane writes its tag beside the count, until its own write is the one that stayed.
KERNEL(tagged_histogram) {
  __shared__ volatile unsigned bins[128];
  volatile unsigned *mine = bins + threadIdx.x / 32 * 32;
  mine[LANE] = 0;
  for (int i = threadIdx.x; i < 4096; i += 128) {
    unsigned bin = (in[i] * in[i] >> 3) % 29, count;
    do {
      count = LANE << 27 | ((mine[bin] & 0x07ffffff) + 1);
      mine[bin] = count;
    } while (mine[bin] != count);
  }
  __syncthreads();
  out[threadIdx.x] = mine[LANE] & 0x07ffffff;
}

KERNEL(after_uneven_loop) {
  unsigned steps = 0;
  for (unsigned n = in[threadIdx.x]; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  out[threadIdx.x] = warp_sum(steps);
}

KERNEL(after_goto) {
  unsigned i = 0;
again:
  if (in[i] % 37 != LANE) {
    i += 3;
    goto again;
  }
  out[threadIdx.x] = warp_sum(i);
}

KERNEL(after_compare_and_swap) {
  unsigned *total = scratch + threadIdx.x / 32, seen = 0, assumed;
  do assumed = seen, seen = atomicCAS(total, assumed, assumed + in[threadIdx.x]);
  while (seen != assumed);
  out[threadIdx.x] = *(volatile unsigned *)total + warp_sum(LANE);
}

KERNEL(after_spin) {
  for (long long start = clock64(); clock64() - start < 300 * LANE;) {}
  out[threadIdx.x] = warp_sum(in[threadIdx.x]);
}

KERNEL(leader_takes_work) {
  __shared__ volatile unsigned next[4];
  unsigned warp = threadIdx.x / 32, sum = 0;
  for (int round = 0; round < 20; round++) {
    if (LANE == 0) next[warp] = atomicAdd(scratch + warp, 32);
    sum += in[next[warp] + LANE];
  }
  out[threadIdx.x] = sum;
}

int main() {
  unsigned *in = ramp<unsigned>(4096, 1, 1), *out = ramp<unsigned>(128);
#define RUN(name) name<<<1, 128>>>(in, out, ramp<unsigned>(4)), show_results(#name, out, 128)
  RUN(unrolled_reduction);
  RUN(scan_with_branches);
  RUN(bitonic_sort);
  RUN(tagged_histogram);
  RUN(after_uneven_loop);
  RUN(after_goto);
  RUN(after_compare_and_swap);
  RUN(after_spin);
  RUN(leader_takes_work);
#ifdef OLD_CALL
  MUST(cudaThreadSynchronize());
#endif
}
