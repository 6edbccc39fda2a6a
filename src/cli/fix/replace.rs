//! Replaces a file without writing to it, and keeps the original so that the change can be undone.
//!
//! Package managers hard-link installed files to their caches, so a file is never changed in place.
//! The original is kept in the data folder under the SHA-256 of what replaced it. It is therefore
//! found after the file has been moved, and never put in place of a file that was rebuilt.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{XattrFlags, fsetxattr, getxattr, listxattr};

use crate::binary::MappedFiles;
use crate::error::{Error, IoContext, Result};
use crate::exec::{self, Guard, signals};
use crate::paths::{folder_of, user_data};
use crate::store::digest;
use crate::text::shown;

/// Linux allows no more for the list of a file's extended attributes, or for one value.
const LARGEST_ATTRIBUTE: usize = 64 << 10;

/// A complete file under a temporary name beside its destination. It is removed unless it is put
/// in place, also after a signal.
pub struct NewFile {
    pub path: PathBuf,
    destination: PathBuf,
    guard: Guard,
}

impl NewFile {
    fn write(destination: &Path, fill: impl FnOnce(&File) -> io::Result<()>) -> io::Result<Self> {
        let path = folder_of(destination).join(format!(".cudald-fix-{}", std::process::id()));
        let guard = exec::guard_output(&path);
        let file = File::create_new(&path)?;
        fill(&file)?;
        file.sync_all()?;
        let destination = destination.to_owned();
        Ok(NewFile {
            path,
            destination,
            guard,
        })
    }

    /// Writes the successor of `original`, with its owner, permissions and extended attributes.
    pub fn succeeding(
        original: &Path,
        fill: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Self> {
        NewFile::write(original, |file| {
            let metadata = fs::metadata(original)?;
            // Only root may give a file away, and others own what they replace.
            let _ = fchown(file, None, Some(metadata.gid()));
            let _ = fchown(file, Some(metadata.uid()), None);
            file.set_permissions(metadata.permissions())?;
            fill(file)?;
            copy_attributes(original, file)
        })
    }

    pub fn put_in_place(self) -> Result<()> {
        signals::check()?;
        fs::rename(&self.path, &self.destination).cannot("replace", &self.destination)?;
        self.guard.keep();
        Ok(())
    }
}

fn copy_attributes(original: &Path, file: &File) -> io::Result<()> {
    let (mut names, mut value) = (vec![0; LARGEST_ATTRIBUTE], vec![0; LARGEST_ATTRIBUTE]);
    // A file system without extended attributes has none to lose.
    let length = listxattr(original, &mut names[..]).unwrap_or(0);
    for name in names[..length]
        .split(|&byte| byte == 0)
        .filter(|it| !it.is_empty())
    {
        let length = getxattr(original, name, &mut value[..])?;
        fsetxattr(file, name, &value[..length], XattrFlags::empty())?;
    }
    Ok(())
}

/// Returns where the file is kept that `fixed` has replaced.
fn place_of_original(fixed: &Path) -> Result<PathBuf> {
    let contents = digest(MappedFiles::default().load(fixed).cannot("read", fixed)?);
    Ok(user_data()?.join("originals").join(contents))
}

pub fn keep_original(contents: &[u8], successor: &NewFile) -> Result<()> {
    let place = place_of_original(&successor.path)?;
    let folder = folder_of(&place);
    let made = fs::create_dir_all(folder_of(folder)).and_then(|()| {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
    });
    let copy = made.and_then(|()| NewFile::write(&place, |mut file| file.write_all(contents)));
    copy.cannot("keep the original in", folder)?.put_in_place()
}

/// Returns the kept file that `cudald fix` has replaced with `fixed`.
pub fn original_of(fixed: &Path) -> Result<PathBuf> {
    let place = place_of_original(fixed)?;
    if place.is_file() {
        return Ok(place);
    }
    Err(Error::Message(format!(
        "cannot undo {}: `cudald fix` did not write this file, or the file has been restored or \
         changed since",
        shown(fixed)
    )))
}

pub fn restore(original: &Path, fixed: &Path) -> Result<()> {
    let copy = |mut file: &File| io::copy(&mut File::open(original)?, &mut file).map(drop);
    NewFile::succeeding(fixed, copy)
        .cannot("restore", fixed)?
        .put_in_place()
}
