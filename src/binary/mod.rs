//! Reads ELF files, archives, linker scripts and device code. Nothing is parsed until it is asked
//! for.

mod archive;
mod device;
mod device_symbols;
mod elf;
pub mod fatbin;
mod linked;
mod object;
pub mod script;
pub mod write;

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use archive::{Archive, Member};
pub use device::{DeviceCode, Module, REGISTER_PREFIX, WRAPPER_PREFIX, source_of_module};
pub use device_symbols::DeviceSymbols;
pub use elf::{Binding, Machine, Symbol};
pub use linked::{Import, Linked, Needs};
pub use object::Object;

/// What is wrong with a file that claims to be in a known format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Damaged(pub &'static str);

pub enum Binary<'a> {
    Object(Object<'a>),
    /// A program or a shared library.
    Linked(Linked<'a>),
    Archive(Archive<'a>),
}

impl<'a> Binary<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Damaged> {
        if let Some(archive) = Archive::parse(bytes) {
            return archive.map(Binary::Archive);
        }
        let elf = elf::Elf::parse(bytes)?;
        match elf.header.e_type {
            goblin::elf::header::ET_REL => Object::new(elf).map(Binary::Object),
            goblin::elf::header::ET_EXEC | goblin::elf::header::ET_DYN => {
                Linked::new(elf).map(Binary::Linked)
            }
            _ => Err(Damaged(
                "it is an ELF file, but not an object, a library or a program",
            )),
        }
    }
}

/// Below this size, reading is quicker than mapping.
const SMALL_FILE: usize = 16 << 10;
const MOST_BYTES_READ: usize = 16 << 20;
/// Linux allows a process about 65,000 mappings.
const MOST_MAPPINGS: usize = 60_000;

/// A file's contents, which stay until the process ends so that symbol names can be borrowed
/// freely.
pub fn load(path: &Path) -> io::Result<&'static [u8]> {
    static BYTES_READ: AtomicUsize = AtomicUsize::new(0);
    static MAPPINGS: AtomicUsize = AtomicUsize::new(0);
    // Without O_NONBLOCK, opening a named pipe waits for a writer.
    let mut file = OpenOptions::new()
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
    let is_small =
        size <= SMALL_FILE && BYTES_READ.fetch_add(size, Ordering::Relaxed) < MOST_BYTES_READ;
    if is_small || MAPPINGS.fetch_add(1, Ordering::Relaxed) >= MOST_MAPPINGS {
        let mut bytes = vec![0; size];
        file.read_exact(&mut bytes)?;
        return Ok(bytes.leak());
    }
    // SAFETY: like every linker, cudald relies on its inputs not being rewritten in place while it
    // runs.
    let mapping = unsafe { memmap2::MmapOptions::new().len(size).map(&file)? };
    Ok(Box::leak(Box::new(mapping)))
}

pub fn open(path: &Path) -> io::Result<Binary<'static>> {
    Binary::parse(load(path)?).map_err(io::Error::other)
}

pub fn open_object(path: &Path) -> Option<Object<'static>> {
    if let Ok(Binary::Object(object)) = open(path) {
        Some(object)
    } else {
        None
    }
}

pub fn open_linked(path: &Path) -> Option<Linked<'static>> {
    if let Ok(Binary::Linked(linked)) = open(path) {
        Some(linked)
    } else {
        None
    }
}

/// The objects in an object file or an archive, each with a label such as `libx.a(part.o)`.
pub fn objects_in(path: &Path) -> Vec<(String, Object<'static>)> {
    let file = crate::text::shown(path);
    let labelled = |member: Member<'static>| {
        Some((
            format!(
                "{file}({})",
                crate::text::shown(crate::text::os(member.name))
            ),
            member.object(path)?,
        ))
    };
    match open(path) {
        Ok(Binary::Object(object)) => vec![(file, object)],
        Ok(Binary::Archive(archive)) => archive.members().filter_map(labelled).collect(),
        _ => Vec::new(),
    }
}

/// Their relocatable modules, apart from cudadevrt's.
pub fn modules_in(path: &Path) -> Vec<(String, Module<'static>)> {
    let of_object = |(label, object): (String, Object<'static>)| {
        object
            .device
            .modules()
            .into_iter()
            .map(move |module| (label.clone(), module))
    };
    objects_in(path)
        .into_iter()
        .flat_map(of_object)
        .filter(|(_, module)| !module.is_cudadevrt())
        .collect()
}

/// `size` bytes from `offset`, if they are all there.
fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes
        .get(usize::try_from(offset).ok()?..)?
        .get(..usize::try_from(size).ok()?)
}
