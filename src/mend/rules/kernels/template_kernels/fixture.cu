/* As: cu
   Mended: silently */
#include "check.h"

template <class T> __global__ void fill() { got[0] = T(42.5); }
template __global__ void fill<int>();

COMPUTE {
    START();
    RUN(fill<int>, 1);
    CHECK(got[0] == 42);
    return VERDICT();
}
