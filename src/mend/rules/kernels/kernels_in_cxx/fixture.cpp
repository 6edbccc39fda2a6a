/* As: cpp
   Mended: kernels in a C++ file */
#include "check.h"

__global__ void store() { got[threadIdx.x] = 9; }

COMPUTE {
    START();
    RUN(store, 1);
    CHECK(got[0] == 9);
    return VERDICT();
}
