/* As: c
   Written for: 5.0
   Mended: -fgnu89-inline */
#include <cuda_runtime.h>
#include "check.h"

inline int twice(int number) { return 2 * number; }

COMPUTE {
    START();
    CHECK(twice(21) == 42);
    return VERDICT();
}
