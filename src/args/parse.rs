//! Parses words into arguments, and translates nvcc's options for the host compiler.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;

use super::nvcc::{self, Effect};
use super::response::Reader;
use super::{Arg, Audience, Dialect, Language, Role, Vocabulary, gcc};
use crate::config::OPTION_PREFIX;
use crate::error::Result;
use crate::text::{joined, os, shell_split};

#[derive(Default)]
pub struct Parser {
    pub args: Vec<Arg>,
    /// cudald's own options.
    pub own: Vec<OsString>,
    reader: Reader,
    vocabulary: Rc<Vocabulary>,
}

impl Parser {
    pub fn knowing(vocabulary: Rc<Vocabulary>) -> Self {
        Parser {
            vocabulary,
            ..Parser::default()
        }
    }

    pub fn read(&mut self, words: Vec<OsString>, dialect: Dialect, depth: usize) -> Result<()> {
        let words = self.reader.expand(words, depth)?;
        let vocabulary = self.vocabulary.clone();
        let mut rest = words.as_slice();
        while let Some(word) = rest.first() {
            let mut count = 1;
            if word.as_bytes().starts_with(OPTION_PREFIX.as_bytes()) {
                self.own.push(word.clone());
            } else if word == "-" || !word.as_bytes().starts_with(b"-") {
                self.args
                    .push(Arg::input(word, Language::of_file(Path::new(word))));
            } else if let Some(read) = nvcc::read(rest, dialect, &vocabulary) {
                count = read.arg.words.len();
                self.add_nvcc_option(read, depth)?;
            } else {
                let arg = gcc::read(rest);
                count = arg.words.len();
                self.add_gcc_option(arg, dialect);
            }
            rest = &rest[count..];
        }
        Ok(())
    }

    fn add_nvcc_option(
        &mut self,
        nvcc::Read { arg, short_name }: nvcc::Read,
        depth: usize,
    ) -> Result<()> {
        if arg.role == Role::Nvcc(Effect::OptionsFile) {
            for file in nvcc::split_list(&arg.value) {
                let words = self.reader.read(Path::new(&file), Dialect::Nvcc, depth)?;
                self.read(words, Dialect::Nvcc, depth + 1)?;
            }
            return Ok(());
        }
        let for_host = host_words(&arg, short_name);
        self.args.push(arg);
        self.args.extend(host_args(&for_host));
        Ok(())
    }

    fn add_gcc_option(&mut self, arg: Arg, dialect: Dialect) {
        // nvcc's help does not list all its options, so an unknown word is passed to nvcc.
        if dialect == Dialect::Nvcc
            && arg.role == Role::Host
            && arg.value.is_empty()
            && !is_misread_by_nvcc(&arg)
        {
            self.args.push(Arg {
                role: Role::Nvcc(Effect::Unknown),
                audience: Audience::Nvcc,
                ..arg.clone()
            });
            self.args.push(Arg {
                audience: Audience::Host,
                ..arg
            });
        } else {
            self.args.push(arg);
        }
    }

    /// Adds the host options of all `-Xcompiler` arguments at the place of the first, because an
    /// option and its value may be in different ones.
    pub fn lower_compiler_options(&mut self) -> Result<()> {
        let is_wanted = |arg: &Arg| arg.role == Role::Nvcc(Effect::CompilerOptions);
        let Some(first) = self.args.iter().position(is_wanted) else {
            return Ok(());
        };
        let words = self
            .args
            .iter()
            .filter(|arg| is_wanted(arg))
            .flat_map(|arg| shell_words_of(&arg.value))
            .collect();
        let lowered = host_args(&self.reader.expand(words, 0)?)
            .into_iter()
            .map(|arg| match arg.role {
                // Inside -Xcompiler, these options do not change what nvcc produces, so they must
                // not change what cudald does.
                Role::Output | Role::Mode(_) | Role::Language | Role::Query => Arg {
                    role: Role::Host,
                    ..arg
                },
                _ => arg,
            });
        self.args.splice(first + 1..first + 1, lowered);
        Ok(())
    }

