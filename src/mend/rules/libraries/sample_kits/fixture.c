/* As: c cpp cu
   Mended: a missing cutil.h, a missing helper_cuda.h */
#include <cutil.h>
#include <helper_cuda.h>
#include "check.h"

COMPUTE {
    const char *words[] = {"app", "--size=7"};
    int size = 0;
    START();
    checkCudaErrors(cudaFree(0));
    cutGetCmdLineArgumenti(2, words, "size", &size);
    CHECK(size == 7);
    return VERDICT();
}
