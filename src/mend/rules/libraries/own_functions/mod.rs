//! Keeps a project's own function when one of NVIDIA's libraries has since taken the same name.

use crate::inspect::messages::Fault;
use crate::mend::editor::Editor;
use crate::mend::markers::Owner;
use crate::mend::*;
use crate::paths::folder_of;
use crate::toolkit::removed;

pub struct OwnFunctions;

/// The places where the project declares a function of this name outside any class.
fn own_declarations(text: &Text, name: &str) -> impl Iterator<Item = usize> {
    text.uses(name).iter().copied().filter(|&at| {
        let start = text.declaration_around(at).map_or(at, |it| it.tokens.start);
        text.owner(at) == Owner::Project
            && text.is(at + 1, "(")
            && start < at
            && !(start..at).any(|it| text.is_any(it, &["{", "="]))
    })
}

/// The names in the errors that both the project and the toolkit declare.
fn clashing_names(case: &Case) -> Found {
    let errors = case
        .errors()
        .filter(|it| it.fault != Fault::UnknownName && it.fault != Fault::Arguments);
    let words = errors.flat_map(Case::words_about);
    let names = Subjects::from_iter(words.filter(|it| {
        removed::may_be_nvidias(it)
            && it.starts_with(char::is_lowercase)
            && it.contains(char::is_uppercase)
    }));
    let is_in_both = |name: &String| {
        let text = case.text();
        // cudald's own headers call libraries that lie outside the toolkit, such as cuDNN.
        let is_nvidias = |(_, file)| !folder_of(file).ends_with("cudald");
        own_declarations(&text, name).next().is_some() && text.uses_in_toolkit(name).any(is_nvidias)
    };
    names.into_iter().filter(is_in_both).collect()
}

about!(
    OwnFunctions,
    About {
        name: "own-functions",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::Cuda,
        explanation: "The project has a function of its own whose name the toolkit has since taken. cudald \
            renames the toolkit's function for this source, so the source keeps its own.",
        example: "static const char *cusparseGetErrorString(cusparseStatus_t status) { ... }",
        port: "remove the project's own function, or rename it",
    }
);

impl SourceMend for OwnFunctions {
    fn in_errors(&self, case: &Case) -> Found {
        clashing_names(case)
    }

    /// A declaration without a body may just be a mistake in new code.
    fn shows_age(&self, case: &Case) -> bool {
        let text = case.text();
        let has_a_body = |at: usize| !text.is(text.closing(at + 1) + 1, ";");
        let is_defined = |name: &String| own_declarations(&text, name).any(has_a_body);
        clashing_names(case).iter().all(is_defined)
    }

    fn is_suspect(&self, case: &Case) -> bool {
        case.errors_mention_a_subject_of(self)
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, names);
    }

    fn edit(&self, names: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for (byte, _) in names.iter().flat_map(|name| text.uses_in_toolkit(name)) {
            editor.insert_at_byte(byte, "cudald_toolkits_");
        }
    }

    fn has_names_as_subjects(&self) -> bool {
        true
    }

    fn note(&self, names: &Subjects) -> Vec<String> {
        let note = |name| format!("the project's own {name}, which the toolkit now has too");
        names.iter().map(note).collect()
    }
}
