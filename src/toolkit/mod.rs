//! A CUDA toolkit in any of its layouts.

// Until the driver uses all of it.
#![allow(dead_code)]

pub mod discover;
pub mod driver_stub;
pub mod folders;
pub mod gpus;
pub mod install;
mod layout;
pub mod names;
pub mod parts;
pub mod removed;
pub mod selection;
pub mod supplier;

use std::cell::OnceCell;
use std::path::PathBuf;

use crate::binary::{self, Binary};
use crate::exec::Command;
use crate::gpu_arch::{Arch, Version};
use crate::paths::entries;
use crate::text::file_name;
pub use layout::{Layout, REAL_NVCC_IN_VIEW};

pub struct Toolkit {
    pub root: PathBuf,
    pub layout: Layout,
    /// With symlinks resolved: nvcc finds its files from the path that it is run by.
    pub nvcc: PathBuf,
    /// The first of each is the one that nvcc knows by itself.
    pub include_dirs: Vec<PathBuf>,
    pub library_dirs: Vec<PathBuf>,
    /// One for each family of libraries, opened when it is first asked for a symbol.
    exporters: OnceCell<Vec<OnceCell<Option<Binary<'static>>>>>,
}

impl Toolkit {
    /// Every folder of its headers, in the order in which they are searched.
    fn header_dirs(&self) -> Vec<PathBuf> {
        let cccl = self.include_dirs[0].join("cccl");
        let mut folders = self.include_dirs.clone();
        if cccl.is_dir() {
            folders.push(cccl);
        }
        folders
    }

    /// The header folders that a host compiler lacks.
    pub fn host_include_dirs(&self) -> Vec<PathBuf> {
        let mut folders = self.header_dirs();
        if self.layout == Layout::Debian {
            let systems = self.root.ancestors().nth(2).map(|usr| usr.join("include"));
            folders.retain(|folder| Some(folder) != systems.as_ref());
        }
        folders
    }

    pub fn has_header(&self, name: impl AsRef<std::path::Path>) -> bool {
        self.header_dirs()
            .iter()
            .any(|folder| folder.join(&name).is_file())
    }

    /// The number after `mark` in one of its headers.
    pub fn number_in_header(&self, header: &str, mark: &str) -> Option<u32> {
        let text = binary::load(&self.include_dirs[0].join(header)).ok()?;
        let rest =
            text[memchr::memmem::find(text, mark.as_bytes())? + mark.len()..].trim_ascii_start();
        str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?)
            .ok()?
            .parse()
            .ok()
    }

    /// The runtime's version.
    pub fn version(&self) -> Option<Version> {
        self.number_in_header("cuda_runtime_api.h", "#define CUDART_VERSION")
            .map(Version::from_code)
    }

    pub fn title(&self) -> String {
        let version = self.version().map_or_else(
            || "of unknown version".into(),
            |version| version.to_string(),
        );
        format!(
            "CUDA {version} ({} layout) in {}",
            self.layout.name(),
            crate::text::shown(&self.root)
        )
    }

    /// `None` if nvcc cannot be run, or fails.
    fn ask_nvcc(&self, question: &str) -> Option<String> {
        let mut command = Command::new(&self.nvcc);
        command.arg(question);
        // A wrong flag in these would fail every question.
        let unset = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| (name, None));
        command.environment.extend(unset);
        let outcome = command.capture().ok()?;
        outcome
            .is_success()
            .then(|| String::from_utf8_lossy(&outcome.stdout).into_owned())
    }

    pub fn nvcc_version(&self) -> Option<Version> {
        let answer = self.ask_nvcc("--version")?;
        let (_, release) = answer.split_once("release ")?;
        release.split(',').next()?.parse().ok()
    }

    /// Oldest first. `None` if nvcc fails, as one that is too old to list them does.
    pub fn architectures(&self) -> Option<Vec<Arch>> {
        let answer = self.ask_nvcc("--list-gpu-code")?;
        let mut listed: Vec<Arch> = answer.lines().flat_map(str::parse).collect();
        listed.sort();
        Some(listed)
    }

    pub fn oldest_architecture(&self) -> Option<Arch> {
        self.architectures()?.first().copied()
    }

    /// The file for `-lNAME`, also where only a versioned name exists.
    pub fn library(&self, name: &str, static_only: bool) -> Option<PathBuf> {
        let exact = |file: String| {
            self.library_dirs
                .iter()
                .map(|folder| folder.join(&file))
                .find(|path| path.is_file())
        };
        let versioned = || {
            let prefix = format!("lib{name}.so.");
            let all = self.library_dirs.iter().flat_map(|folder| entries(folder));
            all.filter(|path| file_name(path).starts_with(prefix.as_bytes()))
                .min_by_key(|path| path.as_os_str().len())
        };
        let shared = if static_only {
            None
        } else {
            exact(format!("lib{name}.so")).or_else(versioned)
        };
        shared
            .or_else(|| exact(format!("lib{name}.a")))
            .or_else(|| exact(format!("lib{name}_static.a")))
    }

    /// The link-time stand-in for a driver library.
    pub fn stub(&self, name: &str) -> Option<PathBuf> {
        self.library_dirs
            .iter()
            .map(|folder| folder.join(format!("stubs/lib{name}.so")))
            .find(|path| path.is_file())
    }

    /// The library whose export list has `symbol`, as a name for `-l`.
    pub fn exporter(&self, symbol: &[u8]) -> Option<&'static str> {
        if !names::may_be_toolkit_symbol(symbol) {
            return None;
        }
        let exports = |binary: &Binary| match binary {
            Binary::Linked(library) => library.defines(symbol),
            Binary::Archive(archive) => archive.definer(symbol).is_some(),
            Binary::Object(_) => false,
        };
        let mut named = names::families().zip(
            self.exporters
                .get_or_init(|| names::families().map(|_| OnceCell::new()).collect()),
        );
        let open = |family| binary::open(&self.library(family, false)?).ok();
        named
            .find(|(family, file)| {
                file.get_or_init(|| open(family))
                    .as_ref()
                    .is_some_and(exports)
            })
            .map(|(family, _)| family)
    }

    /// nvlink opens this for `-dlto`, and pip's toolkit keeps it elsewhere.
    pub fn has_lto_library_in_place(&self) -> bool {
        self.layout != Layout::Pip || self.root.join("nvvm/lib64/libnvvm.so").exists()
    }
}
