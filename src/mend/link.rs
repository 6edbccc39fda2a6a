//! Defines what the mends of a link look at, and what they can change.

use std::ffi::OsString;
use std::path::PathBuf;

use super::gate::Request;
use super::rules::{link_mends, source_mends};
use super::{Fix, Mend, Setup};
use crate::diagnostic::Finding;
use crate::host::Family;

/// A link whose objects call functions that nothing defines.
pub struct Link<'a> {
    pub setup: Setup<'a>,
    pub undefined: Vec<&'a str>,
    /// The libraries of the line that do not exist any more, as written after `-l`.
    pub retired_libraries: Vec<&'static str>,
}

impl Link<'_> {
    /// The undefined symbols that the table of removed names has for this word, if there are any.
    pub(super) fn missing(&self, mend: &str) -> Option<Vec<String>> {
        let is_removed = |name: &&&str| self.setup.has_lost(name, mend);
        let names = self.undefined.iter().filter(is_removed);
        Some(Vec::from_iter(names.map(|name| name.to_string()))).filter(|it| !it.is_empty())
    }
}

/// The linker's option for a symbol with which a mended object asks for its wrapper; see wrappers.h.
/// The wrapper refers to the library's function only weakly, which pulls no member of an archive.
pub fn wrap_option(symbol: &[u8]) -> Option<OsString> {
    let name = str::from_utf8(symbol.strip_prefix(b"cudald_wraps_")?).ok()?;
    Some(format!("-Wl,--wrap={name},--undefined={name}").into())
}

/// A source of cudald's that a link gets.
pub struct Definitions {
    pub source: PathBuf,
    pub reason: &'static str,
    /// The note lists these items.
    pub mended: Vec<String>,
}

/// A mend that defines what a build's objects need, which no single source shows.
pub trait BuildMend: Mend {
    /// `fix` gets the files and options for compiling them.
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions>;
}

pub struct FailedLink<'a> {
    pub setup: Setup<'a>,
    pub is_cuda: bool,
    pub is_shared: bool,
    /// The language of the compiler that links.
    pub family: Family,
    /// The libraries that the linker has not found, as written after `-l`.
    pub missing_libraries: Vec<OsString>,
    pub undefined: Vec<&'a str>,
    /// The inputs that the linker has refused because they are not position independent.
    pub fixed_in_position: Vec<String>,
    /// Several C sources define one variable without a value.
    pub has_tentative_variables: bool,
}

/// Records how the mends have changed a link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LinkFix {
    pub added: Vec<OsString>,
    /// These names are spelled as after `-l`.
    pub dropped_libraries: Vec<OsString>,
    pub merges_c_variables: bool,
    pub notes: Vec<String>,
}

/// A mend of a link that has failed.
pub trait LinkMend: Mend {
    /// Changes nothing if the failure does not call for the mend, or if `fix` has it already.
    fn mend(&self, link: &FailedLink, fix: &mut LinkFix);

    /// Whether the mend needs no other sign of the project's age in this link.
    fn needs_no_age(&self, _: &FailedLink) -> bool {
        false
    }
}

impl FailedLink<'_> {
    fn request<T>(&self, mend: &dyn LinkMend, answer: impl FnOnce(&Request) -> T) -> T {
        answer(&Request {
            setup: self.setup,
            uses_cuda: &|| self.is_cuda,
            shows_age: &|| mend.needs_no_age(self),
        })
    }

    fn changed_by(&self, mend: &dyn LinkMend, fix: &LinkFix) -> Option<LinkFix> {
        let mut changed = fix.clone();
        mend.mend(self, &mut changed);
        (changed != *fix).then_some(changed)
    }

    /// Adds the mends that the failure calls for and the gate allows.
    pub fn add_mends(&self, fix: &mut LinkFix) {
        for mend in link_mends() {
            if let Some(changed) = self.changed_by(mend, fix)
                && self.request(mend, |it| it.decide(mend).is_ok())
            {
                *fix = changed;
            }
        }
    }

    /// The finding for the first mend that the failure calls for and the gate withholds.
    pub fn withheld(&self) -> Option<Finding> {
        let mut wanted =
            link_mends().filter(|it| self.changed_by(*it, &LinkFix::default()).is_some());
        wanted.find_map(|mend| self.request(mend, |it| it.withheld(mend)))
    }

    /// The finding for a mend that the gate has withheld from a source, which therefore lacks a
    /// definition.
    pub fn withheld_from_a_source(&self) -> Option<Finding> {
        let request = Request {
            uses_cuda: &|| self.is_cuda,
            ..Request::of_line(self.setup)
        };
        source_mends().find_map(|mend| {
            let mut undefined = self.undefined.iter();
            let symbol = undefined.find(|it| mend.would_define(it, self.setup))?;
            let cause = format!("with the mend, a source would define `{symbol}`");
            Some(request.withheld(mend)?.because(cause))
        })
    }
}
