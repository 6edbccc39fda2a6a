//! The objects that cudald writes itself, all into its temporary folder.

use std::path::Path;

use goblin::container::{Container, Ctx};
use goblin::elf::{Header, SectionHeader, Sym, header, section_header, sym};
use scroll::{LE, Pwrite};

use super::device::{IDS_SECTION, RELOCATABLE_SECTION};
use super::{Binary, Machine, Module, Object, REGISTER_PREFIX, WRAPPER_PREFIX};

/// Makes an object with just the parts of one module that nvlink reads. nvlink takes only the first
/// module of an `ld -r` object, and none from a shared library.
pub fn module_object(module: &Module, machine: Machine) -> Option<Vec<u8>> {
    const WRAPPER: [u8; 24] = *b"\xB1\x43\x62\x46\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let id = [module.id, b"\0"].concat();
    object(
        &[
            (RELOCATABLE_SECTION, module.fatbin.bytes),
            (IDS_SECTION, &id),
            (b".nvFatBinSegment\0", &WRAPPER),
        ],
        machine,
    )
}

pub fn empty_object(machine: Machine) -> Option<Vec<u8>> {
    object(&[], machine)
}

/// Makes an object from sections, each of which is a name with its NUL, and the contents.
fn object(sections: &[(&[u8], &[u8])], machine: Machine) -> Option<Vec<u8>> {
    let ctx = Ctx::new(Container::Big, LE);
    let (names, contents): (Vec<_>, Vec<_>) = sections.iter().copied().unzip();
    let names = [&[&b"\0"[..]], &names[..], &[b".shstrtab\0"]].concat();
    let name_table = names.concat();
    let contents = [&[&b""[..]], &contents[..], &[&name_table]].concat();

    let mut bytes = vec![0; Header::size(ctx) + names.len() * SectionHeader::size(ctx)];
    let mut header = Header::new(ctx);
    (header.e_type, header.e_machine, header.e_shoff) =
        (header::ET_REL, machine.id, Header::size(ctx) as u64);
    (header.e_shnum, header.e_shstrndx) = (names.len() as u16, names.len() as u16 - 1);
    bytes.pwrite_with(header, 0, LE).ok()?;
    for index in 1..names.len() {
        let section = SectionHeader {
            sh_name: names[..index].iter().map(|name| name.len()).sum(),
            sh_type: if index == names.len() - 1 {
                section_header::SHT_STRTAB
            } else {
                section_header::SHT_PROGBITS
            },
            sh_offset: bytes.len() as u64,
            sh_size: contents[index].len() as u64,
            sh_addralign: 8,
            ..SectionHeader::default()
        };
        bytes
            .pwrite_with(
                section,
                Header::size(ctx) + index * SectionHeader::size(ctx),
                ctx,
            )
            .ok()?;
        bytes.extend(contents[index]);
        bytes.resize(bytes.len().next_multiple_of(8), 0);
    }
    Some(bytes)
}

/// Copies a device-link object, and hides its registration symbols so that they cannot bind to
/// another library's. Unlike `-Bsymbolic` this leaves all other symbols alone, and unlike a version
/// script it cannot clash with the user's.
pub fn with_private_registration(object: &Object) -> Option<Vec<u8>> {
    let is_chosen =
        |name: &[u8]| name.starts_with(REGISTER_PREFIX) || name.starts_with(WRAPPER_PREFIX);
    with_symbols_changed(object, is_chosen, |symbol| {
        Some(Sym {
            st_other: sym::STV_HIDDEN,
            ..symbol
        })
    })
}

/// Copies an object or an archive, and makes these variables common symbols, as `-fcommon` would
/// have.
pub fn with_common_symbols(file: &[u8], names: &[&[u8]]) -> Option<Vec<u8>> {
    match Binary::parse(file).ok()? {
        Binary::Object(object) => object_with_common_symbols(&object, names),
        Binary::Archive(archive) => {
            let mut bytes = file.to_vec();
            for member in archive.members() {
                if let (Some(start), Some(object)) = (member.start(), member.object(Path::new("")))
                {
                    let changed = object_with_common_symbols(&object, names)?;
                    bytes
                        .get_mut(start..start + changed.len())?
                        .copy_from_slice(&changed);
                }
            }
            Some(bytes)
        }
        _ => None,
    }
}

fn object_with_common_symbols(object: &Object, names: &[&[u8]]) -> Option<Vec<u8>> {
    let without_value = object.tentative_variables();
    with_symbols_changed(
        object,
        |name| names.contains(&name) && without_value.contains(&name),
        |symbol| {
            if symbol.st_bind() != sym::STB_GLOBAL {
                return Some(symbol);
            }
            Some(Sym {
                // A common symbol's value is its alignment.
                st_value: object.elf.section(symbol.st_shndx)?.sh_addralign.max(1),
                st_shndx: section_header::SHN_COMMON as usize,
                ..symbol
            })
        },
    )
}

fn with_symbols_changed(
    object: &Object,
    is_chosen: impl Fn(&[u8]) -> bool,
    change: impl Fn(Sym) -> Option<Sym>,
) -> Option<Vec<u8>> {
    let table = object.table;
    let start = (table.entries.as_ptr() as usize).checked_sub(object.bytes().as_ptr() as usize)?;
    let mut bytes = object.bytes().to_vec();
    for index in 0..table.len() {
        if table
            .get(index)
            .is_some_and(|symbol| is_chosen(symbol.name))
        {
            let at = start + index * Sym::size(table.ctx.container);
            bytes
                .pwrite_with(change(table.raw(index)?)?, at, table.ctx)
                .ok()?;
        }
    }
    Some(bytes)
}
