//! A parsed compiler line.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::nvcc::Effect;
use super::parse::Parser;
use super::{Arg, Audience, Dialect, Language, Mode, Role, Vocabulary};
use crate::error::Result;
use crate::text::{escaped, joined, shell_quoted};

#[derive(Clone, Debug)]
pub struct Invocation {
    pub dialect: Dialect,
    /// The line as it was given, with response files unread.
    pub raw: Vec<OsString>,
    pub args: Vec<Arg>,
    /// The `--cudald-` options.
    pub own: Vec<OsString>,
    pub mode: Mode,
    /// The options that the toolkit's nvcc lists in its help, if it was asked for them.
    pub vocabulary: Rc<Vocabulary>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The source's index in `Invocation::args`.
    pub at: usize,
    pub path: PathBuf,
    pub language: Language,
    /// The `-x` value that applies to the source.
    pub named_language: Option<OsString>,
}

impl Source {
    pub fn is_standard_input(&self) -> bool {
        ["-", "/dev/stdin", "/dev/fd/0"]
            .iter()
            .any(|name| self.path == Path::new(name))
    }
}

impl Invocation {
    pub fn parse(raw: Vec<OsString>, dialect: Dialect) -> Result<Self> {
        Invocation::parse_knowing(raw, dialect, Rc::default())
    }

    pub fn parse_knowing(
        raw: Vec<OsString>,
        dialect: Dialect,
        vocabulary: Rc<Vocabulary>,
    ) -> Result<Self> {
        let mut parser = Parser::knowing(vocabulary.clone());
        parser.read(raw.clone(), dialect, 0)?;
        parser.lower_compiler_options()?;
        parser.apply_languages(dialect);
        let Parser { args, own, .. } = parser;
        let modes = args.iter().filter_map(|arg| {
            if let Role::Mode(mode) = arg.role {
                Some(mode)
            } else {
                None
            }
        });
        let mode = modes.min().unwrap_or(Mode::Link);
        Ok(Invocation {
            dialect,
            raw,
            args,
            own,
            mode,
            vocabulary,
        })
    }

    /// Adds options that only nvcc is to see, such as those of `NVCC_APPEND_FLAGS`. A `-ccbin`
    /// among them is left out, because one on the line takes precedence.
    pub fn add_nvcc_options(&mut self, words: Vec<OsString>, at: usize) -> Result<()> {
        let for_all = self.dialect == Dialect::Nvcc;
        let added = Invocation::parse_knowing(words, Dialect::Nvcc, self.vocabulary.clone())?
            .args
            .into_iter()
            .filter(|arg| arg.role != Role::Nvcc(Effect::HostCompiler))
            .filter(|arg| for_all || !arg.is_for_host());

        self.args.splice(at..at, added);
        Ok(())
    }

    /// The line without the options of the `dropped` roles, and with `added` after the rest.
    pub fn amended(&self, dropped: &[Role], added: &[OsString]) -> Result<Self> {
        let mut line = self.clone();
        line.args.retain(|arg| !dropped.contains(&arg.role));
        line.args
            .extend(Invocation::parse(added.to_vec(), Dialect::Gcc)?.args);
        line.raw = line
            .args
            .iter()
            .filter(|arg| arg.audience == Audience::Both)
            .flat_map(|arg| arg.words.clone())
            .collect();
        Ok(line)
    }

    /// The line's words, with each word inside `-Xcompiler` replaced where `replace` gives others.
    pub fn words_with_compiler_options(
        &self,
        mut replace: impl FnMut(&OsString) -> Option<Vec<OsString>>,
    ) -> Vec<OsString> {
        let mut words = self.own.clone();
        for arg in self.args.iter().filter(|it| it.audience != Audience::Host) {
            let inside = match arg.role {
                Role::Nvcc(Effect::CompilerOptions) => super::shell_words_of(&arg.value),
                _ => Vec::new(),
            };
            let replaced = Vec::from_iter(inside.iter().map(&mut replace));
            if replaced.iter().all(Option::is_none) {
                words.extend(arg.words.iter().cloned());
                continue;
            }
            let kept = inside.into_iter().zip(replaced);
            let kept = kept.flat_map(|(word, new)| new.unwrap_or(vec![word]));
            words.extend(
                kept.map(|it| joined("-Xcompiler=", escaped(&shell_quoted(&it), b"\\,\""))),
            );
        }
        words
    }

    pub fn with_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Arg> {
        self.args.iter().filter(move |arg| arg.role == role)
    }

