/* As: cpp
   Written for: 7.5
   Mended: -Wno-narrowing */
#include <cuda_runtime.h>
#include "check.h"

static signed char bytes[] = {200};

COMPUTE {
    START();
    CHECK(bytes[0] == -56 && __cplusplus > 199711);
    return VERDICT();
}
