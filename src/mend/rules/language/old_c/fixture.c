/* As: c
   Written for: 7.5
   Compiler: gcc 15
   Mended: compiled as C17 */
#include <cuda_runtime.h>
#include "check.h"

typedef int bool;

COMPUTE {
    long address = &failures;
    bool two = 2;
    START();
    CHECK(address == (long)&failures && two == 2);
    return VERDICT();
}
