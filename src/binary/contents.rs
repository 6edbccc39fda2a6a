//! Keeps the contents of files in memory, so that symbol names and device code can be borrowed from
//! them.

use std::cell::Cell;
use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use typed_arena::Arena;

use super::Binary;

/// Below this size, reading is quicker than mapping.
const SMALL_FILE: usize = 16 << 10;
const MOST_BYTES_READ: usize = 16 << 20;
/// Linux allows a process about 65,000 mappings.
const MOST_MAPPINGS: usize = 60_000;

type Contents = Box<dyn AsRef<[u8]>>;

/// Keeps the files that it has loaded until it is dropped.
#[derive(Default)]
pub struct MappedFiles {
    files: Arena<Contents>,
    bytes_read: Cell<usize>,
    mappings: Cell<usize>,
}

thread_local! {
    static UNTIL_EXIT: &'static MappedFiles = Box::leak(Box::default());
    static TOO_LARGE: Cell<Option<PathBuf>> = const { Cell::new(None) };
}

impl MappedFiles {
    /// Returns a set that is never freed. That suits the toolkit's files, and those of a compiler
    /// line, whose process ends with it.
    pub fn until_exit() -> &'static Self {
        UNTIL_EXIT.with(|files| *files)
    }

    pub fn load(&self, path: &Path) -> io::Result<&[u8]> {
        // Without O_NONBLOCK, opening a named pipe waits for a writer.
        let mut options = OpenOptions::new();
        let file = options
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)?;
        let meta = file.metadata()?;
        if meta.is_dir() {
            return Err(io::Error::other("it is a folder"));
        } else if !meta.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let contents = self.read(file, meta.len().try_into().map_err(io::Error::other)?);
        if matches!(&contents, Err(error) if error.kind() == io::ErrorKind::OutOfMemory) {
            TOO_LARGE.set(Some(path.to_owned()));
        }
        Ok((**self.files.alloc(contents?)).as_ref())
    }

    pub fn open(&self, path: &Path) -> io::Result<Binary<'_>> {
        Binary::parse(self.load(path)?).map_err(io::Error::other)
    }

    fn read(&self, file: File, size: usize) -> io::Result<Contents> {
        let is_small = size <= SMALL_FILE && self.bytes_read.get() < MOST_BYTES_READ;
        if is_small || self.mappings.get() >= MOST_MAPPINGS {
            self.bytes_read.update(|total| total + size);
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(size)?;
            file.take(size as u64).read_to_end(&mut bytes)?;
            return Ok(Box::new(bytes));
        }
        self.mappings.update(|count| count + 1);
        // SAFETY: like every linker, cudald relies on its inputs not being rewritten in place while
        // it runs.
        Ok(Box::new(unsafe {
            memmap2::MmapOptions::new().len(size).map(&file)?
        }))
    }
}

/// Returns a file that did not fit into memory since the last call. Conclusions from that time are
/// unsound, because the file looked absent or damaged.
pub fn take_file_too_large() -> Option<PathBuf> {
    TOO_LARGE.take()
}
