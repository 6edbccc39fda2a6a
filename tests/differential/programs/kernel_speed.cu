// Measures what ordinary old kernels cost with the old warp scheduling. Each time is the best of ten.
// $ nvcc -O2 -arch=sm_35 kernel_speed.cu -o app
#include "common.h"

enum { SIDE = 2048, COUNT = SIDE * SIDE };
#define KERNEL(name) __global__ void name(const int *in, int *out)
#define INDEX (blockIdx.x * 256 + threadIdx.x)

KERNEL(matrix_product) {
  __shared__ int left[16][16], right[16][16];
  int x = threadIdx.x % 16, y = threadIdx.x / 16, sum = 0;
  int column = blockIdx.x % (SIDE / 16) * 16 + x, row = blockIdx.x / (SIDE / 16) * 16 + y;
  for (int tile = 0; tile < SIDE; tile += 16) {
    left[y][x] = in[row * SIDE + tile + x] & 15, right[y][x] = in[(tile + y) * SIDE + column] & 15;
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * SIDE + column] = sum;
}

KERNEL(volatile_sums) {
  __shared__ volatile int cells[256];
  int t = threadIdx.x, sum = 0;
  for (int round = 0; round < 32; round++) {
    cells[t] = in[INDEX] >> round % 8;
    for (int step = 16; step; step /= 2) cells[t] += cells[t ^ step];
    sum ^= cells[t];
  }
  out[INDEX] = sum;
}

KERNEL(shuffled_scans) {
  int value = in[INDEX];
  for (int round = 0; round < 32; round++)
    for (int step = 1; step < 32; step *= 2) {
      int other = __shfl_up(value, step);
      if (threadIdx.x % 32 >= step) value ^= other + round;
    }
  out[INDEX] = value;
}

KERNEL(divergent_loops) {
  int steps = 0;
  for (unsigned long long n = in[INDEX] + 1; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
  out[INDEX] = steps;
}

// The flags are what the compiler's jump threading would remove.
KERNEL(searches_with_flags) {
  int hits = 0;
  for (int round = 1; round <= 16; round++) {
    int key = (INDEX * 40503u * round) % COUNT, low = 0, high = COUNT - 1;
    bool is_found = false, is_done = false;
    while (!is_done) {
      int middle = (low + high) / 2, value = in[middle];
      if (value == key) is_found = true;
      else if (value < key) low = middle + 1;
      else high = middle - 1;
      if (is_found || low > high) is_done = true;
    }
    if (is_found) hits += low;
  }
  out[INDEX] = hits;
}

KERNEL(forces) {
  float here = in[INDEX] % 1024, pull = 0;
  for (int i = 0; i < 512; i++) pull += rsqrtf((here - in[i]) * (here - in[i]) + 1);
  out[INDEX] = pull > 8;
}

KERNEL(histogram) {
  __shared__ int bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (unsigned round = 1; round <= 64; round++) atomicAdd(bins + (in[INDEX] * round * 2654435761u >> 24), 1);
  __syncthreads();
  out[INDEX] = bins[threadIdx.x];
}

int main() {
  int *in = ramp<int>(COUNT, 0, 1), *out = ramp<int>(COUNT);
  cudaEvent_t start, end;
  MUST(cudaEventCreate(&start)), MUST(cudaEventCreate(&end));
#define RUN(name) { \
    float best = 1e9, time; \
    for (int round = 0; round < 10; round++) { \
      cudaEventRecord(start), name<<<COUNT / 256, 256>>>(in, out), cudaEventRecord(end); \
      MUST(cudaEventSynchronize(end)), MUST(cudaEventElapsedTime(&time, start, end)); \
      best = time < best ? time : best; \
    } \
    SAY("milliseconds " #name " %.3f", best), show_results(#name, out, COUNT); \
  }
  RUN(matrix_product) RUN(volatile_sums) RUN(shuffled_scans) RUN(divergent_loops)
  RUN(searches_with_flags) RUN(forces) RUN(histogram)
}
