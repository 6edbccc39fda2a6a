//! Any toolkit as symlinks in NVIDIA's layout. Every step is atomic and repeatable, so two
//! processes can do it at once.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::error::{IoContext, Result};
use crate::paths::{entries, folder_of};
use crate::text::{file_name, os};
use crate::toolkit::{Layout, REAL_NVCC_IN_VIEW, Toolkit, names};

/// A conda prefix's bin folder holds other programs too, which must not come first on PATH.
#[rustfmt::skip]
const TOOL_PREFIXES: &[&str] = &["nvcc.profile", "__nvcc", "nvlink", "nvdisasm", "nvprune",
    "nvprof", "ptxas", "fatbinary", "crt",
    "cudafe++", "cuobjdump", "cu++filt", "cuda-", "bin2c", "compute-sanitizer", "ncu", "nsys",
    "tileiras"];

fn prepare(path: &Path) -> Result<&Path> {
    fs::create_dir_all(folder_of(path)).cannot("create", folder_of(path))?;
    Ok(folder_of(path))
}

pub fn link(target: &Path, path: &Path) -> Result<()> {
    if fs::read_link(path).is_ok_and(|present| present == target) {
        return Ok(());
    }
    let new = tempfile::Builder::new().make_in(prepare(path)?, |new| symlink(target, new));
    new.and_then(|new| new.persist(path).map_err(|failure| failure.error))
        .cannot("create", path)
}

/// An unchanged file keeps its time, so that CMake does not configure again.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let new = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o644))
        .tempfile_in(prepare(path)?);
    new.and_then(|new| {
        fs::write(&new, contents)
            .and_then(|()| new.persist(path).map(drop).map_err(|failure| failure.error))
    })
    .cannot("write", path)
}

fn link_into(folder: &Path, target: &Path) -> Result<()> {
    link(target, &folder.join(os(file_name(target))))
}

/// Everything but bin/nvcc itself.
pub fn lay_out_toolkit(toolkit: &Toolkit, root: &Path) -> Result<()> {
    let is_tool = |path: &&std::path::PathBuf| {
        TOOL_PREFIXES
            .iter()
            .any(|prefix| file_name(path).starts_with(prefix.as_bytes()))
    };
    entries(folder_of(&toolkit.nvcc))
        .iter()
        .filter(is_tool)
        .try_for_each(|tool| link_into(&root.join("bin"), tool))?;
    link(&toolkit.include_dirs[0], &root.join("include"))?;
    link(Path::new("lib64"), &root.join("lib"))?;
    for extra in ["extras", "samples", "version.json", "version.txt"]
        .map(|name| toolkit.root.join(name))
        .iter()
        .filter(|path| path.exists())
    {
        link_into(root, extra)?;
    }

    let libraries = root.join("lib64");
    for library in toolkit
        .library_dirs
        .iter()
        .flat_map(|folder| entries(folder))
    {
        let name = file_name(&library);
        if name == b"stubs" {
            entries(&library)
                .iter()
                .try_for_each(|stub| link_into(&libraries.join("stubs"), stub))?;
        } else if toolkit.layout != Layout::Debian || names::is_toolkit_library(name) {
            link_into(&libraries, &library)?;
            let unversioned = memchr::memmem::find(name, b".so.").map(|at| os(&name[..at + 3]));
            if let Some(unversioned) = unversioned.filter(|name| {
                !library.with_file_name(name).exists() && !libraries.join(name).exists()
            }) {
                link(&library, &libraries.join(unversioned))?;
            }
        }
    }
    // What an upgrade of the toolkit has taken away.
    for gone in entries(&libraries)
        .iter()
        .filter(|path| !path.exists() && !file_name(path).starts_with(b"."))
    {
        let _ = fs::remove_file(gone);
    }

    entries(&toolkit.root.join("nvvm"))
        .iter()
        .try_for_each(|part| link_into(&root.join("nvvm"), part))?;
    if let Some(nvvm) = toolkit
        .library("nvvm", false)
        .filter(|_| !toolkit.root.join("nvvm/lib64").exists())
    {
        link(&nvvm, &root.join("nvvm/lib64/libnvvm.so"))?;
    }
    link(&toolkit.nvcc, &root.join(REAL_NVCC_IN_VIEW))
}
