//! Recognises a toolkit by the shape of its folders.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Toolkit, folders, script, selection};
use crate::catalogue::{Group, PARTS, Part};
use crate::paths::{folder_of, resolved};

/// The symlink in a view that leads to the real nvcc. Its presence also marks a folder as a view.
pub const REAL_NVCC_IN_VIEW: &str = "bin/nvcc.real";

/// Linux follows at most this many symlinks in a path.
const MOST_SYMLINKS: usize = 40;

const DEBIAN_PRIVATE: &str = "lib/nvidia-cuda-toolkit";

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

/// The folders of `targets` that serve each processor, in the order in which nvcc tries them.
const PROCESSORS: &[(&str, &[&str])] = &[
    ("x86_64", &["x86_64-linux"]),
    ("aarch64", &["sbsa-linux", "aarch64-linux"]),
    ("powerpc64", &["ppc64le-linux"]),
];

fn target_folder(root: &Path, processor: &str) -> Option<PathBuf> {
    let (_, names) = PROCESSORS
        .iter()
        .find(|(name, _)| processor.starts_with(name))?;
    let mut folders = names.iter().map(|name| root.join("targets").join(name));
    folders.find(|top| top.join("include").is_dir())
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
            .or_else(|| Toolkit::behind_debians_placeholder(root))
    }

    /// Returns the toolkit that running `nvcc` would use. Only a script outside any toolkit is run.
    pub fn of_nvcc(nvcc: &Path) -> Option<Self> {
        let view = folder_of(folder_of(nvcc));
        let real = view.join(REAL_NVCC_IN_VIEW);
        if real.exists() {
            let script = fs::read_link(view.join(script::SCRIPT_IN_VIEW)).ok();
            let behind_script = script.and_then(|script| script::toolkit_behind(&script));
            return behind_script.or_else(|| Toolkit::by_shape(&real));
        }
        Toolkit::by_shape(nvcc).or_else(|| script::toolkit_behind(nvcc))
    }

    /// Looks around the file that `nvcc` leads to, and then around each symlink on the way there.
    /// Spack and Nix merge a toolkit's packages into one folder of symlinks, and nvcc takes the
    /// folder that it is run from for its own.
    pub(super) fn by_shape(nvcc: &Path) -> Option<Self> {
        let target = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
        let chain = std::iter::successors(Some(nvcc.to_owned()), target).take(MOST_SYMLINKS);
        let is_runnable = |link: &PathBuf| {
            link.ends_with("nvcc")
                && link.is_symlink()
                && link.with_file_name("nvcc.profile").is_file()
                && !link.with_file_name("nvcc.real").exists()
        };
        let links = std::iter::once_with(|| Vec::from_iter(chain.filter(is_runnable)))
            .flat_map(|links| links.into_iter().rev())
            .map(|link| resolved(folder_of(&link)).join("nvcc"));
        let real = fs::canonicalize(nvcc).ok()?;
        std::iter::once(real).chain(links).find_map(|nvcc| {
            let root = nvcc.parent()?.parent()?;
            Toolkit::debian(root)
                .or_else(|| Toolkit::behind_hpc_wrapper(root))
                .or_else(|| Toolkit::self_contained(root, &nvcc))
        })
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
            script: None,
            include_dirs: vec![include],
            library_dirs: vec![lib],
            wheels: Default::default(),
            exporters: OnceCell::new(),
            version: OnceCell::new(),
            architectures: OnceCell::new(),
        })
    }

    /// In Debian's package, /usr/bin/nvcc is a script, and the headers and libraries are in the
    /// system's folders.
    fn debian(root: &Path) -> Option<Self> {
        let usr = if root.ends_with(DEBIAN_PRIVATE) {
            root.parent()?.parent()?
        } else {
            root
        };
        let lib = usr.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH));
        let private = Some(usr.join(DEBIAN_PRIVATE)).filter(|private| private.is_dir())?;
        Toolkit::new(
            &private,
            Layout::Debian,
            &private.join("bin/nvcc"),
            usr.join("include"),
            lib,
        )
    }

    /// Debian's /usr/lib/cuda is nearly empty, but it is what people take for `CUDA_HOME`.
    fn behind_debians_placeholder(root: &Path) -> Option<Self> {
        let root = fs::canonicalize(root).ok()?;
        if !root.ends_with("lib/cuda") {
            return None;
        }
        Toolkit::debian(root.parent()?.parent()?)
    }

    /// The HPC SDK's compilers/bin/nvcc hands over to one of the toolkits beside it.
    fn behind_hpc_wrapper(root: &Path) -> Option<Self> {
        if !root.ends_with("compilers") {
            return None;
        }
        folders::newest_first(&root.with_file_name("cuda"))
            .iter()
            .find_map(|root| Toolkit::self_contained(root, &root.join("bin/nvcc")))
    }

    fn self_contained(root: &Path, nvcc: &Path) -> Option<Self> {
        // conda's own lib folder holds a libstdc++ that must not replace the system's.
        let target = target_folder(root, std::env::consts::ARCH);
        let top = target.as_deref().unwrap_or(root);
        let sibling = |name: &str| folder_of(root).join(name);
        let (layout, extras) = if root.join("conda-meta").is_dir() {
            (
                Layout::Conda,
                Vec::from_iter(condas_separate_libraries(root)),
            )
        } else if folder_of(root).ends_with("nvidia") && !root.join("lib64").exists() {
            let wheels = separate_parts().filter_map(|part| part.wheel);
            (
                Layout::Pip,
                wheels.map(sibling).filter(|it| it.exists()).collect(),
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
        if !nvcc.is_file() {
            return None;
        }
        let mut toolkit = Toolkit::new(
            root,
            layout,
            nvcc,
            top.join("include"),
            library_dir_in(top)?,
        )?;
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

    /// Returns the folders of nvcc's helpers, and of tools such as cuobjdump.
    pub fn tool_dirs(&self) -> Vec<PathBuf> {
        let mut folders = vec![folder_of(&self.nvcc).to_owned()];
        if self.layout == Layout::Debian {
            folders.push(folder_of(folder_of(&self.root)).join("bin"));
        }
        folders
    }

    /// Returns the toolkit's folders under `targets` that are for other processors.
    pub fn cross_targets(&self) -> Vec<PathBuf> {
        // Every plain compile comes here, and most toolkits have no such folder, so this check is
        // first.
        if !self.root.join("targets").exists() {
            return Vec::new();
        }
        let others = PROCESSORS
            .iter()
            .filter(|(name, _)| *name != std::env::consts::ARCH);
        others
            .filter_map(|(name, _)| target_folder(&self.root, name))
            .collect()
    }

    /// Returns this toolkit with the headers and libraries of another folder of `targets`, if that
    /// folder exists. `target` is the folder's name, or starts with a processor, as
    /// aarch64-linux-gnu does.
    pub fn for_target(&self, target: &str) -> Option<Self> {
        let named = self.root.join("targets").join(target);
        let top = if named.join("include").is_dir() {
            named
        } else {
            target_folder(&self.root, target)?
        };
        let include = top.join("include");
        if self.include_dirs.contains(&include) {
            return None;
        }
        let lib = library_dir_in(&top)?;
        let mut toolkit = Toolkit::new(&self.root, self.layout, &self.nvcc, include, lib)?;
        toolkit.script = self.script.clone();
        Some(toolkit)
    }
}

fn separate_parts() -> impl Iterator<Item = &'static Part> {
    PARTS.iter().filter(|part| part.group == Group::Separate)
}

/// conda puts cuDNN and NCCL among the prefix's other headers and libraries, which a build must not
/// see. This function returns a folder of symlinks to NVIDIA's files alone.
fn condas_separate_libraries(prefix: &Path) -> Option<PathBuf> {
    let mut headers = separate_parts().filter_map(|part| part.headers.first());
    headers.find(|header| prefix.join("include").join(header).is_file())?;
    let is_wanted = |name: &[u8]| {
        let name = name.strip_prefix(b"lib").unwrap_or(name);
        separate_parts().any(|part| part.owns_header(name))
    };
    let top = selection::folder("conda", &[prefix.to_owned()]).ok()?;
    for name in ["include", "lib"] {
        selection::update(&top.join(name), &[prefix.join(name)], is_wanted).ok()?;
    }
    Some(top)
}
