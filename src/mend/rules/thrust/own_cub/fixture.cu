/* As: cu
   Mended: the project's own CUB */
#include "old/cub/util_namespace.cuh"
#include "check.h"

COMPUTE {
    START();
    CHECK(cub::CHANGED_BY_THE_PROJECT == 7);
    return VERDICT();
}
