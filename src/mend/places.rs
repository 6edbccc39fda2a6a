//! Finds where a source needs its mends, and what a maintainer would write there.

use std::collections::BTreeSet;

use super::editor::Editor;
use super::markers::Owner;
use super::{Case, EditedFile, SourceMend, Subjects, Text};
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::{Message, Messages, Place, words};
use crate::toolkit::removed;

/// Asking a mend about each error by itself costs time, and the first errors tell enough.
const MOST_ERRORS: usize = 50;

/// The name that a subject such as `cub::Max` stands for, if it is a name.
fn name_in(subject: &str) -> Option<&str> {
    let name = subject.rsplit("::").next()?;
    words(name).next().filter(|word| *word == name)
}

/// Returns what to write in place of a removed name, or else what the mend says for all its subjects.
pub fn advice(mend: &dyn SourceMend, subject: &str) -> String {
    let row = removed::named(name_in(subject).unwrap_or(subject)).next();
    match row.filter(|it| !it.mend.starts_with("thrust")) {
        Some(row)
            if row
                .successor
                .starts_with(|it: char| it.is_alphabetic() || it == '_') =>
        {
            format!("{subject} is now {}", row.successor)
        }
        Some(row) => {
            let by_hand = row.advice.split_once("with cudald, or ");
            format!("for {subject}, {}", by_hand.map_or(row.advice, |it| it.1))
        }
        None => mend.port(subject),
    }
}

/// The subjects that each error would call for by itself, with the error's place in the project.
pub fn in_errors(case: &Case, ask: impl Fn(&Case) -> Vec<String>) -> Vec<(String, Place)> {
    let subjects = |error: &Message| {
        let messages = &Messages {
            errors: vec![error.clone()],
            warnings: Vec::new(),
        };
        let compiled = Compiled {
            messages,
            ..case.compiled
        };
        ask(&Case { compiled, ..*case })
    };
    let is_own =
        |(file, _): &Place| super::markers::toolkit_folder(file).is_none() && file.is_file();
    let errors = case.errors().take(MOST_ERRORS);
    let placed = errors.filter_map(|error| Some((error, error.places().find(is_own)?)));
    let each = placed.flat_map(|(error, place)| {
        subjects(error)
            .into_iter()
            .map(move |it| (it, place.clone()))
    });
    each.collect()
}

/// The places where the project's own files use the subject's words, or where the mend edits them.
pub fn in_text(mend: &dyn SourceMend, subject: &str, text: &Text) -> BTreeSet<Place> {
    let name = name_in(subject)
        .filter(|name| mend.has_names_as_subjects() || removed::named(name).next().is_some());
    let mut tokens = name.map_or(Vec::new(), |name| text.uses(name).to_vec());
    tokens.extend(mend.tokens(subject, text));
    if tokens.is_empty() && mend.edited_file() == EditedFile::Preprocessed {
        let mut editor = Editor::new(text);
        mend.edit(&Subjects::from([subject.into()]), &mut editor);
        tokens = editor.changed_tokens();
    }
    let own = tokens
        .into_iter()
        .filter(|&at| text.owner(at) == Owner::Project);
    own.take(MOST_ERRORS).map(|at| text.place(at)).collect()
}
