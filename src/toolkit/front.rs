//! Puts a toolkit's CUDA headers ahead of another toolkit's in a system folder, while its other
//! headers, such as `CL/`, stay last.

use std::path::{Path, PathBuf};

use super::selection;

/// How the names of CUDA's own headers and folders start.
#[rustfmt::skip]
const CUDA_NAMES: &[&str] = &["cuda", "cub", "cuComplex", "cudnn", "cufft", "cufile", "cupti",
    "curand", "cusolver", "cusparse", "cutensor", "nccl", "npp", "nv", "thrust", "crt", "sm_",
    "cooperative_groups", "device_", "driver_", "surface_", "texture_", "vector_", "fatbinary",
    "builtin_types.h", "channel_descriptor.h", "common_functions.h", "host_config.h",
    "host_defines.h", "library_types.h", "math_constants.h", "math_functions.h", "mma.h"];

fn is_cudas(name: &[u8]) -> bool {
    CUDA_NAMES
        .iter()
        .any(|start| name.starts_with(start.as_bytes()))
}

pub fn holds_cuda_headers(folder: &Path) -> bool {
    ["cuda.h", "cuda_runtime_api.h"]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// The folders to search before the system's, for a toolkit with these header folders.
pub fn folders(header_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let selected = selection::folder("cuda-headers", header_dirs)
        .and_then(|folder| selection::update(&folder, header_dirs, is_cudas).map(|()| folder));
    // With nowhere to write, a different CL/cl.h is a lesser evil than a different cuda.h.
    selected.map_or_else(|_| header_dirs.to_vec(), |folder| vec![folder])
}
