#include "check.h"

__device__ float3 saturate(float3 v) { return make_float3(saturate(v.x), saturate(v.y), 0); }

__global__ void intrinsics() {
    float3 clamped = saturate(make_float3(1.5f, -1, 0));
    got[0] = clamped.x + clamped.y;
    got[1] = int_as_float(float_as_int(1.0f) + (1 << 23)) + uint_as_float(float_as_uint(3.0f));
    got[2] = mul24(-3, 5) + (int)umul24(1 << 24 | 2, 4);
    got[3] = mulhi(-1, 2);
    got[4] = mulhi(-1, 2u);
    got[5] = mul64hi(1ll << 62, 16ll);
    got[6] = float2int(-2.7f) * 10 + float2int(2.2f, cudaRoundPosInf);
    got[7] = float2uint(2.7f, cudaRoundNearest);
    got[8] = int2float(16777219) - int2float(16777219, cudaRoundZero);
    got[9] = uint2float(16777217, cudaRoundPosInf) - 16777216;
}

__global__ void warp() {
    int lane = threadIdx.x;
    double sum = lane;
    for (int step = 16; step; step /= 2) sum += __shfl_down(sum, step);
    float up = __shfl_up((float)lane, 3), pair = __shfl_xor(lane, 1);
    int in_group = __shfl((short)lane, 2, 8);
    long long wide = __shfl((long long)lane << 40, 31);
    int votes = !!__any(lane == 31) + 2 * !!__all(lane < 31) + 4 * any(lane == 3);
    if (lane == 0) got[0] = sum;
    if (lane == 13) {
        got[1] = up, got[2] = pair, got[3] = in_group, got[4] = wide >> 40, got[5] = votes;
    }
    // Only the threads that take a branch take part.
    if (lane < 8) got[6] = __ballot(1) + __shfl(lane, 7);
    // They all meet again after one.
    int value = 1;
    if (lane % 3 == 0) for (int i = 0; i < lane; i++) value += (int)got[31];
    for (int step = 16; step; step /= 2) value += __shfl_xor(value, step);
    if (lane == 4) got[7] = value;
    if (lane >= 20) return;
    got[8] = __popc(__ballot(1));
}

extern "C" int compute(void) {
    START();
    RUN(intrinsics, 1);
    CHECK(got[0] == 1 && got[1] == 5 && got[2] == -7);
    CHECK(got[3] == -1 && got[4] == 1 && got[5] == 4);
    CHECK(got[6] == -17 && got[7] == 3 && got[8] == 2 && got[9] == 2);
    RUN(warp, 32);
    CHECK(got[0] == 496 && got[1] == 10 && got[2] == 12 && got[3] == 10);
    CHECK(got[4] == 31 && got[5] == 5);
    CHECK(got[6] == 255 + 7);
    CHECK(got[7] == 32);
    CHECK(got[8] == 20);
    return VERDICT();
}
