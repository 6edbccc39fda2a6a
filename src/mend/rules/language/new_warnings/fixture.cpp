/* As: cpp
   Written for: 7.5
   With: -Wmisleading-indentation -Werror
   Mended: -Wmisleading-indentation */
#include <cuda_runtime.h>
#include "check.h"

static int add(int sum, bool is_odd) {
    if (is_odd)
        sum++;
        sum++;
    return sum;
}

COMPUTE {
    START();
    CHECK(add(0, false) == 1);
    return VERDICT();
}
