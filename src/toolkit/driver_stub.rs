//! A link-time stand-in for libcuda, for toolkits that come without one.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Toolkit, names};
use crate::binary::Linked;
use crate::exec::Command;

/// `CUDA_ERROR_STUB_LIBRARY`, which NVIDIA's stub returns too.
const STUB_ERROR: u32 = 34;

/// C source that defines every function of the driver's headers.
pub fn source(toolkit: &Toolkit) -> String {
    let mut functions = BTreeSet::new();
    for header in [
        "cuda.h",
        "cudaGL.h",
        "cudaEGL.h",
        "cudaVDPAU.h",
        "cudaProfiler.h",
    ] {
        let text = String::from_utf8_lossy(
            crate::binary::load(&toolkit.include_dirs[0].join(header)).unwrap_or_default(),
        );
        for line in text
            .lines()
            .map(str::trim_start)
            .filter(|line| line.starts_with("#define") || line.contains("CUDAAPI"))
        {
            let words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in
                words.filter(|word| names::driver_library_for(word.as_bytes()) == Some("cuda"))
            {
                functions.insert(name.to_owned());
                // These macros pick the per-thread form of a function.
                let suffixes = ["ptds", "ptsz"]
                    .into_iter()
                    .filter(|suffix| line.contains(&format!("{}({name})", suffix.to_uppercase())));
                functions.extend(suffixes.map(|suffix| format!("{name}_{suffix}")));
            }
        }
    }
    let aliases: String = functions
        .iter()
        .map(|name| format!("int {name}(void) __attribute__((alias(\"stub\")));\n"))
        .collect();
    format!("static int stub(void) {{ return {STUB_ERROR}; }}\n{aliases}")
}

/// Adds to a host compiler's command what builds the stub.
pub fn build_command(mut compiler: Command, source: &Path, output: &Path) -> Command {
    compiler
        .args([
            "-shared",
            "-fPIC",
            "-nostdlib",
            "-w",
            "-Wl,-soname,libcuda.so.1",
            "-x",
            "c",
        ])
        .arg(source)
        .arg("-o")
        .arg(output);
    compiler
        .because("this toolkit has no libcuda to link against, so a stand-in is built from cuda.h");
    compiler
}

/// The real libraries open the GPU's device files; a stub opens nothing.
pub fn is_stub(driver: &Linked) -> bool {
    let is_real = |name: &[u8]| matches!(name, b"ioctl" | b"dlopen" | b"open" | b"open64");
    !driver.imports().any(|import| is_real(import.name))
}
