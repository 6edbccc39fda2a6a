/* The driver's functions with the parameters that they had before CUDA 3.2, 12 or 13. */

#if defined CUDALD_WANTS_cuMemAdvise || defined CUDALD_WANTS_cuMemPrefetchAsync
CUDALD_FUNCTION CUmemLocation cudald_driver_location(CUdevice device) {
    CUmemLocation location;
    location.type =
        device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE;
    location.id = device == CU_DEVICE_CPU ? 0 : device;
    return location;
}
#endif

#ifdef CUDALD_WANTS_cuMemAdvise
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuMemAdvise)(
    CUdeviceptr memory, size_t size, CUmem_advise advice, CUdevice device) {
    /* These kinds of advice ignored the device, so callers passed any value. */
    if (advice == CU_MEM_ADVISE_SET_READ_MOSTLY || advice == CU_MEM_ADVISE_UNSET_READ_MOSTLY ||
        advice == CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION)
        device = CU_DEVICE_CPU;
    return cuMemAdvise(memory, size, advice, cudald_driver_location(device));
}
#endif

#ifdef CUDALD_WANTS_cuMemPrefetchAsync
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuMemPrefetchAsync)(
    CUdeviceptr memory, size_t size, CUdevice device, CUstream stream) {
    return cuMemPrefetchAsync(memory, size, cudald_driver_location(device), 0, stream);
}
#endif

/* Sizes once had 32 bits. A size that does not fit becomes the largest one that does. */
CUDALD_FUNCTION void cudald_narrow(unsigned *to, size_t size) {
    if (to) *to = size > ~0u ? ~0u : (unsigned)size;
}

#ifdef CUDALD_WANTS_cuMemGetInfo
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuMemGetInfo)(unsigned *unused, unsigned *total) {
    size_t wide_unused = 0, wide_total = 0;
    CUresult result = cuMemGetInfo(&wide_unused, &wide_total);
    cudald_narrow(unused, wide_unused);
    cudald_narrow(total, wide_total);
    return result;
}
#endif

#ifdef CUDALD_WANTS_cuDeviceTotalMem
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuDeviceTotalMem)(unsigned *total, CUdevice device) {
    size_t wide = 0;
    CUresult result = cuDeviceTotalMem(&wide, device);
    cudald_narrow(total, wide);
    return result;
}
#endif

#ifdef CUDALD_WANTS_cuMemAllocPitch
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuMemAllocPitch)(
    CUdeviceptr *memory, unsigned *pitch, unsigned width, unsigned height, unsigned element) {
    size_t wide = 0;
    CUresult result = cuMemAllocPitch(memory, &wide, width, height, element);
    cudald_narrow(pitch, wide);
    return result;
}
#endif

#ifdef CUDALD_WANTS_cuModuleGetGlobal
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuModuleGetGlobal)(
    CUdeviceptr *memory, unsigned *size, CUmodule module, const char *name) {
    size_t wide = 0;
    CUresult result = cuModuleGetGlobal(memory, &wide, module, name);
    cudald_narrow(size, wide);
    return result;
}
#endif

#ifdef CUDALD_WANTS_cuCtxCreate
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuCtxCreate)(
    CUcontext *context, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, 0, flags, device);
}
#endif

#ifdef CUDALD_WANTS_cuCtxCreate_v2
CUDALD_FUNCTION CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    return cuCtxCreate(context, 0, flags, device);
}
#endif

#ifdef CUDALD_WANTS_cuCtxCreate_v3
CUDALD_FUNCTION CUresult cuCtxCreate_v3(
    CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
    CUdevice device) {
    CUctxCreateParams parameters = {affinities, count, 0};
    return cuCtxCreate(context, &parameters, flags, device);
}
#endif

