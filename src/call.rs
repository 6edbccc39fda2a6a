//! The ways to be called: as itself, as a launcher, or through a symlink.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::args::{Language, is_binary_name};
use crate::binary::{self, Binary};
use crate::config::{OPTION_PREFIX, STEP_OPTION};
use crate::host::{Family, is_cache, mirrored_compiler};
use crate::text::{file_name, os};
use crate::whole_build::assumed_gpu;

/// Says which compiler cudald stands in for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Persona {
    Itself,
    /// `cudald++`.
    ItselfForCxx,
    Host(OsString),
    /// cudald stands in for nvcc. The path is the one that the line has named, if any.
    Nvcc(Option<PathBuf>),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Call {
    /// The line is one of cudald's own commands, and the words include the program's name.
    Own(Vec<OsString>),
    Compiler {
        persona: Persona,
        launcher: Vec<OsString>,
        args: Vec<OsString>,
    },
    /// The `make` of `cudald run`.
    Make { shim: PathBuf, args: Vec<OsString> },
    /// CMake and the arguments of a configure step, which the interposer has caught.
    Cmake(Vec<OsString>),
    /// `nvidia-smi` or its like, on a machine without a GPU.
    GpuQuery {
        program: OsString,
        args: Vec<OsString>,
    },
    /// `cudald run`, once it has the build's environment.
    Start(Vec<OsString>),
    /// A compiler's name and arguments, which the interposer has caught. It may not exist.
    Intercepted(Vec<OsString>),
    /// The host compiler of a source that is being mended.
    WrappedCompiler {
        compiler: OsString,
        args: Vec<OsString>,
    },
    /// The compiler of device code, for a source that keeps the old warp scheduling.
    Cicc(Vec<OsString>),
    /// A step of a dry run's script, with its arguments.
    Step(Vec<OsString>),
    /// Some other build tool, which just runs.
    Tool(Vec<OsString>),
}

pub const START_NAME: &str = "cudald-start";

const OWN_COMMANDS: &[&str] = &[
    "check",
    "why",
    "fix",
    "bundle",
    "doctor",
    "explain",
    "run",
    "env",
    "toolkit",
    "cmake-file",
    "completions",
    "man",
    "help",
];

impl Call {
    pub fn of(mut words: Vec<OsString>) -> Call {
        let first = (!words.is_empty()).then(|| words.remove(0));
        let program = PathBuf::from(first.unwrap_or_default());
        if file_name(&program) == b"cicc" {
            return Call::Cicc(words);
        }
        if let Some(compiler) = std::env::var_os(crate::variables::EDITED_COMPILER) {
            let args = words;
            return Call::WrappedCompiler { compiler, args };
        }
        let compiler = |persona, args| Call::Compiler {
            persona,
            launcher: Vec::new(),
            args,
        };
        match file_name(&program) {
            b"cudald++" => compiler(Persona::ItselfForCxx, words),
            b"cudald-cmake" => Call::Cmake(words),
            b"cudald-for" => Call::Intercepted(words),
            name if name == START_NAME.as_bytes() => Call::Start(words),
            name if assumed_gpu::PROGRAMS.iter().any(|it| it.as_bytes() == name) => {
                Call::GpuQuery {
                    program: os(name).into(),
                    args: words,
                }
            }
            b"make" => Call::Make {
                shim: path_started_by(),
                args: words,
            },
            b"nvcc" => compiler(Persona::Nvcc(Some(path_started_by())), words),
            name if Family::of(&program).is_some() => {
                let real = mirrored_compiler(&path_started_by()).unwrap_or(os(name).into());
                compiler(Persona::Host(real.into()), words)
            }
            _ => Call::as_itself(words),
        }
    }

