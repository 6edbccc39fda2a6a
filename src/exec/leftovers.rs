//! Removes the files of a step that has failed or was stopped, since make would take a partial
//! output for a fresh one.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

type Stamp = (u64, i64, i64);

#[derive(Clone, PartialEq, Eq)]
enum Leftover {
    /// An output, with its stamp from before the step. It is removed only if the step has touched
    /// it.
    Output(PathBuf, Option<Stamp>),
    Folder(PathBuf),
}

/// The files that the guards would remove, in case a signal ends cudald before they are dropped.
static PENDING: Mutex<Vec<Leftover>> = Mutex::new(Vec::new());

fn pending() -> MutexGuard<'static, Vec<Leftover>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns `None` for a device such as /dev/null, which is never removed.
fn stamp(path: &Path) -> Option<Stamp> {
    let streams = ["/proc", "/dev/stdout", "/dev/stderr", "/dev/fd"];
    if streams.iter().any(|name| path.starts_with(name)) {
        return None;
    }
    let meta = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((meta.ino(), meta.ctime(), meta.ctime_nsec()))
}

impl Leftover {
    fn remove(&self) {
        let _ = match self {
            Leftover::Folder(path) => fs::remove_dir_all(path),
            Leftover::Output(path, before) => match stamp(path) {
                Some(now) if Some(now) != *before => fs::remove_file(path),
                _ => Ok(()),
            },
        };
    }
}

pub(super) fn remove_all() {
    pending().iter().for_each(Leftover::remove);
}

/// Removes its file when it is dropped, unless `keep` was called.
pub struct Guard(Leftover);

impl Guard {
    fn new(leftover: Leftover) -> Self {
        pending().push(leftover.clone());
        Guard(leftover)
    }

    pub(super) fn for_output(path: &Path) -> Self {
        Guard::new(Leftover::Output(path.to_owned(), stamp(path)))
    }

    pub(super) fn for_folder(path: &Path) -> Self {
        Guard::new(Leftover::Folder(path.to_owned()))
    }

    fn withdraw(&self) {
        let mut pending = pending();
        if let Some(at) = pending.iter().position(|other| *other == self.0) {
            pending.remove(at);
        }
    }

    pub fn keep(self) {
        self.withdraw();
    }

    /// Removes an output even if no step has touched it, as a linker that fails does.
    pub fn discard(self) {
        if let Leftover::Output(path, _) = &self.0 {
            Leftover::Output(path.clone(), None).remove();
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if pending().contains(&self.0) {
            self.0.remove();
            self.withdraw();
        }
    }
}
