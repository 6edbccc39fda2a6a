//! Reads ELF files, archives, linker scripts and device code. Nothing is parsed until it is asked
//! for.

mod archive;
mod contents;
mod device;
mod device_symbols;
mod elf;
pub mod fatbin;
mod linked;
mod object;
pub mod script;
pub mod write;

use std::io;
use std::path::Path;

pub use archive::{Archive, Member};
pub use contents::{load, releasing, take_file_too_large};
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

/// Whether a file that starts with these bytes claims to be a program or a shared library for a
/// CPU. A cubin is an ELF program too.
pub fn starts_like_linked(start: &[u8]) -> bool {
    use goblin::elf::header::{ELFMAG, EM_CUDA, ET_DYN, ET_EXEC};
    match goblin::elf::Elf::parse_header(start) {
        Ok(header) => matches!(header.e_type, ET_EXEC | ET_DYN) && header.e_machine != EM_CUDA,
        Err(_) => start.starts_with(ELFMAG),
    }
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
