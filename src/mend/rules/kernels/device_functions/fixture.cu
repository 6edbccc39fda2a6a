/* As: cu
   Mended: __CUDACC_VER__, float2int
   Toolkits: each */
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

COMPUTE {
    START();
    RUN(intrinsics, 1);
    CHECK(got[0] == 1 && got[1] == 5 && got[2] == -7);
    CHECK(got[3] == -1 && got[4] == 1 && got[5] == 4);
    CHECK(got[6] == -17 && got[7] == 3 && got[8] == 2 && got[9] == 2);
    CHECK(__CUDACC_VER__ >= 120000);
    return VERDICT();
}
