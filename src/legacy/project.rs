//! The text of a source and of the project's headers that it includes. No preprocessor runs, so
//! what stands under an `#if` counts too.

use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use super::code::Code;
use super::messages::words;
use crate::args::{Invocation, Role, Source};
use crate::paths::{FileId, folder_of, same_file};
use crate::text::{contains, os};

/// A source that includes more than this is not an old one, and reading on would take time.
const MOST_FILES: usize = 300;

pub struct File {
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// No `#if` stands around the lines that lead to it.
    is_always_included: bool,
}

#[derive(Default)]
pub struct Project {
    pub files: Vec<File>,
    /// What it includes from elsewhere, as the `#include` lines spell it.
    pub other_headers: BTreeSet<PathBuf>,
    /// The names that the line's `-D` options define.
    macros_of_line: Vec<String>,
    /// Some file was not read.
    has_gaps: bool,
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

/// The header that an `#include` names, and whether it stands in quotes.
fn included_by(directive: &[u8]) -> Option<(&Path, bool)> {
    let rest = directive.strip_prefix(b"include")?;
    let (open, rest) = rest.trim_ascii_start().split_first()?;
    let name = rest.split(|byte| b"\">".contains(byte)).next()?;
    matches!(open, b'"' | b'<').then(|| (Path::new(os(name)), *open == b'"'))
}

/// Whether an `#if` other than a header's guard stands around this byte.
fn is_conditional(code: &Code, byte: usize) -> bool {
    let name = |at: usize, word: &[u8]| {
        let rest = code.directives.get(at)?.text.strip_prefix(word)?;
        Some(Code::new(rest).token(0))
    };
    let has_guard = name(0, b"ifndef").is_some() && name(0, b"ifndef") == name(1, b"define");
    // For each open `#if`, whether it is the guard.
    let mut open = Vec::new();
    let before = code.directives.iter().take_while(|it| it.start < byte);
    for (index, directive) in before.enumerate() {
        if directive.text.starts_with(b"if") {
            open.push(has_guard && index == 0);
        } else if directive.text.starts_with(b"endif") {
            open.pop();
        } else if directive.text.starts_with(b"el") {
            open.pop();
            open.push(false);
        }
    }
    open.contains(&false)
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
        let definitions = values(Role::Define).filter_map(Path::to_str);
        let mut project = Project {
            macros_of_line: definitions
                .filter_map(|it| words(it).next().map(String::from))
                .collect(),
            ..Project::default()
        };
        let mut seen = rustc_hash::FxHashSet::default();
        let mut waiting = VecDeque::from_iter(roots.map(|path| (path.to_owned(), true)));
        while let Some((path, is_always_included)) = waiting.pop_front() {
            if !seen.insert(FileId::of(&path)) {
                continue;
            }
            // Reading a pipe would take the source away from the compiler.
            if !path.is_file() || project.files.len() == MOST_FILES {
                project.has_gaps = true;
                continue;
            }
            let text = fs::read(&path).unwrap_or_default();
            let code = Code::new(&text);
            for directive in &code.directives {
                let Some((name, is_quoted)) = included_by(directive.text) else {
                    project.has_gaps |= directive.text.starts_with(b"include");
                    continue;
                };
                let beside = is_quoted.then(|| folder_of(&path));
                let places = beside.iter().chain(&folders);
                if let Some(header) = places.map(|it| it.join(name)).find(|it| it.is_file()) {
                    let is_always = is_always_included && !is_conditional(&code, directive.start);
                    waiting.push_back((header, is_always));
                } else {
                    project.other_headers.insert(name.into());
                }
            }
            project.files.push(File {
                path,
                text,
                is_always_included,
            });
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

    /// The names that it or its line defines.
    pub fn macros(&self) -> BTreeSet<String> {
        let pieces = self.pieces();
        let defined = pieces.iter().filter(|piece| piece.is_macro);
        defined
            .map(|piece| String::from_utf8_lossy(piece.code.token(0)).into_owned())
            .chain(self.macros_of_line.iter().cloned())
            .collect()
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

    /// Whether `word` passes the test in some place that is compiled whatever macros are defined.
    pub fn has_for_certain(&self, word: &str, test: fn(&Code, usize) -> bool) -> bool {
        let mut files = self.files.iter();
        files.any(|file| {
            if !file.is_always_included || !contains(&file.text, word) {
                return false;
            }
            let code = Code::new(&file.text);
            let mut uses = code
                .all()
                .filter(|&at| code.is(at, word) && test(&code, at));
            uses.any(|at| !is_conditional(&code, code.bytes(at).start))
        })
    }

    /// The driver looks for a reference in the device code, where a mended one is none.
    pub fn gives_references_to_the_driver(&self) -> bool {
        self.has(&["cuModuleGetTexRef"]) || self.has(&["cuModuleGetSurfRef"])
    }

    /// Whether all that it includes was read, or is the standard library's or in these folders.
    pub fn is_complete_with(&self, folders: &[PathBuf]) -> bool {
        let is_known = |header: &PathBuf| {
            header.extension().is_none() || folders.iter().any(|it| it.join(header).is_file())
        };
        !self.has_gaps && self.other_headers.iter().all(is_known)
    }

    /// A source that could not be read may mention anything.
    pub fn mentions(&self, text: &str) -> bool {
        self.files.is_empty() || self.files.iter().any(|file| contains(&file.text, text))
    }

    pub fn includes_under(&self, folder: &str) -> bool {
        self.other_headers.iter().any(|it| it.starts_with(folder))
    }

    pub fn file_at(&self, path: &Path) -> Option<&File> {
        let namesakes = self.files.iter();
        let mut namesakes = namesakes.filter(|file| file.path.file_name() == path.file_name());
        namesakes.find(|file| file.path == path || same_file(&file.path, path))
    }

    /// The statement that reaches a line, as far as that shows without parsing.
    pub fn statement_at(&self, path: &Path, line: usize) -> Vec<u8> {
        let text = self.file_at(path).map_or(&[][..], |file| &file.text);
        let lines: Vec<_> = text.split(|&byte| byte == b'\n').take(line).collect();
        let earlier = lines.iter().rev().skip(1);
        let earlier = earlier.take_while(|line| !line.iter().any(|byte| b";{}".contains(byte)));
        lines[lines.len().saturating_sub(earlier.count() + 1)..].join(&b'\n')
    }
}

#[cfg(test)]
impl Project {
    pub fn of_text(text: &str) -> Self {
        let directives = Code::new(text.as_bytes()).directives.into_iter();
        let headers = directives.filter_map(|directive| included_by(directive.text));
        Project {
            other_headers: headers.map(|(name, _)| name.into()).collect(),
            files: vec![File {
                path: "a.cu".into(),
                text: text.into(),
                is_always_included: true,
            }],
            ..Project::default()
        }
    }
}
