//! Mends for sources that were written for an older toolkit. Each is one file under `rules`, and
//! this module asks them all. Nothing here starts a process or writes a file.

mod case;
mod declarations;
mod editor;
mod fix;
mod lexer;
pub mod rules;
mod supplied;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use case::{Case, Pass, Preprocessor, Setup};
use editor::Editor;
pub use fix::Fix;
pub use text::Text;

use crate::args::{Invocation, Language, Role};
use crate::diagnostic::Finding;
use crate::inspect::messages::Fault;
use crate::text::list;

/// What a mend is applied to, in its own terms: names, headers, a dialect.
pub type Subjects = BTreeSet<String>;
/// The subjects that some evidence calls for. None means that the mend does not apply.
pub type Found = Vec<String>;

/// For a mend that has no subjects to tell apart.
pub fn only_if(applies: bool) -> Found {
    Vec::from_iter(applies.then(String::new))
}

/// What a mend looks at.
pub enum Rule {
    Source(&'static dyn SourceMend),
    Build(&'static dyn BuildMend),
}

/// A mend of one source's compile. The first seven methods say what shows the fault.
pub trait SourceMend: Sync {
    /// An identifier, for options and folders.
    fn name(&self) -> &'static str;

    /// What the line and the settings call for by themselves.
    fn in_line(&self, _: &Case) -> Found {
        Found::new()
    }

    /// Whether the preprocessor is worth asking before the first compile, for `in_text`. Each line
    /// pays for this answer.
    fn is_hinted(&self, _: &Case) -> bool {
        false
    }

    /// What cannot compile, or cannot work, by the text alone. That saves the failed compile.
    fn in_text(&self, _: &Case, _: &Text) -> Found {
        Found::new()
    }

    fn in_errors(&self, _: &Case) -> Found {
        Found::new()
    }

    /// What a compile has let through, and would fail when it runs.
    fn in_output(&self, _: &Case) -> Found {
        Found::new()
    }

    /// What a source that needs another mend would probably fail on next.
    fn likely(&self, _: &Case, _: &Text) -> Found {
        Found::new()
    }

    /// What is worth a try for a failure that nothing else answers.
    fn as_last_resort(&self, _: &Case) -> Found {
        Found::new()
    }

    /// Whether a failure is this mend's own doing. It is then withdrawn for good.
    fn is_to_blame(&self, _: &Case) -> bool {
        false
    }

    /// Whether a failure that nothing else answers may be its doing.
    fn is_suspect(&self, _: &Case) -> bool {
        false
    }

    /// Whether a source that needs it was written for an older CUDA, and not just for an older C++.
    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        true
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix);

    /// For a mend whose fix asks for an edit of the preprocessor's output.
    fn edit(&self, _: &Subjects, _: &mut Editor) {}

    /// The same, of the host code that nvcc has generated from that.
    fn edit_generated(&self, _: &mut Editor) {}

    /// The same, of the stub that launches the kernels, which that code includes.
    fn edit_stub(&self, _: &mut Editor) {}

    /// What the note lists. It names no source, so that a build tells it once.
    fn note(&self, subjects: &Subjects) -> Vec<String> {
        subjects.iter().cloned().collect()
    }

    /// What stays wrong after the last compile, whether the mend was applied or not.
    fn findings(&self, _: &Case) -> Vec<Finding> {
        Vec::new()
    }
}

/// A link whose objects miss something.
pub struct Link<'a> {
    pub setup: Setup<'a>,
    pub undefined: Vec<&'a str>,
    /// The libraries of the line that do not exist any more, as written after `-l`.
    pub retired_libraries: Vec<&'static str>,
}

impl Link<'_> {
    /// The undefined symbols that the table has for this mend, if there are any.
    fn missing(&self, mend: &str) -> Option<Vec<String>> {
        let is_removed = |name: &&&str| self.setup.has_lost(name, mend);
        let names = self.undefined.iter().filter(is_removed);
        Some(Vec::from_iter(names.map(|name| name.to_string()))).filter(|it| !it.is_empty())
    }
}

/// A source of cudald's that a link gets.
pub struct Definitions {
    pub source: PathBuf,
    pub reason: &'static str,
    /// What the note lists.
    pub mended: Vec<String>,
}

