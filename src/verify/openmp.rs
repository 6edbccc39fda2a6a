//! Explains undefined symbols of OpenMP's runtime.

use super::mangling::readable;
use super::missing::Missing;
use crate::diagnostic::{Finding, Kind, without_editing};

/// Explains a missing function of `omp.h` in a link whose objects hold no parallel region. Adding
/// libgomp would give a program that links but runs on one thread.
pub fn compiled_without_flag(missing: &Missing) -> Option<Finding> {
    if !missing.name.starts_with(b"omp_") {
        return None;
    }
    let message = format!(
        "{} calls `{}`, but seems to be compiled without -fopenmp",
        missing.by,
        readable(missing.name)
    );
    let why = "no object holds a parallel region; with -lgomp alone, `#pragma omp` is ignored and \
               one thread runs";
    let help = format!(
        "compile and link with -fopenmp (under nvcc: -Xcompiler -fopenmp); {}",
        without_editing("-fopenmp")
    );
    Some(
        Finding::error(Kind::NeedsOpenmp, message)
            .because(why)
            .help(help),
    )
}
