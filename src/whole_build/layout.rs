//! Shows any toolkit as symlinks in NVIDIA's layout. Every step is atomic and repeatable, so two
//! processes can lay out the same view at once.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

use crate::args::linker::Linkage;
use crate::config::Settings;
use crate::error::{Error, IoContext, Result};
use crate::exec::Command;
use crate::host::Compiler;
use crate::paths::entries;
use crate::store::{link, write};
use crate::text::{file_name, os, shown};
use crate::toolkit::{Layout, REAL_NVCC_IN_VIEW, Toolkit, driver_stub, names, selection};

/// Only programs with these prefixes are linked into the view. A conda prefix's bin folder, like
/// /usr/bin, holds other programs too, and those must not come first on PATH.
#[rustfmt::skip]
const TOOL_PREFIXES: &[&str] = &["nvcc.profile", "__nvcc", "nvlink", "nvdisasm", "nvprune",
    "nvprof", "ptxas", "fatbinary", "cudafe++", "cuobjdump", "cu++filt", "cuda-", "bin2c",
    "compute-sanitizer", "ncu-", "nsys", "tileiras"];

const CUDNN: &str = "cudnn.h";

fn is_tool(name: &[u8]) -> bool {
    let has_prefix = |prefix: &&str| name.starts_with(prefix.as_bytes());
    matches!(name, b"crt" | b"ncu") || TOOL_PREFIXES.iter().any(has_prefix)
}

fn link_into(folder: &Path, target: &Path) -> Result<()> {
    link(target, &folder.join(os(file_name(target))))
}

/// Returns one folder that has all headers, even if cuDNN or the Python environment's wheels keep
/// theirs elsewhere.
fn all_headers(toolkit: &Toolkit) -> Result<PathBuf> {
    let sources = [&toolkit.wheels.include_dirs[..], &toolkit.include_dirs].concat();
    let cudnn = cudnn_with_its_version(&sources);
    // Debian's folder is /usr/include, which compilers must still recognise as the system's folder.
    if sources.len() == 1 && (cudnn.is_none() || toolkit.layout == Layout::Debian) {
        return Ok(toolkit.include_dirs[0].clone());
    }
    let folder = selection::folder("headers", &sources)?;
    selection::update(&folder, &sources, |name| {
        !name.starts_with(b".") && name != CUDNN.as_bytes()
    })?;
    match cudnn {
        Some(text) => write(&folder.join(CUDNN), &text)?,
        None => drop(fs::remove_file(folder.join(CUDNN))),
    }
    Ok(folder)
}

/// Returns the text of cudnn.h with cuDNN's version appended inside `#if 0`. Old build files search
/// cudnn.h for those lines, which cuDNN 8 moved to cudnn_version.h.
fn cudnn_with_its_version(folders: &[PathBuf]) -> Option<Vec<u8>> {
    let folder = folders.iter().find(|folder| folder.join(CUDNN).is_file())?;
    let mut text = fs::read(folder.join(CUDNN)).ok()?;
    let version = fs::read_to_string(folder.join("cudnn_version.h")).unwrap_or_default();
    let is_wanted = |line: &&str| {
        let name = line.strip_prefix("#define CUDNN_");
        let name = name.and_then(|rest| rest.split_whitespace().next());
        matches!(name, Some("MAJOR" | "MINOR" | "PATCHLEVEL"))
    };
    let lines: Vec<_> = version.lines().filter(is_wanted).collect();
    if !lines.is_empty() {
        text.extend(format!("\n#if 0\n{}\n#endif\n", lines.join("\n")).bytes());
    }
    Some(text)
}

fn add_what_meson_looks_for(toolkit: &Toolkit, root: &Path) -> Result<()> {
    let target = root.join(format!("targets/{}-linux", std::env::consts::ARCH));
    link(Path::new("../../include"), &target.join("include"))?;
    link(Path::new("../../lib64"), &target.join("lib"))?;
    // Once this folder exists, conda's nvcc looks for cicc under it.
    link(Path::new("../../nvvm"), &target.join("nvvm"))?;
    match toolkit.version() {
        Some(version) if !toolkit.root.join("version.txt").exists() => {
            let text = format!("CUDA Version {version}.0\n");
            write(&root.join("version.txt"), text.as_bytes())
        }
        _ => Ok(()),
    }
}

