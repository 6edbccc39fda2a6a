/* As: cpp cu
   Written for: 10
   Mended: silently */
#include <cmath>
#include <cuda_runtime.h>
#include "check.h"

using namespace std;

static float beta(float speed, float light) { return speed / light; }

COMPUTE {
    if (beta(3.0, 4.0) != 0.75f) __builtin_trap();
    START();
    return VERDICT();
}
