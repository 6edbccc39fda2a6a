/* As: cu
   Mended: kernels that are also declared __device__ */
#include "check.h"

__global__ __device__ void kernel() { got[0] = 9; }

COMPUTE {
    START();
    RUN(kernel, 1);
    CHECK(got[0] == 9);
    return VERDICT();
}
