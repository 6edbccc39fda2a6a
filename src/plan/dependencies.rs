//! Dependency files: what a line asks for, and how a Makefile spells names.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::args::nvcc::Effect;
use crate::args::{Arg, Dependency, Dialect, Invocation, Mode, Role};
use crate::store;
use crate::text::{escaped, joined, os};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Headers {
    /// All headers are listed, as with `-MD`.
    All,
    /// System headers are left out, as with `-MMD`.
    NotTheSystems,
}

/// The dependency file that a line asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    pub write: Option<Headers>,
    pub file: Option<OsString>,
    /// The targets of the rule, already escaped for make.
    pub targets: Vec<OsString>,
    pub phony_targets: bool,
}

/// Escapes a file name for a Makefile.
pub fn for_make(name: &OsStr) -> OsString {
    let pieces = name.as_bytes().split(|&byte| byte == b'$');
    let pieces: Vec<_> = pieces.map(|piece| escaped(os(piece), b" #")).collect();
    pieces.join(OsStr::new("$$"))
}

/// Escapes the names in nvcc's listing for make. nvcc escapes only blanks there, and the rule's
/// target is already escaped.
pub fn with_names_escaped(listing: &[u8]) -> Vec<u8> {
    let names_start = listing.find(b" : ").unwrap_or(0);
    let (target, names) = listing.split_at(names_start);
    let mut text = target.to_vec();
    for &byte in names {
        match byte {
            b'$' => text.extend(b"$$"),
            b'#' => text.extend(br"\#"),
            _ => text.push(byte),
        }
    }
    text
}

/// In a path from [`from_anywhere`], this stands between the current folder and the rest.
const RELATIVE_FROM_HERE: &str = "/././";

/// Spells a file of the project for an `#include` in one of cudald's stored headers. The path has to
/// be absolute there, and [`with_relative_names`] makes it relative again in the dependency file.
pub fn from_anywhere(path: &Path) -> PathBuf {
    match std::env::current_dir() {
        Ok(here) if path.is_relative() => joined(joined(here, RELATIVE_FROM_HERE), path).into(),
        _ => path.into(),
    }
}

/// Undoes [`from_anywhere`] in a listing, so that a copy of the tree depends on its own files.
pub fn with_relative_names(listing: &[u8], here: &Path) -> Vec<u8> {
    let prefix = joined(for_make(here.as_os_str()), RELATIVE_FROM_HERE);
    listing.replace(prefix.as_bytes(), "")
}

/// Adds an empty rule for each of cudald's stored headers to the listing, as `-MP` does for all
/// headers.
pub fn with_phony_headers(listing: &[u8]) -> Vec<u8> {
    let mut last = b' ';
    let names = listing.split(|&byte| {
        let is_escaped = std::mem::replace(&mut last, byte) == b'\\';
        byte == b'\n' || (byte == b' ' && !is_escaped)
    });
    let names: Vec<_> = names.filter(|name| store::names_headers(name)).collect();
    let mut text = listing.to_vec();
    if !names.iter().any(|name| name.ends_with(b":")) {
        names
            .iter()
            .for_each(|name| text.extend([name, &b":\n"[..]].concat()));
    }
    text
}

/// Translates an option such as `-Wp,-MD,FILE,-MP` into the compiler's own options. Returns `None`
/// for any other option.
pub fn inside_preprocessor_option(arg: &Arg) -> Option<Vec<Arg>> {
    let list = arg.first_word().strip_prefix(b"-Wp,")?;
    let mut words = Vec::new();
    for word in list.split(|&byte| byte == b',') {
        words.push(os(word).to_owned());
        // In the preprocessor's spelling, these options take the file's name as their value.
        if word == b"-MD" || word == b"-MMD" {
            words.push("-MF".into());
        }
    }
    let args = Invocation::parse(words, Dialect::Gcc).ok()?.args;
    args.iter().any(is_dependency_option).then_some(args)
}

/// Returns such a `-Wp` option without its dependency options.
pub fn rest_of_preprocessor_option(inside: &[Arg]) -> Option<OsString> {
    let rest = inside.iter().filter(|arg| !is_dependency_option(arg));
    let words: Vec<_> = rest.flat_map(|arg| arg.words.clone()).collect();
    (!words.is_empty()).then(|| joined("-Wp,", words.join(OsStr::new(","))))
}

fn is_dependency_option(arg: &Arg) -> bool {
    matches!(arg.role, Role::Dependency(_))
}

impl Dependencies {
    pub fn of(line: &Invocation) -> Self {
        let mut this = Dependencies::default();
        let mut under_compiler_options = false;
        for arg in line.options() {
            // Options inside `-Xcompiler` are meant for the host compiler alone.
            if arg.is_for_nvcc() {
                under_compiler_options = arg.role == Role::Nvcc(Effect::CompilerOptions);
            }
            if under_compiler_options || !arg.is_for_host() {
                continue;
            }
            match inside_preprocessor_option(arg) {
                Some(inside) => inside.iter().for_each(|arg| this.read(arg)),
                None => this.read(arg),
            }
        }
        // nvcc puts the folder of -odir before a target that the line names. With -M, nvcc gets
        // -odir and does that itself.
        if let Some(folder) = line.nvcc_value(Effect::OutputDirectory)
            && let Some(first) = this.targets.first_mut()
            && line.mode != Mode::Dependencies
        {
            *first = joined(joined(for_make(folder), "/"), &first);
        }
        this
    }

    fn read(&mut self, arg: &Arg) {
        let Role::Dependency(kind) = arg.role else {
            return;
        };
        match kind {
            Dependency::Write if arg.is("-MD") || arg.is("--write-dependencies") => {
                self.write = Some(Headers::All)
            }
            Dependency::Write => self.write = Some(Headers::NotTheSystems),
            Dependency::File => self.file = Some(arg.value.clone()),
            Dependency::Target => self.targets.push(arg.value.clone()),
            Dependency::QuotedTarget => self.targets.push(for_make(&arg.value)),
            Dependency::PhonyTargets => self.phony_targets = true,
            Dependency::MissingHeaders => {}
        }
    }

    /// Returns the options in a spelling that both gcc and nvcc accept.
    pub fn options(&self) -> Vec<OsString> {
        let mut options: Vec<OsString> = match self.write {
            Some(Headers::All) => vec!["-MD".into()],
            Some(Headers::NotTheSystems) => vec!["-MMD".into()],
            None => Vec::new(),
        };
        if let Some(file) = &self.file {
            options.extend(["-MF".into(), file.clone()]);
        }
        if !self.targets.is_empty() {
            options.extend(["-MT".into(), self.targets.join(OsStr::new(" "))]);
        }
        if self.phony_targets {
            options.push("-MP".into());
        }
        options
    }
}
