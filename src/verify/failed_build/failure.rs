//! Describes a step of a build that has failed.

use std::path::Path;

use crate::args::{Invocation, Role};
use crate::config::Settings;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::build_tools::Problem;

const LONGEST_ERROR: usize = 240;

/// A step of a build that has failed.
pub struct Failure<'a> {
    /// Names the step, as in `the compile of a.c`.
    pub step: String,
    /// The step's first error. It is empty if the step has printed none.
    pub error: &'a str,
    /// Only a compile or a link has a compiler line.
    pub line: Option<&'a Invocation>,
    /// Relative paths in the error start from this folder.
    pub folder: &'a Path,
    pub settings: &'a Settings,
}

impl Failure<'_> {
    pub fn message(&self) -> String {
        let error = String::from_iter(self.error.chars().take(LONGEST_ERROR));
        match error.is_empty() {
            true => format!("{} failed", self.step),
            false => format!("{} failed: {error}", self.step),
        }
    }

    pub(super) fn error(&self, kind: Kind) -> Finding {
        Finding::error(kind, self.message())
    }

    pub(super) fn problem(&self) -> Option<Problem> {
        Problem::of(self.error)
    }

    pub(super) fn include_folders(&self) -> impl Iterator<Item = &Path> {
        let roles = [Role::IncludeDir, Role::SystemIncludeDir];
        let args = self
            .line
            .into_iter()
            .flat_map(move |line| roles.map(|it| line.with_role(it)));
        args.flatten().map(|arg| Path::new(&arg.value))
    }
}
