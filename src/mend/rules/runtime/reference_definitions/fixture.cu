/* As: cu
   Mended: references that are declared before they are defined */
#include "check.h"

extern texture<int> first, second;
struct Holder { static texture<int> member; };

__global__ void kernel() {
    got[0] = tex1Dfetch(first, 0) + tex1Dfetch(second, 1) + tex1Dfetch(Holder::member, 2);
}

texture<int> first(0, cudaFilterModePoint, cudaAddressModeBorder), second;
texture<int> Holder::member;

COMPUTE {
    int numbers[] = {30, 10, 2}, *memory;
    START();
    CHECK(first.addressMode[0] == cudaAddressModeBorder);
    OK(cudaMalloc(&memory, sizeof numbers));
    OK(cudaMemcpy(memory, numbers, sizeof numbers, cudaMemcpyHostToDevice));
    OK(cudaBindTexture(0, first, memory));
    OK(cudaBindTexture(0, second, memory));
    OK(cudaBindTexture(0, Holder::member, memory));
    RUN(kernel, 1);
    CHECK(got[0] == 42);
    return VERDICT();
}
