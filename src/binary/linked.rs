//! Programs and shared libraries, read through the dynamic section as the loader reads them.

use std::cell::OnceCell;

use goblin::elf::dynamic::{self as dt, Dyn};
use goblin::elf::{ProgramHeader, Reloc, header, program_header as pt, reloc, section_header};
use rustc_hash::{FxHashMap, FxHashSet};
use scroll::Pread;

use super::elf::{Elf, SymbolTable};
use super::{Binding, Damaged, DeviceCode, Machine, Symbol, slice};
use crate::text::c_string;

/// Says what a file asks of the loader.
#[derive(Clone, Debug, Default)]
pub struct Needs<'a> {
    pub libraries: Vec<&'a [u8]>,
    pub rpath: Option<&'a [u8]>,
    pub runpath: Option<&'a [u8]>,
    pub no_default_folders: bool,
}

/// A symbol version, and the library that is to have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NeededVersion<'a> {
    pub library: &'a [u8],
    pub name: &'a [u8],
    pub is_weak: bool,
    index: u16,
}

/// A symbol that another file must provide.
#[derive(Clone, Copy, Debug)]
pub struct Import<'a> {
    pub name: &'a [u8],
    pub version: Option<NeededVersion<'a>>,
}

impl Import<'_> {
    /// Whether the symbol's version ties it to the library of this name.
    pub fn is_from(&self, library: &[u8]) -> bool {
        self.version.is_some_and(|it| it.library == library)
    }
}

pub struct Linked<'a> {
    elf: Elf<'a>,
    pub soname: Option<&'a [u8]>,
    pub interpreter: Option<&'a [u8]>,
    pub needs: Needs<'a>,
    pub is_program: bool,
    pub needed_versions: Vec<NeededVersion<'a>>,
    defined_versions: Vec<(u16, &'a [u8])>,
    table: SymbolTable<'a>,
    version_of_symbol: &'a [u8],
    gnu_hash: Option<&'a [u8]>,
    relocations: &'a [u8],
    /// An index that replaces the GNU hash table in files that have only the old kind of table.
    by_hash: OnceCell<FxHashMap<u32, Vec<usize>>>,
}

const HIDDEN_VERSION: u16 = 0x8000;
/// Version lists are chains, and a damaged one could be very long.
const MOST_VERSIONS: usize = 0x8000;

impl<'a> Linked<'a> {
    pub(super) fn new(elf: Elf<'a>) -> Result<Self, Damaged> {
        const CUT_SHORT: Damaged =
            Damaged("it is cut short: part of what it would load is missing");
        let segments = elf
            .segments()
            .filter(|segments| !segments.is_empty())
            .ok_or(CUT_SHORT)?;
        let contents =
            |segment: &ProgramHeader| slice(elf.bytes, segment.p_offset, segment.p_filesz);
        let of_type = |kind| {
            segments
                .iter()
                .filter(move |segment| segment.p_type == kind && segment.p_filesz > 0)
        };
        if of_type(pt::PT_LOAD).any(|segment| contents(segment).is_none()) {
            return Err(CUT_SHORT);
        }
        let dynamic = of_type(pt::PT_DYNAMIC)
            .find_map(contents)
            .unwrap_or_default();
        let entries = dynamic
            .chunks_exact(Dyn::size(elf.ctx.container))
            .filter_map(|entry| entry.pread_with(0, elf.ctx).ok());
        let entries: Vec<Dyn> = entries
            .take_while(|entry: &Dyn| entry.d_tag != dt::DT_NULL)
            .collect();
        let value = |tag| {
            entries
                .iter()
                .rfind(|entry| entry.d_tag == tag)
                .map(|entry| entry.d_val)
        };
        let table_at = |tag| {
            let address = value(tag)?;
            let within = |segment: &ProgramHeader| {
                contents(segment)?
                    .get(usize::try_from(address.checked_sub(segment.p_vaddr)?).ok()?..)
                    .filter(|t| !t.is_empty())
            };
            of_type(pt::PT_LOAD).find_map(within)
        };
        let names = table_at(dt::DT_STRTAB).unwrap_or_default();
        let string = |offset: u64| c_string(names, usize::try_from(offset).ok()?);
        let flags = value(dt::DT_FLAGS_1).unwrap_or(0);
        let needed = entries.iter().filter(|entry| entry.d_tag == dt::DT_NEEDED);
        let (soname, interpreter) = (
            value(dt::DT_SONAME).and_then(string),
            of_type(pt::PT_INTERP).find_map(contents),
        );
        let versions = Versions { names, elf };
        let table = SymbolTable {
            entries: table_at(dt::DT_SYMTAB).unwrap_or_default(),
            names,
            first_global: 1,
            ctx: elf.ctx,
        };
        let stated_count = table_at(dt::DT_HASH).and_then(|hash| elf.word(hash, 4));
        Ok(Linked {
            elf,
            soname,
            interpreter: interpreter.and_then(|path| c_string(path, 0)),
            needs: Needs {
                libraries: needed.filter_map(|entry| string(entry.d_val)).collect(),
                rpath: value(dt::DT_RPATH).and_then(string),
                runpath: value(dt::DT_RUNPATH).and_then(string),
                no_default_folders: flags & dt::DF_1_NODEFLIB != 0,
            },
            is_program: elf.header.e_type == header::ET_EXEC || flags & dt::DF_1_PIE != 0,
            needed_versions: versions.needed(table_at(dt::DT_VERNEED)),
            defined_versions: versions.defined(table_at(dt::DT_VERDEF)),
            table: with_its_length(table, elf, stated_count),
            version_of_symbol: table_at(dt::DT_VERSYM).unwrap_or_default(),
            gnu_hash: table_at(dt::DT_GNU_HASH),
            relocations: table_at(dt::DT_RELA)
                .and_then(|table| slice(table, 0, value(dt::DT_RELASZ)?))
                .unwrap_or_default(),
            by_hash: OnceCell::new(),
        })
    }