    /// Gives each input its language. gcc's `-x` applies to the inputs after it, and nvcc's applies
    /// to all sources.
    pub fn apply_languages(&mut self, dialect: Dialect) {
        let named =
            |arg: &Arg| (arg.role == Role::Language).then(|| Language::named(arg.value.as_bytes()));
        let last = self.args.iter().filter_map(named).next_back().flatten();
        let mut current =
            last.filter(|&language| dialect == Dialect::Nvcc || language == Language::Cuda);
        for arg in &mut self.args {
            current = named(arg).unwrap_or(current);
            if let (Role::Input(_), Some(language)) = (arg.role, current) {
                let is_nvccs_rule = dialect == Dialect::Nvcc || language == Language::Cuda;
                if !(is_nvccs_rule && is_binary_name(Path::new(&arg.value))) {
                    arg.role = Role::Input(language);
                }
            }
        }
    }
}

pub fn is_binary_name(path: &Path) -> bool {
    let name = crate::text::file_name(path);
    name.contains_str(".so.")
        || [".o", ".a", ".so", ".lo", ".obj"]
            .iter()
            .any(|end| name.ends_with(end.as_bytes()))
}

/// Whether nvcc would mistake this gcc option for one of its own, and then refuse it.
fn is_misread_by_nvcc(arg: &Arg) -> bool {
    ["-O", "-Os", "-Og", "-Oz", "-Ofast", "-Werror"]
        .iter()
        .any(|word| arg.is(word))
        || arg.first_word().starts_with(b"-Werror=")
}

/// The words that reach the host compiler when nvcc passes `value` through its shell.
pub fn shell_words_of(value: &OsStr) -> Vec<OsString> {
    let line = nvcc::split_list(value).join(OsStr::new(" "));
    shell_split(&line).unwrap_or_else(|| vec![line])
}

fn host_args(mut words: &[OsString]) -> Vec<Arg> {
    let mut args = Vec::new();
    while !words.is_empty() {
        let arg = Arg {
            audience: Audience::Host,
            ..gcc::read(words)
        };
        words = &words[arg.words.len()..];
        args.push(arg);
    }
    args
}

/// Translates an option of nvcc's into gcc's spelling.
fn host_words(arg: &Arg, short_name: &str) -> Vec<OsString> {
    let flag = OsString::from(format!("-{short_name}"));
    let each = |items: Vec<OsString>| {
        items
            .into_iter()
            .flat_map(|item| [flag.clone(), item])
            .collect()
    };
    let unquoted = |item: &OsString| {
        os(&item
            .as_bytes()
            .iter()
            .copied()
            .filter(|&b| b != b'"')
            .collect::<Vec<_>>())
        .to_owned()
    };
    let paths = || {
        nvcc::split_list(&arg.value)
            .iter()
            .map(unquoted)
            .collect::<Vec<_>>()
    };
    match arg.role {
        Role::Define | Role::Undefine => nvcc::split_list(&arg.value)
            .iter()
            .map(|item| joined(&flag, item))
            .collect(),
        Role::IncludeDir | Role::Library | Role::LibraryDir => {
            paths().iter().map(|item| joined(&flag, item)).collect()
        }
        Role::SystemIncludeDir | Role::PreInclude => each(paths()),
        Role::Linker => each(shell_words_of(&arg.value)),
        Role::Standard => vec![joined("-std=", &arg.value)],
        Role::Nvcc(_) if short_name == "stdlib" => vec![joined("-stdlib=", &arg.value)],
        Role::Output | Role::Dependency(_) if !arg.value.is_empty() => {
            vec![flag, arg.value.clone()]
        }
        Role::Dependency(_) | Role::LinkOnly | Role::Nvcc(Effect::PassedToHost) => {
            vec![joined(flag, &arg.value)]
        }
        Role::Mode(super::Mode::Compile) => vec!["-c".into()],
        Role::Mode(super::Mode::Preprocess | super::Mode::Dependencies) => vec![flag],
        _ => Vec::new(),
    }
}
