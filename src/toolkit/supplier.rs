//! Works out which package manager installed a toolkit, and the command that adds a part to it.

use std::path::{Path, PathBuf};

use super::folders::{toolkits_folder, wheel_version};
use super::{Layout, Toolkit};
use crate::catalogue::{Group, Part};
use crate::gpu_arch::Version;
use crate::paths::{folder_of, from_variable, same_file};
use crate::text::{file_name, pasteable, shown};

/// The extras of NVIDIA's `cuda-toolkit` that make a working compiler. Each must be named, or pip
/// takes a newer nvvm, whose PTX the older ptxas refuses.
pub const COMPILER_EXTRAS: &str = "nvcc,nvvm,crt,cudart,cccl";

/// Finds micromamba, mamba or conda. Where they are shell functions, a variable holds the program's
/// path.
pub fn conda_program() -> Option<PathBuf> {
    let on_path = ["micromamba", "mamba", "conda"]
        .into_iter()
        .flat_map(which::which);
    let named = ["MAMBA_EXE", "CONDA_EXE"]
        .into_iter()
        .filter_map(from_variable);
    on_path.chain(named).find(|program| program.is_file())
}

pub fn conda_package(part: &Part, version: Version) -> &'static str {
    match part.name {
        "culibos" if version.major < 13 => "cuda-cudart-static",
        _ => part.conda,
    }
}

/// Returns the name of the wheel for a part that `cuda-toolkit` does not pin.
pub fn separate_wheel(part: &Part, version: Version) -> String {
    format!("nvidia-{}-cu{}", part.name, version.major)
}

/// Returns the folder that `cudald toolkit install` made for this toolkit, if the toolkit came from
/// there.
pub fn own_folder(toolkit: &Toolkit) -> Option<&Path> {
    let folder = match toolkit.layout {
        Layout::Pip => folder_of(folder_of(&toolkit.root)),
        Layout::Conda => &toolkit.root,
        _ => return None,
    };
    let is_in_use = toolkits_folder().is_ok_and(|own| same_file(&own, folder_of(folder)));
    (is_in_use || folder_of(folder).ends_with("cudald/toolkits")).then_some(folder)
}

/// Returns the `help` line that says how to get `part`.
pub fn advice(toolkit: &Toolkit, part: &'static Part) -> String {
    let Some(version) = toolkit.version() else {
        return format!(
            "install {} in the way that the toolkit was installed",
            part.title
        );
    };
    let command = match (own_folder(toolkit), toolkit.layout) {
        (Some(folder), _) => own_command(folder, part),
        (None, Layout::Pip) => {
            let packages = folder_of(folder_of(&toolkit.root));
            pip_command(packages, &requirements(packages, part, version))
        }
        (None, Layout::Conda) => conda_command(toolkit, version, conda_package(part, version)),
        (None, Layout::Debian) => format!("sudo apt install {}", part.debian),
        (None, Layout::Nvidia | Layout::HpcSdk) => {
            return format!(
                "run `{}` if the toolkit came from NVIDIA's repository; or get a toolkit that has \
                 it with `cudald toolkit install {version} {}`, and set CUDA_HOME to that",
                nvidias_command(part, version),
                part.name
            );
        }
    };
    format!("run `{command}`")
}

/// Returns the `help` line for a toolkit that has a shared library but not its static archive.
pub fn advice_for_static(toolkit: &Toolkit, part: &Part) -> Option<String> {
    let version = toolkit.version()?;
    let name = part.conda.strip_suffix("-dev")?;
    (toolkit.layout == Layout::Conda).then(|| {
        format!(
            "run `{}`",
            conda_command(toolkit, version, &format!("{name}-static"))
        )
    })
}

/// Returns the command that installs the wheels which match this toolkit's nvcc.
pub fn matching_wheels_command(toolkit: &Toolkit) -> Option<String> {
    let packages = folder_of(folder_of(&toolkit.root));
    let nvcc: Version = wheel_version(packages, "nvidia_cuda_nvcc")?.parse().ok()?;
    let requirement = format!("'cuda-toolkit[{COMPILER_EXTRAS}]=={nvcc}.*'");
    Some(pip_command(packages, &requirement))
}

fn own_command(folder: &Path, part: &Part) -> String {
    let version = shown(folder.file_name().unwrap_or_default());
    let command = format!("cudald toolkit install {version} {}", part.name);
    if toolkits_folder().is_ok_and(|own| same_file(&own, folder_of(folder))) {
        return command;
    }
    let data = folder_of(folder_of(folder_of(folder)));
    format!("XDG_DATA_HOME={} {command}", pasteable(data))
}

fn requirements(packages: &Path, part: &'static Part, version: Version) -> String {
    let release = wheel_version(packages, "cuda_toolkit").unwrap_or(format!("{version}.*"));
    let (separate, pinned): (Vec<_>, Vec<_>) = part
        .with_needs()
        .partition(|part| part.group == Group::Separate);
    let mut words: Vec<_> = separate
        .iter()
        .map(|part| separate_wheel(part, version))
        .collect();
    if !pinned.is_empty() {
        let extras: Vec<_> = pinned.iter().map(|part| part.name).collect();
        words.push(format!("'cuda-toolkit[{}]=={release}'", extras.join(",")));
    }
    words.join(" ")
}

/// Returns the command that installs wheels into the folder `packages`.
fn pip_command(packages: &Path, requirements: &str) -> String {
    let prefix = folder_of(folder_of(folder_of(packages)));
    let python = prefix.join("bin/python3");
    if !file_name(packages).ends_with(b"-packages") {
        // Given this folder as its target, pip would either skip or replace all of `nvidia`.
        format!(
            "new=$(mktemp -d) && python3 -m pip install --target $new {requirements} && \
             cp -a $new/. {} && rm -r $new",
            pasteable(packages)
        )
    } else if prefix.ends_with(".local") {
        format!("python3 -m pip install --user {requirements}")
    } else if !python.exists() {
        format!("python3 -m pip install {requirements}")
    } else if packages.join("pip").is_dir() {
        format!("{} -m pip install {requirements}", pasteable(python))
    } else if which::which("uv").is_ok() {
        format!(
            "uv pip install --python {} {requirements}",
            pasteable(python)
        )
    } else {
        let python = pasteable(python);
        format!("{python} -m ensurepip && {python} -m pip install {requirements}")
    }
}

fn conda_command(toolkit: &Toolkit, version: Version, package: &str) -> String {
    let program = conda_program().unwrap_or("conda".into());
    format!(
        "{} install --yes --prefix {} --channel conda-forge cuda-version={version} {package}",
        shown(program.file_name().unwrap_or_default()),
        pasteable(&toolkit.root)
    )
}

fn nvidias_command(part: &Part, Version { major, minor }: Version) -> String {
    let package = part
        .nvidia
        .map_or_else(|| format!("{}-MAJOR-MINOR", part.conda), String::from)
        .replace("MAJOR", &major.to_string())
        .replace("MINOR", &minor.to_string());
    if which::which("dnf").is_ok() {
        format!("sudo dnf install {}", package.replace("-dev", "-devel"))
    } else {
        format!("sudo apt install {package}")
    }
}
