/* Compiled as C, as C++ and as CUDA. */
#include <cuda_runtime.h>
#include "check.h"

struct Report { int clockRate; unsigned computeMode : 2; };

static int attribute(enum cudaDeviceAttr which) {
    int value = -1;
    OK(cudaDeviceGetAttribute(&value, which, 0));
    return value;
}

#ifdef __cplusplus
extern "C" {
#endif
/* In a library that was built without cudald, with a runtime of its own. */
const struct cudaDeviceProp *described(void);
int compute(void);
#ifdef __cplusplus
}
#endif

static void properties(void) {
    struct cudaDeviceProp copies[2];
    struct Report report = {0, 0}, *pointer = &report;
    int at = 1;
    copies[1] = *described();
    pointer->clockRate = copies[at++].clockRate;
    report.computeMode = (unsigned)described()->computeMode & 3;
    CHECK(at == 2 && report.clockRate > 0 && report.clockRate == attribute(cudaDevAttrClockRate));
    CHECK((int)report.computeMode == attribute(cudaDevAttrComputeMode));
    CHECK(described()->memoryClockRate == attribute(cudaDevAttrMemoryClockRate));
    CHECK(copies[1].deviceOverlap == 1);
    CHECK(copies[1].kernelExecTimeoutEnabled == attribute(cudaDevAttrKernelExecTimeout));
    CHECK(copies[1].maxTexture1DLinear == attribute(cudaDevAttrMaxTexture1DLinearWidth));
    CHECK(copies[1].singleToDoublePrecisionPerfRatio >= 2);
}

static void threads(void) {
    size_t stack = 0;
    enum cudaFuncCache preference = cudaFuncCachePreferNone;
    OK(cudaThreadSetLimit(cudaLimitStackSize, 2048));
    OK(cudaThreadGetLimit(&stack, cudaLimitStackSize));
    OK(cudaThreadSetCacheConfig(cudaFuncCachePreferShared));
    OK(cudaThreadGetCacheConfig(&preference));
    OK(cudaThreadSynchronize());
    CHECK(stack == 2048 && preference == cudaFuncCachePreferShared);
    OK(cudaThreadExit());
    OK(cudaThreadGetLimit(&stack, cudaLimitStackSize));
    CHECK(stack != 2048);
}

static int range_attribute(void *memory, enum cudaMemRangeAttribute which) {
    int value = 99;
    OK(cudaDeviceSynchronize());
    OK(cudaMemRangeGetAttribute(&value, sizeof value, which, memory, 4096));
    return value;
}

static void managed_memory(void) {
    void *memory = 0;
    OK(cudaMallocManaged(&memory, 4096, cudaMemAttachGlobal));
    OK(cudaMemAdvise(memory, 4096, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId));
    CHECK(range_attribute(memory, cudaMemRangeAttributePreferredLocation) == cudaCpuDeviceId);
    OK(cudaMemAdvise(memory, 4096, cudaMemAdviseSetReadMostly, 77));
    CHECK(range_attribute(memory, cudaMemRangeAttributeReadMostly) == 1);
    OK(cudaMemPrefetchAsync(memory, 4096,
                            0, 0));
    CHECK(range_attribute(memory, cudaMemRangeAttributeLastPrefetchLocation) == 0);
}

static void graphs(void) {
    cudaGraph_t graph;
    cudaGraphExec_t made;
    cudaGraphNode_t first, second, from, to, culprit;
    cudaStream_t stream;
    enum cudaGraphExecUpdateResult result = cudaGraphExecUpdateError;
    enum cudaStreamCaptureStatus status;
    unsigned long long id = 0;
    size_t count = 1;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddEmptyNode(&first, graph, 0, 0));
    OK(cudaGraphAddEmptyNode(&second, graph, 0, 0));
    OK(cudaGraphAddDependencies(graph, &first, &second, 1));
    OK(cudaGraphGetEdges(graph, &from, &to, &count));
    CHECK(count == 1 && from == first && to == second);
    OK(cudaGraphNodeGetDependencies(second, &to, &count));
    OK(cudaGraphNodeGetDependentNodes(first, &from, &count));
    CHECK(to == first && from == second);
    OK(cudaGraphInstantiate(&made, graph, 0, 0, 0));
    OK(cudaGraphExecUpdate(made, graph, &culprit, &result));
    CHECK(result == cudaGraphExecUpdateSuccess);
    OK(cudaGraphRemoveDependencies(graph, &first, &second, 1));
    OK(cudaGraphGetEdges(graph, 0, 0, &count));
    CHECK(count == 0);
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaStreamGetCaptureInfo(stream, &status, &id));
    OK(cudaStreamGetCaptureInfo_v2(stream, &status, &id, &graph, 0, 0));
    OK(cudaGraphAddEmptyNode(&first, graph, 0, 0));
    OK(cudaStreamUpdateCaptureDependencies(stream, &first, 1, 0));
    OK(cudaStreamGetCaptureInfo_v2(stream, &status, &id, 0, 0, &count));
    CHECK(status == cudaStreamCaptureStatusActive && count == 1);
    OK(cudaStreamEndCapture(stream, &graph));
}

int compute(void) {
    START();
    properties();
    threads();
    managed_memory();
    graphs();
    return VERDICT();
}
