//! Changes to a link line, which leave all its other words as they were.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::args::linker::Place;
use crate::args::{Arg, Role};
use crate::text::joined;

#[derive(Default)]
pub struct Edits {
    replaced: Vec<(Place, Vec<OsString>)>,
    inserted: Vec<(usize, Vec<OsString>)>,
    pub appended: Vec<OsString>,
    pub reasons: Vec<String>,
}

/// Passes words to the linker, in the short form unless a comma forbids it.
pub fn for_linker(words: &[impl AsRef<OsStr>]) -> Vec<OsString> {
    let words: Vec<&OsStr> = words.iter().map(AsRef::as_ref).collect();
    match words
        .iter()
        .any(|word| word.is_empty() || word.as_bytes().contains(&b','))
    {
        true => words
            .iter()
            .flat_map(|&word| ["-Xlinker".into(), word.into()])
            .collect(),
        false => vec![joined("-Wl,", words.join(OsStr::new(",")))],
    }
}

/// Names a file so that an earlier `-x` cannot turn it into a source.
pub fn link_input(args: &[Arg], path: &Path) -> Vec<OsString> {
    if args.iter().any(|arg| arg.role == Role::Language) {
        for_linker(&[path])
    } else {
        vec![path.into()]
    }
}

impl Edits {
    pub fn replace(&mut self, place: &Place, words: Vec<OsString>) {
        self.replaced.push((place.clone(), words));
    }

    pub fn insert(&mut self, before: usize, words: Vec<OsString>) {
        self.inserted.push((before, words));
    }

    pub fn apply(&self, args: &[Arg]) -> Vec<OsString> {
        let mut words = Vec::with_capacity(args.len() + self.appended.len());
        for (at, arg) in args.iter().enumerate() {
            words.extend(
                self.inserted
                    .iter()
                    .filter(|(before, _)| *before == at)
                    .flat_map(|(_, new)| new.clone()),
            );
            let here: Vec<_> = self
                .replaced
                .iter()
                .filter(|(place, _)| place.arg() == Some(at))
                .collect();
            match here[..] {
                [] => words.extend_from_slice(&arg.words),
                [(Place::Arg(_), new), ..] => words.extend_from_slice(new),
                _ => {
                    for (index, word) in arg.linker_words().iter().enumerate() {
                        match here
                            .iter()
                            .find(|(place, _)| matches!(place, Place::Words(_, range) if range.contains(&index)))
                        {
                            Some((Place::Words(_, range), new)) if range.start == index => words.extend_from_slice(new),
                            Some(_) => {}
                            None => words.extend(for_linker(&[word])),
                        }
                    }
                }
            }
        }
        words.extend(
            self.inserted
                .iter()
                .filter(|(before, _)| *before >= args.len())
                .flat_map(|(_, new)| new.clone()),
        );
        words.extend_from_slice(&self.appended);
        words
    }
}
