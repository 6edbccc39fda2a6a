//! Tells the user about one line: notes, and findings at the level that the settings ask for.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use crate::args::Invocation;
use crate::config::Verify;
use crate::diagnostic::{self, Finding, Kind, MendedPlace, Note, Severity, build_log, report};
use crate::error::{Error, Result};
use crate::exec::Outcome;
use crate::inspect::purpose::Purpose;
use crate::paths::resolved;
use crate::plan::Policy;
use crate::plan::route::{Reader, reader_of};
use crate::text::{list, shown};
use crate::verify::failed_build::Failure;
use crate::whole_build::failures;

pub struct Reporter<'a> {
    policy: &'a Policy,
    line: &'a Invocation,
    told: RefCell<FxHashSet<Note>>,
    /// The latest findings hold an error.
    has_cause: Cell<bool>,
    has_failed: Cell<bool>,
}

impl<'a> Reporter<'a> {
    pub fn new(policy: &'a Policy, line: &'a Invocation) -> Self {
        Reporter {
            policy,
            line,
            told: RefCell::default(),
            has_cause: Cell::default(),
            has_failed: Cell::default(),
        }
    }

    /// Prints notes about changes to what the user wrote, each only once.
    pub fn notes(&self, notes: impl IntoIterator<Item = impl Into<Note>>) {
        for note in notes.into_iter().map(Into::into) {
            if !self.policy.is_probe && self.told.borrow_mut().insert(note.clone()) {
                let sources = self.line.sources().into_iter();
                note.print_once_about(&list(sources.map(|it| shown(resolved(&it.path)))));
            }
        }
    }

    /// Tells that an old source was mended. `what` lists the mends and names no source.
    pub fn mended(&self, what: Vec<String>, places: &[MendedPlace]) {
        if !what.is_empty() && !self.policy.is_probe {
            report::record(places);
            self.notes([Note::mended(what, places)]);
        }
    }

    /// Follows the findings for a step that has failed. A build keeps the failure for its summary.
    pub fn failed(&self, step: &str, outcome: &Outcome) {
        let (is_kept, is_explained) = (build_log::is_kept(), self.has_cause.take());
        // Outside a build, a line without CUDA must fail just as it does with gcc.
        let is_wanted = is_kept || !is_explained && reader_of(self.line) == Reader::Nvcc;
        if !is_wanted || self.policy.purpose(self.line) != Purpose::BuildStep {
            return;
        }
        let error = failures::error_of(outcome);
        let failure = Failure {
            step: step.into(),
            error: &error,
            line: Some(self.line),
            folder: ".".as_ref(),
            settings: &self.policy.settings,
        };
        self.has_failed.set(true);
        match is_kept {
            true => failures::record_line(&failure, is_explained),
            false => drop(self.explain(|| Vec::from_iter(failure.cause()))),
        }
    }

    /// Keeps an error of cudald's own for the build's summary.
    pub fn refused(&self, message: &str) {
        if self.policy.is_probe {
            diagnostic::keep_for_summary(message);
        } else if !self.has_failed.get() {
            failures::record_refusal(message);
        }
    }

    /// Prints findings about a step that succeeded. Fails if any is an error at the user's level.
    pub fn judge(&self, findings: impl FnOnce() -> Vec<Finding>) -> Result<()> {
        if !self.policy.verifies() {
            return Ok(());
        }
        let at_level = |finding: Finding| match self.policy.settings.verify {
            Verify::Strict => finding.severity(Severity::Error),
            Verify::Warn => finding.severity(Severity::Warning),
            Verify::Error | Verify::Off => finding,
        };
        let printed = self.explain(|| findings().into_iter().map(at_level).collect());
        match printed.iter().any(Finding::is_error) {
            true => Err(Error::Exit(1)),
            false => Ok(()),
        }
    }

    /// Prints the findings that the user has not allowed, and returns them. They are looked for
    /// only if they are wanted.
    pub fn explain(&self, findings: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
        if self.policy.is_probe && build_log::is_kept() {
            let about_tools = findings()
                .into_iter()
                .filter(|finding| finding.kind.is_about_tools());
            about_tools.for_each(|finding| diagnostic::keep_for_summary(&finding.in_short()));
            return Vec::new();
        }
        if !self.policy.verifies() {
            return Vec::new();
        }
        let mut findings = findings();
        findings.retain(|finding| !self.policy.settings.allow.contains(&finding.kind));
        // A build that works may have expected this failure, so its summary leaves the finding out.
        let is_expected = |it: &mut Finding| {
            it.kind == Kind::WithheldMend && self.policy.purpose(self.line) != Purpose::BuildStep
        };
        let unrecorded = Vec::from_iter(findings.extract_if(.., is_expected));
        diagnostic::print_findings(&findings);
        unrecorded.iter().for_each(Finding::print_unrecorded);
        self.has_cause.set(findings.iter().any(Finding::is_error));
        findings
    }

    /// Reports a cause that makes a feature test fail, and the build system give up. `cudald run`
    /// prints it at the end. Without `cudald run`, the build system shows what its last test
    /// printed.
    pub fn despite_probe(&self, finding: Finding) {
        let settings = &self.policy.settings;
        if build_log::is_kept() {
            let name = finding.kind.name();
            diagnostic::keep_for_summary(&format!("error[{name}]: {}", finding.in_short()));
        } else if settings.verify != Verify::Off && !settings.allow.contains(&finding.kind) {
            diagnostic::print_findings(&[finding]);
        }
    }
}
