/* As: cu
   Mended: glibc's cospi
   With: -isystem glibc
   Toolkits: 12 */
#include "check.h"

__global__ void kernel() { got[0] = cospi(1.0 + got[31]); }

COMPUTE {
    START();
    RUN(kernel, 1);
    CHECK(got[0] == -1);
    return VERDICT();
}