/// A mend of what a build's objects need, which no single source shows.
pub trait BuildMend: Sync {
    /// `fix` gets the files and options for compiling them.
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions>;
}

fn source_mends() -> impl Iterator<Item = &'static dyn SourceMend> {
    rules::ALL.iter().filter_map(|rule| match *rule {
        Rule::Source(mend) => Some(mend),
        Rule::Build(_) => None,
    })
}

pub fn build_mends() -> impl Iterator<Item = &'static dyn BuildMend> {
    rules::ALL.iter().filter_map(|rule| match *rule {
        Rule::Build(mend) => Some(mend),
        Rule::Source(_) => None,
    })
}

/// The mends of one source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mends {
    applied: BTreeMap<&'static str, Subjects>,
    /// Those subjects that no compile has asked for.
    guessed: Vec<(&'static str, String)>,
    withdrawn: BTreeSet<&'static str>,
    has_guessed_wrong: bool,
}

impl Mends {
    pub fn is_empty(&self) -> bool {
        self.applied.is_empty()
    }

    pub fn of(&self, mend: &dyn SourceMend) -> Option<&Subjects> {
        self.applied.get(mend.name())
    }

    pub fn has(&self, mend: &dyn SourceMend) -> bool {
        self.of(mend).is_some()
    }

    pub fn has_withdrawn(&self, mend: &dyn SourceMend) -> bool {
        self.withdrawn.contains(mend.name())
    }

    fn each(&self) -> impl Iterator<Item = (&'static dyn SourceMend, &Subjects)> {
        source_mends().filter_map(|mend| Some((mend, self.of(mend)?)))
    }

    pub fn show_old_cuda(&self) -> bool {
        self.each()
            .any(|(mend, subjects)| mend.shows_old_cuda(subjects))
    }

    /// Asks each mend in turn, and returns what is new.
    fn learn(
        &mut self,
        case: &Case,
        ask: impl Fn(&dyn SourceMend, &Case) -> Found,
    ) -> Vec<(&'static str, String)> {
        let mut new = Vec::new();
        for mend in source_mends() {
            if self.has_withdrawn(mend) {
                continue;
            }
            for subject in ask(
                mend,
                &Case {
                    mends: self,
                    ..*case
                },
            ) {
                let subjects = self.applied.entry(mend.name()).or_default();
                new.extend(
                    subjects
                        .insert(subject.clone())
                        .then_some((mend.name(), subject)),
                );
            }
        }
        new
    }

    /// Adds what the text shows, so that one more compile is enough however many mends it takes.
    fn guess(&mut self, case: &Case, is_known_to_be_old: bool) {
        if self.has_guessed_wrong || case.messages().missing_header().is_some() {
            return;
        }
        let text = case.text();
        let mut guessed = Vec::new();
        if is_known_to_be_old || would_fail(case, &text) {
            guessed = self.learn(case, |mend, case| {
                [mend.in_text(case, &text), mend.likely(case, &text)].concat()
            });
        }
        self.guessed.extend(guessed);
    }

    /// What a source's first compile gets from its line.
    pub fn for_line(case: &Case) -> Self {
        let mut mends = Mends::default();
        mends.learn(case, |mend, case| mend.in_line(case));
        mends
    }

    /// Adds what a compile calls for, or a run of the preprocessor alone.
    pub fn after(&mut self, case: &Case) {
        let (is_success, mut has_changed) = (case.compiled.is_success, false);
        if !is_success {
            has_changed = self.withdraw(case, |mend, case| mend.is_to_blame(case));
        }
        let new = self.learn(case, |mend, case| match is_success {
            true => mend.in_output(case),
            false => mend.in_errors(case),
        });
        has_changed |= !new.is_empty();
        if has_changed {
            self.guess(case, true);
        }
    }

    /// Adds what the preprocessor's output shows, before any compile.
    pub fn after_preprocessing(&mut self, case: &Case, is_known_to_be_old: bool) {
        self.after(case);
        self.guess(case, is_known_to_be_old);
    }

