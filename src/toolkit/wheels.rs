//! NVIDIA's library wheels in the Python environment. They serve any toolkit of their major
//! version, and win over its own copies, because Python's other packages load them too.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::standalone::CUDNN8;
use super::{Toolkit, names, selection};
use crate::catalogue::{Group, PARTS};
use crate::config::Settings;
use crate::error::Result;
use crate::gpu_arch::Version;
use crate::paths::{folder_of, resolved};
use crate::python::{Environment, nvidia};
use crate::text::file_name;

#[derive(Clone, Debug, Default)]
pub struct Wheels {
    /// These folders are searched before the toolkit's own.
    pub include_dirs: Vec<PathBuf>,
    pub library_dirs: Vec<PathBuf>,
}

impl Toolkit {
    pub fn with_wheels(mut self, settings: &Settings) -> Self {
        if settings.python_wheels.is_on()
            && let Some(environment) = Environment::of_build(settings.python.as_deref())
            && let Some(version) = self.version()
        {
            self.wheels = Wheels::serving(&self.root, version, &environment);
        }
        if settings.cudnn8
            && let Some(root) = CUDNN8.root()
        {
            let cudnn = resolved(&root).join("cudnn");
            self.wheels.include_dirs.insert(0, cudnn.join("include"));
            self.wheels.library_dirs.insert(0, cudnn.join("lib"));
        }
        // A toolkit from pip already lists the wheels that lie beside it.
        self.include_dirs
            .retain(|folder| !self.wheels.include_dirs.contains(folder));
        for folder in &self.wheels.library_dirs {
            if !self.library_dirs.contains(folder) {
                self.library_dirs.push(folder.clone());
            }
        }
        self
    }

    /// Returns the wheel's library if it lacks `symbol` and hides the toolkit's copy, which has the
    /// symbol.
    pub fn wheel_without(&self, symbol: &[u8]) -> Option<PathBuf> {
        if self.wheels.library_dirs.is_empty() || self.exporter(symbol).is_some() {
            return None;
        }
        let family = Toolkit::of_nvcc(&self.nvcc)?.exporter(symbol)?;
        self.wheels.library(family.as_bytes())
    }
}

impl Wheels {
    /// Returns the wheels that suit the toolkit in `root`. That toolkit itself is left out.
    fn serving(root: &Path, version: Version, environment: &Environment) -> Self {
        let mut wheels = Wheels::default();
        for folder in nvidia::folders(environment, version.major) {
            let folder = resolved(&folder);
            if folder == root {
                continue;
            }
            let (include, lib) = (folder.join("include"), folder.join("lib"));
            // nvcc and CCCL work only with the runtime headers of their own release.
            if super::version_in(&include).is_some_and(|theirs| theirs != version) {
                wheels.include_dirs.extend(libraries_headers(&include).ok());
            } else if include.is_dir() {
                wheels.include_dirs.push(include);
            }
            if lib.is_dir() {
                wheels.library_dirs.push(lib);
            }
        }
        wheels
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        let folders = self.include_dirs.iter().chain(&self.library_dirs);
        folders.map(PathBuf::as_path)
    }

    /// Returns the wheels' shared library for `-lNAME`. Archives always come from the toolkit,
    /// because they are tied to nvcc's release and no other package loads them.
    pub fn library(&self, name: &[u8]) -> Option<PathBuf> {
        let mut folders = self.library_dirs.iter();
        folders.find_map(|folder| nvidia::shared_library_in(folder, name))
    }

    /// Whether a wheel has another copy of this library, to be used in its place.
    pub fn replace(&self, library: &Path) -> bool {
        let name = file_name(library);
        name.contains_str(".so")
            && self
                .library(names::stem(name))
                .is_some_and(|first| folder_of(&first) != folder_of(library))
    }
}

/// CUDA 13's wheels share one include folder. This function returns a folder with the libraries'
/// headers from it, but not the runtime's.
fn libraries_headers(include: &Path) -> Result<PathBuf> {
    let is_a_librarys = |name: &[u8]| {
        let mut parts = PARTS.iter().filter(|part| part.group != Group::Compiler);
        parts.any(|part| part.has_libraries() && part.owns_header(name))
    };
    let sources = [include.to_owned()];
    let folder = selection::folder("wheels", &sources)?;
    selection::update(&folder, &sources, is_a_librarys)?;
    Ok(folder)
}
