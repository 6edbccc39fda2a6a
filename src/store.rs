//! Stores the files that cudald keeps between runs. Each file appears whole or not at all, so
//! several processes can make the same file at once.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use crate::error::{IoContext, Result};
use crate::paths::{could_write_in, folder_of, user_cache, user_data};

/// A view with its interposer, and the headers of all mends, take less than this together.
const BYTES_NEEDED: u64 = 1 << 20;

/// Checks that the disk and the user's quota leave room in `folder`, which need not exist yet.
fn has_room(folder: &Path) -> bool {
    let Some(folder) = folder.ancestors().find(|folder| folder.exists()) else {
        return false;
    };
    let is_full = |disk: rustix::fs::StatVfs| {
        disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < BYTES_NEEDED
    };
    // Only a write shows a quota, and NFS reports it no sooner than the file is closed.
    let can_write = |mut file: fs::File| {
        // SAFETY: the descriptor is open, and `into_raw_fd` has given it up.
        file.write_all(b"\n").is_ok() && unsafe { libc::close(file.into_raw_fd()) } == 0
    };
    !rustix::fs::statvfs(folder).is_ok_and(is_full)
        && tempfile::tempfile_in(folder).is_ok_and(can_write)
}

/// Returns where the folder `name` is kept. That is the user's data folder, unless it is full or, as
/// under `docker run -u`, cannot be written. It is then a temporary folder that only this user can
/// open. An empty name gives the top of either.
pub fn writable(name: &str) -> Result<PathBuf> {
    let usual = user_data().map(|data| data.join(name));
    if usual
        .as_deref()
        .is_ok_and(|it| could_write_in(it) && has_room(it))
    {
        return usual;
    }
    let user = rustix::process::geteuid().as_raw();
    let private = crate::paths::resolved(&std::env::temp_dir()).join(format!("cudald-data-{user}"));
    let _ = fs::DirBuilder::new().mode(0o700).create(&private);
    let is_private = |it: fs::Metadata| it.is_dir() && it.uid() == user && it.mode() & 0o77 == 0;
    match fs::symlink_metadata(&private).is_ok_and(is_private) {
        true => Ok(private.join("cudald").join(name)),
        false => usual,
    }
}

/// Returns whether `text` names headers that cudald makes again whenever a compile needs them.
pub fn names_headers(text: &[u8]) -> bool {
    let folders = ["/cudald/supplied/", "/cudald/selections/"];
    folders.iter().any(|folder| text.contains_str(folder))
}

fn prepare(path: &Path) -> Result<&Path> {
    fs::create_dir_all(folder_of(path)).cannot("create", folder_of(path))?;
    Ok(folder_of(path))
}

pub fn link(target: &Path, path: &Path) -> Result<()> {
    if fs::read_link(path).is_ok_and(|present| present == target) {
        return Ok(());
    }
    let new = tempfile::Builder::new().make_in(prepare(path)?, |new| symlink(target, new));
    new.and_then(|new| new.persist(path).map_err(|failure| failure.error))
        .cannot("create", path)
}

/// Writes a file atomically. An unchanged file keeps its time, so that CMake does not configure
/// again.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let new = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o644))
        .tempfile_in(prepare(path)?);
    new.and_then(|new| {
        fs::write(&new, contents)
            .and_then(|()| new.persist(path).map(drop).map_err(|failure| failure.error))
    })
    .cannot("write", path)
}

/// Returns the SHA-256 in hexadecimal. Build folders record names that contain its first digits, so
/// it must stay the same in every release.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    let digits = |byte| format!("{byte:02x}");
    Sha256::digest(bytes).iter().map(digits).collect()
}

/// Returns the name `LABEL-DIGEST` for something that is made from `parts`.
pub fn name(label: &str, parts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let ended = |part: &OsStr| [part.as_bytes(), b"\0"].concat();
    let parts: Vec<_> = parts.into_iter().map(|it| ended(it.as_ref())).collect();
    format!("{label}-{}", &digest(parts.concat())[..12])
}

/// Returns a text that changes whenever the file changes, or the list of a folder's entries does.
pub fn stamp(path: &Path) -> Option<String> {
    let file = fs::metadata(path).ok()?;
    Some(format!(
        "{} {}.{}\n",
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    ))
}

/// Returns the answer of `program` to a query. `ask` runs only if the user's cache has no answer
/// from this very file, given under the same `conditions`.
pub fn remembered(
    topic: &str,
    program: &Path,
    conditions: &str,
    ask: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let Some((cache, stamp)) = user_cache().zip(stamp(program)) else {
        return ask();
    };
    let file = cache.join(name(topic, [program]));
    // The answer's length shows a file that has been cut short.
    let header = |answer: &[u8]| format!("{} {conditions} {stamp}", answer.len());
    if let Ok(stored) = fs::read(&file)
        && let Some((_, answer)) = stored.split_once_str("\n")
        && stored.starts_with_str(header(answer))
    {
        return Ok(answer.to_owned());
    }
    let answer = ask()?;
    // If the cache cannot be written, the program is simply asked again next time.
    let _ = write(&file, &[header(&answer).as_bytes(), &answer].concat());
    Ok(answer)
}

/// Returns true the first time that it is called with `topic` in this terminal session.
pub fn is_first_in_session(topic: &str) -> bool {
    let Some(file) = user_cache().map(|cache| cache.join(name("said", [topic]))) else {
        return true;
    };
    // In a container, the session's leader may be out of sight. The number is then 0, which rustix
    // cannot return.
    // SAFETY: getsid takes no pointers.
    let session = unsafe { libc::getsid(0) }.to_string();
    let is_first = !fs::read(&file).is_ok_and(|stored| stored == session.as_bytes());
    let _ = write(&file, session.as_bytes());
    is_first
}
