/* As: cu
   Mended: warp calls without _sync (as their _sync forms)
   With: -arch=sm_80 --cudald-allow=unsynced-warp-call
   Toolkits: each */
#include "check.h"

// For an int, the call inside means the old function, and not this template.
template <class T> __device__ T __shfl_xor(T value, int mask) {
    int *words = (int *)&value;
    for (unsigned i = 0; i < sizeof value / 4; i++) words[i] = __shfl_xor(words[i], mask);
    return value;
}

__global__ void kernel() {
    int lane = threadIdx.x;
    int2 other = __shfl_xor(make_int2(lane * 40, lane * 2), 1);
    int votes = __popc(__ballot(lane < 5)) + any(lane == 3);
    double up = __shfl_up((double)lane, 3);
    if (lane == 0) got[0] = other.x + other.y, got[1] = votes;
    if (lane == 9) got[2] = up;
#if __CUDA_ARCH__ >= 700
    got[3] = 1;
#endif
}

COMPUTE {
    START();
    RUN(kernel, 32);
    CHECK(got[0] == 42 && got[1] == 6 && got[2] == 6 && got[3] == 1);
    return VERDICT();
}
