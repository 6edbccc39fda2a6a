//! Python extension modules, which find some of their symbols in the interpreter.

use std::path::Path;

use super::Missing;
use crate::binary::Linked;
use crate::loader::{Graph, Loader};
use crate::text::file_name;

pub fn is_extension(path: &Path, file: &Linked) -> bool {
    let module = file_name(path).split(|&byte| byte == b'.').next();
    let has_an_entry = || file.exports().any(|one| one.name.starts_with(b"PyInit_"));
    !file.is_program
        && (file.defines(&[b"PyInit_", module.unwrap_or_default()].concat())
            || (file.imports().any(|import| is_pythons(import.name)) && has_an_entry()))
}

fn is_pythons(symbol: &[u8]) -> bool {
    symbol.starts_with(b"Py") || symbol.starts_with(b"_Py")
}

/// Takes out of `missing` what every Python provides: its own symbols, and those of the libraries
/// that it always has loaded.
pub fn take_pythons(missing: &mut Vec<Missing>, graph: &Graph, loader: &Loader) -> Vec<Missing> {
    let always_loaded: Vec<_> = ["libm.so.6", "libc.so.6"]
        .iter()
        .filter_map(|name| {
            let mut found = loader.search(graph, graph.root, name.as_bytes()).flatten();
            found.next()
        })
        .collect();
    let is_provided = |one: &mut Missing| {
        is_pythons(one.name)
            || always_loaded
                .iter()
                .any(|library| library.file.defines(one.name))
    };
    missing.extract_if(.., is_provided).collect()
}