    pub fn as_itself(words: Vec<OsString>) -> Call {
        let first = words.first().map(OsString::as_os_str).unwrap_or_default();
        if OWN_COMMANDS.iter().any(|name| first == *name)
            || (words.len() == 1 && (first == "--help" || first == "-h"))
        {
            return Call::Own([vec!["cudald".into()], words].concat());
        }
        if first == STEP_OPTION {
            return Call::Step(words[1..].to_vec());
        }
        let is_own = |word: &&OsString| word.as_bytes().starts_with(OPTION_PREFIX.as_bytes());
        let own = words.iter().take_while(is_own).count();
        let caches = words[own..].iter().take_while(|it| is_cache(it.as_ref()));
        let named = own + caches.count();
        let persona = match words.get(named).map(Path::new) {
            Some(path) if path == Path::new("nvcc") => Persona::Nvcc(None),
            Some(path) if file_name(path) == b"nvcc" => Persona::Nvcc(Some(path.into())),
            Some(path) if file_name(path) == b"cudald" => Persona::Itself,
            Some(path) if file_name(path) == b"cudald++" => Persona::ItselfForCxx,
            Some(path) if Family::of(path).is_some() => Persona::Host(path.into()),
            _ if words.get(own).is_some_and(|word| is_program(word)) => {
                return Call::Tool(words[own..].to_vec());
            }
            _ => {
                return Call::Compiler {
                    persona: Persona::Itself,
                    launcher: Vec::new(),
                    args: words,
                };
            }
        };
        let args = [&words[..own], &words[named + 1..]].concat();
        Call::Compiler {
            persona,
            launcher: words[own..named].to_vec(),
            args,
        }
    }
}

/// The path given to exec, with no symlink resolved. `argv[0]` lacks the folder after a search of
/// PATH.
fn path_started_by() -> PathBuf {
    os(rustix::param::linux_execfn().to_bytes()).into()
}

fn is_program(word: &OsStr) -> bool {
    let path = Path::new(word);
    if matches!(word.as_bytes(), [] | [b'-' | b'@', ..])
        || is_binary_name(path)
        || Language::of_file(path).is_source()
    {
        return false;
    }
    // An object or a library may be executable, and may be called anything.
    let is_input = match binary::open(path) {
        Ok(Binary::Linked(file)) => !file.is_program && file.interpreter.is_none(),
        other => other.is_ok(),
    };
    !is_input && which::which(word).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(line: &str) -> Call {
        Call::of(line.split(' ').map(OsString::from).collect())
    }

    fn compiler(persona: Persona, launcher: &str, args: &str) -> Call {
        let split = |text: &str| text.split_whitespace().map(OsString::from).collect();
        Call::Compiler {
            persona,
            launcher: split(launcher),
            args: split(args),
        }
    }

    #[test]
    fn the_three_ways() {
        let host = |name: &str| Persona::Host(name.into());
        assert_eq!(
            call("cudald -c a.c"),
            compiler(Persona::Itself, "", "-c a.c")
        );
        assert_eq!(
            call("cudald++ a.c"),
            compiler(Persona::ItselfForCxx, "", "a.c")
        );
        assert_eq!(call("/shims/g++ a.c"), compiler(host("g++"), "", "a.c"));
        assert_eq!(
            call("cudald /usr/bin/cc a.c"),
            compiler(host("/usr/bin/cc"), "", "a.c")
        );
        assert_eq!(
            call("cudald aarch64-linux-gnu-gcc-12 a.c"),
            compiler(host("aarch64-linux-gnu-gcc-12"), "", "a.c")
        );
        assert_eq!(
            call("cudald --cudald-verbose ccache nvcc a.cu"),
            compiler(Persona::Nvcc(None), "ccache", "--cudald-verbose a.cu")
        );
    }

    #[test]
    fn other_tools_just_run_and_inputs_are_not_tools() {
        assert!(matches!(call("cudald ar rcs libx.a"), Call::Tool(_)));
        assert!(matches!(call("cudald check x"), Call::Own(_)));
        for line in ["./libx.so main.o", "gcc.c", "my-gcc.o", "no-such-program"] {
            assert_eq!(
                call(&format!("cudald {line}")),
                compiler(Persona::Itself, "", line)
            );
        }
    }
}
