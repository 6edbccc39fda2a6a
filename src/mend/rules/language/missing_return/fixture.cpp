/* As: cpp cu
   Written for: 7.5
   With: -O2 -w -arch=sm_80
   Mended: silently */
#include <cuda_runtime.h>
#include "check.h"

__attribute__((noinline)) int fill(int *cells, int count) {
    for (int at = 0; at < count; at++) cells[at] = at;
}

COMPUTE {
    int cells[64];
    volatile int count = 43;
    fill(cells, count);
    START();
    CHECK(cells[42] == 42);
    return VERDICT();
}
