//! Writes a copy of a program or shared library with other run paths and DT_NEEDED entries.
//!
//! The `object` crate reads and writes the file. Code, data, symbols and relocations keep their
//! bytes, and code and data keep their addresses. Tables that no longer fit go into a new segment.

use std::io::{self, BufWriter, Write};

use bstr::ByteSlice;
use goblin::elf::dynamic::{self as dt, Dyn};
use object::build::elf::{Builder, Dynamic, Section, SectionData, SectionId, Segment};
use object::elf;
use object::write::StreamingBuffer;
use scroll::Pread;

use super::elf::Elf;
use super::{Linked, Needs, slice};

/// The entries of the dynamic section that hold the address of a table which may move.
const TABLE_TAGS: [u64; 9] = [
    dt::DT_STRTAB,
    dt::DT_SYMTAB,
    dt::DT_HASH,
    dt::DT_GNU_HASH,
    dt::DT_VERSYM,
    dt::DT_VERDEF,
    dt::DT_VERNEED,
    dt::DT_RELA,
    dt::DT_JMPREL,
];
/// Only a damaged file has an address or an alignment above these.
const HIGHEST_ADDRESS: u64 = 1 << 47;
const LARGEST_ALIGNMENT: u64 = 1 << 28;

/// Writes `original` to `output` with exactly the libraries, RPATH and RUNPATH of `needs`. To
/// change one of them, start from a clone of the file's own [`Linked::needs`].
pub fn write_with_needs(original: &[u8], needs: &Needs, output: impl Write) -> io::Result<()> {
    let file = Elf::parse(original).map_err(io::Error::other)?;
    refuse_what_would_break(file, needs)?;
    let mut builder = Builder::read(original).map_err(io::Error::other)?;
    let (dynamic, strings) = find_tables(&builder).ok_or_else(damaged)?;
    keep_tables_as_bytes(&mut builder, original).ok_or_else(damaged)?;

    let contents = |id| contents_of(builder.sections.get(id), original).ok_or_else(damaged);
    let mut names = contents(strings)?.to_vec();
    let mut entries = entries_for(needs, contents(dynamic)?, file, &mut names);
    let entry_size = Dyn::size(file.ctx.container) as u64;
    let sizes = [
        (strings, names.len() as u64),
        (dynamic, (entries.len() as u64 + 1) * entry_size),
    ];
    let moves = make_room(&mut builder, &sizes, &entries)?;

    for entry in &mut entries {
        if entry.d_tag == dt::DT_STRSZ {
            entry.d_val = names.len() as u64;
        } else if TABLE_TAGS.contains(&entry.d_tag) {
            let moved = moves.iter().find(|moved| moved.from == entry.d_val);
            entry.d_val = moved.map_or(entry.d_val, |moved| moved.to);
        }
    }
    // The dynamic section keeps its spare entries, and the crate adds the last one.
    let slots = builder.sections.get(dynamic).sh_size / entry_size;
    entries.resize(slots as usize - 1, Dyn::default());
    let entries = entries.iter().map(|entry| Dynamic::Integer {
        tag: elf::DynamicTag(entry.d_tag as i64),
        val: entry.d_val,
    });
    builder.sections.get_mut(dynamic).data = SectionData::Dynamic(entries.collect());
    builder.sections.get_mut(strings).data = SectionData::Data(names.into());

    let mut buffer = StreamingBuffer::new(BufWriter::new(output));
    builder.write(&mut buffer).map_err(io::Error::other)?;
    buffer.result()?;
    buffer.into_inner().flush()
}

fn damaged() -> io::Error {
    io::Error::other("its section headers are missing or damaged")
}

