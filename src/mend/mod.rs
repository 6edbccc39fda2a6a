//! Mends for code that was written for older tools. Each mend is a folder under `rules`, and the gate
//! decides whether it applies. Nothing here starts a process or writes a file.

mod about;
mod case;
mod declarations;
mod editor;
mod edits;
mod fix;
pub mod gate;
mod link;
pub mod manual;
mod markers;
mod mends;
mod places;
#[cfg(test)]
mod recorded;
pub mod rules;
mod supplied;
mod tables;
mod text;

use std::collections::BTreeSet;
use std::ffi::OsString;

pub(crate) use about::about;
pub use about::{About, Class, Mend, Scope};
pub use case::{Case, Pass, Preprocessor, Setup};
use editor::Editor;
use edits::would_edit;
pub use edits::{EditedFile, Edits};
pub use fix::Fix;
pub use link::{BuildMend, Definitions, FailedLink, Link, LinkFix, LinkMend, wrap_option};
pub use mends::{Choices, Mends};
pub use text::Text;

use crate::args::Invocation;
use crate::diagnostic::Finding;
use crate::inspect::lexer;
use crate::inspect::messages::Symptom;
use crate::inspect::project::Era;

/// A mend's subjects are the things that it is applied to, such as names, headers or a dialect.
pub type Subjects = BTreeSet<String>;
/// The subjects that some evidence calls for. An empty list means that the mend does not apply.
pub type Found = Vec<String>;

/// Returns the answer of a mend that either applies or does not, and needs no list of names.
pub fn only_if(applies: bool) -> Found {
    Vec::from_iter(applies.then(String::new))
}

/// A mend of one source's compile. The methods from `in_line` to `as_last_resort` say what shows the fault. They only
/// report evidence: the gate decides whether the mend applies.
pub trait SourceMend: Mend {
    /// Whether the mend is also asked about Fortran, beside C, C++ and CUDA.
    fn is_for_fortran(&self) -> bool {
        false
    }

    /// Finds what the line, the settings and the project's age call for by themselves.
    fn in_line(&self, _: &Case) -> Found {
        Found::new()
    }

    /// Whether the preprocessor is worth asking before the first compile, for `in_text`. Every line
    /// pays for this answer.
    fn is_hinted(&self, _: &Case) -> bool {
        false
    }

    /// Finds what cannot compile, or cannot work, by the text alone. Knowing that saves a failed compile.
    fn in_text(&self, _: &Case, _: &Text) -> Found {
        Found::new()
    }

    /// Finds what the mend would supply if the headers that this text includes were missing, and what
    /// changes nothing if they are there. With that, the first run of the preprocessor gets through.
    fn offers(&self, _: &Case, _written: &Text) -> Found {
        Found::new()
    }

    fn in_errors(&self, _: &Case) -> Found {
        Found::new()
    }

    /// Finds what a compile has let through, and would fail when it runs.
    fn in_output(&self, _: &Case) -> Found {
        Found::new()
    }

    /// Finds what a source that needs another mend would probably fail on next.
    fn likely(&self, _: &Case, _: &Text) -> Found {
        Found::new()
    }

    /// Finds what is worth a try for a failure that nothing else answers.
    fn as_last_resort(&self, _: &Case) -> Found {
        Found::new()
    }

    /// Whether the fault itself shows that the source is old, so that a lenient mend needs no other
    /// sign of the project's age.
    fn shows_age(&self, _: &Case) -> bool {
        false
    }

    /// Whether the mend would have made a source define this symbol, which a link misses.
    fn would_define(&self, _symbol: &str, _: Setup) -> bool {
        false
    }

    /// Whether a failure is this mend's own doing. The mend is then withdrawn for good.
    fn is_to_blame(&self, _: &Case) -> bool {
        false
    }

    /// Whether `is_to_blame` must also see the warnings of a compile that has worked.
    fn needs_warnings(&self) -> bool {
        false
    }

    /// Whether a failure that nothing else answers may be this mend's doing.
    fn is_suspect(&self, _: &Case) -> bool {
        false
    }

    /// Records the choices that other mends depend on.
    fn choose(&self, _: &Subjects, _: &mut Choices) {}

    fn fix(&self, _: &Subjects, _: Setup, _: &mut Fix) {}

    /// Says which file `edit` works on.
    fn edited_file(&self) -> EditedFile {
        EditedFile::Preprocessed
    }

    /// Edits that file, if `fix` has asked for it.
    fn edit(&self, _: &Subjects, _: &mut Editor) {}

    /// Returns what the note lists. The text names no source, so that a build prints it once.
    fn note(&self, subjects: &Subjects) -> Vec<String> {
        subjects.iter().cloned().collect()
    }

    /// Whether each subject is a name of the source, so that the note can give its places. That goes
    /// without saying for the names in the table of removed names.
    fn has_names_as_subjects(&self) -> bool {
        false
    }

    /// The tokens that need the mend, where neither a subject's name nor an edit shows them.
    fn tokens(&self, _subject: &str, _: &Text) -> Vec<usize> {
        Vec::new()
    }

    /// Returns what a maintainer would write for one subject.
    fn port(&self, _subject: &str) -> String {
        self.about().port.into()
    }

    /// Reports what stays wrong after the last compile, whether the mend was applied or not.
    fn findings(&self, _: &Case) -> Vec<Finding> {
        Vec::new()
    }
}

pub struct WrittenLine<'a> {
    pub line: &'a Invocation,
    /// The answer may cost a run of the compiler.
    pub builds_for_arm: &'a dyn Fn() -> bool,
}

/// A mend of the command line itself, before anything runs.
pub trait LineMend: Mend {
    /// The new words of the line and the note for them, if the line needs the mend.
    fn rewritten(&self, written: &WrittenLine) -> Option<(Vec<OsString>, String)>;
}

pub fn is_hinted(case: &Case) -> bool {
    case.source_mends().any(|mend| mend.is_hinted(case))
}

pub fn findings(case: &Case) -> Vec<Finding> {
    case.source_mends()
        .flat_map(|mend| mend.findings(case))
        .collect()
}