    /// The contents of the whole file.
    pub fn bytes(&self) -> &'a [u8] {
        self.elf.bytes
    }

    pub fn machine(&self) -> Machine {
        self.elf.machine()
    }

    pub fn device(&self) -> DeviceCode<'a> {
        let mut device = DeviceCode::default();
        for (name, section) in self.elf.named_sections() {
            device.take_section(name, || self.elf.contents(&section));
        }
        device
    }

    /// Returns the section that holds string constants. It is empty without section headers.
    pub fn constants(&self) -> &'a [u8] {
        let mut sections = self.elf.named_sections();
        let found = sections.find(|(name, _)| name.starts_with(b".rodata\0"));
        found.map_or(&[], |(_, section)| self.elf.contents(&section))
    }

    fn version_index(&self, symbol: usize) -> u16 {
        self.elf
            .half(self.version_of_symbol, symbol * 2)
            .unwrap_or(1)
    }

    fn copied_symbols(&self) -> FxHashSet<usize> {
        let entries = self
            .elf
            .relocations(self.relocations)
            .take_while(|_| self.is_program);
        let is_copy = |entry: &Reloc| {
            matches!(
                (self.elf.header.e_machine, entry.r_type),
                (header::EM_X86_64, reloc::R_X86_64_COPY)
                    | (header::EM_AARCH64, reloc::R_AARCH64_COPY)
            )
        };
        entries.filter(is_copy).map(|entry| entry.r_sym).collect()
    }

    /// The strong references to other files, including variables that a program keeps a copy of.
    pub fn imports(&self) -> impl Iterator<Item = Import<'a>> {
        let copied = self.copied_symbols();
        (1..self.table.len()).filter_map(move |index| {
            let version_index = self.version_index(index) & !HIDDEN_VERSION;
            let version = || {
                self.needed_versions
                    .iter()
                    .find(|version| version.index == version_index)
                    .copied()
            };
            let is_reference = self.table.raw(index)?.st_shndx == 0 || copied.contains(&index);
            let symbol = is_reference.then(|| self.table.get(index))??;
            (symbol.binding == Binding::Global).then(|| Import {
                name: symbol.name,
                version: version(),
            })
        })
    }

    pub fn exports(&self) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        self.table.starting_at(1).filter(Symbol::is_exported)
    }

    /// Lists the symbols that the file keeps for debuggers, exported or not. A stripped file has
    /// none.
    pub fn all_symbols(&self) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        self.elf.symbol_table().starting_at(1)
    }

    /// Whether the file was linked with a version script that names versions.
    pub fn has_versions(&self) -> bool {
        !self.defined_versions.is_empty()
    }

    pub fn defines_version(&self, name: &[u8]) -> bool {
        self.defined_versions
            .iter()
            .any(|(_, defined)| *defined == name)
    }

    /// Whether a new link could bind to this name in the file.
    pub fn defines(&self, name: &[u8]) -> bool {
        self.has_definition(name, |version| version & HIDDEN_VERSION == 0)
    }

    /// Whether the loader would bind `import` here.
    pub fn provides(&self, import: &Import) -> bool {
        self.has_definition(import.name, |version| {
            let (index, is_hidden) = (version & !HIDDEN_VERSION, version & HIDDEN_VERSION != 0);
            match import.version {
                Some(wanted) => {
                    (index <= 1 && !is_hidden)
                        || self.defined_versions.contains(&(index, wanted.name))
                }
                // The oldest version serves programs from before the library had any.
                None => index <= 2 || !is_hidden,
            }
        })
    }

    fn has_definition(&self, name: &[u8], suits: impl Fn(u16) -> bool) -> bool {
        let is_it = |index: usize| {
            self.table
                .get(index)
                .is_some_and(|symbol| symbol.name == name && symbol.is_exported())
                && suits(self.version_index(index))
        };
        if let Some(table) = self.gnu_hash {
            return self.search_gnu_hash(table, name, is_it).is_some();
        }
        let by_hash = self.by_hash.get_or_init(|| {
            let mut by_hash = FxHashMap::<_, Vec<_>>::default();
            for index in 1..self.table.len() {
                let name = self.table.get(index).map_or(&[][..], |it| it.name);
                by_hash.entry(gnu_hash(name)).or_default().push(index);
            }
            by_hash
        });
        let candidates = by_hash.get(&gnu_hash(name));
        candidates.is_some_and(|all| all.iter().copied().any(is_it))
    }

    fn search_gnu_hash(
        &self,
        table: &[u8],
        name: &[u8],
        is_it: impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let word = |index: usize| self.elf.word(table, index * 4);
        let (bucket_count, first_hashed) = (word(0)?, word(1)?);
        let buckets = 4 + word(2)? * self.elf.ctx.size() / 4;
        let hash = gnu_hash(name) as usize;
        let start = word(buckets + hash.checked_rem(bucket_count)?).filter(|&start| start != 0)?;
        for index in start.. {
            let entry = word(buckets + bucket_count + index.checked_sub(first_hashed)?)?;
            if entry | 1 == hash | 1 && is_it(index) {
                return Some(index);
            } else if entry & 1 == 1 {
                break;
            }
        }
        None
    }
}

