//! Static libraries in GNU format, thin or not. A member is read only when it is used.

use std::cell::OnceCell;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::{Binary, Damaged, Object};
use crate::paths::folder_of;
use crate::text::{os, shown};

const MAGIC_SIZE: usize = 8;
const HEADER_SIZE: usize = 60;

pub struct Archive<'a> {
    bytes: &'a [u8],
    /// The members of a thin archive are separate files beside it.
    is_thin: bool,
    index: &'a [u8],
    index_word: usize,
    long_names: &'a [u8],
    first_member: usize,
    by_symbol: OnceCell<FxHashMap<&'a [u8], usize>>,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a [u8],
    /// The offset tells the member from others, which may have the same name.
    pub offset: usize,
    /// `None` in a thin archive.
    pub contents: Option<&'a [u8]>,
    next: usize,
}

fn number(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.trim().parse().ok()
}

impl<'a> Archive<'a> {
    /// Returns `None` if the bytes are no archive.
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Result<Self, Damaged>> {
        let is_thin = bytes.starts_with(b"!<thin>\n");
        if !is_thin && !bytes.starts_with(b"!<arch>\n") {
            return None;
        }
        let by_symbol = OnceCell::new();
        let mut archive = Archive {
            bytes,
            is_thin,
            index: &[],
            index_word: 4,
            long_names: &[],
            first_member: MAGIC_SIZE,
            by_symbol,
        };
        while archive.first_member < bytes.len() {
            let Some(member) = archive.member_at(archive.first_member) else {
                return Some(Err(Damaged("it is a damaged archive")));
            };
            let contents = member.contents.unwrap_or_default();
            match member.name {
                b"/" => archive.index = contents,
                b"/SYM64/" => (archive.index, archive.index_word) = (contents, 8),
                b"//" => archive.long_names = contents,
                _ => break,
            }
            archive.first_member = member.next;
        }
        Some(Ok(archive))
    }

    pub fn member_at(&self, offset: usize) -> Option<Member<'a>> {
        let (header, rest) = self
            .bytes
            .get(offset..)?
            .split_at_checked(HEADER_SIZE)
            .filter(|(h, _)| h.ends_with(b"`\n"))?;
        let (field, size) = (header[..16].trim_ascii_end(), number(&header[48..58])?);
        let is_table = matches!(field, b"/" | b"//" | b"/SYM64/");
        let name = match field {
            _ if is_table => field,
            [b'/', digits @ ..] => {
                let line = self
                    .long_names
                    .get(number(digits)?..)?
                    .split(|&b| b == b'\n')
                    .next()?;
                line.strip_suffix(b"/").unwrap_or(line)
            }
            _ => field.strip_suffix(b"/").unwrap_or(field),
        };
        let contents = if is_table || !self.is_thin {
            Some(rest.get(..size)?)
        } else {
            None
        };
        let next = offset + HEADER_SIZE + contents.map_or(0, <[u8]>::len).next_multiple_of(2);
        Some(Member {
            name,
            offset,
            contents,
            next,
        })
    }

    pub fn members(&self) -> impl Iterator<Item = Member<'a>> {
        std::iter::successors(self.member_at(self.first_member), |member| {
            self.member_at(member.next)
        })
    }

    pub fn is_cut_short(&self) -> bool {
        self.members()
            .last()
            .map_or(self.first_member, |last| last.next)
            < self.bytes.len()
    }

    /// Each defined symbol, with the offset of its member.
    pub fn symbols(&self) -> impl Iterator<Item = (&'a [u8], usize)> + use<'a> {
        // lld and mold take an archive that has no index.
        let mut unlisted = Vec::new();
        if self.index.is_empty() {
            for member in self.members() {
                if let Some(Ok(Binary::Object(object))) = member.contents.map(Binary::parse) {
                    unlisted.extend(object.exports().map(|name| (name, member.offset)));
                }
            }
        }
        self.indexed_symbols().chain(unlisted)
    }

    fn indexed_symbols(&self) -> impl Iterator<Item = (&'a [u8], usize)> + use<'a> {
        let big_endian = |word: &[u8]| {
            word.iter()
                .fold(0usize, |sum, &byte| sum << 8 | usize::from(byte))
        };
        let parts = self
            .index
            .split_at_checked(self.index_word)
            .and_then(|(count, rest)| {
                rest.split_at_checked(big_endian(count).checked_mul(self.index_word)?)
            });
        let (offsets, names) = parts.unwrap_or_default();
        names
            .split(|&byte| byte == 0)
            .zip(offsets.chunks_exact(self.index_word).map(big_endian))
    }

    /// The offset of the first member that defines `name`.
    pub fn definer(&self, name: &[u8]) -> Option<usize> {
        let by_symbol = self.by_symbol.get_or_init(|| {
            let mut by_symbol = FxHashMap::default();
            for (name, offset) in self.symbols() {
                by_symbol.entry(name).or_insert(offset);
            }
            by_symbol
        });
        by_symbol.get(name).copied()
    }
}

impl<'a> Member<'a> {
    /// Returns a name for messages, such as `libx.a(part.o)`.
    pub fn label(&self, archive: &str) -> String {
        format!("{archive}({})", shown(os(self.name)))
    }

    /// Returns where the member's contents start in the archive, or `None` in a thin archive.
    pub fn start(&self) -> Option<usize> {
        self.contents.map(|_| self.offset + HEADER_SIZE)
    }

    pub fn object(&self, archive: &Path) -> Option<Object<'a>> {
        let bytes = self
            .contents
            .or_else(|| super::load(&folder_of(archive).join(os(self.name))).ok())?;
        Binary::parse(bytes).ok()?.into_object()
    }
}
