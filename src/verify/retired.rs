//! Functions of NVIDIA's libraries that are gone, with their library or from it.

use crate::diagnostic::{Finding, Kind};
use crate::legacy::removed_calls;
use crate::legacy::retired_libraries::{Origin, Retired};
use crate::text::{os, shown};
use crate::toolkit::Toolkit;

/// For a name that the source or object `by` misses.
pub fn call(by: &str, name: &str, toolkit: &Toolkit) -> Option<Finding> {
    let removed = removed_calls::lookup(name)?;
    let since = removed.since;
    if toolkit.version()?.major < since || toolkit.exporter(name.as_bytes()).is_some() {
        return None;
    }
    let message = format!("{by} uses `{name}`, which was removed in CUDA {since}");
    Some(Finding::error(Kind::RemovedCudaApi, message).help(format!(
        "{}; to keep the source as it is, set CUDA_HOME to a toolkit older than CUDA {since}",
        removed.advice
    )))
}

pub fn library_function(by: &str, name: &str) -> Option<Finding> {
    let library = Retired::that_had(name)?;
    let kind = match library.origin {
        Origin::Toolkit => Kind::RemovedCudaApi,
        Origin::SampleKit => Kind::SampleKit,
    };
    let message = format!(
        "{by} needs `{name}` of lib{}, which this toolkit does not have",
        library.name()
    );
    Some(Finding::error(kind, message).help(library.advice))
}

/// For a function that device code in `by` misses.
pub fn cublas_in_a_kernel(by: &str, function: &[u8]) -> Option<Finding> {
    if !function.starts_with(b"cublas") {
        return None;
    }
    let message = format!(
        "device code in {by} calls `{}`, but cuBLAS has had no device library since CUDA 10",
        shown(os(function))
    );
    Some(Finding::error(Kind::RemovedCudaApi, message).help(
        "end the kernel there and make the call from the host; for many small matrices, take a \
         batched call such as cublasSgemmBatched",
    ))
}