/// Makes every symlink of the view except bin/nvcc, which the caller provides.
pub fn lay_out_toolkit(toolkit: &Toolkit, root: &Path) -> Result<()> {
    for tool in toolkit
        .tool_dirs()
        .iter()
        .flat_map(|folder| entries(folder))
    {
        if is_tool(file_name(&tool)) {
            link_into(&root.join("bin"), &tool)?;
        }
    }
    link(&all_headers(toolkit)?, &root.join("include"))?;
    link(Path::new("lib64"), &root.join("lib"))?;
    for extra in ["extras", "samples", "version.json", "version.txt"]
        .map(|name| toolkit.root.join(name))
        .iter()
        .filter(|path| path.exists())
    {
        link_into(root, extra)?;
    }
    add_what_meson_looks_for(toolkit, root)?;
    for target in toolkit.cross_targets() {
        link_into(&root.join("targets"), &target)?;
    }

    let libraries = root.join("lib64");
    let mut seen = FxHashSet::default();
    for library in toolkit
        .library_dirs
        .iter()
        .flat_map(|folder| entries(folder))
    {
        let name = file_name(&library);
        if toolkit.wheels.replace(&library) || (library.is_file() && !seen.insert(name.to_vec())) {
            continue;
        }
        if name == b"stubs" {
            entries(&library)
                .iter()
                .try_for_each(|stub| link_into(&libraries.join("stubs"), stub))?;
        } else if toolkit.layout != Layout::Debian || names::is_toolkit_library(name) {
            link_into(&libraries, &library)?;
            let unversioned = name.find(b".so.").map(|at| os(&name[..at + 3]));
            if let Some(unversioned) = unversioned.filter(|name| {
                !library.with_file_name(name).exists() && !libraries.join(name).exists()
            }) {
                link(&library, &libraries.join(unversioned))?;
            }
        }
    }
    // An upgrade of the toolkit leaves dangling symlinks to the old libraries.
    for gone in entries(&libraries)
        .iter()
        .filter(|path| !path.exists() && !file_name(path).starts_with(b"."))
    {
        let _ = fs::remove_file(gone);
    }

    for part in entries(&toolkit.root.join("nvvm")) {
        link_into(&root.join("nvvm"), &part)?;
    }
    if toolkit.layout == Layout::Debian {
        link_into(&root.join("nvvm"), &toolkit.root.join("libdevice"))?;
        link_into(&root.join("nvvm/bin"), &toolkit.root.join("bin/cicc"))?;
    }
    if !toolkit.root.join("nvvm/lib64").exists()
        && let Some(nvvm) = toolkit.library("nvvm", Linkage::PreferShared)
    {
        link(&nvvm, &root.join("nvvm/lib64/libnvvm.so"))?;
    }
    if let Some(script) = &toolkit.script {
        link(
            &script.path,
            &root.join(crate::toolkit::script::SCRIPT_IN_VIEW),
        )?;
    }
    link(&toolkit.nvcc, &root.join(REAL_NVCC_IN_VIEW))
}

/// Returns whether a library is complete. A library that a crash or a full disk has cut short would
/// kill each program that loads it.
pub fn is_whole(library: &Path) -> bool {
    fs::read(library).is_ok_and(|bytes| crate::binary::Binary::parse(&bytes).is_ok())
}

/// Compiles the C text `source` into `library`. `compile` takes the source file and the output, and
/// returns the command.
pub fn build_library(
    library: &Path,
    source: &str,
    compile: impl FnOnce(&Path, &Path) -> Command,
) -> Result<()> {
    crate::exec::signals::watch();
    let work = tempfile::tempdir().cannot("create", "a temporary folder")?;
    let [file, built] = ["library.c", "library.so"].map(|name| work.path().join(name));
    write(&file, source.as_bytes())?;
    let outcome = compile(&file, &built).capture()?;
    if !outcome.is_success() {
        outcome.replay();
        return Err(Error::Message(format!("cannot build {}", shown(library))));
    }
    write(library, &fs::read(&built).cannot("read", &built)?)
}

/// Builds a stub of the driver's library `name`, as written after `-l`. Builds look for these stubs
/// by name, and pip's toolkit has none.
pub fn add_stub(toolkit: &Toolkit, settings: &Settings, name: &str, folder: &Path) -> Result<()> {
    let stub = folder.join(format!("lib{name}.so"));
    if is_whole(&stub) || (stub.is_symlink() && stub.exists()) {
        return Ok(());
    }
    let Ok(compiler) = Compiler::from_setting(&settings.cc, ["gcc", "cc"]) else {
        return Ok(());
    };
    let source = driver_stub::source(&driver_stub::functions(toolkit, name));
    build_library(&stub, &source, |source, output| {
        driver_stub::build_command(compiler.command(), name, source, output)
    })
}
