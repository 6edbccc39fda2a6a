/* This source is written for CUDA 2 to 4, so CUDA 11.8 does not pass it. */
#include <new>
#include <string>
#include "check.h"

#define UPLOAD(name, value) cudaMemcpyToSymbol(#name, &value, sizeof value)

__constant__ int weights[2], scale;
namespace tables { __device__ int bias; }
__device__ double total;
texture<int> numbers;

static void upload_late(int late) throw(std::bad_alloc) {
    OK(cudaMemcpyToSymbolAsync("late", &late, sizeof late));
}

static void *address_of(const char *name) {
    void *address = 0;
    OK(cudaGetSymbolAddress(&address, name));
    return address;
}

__device__ int late;

/* This overload counts twice, to show whose definition is called. */
__device__ double atomicAdd(double *target, double amount) {
    register unsigned long long *bits = (unsigned long long *)target, seen;
    do seen = *bits;
    while (atomicCAS(bits, seen, __double_as_longlong(__longlong_as_double(seen) + 2 * amount)) != seen);
    return __longlong_as_double(seen);
}

__global__ __device__ void add_up() {
    atomicAdd(&total, (weights[0] + weights[1]) * scale + tables::bias + late);
    atomicAdd(&got[0], tex1Dfetch(numbers, 0));
}

extern "C" int compute(void) {
    START();
    int weights[] = {1, 2}, ten = 10, hundred = 100, *memory;
    double sum = 0;
    size_t size = 0;
    const textureReference *found = 0;
    OK(cudaMemcpyToSymbol("weights", weights, sizeof weights));
    OK(UPLOAD(scale, ten));
    OK(cudaMemcpy(address_of("tables::bias"), &hundred, sizeof hundred, cudaMemcpyHostToDevice));
    upload_late(1000);
    OK(cudaGetSymbolSize(&size, std::string("weights").c_str()));
    CHECK(size == sizeof weights);
    OK(cudaMalloc(&memory, sizeof ten));
    OK(cudaMemcpy(memory, &ten, sizeof ten, cudaMemcpyHostToDevice));
    OK(cudaGetTextureReference(&found, "numbers"));
    OK(cudaBindTexture(0, found, memory, &numbers.channelDesc));
    RUN(add_up, 2);
    OK(cudaMemcpyFromSymbol(&sum, "total", sizeof sum));
    CHECK(sum == 4 * 1130 && got[0] == 20);
    return VERDICT();
}
