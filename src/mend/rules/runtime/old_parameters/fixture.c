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
#ifdef __cplusplus
    int *cells = (int *)memory, *to[] = {cells + 1}, *further[] = {cells + 2};
    size_t sizes[] = {sizeof *cells}, first = 0, failed;
    cudaMemcpyAttributes attributes = {cudaMemcpySrcAccessOrderStream};
    cudaStream_t stream;
    OK(cudaDeviceSynchronize());
    cells[0] = 42;
    OK(cudaStreamCreate(&stream));
    OK(cudaMemcpyBatchAsync(to, &cells, sizes, 1, attributes, &failed, stream));
    OK(cudaMemcpyBatchAsync(further, to, sizes, 1, &attributes, &first, 1, &failed, stream));
    OK(cudaStreamSynchronize(stream));
    CHECK(cells[2] == 42);
#endif
    return VERDICT();
}
