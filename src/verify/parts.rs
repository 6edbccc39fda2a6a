//! Reports parts such as cuBLAS that a build needs and the toolkit lacks.

use std::ffi::OsStr;

use crate::args::linker::Linkage;
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Kind};
use crate::text::{os, shown};
use crate::toolkit::{Toolkit, supplier};

pub fn lacking(part: &'static Part, wanted: &str, toolkit: &Toolkit) -> Finding {
    let message = format!("{wanted} belongs to {}, which is not installed", part.title);
    Finding::error(Kind::MissingToolkitPart, message)
        .evidence([format!("the toolkit: {}", toolkit.title())])
        .help(supplier::advice(toolkit, part))
}

/// Explains a header that nvcc or the host compiler has not found.
pub fn missing_header(header: &str, toolkit: &Toolkit) -> Option<Finding> {
    let part = Part::with_header(header.as_bytes())?;
    (!toolkit.has_part(part)).then(|| lacking(part, &shown(header), toolkit))
}

/// Explains a `-lNAME` that the linker has not found.
pub fn missing_library(name: &OsStr, toolkit: &Toolkit) -> Option<Finding> {
    let name = name.to_str()?;
    let part = Part::with_library(name.as_bytes())?;
    let help = match (part.is_installable(), name.strip_suffix("_static")) {
        (true, _) if !toolkit.has_part(part) => supplier::advice(toolkit, part),
        (true, Some(shared)) => {
            let instead = format!("link the shared library with -l{shared}");
            match supplier::advice_for_static(toolkit, part) {
                Some(advice) => format!("{advice}, or {instead}"),
                None => instead,
            }
        }
        _ if toolkit.library(name, Linkage::PreferShared).is_none() => {
            format!(
                "install NVIDIA's package of {name} for this CUDA version, or name the folder \
                 that has it with -L"
            )
        }
        _ => return None,
    };
    let message = format!(
        "-l{} is one of NVIDIA's libraries, but {} lacks it",
        shown(name),
        toolkit.title()
    );
    Some(Finding::error(Kind::LibraryNotFound, message).help(help))
}

/// Explains a symbol that nothing defines.
pub fn missing_symbol(symbol: &[u8], toolkit: &Toolkit) -> Option<Finding> {
    let part = Part::with_symbol(symbol)?;
    (!toolkit.has_part(part)).then(|| lacking(part, &format!("`{}`", shown(os(symbol))), toolkit))
}
