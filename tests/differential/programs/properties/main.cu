// The fields that CUDA 13 removed from cudaDeviceProp, however the struct has travelled.
// $ nvcc main.cu plain.c fill.cpp -o app
// $ nvcc -G -arch=sm_35 -std=c++11 main.cu plain.c fill.cpp -o app
#include <vector>

#include "common.h"

extern "C" void show_in_c(const cudaDeviceProp *gpu);
cudaDeviceProp filled_elsewhere();

struct Gpu : cudaDeviceProp {
  int memory() const { return memoryClockRate; }
  int core() const { return this->clockRate; }
};
struct Tuned : cudaDeviceProp { int clockRate; };
struct Cpu { double clockRate; int computeMode() const { return 5; } };
struct Machine { Cpu cpu; cudaDeviceProp gpus[2]; };
template <class T> double rate_of(const T &thing) { return thing.clockRate; }

__constant__ cudaDeviceProp in_constant;
__global__ void by_value(cudaDeviceProp gpu, int *out) { *out = gpu.clockRate; }
__global__ void by_pointer(const cudaDeviceProp *gpu, int *out) { *out = gpu->memoryClockRate + in_constant.clockRate; }
__global__ void in_a_struct(Machine machine, int *out) { *out = machine.gpus[0].clockRate + machine.gpus[1].clockRate; }

int main() {
  cudaDeviceProp gpu;
  MUST(cudaGetDeviceProperties(&gpu, 0));
#define FIELD(name) show(#name, gpu.name)
  FIELD(clockRate), FIELD(memoryClockRate), FIELD(deviceOverlap), FIELD(kernelExecTimeoutEnabled);
  FIELD(computeMode), FIELD(maxTexture1DLinear), FIELD(singleToDoublePrecisionPerfRatio);
  FIELD(multiProcessorCount), FIELD(major), FIELD(warpSize), FIELD(totalConstMem), FIELD(l2CacheSize);
  show("filled by a source that needs no mend", filled_elsewhere().clockRate);

  cudaDeviceProp changed = gpu, bytes;
  changed.multiProcessorCount = 1, changed.major = 2, changed.totalGlobalMem /= 2, changed.pciBusID = 0;
  strcpy(changed.name, "another");
  show("after other fields have changed", changed.clockRate);
  memcpy(&bytes, &changed, sizeof bytes);
  show("after memcpy", (&bytes)->memoryClockRate);
  std::vector<cudaDeviceProp> all(3, changed);
  int visits = 0;
  show("in a vector", all[visits++].clockRate + all.begin()->deviceOverlap);
  show("evaluated once", visits);
  show("sizeof", sizeof gpu.clockRate);
  memset(&bytes, 0, sizeof bytes);
  show("after memset", bytes.clockRate);

  Gpu derived;
  Tuned tuned;
  MUST(cudaGetDeviceProperties(&derived, 0));
  MUST(cudaGetDeviceProperties(&tuned, 0));
  tuned.clockRate = 39;
  show("in a derived class", derived.clockRate);
  show("in a method", derived.memory());
  show("through this", derived.core());
  show("a derived class's own", ++tuned.clockRate);
  show("the one that it hides", static_cast<cudaDeviceProp &>(tuned).clockRate);
  Machine machine = {{2.5}, {gpu, changed}};
  machine.cpu.clockRate *= 2;
  show("another class's own", machine.cpu.clockRate + machine.cpu.computeMode());
  show("in a template", rate_of(machine.cpu) + rate_of(machine.gpus[1]) + rate_of(tuned));

  int *out = ramp<int>(1);
  cudaDeviceProp *on_device;
  MUST(cudaMalloc(&on_device, sizeof gpu));
  MUST(cudaMemcpy(on_device, &changed, sizeof gpu, cudaMemcpyHostToDevice));
  MUST(cudaMemcpyToSymbol(in_constant, &gpu, sizeof gpu));
  by_value<<<1, 1>>>(changed, out), show_results("a kernel's parameter", out, 1);
  by_pointer<<<1, 1>>>(on_device, out), show_results("in device memory", out, 1);
  Machine filled = {{0}, {filled_elsewhere(), cudaDeviceProp()}};
  in_a_struct<<<1, 1>>>(filled, out), show_results("filled elsewhere, in a kernel's struct", out, 1);
  MUST(cudaMemcpy(on_device, filled.gpus, sizeof gpu, cudaMemcpyHostToDevice));
  by_pointer<<<1, 1>>>(on_device, out), show_results("filled elsewhere, in device memory", out, 1);
  show_in_c(&changed);
  show_status("afterwards", cudaSuccess);
}
