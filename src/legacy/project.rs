//! The text of a source and of the project's headers that it includes. No preprocessor runs, so
//! what stands under an `#if` counts too.

use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use super::code::Code;
use crate::args::{Invocation, Role, Source};
use crate::paths::{FileId, folder_of, same_file};
use crate::text::{contains, os};

/// A source that includes more than this is not an old one, and reading on would take time.
const MOST_FILES: usize = 500;

pub struct File {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

#[derive(Default)]
pub struct Project {
    pub files: Vec<File>,
    /// What it includes from elsewhere, as the `#include` lines spell it.
    pub other_headers: BTreeSet<PathBuf>,
    /// Of all files, one on each line.
    tokens: OnceCell<Vec<u8>>,
}

/// A file's code without its directives, or one macro, starting with its name.
pub struct Piece<'a> {
    pub file: &'a File,
    pub code: Code<'a>,
    pub is_macro: bool,
    lines_before: usize,
}

impl Piece<'_> {
    pub fn line(&self, token: usize) -> usize {
        self.lines_before + self.code.line(token)
    }

    /// The place of `word` among a macro's parameters.
    pub fn macro_parameter(&self, word: &[u8]) -> Option<usize> {
        if !self.is_macro || !self.code.is(1, "(") {
            return None;
        }
        let mut parameters = self.code.arguments(1).into_iter();
        parameters.position(|parameter| self.code.token(parameter.start) == word)
    }
}

/// The header that a line includes, and whether it stands in quotes.
fn included_by(line: &[u8]) -> Option<(&Path, bool)> {
    let directive = line.trim_ascii_start().strip_prefix(b"#")?;
    let rest = directive.trim_ascii_start().strip_prefix(b"include")?;
    let (open, rest) = rest.trim_ascii_start().split_first()?;
    let name = rest.split(|byte| b"\">".contains(byte)).next()?;
    matches!(open, b'"' | b'<').then(|| (Path::new(os(name)), *open == b'"'))
}

impl Project {
    pub fn of(line: &Invocation, source: &Source) -> Self {
        let values = |role| line.with_role(role).map(|arg| Path::new(&arg.value));
        let is_toolkits = |folder: &Path| {
            let marks = ["driver_types.h", "thrust/version.h"];
            marks.iter().any(|mark| folder.join(mark).exists())
        };
        let folders = values(Role::IncludeDir).chain(values(Role::SystemIncludeDir));
        let folders: Vec<&Path> = folders.filter(|folder| !is_toolkits(folder)).collect();
        let roots = values(Role::PreInclude).chain([source.path.as_path()]);
        let mut project = Project::default();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut waiting = VecDeque::from_iter(roots.map(Path::to_owned));
        while let Some(path) = waiting.pop_front()
            && project.files.len() < MOST_FILES
        {
            // Reading a pipe would take the source away from the compiler.
            if !path.is_file() || !seen.insert(FileId::of(&path)) {
                continue;
            }
            let text = fs::read(&path).unwrap_or_default();
            for (name, is_quoted) in text.split(|&byte| byte == b'\n').filter_map(included_by) {
                let beside = is_quoted.then(|| folder_of(&path));
                let places = beside.iter().chain(&folders);
                match places.map(|it| it.join(name)).find(|it| it.is_file()) {
                    Some(header) => waiting.push_back(header),
                    None => _ = project.other_headers.insert(name.into()),
                }
            }
            project.files.push(File { path, text });
        }
        project
    }

    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        for file in &self.files {
            let code = Code::new(&file.text);
            for directive in &code.directives {
                if let Some(definition) = directive.text.strip_prefix(b"define") {
                    let before = &file.text[..directive.start];
                    pieces.push(Piece {
                        file,
                        code: Code::new(definition),
                        is_macro: true,
                        lines_before: memchr::memchr_iter(b'\n', before).count(),
                    });
                }
            }
            pieces.push(Piece {
                file,
                code,
                is_macro: false,
                lines_before: 0,
            });
        }
        pieces
    }

    /// Whether these tokens follow each other anywhere outside comments and strings.
    pub fn has(&self, tokens: &[&str]) -> bool {
        let all = self.tokens.get_or_init(|| {
            let mut all = vec![b'\n'];
            let mut add = |code: &Code| {
                for at in code.all() {
                    all.extend(code.token(at).iter().chain(b"\n"));
                }
            };
            for file in &self.files {
                let code = Code::new(&file.text);
                add(&code);
                code.directives
                    .iter()
                    .for_each(|it| add(&Code::new(it.text)));
            }
            all
        });
        contains(all, format!("\n{}\n", tokens.join("\n")))
    }

    /// The same, in code that no `#if` other than a header's guard stands around.
    pub fn has_for_certain(&self, tokens: &[&str]) -> bool {
        self.has(tokens)
            && self.files.iter().any(|file| {
                let code = Code::new(&file.text);
                let has_guard = matches!(&code.directives[..], [first, second, ..]
                if first.text.starts_with(b"ifndef") && second.text.starts_with(b"define"));
                let is_certain = |token: usize| {
                    let before = || code.directives.iter().filter(|it| it.next_token <= token);
                    let count =
                        |start: &[u8]| before().filter(|it| it.text.starts_with(start)).count();
                    count(b"if") <= count(b"endif") + usize::from(has_guard)
                };
                code.all()
                    .any(|at| code.has_at(at, tokens) && is_certain(at))
            })
    }

    pub fn includes_under(&self, folder: &str) -> bool {
        self.other_headers.iter().any(|it| it.starts_with(folder))
    }

    /// The statement that reaches a line, as far as that shows without parsing.
    pub fn statement_at(&self, path: &Path, line: usize) -> Vec<u8> {
        let namesakes = self.files.iter();
        let mut namesakes = namesakes.filter(|file| file.path.file_name() == path.file_name());
        let file = namesakes.find(|file| file.path == path || same_file(&file.path, path));
        let text = file.map_or(&[][..], |file| &file.text);
        let lines: Vec<_> = text.split(|&byte| byte == b'\n').take(line).collect();
        let earlier = lines.iter().rev().skip(1);
        let earlier = earlier.take_while(|line| !line.iter().any(|byte| b";{}".contains(byte)));
        lines[lines.len().saturating_sub(earlier.count() + 1)..].join(&b'\n')
    }
}

#[cfg(test)]
impl Project {
    pub fn of_text(text: &str) -> Self {
        let headers = text.lines().filter_map(|line| included_by(line.as_bytes()));
        Project {
            other_headers: headers.map(|(name, _)| name.into()).collect(),
            files: vec![File {
                path: "a.cu".into(),
                text: text.into(),
            }],
            tokens: OnceCell::new(),
        }
    }
}
