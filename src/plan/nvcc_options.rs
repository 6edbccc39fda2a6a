//! A line's options as nvcc must get them. nvcc cuts values at commas and then hands them to a
//! shell.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::args::architectures::is_architecture_option;
use crate::args::nvcc::{self, Effect};
use crate::args::{Arg, Audience, Dependency, Invocation, Mode, Role, shell_words_of};
use crate::exec::is_safe_for_nvcc;
use crate::text::{escaped, joined, os, shell_quoted, shown, words};

/// What the options are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Compile,
    DeviceLink,
    /// nvcc does everything that the line asks for.
    WholeLine,
}

/// Everything but the inputs, the mode, the output, the architectures, the host compiler and
/// dependency files.
#[derive(Default)]
pub struct Translation {
    pub words: Vec<OsString>,
    pub reasons: Vec<String>,
    /// For what overrides the user's words.
    pub notes: Vec<String>,
    /// Files for `-include`. The caller adds them, since nvcc cannot take every name.
    pub pre_includes: Vec<OsString>,
}

/// Passes one word to the host compiler exactly.
pub fn for_host(word: impl AsRef<OsStr>) -> [OsString; 2] {
    [
        "-Xcompiler".into(),
        nvcc::protect(&shell_quoted(word.as_ref())),
    ]
}

/// nvcc puts a macro between double quotes, and escapes only double quotes.
fn macro_option(option: &str, definition: &OsStr) -> OsString {
    joined(option, nvcc::protect(&escaped(definition, br"\$`")))
}

/// Why a host option must not reach the code that nvcc generates, if it must not.
fn reason_to_drop(word: &[u8]) -> Option<&'static str> {
    #[rustfmt::skip]
    const C_ONLY: &[&str] = &["strict-prototypes", "missing-prototypes", "old-style-definition",
        "old-style-declaration",
        "nested-externs", "bad-function-cast", "c++-compat", "declaration-after-statement",
        "implicit", "implicit-int",
        "implicit-function-declaration", "pointer-sign", "int-conversion",
        "incompatible-pointer-types", "jump-misses-init",
        "discarded-qualifiers", "missing-parameter-type", "override-init", "pointer-to-int-cast",
        "traditional"];
    let warning = word.strip_prefix(b"-W").map(|name| {
        ["no-", "error=", "error-"]
            .iter()
            .fold(name, |name, prefix| {
                name.strip_prefix(prefix.as_bytes()).unwrap_or(name)
            })
    });
    match (word, warning) {
        ([b'-', b'f', b'l', b't', b'o', ..] | b"-ffat-lto-objects", _) => {
            Some("host LTO would lose the device code")
        }
        (b"-pedantic" | b"-pedantic-errors" | b"--pedantic", _)
        | (_, Some(b"pedantic" | b"old-style-cast")) => {
            Some("the code that nvcc generates would set it off")
        }
        (b"-ansi" | b"-fgnu89-inline", _) => Some("it is for C only"),
        (_, Some(name)) if C_ONLY.iter().any(|known| known.as_bytes() == name) => {
            Some("it is for C only")
        }
        _ => None,
    }
}

/// `-Wp,-MD,FILE`, as the option and the file.
fn dependency_file_for_preprocessor(arg: &Arg) -> Option<(&str, &OsStr)> {
    let list = arg.first_word().strip_prefix(b"-Wp,")?;
    ["-MD", "-MMD"].into_iter().find_map(|option| {
        Some((
            option,
            os(list.strip_prefix(option.as_bytes())?.strip_prefix(b",")?),
        ))
    })
}

