/* As: cu
   Mended: warp calls without _sync (with the warp scheduling from before Volta)
   With: -arch=sm_80 --use_fast_math
   Toolkits: each */
#include "check.h"

// The lanes meet again after a loop of uneven length, and share memory with no barrier.
__global__ void kernel() {
    __shared__ volatile unsigned bin;
    unsigned lane = threadIdx.x, marked, count = 0;
    bin = 0;
    do {
        marked = lane << 16 | ((bin & 0xffff) + 1);
        bin = marked;
    } while (bin != marked);
    for (unsigned i = 0; i < lane % 5; i++) count += 1 + (unsigned)got[31];
    for (int step = 16; step; step /= 2) count += __shfl_xor(count, step);
    asm("shfl.idx.b32 %0, %0, 7, 31;" : "+r"(count));
    got[0] = bin & 0xffff, got[1] = count, got[2] = __popc(__ballot(1));
    got[3] = 1000 * tanhf(0.5f + got[31]);
}

COMPUTE {
    START();
    RUN(kernel, 32);
    CHECK(got[0] == 32 && got[1] == 61 && got[2] == 32 && (int)(got[3] * 10) == 4621);
    return VERDICT();
}
