//! A CUDA toolkit in any of its layouts.

pub mod discover;
pub mod driver_stub;
pub mod folders;
pub mod gpus;
pub mod install;
pub mod names;
pub mod removed;

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use crate::binary::{self, Binary};
use crate::exec::Command;
use crate::gpu_arch::{Arch, Version};
use crate::paths::{entries, folder_of};
use crate::text::file_name;

/// In a view, a symlink to the real nvcc. It is how a view is known, and how it leads back to its
/// toolkit.
pub const REAL_NVCC_IN_VIEW: &str = "bin/nvcc.real";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Nvidia,
    Conda,
    Pip,
    Debian,
    HpcSdk,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Layout::Nvidia => "NVIDIA",
            Layout::Conda => "conda",
            Layout::Pip => "pip",
            Layout::Debian => "Debian",
            Layout::HpcSdk => "HPC SDK",
        }
    }
}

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

fn target_folders() -> &'static [&'static str] {
    match std::env::consts::ARCH {
        "aarch64" => &["sbsa-linux", "aarch64-linux"],
        "powerpc64" => &["ppc64le-linux"],
        _ => &["x86_64-linux"],
    }
}

fn library_dir_in(top: &Path) -> Option<PathBuf> {
    ["lib64", "lib"]
        .into_iter()
        .find_map(|name| fs::canonicalize(top.join(name)).ok())
}

impl Toolkit {
    pub fn at(root: &Path) -> Option<Self> {
        let candidates = [REAL_NVCC_IN_VIEW, "bin/nvcc", "compilers/bin/nvcc"];
        candidates
            .into_iter()
            .map(|nvcc| root.join(nvcc))
            .find(|nvcc| nvcc.is_file())
            .and_then(|nvcc| Toolkit::of_nvcc(&nvcc))
    }

    pub fn of_nvcc(nvcc: &Path) -> Option<Self> {
        let in_view = folder_of(folder_of(nvcc)).join(REAL_NVCC_IN_VIEW);
        let nvcc = fs::canonicalize(in_view)
            .or_else(|_| fs::canonicalize(nvcc))
            .ok()?;
        let root = nvcc.parent()?.parent()?;
        Toolkit::debian(root)
            .or_else(|| Toolkit::behind_hpc_wrapper(root))
            .or_else(|| Toolkit::self_contained(root, &nvcc))
    }

    fn new(
        root: &Path,
        layout: Layout,
        nvcc: &Path,
        include: PathBuf,
        lib: PathBuf,
    ) -> Option<Self> {
        include.join("cuda_runtime.h").is_file().then(|| Toolkit {
            root: root.to_owned(),
            layout,
            nvcc: nvcc.to_owned(),
            include_dirs: vec![include],
            library_dirs: vec![lib],
            exporters: OnceCell::new(),
        })
    }

    /// /usr/bin/nvcc is a script; headers and libraries are in the system's folders.
    fn debian(root: &Path) -> Option<Self> {
        const PRIVATE: &str = "lib/nvidia-cuda-toolkit";
        let usr = if root.ends_with(PRIVATE) {
            root.parent()?.parent()?
        } else {
            root
        };
        let lib = usr.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH));
        let private = Some(usr.join(PRIVATE)).filter(|private| private.is_dir())?;
        Toolkit::new(
            &private,
            Layout::Debian,
            &private.join("bin/nvcc"),
            usr.join("include"),
            lib,
        )
    }

    /// The HPC SDK's compilers/bin/nvcc hands over to one of the toolkits beside it.
    fn behind_hpc_wrapper(root: &Path) -> Option<Self> {
        let release = root.parent().filter(|_| root.ends_with("compilers"))?;
        folders::newest_first(&release.join("cuda"))
            .iter()
            .find_map(|root| Toolkit::self_contained(root, &root.join("bin/nvcc")))
    }

    fn self_contained(root: &Path, nvcc: &Path) -> Option<Self> {
        // conda's own lib folder holds a libstdc++ that must not replace the system's.
        let target = target_folders()
            .iter()
            .map(|name| root.join("targets").join(name))
            .find(|top| top.join("include").is_dir());
        let top = target.as_deref().unwrap_or(root);
        let sibling = |name: &str| folder_of(root).join(name);
        let (layout, extras) = if root.join("conda-meta").is_dir() {
            (Layout::Conda, Vec::new())
        } else if folder_of(root).ends_with("nvidia") && !root.join("lib64").exists() {
            (
                Layout::Pip,
                ["cudnn", "nccl", "cusparselt"].map(sibling).into(),
            )
        } else if let Some(math) = root
            .file_name()
            .map(|version| sibling("../math_libs").join(version))
            .filter(|math| math.is_dir())
        {
            (Layout::HpcSdk, vec![math])
        } else {
            (Layout::Nvidia, Vec::new())
        };
        let mut toolkit = Toolkit::new(
            root,
            layout,
            nvcc,
            top.join("include"),
            library_dir_in(top)?,
        )
        .filter(|_| nvcc.is_file())?;
        toolkit.include_dirs.extend(
            extras
                .iter()
                .filter_map(|extra| fs::canonicalize(extra.join("include")).ok()),
        );
        toolkit
            .library_dirs
            .extend(extras.iter().filter_map(|extra| library_dir_in(extra)));
        Some(toolkit)
    }

    /// The header folders that a host compiler lacks.
    pub fn host_include_dirs(&self) -> Vec<PathBuf> {
        let cccl = Some(self.include_dirs[0].join("cccl")).filter(|cccl| cccl.is_dir());
        self.include_dirs
            .iter()
            .filter(|_| self.layout != Layout::Debian)
            .cloned()
            .chain(cccl)
            .collect()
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
