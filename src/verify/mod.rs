//! The checks. Each works from symbol tables and the loader's model, so it holds for any linker in
//! any locale. `link`, `compile` and `file` put them together for a link, a compile and `cudald
//! check`.

mod choices;
pub mod compile;
mod cuda_symbols;
pub mod device_link;
mod device_link_objects;
mod duplicates;
mod extension;
pub mod failed_build;
pub mod file;
mod forgotten_inputs;
pub mod gpu;
pub mod link;
mod loading;
mod mangling;
mod objects;
mod openmp;
pub mod parts;
mod removed;
mod similar_symbols;
#[cfg(test)]
mod tests;
mod thrust;
pub mod toolkit;
mod undefined_symbols;
pub mod unmended;
mod versions;
mod versions_of_headers;

use crate::diagnostic::{Finding, Kind};

/// An undefined symbol that nothing provides.
#[derive(Clone)]
struct Missing<'a> {
    name: &'a [u8],
    /// The file that needs it.
    by: String,
    by_fortran: bool,
}

impl Missing<'_> {
    /// An error that says who needs the symbol, and goes on with `rest`.
    fn error(&self, kind: Kind, rest: impl std::fmt::Display) -> Finding {
        let name = mangling::readable(self.name);
        Finding::error(kind, format!("{} needs `{name}`, {rest}", self.by))
    }
}
