/* As: cu
   Mended: sums of a warp in shared memory that is not volatile
   With: -arch=sm_13
   Toolkits: each */
#include "check.h"

__global__ void kernel() {
    __shared__ float sums[48];
    unsigned lane = threadIdx.x;
    sums[lane] = lane;
    if (lane < 16) {
        sums[lane] += sums[lane + 16];
        sums[lane] += sums[lane + 8];
        sums[lane] += sums[lane + 4];
        sums[lane] += sums[lane + 2];
        sums[lane] += sums[lane + 1];
    }
    if (lane == 0) got[0] = sums[0];
}

COMPUTE {
    START();
    RUN(kernel, 32);
    CHECK(got[0] == 496);
    return VERDICT();
}
