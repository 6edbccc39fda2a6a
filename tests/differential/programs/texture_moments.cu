// Each launch sees the binding of its moment: in streams, in host threads and after a reset.
// $ nvcc -arch=sm_35 texture_moments.cu -lpthread -o app
// $ nvcc -arch=sm_80 --default-stream per-thread texture_moments.cu -lpthread -o app
// $ nvcc -DGRAPH texture_moments.cu -lpthread -o app
#include <pthread.h>

#include "common.h"

texture<int> shared_one, own0, own1, own2, own3;
texture<float, 2> plane;

// The kernel gives up after about a second, if the host is held back by a bind that waits for the device.
__global__ void wait_for_host(volatile int *go, int *in_time) {
  for (long long start = clock64(); !*go && clock64() - start < 2000000000;) {}
  *in_time = *go;
}
__global__ void read_shared(int *out) { *out = tex1Dfetch(shared_one, 1); }
__global__ void read_plane(float *out) { *out = tex2D(plane, 1.25f, 0.5f); }
template <int which> __global__ void read_own(int *out) {
  *out = which == 0 ? tex1Dfetch(own0, 1) : which == 1 ? tex1Dfetch(own1, 1) : which == 2 ? tex1Dfetch(own2, 1) : tex1Dfetch(own3, 1);
}

enum { ROUNDS = 200, STRIDE = 128 };
static int *numbers, *results;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

template <int which> void *work(void *reference) {
  cudaStream_t stream;
  MUST(cudaStreamCreate(&stream));
  for (int round = 0; round < ROUNDS; round++) {
    int *memory = numbers + (round * 4 + which) % 61 * STRIDE, *out = results + which * ROUNDS + round;
    if (round % 4) {
      MUST(cudaBindTexture(0, *(texture<int> *)reference, memory, 64));
      read_own<which><<<1, 1, 0, stream>>>(out);
      if (round % 3 == 0) MUST(cudaUnbindTexture(*(texture<int> *)reference));
    } else {
      pthread_mutex_lock(&turn);
      MUST(cudaBindTexture(0, shared_one, memory, 64));
      read_shared<<<1, 1, 0, stream>>>(out);
      pthread_mutex_unlock(&turn);
    }
  }
  MUST(cudaStreamSynchronize(stream));
  return 0;
}

static void *bind_only(void *memory) { return MUST(cudaBindTexture(0, shared_one, memory, 64)), (void *)0; }

static void in_threads() {
  pthread_t threads[4];
  pthread_create(threads + 0, 0, work<0>, &own0), pthread_create(threads + 1, 0, work<1>, &own1);
  pthread_create(threads + 2, 0, work<2>, &own2), pthread_create(threads + 3, 0, work<3>, &own3);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
  show_results("four threads", results, 4 * ROUNDS);
  pthread_create(threads, 0, bind_only, numbers + 5 * STRIDE), pthread_join(threads[0], 0);
  read_shared<<<1, 1>>>(results), show_results("bound by a thread that has ended", results, 1);
}

static void behind_a_waiting_kernel() {
  int *go, *in_time = ramp<int>(1);
  float *samples = ramp<float>(8);
  cudaStream_t held, free_running;
  MUST(cudaHostAlloc(&go, sizeof *go, cudaHostAllocMapped));
  MUST(cudaStreamCreate(&held));
  MUST(cudaStreamCreate(&free_running));
  MUST(cudaBindTexture2D(0, plane, ramp<float>(128, 10, 10), 8, 1, 512));
  // Loading a kernel may wait for the device, so each has run before.
  read_plane<<<1, 1>>>(samples);
  MUST(cudaDeviceSynchronize());
  *go = 0;
  wait_for_host<<<1, 1, 0, held>>>(go, in_time);
  for (int i = 0; i < 8; i++) {
    MUST(cudaBindTexture(0, shared_one, numbers + i * STRIDE, 64));
    read_shared<<<1, 1, 0, i % 3 ? held : free_running>>>(results + i);
    MUST(cudaUnbindTexture(shared_one));
    plane.filterMode = cudaTextureFilterMode(i % 2);
    read_plane<<<1, 1, 0, held>>>(samples + i);
  }
  *(volatile int *)go = 1;
  show_results("the host was not held back", in_time, 1);
  show_results("bindings of queued launches", results, 8);
  show_results("fields of queued launches", samples, 8);
}

static void after_resets() {
  for (int round = 0; round < 2; round++) {
    size_t offset;
    MUST(round ? cudaThreadExit() : cudaDeviceReset());
    show_status("the offset after a reset", cudaGetTextureAlignmentOffset(&offset, plane));
    float *out = ramp<float>(1);
    MUST(cudaBindTexture2D(0, plane, ramp<float>(128, round, 4), 8, 1, 512));
    read_plane<<<1, 1>>>(out), show_results("bound anew, with the fields from before", out, 1);
  }
}

static void in_a_graph() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  show_status("a bind in a capture", cudaBindTexture(0, shared_one, numbers + STRIDE, 64));
  read_shared<<<1, 1, 0, stream>>>(results);
  show_status("a launch in a capture", cudaPeekAtLastError());
  cudaError_t status = cudaStreamEndCapture(stream, &graph);
  show_status("the end of the capture", status);
  if (status != cudaSuccess) return;
  MUST(cudaGraphInstantiate(&ready, graph, 0, 0, 0));
  MUST(cudaGraphLaunch(ready, stream));
  show_results("the graph", results, 1);
}

int main() {
  numbers = ramp<int>(64 * STRIDE, 0, 1), results = ramp<int>(4 * ROUNDS);
#ifdef GRAPH
  in_a_graph();
#else
  in_threads(), behind_a_waiting_kernel(), after_resets();
#endif
}
