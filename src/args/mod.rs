//! Reads a compiler line in gcc's spelling, nvcc's or a mixture. Every raw word is kept.

pub mod architectures;
pub mod gcc;
mod invocation;
mod language;
pub mod linker;
pub mod nvcc;
mod parse;
pub mod response;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub use invocation::{Invocation, Source};
pub use language::Language;
pub use parse::{is_binary_name, shell_words_of};
pub use vocabulary::Vocabulary;

/// Whose meaning an option has when gcc and nvcc both know its spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Gcc,
    Nvcc,
}

/// Says what a line produces. If it asks for several things, the one that is listed first here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    /// The line has `-M` or `-MM`.
    Dependencies,
    Preprocess,
    SyntaxOnly,
    Assembly,
    /// The line has `-ptx`, `-cubin`, `-fatbin` or a similar option.
    DeviceOutput,
    Compile,
    DeviceLink,
    /// The line has `-lib`.
    Archive,
    /// The line has `-r`.
    PartialLink,
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dependency {
    /// The option is `-MD` or `-MMD`.
    Write,
    File,
    Target,
    QuotedTarget,
    PhonyTargets,
    /// The option is `-MG`, which nvcc lacks.
    MissingHeaders,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input(Language),
    Output,
    Mode(Mode),
    /// The option is `-x`.
    Language,
    Define,
    Undefine,
    IncludeDir,
    SystemIncludeDir,
    PreInclude,
    Dependency(Dependency),
    Standard,
    Library,
    LibraryDir,
    /// Words for the linker itself: `-Wl,`, `-Xlinker`, `-z`.
    Linker,
    /// A driver option that matters to links only: `-shared`, `-static`.
    LinkOnly,
    /// An option that asks for information and builds nothing, such as `--version`.
    Query,
    /// Any other option of the host compiler, known or not.
    Host,
    /// An option of nvcc's with no counterpart in gcc.
    Nvcc(nvcc::Effect),
}

/// Says which compiler reads an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// The argument is in gcc's spelling. The host compiler gets it as it is, and nvcc gets a
    /// translation.
    Both,
    /// The argument is in nvcc's spelling. Its meaning for the host compiler follows as `Host`
    /// arguments.
    Nvcc,
    Host,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg {
    pub words: Vec<OsString>,
    pub role: Role,
    /// An option's value or an input's path. It is empty for an option without a value.
    pub value: OsString,
    pub audience: Audience,
}

impl Arg {
    pub fn first_word(&self) -> &[u8] {
        self.words.first().map_or(&[], |word| word.as_bytes())
    }

    pub fn is(&self, spelling: &str) -> bool {
        self.first_word() == spelling.as_bytes()
    }

    pub fn is_for_host(&self) -> bool {
        self.audience != Audience::Nvcc
    }

    pub fn is_for_nvcc(&self) -> bool {
        self.audience != Audience::Host
    }

    pub fn is_for_linking(&self) -> bool {
        matches!(
            self.role,
            Role::Library | Role::LibraryDir | Role::Linker | Role::LinkOnly
        )
    }

    /// Whether the argument chooses the machine to build for, and so the folders in which the
    /// compiler looks for files.
    pub fn picks_target(&self) -> bool {
        const PREFIXES: &[&str] = &[
            "--sysroot",
            "--target",
            "-target",
            "--gcc-toolchain",
            "-B",
            "-m32",
            "-mx32",
            "-stdlib=",
            "-specs",
            "--specs",
        ];
        let starts = |prefix: &&str| self.first_word().starts_with(prefix.as_bytes());
        self.role == Role::Host && PREFIXES.iter().any(starts)
    }

    pub fn input(path: &OsStr, language: Language) -> Self {
        Arg {
            words: vec![path.into()],
            role: Role::Input(language),
            value: path.into(),
            audience: Audience::Both,
        }
    }

    /// The words that a `Role::Linker` argument hands to the linker.
    pub fn linker_words(&self) -> Vec<OsString> {
        match self.first_word() {
            [b'-', b'W', b'l', b',', list @ ..] => list
                .split(|&b| b == b',')
                .map(|w| crate::text::os(w).into())
                .collect(),
            word if word == b"-Xlinker" || word.starts_with(b"--for-linker") => {
                vec![self.value.clone()]
            }
            _ => self.words.clone(),
        }
    }
}
