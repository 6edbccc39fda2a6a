/* As: cu
   Mended: symbols named by a string */
#include "check.h"

#define UPLOAD(name, value) cudaMemcpyToSymbol(#name, &value, sizeof value)

__constant__ int weight1, weight2;
namespace tables { __device__ int bias; }

__global__ void kernel() { got[0] = weight1 * weight2 + tables::bias; }

COMPUTE {
    int weight1 = 5, eight = 8, two = 2;
    char name[16];
    START();
    OK(UPLOAD(weight1, weight1));
    sprintf(name, "weight%d", two);
    OK(cudaMemcpyToSymbol(name, &eight, sizeof eight));
    OK(cudaMemcpyToSymbol("tables::bias", &two, sizeof two));
    RUN(kernel, 1);
    CHECK(got[0] == 42);
    return VERDICT();
}