    /// Returns the last value of an option. The value is empty for an option that takes none.
    pub fn value(&self, role: Role) -> Option<&OsStr> {
        self.with_role(role)
            .next_back()
            .map(|arg| arg.value.as_os_str())
    }

    pub fn nvcc_value(&self, effect: Effect) -> Option<&OsStr> {
        self.value(Role::Nvcc(effect))
    }

    pub fn has_nvcc(&self, effect: Effect) -> bool {
        self.nvcc_value(effect).is_some()
    }

    pub fn options(&self) -> impl DoubleEndedIterator<Item = &Arg> {
        self.args
            .iter()
            .filter(|arg| !matches!(arg.role, Role::Input(_)))
    }

    pub fn has(&self, spellings: &[&str]) -> bool {
        self.options()
            .any(|arg| spellings.iter().any(|spelling| arg.is(spelling)))
    }

    pub fn has_prefix(&self, prefixes: &[&str]) -> bool {
        self.options().any(|arg| {
            prefixes
                .iter()
                .any(|prefix| arg.first_word().starts_with(prefix.as_bytes()))
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        self.args
            .iter()
            .filter(|arg| matches!(arg.role, Role::Input(_)))
            .map(|arg| Path::new(&arg.value))
    }

    pub fn sources(&self) -> Vec<Source> {
        let mut named = None;
        let mut sources = Vec::new();
        for (at, arg) in self.args.iter().enumerate() {
            match arg.role {
                Role::Language => named = Some(&arg.value).filter(|name| *name != "none"),
                Role::Input(language) if language.is_source() => sources.push(Source {
                    at,
                    path: arg.value.clone().into(),
                    language,
                    named_language: named.cloned(),
                }),
                _ => {}
            }
        }
        sources
    }

    pub fn has_language(&self, language: Language) -> bool {
        self.value(Role::Input(language)).is_some()
    }

    /// Hands the CUDA sources to a host compiler, such as clang, that compiles CUDA itself.
    pub fn leave_cuda_to_the_host(&mut self) {
        for arg in self
            .args
            .iter_mut()
            .filter(|arg| arg.role == Role::Input(Language::Cuda))
        {
            arg.role = Role::Input(Language::Other);
        }
    }

    /// Whether relocatable device code is asked for, refused, or not mentioned.
    pub fn relocatable(&self) -> Option<bool> {
        self.options().rev().find_map(|arg| match arg.role {
            Role::Nvcc(Effect::Relocatable) => Some(arg.value == "true"),
            Role::Mode(_) if arg.is("-dc") || arg.is("--device-c") => Some(true),
            Role::Mode(_) if arg.is("-dw") || arg.is("--device-w") => Some(false),
            _ => None,
        })
    }

    /// Returns the value of `-o`, or else `default`, inside nvcc's `-odir` if the line has one.
    pub fn output_or(&self, default: impl AsRef<Path>) -> PathBuf {
        let folder = Path::new(self.nvcc_value(Effect::OutputDirectory).unwrap_or_default());
        self.value(Role::Output)
            .map_or_else(|| folder.join(default), PathBuf::from)
    }

    /// Returns the words for the host compiler. If nothing needs translating, they are the raw
    /// words, with their response files.
    pub fn host_words(&self) -> Vec<OsString> {
        if self.own.is_empty() && self.args.iter().all(|arg| arg.audience == Audience::Both) {
            return self.raw.clone();
        }
        self.args
            .iter()
            .filter(|arg| arg.is_for_host())
            .flat_map(|arg| arg.words.clone())
            .collect()
    }

    /// Whether the line is a build system's feature test, whose exit status is the answer.
    pub fn is_probe(&self, current_folder: &Path) -> bool {
        let is_conftest = |path: &Path| {
            let name = crate::text::file_name(path);
            name == b"conftest" || name.starts_with(b"conftest.")
        };
        // A feature test has few inputs, so a long line skips this check.
        let output = self.value(Role::Output).map(Path::new);
        let mut files = output.into_iter().chain(self.inputs().take(8));
        is_in_folder_for_probes(current_folder)
            || files.any(|path| is_in_folder_for_probes(path) || is_conftest(path))
    }
}

fn is_in_folder_for_probes(path: &Path) -> bool {
    let names: Vec<&[u8]> = path.iter().map(OsStr::as_bytes).collect();
    (0..names.len()).any(|at| match names[at..] {
        [b"CMakeTmp" | b"CMakeScratch" | b"meson-private", ..] => true,
        [b"CMakeFiles", _version, folder, ..] => folder.starts_with(b"CompilerId"),
        _ => false,
    })
}
