// Symbols whose names travel through a template, a typedef, a std::string and other files, as before CUDA 5.
// $ nvcc -arch=sm_13 main.cu tables.cu upload.cpp fetch.c -o app
// $ nvcc -O3 -rdc=true main.cu tables.cu upload.cpp fetch.c -o app
// Judged by arithmetic: with 11.8 these calls fail.
#include <string>

#include "common.h"

extern "C" int fetch(const char *name);
void upload(const std::string &name, int value);
int sum_of_tables();

static __device__ int in_both;
__device__ char text[4], *pointer;

template <class Symbol> void put(const Symbol &symbol, int value) { MUST(cudaMemcpyToSymbol(symbol, &value, 4)); }

int main() {
  typedef const char *Name;
  Name name = "second";
  int value = 20;
  put("first", 1);
  MUST(cudaMemcpyToSymbol(name, &value, sizeof value));
  upload("tables::third", 300), upload("hidden", 4000);
  put("in_both", 7);
  expect("variables of another file", sum_of_tables(), 4321);
  expect("from C", fetch("second"), 20);
  MUST(cudaMemcpyFromSymbol(&value, in_both, sizeof value));
  expect("the source's own variable wins", value, 7);

  put(text, 8), put(pointer, 9);
  MUST(cudaMemcpyFromSymbol(&value, text, sizeof value));
  expect("an array of char on the device is no name", value, 8);
  MUST(cudaMemcpyFromSymbol(&value, pointer, sizeof value));
  expect("a pointer on the device is no name", value, 9);

  cudaFuncAttributes attributes;
  MUST(cudaFuncSetCacheConfig("add_up", cudaFuncCachePreferL1));
  MUST(cudaFuncGetAttributes(&attributes, "add_up"));
  expect("a kernel", attributes.maxThreadsPerBlock, 64);
  expect("an unknown name", cudaMemcpyToSymbol(std::string("nothing").data(), &value, 4), cudaErrorInvalidSymbol);
  return verdict();
}
