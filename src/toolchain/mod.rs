//! The tools that one line gets: the toolkit, the host compilers and the launcher.

mod facts;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::args::nvcc::Effect;
use crate::args::{Dialect, Invocation, Language};
use crate::call::Persona;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::gpu_arch::Arch;
use crate::host::{Compiler, Family, is_cache};
use crate::paths::{folder_of, from_variable};
use crate::text::{file_name, shown};
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit, discover};
pub use facts::{NVCC_FLAG_VARIABLES, NvccJob};

pub struct Toolchain<'a> {
    persona: &'a Persona,
    line: &'a Invocation,
    settings: &'a Settings,
    /// A cache that stood between cudald and the compiler's name.
    named_launcher: Vec<OsString>,
    /// With the path that led to it, or why there is none.
    toolkit: OnceCell<std::result::Result<(Toolkit, PathBuf), String>>,
    oldest_architecture: OnceCell<Option<Arch>>,
}

impl<'a> Toolchain<'a> {
    pub fn new(
        persona: &'a Persona,
        named_launcher: Vec<OsString>,
        line: &'a Invocation,
        settings: &'a Settings,
    ) -> Self {
        Toolchain {
            persona,
            line,
            settings,
            named_launcher,
            toolkit: OnceCell::new(),
            oldest_architecture: OnceCell::new(),
        }
    }

    fn find_toolkit(&self) -> &std::result::Result<(Toolkit, PathBuf), String> {
        self.toolkit.get_or_init(|| {
            if let Persona::Nvcc(Some(nvcc)) = self.persona
                && let Some(toolkit) = Toolkit::of_nvcc(nvcc)
            {
                return Ok((toolkit.with_wheels(self.settings), nvcc.clone()));
            }
            let found = discover::choose(self.settings).map_err(|error| error.to_string())?;
            Ok((found.toolkit, found.place.path))
        })
    }

    pub fn toolkit(&self) -> Result<&Toolkit> {
        let (toolkit, _) = self.find_toolkit().as_ref().map_err(Error::message)?;
        Ok(toolkit)
    }

    /// For a line that uses the toolkit, if that is not the one that the user seems to have meant.
    pub fn note_on_toolkit(&self) -> Option<String> {
        let home = from_variable("CUDA_HOME")?;
        if self.settings.toolkit.is_some() || Toolkit::at(&home).is_some() {
            return None;
        }
        let title = self.toolkit().ok()?.title();
        Some(format!(
            "CUDA_HOME is {}, which holds no toolkit; using {title}",
            shown(home)
        ))
    }

    /// The real nvcc as it appears in the view that the toolkit was reached through, if it was.
    pub fn nvcc_in_view(&self) -> Option<PathBuf> {
        let (_, reached_by) = self.find_toolkit().as_ref().ok()?;
        [reached_by, folder_of(folder_of(reached_by))]
            .into_iter()
            .flat_map(|root| std::path::absolute(root.join(REAL_NVCC_IN_VIEW)))
            .find(|nvcc| nvcc.exists())
    }

    pub fn oldest_architecture(&self) -> Option<Arch> {
        *self
            .oldest_architecture
            .get_or_init(|| self.toolkit().ok()?.oldest_architecture())
    }

    /// The compiler for a source of this language, or with `Language::None` for a link.
    pub fn compiler_for(&self, language: Language) -> Result<Compiler> {
        let compiler = match (self.persona, self.named_for_nvcc()) {
            (Persona::Host(_), Some(named)) if language == Language::Cuda => {
                self.named_by_ccbin(&named)
            }
            (Persona::Host(name), _) => Compiler::named(name),
            (Persona::Itself, _) if language == Language::C => self.c_compiler(),
            (_, Some(named)) => self.named_by_ccbin(&named),
            (Persona::Itself, None) if language == Language::Cxx || language == Language::Cuda => {
                match self.settings.cxx.is_empty() {
                    true => self.c_compiler(),
                    false => self.cxx_compiler(),
                }
            }
            (Persona::Itself, None) => self.c_compiler(),
            (Persona::ItselfForCxx | Persona::Nvcc(_), None) => self.cxx_compiler(),
        }?;
        if language == Language::Cuda && compiler.family == Family::Fortran {
            return self.cxx_compiler();
        }
        Ok(compiler)
    }

    /// The compiler that takes the whole line, or links it.
    pub fn compiler_for_line(&self) -> Result<Compiler> {
        let has = |language| self.line.has_language(language);
        let is_cxx = has(Language::Cuda) || (has(Language::Cxx) && !has(Language::C));
        self.compiler_for(if is_cxx {
            Language::Cxx
        } else {
            Language::None
        })
    }

    fn c_compiler(&self) -> Result<Compiler> {
        Compiler::from_setting(&self.settings.cc, ["gcc", "cc"])
    }

    fn cxx_compiler(&self) -> Result<Compiler> {
        Compiler::from_setting(&self.settings.cxx, ["g++", "c++"])
    }

    /// `-ccbin`, or as nvcc `NVCC_CCBIN`, unless it names cudald.
    fn named_for_nvcc(&self) -> Option<PathBuf> {
        let mut named = self
            .line
            .nvcc_value(Effect::HostCompiler)
            .map(PathBuf::from);
        if named.is_none() && self.line.dialect == Dialect::Nvcc {
            named = from_variable("NVCC_CCBIN");
        }
        named.filter(|path| path.is_dir() || !file_name(path).starts_with(b"cudald"))
    }

    fn named_by_ccbin(&self, path: &Path) -> Result<Compiler> {
        match path.is_dir() {
            true => {
                Compiler::named(path.join("g++")).or_else(|_| Compiler::named(path.join("gcc")))
            }
            false => Compiler::named(path),
        }
    }

    pub fn launcher(&self) -> &[OsString] {
        let caches_in = |words: &'a [OsString]| {
            let caches = words.iter().take_while(|word| is_cache(Path::new(word)));
            &words[..caches.count()]
        };
        let Settings {
            launcher, cc, cxx, ..
        } = self.settings;
        let choices = [
            &self.named_launcher,
            launcher,
            caches_in(cc),
            caches_in(cxx),
        ];
        choices
            .into_iter()
            .find(|words| !words.is_empty())
            .unwrap_or_default()
    }
}
