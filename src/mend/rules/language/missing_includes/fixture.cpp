/* As: cpp cu
   Mended: headers that others no longer bring in */
#include <cuda_runtime.h>
#include "check.h"

COMPUTE {
    int numbers[] = {1, 2, 3};
    START();
    CHECK(getpid() > 0 && std::accumulate(numbers, numbers + 3, 0) == 6);
    return VERDICT();
}
