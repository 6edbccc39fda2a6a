//! The edits that mends ask for, as they reach the cudald that stands in for the host compiler.

use std::ffi::OsString;

use super::editor::Editor;
use super::fix::{EDITS, identifier};
use super::rules::source_mends;
use super::{SourceMend, Subjects, Text};
use crate::args::{Invocation, Role};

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

    fn edited(&self, text: &Text, edit: fn(&dyn SourceMend, &Subjects, &mut Editor)) -> Vec<u8> {
        let mut editor = Editor::new(text);
        for (mend, subjects) in &self.0 {
            edit(*mend, subjects, &mut editor);
        }
        editor.finish()
    }

    pub fn apply(&self, preprocessed: &Text) -> Vec<u8> {
        self.edited(preprocessed, |mend, subjects, editor| {
            mend.edit(subjects, editor)
        })
    }

    pub fn apply_to_stub(&self, stub: &Text) -> Vec<u8> {
        self.edited(stub, |mend, _, editor| mend.edit_stub(editor))
    }

    pub fn apply_to_generated(&self, generated: &Text) -> Vec<u8> {
        self.edited(generated, |mend, _, editor| mend.edit_generated(editor))
    }
}

/// Whether a mend's edit finds anything to change.
pub fn would_edit(mend: &dyn SourceMend, text: &Text) -> bool {
    let mut editor = Editor::new(text);
    mend.edit(&Subjects::new(), &mut editor);
    editor.has_changes()
}
