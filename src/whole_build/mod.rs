//! `cudald run` and `cudald env` put cudald in front of a whole build. They use three things: shims
//! on PATH that stand in for the compilers and make, a view that shows the toolkit in NVIDIA's
//! layout, and a preloaded library (the interposer) that catches full paths.

pub mod assumed_gpu;
pub mod cmake;
pub mod compile_commands;
pub mod failures;
mod interposer;
mod layout;
pub mod make;
pub mod meson;
pub mod missing;
mod named_compilers;
pub mod python;
mod summary;
mod view_paths;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::error::{Error, IoContext, Result};
use crate::exec::Command;
use crate::gpu_arch::Arch;
use crate::host::{find_real, name::USUAL};
use crate::store;
use crate::text::{escaped, joined, shell_quoted, shown};
use crate::toolkit::{Toolkit, discover};
pub use layout::lay_out_toolkit;
use missing::folders;
pub use summary::run_and_summarize;

/// Builds look for the toolkit's folder in these variables.
#[rustfmt::skip]
const ROOT_VARIABLES: &[&str] = &["CUDA_HOME", "CUDA_PATH", "CUDAPATH", "CUDA_DIR", "CUDADIR",
    "CUDAHOME", "CUDA_ROOT", "CUDAROOT", "CUDA_INSTALL_PATH", "CUDA_INSTALL_DIR",
    "CUDA_TOOLKIT_PATH", "CUDA_TOOLKIT_ROOT_DIR", "CUDAToolkit_ROOT"];
const SHIMS: &str = "shims";
const CMAKE_FILE: &str = "share/cudald.cmake";

/// A folder that holds the shims, and the toolkit as symlinks in NVIDIA's layout.
pub struct View {
    pub root: PathBuf,
    has_toolkit: bool,
    oldest_architecture: Option<Arch>,
    /// Holds the variables that a build gets, apart from PATH.
    pub variables: Vec<(&'static str, OsString)>,
}

impl View {
    /// Creates the view, or brings it up to date. The view's path depends only on where the
    /// toolkit, cudald and the Python environment's wheels are.
    pub fn open(settings: &Settings) -> Result<Self> {
        let toolkit = match discover::choose(settings) {
            Ok(found) => Some(found.toolkit),
            Err(error) if settings.toolkit.is_some() => return Err(error),
            Err(_) => None,
        };
        let cudald = std::env::current_exe().cannot("find", "cudald's own file")?;
        let nvcc = toolkit.as_ref().map_or(Path::new(""), |it| &it.nvcc);
        let wheels = toolkit.iter().flat_map(|toolkit| toolkit.wheels.folders());
        let script = toolkit.iter().flat_map(|it| &it.script).map(|it| &*it.path);
        let paths = [nvcc, &cudald].into_iter().chain(wheels).chain(script);
        let identity = Vec::from_iter(paths.map(|path| path.as_os_str().as_bytes()));
        let name = format!("views/cuda-{}", &store::digest(identity.join(&0))[..12]);
        let root = store::writable(&name)?;
        if root.as_os_str().as_bytes().contains(&b':') {
            return Err(Error::Message(format!(
                "{} cannot go on PATH, since it holds a colon\n  help: set XDG_DATA_HOME to \
                 another folder",
                shown(&root)
            )));
        }

        let machine = std::env::consts::ARCH;
        let [gcc, cxx] = ["gcc", "g++"].map(|name| format!("{machine}-linux-gnu-{name}"));
        let mut programs = [USUAL, &[&gcc, &cxx, "make"]].concat();
        // A shim for a program that is not installed would mislead configure.
        programs.retain(|name| find_real(name.as_ref()).is_ok());
        for name in programs.into_iter().chain(["cudald"]) {
            store::link(&cudald, &root.join(SHIMS).join(name))?;
        }
        make::write_rules(&root)?;
        if settings.intercept.is_on()
            && let Err(error) = interposer::build(&root)
        {
            crate::diagnostic::warning(format!(
                "{error}\n  compilers that are named by their path will go round cudald\n  \
                 help: set XDG_DATA_HOME to a folder whose programs may run, or \
                 CUDALD_INTERCEPT=false"
            ));
        }
        let mut variables = Vec::new();
        if let Some(toolkit) = &toolkit {
            lay_out_toolkit(toolkit, &root)?;
            store::link(&cudald, &root.join("bin/nvcc"))?;
            layout::add_stub(toolkit, settings, "cuda", &root.join("lib64/stubs"))?;
            variables.extend(ROOT_VARIABLES.iter().map(|&it| (it, root.clone().into())));
            variables.push(("CUDACXX", root.join("bin/nvcc").into()));
        }
        variables.extend(named_compilers::for_environment(&cudald, &root)?);
        variables.extend(python::variables(settings, toolkit.as_ref()));
        let (name, oldest) = cmake::OLDEST_POLICIES;
        if settings.retired.is_on() && std::env::var_os(name).is_none() {
            variables.push((name, oldest.into()));
        }
        variables.push((crate::variables::VIEW, root.clone().into()));
        let view = View {
            root,
            has_toolkit: toolkit.is_some(),
            oldest_architecture: toolkit.as_ref().and_then(Toolkit::oldest_architecture),
            variables,
        };
        store::write(&view.cmake_file(), &view.cmake_text())?;
        Ok(view)
    }

