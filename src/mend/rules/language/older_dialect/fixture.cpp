/* As: cpp cu
   Mended: an older dialect (compiled as C++14)
   With: -w */
#include <cuda_runtime.h>
#include "check.h"

COMPUTE {
    bool seen = false;
    seen++;
    START();
    // A strict dialect has trigraphs, and lacks this macro.
    CHECK(seen && sizeof "what??!" == 8 && linux);
    return VERDICT();
}
