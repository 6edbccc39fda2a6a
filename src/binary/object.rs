//! Relocatable objects.

use bstr::ByteSlice;
use goblin::elf::{header, reloc, section_header, sym};

use super::elf::{Elf, SymbolTable};
use super::{Binding, Damaged, DeviceCode, Machine, Symbol};
use crate::text::{c_string, os, shown};

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub(super) elf: Elf<'a>,
    pub(super) table: SymbolTable<'a>,
    /// With `-flto`, gcc lists the symbols in this section and not in the symbol table.
    lto_table: Option<&'a [u8]>,
    pub device: DeviceCode<'a>,
}

impl<'a> Object<'a> {
    pub(super) fn new(elf: Elf<'a>) -> Result<Self, Damaged> {
        let last = elf
            .section_count()
            .checked_sub(1)
            .and_then(|last| elf.section(last));
        last.ok_or(Damaged("it is cut short: its section headers are missing"))?;
        let mut object = Object {
            elf,
            table: SymbolTable::default(),
            lto_table: None,
            device: DeviceCode::default(),
        };
        for (name, section) in elf.named_sections() {
            if section.sh_type == section_header::SHT_SYMTAB {
                object.table = elf.symbols_in(&section);
            } else if name.starts_with(b".gnu.lto_.symtab") {
                object.lto_table = Some(elf.contents(&section));
            } else {
                object.device.take_section(name, || elf.contents(&section));
            }
        }
        Ok(object)
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.elf.bytes
    }

    pub fn machine(&self) -> Machine {
        self.elf.machine()
    }

    /// Whether the object's code is generated at link time. It may then need symbols that are not
    /// listed.
    pub fn is_host_lto(&self) -> bool {
        self.lto_table.is_some()
    }

    pub fn global_symbols(&self) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        let listed = self
            .table
            .starting_at(self.table.first_global)
            .filter(|symbol| symbol.binding != Binding::Local);
        let mut rest = self.lto_table.unwrap_or_default();
        listed.chain(std::iter::from_fn(move || lto_symbol(&mut rest)))
    }

    /// Lists the defined symbols, the local ones first.
    pub fn definitions(&self) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        let all = self.local_symbols().chain(self.global_symbols());
        all.filter(|symbol| symbol.is_defined)
    }

    pub fn exports(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let defined = self.global_symbols().filter(|symbol| symbol.is_defined);
        defined.map(|symbol| symbol.name)
    }

    pub fn local_symbols(&self) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        self.table
            .starting_at(1)
            .take_while(|symbol| symbol.binding == Binding::Local)
    }

    /// Lists the variables of a C source that are all zeros. The list is empty unless gcc made the
    /// object for x86-64. Only that compiler is known to reach each variable through its own symbol
    /// alone, which allows moving it.
    pub fn tentative_variables(&self) -> Vec<&'a [u8]> {
        let is_from_gcc = self.elf.named_sections().any(|(name, section)| {
            name.starts_with(b".comment\0") && self.elf.contents(&section).contains_str("GCC:")
        });
        if self.elf.header.e_machine != header::EM_X86_64
            || self.is_host_lto()
            || !self.source_name().is_some_and(|name| name.ends_with(b".c"))
            || !is_from_gcc
        {
            return Vec::new();
        }
        let is_zeros = |index: &usize| {
            self.table.raw(*index).is_some_and(|raw| {
                let section = self.elf.section(raw.st_shndx);
                (raw.st_bind(), raw.st_type()) == (sym::STB_GLOBAL, sym::STT_OBJECT)
                    && raw.st_shndx < section_header::SHN_LORESERVE as usize
                    && section.is_some_and(|it| it.sh_type == section_header::SHT_NOBITS)
            })
        };
        let indices = (self.table.first_global..self.table.len()).filter(is_zeros);
        indices
            .filter_map(|index| Some(self.table.get(index)?.name))
            .collect()
    }

    /// The name of the file that the object was compiled from.
    pub fn source_name(&self) -> Option<&'a [u8]> {
        let entry = self
            .table
            .raw(1)
            .filter(|entry| entry.st_type() == sym::STT_FILE)?;
        c_string(self.table.names, entry.st_name)
    }

    /// The source's name as the user knows it. For solo.cu, nvcc records a temporary file such as
    /// tmpxft_0000_00000000-6_solo.cudafe1.cpp.
    pub fn users_source_name(&self) -> Option<String> {
        let name = shown(os(self.source_name()?));
        let Some((temporary, _)) = name.split_once(".cudafe1.") else {
            return Some(name);
        };
        let (_, stem) = temporary.split_once('-')?.1.split_once('_')?;
        Some(format!("{}.cu", stem.split(".compute_").next()?))
    }

    /// Names a relocation that keeps the object out of a shared library or a position-independent
    /// program.
    pub fn fixed_position_relocation(&self, for_library: bool) -> Option<&'static str> {
        let (elf, machine) = (self.elf, self.elf.header.e_machine);
        let is_loaded = |index: u32| {
            elf.section(index as usize)
                .is_some_and(|section| section.is_alloc())
        };
        let tables = elf
            .sections()
            .filter(|table| table.sh_type == section_header::SHT_RELA && is_loaded(table.sh_info));
        let mut relocations = tables.flat_map(|table| elf.relocations(elf.contents(&table)));
        let found = relocations.find(|entry| {
            let can_be_replaced = self
                .table
                .get(entry.r_sym)
                .is_some_and(|s| s.binding != Binding::Local && !s.is_hidden);
            match (machine, entry.r_type) {
                (header::EM_X86_64, reloc::R_X86_64_32 | reloc::R_X86_64_32S) => true,
                (header::EM_X86_64, reloc::R_X86_64_TPOFF32) => for_library,
                (header::EM_X86_64, reloc::R_X86_64_PC32)
                | (header::EM_AARCH64, reloc::R_AARCH64_ADR_PREL_PG_HI21) => {
                    for_library && can_be_replaced
                }
                _ => false,
            }
        })?;
        Some(reloc::r_to_str(found.r_type, machine))
    }
}

/// An entry is a name, a group name, and 14 bytes that start with the kind and the visibility.
fn lto_symbol<'a>(rest: &mut &'a [u8]) -> Option<Symbol<'a>> {
    let (name, after_name) = rest.split_once_str("\0")?;
    let (fields, after) = after_name.split_once_str("\0")?.1.split_at_checked(14)?;
    *rest = after;
    Some(Symbol {
        name,
        binding: if matches!(fields[0], 1 | 3) {
            Binding::Weak
        } else {
            Binding::Global
        },
        is_defined: !matches!(fields[0], 2 | 3),
        is_hidden: fields[1] >= 2,
        is_function: true,
    })
}
