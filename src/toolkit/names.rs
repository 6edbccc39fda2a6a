//! Knows which library and symbol names are CUDA's.

use crate::catalogue::Part;
pub use crate::catalogue::libraries as families;
use crate::gpu_arch::Version;
pub use crate::text::{has_prefix_then_capital, library_stem as stem};

pub fn is_toolkit_library(file_name: &[u8]) -> bool {
    Part::with_file(file_name).is_some()
}

/// Whether the library comes with the GPU's driver, so that a build machine may lack it.
pub fn is_driver_library(file_name: &[u8]) -> bool {
    matches!(stem(file_name), b"cuda" | b"nvidia-ml")
}

/// Like `is_driver_library`, but does not take a user's own libcuda.so for the driver.
pub fn is_driver_soname(soname: &[u8]) -> bool {
    is_driver_library(soname) && soname.ends_with(b".so.1")
}

/// Removes the mark that auditwheel gives a library when it copies it into a wheel, as in
/// `libcudart-1a2b3c4d`. `name` must end before `.so`.
pub fn without_wheel_hash(name: &[u8]) -> &[u8] {
    match name.split_at(name.len().saturating_sub(9)) {
        (plain, [b'-', hash @ ..]) if hash.iter().all(u8::is_ascii_hexdigit) => plain,
        _ => name,
    }
}

/// Like `is_toolkit_library`, but also true for a copy that auditwheel has renamed.
pub fn is_toolkit_library_or_copy(file_name: &[u8]) -> bool {
    Part::with_library(without_wheel_hash(stem(file_name))).is_some()
}

pub fn is_cuda_library(file_name: &[u8]) -> bool {
    is_toolkit_library(file_name) || is_driver_library(file_name)
}

/// Returns 13 for libcudart.so.13, and `None` for other libraries.
pub fn cudart_major(soname: &[u8]) -> Option<u32> {
    str::from_utf8(soname.strip_prefix(b"libcudart.so.")?)
        .ok()?
        .parse::<Version>()
        .ok()
        .map(|version| version.major)
}

/// Whether the symbol is one that nvcc generates and no user writes.
pub fn is_internal_symbol(symbol: &[u8]) -> bool {
    symbol.starts_with(b"__cuda") || symbol.starts_with(crate::binary::WRAPPER_PREFIX)
}

/// Whether the symbol is spelled like the runtime's functions. Users' own functions often are too.
pub fn is_spelled_like_cudart(symbol: &[u8]) -> bool {
    has_prefix_then_capital(symbol, "cuda")
}

/// Whether the symbol is worth looking up in the toolkit's libraries.
pub fn may_be_toolkit_symbol(symbol: &[u8]) -> bool {
    ["cu", "__cuda", "__fatbinwrap", "nv", "__nv", "npp", "nccl"]
        .iter()
        .any(|prefix| symbol.starts_with(prefix.as_bytes()))
}

/// Returns the driver library whose functions are spelled like `symbol`, as a name for `-l`.
pub fn driver_library_for(symbol: &[u8]) -> Option<&'static str> {
    [("cu", "cuda"), ("nvml", "nvidia-ml")]
        .into_iter()
        .find(|(prefix, _)| has_prefix_then_capital(symbol, prefix))
        .map(|(_, name)| name)
}