fn refuse_what_would_break(file: Elf, needs: &Needs) -> io::Result<()> {
    let linked = Linked::new(file).map_err(io::Error::other)?;
    let segments = file.segments().unwrap_or_default();
    let is_dropped =
        |name| linked.needs.libraries.contains(name) && !needs.libraries.contains(name);
    let header = file.header;
    let table_size = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
    let in_file = file.sections().filter(|it| it.sh_type != elf::SHT_NOBITS.0);
    let ends = (in_file.map(|it| it.sh_offset.saturating_add(it.sh_size)))
        .chain(
            segments
                .iter()
                .map(|it| it.p_offset.saturating_add(it.p_filesz)),
        )
        .chain([header.e_shoff.saturating_add(table_size)]);
    let end = usize::try_from(ends.max().unwrap_or(0)).unwrap_or(usize::MAX);
    let appended = file.bytes.get(end..).ok_or_else(damaged)?;
    let reason = if linked.is_program && linked.interpreter.is_none() {
        "it is linked statically, so it loads no libraries"
    } else if appended.iter().any(|&byte| byte != 0) && header.e_shnum > 0 {
        "it has data after its last section, as a self-extracting program does, which would be lost"
    } else if linked
        .needed_versions
        .iter()
        .any(|it| is_dropped(&it.library))
    {
        "its symbol versions name a library that would be renamed or removed"
    } else {
        return Ok(());
    };
    Err(io::Error::other(reason))
}

/// Returns the dynamic section and its string table, unless the headers make no sense.
fn find_tables(builder: &Builder) -> Option<(SectionId, SectionId)> {
    let is_sound_segment = |it: &Segment| {
        let numbers = [it.p_vaddr, it.p_memsz, it.p_offset, it.p_filesz];
        numbers.iter().all(|&number| number < HIGHEST_ADDRESS) && it.p_align <= LARGEST_ALIGNMENT
    };
    let is_sound_section = |it: &Section| {
        it.sh_addr.max(it.sh_size) < HIGHEST_ADDRESS
            && it.sh_addralign <= LARGEST_ALIGNMENT
            && it.sh_addralign.max(1).is_power_of_two()
    };
    let is_sound = builder.segments.iter().all(is_sound_segment)
        && builder.sections.iter().all(is_sound_section);
    let dynamic = builder.dynamic_section().filter(|_| is_sound)?;
    let strings = builder.sections.get(dynamic).sh_link_section?;
    (strings != dynamic).then_some((dynamic, strings))
}

fn contents_of<'a>(section: &Section, file: &'a [u8]) -> Option<&'a [u8]> {
    slice(file, section.sh_offset, section.sh_size)
}

/// The crate would generate the symbol and hash tables again. Its hash table leaves out the
/// functions whose address a non-PIE program takes, and pointers to them would then differ.
fn keep_tables_as_bytes<'a>(builder: &mut Builder<'a>, file: &'a [u8]) -> Option<()> {
    for section in &mut builder.sections {
        if section.is_alloc() && section.sh_type != elf::SHT_NOBITS {
            section.data = SectionData::Data(contents_of(section, file)?.into());
        }
    }
    (builder.dynamic_symbols.iter_mut()).for_each(|symbol| symbol.delete = true);
    (builder.versions.iter_mut()).for_each(|version| version.delete = true);
    builder.version_base = None;
    Some(())
}

/// Returns the new dynamic section, and appends the strings that it needs to `names`.
fn entries_for(needs: &Needs, old: &[u8], file: Elf, names: &mut Vec<u8>) -> Vec<Dyn> {
    let libraries = needs.libraries.iter().map(|&name| (dt::DT_NEEDED, name));
    let strings = libraries
        .chain(needs.rpath.map(|list| (dt::DT_RPATH, list)))
        .chain(needs.runpath.map(|list| (dt::DT_RUNPATH, list)));
    let new = strings.map(|(d_tag, text)| {
        let ended = [text, b"\0"].concat();
        let offset = names.find(&ended).unwrap_or_else(|| {
            names.extend(&ended);
            names.len() - ended.len()
        });
        let d_val = offset as u64;
        Dyn { d_tag, d_val }
    });
    let kept = old
        .chunks_exact(Dyn::size(file.ctx.container))
        .filter_map(|entry| entry.pread_with::<Dyn>(0, file.ctx).ok())
        .take_while(|entry| entry.d_tag != dt::DT_NULL)
        .filter(|entry| ![dt::DT_NEEDED, dt::DT_RPATH, dt::DT_RUNPATH].contains(&entry.d_tag));
    new.chain(kept).collect()
}

/// A section's old and new address.
struct Move {
    from: u64,
    to: u64,
}

