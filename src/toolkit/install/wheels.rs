//! Installs CUDA 13 and later from NVIDIA's wheels, at the versions that its `cuda-toolkit` package
//! pins.

use std::fs;
use std::path::{Path, PathBuf};

use super::fetch::{Fetched, Pip};
use super::release::Releases;
use crate::catalogue::{Group, Part};
use crate::error::{IoContext, Result};
use crate::gpu_arch::Version;
use crate::paths::entries;
use crate::python::{Requirements, USUAL_PYTHON};
use crate::text::{file_name, os};
use crate::toolkit::folders::wheel_version;
use crate::toolkit::supplier::{COMPILER_EXTRAS, separate_wheel};

/// cudald 0.1 installed the wheels of this release, without `cuda-toolkit` itself.
const UNRECORDED_RELEASE: &str = "13.0.2";

/// Returns the folder of packages. pip goes back to an earlier update if the index lacks a wheel of
/// the latest.
pub fn install_compiler(releases: &Releases, pip: &Pip) -> Result<PathBuf> {
    let version = match &releases.update {
        Some(update) => format!("=={update}"),
        None => releases.range(),
    };
    pip.install(&[format!("cuda-toolkit[{COMPILER_EXTRAS}]{version}")])
}

pub fn add(packages: &Path, version: Version, parts: &[&Part], pip: &Pip) -> Result<Fetched> {
    let metadata = metadata(packages, pip)?;
    // Without --no-deps, pip would download again what is already there, or take a newer version.
    let mut words = vec!["--no-deps".to_owned()];
    for part in parts {
        if part.group == Group::Separate {
            words.push(separate_wheel(part, version));
            continue;
        }
        let extra = Requirements::parse(&metadata, USUAL_PYTHON, Some(part.name));
        if extra.pins().next().is_none() {
            return Ok(Fetched::NeverReleased);
        }
        for (name, limits) in extra.pins() {
            if wheel_version(packages, &name.replace('-', "_")).is_none() {
                words.push(format!("{name}{limits}"));
            }
        }
    }
    if words.len() == 1 {
        return Ok(Fetched::Done);
    }
    let Some(staged) = pip.try_install(&words)? else {
        return Ok(Fetched::NotInIndex);
    };
    // The records come last, so that the next run repeats a move that was interrupted.
    let (records, files): (Vec<_>, Vec<_>) = entries(&staged)
        .into_iter()
        .partition(|entry| file_name(entry).ends_with(b".dist-info"));
    files
        .iter()
        .chain(&records)
        .try_for_each(|entry| move_into(packages, entry))?;
    Ok(Fetched::Done)
}

/// Returns the METADATA file of the `cuda-toolkit` release that `packages` holds.
fn metadata(packages: &Path, pip: &Pip) -> Result<String> {
    let (folder, release) = match wheel_version(packages, "cuda_toolkit") {
        Some(release) => (packages.to_owned(), release),
        None => {
            let folder = pip.install(&[format!("cuda-toolkit=={UNRECORDED_RELEASE}")])?;
            (folder, UNRECORDED_RELEASE.to_owned())
        }
    };
    let path = folder.join(format!("cuda_toolkit-{release}.dist-info/METADATA"));
    fs::read_to_string(&path).cannot("read", &path)
}

/// Moves `entry` into `folder`. Files that exist there stay as they are, because they may be in
/// use.
fn move_into(folder: &Path, entry: &Path) -> Result<()> {
    let destination = folder.join(os(file_name(entry)));
    if fs::symlink_metadata(&destination).is_err() {
        return fs::rename(entry, &destination).cannot("create", &destination);
    }
    // In this order, a library is in place before its header tells a build that it is.
    entries(entry)
        .iter()
        .rev()
        .try_for_each(|inner| move_into(&destination, inner))
}
