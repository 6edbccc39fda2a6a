// Measures what references cost. Each time is the best of five.
// $ nvcc -O2 -arch=sm_35 speed.cu -o app
#include <time.h>

#include "common.h"

enum { SIDE = 4096 };
texture<float> line;
texture<float, 2> image;
static float *numbers, *out;
static cudaStream_t streams[8];

__device__ unsigned long long nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
__global__ void read_after_20_ms(float *out) {
  for (unsigned long long start = nanoseconds(); nanoseconds() - start < 20000000;) {}
  *out = tex1Dfetch(line, 0);
}
__global__ void accumulate(float *out) { *out += tex1Dfetch(line, 0); }
__global__ void blur(float *out) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int down = -4; down <= 4; down++)
    for (int across = -4; across <= 4; across++) sum += tex2D(image, x + across, y + down);
  out[y * SIDE + x] = sum;
}

static void binds_between_streams() {
  for (int i = 0; i < 8; i++) {
    MUST(cudaBindTexture(0, line, numbers + 128 * i, 512));
    read_after_20_ms<<<1, 1, 0, streams[i]>>>(out + i);
  }
}
static void loop_of_binds() {
  for (int i = 0; i < 10000; i++) {
    MUST(cudaBindTexture(0, line, numbers + 128 * (i % 8), 512));
    accumulate<<<1, 1>>>(out);
    MUST(cudaUnbindTexture(line));
  }
}
static void fetches() {
  for (int i = 0; i < 10; i++) blur<<<dim3(SIDE / 16, SIDE / 16), dim3(16, 16)>>>(out);
}

static double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void measure(const char *label, void (*work)(), int results) {
  double best = 1e9;
  for (int round = 0; round < 5; round++) {
    double start = now();
    work();
    MUST(cudaDeviceSynchronize());
    best = fmin(best, now() - start);
  }
  SAY("milliseconds %s %.3f", label, best);
  show_results(label, out, results);
}

int main() {
  numbers = ramp<float>(SIDE * SIDE, 1, 1.0 / 128), out = ramp<float>(SIDE * SIDE);
  for (int i = 0; i < 8; i++) MUST(cudaStreamCreate(streams + i));
  measure("binds_between_streams", binds_between_streams, 8);
  measure("loop_of_binds", loop_of_binds, 1);
  MUST(cudaBindTexture2D(0, image, numbers, SIDE, SIDE, SIDE * sizeof(float)));
  measure("fetches", fetches, SIDE);
}
