//! The parts of an ELF file that objects, libraries and cubins share.

use goblin::container::Ctx;
use goblin::elf::{Header, ProgramHeader, Reloc, SectionHeader, Sym, header, section_header, sym};
use scroll::Pread;

use super::{Damaged, slice};
use crate::text::c_string;

/// The kind of machine that a file is for. Only files for the same kind can be linked or loaded
/// together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    pub(super) id: u16,
    pub is_64: bool,
}

impl Machine {
    pub const THIS: Machine = Machine {
        id: if cfg!(target_arch = "aarch64") {
            header::EM_AARCH64
        } else if cfg!(target_arch = "powerpc64") {
            header::EM_PPC64
        } else {
            header::EM_X86_64
        },
        is_64: true,
    };

    /// Reads the machine from a file's header, even if the rest of the file is damaged. The loader
    /// also decides by the header alone, which it reads with the size of its own.
    pub fn in_header(bytes: &[u8]) -> Option<Machine> {
        let header = bytes.first_chunk::<{ header::header64::SIZEOF_EHDR }>()?;
        header.starts_with(header::ELFMAG).then(|| Machine {
            id: u16::from_le_bytes([header[18], header[19]]),
            is_64: header[header::EI_CLASS] == header::ELFCLASS64,
        })
    }

    pub fn runs_here(self) -> bool {
        self == Machine::THIS || (self.id, Machine::THIS.id) == (header::EM_386, header::EM_X86_64)
    }

    pub fn name(self) -> String {
        format!(
            "{}-bit {}",
            if self.is_64 { 64 } else { 32 },
            header::machine_to_str(self.id)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    Weak,
    Global,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub binding: Binding,
    pub is_defined: bool,
    pub is_hidden: bool,
    pub is_function: bool,
}

impl Symbol<'_> {
    /// Whether the symbol is a reference that some file must satisfy.
    pub fn is_required(&self) -> bool {
        !self.is_defined && self.binding == Binding::Global
    }

    pub fn is_exported(&self) -> bool {
        self.is_defined && self.binding != Binding::Local
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct SymbolTable<'a> {
    pub entries: &'a [u8],
    pub names: &'a [u8],
    pub first_global: usize,
    pub ctx: Ctx,
}

impl<'a> SymbolTable<'a> {
    pub fn len(&self) -> usize {
        self.entries.len() / Sym::size(self.ctx.container)
    }

    pub fn raw(&self, index: usize) -> Option<Sym> {
        self.entries
            .pread_with(index.checked_mul(Sym::size(self.ctx.container))?, self.ctx)
            .ok()
    }

    /// Returns `None` past the end of the table, and for entries that stand for a section or a
    /// file.
    pub fn get(&self, index: usize) -> Option<Symbol<'a>> {
        let raw = self
            .raw(index)
            .filter(|raw| ![sym::STT_SECTION, sym::STT_FILE].contains(&raw.st_type()))?;
        Some(Symbol {
            name: c_string(self.names, raw.st_name).filter(|name| !name.is_empty())?,
            binding: match raw.st_bind() {
                sym::STB_LOCAL => Binding::Local,
                sym::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
            is_defined: raw.st_shndx != 0,
            is_hidden: [sym::STV_HIDDEN, sym::STV_INTERNAL].contains(&(raw.st_other & 3)),
            is_function: [sym::STT_FUNC, sym::STT_GNU_IFUNC].contains(&raw.st_type()),
        })
    }

    pub fn starting_at(self, first: usize) -> impl Iterator<Item = Symbol<'a>> {
        (first..self.len()).filter_map(move |index| self.get(index))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: Header,
    pub ctx: Ctx,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Damaged> {
        if !bytes.starts_with(header::ELFMAG) {
            return Err(Damaged(if bytes.is_empty() {
                "it is empty"
            } else {
                "it is not an ELF file or an archive"
            }));
        }
        let damaged = |_| Damaged("its ELF header is damaged");
        let header = goblin::elf::Elf::parse_header(bytes).map_err(damaged)?;
        let ctx = Ctx::new(
            header.container().map_err(damaged)?,
            header.endianness().map_err(damaged)?,
        );
        Ok(Elf { bytes, header, ctx })
    }

    pub fn machine(&self) -> Machine {
        Machine {
            id: self.header.e_machine,
            is_64: self.ctx.is_big(),
        }
    }

    pub fn half(&self, bytes: &[u8], at: usize) -> Option<u16> {
        bytes.pread_with(at, self.ctx.le).ok()
    }

    pub fn word(&self, bytes: &[u8], at: usize) -> Option<usize> {
        Some(bytes.pread_with::<u32>(at, self.ctx.le).ok()? as usize)
    }

    /// The entries of a table of relocations with addends.
    pub fn relocations(self, table: &[u8]) -> impl Iterator<Item = Reloc> {
        let entries = table.chunks_exact(Reloc::size(true, self.ctx));
        entries.filter_map(move |entry| entry.pread_with(0, (true, self.ctx)).ok())
    }

    pub fn section(&self, index: usize) -> Option<SectionHeader> {
        let start = usize::try_from(self.header.e_shoff).ok()?;
        let at = start.checked_add(index.checked_mul(SectionHeader::size(self.ctx))?)?;
        self.bytes
            .pread_with(at, self.ctx)
            .ok()
            .filter(|_| start != 0)
    }

    pub fn section_count(&self) -> usize {
        // A count too large for the header is kept in the first section.
        match self.header.e_shnum {
            0 => self.section(0).map_or(0, |first| first.sh_size as usize),
            count => count.into(),
        }
    }

    pub fn sections(self) -> impl Iterator<Item = SectionHeader> {
        (0..self.section_count()).map_while(move |index| self.section(index))
    }

    pub fn contents(&self, section: &SectionHeader) -> &'a [u8] {
        if section.sh_type == section_header::SHT_NOBITS {
            return &[];
        }
        slice(self.bytes, section.sh_offset, section.sh_size).unwrap_or_default()
    }

    /// Lists each section with the bytes from the start of its name on, so that a prefix can be
    /// tested without finding the name's end.
    pub fn named_sections(self) -> impl Iterator<Item = (&'a [u8], SectionHeader)> {
        let index = match u32::from(self.header.e_shstrndx) {
            section_header::SHN_XINDEX => self.section(0).map_or(0, |first| first.sh_link),
            index => index,
        };
        let names = self
            .section(index as usize)
            .map_or(&[][..], |section| self.contents(&section));
        self.sections()
            .map(move |section| (names.get(section.sh_name..).unwrap_or_default(), section))
    }

    pub fn symbols_in(&self, section: &SectionHeader) -> SymbolTable<'a> {
        SymbolTable {
            entries: self.contents(section),
            names: self
                .section(section.sh_link as usize)
                .map_or(&[], |names| self.contents(&names)),
            first_global: section.sh_info as usize,
            ctx: self.ctx,
        }
    }

    /// The full symbol table, which is empty in a stripped file.
    pub fn symbol_table(self) -> SymbolTable<'a> {
        let section = self
            .sections()
            .find(|section| section.sh_type == section_header::SHT_SYMTAB);
        section
            .map(|section| self.symbols_in(&section))
            .unwrap_or_default()
    }

    pub fn segments(&self) -> Option<Vec<ProgramHeader>> {
        let start = usize::try_from(self.header.e_phoff).ok()?;
        ProgramHeader::parse(self.bytes, start, self.header.e_phnum.into(), self.ctx).ok()
    }
}
