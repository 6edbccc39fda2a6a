//! An undefined symbol that no file provides.

use std::fmt::Display;

use super::mangling::readable;
use crate::diagnostic::{Finding, Kind};

#[derive(Clone)]
pub struct Missing<'a> {
    pub name: &'a [u8],
    /// The file that needs the symbol.
    pub by: String,
    pub by_fortran: bool,
}

impl Missing<'_> {
    /// Returns an error whose message says who needs the symbol, and continues with `rest`.
    pub fn error(&self, kind: Kind, rest: impl Display) -> Finding {
        let name = readable(self.name);
        Finding::error(kind, format!("{} needs `{name}`, {rest}", self.by))
    }
}
