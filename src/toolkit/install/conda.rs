//! Installs CUDA 12, and the runtimes of older releases, from conda-forge.

use std::path::Path;

use super::fetch::{Fetched, judge};
use super::release::Releases;
use crate::catalogue::Part;
use crate::error::{Error, Result};
use crate::exec::Command;
use crate::gpu_arch::Version;
use crate::text::shown;
use crate::toolkit::supplier::{conda_package, conda_program};

/// The package `cuda-nvcc` is not used, because it would bring a gcc too. These packages find their
/// files by relative paths, so the prefix still works after it is renamed.
const COMPILER: [&str; 4] = [
    "cuda-nvcc-tools",
    "cuda-nvcc-impl",
    "cuda-cudart-dev",
    "cuda-cudart-static",
];

pub fn install_compiler(releases: &Releases, prefix: &Path) -> Result<()> {
    let version = format!("cuda-version{}", releases.range());
    if run("create", prefix, &version, &COMPILER)? {
        return Ok(());
    }
    Err(Error::Message(format!(
        "conda-forge does not have the compiler of {releases}, and nothing was installed\n  \
         help: `cudald toolkit install 12` takes the newest that it has"
    )))
}

/// Installs one package without its dependencies, which would hide the system's C++ runtime.
/// Returns whether conda-forge has the package.
pub fn install_alone(package: &str, prefix: &Path) -> Result<bool> {
    run("create", prefix, package, &["--no-deps"])
}

pub fn add(prefix: &Path, version: Version, parts: &[&Part]) -> Result<Fetched> {
    let mut words = vec!["--freeze-installed"];
    words.extend(parts.iter().map(|part| conda_package(part, version)));
    let version = format!("cuda-version={version}");
    Ok(match run("install", prefix, &version, &words)? {
        true => Fetched::Done,
        false => Fetched::NeverReleased,
    })
}

/// Runs conda, and returns whether conda-forge has these packages for this version.
fn run(verb: &str, prefix: &Path, version: &str, words: &[&str]) -> Result<bool> {
    let program = conda_program().ok_or_else(|| {
        Error::message(
            "CUDA before 13 comes from conda-forge, and none of micromamba, mamba and conda is \
             installed\n  help: run `\"$SHELL\" <(curl -L micro.mamba.pm/install.sh)`, which is \
             micromamba's own installer, and then this command again in a new shell",
        )
    })?;
    let mut command = Command::new(&program);
    command.args([
        verb,
        "--yes",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    command.arg(prefix).arg(version).args(words);
    let tool = shown(program.file_name().unwrap_or_default());
    let outcome = command.run_and_keep_messages()?;
    judge(&outcome, &tool, "conda-forge")
}
