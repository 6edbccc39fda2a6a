//! A torch source and the project's headers as they are written. One run of the preprocessor over
//! torch costs up to an eighth of the compile, so it is asked only where these leave a doubt.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::line::relative_folders;
use crate::args::{Invocation, Role};
use crate::inspect::messages::words;
use crate::mend::Case;
use crate::mend::lexer::Code;
use crate::mend::text::is_torchs;
use crate::paths::folder_of;

/// A large library's headers say nothing of the project's age.
const MOST_FILES: usize = 100;

pub fn include_folders(line: &Invocation) -> impl Iterator<Item = &Path> {
    let folders = line.with_role(Role::IncludeDir);
    let folders = folders.chain(line.with_role(Role::SystemIncludeDir));
    folders.map(|arg| Path::new(&arg.value))
}

pub fn torch_folder(line: &Invocation) -> Option<&Path> {
    include_folders(line).find(|folder| is_torchs(folder))
}

#[derive(Default)]
pub struct Written {
    /// All code, with the bodies of macros.
    pub code: Vec<u8>,
    /// The part of it that stands outside every `#if`.
    pub certain_code: Vec<u8>,
    /// What the files or the line define as macros, or test for.
    pub macros: BTreeSet<String>,
    /// There are files of the project's that have not been read.
    pub is_partial: bool,
    /// The headers that are not the project's, and are included outside every `#if`.
    pub certainly_elsewhere: BTreeSet<String>,
    /// One of those under an `#if` is TH's or THC's.
    pub may_include_th: bool,
    /// One of its files is found only through `relative_folders`.
    pub needs_relative_folders: bool,
}

impl Written {
    fn add_code(&mut self, code: &[u8], is_certain: bool) {
        self.code.extend([code, b"\n"].concat());
        if is_certain {
            self.certain_code.extend([code, b"\n"].concat());
        }
    }

    /// Returns each header that the file includes, and whether it certainly does.
    fn add_file(&mut self, file: &Code, is_read: bool) -> Vec<(String, bool)> {
        let (mut includes, mut depth, mut done) = (Vec::new(), 0usize, 0);
        for (index, directive) in file.directives.iter().enumerate() {
            let is_certain = is_read && depth == 0;
            self.add_code(&file.text[done..directive.bytes.start - 1], is_certain);
            done = directive.bytes.end;
            let text = String::from_utf8_lossy(file.text[directive.bytes.clone()].trim_ascii());
            let is_guard = index == 0 && text.starts_with("ifndef");
            depth += usize::from(text.starts_with("if") && !is_guard);
            depth = depth.saturating_sub(text.starts_with("endif").into());
            if let Some(rest) = text.strip_prefix("include") {
                let name = rest.split(['"', '<', '>']).nth(1);
                self.is_partial |= name.is_none();
                includes.extend(name.map(|name| (name.to_owned(), is_certain)));
            } else if let Some(rest) = text.strip_prefix("define") {
                let name = words(rest).next().unwrap_or_default();
                let body = rest.split_once(name).map_or("", |it| it.1);
                self.macros.insert(name.into());
                self.add_code(format!("{{ {body}\n}}").as_bytes(), is_certain);
            } else {
                self.macros.extend(words(&text).map(String::from));
            }
        }
        self.add_code(&file.text[done..], is_read && depth == 0);
        includes
    }

    pub fn includes_torch(&self) -> bool {
        let starts = ["torch/", "ATen/", "c10/", "TH/", "THC/"];
        let mut headers = self.certainly_elsewhere.iter();
        headers.any(|header| starts.iter().any(|it| header.starts_with(it)))
    }

    pub fn of(case: &Case) -> Self {
        let line = case.setup.line;
        let is_projects = |folder: &&Path| {
            !folder.ancestors().any(is_torchs)
                && !["Python.h", "cuda_runtime.h"]
                    .iter()
                    .any(|mark| folder.join(mark).exists())
        };
        let named = Vec::from_iter(include_folders(line).filter(is_projects));
        let relative = relative_folders(line);
        let mut written = Written::default();
        let mut files = vec![(case.compiled.source.path.clone(), true)];
        for at in 0..MOST_FILES {
            let Some((file, is_read)) = files.get(at).filter(|it| it.0.is_file()).cloned() else {
                break;
            };
            let code = Code::new(fs::read(&file).unwrap_or_default());
            for (name, is_certain) in written.add_file(&code, is_read) {
                let holding = |folder: &Path| Some(folder.join(&name)).filter(|it| it.is_file());
                let near = holding(folder_of(&file));
                let near = near.or_else(|| named.iter().copied().find_map(holding));
                let far = || relative.iter().map(PathBuf::as_path).find_map(holding);
                written.needs_relative_folders |= is_certain && near.is_none() && far().is_some();
                match near.or_else(far) {
                    Some(path) if files.iter().all(|it| it.0 != path) => {
                        files.push((path, is_certain))
                    }
                    None if is_certain => drop(written.certainly_elsewhere.insert(name)),
                    None => written.may_include_th |= name.starts_with("TH"),
                    _ => {}
                }
            }
        }
        written.is_partial |= files.len() > MOST_FILES || line.value(Role::PreInclude).is_some();
        let defined = line
            .with_role(Role::Define)
            .filter_map(|it| it.value.to_str());
        let defined = defined.filter_map(|it| words(it).next());
        written.macros.extend(defined.map(String::from));
        written
    }
}