impl Translation {
    pub fn of(line: &Invocation, step: Step, drops_retired: bool) -> Self {
        let mut this = Translation::default();
        let is_plain = |role| {
            line.with_role(role)
                .all(|arg| arg.audience != Audience::Both || is_safe_for_nvcc(&arg.value))
        };
        let plain_folders = is_plain(Role::IncludeDir) && is_plain(Role::SystemIncludeDir);
        for arg in line
            .options()
            .filter(|arg| arg.is_for_nvcc() && !is_architecture_option(arg))
        {
            let is_wanted = match arg.role {
                Role::Dependency(Dependency::MissingHeaders) => {
                    this.notes
                        .push("nvcc has no -MG, so the headers of a CUDA source must exist".into());
                    false
                }
                Role::Output | Role::Mode(_) | Role::Language | Role::Dependency(_) => false,
                // It names the folder of the rule's target.
                Role::Nvcc(Effect::OutputDirectory) if line.mode == Mode::Dependencies => true,
                Role::Nvcc(Effect::HostCompiler | Effect::Relocatable) => false,
                Role::Nvcc(Effect::OutputDirectory | Effect::Run)
                | Role::Linker
                | Role::LinkOnly => step == Step::WholeLine,
                Role::Library | Role::LibraryDir => step != Step::Compile,
                _ => true,
            };
            match arg.audience {
                _ if !is_wanted => {}
                Audience::Nvcc => this.add_nvcc_option(arg, drops_retired),
                _ => this.add_gcc_option(arg, plain_folders),
            }
        }
        this
    }

    fn add_nvcc_option(&mut self, arg: &Arg, drops_retired: bool) {
        match arg.role {
            Role::Nvcc(Effect::Retired) if drops_retired => self.notes.push(format!(
                "{} is no longer an option of nvcc; it is left out",
                shown(&arg.words[0])
            )),
            Role::Nvcc(Effect::CompilerOptions) => {
                let (lto, rest): (Vec<_>, Vec<_>) = shell_words_of(&arg.value)
                    .into_iter()
                    .partition(|w| w.as_bytes().starts_with(b"-flto"));
                if lto.is_empty() {
                    self.words.extend_from_slice(&arg.words);
                } else {
                    self.words.extend(rest.iter().flat_map(for_host));
                    self.notes.push(
                        "-flto is left out of the CUDA compile: host LTO would lose the \
                         device code"
                            .into(),
                    );
                }
            }
            Role::Nvcc(Effect::Unknown) if arg.first_word().starts_with(b"-flto") => {
                self.add_host_option(arg)
            }
            _ => self.words.extend_from_slice(&arg.words),
        }
    }

    fn add_gcc_option(&mut self, arg: &Arg, plain_folders: bool) {
        match arg.role {
            Role::IncludeDir | Role::SystemIncludeDir | Role::LibraryDir
                if arg.value.is_empty() => {}
            Role::Define => self.words.push(macro_option("-D", &arg.value)),
            Role::Undefine => self.words.push(macro_option("-U", &arg.value)),
            // nvcc puts host options first, so folders keep their order only if all go the same
            // way.
            Role::IncludeDir if plain_folders => self.words.push(joined("-I", &arg.value)),
            Role::SystemIncludeDir if plain_folders => {
                self.words.extend(["-isystem".into(), arg.value.clone()])
            }
            Role::PreInclude => self.pre_includes.push(arg.value.clone()),
            Role::Standard => self.add_standard(&arg.value.to_string_lossy()),
            Role::Library => self.words.push(joined("-l", &arg.value)),
            Role::LibraryDir if is_safe_for_nvcc(&arg.value) => {
                self.words.push(joined("-L", &arg.value))
            }
            Role::Linker => self.words.extend(
                arg.linker_words()
                    .iter()
                    .flat_map(|word| ["-Xlinker".into(), nvcc::protect(word)]),
            ),
            Role::Host if ["-v", "-g", "-save-temps"].iter().any(|word| arg.is(word)) => {
                self.words.extend_from_slice(&arg.words)
            }
            // nvcc would put its own -g after this.
            Role::Host if arg.is("-g0") => {
                self.words.retain(|word| word != "-g");
                self.add_host_option(arg);
            }
            _ if dependency_file_for_preprocessor(arg).is_some() => {}
            _ => self.add_host_option(arg),
        }
    }

