/* As: cu
   Mended: a function that nvcc's default lacks (now -arch=sm_80) */
#include "check.h"

__global__ void kernel() { got[0] = __reduce_add_sync(~0u, 2); }

COMPUTE {
    START();
    RUN(kernel, 32);
    CHECK(got[0] == 64);
    return VERDICT();
}
