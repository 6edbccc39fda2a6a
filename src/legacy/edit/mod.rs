//! Mends that no header can make. They change the preprocessor's output, where macros are gone and
//! a name's role shows. Every token stays on its line, so messages keep their places.

mod calls;
mod properties;
mod references;
mod symbols;

use std::collections::BTreeSet;
use std::ops::Range;

use super::code::Code;
use crate::text::contains;

/// Names the real compiler, and so has cudald stand in for it to make these edits.
pub const COMPILER_VARIABLE: &str = "CUDALD_EDIT_FOR";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Textures,
    Surfaces,
    DeviceProperties,
    WarpCalls,
    OwnAtomics,
    StringSymbols,
    /// What C++17 dropped: `register` and `throw(TYPES)`.
    OldSyntax,
    /// The first toolkits let a kernel be `__device__` too.
    DeviceKernels,
}

impl Edit {
    pub const ALL: [Edit; 8] = [
        Edit::Textures,
        Edit::Surfaces,
        Edit::DeviceProperties,
        Edit::WarpCalls,
        Edit::OwnAtomics,
        Edit::StringSymbols,
        Edit::OldSyntax,
        Edit::DeviceKernels,
    ];

    /// As the headers know it, after `CUDALD_WANTS_`.
    pub fn name(self) -> &'static str {
        match self {
            Edit::Textures => "textures",
            Edit::Surfaces => "surfaces",
            Edit::DeviceProperties => "device_properties",
            Edit::WarpCalls => "warp_calls",
            Edit::OwnAtomics => "own_atomics",
            Edit::StringSymbols => "string_symbols",
            Edit::OldSyntax => "old_syntax",
            Edit::DeviceKernels => "device_kernels",
        }
    }
}

/// The preprocessor's output, and the changes that it is to get.
struct Unit<'a> {
    code: &'a Code<'a>,
    /// Runs of tokens from outside the toolkit's headers and cudald's.
    project: Vec<Range<usize>>,
    /// Bytes, and what takes their place.
    changes: Vec<(Range<usize>, Vec<u8>)>,
}

/// The file that a line marker such as `# 12 "a.h" 2` names.
fn file_of_marker(directive: &[u8]) -> Option<&[u8]> {
    let is_marker = directive.first()?.is_ascii_digit();
    let start = memchr::memchr(b'"', directive)? + 1;
    let name = directive.get(start..memchr::memrchr(b'"', directive)?)?;
    is_marker.then_some(name)
}

fn project_tokens(code: &Code) -> Vec<Range<usize>> {
    let markers = code.directives.iter();
    let markers: Vec<_> = markers
        .filter_map(|directive| Some((file_of_marker(directive.text)?, directive.next_token)))
        .collect();
    // gcc may spell one folder in two ways.
    let marks = ["driver_types.h", "cuda_runtime.h", "cuda_runtime_api.h"];
    let others: BTreeSet<&[u8]> = (markers.iter())
        .filter_map(|(file, _)| marks.iter().find_map(|it| file.strip_suffix(it.as_bytes())))
        .filter(|folder| folder.ends_with(b"/"))
        .collect();
    let is_other = |file: &[u8]| {
        contains(file, "/include/c++/") || others.iter().any(|folder| file.starts_with(folder))
    };
    let ends = markers.iter().skip(1).map(|(_, start)| *start);
    let runs = markers.iter().zip(ends.chain([code.all().end]));
    runs.filter(|((file, start), end)| start < end && !is_other(file))
        .map(|((_, start), end)| *start..end)
        .collect()
}

impl Unit<'_> {
    fn project_tokens(&self) -> impl Iterator<Item = usize> + use<> {
        self.project.clone().into_iter().flatten()
    }

    fn is_the_projects(&self, token: usize) -> bool {
        let run = self.project.partition_point(|run| run.end <= token);
        let run = self.project.get(run);
        run.is_some_and(|run| run.contains(&token))
    }

    fn insert_before(&mut self, token: usize, text: impl Into<Vec<u8>>) {
        let at = self.code.bytes(token).start;
        self.changes.push((at..at, text.into()));
    }

    fn insert_after(&mut self, token: usize, text: impl Into<Vec<u8>>) {
        let at = self.code.bytes(token).end;
        self.changes.push((at..at, text.into()));
    }

    fn replace(&mut self, token: usize, text: impl Into<Vec<u8>>) {
        self.changes.push((self.code.bytes(token), text.into()));
    }

    fn remove(&mut self, tokens: Range<usize>) {
        for token in tokens {
            self.replace(token, " ");
        }
    }

    fn into_text(mut self) -> Vec<u8> {
        self.changes.sort_by_key(|(old, _)| (old.start, old.end));
        let (mut text, mut done) = (Vec::with_capacity(self.code.text.len()), 0);
        for (old, new) in &self.changes {
            text.extend(self.code.text.get(done..old.start).unwrap_or_default());
            text.extend(new);
            done = done.max(old.end);
        }
        text.extend(&self.code.text[done..]);
        text
    }
}

pub fn apply(edits: &[Edit], preprocessed: &[u8]) -> Vec<u8> {
    let code = Code::new(preprocessed);
    let mut unit = Unit {
        project: project_tokens(&code),
        code: &code,
        changes: Vec::new(),
    };
    for edit in edits {
        match edit {
            Edit::Textures => {
                references::put_on_the_device(&mut unit, "texture");
                calls::announce_launches(&mut unit);
            }
            Edit::Surfaces => references::put_on_the_device(&mut unit, "surface"),
            Edit::DeviceProperties => properties::ask_the_device(&mut unit),
            Edit::WarpCalls => calls::redirect_votes(&mut unit),
            Edit::OwnAtomics => calls::prefer_own_atomics(&mut unit),
            Edit::StringSymbols => symbols::look_up_names(&mut unit),
            Edit::OldSyntax => calls::remove_old_syntax(&mut unit),
            Edit::DeviceKernels => calls::keep_kernels_global(&mut unit),
        }
    }
    unit.into_text()
}

#[cfg(test)]
mod tests;