/// Moves the sections that have outgrown their place into a new segment, together with those that
/// stand in the way of that segment's program header. The program headers stay at the start of the
/// file, because Linux before 5.18 finds them nowhere else.
fn make_room(
    builder: &mut Builder,
    sizes: &[(SectionId, u64)],
    entries: &[Dyn],
) -> io::Result<Vec<Move>> {
    let mut moving = Vec::new();
    for &(id, size) in sizes {
        let section = builder.sections.get_mut(id);
        if size > section.sh_size {
            section.sh_size = size;
            moving.push(id);
        }
    }
    let new_headers = u64::from(!moving.is_empty()) * builder.encoder().program_header_size();
    let start = builder.file_header_size();
    let size = builder.program_headers_size() + new_headers;
    let in_the_way = sections_before(builder, start + size, entries)?;
    if moving.is_empty() && !in_the_way.is_empty() {
        return Err(damaged());
    }
    moving = (builder.sections.iter().map(Section::id))
        .filter(|id| moving.contains(id) || in_the_way.contains(id))
        .collect();

    let first = builder.segments.find_load_segment_from_offset(start);
    let first = first.filter(|segment| segment.contains_offset(start + size - 1));
    let address = first.ok_or_else(damaged)?.address_from_offset(start);
    builder.header.e_phoff = start;
    for own in (builder.segments.iter_mut()).filter(|it| it.p_type == elf::PT_PHDR) {
        (own.p_offset, own.p_vaddr, own.p_paddr) = (start, address, address);
        (own.p_filesz, own.p_memsz) = (size, size);
    }
    Ok(match moving.is_empty() {
        true => Vec::new(),
        false => move_to_new_segment(builder, &moving),
    })
}

/// Returns the sections that start before `offset`. Notes share segments, so they all go together.
fn sections_before(builder: &Builder, offset: u64, entries: &[Dyn]) -> io::Result<Vec<SectionId>> {
    let is_note = |section: &Section| section.sh_type == elf::SHT_NOTE;
    let is_movable = |section: &Section| {
        let names_it = |it: &Dyn| TABLE_TAGS.contains(&it.d_tag) && it.d_val == section.sh_addr;
        [elf::SHT_NOTE, elf::SHT_DYNAMIC].contains(&section.sh_type)
            || *section.name == *b".interp"
            || entries.iter().any(names_it)
    };
    let loaded = || {
        let sections = builder.sections.iter();
        sections.filter(|it| it.is_alloc() && it.sh_type != elf::SHT_NOBITS)
    };
    let early = || loaded().filter(|section| section.sh_offset < offset);
    if let Some(fixed) = early().find(|section| !is_movable(section)) {
        return Err(io::Error::other(format!(
            "its section {} leaves no room for another program header",
            fixed.name
        )));
    }
    let moves_notes = early().any(is_note);
    let sections = loaded().filter(|it| it.sh_offset < offset || (moves_notes && is_note(it)));
    Ok(sections.map(Section::id).collect())
}

fn move_to_new_segment(builder: &mut Builder, sections: &[SectionId]) -> Vec<Move> {
    let flags = (sections.iter()).fold(elf::PF_R, |flags, &id| {
        flags | builder.sections.get(id).p_flags()
    });
    let loads = builder.segments.iter().filter(|it| it.is_load());
    let alignment = loads.map(|it| it.p_align).fold(1, u64::max);
    let segment = builder.segments.add_load_segment(flags, alignment);
    let mut moves = Vec::new();
    for &id in sections {
        let section = builder.sections.get_mut(id);
        let from = section.sh_addr;
        section.sh_addralign = section.sh_addralign.max(1);
        segment.append_section(section);
        let to = section.sh_addr;
        moves.push(Move { from, to });
    }
    let follows_its_sections = [
        elf::PT_INTERP,
        elf::PT_NOTE,
        elf::PT_GNU_PROPERTY,
        elf::PT_DYNAMIC,
    ];
    for segment in &mut builder.segments {
        let has_moved = segment.sections.iter().all(|id| sections.contains(id));
        if follows_its_sections.contains(&segment.p_type) && has_moved {
            segment.recalculate_ranges(&builder.sections);
        }
    }
    moves
}

#[cfg(test)]
mod tests;
