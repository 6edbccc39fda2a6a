/* As: c cpp cu
   Mended: cudaThreadGetLimit, cudaThreadSetLimit, cudaThreadSynchronize
   With: -Wall -Werror */
#include <cuda_runtime.h>
#include "check.h"

COMPUTE {
    size_t limit = 0;
    START();
    OK(cudaThreadSetLimit(cudaLimitStackSize, 4096));
    OK(cudaThreadGetLimit(&limit, cudaLimitStackSize));
    CHECK(limit == 4096);
    OK(cudaThreadSynchronize());
    return VERDICT();
}
