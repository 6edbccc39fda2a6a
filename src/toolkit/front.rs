//! Puts a toolkit's CUDA headers ahead of another toolkit's in a system folder, while its other
//! headers, such as `CL/`, stay last.

use std::path::{Path, PathBuf};

use super::selection;
use crate::catalogue::PARTS;

fn is_cudas(name: &[u8]) -> bool {
    PARTS.iter().any(|part| part.owns_header(name))
}

pub fn holds_cuda_headers(folder: &Path) -> bool {
    ["cuda.h", "cuda_runtime_api.h"]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// Returns the folders to search before the system's, for a toolkit with these header folders.
pub fn folders(header_dirs: &[PathBuf]) -> Vec<PathBuf> {
    let selected = selection::folder("cuda-headers", header_dirs)
        .and_then(|folder| selection::update(&folder, header_dirs, is_cudas).map(|()| folder));
    // If the symlinks cannot be written, the whole folders go first, because the wrong CL/cl.h does
    // less harm than the wrong cuda.h.
    selected.map_or_else(|_| header_dirs.to_vec(), |folder| vec![folder])
}
