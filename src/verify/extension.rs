//! Checks Python extension modules, which find some of their symbols in the interpreter.

use std::path::Path;

use super::missing::Missing;
use crate::binary::Linked;
use crate::diagnostic::{Finding, Kind};
use crate::loader::{Graph, Loader};
use crate::python::Torch;
use crate::python::nvidia::Wheel;
use crate::text::{file_name, pasteable, shown};
use crate::toolkit::Toolkit;

/// Without these options, pip would keep the installed copy, fetch the same wheel again, or build
/// against another torch in isolation.
pub const REBUILD: &str = "build the package again from its source: cudald run pip install \
    --no-build-isolation --no-deps --no-cache-dir --force-reinstall --no-binary :all: PACKAGE";

pub fn is_extension(path: &Path, file: &Linked) -> bool {
    let module = file_name(path).split(|&byte| byte == b'.').next();
    let has_an_entry = || file.exports().any(|one| one.name.starts_with(b"PyInit_"));
    !file.is_program
        && (file.defines(&[b"PyInit_", module.unwrap_or_default()].concat())
            || (file.imports().any(|import| is_pythons(import.name)) && has_an_entry()))
}

/// Whether the file is a library that Python opens for the operators that it registers with torch.
/// Like an extension module, such a library must bring all that it needs.
pub fn registers_operators(file: &Linked) -> bool {
    let is_registration = |name: &[u8]| {
        name.starts_with(b"_ZN5torch7LibraryC") || name.starts_with(b"aoti_torch_library_init")
    };
    !file.is_program && file.imports().any(|import| is_registration(import.name))
}

fn is_pythons(symbol: &[u8]) -> bool {
    symbol.starts_with(b"Py") || symbol.starts_with(b"_Py")
}

/// Removes from `missing`, and returns, what every Python provides: its own symbols and those of
/// libc and libm.
pub fn take_pythons<'a>(
    missing: &mut Vec<Missing<'a>>,
    graph: &Graph,
    loader: &Loader,
) -> Vec<Missing<'a>> {
    let find = |name: &'static [u8]| loader.search(graph, graph.root, name).flatten().next();
    let always_loaded = [find(b"libm.so.6"), find(b"libc.so.6")];
    let is_provided = |one: &mut Missing| {
        let mut libraries = always_loaded.iter().flatten();
        is_pythons(one.name) || libraries.any(|it| it.file.defines(one.name))
    };
    missing.extract_if(.., is_provided).collect()
}

/// Explains a missing symbol in one of torch's namespaces. The file was probably built for another
/// torch.
pub fn of_another_torch(missing: &Missing, torch: &Torch) -> Option<Finding> {
    if !is_torchs(missing.name) {
        return None;
    }
    let rest = format!("which {} does not have", torch.title());
    let help = format!("it was built for another torch; {REBUILD}");
    Some(missing.error(Kind::TorchMismatch, rest).help(help))
}

pub fn is_torchs(symbol: &[u8]) -> bool {
    // These prefixes mark a function, a const method, a vtable and type information.
    const KINDS: [&str; 4] = ["_ZN", "_ZNK", "_ZTVN", "_ZTIN"];
    const NAMESPACES: [&str; 5] = ["2at", "3c10", "4c10d", "6caffe2", "5torch"];
    let starts = |name: &[u8], start: &str| name.starts_with(start.as_bytes());
    let mut nested = KINDS
        .iter()
        .filter_map(|kind| symbol.strip_prefix(kind.as_bytes()));
    nested.any(|name| NAMESPACES.iter().any(|namespace| starts(name, namespace)))
        || starts(symbol, "aoti_torch_")
        || starts(symbol, "THP")
}

/// Explains a symbol that the toolkit has, but that the Python environment's copy of the library
/// lacks.
pub fn in_newer_wheel(missing: &Missing, toolkit: &Toolkit) -> Option<Finding> {
    let library = toolkit.wheel_without(missing.name)?;
    let version = toolkit.version()?;
    let wheel = Wheel::with_library(file_name(&library), version.major)?;
    let rest = format!("which the Python environment's {} lacks", shown(&library));
    let finding = missing.error(Kind::WheelTooOld, rest).because(format!(
        "{} has it, but the environment's copy is the one that Python's packages load",
        toolkit.title()
    ));
    Some(finding.help(format!(
        "build with the toolkit of that wheel's release, or run `pip install --upgrade {}`; \
         for a program that Python does not load, set CUDALD_PYTHON_WHEELS=0",
        pasteable(wheel.requirement())
    )))
}