#ifdef CUDALD_WANTS_cuGraphAddDependencies
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphAddDependencies)(
    CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    return cuGraphAddDependencies(graph, from, to, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cuGraphRemoveDependencies
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphRemoveDependencies)(
    CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count) {
    return cuGraphRemoveDependencies(graph, from, to, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cuGraphGetEdges
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphGetEdges)(
    CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count) {
    return cuGraphGetEdges(graph, from, to, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cuGraphNodeGetDependencies
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphNodeGetDependencies)(
    CUgraphNode node, CUgraphNode *found, size_t *count) {
    return cuGraphNodeGetDependencies(node, found, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cuGraphNodeGetDependentNodes
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphNodeGetDependentNodes)(
    CUgraphNode node, CUgraphNode *found, size_t *count) {
    return cuGraphNodeGetDependentNodes(node, found, 0, count);
}
#endif

#ifdef CUDALD_WANTS_cuGraphAddNode
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphAddNode)(
    CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
    CUgraphNodeParams *what) {
    return cuGraphAddNode(node, graph, after, 0, count, what);
}
#endif

#ifdef CUDALD_WANTS_cuGraphInstantiate
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphInstantiate)(
    CUgraphExec *made, CUgraph graph, CUgraphNode *culprit, char *log, size_t size) {
    if (culprit) *culprit = 0;
    if (log && size) *log = 0;
    return cuGraphInstantiate(made, graph, 0);
}
#endif

#ifdef CUDALD_WANTS_cuGraphExecUpdate
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGraphExecUpdate)(
    CUgraphExec made, CUgraph graph, CUgraphNode *culprit, CUgraphExecUpdateResult *result) {
    CUgraphExecUpdateResultInfo info = {CU_GRAPH_EXEC_UPDATE_ERROR, 0, 0};
    CUresult error = cuGraphExecUpdate(made, graph, &info);
    if (culprit) *culprit = info.errorNode;
    if (result) *result = info.result;
    return error;
}
#endif

#ifdef CUDALD_WANTS_cuStreamUpdateCaptureDependencies
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuStreamUpdateCaptureDependencies)(
    CUstream stream, CUgraphNode *nodes, size_t count, unsigned flags) {
    return cuStreamUpdateCaptureDependencies(stream, nodes, 0, count, flags);
}
#endif

#ifdef CUDALD_WANTS_cuGetProcAddress
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuGetProcAddress)(
    const char *name, void **function, int version, cuuint64_t flags) {
    CUresult error = cuGetProcAddress(name, function, version, flags, 0);
    return error == CUDA_SUCCESS && !*function ? CUDA_ERROR_NOT_FOUND : error;
}
#endif

#ifdef CUDALD_WANTS_cuMemcpyBatchAsync
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuMemcpyBatchAsync)(
    CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *attributes,
    size_t *firsts, size_t attribute_count, size_t *failed, CUstream stream) {
    if (failed) *failed = (size_t)-1; /* Which copy failed is no longer known. */
    return cuMemcpyBatchAsync(to, from, sizes, count, attributes, firsts, attribute_count, stream);
}
#endif

#ifdef CUDALD_WANTS_cuMemcpy3DBatchAsync
CUDALD_OVERLOAD CUresult CUDALD_OLD(cuMemcpy3DBatchAsync)(
    size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed, unsigned long long flags,
    CUstream stream) {
    if (failed) *failed = (size_t)-1; /* Which copy failed is no longer known. */
    return cuMemcpy3DBatchAsync(count, copies, flags, stream);
}
#endif

/* The function took three parameters in CUDA 11, and six in CUDA 12. */
#if defined CUDALD_WANTS_cuStreamGetCaptureInfo || defined CUDALD_WANTS_cuStreamGetCaptureInfo_v2
CUDALD_FUNCTION CUresult cudald_driver_capture_info(
    CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
    CUgraph *graph CUDALD_DEFAULT(0), const CUgraphNode **nodes CUDALD_DEFAULT(0),
    size_t *count CUDALD_DEFAULT(0)) {
#if CUDA_VERSION >= 13000
    return cuStreamGetCaptureInfo(stream, status, id, graph, nodes, 0, count);
#else
    return cuStreamGetCaptureInfo(stream, status, id, graph, nodes, count);
#endif
}
#endif

#ifdef CUDALD_WANTS_cuStreamGetCaptureInfo_v2
#define cuStreamGetCaptureInfo_v2 cudald_driver_capture_info
#endif

#if defined CUDALD_WANTS_cuStreamGetCaptureInfo && defined __cplusplus
CUDALD_OVERLOAD CUresult cuStreamGetCaptureInfo(
    CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id) {
    return cudald_driver_capture_info(stream, status, id);
}
#endif
#if defined CUDALD_WANTS_cuStreamGetCaptureInfo && defined __cplusplus && CUDA_VERSION >= 13000
CUDALD_OVERLOAD CUresult cuStreamGetCaptureInfo(
    CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
    const CUgraphNode **nodes, size_t *count) {
    return cudald_driver_capture_info(stream, status, id, graph, nodes, count);
}
#endif
#if defined CUDALD_WANTS_cuStreamGetCaptureInfo && !defined __cplusplus
#define cudald_old_cuStreamGetCaptureInfo(...) \
    CUDALD_FIRST_SIX(cudald_driver_capture_info, __VA_ARGS__, 0, 0, 0, 0)
#endif

#include "driver_c_names.h"
