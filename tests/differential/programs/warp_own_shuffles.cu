// A project's own overloads of __shfl, and its own atomicAdd, beside the toolkit's.
// $ nvcc -arch=sm_35 warp_own_shuffles.cu -o app
// $ nvcc warp_own_shuffles.cu -o app
// $ nvcc -arch=sm_80 warp_own_shuffles.cu -o app
// Judged by arithmetic: 11.8 already has the overloads for doubles.
#include "common.h"

// This overload adds 1000, to show whose definition is called.
__device__ inline double __shfl_down(double value, unsigned int step, int width = 32) {
  return 1000 + __hiloint2double(__shfl_down(__double2hiint(value), step, width), __shfl_down(__double2loint(value), step, width));
}

__device__ inline float2 __shfl(float2 value, int lane) { return make_float2(__shfl(value.x, lane), __shfl(value.y, lane)); }

// For an int, the call inside is the toolkit's function.
template <class T> __device__ T __shfl_xor(T value, int mask) {
  int *words = (int *)&value;
  for (unsigned i = 0; i < sizeof value / sizeof *words; i++) words[i] = __shfl_xor(words[i], mask);
  return value;
}

__device__ int own_calls;
__device__ double atomicAdd(double *address, double value) {
  unsigned long long *bits = (unsigned long long *)address, seen = *bits, assumed;
  do {
    assumed = seen;
    seen = atomicCAS(bits, assumed, __double_as_longlong(value + __longlong_as_double(assumed)));
  } while (seen != assumed);
  atomicAdd(&own_calls, 1);
  return __longlong_as_double(seen);
}

__global__ void exchange(double *out) {
  int lane = threadIdx.x;
  atomicAdd(out, lane + 0.5);
  int voters = __popc(__ballot(1));
  double below = __shfl_down(lane + 0.25, 3);
  float2 pair = __shfl(make_float2(lane, 2 * lane), 7);
  int3 triple = __shfl_xor(make_int3(lane, 10 * lane, 100 * lane), 5);
  if (lane == 0) out[1] = voters, out[2] = below, out[3] = pair.x + pair.y, out[4] = triple.x + triple.y + triple.z;
}

int main() {
  double *out = ramp<double>(5);
  int calls;
  exchange<<<1, 32>>>(out);
  expect("atomic sum", fetched(out), 512);
  MUST(cudaMemcpyFromSymbol(&calls, own_calls, sizeof calls));
  expect("calls of its own atomicAdd", calls, 32);
  expect("lanes after atomicAdd", fetched(out + 1), 32);
  expect("its own shuffle of a double", fetched(out + 2), 1003.25);
  expect("shuffle of a float2", fetched(out + 3), 21);
  expect("shuffle by a template", fetched(out + 4), 555);
  return verdict();
}
