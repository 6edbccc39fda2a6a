//! The tools that one line gets: the toolkit, the host compilers and the launcher.

mod facts;
mod headers;
mod host;
mod options;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::args::Invocation;
use crate::call::Persona;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::gpu_arch::Arch;
use crate::host::is_cache;
use crate::paths::{folder_of, from_variable};
use crate::text::shown;
use crate::toolkit::standalone::CUDNN8;
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit, discover};
pub use facts::{NVCC_FLAG_VARIABLES, NvccJob};
pub use host::CudaHost;

pub struct Toolchain<'a> {
    persona: &'a Persona,
    line: &'a Invocation,
    settings: &'a Settings,
    /// A cache that stood between cudald and the compiler's name.
    named_launcher: Vec<OsString>,
    /// The native toolkit and the path that led to it, or the reason why there is none.
    toolkit: OnceCell<std::result::Result<(Toolkit, PathBuf), String>>,
    /// In a cross build, this is the toolkit with the headers and libraries of the other target.
    cross_toolkit: OnceCell<Option<Toolkit>>,
    cuda_host: OnceCell<std::result::Result<CudaHost, String>>,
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
            cross_toolkit: OnceCell::new(),
            cuda_host: OnceCell::new(),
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
        let native = self.native_toolkit()?;
        let for_target = || {
            if native.cross_targets().is_empty() {
                return None;
            }
            native.for_target(&self.target()?)
        };
        Ok(self
            .cross_toolkit
            .get_or_init(for_target)
            .as_ref()
            .unwrap_or(native))
    }

    fn native_toolkit(&self) -> Result<&Toolkit> {
        let (toolkit, _) = self.find_toolkit().as_ref().map_err(Error::message)?;
        Ok(toolkit)
    }

    /// A note for a line that uses another toolkit than the user seems to have meant.
    pub fn note_on_toolkit(&self) -> Option<String> {
        if self.settings.cudnn8 && CUDNN8.root().is_none() {
            return Some(format!("the setting cudnn8 is on, but {}", CUDNN8.status()));
        }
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
        self.architectures().first().copied()
    }

    /// The architectures that the toolkit builds for, in ascending order.
    pub fn architectures(&self) -> &[Arch] {
        let ask = || self.toolkit().ok()?.architectures();
        ask().unwrap_or_default()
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