fn gnu_hash(name: &[u8]) -> u32 {
    let add = |hash: u32, &byte: &u8| hash.wrapping_mul(33).wrapping_add(byte.into());
    name.iter().fold(5381, add)
}

/// Works out the length of the symbol table, since the dynamic section gives only its start.
fn with_its_length<'a>(
    table: SymbolTable<'a>,
    elf: Elf<'a>,
    stated_count: Option<usize>,
) -> SymbolTable<'a> {
    let mut sections = elf.sections();
    let section = sections.find(|it| it.sh_type == section_header::SHT_DYNSYM);
    let size = match (section, stated_count) {
        (Some(section), _) => section.sh_size as usize,
        (None, Some(count)) => count * goblin::elf::Sym::size(elf.ctx.container),
        // GNU linkers put the names straight after the symbols.
        (None, None) => table.entries.len().saturating_sub(table.names.len()),
    };
    SymbolTable {
        entries: table.entries.get(..size).unwrap_or_default(),
        ..table
    }
}

struct Versions<'a> {
    names: &'a [u8],
    elf: Elf<'a>,
}

impl<'a> Versions<'a> {
    /// Walks a list in which each entry has, at the offset `next_at`, the distance to the next one.
    fn chain(&self, first: Option<&'a [u8]>, next_at: usize) -> impl Iterator<Item = &'a [u8]> {
        let next = move |entry: &&'a [u8]| {
            entry.get(self.elf.word(entry, next_at).filter(|&step| step != 0)?..)
        };
        std::iter::successors(first, next).take(MOST_VERSIONS)
    }

    fn needed(&self, table: Option<&'a [u8]>) -> Vec<NeededVersion<'a>> {
        let version = |file, entry| {
            Some(NeededVersion {
                library: c_string(self.names, self.elf.word(file, 4)?)?,
                name: c_string(self.names, self.elf.word(entry, 8)?)?,
                is_weak: self.elf.half(entry, 4)? & 2 != 0,
                index: self.elf.half(entry, 6)? & !HIDDEN_VERSION,
            })
        };
        let of_file = |file: &'a [u8]| {
            self.chain(self.elf.word(file, 8).and_then(|at| file.get(at..)), 12)
                .map(move |e| (file, e))
        };
        let entries = self.chain(table, 12).flat_map(of_file).take(MOST_VERSIONS);
        entries
            .filter_map(|(file, entry)| version(file, entry))
            .collect()
    }

    fn defined(&self, table: Option<&'a [u8]>) -> Vec<(u16, &'a [u8])> {
        let version = |entry| {
            Some((
                self.elf.half(entry, 4)?,
                c_string(self.names, self.elf.word(entry, self.elf.word(entry, 12)?)?)?,
            ))
        };
        self.chain(table, 16).filter_map(version).collect()
    }
}
