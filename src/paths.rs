//! Helpers for paths that several parts of cudald use.

use std::cell::RefCell;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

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

/// Returns a folder's entries in sorted order, or none if the folder cannot be read.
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

/// Saves a search for many names in many folders from asking the system about every pair.
#[derive(Default)]
pub struct Listings(RefCell<FxHashMap<OsString, Listing>>);

#[derive(Default)]
struct Listing {
    lookups: usize,
    /// The names are in lower case, so the answer is also right on a file system that ignores case.
    names: Option<FxHashSet<Vec<u8>>>,
}

impl Listings {
    /// Listing a folder costs as much as this many lookups about single names.
    const WORTH_A_LISTING: usize = 12;

    /// False only if `folder` certainly has no entry called `name`.
    pub fn may_hold(&self, folder: &Path, name: &[u8]) -> bool {
        let mut listings = self.0.borrow_mut();
        let listing = match listings.get_mut(folder.as_os_str()) {
            Some(listing) => listing,
            None => listings.entry(folder.into()).or_default(),
        };
        listing.lookups += 1;
        if listing.lookups == Listings::WORTH_A_LISTING {
            let name_of = |entry: fs::DirEntry| entry.file_name().as_bytes().to_ascii_lowercase();
            listing.names = fs::read_dir(folder)
                .and_then(|all| all.map(|entry| entry.map(name_of)).collect())
                .ok();
        }
        match &listing.names {
            Some(names) if !name.contains(&b'/') => names.contains(&name.to_ascii_lowercase()),
            _ => true,
        }
    }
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

/// Whether files could be made in `folder`, which need not exist yet.
pub fn could_write_in(folder: &Path) -> bool {
    let existing = folder.ancestors().find(|folder| folder.exists());
    // `access` tells root that it may write anywhere, even to /proc.
    let has_write_bit = |it: fs::Metadata| it.is_dir() && !it.permissions().readonly();
    existing.is_some_and(|it| {
        it.metadata().is_ok_and(has_write_bit)
            && rustix::fs::access(it, rustix::fs::Access::WRITE_OK).is_ok()
    })
}
