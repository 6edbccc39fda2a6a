//! The edits that mends ask for, as they reach the cudald that stands in for the host compiler.

use std::ffi::OsString;

use super::editor::Editor;
use super::fix::{EDITS, identifier};
use super::rules::source_mends;
use super::{SourceMend, Subjects, Text};
use crate::args::{Invocation, Role};

/// The files that pass through the host compiler, and that a mend can edit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EditedFile {
    /// The preprocessor's output.
    Preprocessed,
    /// The host code that nvcc generates from the preprocessor's output.
    Generated,
    /// The stub that launches the kernels, which the generated host code includes.
    Stub,
}

pub struct Edits(Vec<(&'static dyn SourceMend, Subjects)>);

impl Edits {
    pub fn of(line: &Invocation) -> Option<Self> {
        let values = line.with_role(Role::Define).map(|arg| &arg.value);
        let asked = |value: &OsString| {
            let (name, subjects) = value.to_str()?.strip_prefix(EDITS)?.split_once('=')?;
            let mend = source_mends().find(|mend| identifier(mend.name()) == name)?;
            Some((mend, subjects.split('.').map(String::from).collect()))
        };
        Some(Edits(values.filter_map(asked).collect())).filter(|edits| !edits.0.is_empty())
    }

    #[cfg(any(test, fuzzing))]
    pub fn all() -> Self {
        Edits(source_mends().map(|mend| (mend, Subjects::new())).collect())
    }

    fn of_file(
        &self,
        file: EditedFile,
    ) -> impl Iterator<Item = &(&'static dyn SourceMend, Subjects)> {
        self.0.iter().filter(move |it| it.0.edited_file() == file)
    }

    pub fn concern(&self, file: EditedFile) -> bool {
        self.of_file(file).next().is_some()
    }

    pub fn apply(&self, file: EditedFile, text: &Text) -> Vec<u8> {
        let mut editor = Editor::new(text);
        for (mend, subjects) in self.of_file(file) {
            mend.edit(subjects, &mut editor);
        }
        editor.finish()
    }
}

/// Whether a mend's edit finds anything to change.
pub fn would_edit(mend: &dyn SourceMend, text: &Text) -> bool {
    let mut editor = Editor::new(text);
    mend.edit(&Subjects::new(), &mut editor);
    editor.has_changes()
}
