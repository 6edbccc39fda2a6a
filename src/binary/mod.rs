//! Reads ELF files, archives, linker scripts and device code. Nothing is parsed until it is asked
//! for.

mod archive;
mod contents;
mod device;
mod device_symbols;
pub mod edit;
mod elf;
pub mod fatbin;
mod linked;
mod object;
pub mod ptx;
pub mod script;
pub mod write;

use std::io;
use std::path::Path;

pub use archive::{Archive, Member};
pub use contents::{MappedFiles, take_file_too_large};
pub use device::{DeviceCode, Module, REGISTER_PREFIX, WRAPPER_PREFIX, source_of_module};
pub use device_symbols::DeviceSymbols;
pub use elf::{Binding, Machine, Symbol};
pub use linked::{Import, Linked, Needs};
pub use object::Object;

/// Describes what is wrong with a file that claims to be in a known format.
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

    pub fn into_object(self) -> Option<Object<'a>> {
        match self {
            Binary::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn into_linked(self) -> Option<Linked<'a>> {
        match self {
            Binary::Linked(file) => Some(file),
            _ => None,
        }
    }

    /// Returns the object itself, or the objects of an archive, each with a label that starts with
    /// `label`.
    pub fn objects(&self, path: &Path, label: &str) -> Vec<(String, Object<'a>)> {
        let labelled = |member: Member<'a>| Some((member.label(label), member.object(path)?));
        match self {
            Binary::Object(object) => vec![(label.to_owned(), *object)],
            Binary::Archive(archive) => archive.members().filter_map(labelled).collect(),
            Binary::Linked(_) => Vec::new(),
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

/// Reads a file. This function and those below it keep the file in memory until the process ends.
pub fn load(path: &Path) -> io::Result<&'static [u8]> {
    MappedFiles::until_exit().load(path)
}

pub fn open(path: &Path) -> io::Result<Binary<'static>> {
    MappedFiles::until_exit().open(path)
}

pub fn open_object(path: &Path) -> Option<Object<'static>> {
    open(path).ok()?.into_object()
}

pub fn open_linked(path: &Path) -> Option<Linked<'static>> {
    open(path).ok()?.into_linked()
}

/// The objects in an object file or an archive, labelled as in [`Binary::objects`].
pub fn objects_in(path: &Path, label: &str) -> Vec<(String, Object<'static>)> {
    open(path).map_or_else(|_| Vec::new(), |file| file.objects(path, label))
}

/// The relocatable modules in an object file or an archive, apart from cudadevrt's.
pub fn modules_in(path: &Path) -> Vec<(String, Module<'static>)> {
    labelled_modules_in(path, &crate::text::shown(path))
}

pub fn labelled_modules_in(path: &Path, label: &str) -> Vec<(String, Module<'static>)> {
    let mut modules = Vec::new();
    for (label, object) in objects_in(path, label) {
        modules.extend(object.device.own_modules().map(|it| (label.clone(), it)));
    }
    modules
}

/// Returns `size` bytes from `offset`, if they are all there.
fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes
        .get(usize::try_from(offset).ok()?..)?
        .get(..usize::try_from(size).ok()?)
}
