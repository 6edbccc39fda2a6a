//! The host compiler for each part of a line.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use bstr::ByteSlice;

use super::Toolchain;
use crate::args::nvcc::Effect;
use crate::args::{Dialect, Invocation, Language, response};
use crate::call::Persona;
use crate::error::{Error, Result};
use crate::host::precedence::{self, Candidate, Origin};
use crate::host::{Compiler, identity};
use crate::paths::{folder_of, from_variable};
use crate::plan::route::{Reader, reader_of};
use crate::text::shown;
use crate::toolkit::Layout;

pub const ALLOW_ANY_COMPILER: &str = "-allow-unsupported-compiler";

/// The host compiler that nvcc gets.
#[derive(Clone)]
pub struct CudaHost {
    pub compiler: Compiler,
    pub origin: Origin,
    /// Why it is not nvcc's default.
    pub note: Option<String>,
}

fn options_in(variable: &str) -> Option<Invocation> {
    let flags = std::env::var_os(variable)?;
    let words = response::split(flags.as_encoded_bytes(), Dialect::Nvcc);
    Invocation::parse(words, Dialect::Nvcc).ok()
}

fn ccbin(line: &Invocation) -> Option<OsString> {
    line.nvcc_value(Effect::HostCompiler).map(OsString::from)
}

