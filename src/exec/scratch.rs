//! The private temporary folder of one run. Naming a file in it touches nothing, so plans can do
//! that. The folder is made when a step first needs it, and removed at the end.

use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, Hash, RandomState};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use bstr::ByteSlice;
use rustc_hash::FxBuildHasher;
use rustix::fs::{Access, access};

use super::leftovers::Guard;
use crate::error::{IoContext, Result};
use crate::paths::{from_variable, resolved};

#[derive(Default)]
pub struct Scratch {
    folder: OnceLock<PathBuf>,
    made: Mutex<Option<Guard>>,
}

fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._-+@%~:".contains(byte)
}

/// Returns TMPDIR, unless nvcc would misread its name or it cannot be written to. gcc also passes
/// over a TMPDIR that is not writable.
fn parent() -> PathBuf {
    let is_usable = |folder: &PathBuf| {
        folder.as_os_str().as_bytes().iter().all(is_plain)
            && access(folder, Access::WRITE_OK | Access::EXEC_OK).is_ok()
    };
    let wanted = from_variable("TMPDIR").map(|folder| resolved(&folder));
    wanted.filter(is_usable).unwrap_or_else(|| "/tmp".into())
}

impl Scratch {
    pub fn folder(&self) -> &Path {
        self.folder.get_or_init(|| {
            let random = RandomState::new().hash_one(std::process::id());
            parent().join(format!("cudald-{random:016x}"))
        })
    }

    /// Whether `word` leads into the folder.
    pub fn is_named_in(&self, word: &OsStr) -> bool {
        let folder = self
            .folder
            .get()
            .map(|folder| folder.as_os_str().as_bytes());
        folder.is_some_and(|folder| word.as_bytes().contains_str(folder))
    }

    /// Returns a path that nvcc can take and that resembles `like`, so that the user can follow the
    /// tools' messages. The same arguments give the same path, and `key` tells otherwise equal
    /// files apart.
    pub fn path(&self, like: impl AsRef<OsStr>, key: impl Hash, extension: &str) -> PathBuf {
        let like = like.as_ref();
        let stem = Path::new(like).file_stem().unwrap_or_default().as_bytes();
        let plain = |&byte: &u8| match byte {
            _ if byte.is_ascii_alphanumeric() => char::from(byte),
            _ => '_',
        };
        let stem: String = stem.iter().take(100).map(plain).collect();
        let hash = FxBuildHasher.hash_one((like, key));
        let name = format!("{hash:016x}-{stem}");
        self.folder().join(name).with_extension(extension)
    }

    /// Makes the folder, if that has not been done.
    pub fn create(&self) -> Result<&Path> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = self.folder();
        if made.is_none() {
            super::signals::watch();
            let created = fs::DirBuilder::new().mode(0o700).create(folder);
            created.cannot(
                "create a temporary folder (TMPDIR) in",
                crate::paths::folder_of(folder),
            )?;
            *made = Some(Guard::for_folder(folder));
        }
        Ok(folder)
    }
}
