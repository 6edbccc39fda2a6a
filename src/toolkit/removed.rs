//! Functions that the CUDA runtime once exported.

pub struct Removed {
    /// The first major version without them.
    pub since: u32,
    pub advice: &'static str,
    names: &'static [&'static str],
}

const RECOMPILE: &str = "compile the source again with this toolkit's nvcc and headers";

#[rustfmt::skip]
static REMOVED: &[Removed] = &[
    Removed { since: 10, advice: "compile the source again with this toolkit; a launch written by \
        hand becomes cudaLaunchKernel",
        names: &["cudaConfigureCall", "cudaSetupArgument", "cudaLaunch", "cudaLaunch_ptsz"] },
    Removed { since: 12, advice: "texture and surface references are gone; port the source to \
        cudaCreateTextureObject",
        names: &["cudaBindTexture", "cudaBindTexture2D", "cudaBindTextureToArray",
            "cudaBindTextureToMipmappedArray", "cudaUnbindTexture", "cudaGetTextureAlignmentOffset",
            "cudaGetTextureReference", "cudaBindSurfaceToArray", "cudaGetSurfaceReference",
            "__cudaRegisterTexture", "__cudaRegisterSurface"] },
    Removed { since: 12, advice: "remove the call; profilers are configured from outside",
        names: &["cudaProfilerInitialize"] },
    Removed { since: 13, advice: "call cudaDeviceSynchronize instead, or compile with \
        -DcudaThreadSynchronize=cudaDeviceSynchronize",
        names: &["cudaThreadSynchronize"] },
    Removed { since: 13, advice: "call cudaDeviceReset instead, or compile with \
        -DcudaThreadExit=cudaDeviceReset",
        names: &["cudaThreadExit"] },
    Removed { since: 13, advice: "call the function of the same name with cudaDevice in place \
        of cudaThread",
        names: &["cudaThreadGetCacheConfig", "cudaThreadSetCacheConfig", "cudaThreadGetLimit",
            "cudaThreadSetLimit"] },
    Removed { since: 13, advice: "launch on each device with cudaLaunchCooperativeKernel",
        names: &["cudaLaunchCooperativeKernelMultiDevice"] },
    Removed { since: 13, advice: "remove the call; every supported GPU has doubles",
        names: &["cudaSetDoubleForDevice", "cudaSetDoubleForHost"] },
    Removed { since: 13, advice: RECOMPILE, names: &[
        "cudaEventElapsedTime_v2", "cudaGetDeviceProperties_v2", "cudaGraphAddDependencies_v2",
        "cudaGraphAddNode_v2",
        "cudaGraphGetEdges_v2", "cudaGraphNodeGetDependencies_v2",
        "cudaGraphNodeGetDependentNodes_v2",
        "cudaGraphRemoveDependencies_v2", "cudaMemAdvise_v2", "cudaMemPrefetchAsync_v2",
        "cudaMemPrefetchAsync_v2_ptsz",
        "cudaSignalExternalSemaphoresAsync_v2", "cudaSignalExternalSemaphoresAsync_v2_ptsz",
        "cudaStreamGetCaptureInfo_v2",
        "cudaStreamGetCaptureInfo_v2_ptsz", "cudaStreamGetCaptureInfo_v3",
        "cudaStreamGetCaptureInfo_v3_ptsz",
        "cudaStreamUpdateCaptureDependencies_v2", "cudaStreamUpdateCaptureDependencies_v2_ptsz",
        "cudaWaitExternalSemaphoresAsync_v2", "cudaWaitExternalSemaphoresAsync_v2_ptsz"] },
];

pub fn lookup(symbol: &[u8]) -> Option<&'static Removed> {
    REMOVED
        .iter()
        .find(|removed| removed.names.iter().any(|name| name.as_bytes() == symbol))
}
