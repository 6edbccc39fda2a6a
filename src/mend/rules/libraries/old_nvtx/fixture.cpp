/* As: cpp
   Mended: NVTX 2 before CUB
   Toolkits: newest */
#include "nvToolsExt.h"
#include <cuda_runtime.h>
#include <thrust/for_each.h>
#include "check.h"

COMPUTE {
    START();
    CHECK(NVTX_VERSION == 2);
    return VERDICT();
}