    /// Returns the folders that go in front of PATH, joined by colons.
    pub fn path_prefix(&self) -> OsString {
        let shims = self.root.join(SHIMS);
        match self.has_toolkit {
            true => joined(joined(shims, ":"), self.root.join("bin")),
            false => shims.into(),
        }
    }

    pub fn shim(&self, name: &str) -> PathBuf {
        self.root.join(SHIMS).join(name)
    }

    pub fn cmake_file(&self) -> PathBuf {
        self.root.join(CMAKE_FILE)
    }

    fn cmake_text(&self) -> Vec<u8> {
        let set = |name: &str, value: &OsStr| {
            let value = joined(escaped(value, br#"\"$"#), "\")\n");
            joined(format!("set({name} \""), value)
        };
        let toolkit = self.has_toolkit.then_some(self.root.as_os_str());
        let launcher = shell_quoted(self.shim("cudald").as_ref());
        let mut text = set("cudald_launcher", &launcher);
        text.push(set("cudald_toolkit", toolkit.unwrap_or_default()));
        text.push(concat!("\n", include_str!("cudald.cmake")));
        text.into_encoded_bytes()
    }
}

/// Makes `command` run under the interposer of the view in `root`. `named` lists the toolkits and
/// nvccs that the build is known to name. `outputs` lists the build's own folders that only look
/// like toolkits.
pub fn intercept(
    command: &mut Command,
    root: &Path,
    settings: &Settings,
    named: &[PathBuf],
    outputs: &[PathBuf],
) {
    if settings.intercept.is_on()
        && let Some((name, value)) = interposer::preload(root)
    {
        command.env(name, value);
    }
    let Some(own) = Toolkit::at(root) else {
        return;
    };
    // A build that finds another toolkit among its candidates must go on finding that one.
    let is_another = |path: &PathBuf| Toolkit::at(path).is_some_and(|other| other.nvcc != own.nvcc);
    let mappings = if settings.make_variables.is_on() && !named.iter().any(is_another) {
        let mut missing = [&[folders::USUAL_FOLDER.into()], named].concat();
        missing.retain(|path| !path.exists());
        folders::variable_with(&missing, outputs, root)
    } else {
        std::env::join_paths(outputs.iter().flat_map(|path| [path, path])).unwrap_or_default()
    };
    command.env(crate::variables::MAPPINGS, mappings);
}

/// Returns the view's folder, if this process runs under `cudald run` or `cudald env`.
pub fn current_view() -> Option<PathBuf> {
    crate::paths::from_variable(crate::variables::VIEW)
}

/// Returns whether this process runs under `cudald run` or `cudald env`, or was started through a
/// shim that a build folder has recorded.
pub fn is_in_a_build() -> bool {
    let started_by = Path::new(crate::text::os(rustix::param::linux_execfn().to_bytes()));
    current_view().is_some() || crate::paths::folder_of(started_by).ends_with(SHIMS)
}

/// Returns whether this process belongs to a build under `cudald run` that has no toolkit.
pub fn lacks_a_toolkit() -> bool {
    current_view().is_some_and(|view| !view.join("bin/nvcc").exists())
}

/// Returns the nvcc of the build that this process belongs to.
pub fn nvcc() -> PathBuf {
    let in_view = current_view().map(|view| view.join("bin/nvcc"));
    in_view
        .filter(|nvcc| nvcc.exists())
        .unwrap_or("nvcc".into())
}

/// Returns the shim that leads to `program`, in the view that holds `nvcc`.
pub fn shim_for(nvcc: &Path, program: &Path) -> Option<PathBuf> {
    let name = program.file_name()?;
    let shim = nvcc.parent()?.with_file_name(SHIMS).join(name);
    (shim.exists() && crate::paths::same_file(&find_real(name).ok()?, program)).then_some(shim)
}

/// Returns the view's variables as `export` lines for a POSIX shell.
pub fn exports(view: &View) -> Vec<u8> {
    let line = |name: &str, value: &OsStr, rest: &str| {
        joined(format!("export {name}="), joined(shell_quoted(value), rest)).into_encoded_bytes()
    };
    let variables = view.variables.iter();
    let lines = variables.flat_map(|(name, value)| line(name, value, "\n"));
    let path = line("PATH", &view.path_prefix(), "\"${PATH:+:$PATH}\"\n");
    lines.chain(path).collect()
}
