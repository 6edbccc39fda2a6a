//! The folders that toolkits are kept in.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::paths::{self, entries};
use crate::text::file_name;

/// Returns the entries of a folder, with higher version numbers first.
pub fn newest_first(folder: &Path) -> Vec<PathBuf> {
    let numbers = |path: &PathBuf| -> Vec<u32> {
        String::from_utf8_lossy(file_name(path))
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|n| n.parse().ok())
            .collect()
    };
    let mut paths = entries(folder);
    paths.sort_by_cached_key(|path| std::cmp::Reverse(numbers(path)));
    paths
}

pub fn starting_with(folder: &Path, prefix: &'static str) -> impl Iterator<Item = PathBuf> + use<> {
    newest_first(folder)
        .into_iter()
        .filter(move |path| file_name(path).starts_with(prefix.as_bytes()))
}

/// Returns folders such as `nvidia/cu13` in a folder of Python packages, newest first.
pub fn wheel_roots(packages: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    starting_with(&packages.join("nvidia"), "cu")
        .filter(|root| file_name(root).get(2).is_some_and(u8::is_ascii_digit))
}

/// Returns the folder in which `cudald toolkit install` makes a subfolder for each release.
pub fn toolkits_folder() -> Result<PathBuf> {
    Ok(paths::user_data()?.join("toolkits"))
}

/// Returns the root of the toolkit in a folder that pip or conda has filled.
pub fn root_in(folder: &Path) -> Option<PathBuf> {
    if folder.join("conda-meta").is_dir() {
        Some(folder.to_owned())
    } else {
        wheel_roots(folder).next()
    }
}

/// Returns the roots of the toolkits that cudald has installed completely, newest first.
pub fn installed() -> Vec<PathBuf> {
    let versions = toolkits_folder()
        .map(|folder| newest_first(&folder))
        .unwrap_or_default();
    versions
        .iter()
        .filter(|path| !file_name(path).starts_with(b"."))
        .filter_map(|path| root_in(path))
        .collect()
}

/// Returns the version of a wheel in a folder of Python packages. `name` is spelled with
/// underscores, as in `cuda_toolkit`.
pub fn wheel_version(packages: &Path, name: &str) -> Option<String> {
    entries(packages).iter().find_map(|record| {
        let record = record.file_name()?.to_str()?.strip_suffix(".dist-info")?;
        Some(record.strip_prefix(name)?.strip_prefix('-')?.to_owned())
    })
}
