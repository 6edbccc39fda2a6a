//! Changes to a link line, which leave all its other words as they were.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::args::linker::Place;
use crate::args::{Arg, Role};
use crate::paths::folder_of;
use crate::text::{file_name, joined, os};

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

/// Links a library without a SONAME under its bare name.
pub fn by_folder_and_name(library: &Path) -> Vec<OsString> {
    vec![
        joined("-L", folder_of(library)),
        joined("-l:", os(file_name(library))),
    ]
}

impl Edits {
    pub fn replace(&mut self, place: &Place, words: Vec<OsString>) {
        self.replaced.push((place.clone(), words));
    }

    pub fn insert(&mut self, before: usize, words: Vec<OsString>) {
        self.inserted.push((before, words));
    }

    pub fn apply(&self, args: &[Arg]) -> Vec<OsString> {
        let inserted = |is_here: &dyn Fn(usize) -> bool| -> Vec<OsString> {
            let here = self.inserted.iter().filter(|(before, _)| is_here(*before));
            here.flat_map(|(_, words)| words.clone()).collect()
        };
        let mut words = Vec::with_capacity(args.len() + self.appended.len());
        for (at, arg) in args.iter().enumerate() {
            words.extend(inserted(&|before| before == at));
            let here: Vec<_> = self
                .replaced
                .iter()
                .filter(|(place, _)| place.arg() == Some(at))
                .collect();
            match here[..] {
                [] => words.extend_from_slice(&arg.words),
                [(Place::Arg(_), new), ..] => words.extend_from_slice(new),
                _ => words.extend(with_linker_words_replaced(arg, &here)),
            }
        }
        words.extend(inserted(&|before| before >= args.len()));
        words.extend_from_slice(&self.appended);
        words
    }
}

fn with_linker_words_replaced(arg: &Arg, replaced: &[&(Place, Vec<OsString>)]) -> Vec<OsString> {
    let mut words = Vec::new();
    for (index, word) in arg.linker_words().iter().enumerate() {
        let covering = replaced.iter().find_map(|(place, new)| match place {
            Place::Words(_, range) if range.contains(&index) => Some((range.start, new)),
            _ => None,
        });
        match covering {
            Some((start, new)) if start == index => words.extend_from_slice(new),
            Some(_) => {}
            None => words.extend(for_linker(&[word])),
        }
    }
    words
}
