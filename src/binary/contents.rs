//! Files' contents in memory. They stay until the process ends, or until the end of the enclosing
//! [`releasing`], so that symbol names can be borrowed freely.

use std::cell::{Cell, RefCell};
use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Below this size, reading is quicker than mapping.
const SMALL_FILE: usize = 16 << 10;
const MOST_BYTES_READ: usize = 16 << 20;
/// Linux allows a process about 65,000 mappings.
const MOST_MAPPINGS: usize = 60_000;

/// Moving one does not move its bytes.
type Contents = Box<dyn AsRef<[u8]>>;

#[derive(Default)]
struct Held {
    files: Vec<Contents>,
    bytes_read: usize,
    mappings: usize,
}

thread_local! {
    /// Not dropped with its thread, since what was borrowed from it may live on in another.
    static HELD: RefCell<ManuallyDrop<Held>> = RefCell::default();
    static TOO_LARGE: Cell<Option<PathBuf>> = const { Cell::new(None) };
}

pub fn load(path: &Path) -> io::Result<&'static [u8]> {
    // Without O_NONBLOCK, opening a named pipe waits for a writer.
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    let meta = file.metadata()?;
    if !meta.is_file() {
        return Err(io::Error::other(if meta.is_dir() {
            "it is a folder"
        } else {
            "it is not a regular file"
        }));
    }
    let size = usize::try_from(meta.len()).map_err(io::Error::other)?;
    let loaded = HELD.with_borrow_mut(|held| held.add(file, size));
    if matches!(&loaded, Err(error) if error.kind() == io::ErrorKind::OutOfMemory) {
        TOO_LARGE.set(Some(path.to_owned()));
    }
    loaded
}

impl Held {
    fn add(&mut self, file: File, size: usize) -> io::Result<&'static [u8]> {
        let is_small = size <= SMALL_FILE && self.bytes_read < MOST_BYTES_READ;
        let contents: Contents = if is_small || self.mappings >= MOST_MAPPINGS {
            self.bytes_read += size;
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size)?;
            file.take(size as u64).read_to_end(&mut bytes)?;
            Box::new(bytes)
        } else {
            self.mappings += 1;
            // SAFETY: like every linker, cudald relies on its inputs not being rewritten in place
            // while it runs.
            Box::new(unsafe { memmap2::MmapOptions::new().len(size).map(&file)? })
        };
        let bytes = std::ptr::from_ref((*contents).as_ref());
        self.files.push(contents);
        // SAFETY: only `releasing` frees them, and its caller vouches that they are not used again.
        Ok(unsafe { &*bytes })
    }
}

/// A file that did not fit into memory since the last call. What was concluded meanwhile is
/// unsound, since that file looked absent or damaged.
pub fn take_file_too_large() -> Option<PathBuf> {
    TOO_LARGE.take()
}

/// Runs `work`, and then frees the files that it loaded.
///
/// # Safety
/// Nothing that borrows from those files may outlive `work`, in its result or in a cache. The
/// bounds keep it from filling a variable or a `OnceCell` of its caller.
pub unsafe fn releasing<T: Send>(work: impl Fn() -> T + Sync) -> T {
    let earlier = HELD.take();
    let result = work();
    drop(ManuallyDrop::into_inner(HELD.replace(earlier)));
    result
}
