//! The private temporary folder of one run. It is made when first needed and removed at the end.

use std::cell::{OnceCell, RefCell};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{IoContext, Result};

#[derive(Default)]
pub struct Scratch {
    folder: OnceCell<TempDir>,
    /// Each path handed out, with the name that it was made from.
    files: RefCell<Vec<(PathBuf, OsString)>>,
}

/// nvcc pastes paths into shell commands and into comma-separated lists, with too little quoting.
pub fn is_safe_for_nvcc(path: impl AsRef<OsStr>) -> bool {
    path.as_ref().as_bytes().iter().all(|byte| {
        byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"/._-+@%~: ".contains(byte)
    })
}

impl Scratch {
    pub fn folder(&self) -> Result<&Path> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder.path());
        }
        let wanted =
            crate::paths::from_variable("TMPDIR").map(|folder| crate::paths::resolved(&folder));
        let parent = wanted.filter(|folder| {
            is_safe_for_nvcc(folder) && !folder.as_os_str().as_bytes().contains(&b' ')
        });
        let parent = parent.unwrap_or_else(|| "/tmp".into());
        super::signals::watch();
        let folder = tempfile::Builder::new()
            .prefix("cudald-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(&parent);
        let folder = folder
            .map_err(|error| std::io::Error::from(error.kind()))
            .cannot("create a temporary folder (TMPDIR) in", &parent)?;
        Ok(self.folder.get_or_init(|| folder).path())
    }

    pub fn folder_if_made(&self) -> Option<&Path> {
        self.folder.get().map(TempDir::path)
    }

    /// A new path whose name is safe for nvcc and resembles `name`, so that tools' messages can be
    /// followed.
    pub fn path(&self, name: impl AsRef<OsStr>, extension: &str) -> Result<PathBuf> {
        let stem = Path::new(name.as_ref())
            .file_stem()
            .unwrap_or_default()
            .as_bytes();
        let stem: String = stem
            .iter()
            .take(100)
            .map(|&byte| {
                if byte.is_ascii_alphanumeric() {
                    byte.into()
                } else {
                    '_'
                }
            })
            .collect();
        let mut files = self.files.borrow_mut();
        let path = self
            .folder()?
            .join(format!("{}-{stem}", files.len()))
            .with_extension(extension);
        files.push((path.clone(), name.as_ref().into()));
        Ok(path)
    }

    pub fn stand_ins(&self) -> Vec<(PathBuf, OsString)> {
        self.files.borrow().clone()
    }

    pub fn write(
        &self,
        name: impl AsRef<OsStr>,
        extension: &str,
        contents: &[u8],
    ) -> Result<PathBuf> {
        let path = self.path(name, extension)?;
        fs::write(&path, contents).cannot("write", &path)?;
        Ok(path)
    }
}
