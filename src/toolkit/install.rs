//! Installs NVIDIA's compiler wheels into the user's data folder. Nothing else in cudald downloads.

use std::fs;

use super::Toolkit;
use super::folders::{toolkits_folder, wheel_roots};
use crate::diagnostic::note;
use crate::error::{Error, IoContext, Result};
use crate::exec::{Command, signals};
use crate::paths::entries;
use crate::text::{file_name, list, shown};

const LICENCE: &str = "https://docs.nvidia.com/cuda/eula/";
const UNFINISHED: &str = ".unfinished-";

struct Release {
    version: &'static str,
    /// All are pinned: left to itself, pip takes a newer nvvm, whose PTX the older ptxas refuses.
    compiler: &'static [&'static str],
    libraries: &'static [&'static str],
}

/// Newest first. Before CUDA 13, NVIDIA's wheels have no nvcc.
static RELEASES: &[Release] = &[Release {
    version: "13.0",
    compiler: &[
        "nvidia-cuda-nvcc==13.0.88",
        "nvidia-nvvm==13.0.88",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-cccl==13.0.85",
    ],
    libraries: &[
        "nvidia-cublas==13.1.0.3",
        "nvidia-curand==10.4.0.35",
        "nvidia-cuda-nvrtc==13.0.88",
    ],
}];

/// The wheels that work together, for a user who installs them by hand.
pub fn pinned_compiler_wheels() -> String {
    RELEASES[0].compiler.join(" ")
}

fn release(version: Option<&str>) -> Result<&'static Release> {
    let matches = |release: &&Release| {
        version.is_none_or(|version| {
            format!("{}.", release.version).starts_with(&format!("{version}."))
        })
    };
    RELEASES.iter().find(matches).ok_or_else(|| {
        Error::Message(format!(
            "cannot install CUDA {}; the versions on offer are {}\n  help: NVIDIA's wheels have \
             had nvcc only since CUDA 13; \
             conda-forge has older toolkits (cuda-nvcc)",
            shown(version.unwrap_or_default()),
            list(RELEASES.iter().map(|release| release.version)),
        ))
    })
}

/// The folder appears under its final name only when it is complete.
pub fn install(version: Option<&str>, with_libraries: bool) -> Result<Toolkit> {
    let release = release(version)?;
    let parent = toolkits_folder()?;
    fs::create_dir_all(&parent).cannot("create", &parent)?;
    let lock = fs::File::open(&parent).cannot("open", &parent)?;
    lock.lock().cannot("lock", &parent)?;
    for leftover in entries(&parent)
        .iter()
        .filter(|path| file_name(path).starts_with(UNFINISHED.as_bytes()))
    {
        fs::remove_dir_all(leftover).cannot("remove", leftover)?;
    }

    let destination = parent.join(release.version);
    let toolkit_in =
        |folder: &std::path::Path| wheel_roots(folder).find_map(|root| Toolkit::at(&root));
    if let Some(present) = toolkit_in(&destination)
        .filter(|present| !with_libraries || present.library("cublas", false).is_some())
    {
        return Ok(present);
    }
    note(format!(
        "installing NVIDIA's CUDA {} wheels; using them means accepting their licence: {LICENCE}",
        release.version
    ));
    signals::watch();
    let work = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .tempdir_in(&parent)
        .cannot("create a folder in", &parent)?;
    let staged = work.path().join("packages");
    let mut pip = Command::new("python3");
    pip.args([
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--only-binary=:all:",
        "--disable-pip-version-check",
        "--target",
    ]);
    pip.arg(&staged)
        .args(release.compiler)
        .args(if with_libraries {
            release.libraries
        } else {
            &[]
        });
    pip.env("TMPDIR", work.path())
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .env("PIP_USER", "0");
    if !pip.run()?.is_success() {
        return Err(Error::message(
            "pip failed, and nothing was installed\n  help: it needs python3 with pip, and a way \
             to PyPI",
        ));
    }
    let incomplete = || Error::message("the wheels do not hold a complete toolkit");
    toolkit_in(&staged).ok_or_else(incomplete)?;
    if destination.exists() {
        fs::rename(&destination, work.path().join("replaced")).cannot("replace", &destination)?;
    }
    fs::rename(&staged, &destination).cannot("create", &destination)?;
    toolkit_in(&destination).ok_or_else(incomplete)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wheels_cuda_extra_pins_the_same_toolkit() {
        let project: toml::Value = toml::from_str(include_str!("../../pyproject.toml")).unwrap();
        let extra = project["project"]["optional-dependencies"]["cuda"]
            .as_array()
            .unwrap();
        assert_eq!(
            extra
                .iter()
                .map(|pin| pin.as_str().unwrap())
                .collect::<Vec<_>>(),
            RELEASES[0].compiler
        );
    }

    #[test]
    fn a_version_may_be_shortened_but_not_guessed() {
        assert!(
            [None, Some("13"), Some("13.0")]
                .into_iter()
                .all(|version| release(version).is_ok())
        );
        assert!(
            [Some("1"), Some("12.9"), Some("")]
                .into_iter()
                .all(|version| release(version).is_err())
        );
    }
}
