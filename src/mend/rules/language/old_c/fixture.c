/* As: c
   Written for: 7.5
   Mended: C that was once only warned of (-Wint-conversion)
   With: -pedantic-errors */
/* With that option, an earlier gcc refuses this as gcc 14 does. */
#include <cuda_runtime.h>
#include "check.h"

COMPUTE {
    long address = &failures;
    START();
    CHECK(address == (long)&failures);
    return VERDICT();
}
