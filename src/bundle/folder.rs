//! The output folder of a bundle. New files are staged in a hidden folder inside it, and take their
//! places only once they are verified. A record tells cudald's files from everyone else's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::binary::MappedFiles;
use crate::error::{Error, IoContext, Result};
use crate::exec::{self, Guard};
use crate::paths::{entries, folder_of, resolved};
use crate::store;
use crate::text::shown;

/// The record has a line with the size, time and name of each file that cudald has written.
const RECORD: &str = ".cudald-bundle";
const STAGING: &str = ".cudald-bundle-unfinished";
const SUBFOLDERS: [&str; 2] = ["bin", "lib"];

pub struct Folder<'a> {
    pub path: &'a Path,
    record: BTreeSet<String>,
    is_new: bool,
    staging: Option<Guard>,
    _lock: File,
}

/// Returns the files of a bundle at `top`, relative to it.
fn places_in(top: &Path) -> Vec<PathBuf> {
    let paths = SUBFOLDERS.iter().flat_map(|name| entries(&top.join(name)));
    let relative = paths.filter_map(|path| Some(path.strip_prefix(top).ok()?.to_owned()));
    relative.collect()
}

fn record_line(top: &Path, place: &Path) -> Option<String> {
    let file = fs::symlink_metadata(top.join(place)).ok()?;
    let (size, seconds, nanoseconds) = (file.len(), file.mtime(), file.mtime_nsec());
    Some(format!(
        "{size} {seconds}.{nanoseconds:09} {}\n",
        shown(place)
    ))
}

fn have_same_contents(a: &Path, b: &Path) -> bool {
    let mapped = MappedFiles::default();
    match (fs::read_link(a), fs::read_link(b)) {
        (Err(_), Err(_)) => mapped.load(a).is_ok_and(|a| mapped.load(b).ok() == Some(a)),
        (a, b) => a.ok() == b.ok(),
    }
}

impl<'a> Folder<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        for subfolder in SUBFOLDERS.map(|name| path.join(name)) {
            if fs::symlink_metadata(&subfolder).is_ok_and(|entry| !entry.is_dir()) {
                return Err(in_the_way(&subfolder));
            }
        }
        let is_new = !path.exists();
        fs::create_dir_all(path).cannot("create the folder", path)?;
        let lock = File::open(path).cannot("open", path)?;
        // Some cluster file systems have no locks.
        let _ = lock.lock();
        let record = fs::read_to_string(path.join(RECORD)).unwrap_or_default();
        let mut folder = Folder {
            path,
            record: record.split_inclusive('\n').map(String::from).collect(),
            is_new,
            staging: None,
            _lock: lock,
        };
        // A run that was killed may have left its staging folder.
        let _ = fs::remove_dir_all(folder.staging());
        fs::create_dir(folder.staging()).cannot("write to", path)?;
        folder.staging = Some(exec::guard_folder(&folder.staging()));
        Ok(folder)
    }

    pub fn staging(&self) -> PathBuf {
        resolved(self.path).join(STAGING)
    }

    /// Returns the programs and libraries in the staging folder, without the symlinks to them.
    pub fn staged_files(&self) -> Vec<PathBuf> {
        let staging = self.staging();
        let paths = places_in(&staging)
            .into_iter()
            .map(|place| staging.join(place));
        paths.filter(|path| !path.is_symlink()).collect()
    }

    /// Whether cudald wrote this file, and nobody has changed it since.
    fn is_own(&self, place: &Path) -> bool {
        record_line(self.path, place).is_some_and(|line| self.record.contains(&line))
    }

    /// The files of earlier runs stay in the bundle, so they are verified beside the new ones.
    pub fn stage_earlier_files(&self) -> Result<()> {
        for place in places_in(self.path)
            .iter()
            .filter(|place| self.is_own(place))
        {
            let (earlier, staged) = (self.path.join(place), self.staging().join(place));
            if fs::symlink_metadata(&staged).is_err() {
                fs::create_dir_all(folder_of(&staged))
                    .and_then(|()| fs::hard_link(&earlier, &staged))
                    .cannot("keep", &earlier)?;
            }
        }
        Ok(())
    }

    /// Moves the staged files to their places, or none of them if one would replace a user's file.
    pub fn publish(mut self) -> Result<()> {
        let staging = self.staging();
        let mut places = Vec::new();
        for place in places_in(&staging) {
            let present = self.path.join(&place);
            if fs::symlink_metadata(&present).is_err() || self.is_own(&place) {
                places.push(place);
            } else if !have_same_contents(&present, &staging.join(&place)) {
                return Err(in_the_way(&present));
            }
        }
        // The record comes first and keeps the present files, in case this run is cut short.
        let present = places
            .iter()
            .filter_map(|place| record_line(self.path, place));
        let new = places
            .iter()
            .filter_map(|place| record_line(&staging, place));
        let record = String::from_iter(BTreeSet::from_iter(present.chain(new)));
        store::write(&self.path.join(RECORD), record.as_bytes())?;
        self.is_new = false;
        // Libraries come before the programs that need them.
        for place in places.iter().rev() {
            let path = self.path.join(place);
            fs::create_dir_all(folder_of(&path))
                .and_then(|()| fs::rename(staging.join(place), &path))
                .cannot("write", &path)?;
        }
        Ok(())
    }
}

impl Drop for Folder<'_> {
    fn drop(&mut self) {
        drop(self.staging.take());
        if self.is_new {
            let _ = fs::remove_dir(self.path);
        }
    }
}

fn in_the_way(path: &Path) -> Error {
    Error::Message(format!(
        "{} is in the way, and `cudald bundle` did not write it as it is now, so nothing was \
         written\n  help: move it away, or name another folder with -o",
        shown(path)
    ))
}
