//! Describes how one source's compile differs from what the line says. Repairs change it.

use std::ffi::{OsStr, OsString};

use crate::mend::Mends;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recipe {
    /// Options after the line's own, in gcc's spelling or nvcc's.
    pub added: Vec<OsString>,
    pub mends: Mends,
    pub environment: Vec<(&'static str, OsString)>,
}

impl Recipe {
    /// Adds an option, and returns false if the recipe has it already.
    pub fn add(&mut self, option: impl AsRef<OsStr>) -> bool {
        let is_new = !self.added.iter().any(|it| it == option.as_ref());
        self.added.extend(is_new.then(|| option.as_ref().into()));
        is_new
    }
}
