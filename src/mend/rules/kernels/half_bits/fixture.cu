/* As: cu cpp
   Mended: the bits of a half in `x` */
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include "check.h"

static bool operator<(const half &a, const half &b) { return a.x > b.x; }

COMPUTE {
    half one, two = __float2half(2);
    START();
    one.x = 0x3c00;
    CHECK(__half2float(one) == 1 && two.x == 0x4000 && two < one);
    return VERDICT();
}
