//! Stubs to link against in place of the driver's libraries, for toolkits that come without them.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Toolkit, names};
use crate::exec::Command;

/// `CUDA_ERROR_STUB_LIBRARY`, which NVIDIA's stub returns too.
const STUB_ERROR: u32 = 34;

/// Returns the functions that the toolkit's headers declare for `library`, which is a name for
/// `-l`.
pub fn functions(toolkit: &Toolkit, library: &str) -> BTreeSet<String> {
    let (headers, mark): (&[&str], _) = match library {
        "cuda" => (
            &[
                "cuda.h",
                "cudaGL.h",
                "cudaEGL.h",
                "cudaVDPAU.h",
                "cudaProfiler.h",
            ],
            "CUDAAPI",
        ),
        _ => (&["nvml.h"], "DECLDIR"),
    };
    let paths = toolkit
        .include_dirs
        .iter()
        .flat_map(|folder| headers.iter().map(|header| folder.join(header)));
    let mut functions = BTreeSet::new();
    for bytes in paths.flat_map(|path| crate::binary::load(&path)) {
        // A few declarations have the function's name on the next line.
        let text =
            String::from_utf8_lossy(bytes).replace(&format!("{mark}\n"), &format!("{mark} "));
        let lines = text.lines().map(str::trim_start);
        for line in lines.filter(|line| line.starts_with("#define") || line.contains(mark)) {
            let words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in
                words.filter(|word| names::driver_library_for(word.as_bytes()) == Some(library))
            {
                functions.insert(name.to_owned());
                // These macros pick the per-thread form of a function.
                for suffix in ["ptds", "ptsz"] {
                    if line.contains(&format!("{}({name})", suffix.to_uppercase())) {
                        functions.insert(format!("{name}_{suffix}"));
                    }
                }
            }
        }
    }
    functions
}

/// Returns C source that defines each of these functions to return an error.
pub fn source(functions: &BTreeSet<String>) -> String {
    let alias = |name| format!("int {name}(void) __attribute__((alias(\"stub\")));\n");
    let aliases: String = functions.iter().map(alias).collect();
    format!("static int stub(void) {{ return {STUB_ERROR}; }}\n{aliases}")
}

/// Completes a host compiler's command so that it builds the stub.
pub fn build_command(
    mut compiler: Command,
    library: &str,
    source: &Path,
    output: &Path,
) -> Command {
    compiler.args(["-shared", "-fPIC", "-nostdlib", "-w"]);
    compiler.arg(format!("-Wl,-soname,lib{library}.so.1"));
    compiler.args(["-x", "c"]).arg(source).arg("-o").arg(output);
    compiler.because(format!(
        "this toolkit has no lib{library} to link against, so a stub is built"
    ));
    compiler
}