impl Toolchain<'_> {
    fn candidates(&self) -> Vec<Candidate> {
        let in_variable = |name| ccbin(&options_in(name)?);
        let in_script = self.native_toolkit().ok().and_then(|it| it.script.as_ref());
        let mut candidates = vec![
            Candidate::new(
                Origin::NvccScript,
                in_script.and_then(|it| it.host_compiler.as_ref()),
            ),
            Candidate::new(Origin::CcbinOnLine, ccbin(self.line)),
            Candidate::new(Origin::CxxSetting, &self.settings.cxx),
            Candidate::new(Origin::AppendFlags, in_variable("NVCC_APPEND_FLAGS")),
            Candidate::new(Origin::PrependFlags, in_variable("NVCC_PREPEND_FLAGS")),
            Candidate::new(Origin::CcbinVariable, from_variable("NVCC_CCBIN")),
        ];
        match self.persona {
            Persona::Host(name) => candidates.push(Candidate::new(Origin::NamedOnLine, [name])),
            Persona::Itself => {
                candidates.push(Candidate::new(Origin::CcSetting, &self.settings.cc))
            }
            Persona::ItselfForCxx | Persona::Nvcc(_) => {}
        }
        candidates
    }

    fn strongest_candidate(&self) -> Option<Candidate> {
        precedence::strongest(&self.candidates()).cloned()
    }

    /// Every C++ compiler that may have made a part of the build, the likelier ones first.
    pub fn all_compilers(&self) -> impl Iterator<Item = Compiler> {
        let candidates = self.candidates().into_iter().filter(Candidate::can_serve);
        let named = candidates.flat_map(|candidate| self.locate(&candidate));
        let for_cuda = self.cuda_host().map(|host| host.compiler.clone());
        named.chain(for_cuda).chain(identity::installed())
    }

    /// Whether the user has taken the risk of a compiler that nvcc does not accept.
    pub fn allows_any_compiler(&self) -> bool {
        let allows =
            |line: &Invocation| line.has(&[ALLOW_ANY_COMPILER, "--allow-unsupported-compiler"]);
        let mut in_variables = super::NVCC_FLAG_VARIABLES
            .into_iter()
            .filter_map(options_in);
        allows(self.line) || in_variables.any(|line| allows(&line))
    }

    pub fn cuda_host(&self) -> Result<&CudaHost> {
        let choose = || match self.strongest_candidate() {
            Some(candidate) => Ok(CudaHost {
                compiler: self.locate(&candidate)?,
                origin: candidate.origin,
                note: None,
            }),
            None => self.default_cuda_host(),
        };
        let chosen = self
            .cuda_host
            .get_or_init(|| choose().map_err(|error| error.to_string()));
        chosen.as_ref().map_err(Error::message)
    }

    fn locate(&self, candidate: &Candidate) -> Result<Compiler> {
        let name = Path::new(&candidate.words[0]);
        // Only Debian's nvcc has a gcc beside it that is meant to stand for the usual one.
        let is_debians = || {
            self.native_toolkit()
                .is_ok_and(|its| its.layout == Layout::Debian)
        };
        match candidate.origin {
            Origin::CxxSetting | Origin::CcSetting => {
                Compiler::from_setting(&candidate.words, ["g++", "c++"])
            }
            Origin::NamedOnLine if !is_debians() => Compiler::named(name),
            _ if name.is_dir() => {
                Compiler::named(name.join("g++")).or_else(|_| Compiler::named(name.join("gcc")))
            }
            _ => self.as_nvcc_finds(name.as_os_str()),
        }
    }

    /// nvcc puts its own folder first on PATH.
    fn as_nvcc_finds(&self, name: &OsStr) -> Result<Compiler> {
        let is_bare = Path::new(name).components().count() == 1;
        if let Ok(toolkit) = self.native_toolkit()
            && let beside = folder_of(&toolkit.nvcc).join(name)
            && is_bare
            && beside.is_file()
        {
            return Compiler::named(beside);
        }
        Compiler::named(name)
    }

    fn default_cuda_host(&self) -> Result<CudaHost> {
        let (name, other_name) = match self.persona {
            Persona::Itself => ("gcc", "cc"),
            _ => ("g++", "c++"),
        };
        let default = self
            .as_nvcc_finds(name.as_ref())
            .or_else(|error| Compiler::named(other_name).map_err(|_| error));
        let as_default = |compiler| CudaHost {
            compiler,
            origin: Origin::NvccsDefault,
            note: None,
        };
        let Ok(toolkit) = self.native_toolkit() else {
            return default.map(as_default);
        };
        let limits = toolkit.host_limits();
        let fault = match default
            .as_ref()
            .map(|its| (shown(&its.program), its.identity()))
        {
            Ok((_, Ok(its))) if limits.accept(its) || self.allows_any_compiler() => None,
            Ok((program, Ok(its))) => Some(format!("this nvcc refuses {program}, which is {its}")),
            Ok((program, Err(_))) => Some(format!("{program} cannot compile C++")),
            Err(_) => Some(format!("there is no {name}")),
        };
        if let Some(fault) = fault
            && let Some(compiler) = identity::best_accepted(limits, std::env::consts::ARCH)
        {
            let note = format!(
                "{fault}; CUDA code is compiled with {}",
                shown(&compiler.program)
            );
            return Ok(CudaHost {
                compiler,
                origin: Origin::Accepted,
                note: Some(note),
            });
        }
        default.map(as_default)
    }

    /// The compiler that takes over all of a line with CUDA, since nvcc was told to use it and the
    /// line names no other. nvcc's default does not: it is never newer than the usual compiler, so
    /// that one can link its objects.
    pub fn compiler_named_for_nvcc(&self) -> Result<Option<(Compiler, Origin)>> {
        if !matches!(self.persona, Persona::Itself | Persona::ItselfForCxx) {
            return Ok(None);
        }
        match self.strongest_candidate() {
            Some(candidate) if candidate.origin.is_for_nvcc() => {
                Ok(Some((self.locate(&candidate)?, candidate.origin)))
            }
            _ => Ok(None),
        }
    }

    /// Finds a compiler for the C++ and the link of a line with CUDA, if the usual compiler cannot
    /// compile C++.
    pub fn stand_in_for_cxx(&self) -> Option<Compiler> {
        let host = self.cuda_host().ok()?;
        let lacks_cxx = || {
            self.compiler_for_line()
                .and_then(|usual| usual.identity())
                .is_err()
        };
        (host.origin == Origin::Accepted && lacks_cxx()).then(|| host.compiler.clone())
    }

    /// The compiler for a source of this language, or with `Language::None` for a link.
    pub fn compiler_for(&self, language: Language) -> Result<Compiler> {
        if language == Language::Cuda {
            return Ok(self.cuda_host()?.compiler.clone());
        }
        if reader_of(self.line) == Reader::Host {
            return self.usual_compiler(language);
        }
        let is_c = language == Language::C && *self.persona == Persona::Itself;
        let chosen = match self.compiler_named_for_nvcc()? {
            Some((compiler, _)) if is_c => compiler.c_driver(),
            Some((compiler, _)) => Some(compiler),
            None if is_c => None,
            None => self.stand_in_for_cxx(),
        };
        chosen.map_or_else(|| self.usual_compiler(language), Ok)
    }

    /// The compiler that a line without CUDA gets.
    fn usual_compiler(&self, language: Language) -> Result<Compiler> {
        let is_for_c = language == Language::C;
        let on_line = ccbin(self.line).and_then(|_| self.strongest_candidate());
        match (self.persona, on_line) {
            (Persona::Host(name), _) => Compiler::named(name),
            (Persona::Nvcc(_), _) => Ok(self.cuda_host()?.compiler.clone()),
            (Persona::Itself, _) if is_for_c => self.c_compiler(),
            (_, Some(candidate)) if candidate.origin == Origin::CcbinOnLine => {
                self.locate(&candidate)
            }
            (Persona::Itself, _) if language != Language::Cxx || self.settings.cxx.is_empty() => {
                self.c_compiler()
            }
            _ => Compiler::from_setting(&self.settings.cxx, ["g++", "c++"]),
        }
    }

    /// The compiler that takes the whole line or links it, if that has no CUDA.
    pub fn compiler_for_line(&self) -> Result<Compiler> {
        let has = |language| self.line.has_language(language);
        let is_cxx = has(Language::Cuda) || (has(Language::Cxx) && !has(Language::C));
        self.usual_compiler(if is_cxx {
            Language::Cxx
        } else {
            Language::None
        })
    }

    fn c_compiler(&self) -> Result<Compiler> {
        Compiler::from_setting(&self.settings.cc, ["gcc", "cc"])
    }

    /// Whether the line's compiler builds for aarch64. This starts no process, since many ordinary
    /// lines ask: a cross compiler is known by its name.
    pub fn builds_for_arm(&self) -> bool {
        let compiler = match self.strongest_candidate() {
            Some(named) if reader_of(self.line) == Reader::Nvcc => self.locate(&named),
            _ if matches!(self.persona, Persona::Nvcc(_)) => Compiler::named("gcc"),
            _ => self.compiler_for_line(),
        };
        let triplet = compiler.ok().and_then(|it| it.triplet_in_name());
        let triplet = triplet.as_deref().unwrap_or(std::env::consts::ARCH);
        triplet.starts_with("aarch64")
    }

    /// Returns what the line builds for, as a triplet or a folder of the toolkit's `targets`.
    pub(super) fn target(&self) -> Option<String> {
        let said = self.line.options().rev().find_map(|arg| {
            if let Some(triplet) = arg.first_word().strip_prefix(b"--target=") {
                return Some(crate::text::os(triplet));
            }
            let names_target = ["-target", "-target-dir", "--target-directory"];
            let (name, _) = arg
                .first_word()
                .split_once_str("=")
                .unwrap_or((arg.first_word(), b""));
            names_target
                .iter()
                .any(|one| one.as_bytes() == name)
                .then_some(&*arg.value)
        });
        if let Some(said) = said {
            return Some(shown(said));
        }
        let compiler = match reader_of(self.line) {
            Reader::Nvcc => self.cuda_host().ok()?.compiler.clone(),
            Reader::Host if self.line.mode <= crate::args::Mode::Compile => {
                return self.compiler_for_line().ok()?.triplet_in_name();
            }
            Reader::Host => match self.compiler_named_for_nvcc() {
                Ok(Some((compiler, _))) => compiler,
                _ => self.compiler_for_line().ok()?,
            },
        };
        compiler.triplet()
    }
}
