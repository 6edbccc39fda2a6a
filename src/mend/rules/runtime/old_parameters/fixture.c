/* As: c cpp cu
   Mended: the old parameters of cudaMemAdvise, cudaMemPrefetchAsync */
#include <cuda_runtime.h>
#include "check.h"

COMPUTE {
    void *memory = 0;
    int preferred = -7, last = -7;
    START();
    OK(cudaMallocManaged(&memory, 4096, cudaMemAttachGlobal));
    OK(cudaMemAdvise(memory, 4096, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    OK(cudaMemPrefetchAsync(memory, 4096, 0, 0));
    OK(cudaMemRangeGetAttribute(&preferred, 4, cudaMemRangeAttributePreferredLocation, memory, 4096));
    OK(cudaMemRangeGetAttribute(&last, 4, cudaMemRangeAttributeLastPrefetchLocation, memory, 4096));
    CHECK(preferred == cudaCpuDeviceId && last == 0);
    return VERDICT();
}
