/* Compiled as C, and as C++, where CUDA 11.8 refuses it too. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include "check.h"

#ifdef __cplusplus
extern "C"
#endif
int compute(void) {
    CUcontext context = 0, current = 0;
    CUdeviceptr memory = 0;
    CUgraph graph;
    CUgraphExec made;
    CUgraphNode first, second, from, to;
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_ERROR;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    cuuint64_t id;
    size_t count = 1;
    unsigned flags = 0;
    int place = 99;
    void *function = 0;
    START();
    CHECK(CU_TARGET_COMPUTE_13 < CU_TARGET_COMPUTE_20 && CU_TARGET_COMPUTE_21 + 54 == CU_TARGET_COMPUTE_75);
    OK(cuCtxCreate(&context, CU_CTX_SCHED_YIELD, 0));
    OK(cuCtxGetCurrent(&current));
    OK(cuCtxGetFlags(&flags));
    CHECK(current == context && (flags & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_YIELD);

    #ifdef __cplusplus
    /* Sizes of 32 bits, as before CUDA 3.2. */
    unsigned unused = 0, total = 0, pitch = 0;
    size_t wide = 0;
    OK(cuMemGetInfo(&unused, &total));
    OK(cuDeviceTotalMem(&wide, 0));
    CHECK(unused > 0 && (wide > ~0u ? total == ~0u : total >= unused));
    OK(cuMemAllocPitch(&memory, &pitch, 1000, 2, 4));
    CHECK(pitch >= 1000 && pitch <= 2048);
#endif

    OK(cuMemAllocManaged(&memory, 4096, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemAdvise(memory, 4096, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 0));
    OK(cuMemRangeGetAttribute(&place, 4, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, memory, 4096));
    CHECK(place == 0);
    OK(cuMemPrefetchAsync(memory, 4096, CU_DEVICE_CPU, 0));
    OK(cuCtxSynchronize());
    OK(cuMemRangeGetAttribute(&place, 4, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, memory, 4096));
    CHECK(place == CU_DEVICE_CPU);

    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddEmptyNode(&first, graph, 0, 0));
    OK(cuGraphAddEmptyNode(&second, graph, 0, 0));
    OK(cuGraphAddDependencies(graph, &first, &second, 1));
    OK(cuGraphGetEdges(graph, &from, &to, &count));
    CHECK(from == first && to == second);
    OK(cuGraphNodeGetDependencies(second, &to, &count));
    OK(cuGraphNodeGetDependentNodes(first, &from, &count));
    CHECK(to == first && from == second);
    OK(cuGraphInstantiate(&made, graph, 0, 0, 0));
    OK(cuGraphExecUpdate(made, graph, &from, &result));
    CHECK(result == CU_GRAPH_EXEC_UPDATE_SUCCESS);
    OK(cuGraphRemoveDependencies(graph, &first, &second, 1));
    OK(cuStreamGetCaptureInfo(0, &status, &id));
    CHECK(status == CU_STREAM_CAPTURE_STATUS_NONE);

    OK(cuGetProcAddress("cuInit", &function, 11000, 0));
    CHECK(function != 0);
    CHECK(cuGetProcAddress("cuNothing", &function, 11000, 0) != CUDA_SUCCESS);
    return VERDICT();
}
