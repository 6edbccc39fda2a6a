/* The programs share this header. It is valid C and C++98, and uses nothing that needs a mend. */
#ifndef COMMON_H
#define COMMON_H
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHARED static __attribute__((unused))

/* Each line is flushed, so that a program that hangs shows how far it got. */
#define SAY(...) (printf(__VA_ARGS__), putchar('\n'), fflush(stdout))

#define MUST(call) must((int)(call), #call, __LINE__)
SHARED void must(int status, const char *call, int line) {
  if (status == 0) return;
  SAY("line %d: %s returned %d", line, call, status);
  exit(1);
}

SHARED void show(const char *label, double value) { SAY("%s: %.17g", label, value); }

/* Prints what a call returned, and what it left for cudaGetLastError. */
SHARED void show_status(const char *label, cudaError_t status) {
  SAY("%s: %s, then %s", label, cudaGetErrorName(status), cudaGetErrorName(cudaGetLastError()));
}

SHARED int wrong_values;
SHARED void expect(const char *label, double value, double wanted) {
  if (value == wanted) show(label, value);
  else SAY("WRONG %s: %.17g, not %.17g", label, value, wanted), wrong_values++;
}
SHARED int verdict(void) { return wrong_values != 0; }

#ifdef __cplusplus
/* Device memory that holds 0, or first, first + step and so on. */
template <class T> T *ramp(int count, double first = 0, double step = 0) {
  T *host = (T *)malloc(count * sizeof(T)), *device;
  for (int i = 0; i < count; i++) host[i] = (T)(first + step * i);
  MUST(cudaMalloc((void **)&device, count * sizeof(T)));
  MUST(cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice));
  MUST(cudaDeviceSynchronize());
  free(host);
  return device;
}

template <class T> T fetched(const T *device) {
  T value;
  MUST(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

/* Waits for the launches, shows a few of their results and a hash of all, and clears them. */
template <class T> void show_results(const char *label, T *device, int count) {
  cudaError_t launch = cudaGetLastError();
  if (launch != cudaSuccess) SAY("%s: the launch gave %s", label, cudaGetErrorName(launch));
  T *host = (T *)malloc(count * sizeof(T));
  must(cudaDeviceSynchronize(), label, 0);
  MUST(cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost));
  unsigned hash = 2166136261u;
  for (size_t i = 0; i < count * sizeof(T); i++) hash = (hash ^ ((unsigned char *)host)[i]) * 16777619u;
  SAY("%s: %.10g %.10g %.10g %.10g, hash %08x", label, (double)host[0], (double)host[1 % count],
      (double)host[count / 2], (double)host[count - 1], hash);
  MUST(cudaMemset(device, 0, count * sizeof(T)));
  MUST(cudaDeviceSynchronize());
  free(host);
}
#endif
#endif
