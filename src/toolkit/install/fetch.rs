//! Runs pip, uv or conda, and tells from its messages why it failed.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::exec::{Command, Outcome};
use crate::paths::{list_from_variable, same_file, user_data};
use crate::python;
use crate::text::shown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fetched {
    Done,
    /// No such package was ever made for this release of CUDA.
    NeverReleased,
    /// The package should exist, but the user's index or mirror does not have it.
    NotInIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Storage(ErrorKind),
    Network,
    NoSuchPackage,
}

/// The messages of pip, uv, conda and mamba for each cause. When they are offline they also report
/// that the package does not exist, so that cause comes last.
#[rustfmt::skip]
const CAUSES: &[(Cause, &[&str])] = &[
    (Cause::Storage(ErrorKind::StorageFull), &["No space left on device", "NoSpaceLeftError",
        "Failed writing received data"]),
    (Cause::Storage(ErrorKind::QuotaExceeded), &["Disk quota exceeded"]),
    (Cause::Storage(ErrorKind::FileTooLarge), &["File too large"]),
    (Cause::Network, &["after connection broken by", "Max retries exceeded", "Read timed out",
        "CondaHTTPError", "Download error", "error sending request"]),
    (Cause::NoSuchPackage, &["No matching distribution", "ResolutionImpossible",
        "Could not solve", "PackagesNotFoundError", "UnsatisfiableError", "No solution found"]),
];

/// Returns whether the packages were found. Any other failure is an error.
pub fn judge(outcome: &Outcome, tool: &str, source: &str) -> Result<bool> {
    if outcome.is_success() {
        return Ok(true);
    }
    let is_said = |(_, texts): &&(Cause, &[&str])| texts.iter().any(|text| outcome.says(text));
    let (why, help) = match CAUSES.iter().find(is_said).map(|(cause, _)| *cause) {
        Some(Cause::NoSuchPackage) => return Ok(false),
        Some(Cause::Storage(kind)) => (
            format!("ran out of room ({})", io::Error::from(kind)),
            format!(
                "\n  help: make room for {} and for {tool}'s cache, or set XDG_DATA_HOME to a \
                 folder on a larger disk",
                shown(user_data()?)
            ),
        ),
        Some(Cause::Network) => (
            format!("cannot reach {source}"),
            format!("\n  help: check the network, and {tool}'s settings for a proxy or a mirror"),
        ),
        None => ("failed".into(), String::new()),
    };
    Err(Error::Message(format!(
        "{tool} {why}, so nothing was installed in this step{help}"
    )))
}

pub struct Pip<'a> {
    /// A temporary folder on the disk that the packages are bound for.
    pub work: &'a Path,
    pub is_quiet: bool,
}

impl Pip<'_> {
    /// Returns the folder that now holds the packages, or `None` if the index lacks one of them.
    pub fn try_install(&self, words: &[impl AsRef<str>]) -> Result<Option<PathBuf>> {
        let target = self.work.join("packages");
        let _ = std::fs::remove_dir_all(&target);
        let (tool, mut command) = match (python_with_pip(), which::which("uv")) {
            (Some(python), _) => ("pip", pip_install(&python)),
            (None, Ok(uv)) => ("uv", uv_install(&uv, self.work)),
            (None, Err(_)) => return Err(no_installer()),
        };
        command
            .args(["--only-binary=:all:", "--target"])
            .arg(&target);
        command.args(words.iter().map(AsRef::as_ref));
        command.env("TMPDIR", self.work);
        let outcome = match self.is_quiet {
            true => command.capture()?,
            false => command.run_and_keep_messages()?,
        };
        Ok(judge(&outcome, tool, "its index")?.then_some(target))
    }

    pub fn install(&self, requirements: &[impl AsRef<str>]) -> Result<PathBuf> {
        self.try_install(requirements)?.ok_or_else(|| {
            let wanted = requirements.iter().map(AsRef::as_ref);
            Error::Message(format!(
                "pip's index does not have {} for this machine, so nothing was installed in this step\n  \
                 help: `python3 -m pip index versions PACKAGE` lists the versions that it has",
                crate::text::list(wanted.filter(|word| !word.starts_with('-')))
            ))
        })
    }
}

/// pip keeps the user's index and proxy, but not their settings for where and what to install.
fn pip_install(python: &Path) -> Command {
    let run_pip = "import runpy; runpy.run_module('pip', run_name='__main__', alter_sys=True)";
    let mut pip = script(python, run_pip);
    pip.args(["install", "--disable-pip-version-check", "--prefix="]);
    for name in [
        "PIP_USER",
        "PIP_REQUIRE_VIRTUALENV",
        "PIP_REQUIRE_HASHES",
        "PIP_NO_DEPS",
        "PIP_QUIET",
    ] {
        pip.env(name, "0");
    }
    pip.env("PIP_ROOT", "/").env("PIP_CONSTRAINT", "/dev/null");
    pip.env("PIP_ROOT_USER_ACTION", "ignore");
    pip
}

/// uv works in `work`, so that it takes no settings and no Python from the current project. It
/// copies, since a toolkit must outlive `uv cache clean`.
fn uv_install(uv: &Path, work: &Path) -> Command {
    let mut command = Command::new(uv);
    command
        .args(["pip", "install", "--link-mode=copy", "--directory"])
        .arg(work);
    let limits = ["UV_CONSTRAINT", "UV_OVERRIDE", "UV_REQUIRE_HASHES"];
    command.environment.extend(limits.map(|name| (name, None)));
    command
}

fn no_installer() -> Error {
    Error::message(
        "there is no uv, and no python3 on PATH has pip, so nothing was installed\n  help: install \
         either; Debian and Ubuntu get pip with `sudo apt install python3-pip`",
    )
}

/// PYTHONPATH often names the current folder by accident, with an empty entry.
fn script(python: &Path, code: &str) -> Command {
    let mut path = list_from_variable("PYTHONPATH");
    path.retain(|entry| !same_file(&Path::new(".").join(entry), Path::new(".")));
    let mut command = python::script(python, code);
    command.env("PYTHONPATH", std::env::join_paths(path).unwrap_or_default());
    command
}

/// An environment that uv has made has no pip, but a Python further along PATH may.
fn python_with_pip() -> Option<PathBuf> {
    let has_pip = |python: &PathBuf| {
        let asked = script(python, "import pip").capture();
        asked.is_ok_and(|outcome| outcome.is_success())
    };
    let mut pythons = which::which_all("python3").into_iter().flatten();
    pythons.find(has_pip)
}