    /// For a failure that no repair has an answer to: a mend must not cost a compile that would
    /// have worked.
    pub fn give_way(&mut self, case: &Case) {
        if !self.guessed.is_empty() && case.errors().any(|it| it.fault == Fault::Clash) {
            self.has_guessed_wrong = true;
            for (name, subject) in self.guessed.drain(..) {
                self.applied.get_mut(name).map(|it| it.remove(&subject));
            }
            self.applied.retain(|_, subjects| !subjects.is_empty());
        } else if self
            .learn(case, |mend, case| mend.as_last_resort(case))
            .is_empty()
            && self.withdraw(case, |mend, case| mend.is_suspect(case))
        {
            self.guess(case, true);
        }
    }

    /// Withdraws the first mend that passes the test.
    fn withdraw(&mut self, case: &Case, test: fn(&dyn SourceMend, &Case) -> bool) -> bool {
        let found = case.tried.each().find(|(mend, _)| test(*mend, case));
        found.is_some_and(|(mend, _)| {
            self.applied.remove(mend.name());
            self.withdrawn.insert(mend.name())
        })
    }

    /// What a source in that language is compiled as.
    pub fn language_of(&self, written: Language) -> Language {
        match self.has(&rules::kernels::kernels_in_cxx::KernelsInCxx) {
            true => Language::Cuda,
            false => written,
        }
    }

    /// `data` is the user's data folder.
    pub fn fix(&self, setup: Setup, data: &Path) -> Fix {
        let mut fix = Fix::new(data);
        self.each()
            .for_each(|(mend, subjects)| mend.fix(subjects, setup, &mut fix));
        fix
    }

    /// What the note lists, if anything.
    pub fn note(&self) -> Option<String> {
        Some(list(self.listed())).filter(|listed| !listed.is_empty())
    }

    pub fn listed(&self) -> Vec<String> {
        Vec::from_iter(self.each().flat_map(|(mend, subjects)| mend.note(subjects)))
    }
}

/// Whether the text shows for certain that the source needs a mend that it does not have.
pub fn would_fail(case: &Case, text: &Text) -> bool {
    source_mends().any(|mend| {
        let is_new = |subject| !case.mends.of(mend).is_some_and(|it| it.contains(subject));
        mend.in_text(case, text).iter().any(is_new)
    })
}

pub fn is_hinted(case: &Case) -> bool {
    source_mends().any(|mend| mend.is_hinted(case))
}

pub fn findings(case: &Case) -> Vec<Finding> {
    source_mends()
        .flat_map(|mend| mend.findings(case))
        .collect()
}

/// The edits that a host compiler's line asks for.
pub struct Edits(Vec<(&'static dyn SourceMend, Subjects)>);

impl Edits {
    pub fn of(line: &Invocation) -> Option<Self> {
        let values = line.with_role(Role::Define).map(|arg| &arg.value);
        let asked = |value: &OsString| {
            let (name, subjects) = value.to_str()?.strip_prefix(fix::EDITS)?.split_once('=')?;
            let mend = source_mends().find(|mend| mend.name() == name)?;
            Some((mend, subjects.split('.').map(String::from).collect()))
        };
        Some(Edits(values.filter_map(asked).collect())).filter(|edits| !edits.0.is_empty())
    }

    #[cfg(any(test, fuzzing))]
    pub fn all() -> Self {
        Edits(source_mends().map(|mend| (mend, Subjects::new())).collect())
    }

    pub fn apply(&self, preprocessed: &Text) -> Vec<u8> {
        let mut editor = Editor::new(preprocessed);
        self.0
            .iter()
            .for_each(|(mend, subjects)| mend.edit(subjects, &mut editor));
        editor.finish()
    }

    pub fn apply_to_stub(&self, stub: &Text) -> Vec<u8> {
        let mut editor = Editor::new(stub);
        self.0
            .iter()
            .for_each(|(mend, _)| mend.edit_stub(&mut editor));
        editor.finish()
    }

    pub fn apply_to_generated(&self, generated: &Text) -> Vec<u8> {
        let mut editor = Editor::new(generated);
        self.0
            .iter()
            .for_each(|(mend, _)| mend.edit_generated(&mut editor));
        editor.finish()
    }
}

/// Whether a mend's edit finds anything to change.
fn would_edit(mend: &dyn SourceMend, text: &Text) -> bool {
    let mut editor = Editor::new(text);
    mend.edit(&Subjects::new(), &mut editor);
    editor.has_changes()
}
