/* The runtime's functions with the parameters that they had before CUDA 12 or 13. */

#if defined CUDALD_WANTS_cudaMemAdvise || defined CUDALD_WANTS_cudaMemPrefetchAsync
CUDALD_FUNCTION struct cudaMemLocation cudald_location(int device) {
    struct cudaMemLocation location;
    location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    location.id = device == cudaCpuDeviceId ? 0 : device;
    return location;
}
#endif

#ifdef CUDALD_WANTS_cudaMemAdvise
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaMemAdvise)(
    const void *memory, size_t size, enum cudaMemoryAdvise advice, int device) {
    /* These kinds of advice ignored the device, so callers passed any value. */
    if (advice == cudaMemAdviseSetReadMostly || advice == cudaMemAdviseUnsetReadMostly ||
        advice == cudaMemAdviseUnsetPreferredLocation)
        device = cudaCpuDeviceId;
    return cudaMemAdvise(memory, size, advice, cudald_location(device));
}
#endif

#ifdef CUDALD_WANTS_cudaMemPrefetchAsync
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaMemPrefetchAsync)(
    const void *memory, size_t size, int device, cudaStream_t stream CUDALD_DEFAULT(0)) {
    return cudaMemPrefetchAsync(memory, size, cudald_location(device), 0, stream);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphAddDependencies
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphAddDependencies)(
    cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count) {
    return cudaGraphAddDependencies(graph, from, to, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphRemoveDependencies
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphRemoveDependencies)(
    cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count) {
    return cudaGraphRemoveDependencies(graph, from, to, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphGetEdges
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphGetEdges)(
    cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count) {
    return cudaGraphGetEdges(graph, from, to, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphNodeGetDependencies
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphNodeGetDependencies)(
    cudaGraphNode_t node, cudaGraphNode_t *found, size_t *count) {
    return cudaGraphNodeGetDependencies(node, found, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphNodeGetDependentNodes
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphNodeGetDependentNodes)(
    cudaGraphNode_t node, cudaGraphNode_t *found, size_t *count) {
    return cudaGraphNodeGetDependentNodes(node, found, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphAddNode
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphAddNode)(
    cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
    struct cudaGraphNodeParams *what) {
    return cudaGraphAddNode(node, graph, after, 0, count, what);
}
#endif

/* The toolkit still has this form for C++. */
#if defined CUDALD_WANTS_cudaGraphInstantiate && !defined __cplusplus
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphInstantiate)(
    cudaGraphExec_t *made, cudaGraph_t graph, cudaGraphNode_t *culprit, char *log, size_t size) {
    if (culprit) *culprit = 0;
    if (log && size) *log = 0;
    return cudaGraphInstantiate(made, graph, 0);
}
#endif

#ifdef CUDALD_WANTS_cudaGraphExecUpdate
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGraphExecUpdate)(
    cudaGraphExec_t made, cudaGraph_t graph, cudaGraphNode_t *culprit,
    enum cudaGraphExecUpdateResult *result) {
    cudaGraphExecUpdateResultInfo info = {cudaGraphExecUpdateError, 0, 0};
    cudaError_t error = cudaGraphExecUpdate(made, graph, &info);
    if (culprit) *culprit = info.errorNode;
    if (result) *result = info.result;
    return error;
}
#endif

#ifdef CUDALD_WANTS_cudaStreamUpdateCaptureDependencies
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaStreamUpdateCaptureDependencies)(
    cudaStream_t stream, cudaGraphNode_t *nodes, size_t count, unsigned flags CUDALD_DEFAULT(0)) {
    return cudaStreamUpdateCaptureDependencies(stream, nodes, 0, count, flags);
}
#endif

#if defined CUDALD_WANTS_cudaGetDriverEntryPoint && !defined __cplusplus
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaGetDriverEntryPoint)(
    const char *name, void **function, unsigned long long flags) {
    return cudaGetDriverEntryPoint(name, function, flags, 0);
}
#endif

#ifdef CUDALD_WANTS_cudaMemcpyBatchAsync
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaMemcpyBatchAsync)(
    void **to, void **from, size_t *sizes, size_t count, struct cudaMemcpyAttributes *attributes,
    size_t *firsts, size_t attribute_count, size_t *failed, cudaStream_t stream) {
    if (failed) *failed = (size_t)-1; /* Which copy failed is no longer known. */
    return cudaMemcpyBatchAsync((void *const *)to, (const void *const *)from, sizes, count,
                                attributes, firsts, attribute_count, stream);
}

#ifdef __cplusplus
/* C++ also had two forms for pointers to any type. The second takes the same attributes for all copies. */
template <class To, class From>
static inline cudaError_t cudaMemcpyBatchAsync(
    To **to, From **from, size_t *sizes, size_t count, cudaMemcpyAttributes *attributes, size_t *firsts,
    size_t attribute_count, size_t *failed, cudaStream_t stream) {
    if (failed) *failed = (size_t)-1;
    return cudaMemcpyBatchAsync((void *const *)to, (const void *const *)from, sizes, count,
                                attributes, firsts, attribute_count, stream);
}

template <class To, class From>
static inline cudaError_t cudaMemcpyBatchAsync(
    To **to, From **from, size_t *sizes, size_t count, cudaMemcpyAttributes attributes, size_t *failed,
    cudaStream_t stream) {
    size_t first = 0;
    return cudaMemcpyBatchAsync(to, from, sizes, count, &attributes, &first, 1, failed, stream);
}
#endif
#endif

#ifdef CUDALD_WANTS_cudaMemcpy3DBatchAsync
CUDALD_OVERLOAD cudaError_t CUDALD_OLD(cudaMemcpy3DBatchAsync)(
    size_t count, struct cudaMemcpy3DBatchOp *copies, size_t *failed, unsigned long long flags,
    cudaStream_t stream) {
    if (failed) *failed = (size_t)-1; /* Which copy failed is no longer known. */
    return cudaMemcpy3DBatchAsync(count, copies, flags, stream);
}
#endif

#if defined CUDALD_WANTS_cudaStreamGetCaptureInfo || \
    defined CUDALD_WANTS_cudaStreamGetCaptureInfo_v2
CUDALD_FUNCTION cudaError_t cudald_capture_info(
    cudaStream_t stream, enum cudaStreamCaptureStatus *status,
    unsigned long long *id CUDALD_DEFAULT(0), cudaGraph_t *graph CUDALD_DEFAULT(0),
    const cudaGraphNode_t **nodes CUDALD_DEFAULT(0), size_t *count CUDALD_DEFAULT(0)) {
#if CUDART_VERSION >= 13000
    return cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, 0, count);
#else
    return cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, count);
#endif
}
#endif

#ifdef CUDALD_WANTS_cudaStreamGetCaptureInfo_v2
#define cudaStreamGetCaptureInfo_v2 cudald_capture_info
#endif

/* The function took three parameters in CUDA 11, and six in CUDA 12. */
#if defined CUDALD_WANTS_cudaStreamGetCaptureInfo && defined __cplusplus && \
    CUDART_VERSION >= 13000
CUDALD_OVERLOAD cudaError_t cudaStreamGetCaptureInfo(
    cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
    cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count) {
    return cudald_capture_info(stream, status, id, graph, nodes, count);
}
#endif
#if defined CUDALD_WANTS_cudaStreamGetCaptureInfo && !defined __cplusplus
#define cudald_old_cudaStreamGetCaptureInfo(...) \
    CUDALD_FIRST_SIX(cudald_capture_info, __VA_ARGS__, 0, 0, 0, 0)
#endif

#include "runtime_c_names.h"
