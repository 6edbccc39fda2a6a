//! Translates a line's options for nvcc, which splits values at commas and then passes them through
//! a shell.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::dependencies::{inside_preprocessor_option, rest_of_preprocessor_option};
use crate::args::architectures::is_architecture_option;
use crate::args::nvcc::{self, Effect};
use crate::args::{Arg, Audience, Dependency, Invocation, Mode, Role, shell_words_of};
use crate::config::Switch;
use crate::text::{escaped, file_name, joined, shell_quoted, shown};

/// The kind of nvcc command that the options are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Compile,
    DeviceLink,
    /// nvcc does everything that the line asks for.
    WholeLine,
}

/// The line's options for nvcc, without the inputs, the mode, the output, the architectures, the
/// host compiler and the options for dependency files.
#[derive(Default)]
pub struct Translation {
    pub words: Vec<OsString>,
    pub reasons: Vec<String>,
    /// Notes on the changes that override the user's words.
    pub notes: Vec<String>,
    /// Files for `-include`. The caller adds them, since nvcc cannot take every name.
    pub pre_includes: Vec<OsString>,
    newest_standard: u32,
}

/// CUDA 12 and later support C++20.
pub const USUAL_NEWEST_STANDARD: u32 = 20;

/// Returns 17 for `c++17` and for `gnu++1z`. C++98 counts as C++03, because nvcc has only that.
pub fn year_of_standard(standard: &str) -> Option<u32> {
    match standard.split_once("++")?.1 {
        "98" => Some(3),
        "0x" => Some(11),
        "1y" => Some(14),
        "1z" => Some(17),
        "2a" => Some(20),
        "2b" => Some(23),
        "2c" => Some(26),
        year => year.parse().ok(),
    }
}

/// Passes one word through nvcc to the host compiler, unchanged.
pub fn for_host(word: impl AsRef<OsStr>) -> [OsString; 2] {
    [
        "-Xcompiler".into(),
        nvcc::protect(&shell_quoted(word.as_ref())),
    ]
}

/// Escapes a macro for nvcc, which puts it between double quotes and escapes nothing but double
/// quotes.
fn macro_option(option: &str, definition: &OsStr) -> OsString {
    joined(option, nvcc::protect(&escaped(definition, br"\$`")))
}

/// Returns the reason why a host option must not apply to the code that nvcc generates, if there is
/// one.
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

/// Whether nvcc reads a path correctly. nvcc pastes paths into shell commands between double
/// quotes, and into lists that it splits at commas. It also builds its own file names from them,
/// with no quotes at all.
pub fn is_safe_for_nvcc(path: impl AsRef<OsStr>) -> bool {
    let path = Path::new(path.as_ref());
    let is_plain =
        |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"._-+@%~: ".contains(byte);
    is_safe_between_quotes(path)
        && !path.as_os_str().as_bytes().contains(&b',')
        && file_name(path).iter().all(is_plain)
}

pub fn is_safe_between_quotes(path: &Path) -> bool {
    let is_special = |byte: &u8| byte.is_ascii_control() || br#""$\`"#.contains(byte);
    !path.as_os_str().as_bytes().iter().any(is_special)
}

/// Removes `-abi=no` from a `-Xptxas` that has it, and returns the other words. That option only
/// saved a few registers.
fn ptxas_options_without_abi(arg: &Arg) -> Option<Vec<OsString>> {
    let names: [&[u8]; 2] = [b"-Xptxas", b"--ptxas-options"];
    if !names.iter().any(|name| arg.first_word().starts_with(name)) {
        return None;
    }
    let mut words = shell_words_of(&arg.value);
    let count = words.len();
    for name in ["-abi", "--abi-compile"] {
        words.retain(|word| *word != joined(name, "=no"));
        if let Some(at) = words.windows(2).position(|pair| pair == [name, "no"]) {
            words.drain(at..at + 2);
        }
    }
    let protected = words.iter().map(|word| nvcc::protect(&shell_quoted(word)));
    (words.len() < count).then(|| protected.collect())
}

impl Translation {
    pub fn of(line: &Invocation, purpose: Purpose, retired: Switch, newest_standard: u32) -> Self {
        let mut this = Translation {
            newest_standard,
            ..Translation::default()
        };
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
                // With -M, this option names the folder of the rule's target.
                Role::Nvcc(Effect::OutputDirectory) if line.mode == Mode::Dependencies => true,
                Role::Nvcc(Effect::HostCompiler | Effect::Relocatable) => false,
                Role::Nvcc(Effect::OutputDirectory | Effect::Run)
                | Role::Linker
                | Role::LinkOnly => purpose == Purpose::WholeLine,
                Role::Library | Role::LibraryDir => purpose != Purpose::Compile,
                _ => true,
            };
            match arg.audience {
                _ if !is_wanted => {}
                Audience::Nvcc => this.add_nvcc_option(arg, retired),
                _ => this.add_gcc_option(arg, plain_folders),
            }
        }
        this
    }

    fn add_nvcc_option(&mut self, arg: &Arg, retired: Switch) {
        match arg.role {
            Role::Nvcc(Effect::Retired) if retired.0 => self.notes.push(format!(
                "{} is no longer an option of nvcc; it is left out",
                shown(&arg.words[0])
            )),
            _ if retired.0
                && let Some(rest) = ptxas_options_without_abi(arg) =>
            {
                self.words
                    .extend(rest.into_iter().flat_map(|word| ["-Xptxas".into(), word]));
                self.notes
                    .push("ptxas no longer has -abi=no; it is left out".into());
            }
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
            // nvcc puts host options before its own, so the folders keep their order only if all
            // are passed the same way.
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
            // nvcc would put its own -g after -g0, and so override it.
            Role::Host if arg.is("-g0") => {
                self.words.retain(|word| word != "-g");
                self.add_host_option(arg);
            }
            _ => match inside_preprocessor_option(arg) {
                Some(inside) => self.words.extend(
                    rest_of_preprocessor_option(&inside)
                        .iter()
                        .flat_map(for_host),
                ),
                None => self.add_host_option(arg),
            },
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
        let known = match year_of_standard(standard) {
            Some(asked) if asked > self.newest_standard => {
                let newest = self.newest_standard;
                self.notes.push(format!(
                    "nvcc has no -std={standard} with this host compiler; CUDA sources are \
                     compiled as C++{newest}"
                ));
                newest.to_string()
            }
            Some(asked) => format!("{asked:02}"),
            None => year.to_owned(),
        };
        // nvcc warns when it gets two -std options.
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
