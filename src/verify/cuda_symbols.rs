//! Explains undefined symbols that belong to CUDA.

use std::path::Path;

use bstr::ByteSlice;

use super::mangling::{comparison, identifier, is_mangled, qualified_name, readable};
use super::missing::Missing;
use crate::binary::{Linked, MappedFiles, REGISTER_PREFIX, WRAPPER_PREFIX, source_of_module};
use crate::diagnostic::{Finding, Kind};
use crate::text::shown;
use crate::toolkit::{Toolkit, names};

/// Explains a missing symbol that certainly belongs to CUDA.
pub fn explain(missing: &Missing, toolkit: Option<&Toolkit>) -> Option<Finding> {
    let (name, by) = (readable(missing.name), &missing.by);
    if let Some(id) = missing.name.strip_prefix(REGISTER_PREFIX) {
        let message = format!(
            "{by} holds relocatable device code from {} that no device link covers",
            source_of_module(id)
        );
        let help = "link it with cudald and without -nodlink, or add the object from `nvcc -dlink`";
        return Some(about_module(Kind::MissingDeviceLink, missing, message).help(help));
    }
    if let Some(id) = missing.name.strip_prefix(WRAPPER_PREFIX) {
        let source = source_of_module(id);
        let help = match id.contains_str("cuda_device_runtime") {
            true => "add -lcudadevrt".to_owned(),
            false => format!(
                "add the object of {source}; if it is there, it has changed, so leave the \
                 device-link object out and cudald makes a new one"
            ),
        };
        let message =
            format!("{by} holds a device link of {source}, whose object is not in the link");
        return Some(about_module(Kind::DeviceLinkWithoutModules, missing, message).help(help));
    }
    if let Some(finding) = super::removed::symbol(by, missing.name, toolkit) {
        return Some(finding);
    }
    let exporter = toolkit.and_then(|toolkit| toolkit.exporter(missing.name));
    let help = match (exporter, toolkit) {
        (Some(library), Some(toolkit)) => format!(
            "link with -l{library}; if the line has that already, it finds an older copy than the \
             one of {}",
            toolkit.title()
        ),
        _ if !names::is_internal_symbol(missing.name) => return None,
        (_, Some(toolkit)) => format!(
            "compile {by} again with {}, which does not have this symbol",
            toolkit.title()
        ),
        (_, None) => {
            "link with -lcudart; no CUDA toolkit was found here, and `cudald toolkit install` \
             gets one"
                .to_owned()
        }
    };
    let message = format!("{by} needs the CUDA symbol `{name}`, and nothing provides it");
    Some(Finding::error(Kind::UndefinedCudaSymbol, message).help(help))
}

fn about_module(kind: Kind, missing: &Missing, message: String) -> Finding {
    Finding::error(kind, message).because(format!("undefined: {}", readable(missing.name)))
}

/// Explains a module that a device-link object needs, and that `library` has device-linked for its
/// own use.
pub fn module_inside(missing: &Missing, library: &Linked, path: &Path) -> Option<Finding> {
    let id = missing.name.strip_prefix(WRAPPER_PREFIX)?;
    library.device().own_modules().find(|it| it.id == id)?;
    let (by, path, source) = (&missing.by, shown(path), source_of_module(id));
    let message =
        format!("{by} holds a device link of {source}, but {path} keeps that module to itself");
    let help = format!(
        "link {path} with -nodlink, so that it leaves its device link to {by}, or leave {by} out"
    );
    Some(about_module(Kind::DeviceLinkWithoutModules, missing, message).help(help))
}

/// Explains a missing symbol that is probably a mistake, although a host program could provide it.
pub fn suspect(missing: &Missing, toolkit: Option<&Toolkit>) -> Option<Finding> {
    if is_mangled(missing.name) {
        return declared_as_cxx(missing, toolkit?);
    }
    if names::is_spelled_like_cudart(missing.name) {
        let rest = match toolkit {
            Some(_) => "which nothing provides; no library of this toolkit has it",
            None => "which nothing provides; no CUDA toolkit was found to look it up in",
        };
        let help =
            "link the object or library that defines it, or the CUDA version that it belongs to";
        return Some(missing.error(Kind::SuspiciousCudaName, rest).help(help));
    }
    let library = names::driver_library_for(missing.name)?;
    let header = if library == "cuda" {
        "cuda.h"
    } else {
        "nvml.h"
    };
    let mapped = MappedFiles::default();
    let text = mapped.load(&toolkit?.include_dirs[0].join(header)).ok()?;
    // The header makes the per-thread names with macros.
    let mut ends = [b"_ptds", b"_ptsz"].into_iter();
    let declared = ends.find_map(|end| missing.name.strip_suffix(end));
    text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')
        .find(|&word| word == declared.unwrap_or(missing.name))?;
    let (name, by) = (readable(missing.name), &missing.by);
    let message = format!("{by} needs the driver function `{name}`, but the driver is not linked");
    Some(
        Finding::warning(Kind::DriverNotLinked, message).help(format!(
            "add -l{library}, unless the program that loads this file has the driver loaded already"
        )),
    )
}

/// Reports that the driver `library` of this link is too old to have a function.
pub fn outdated_driver(missing: &Missing, library: &Path) -> Finding {
    let message = format!(
        "{} needs the driver function `{}`, and {} is too old to have it",
        missing.by,
        readable(missing.name),
        shown(library)
    );
    Finding::warning(Kind::DriverNotLinked, message).help(
        "put the folder of a newer copy, such as this toolkit's `stubs`, first with -L; or \
         compile with the header that belongs to this one",
    )
}

/// Explains a C function of the toolkit that a C++ source has declared without `extern "C"`.
fn declared_as_cxx(missing: &Missing, toolkit: &Toolkit) -> Option<Finding> {
    let plain = identifier(missing.name);
    let is_candidate =
        names::may_be_toolkit_symbol(plain) && qualified_name(missing.name).as_bytes() == plain;
    let library = is_candidate.then(|| toolkit.exporter(plain))??;
    let message = format!(
        "{} calls `{}` as C++, but lib{library} defines it with C linkage",
        missing.by,
        readable(missing.name)
    );
    let finding = Finding::warning(Kind::CallerMissingExternC, message)
        .evidence(comparison(missing.name, plain))
        .help("#include the toolkit's header for it, in place of a declaration of your own");
    Some(finding)
}
