//! Questions about paths that several parts of cudald ask.

use std::env;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A file's identity, whatever it is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path)
            .ok()
            .map(|meta| FileId(meta.dev(), meta.ino()))
    }
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    FileId::of(a).is_some_and(|id| Some(id) == FileId::of(b))
}

/// The folder that holds `path`: `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Absolute, with symlinks resolved if the path exists.
pub fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path)
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}

/// What a folder holds, sorted. Empty if it cannot be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// A variable that holds a path. Empty counts as unset.
pub fn from_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// The folders of a colon-separated variable.
pub fn list_from_variable(name: &str) -> Vec<PathBuf> {
    from_variable(name)
        .map(|value| env::split_paths(&value).collect())
        .unwrap_or_default()
}

fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let base = from_variable(variable).filter(|base| base.is_absolute());
    Some(
        base.or_else(|| Some(env::home_dir()?.join(under_home)))?
            .join("cudald"),
    )
}

pub fn user_config() -> Option<PathBuf> {
    user_folder("XDG_CONFIG_HOME", ".config")
}

pub fn user_cache() -> Option<PathBuf> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

pub fn user_data() -> crate::error::Result<PathBuf> {
    user_folder("XDG_DATA_HOME", ".local/share").ok_or_else(|| {
        crate::error::Error::message("there is no home folder to store files in; set XDG_DATA_HOME")
    })
}
