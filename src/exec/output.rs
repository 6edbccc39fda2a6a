//! Removes an output that a failed or stopped step has touched, so that make does not take it as
//! fresh.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

type Stamp = (u64, i64, i64);

pub struct OutputGuard {
    path: Option<PathBuf>,
    before: Option<Stamp>,
}

/// `None` for a device such as /dev/null, which is never removed.
fn stamp(path: &Path) -> Option<Stamp> {
    let is_stream = path.starts_with("/proc")
        || ["/dev/stdout", "/dev/stderr", "/dev/fd"]
            .iter()
            .any(|name| path.starts_with(name));
    let meta = fs::metadata(path)
        .ok()
        .filter(|meta| meta.is_file() && !is_stream)?;
    Some((meta.ino(), meta.ctime(), meta.ctime_nsec()))
}

impl OutputGuard {
    pub fn new(path: &Path) -> Self {
        super::signals::watch();
        OutputGuard {
            path: Some(path.to_owned()),
            before: stamp(path),
        }
    }

    pub fn keep(mut self) {
        self.path = None;
    }
}

impl Drop for OutputGuard {
    fn drop(&mut self) {
        if let Some(path) = self
            .path
            .as_ref()
            .filter(|path| stamp(path).is_some_and(|now| Some(now) != self.before))
        {
            let _ = fs::remove_file(path);
        }
    }
}