    fn add_host_option(&mut self, arg: &Arg) {
        match reason_to_drop(arg.first_word()) {
            Some(reason) => self
                .reasons
                .push(format!("{} is left out: {reason}", shown(&arg.words[0]))),
            None => self.words.extend(arg.words.iter().flat_map(for_host)),
        }
    }

    fn add_standard(&mut self, standard: &str) {
        let Some((flavour, year)) = standard.split_once("++") else {
            return self.reasons.push(format!(
                "-std={} is left out: it is for C only",
                shown(standard)
            ));
        };
        let known = match year {
            "98" => "03",
            "0x" => "11",
            "1y" => "14",
            "1z" => "17",
            "2a" => "20",
            "23" | "2b" | "26" | "2c" => {
                self.notes.push(format!(
                    "nvcc has no -std={standard}; CUDA sources are compiled as C++20"
                ));
                "20"
            }
            year => year,
        };
        // nvcc warns when it is given two.
        let earlier = |word: &OsString| {
            [&b"-std=c++"[..], b"-Xcompiler=-std="]
                .iter()
                .any(|start| word.as_bytes().starts_with(start))
        };
        self.words.retain(|word| !earlier(word));
        self.words.push(format!("-std=c++{known}").into());
        self.words
            .extend((flavour == "gnu").then(|| format!("-Xcompiler=-std=gnu++{known}").into()));
    }
}

/// What a line asks for in the way of a dependency file.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Dependencies {
    /// `-MD` or `-MMD`.
    pub write: Option<&'static str>,
    pub file: Option<OsString>,
    /// Ready for a Makefile.
    pub targets: Vec<OsString>,
    pub phony_targets: bool,
}

/// A file name as a Makefile spells it.
pub fn for_make(name: &OsStr) -> OsString {
    let pieces: Vec<_> = name
        .as_bytes()
        .split(|&byte| byte == b'$')
        .map(|piece| escaped(os(piece), b" #"))
        .collect();
    pieces.join(OsStr::new("$$"))
}

impl Dependencies {
    pub fn of(line: &Invocation) -> Self {
        let mut this = Dependencies::default();
        let style = |option: &[u8]| {
            Some(if option == b"-MD" || option == b"--write-dependencies" {
                "-MD"
            } else {
                "-MMD"
            })
        };
        let mut under_compiler_options = false;
        for arg in line.options() {
            // What `-Xcompiler` holds is the host compiler's alone.
            if arg.is_for_nvcc() {
                under_compiler_options = arg.role == Role::Nvcc(Effect::CompilerOptions);
            }
            match arg.role {
                _ if under_compiler_options || !arg.is_for_host() => {}
                Role::Dependency(Dependency::Write) => this.write = style(arg.first_word()),
                Role::Dependency(Dependency::File) => this.file = Some(arg.value.clone()),
                Role::Dependency(Dependency::Target) => this.targets.push(arg.value.clone()),
                Role::Dependency(Dependency::QuotedTarget) => {
                    this.targets.push(for_make(&arg.value))
                }
                Role::Dependency(Dependency::PhonyTargets) => this.phony_targets = true,
                _ => {
                    if let Some((option, file)) = dependency_file_for_preprocessor(arg) {
                        (this.write, this.file) = (style(option.as_bytes()), Some(file.into()));
                    }
                }
            }
        }
        this
    }

    /// In a spelling that both gcc and nvcc take.
    pub fn options(&self) -> Vec<OsString> {
        let mut options: Vec<OsString> = self.write.iter().map(OsString::from).collect();
        options.extend(
            self.file
                .iter()
                .flat_map(|file| ["-MF".into(), file.clone()]),
        );
        options.extend(
            (!self.targets.is_empty())
                .then(|| ["-MT".into(), self.targets.join(OsStr::new(" "))])
                .into_iter()
                .flatten(),
        );
        options.extend(if self.phony_targets {
            words(["-MP"])
        } else {
            Vec::new()
        });
        options
    }
}
