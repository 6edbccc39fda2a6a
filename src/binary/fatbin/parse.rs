//! Reads the headers of fatbins. docs/architecture.md has the layout.

use scroll::{LE, Pread};

use super::{Compression, Fatbin, Image, Kind, Payload};
use crate::binary::slice;
use crate::gpu_arch::{Arch, Variant, Version};

const MAGIC: u32 = 0xBA55_ED50;
const SMALLEST_ENTRY_HEADER: u32 = 48;
const PLAIN_ENTRY_HEADER: u64 = 64;
/// The kind of an entry that holds several images, compressed together.
const CONCATENATED: u16 = 0x100;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const SPECIFIC: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;

/// Parses the fatbins of a section, where the linker has put them one after another with padding in
/// between.
pub fn parse(mut section: &[u8]) -> Vec<Fatbin<'_>> {
    let mut fatbins = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        let fatbin = container(section).unwrap_or(Fatbin {
            bytes: section,
            images: Vec::new(),
            is_understood: false,
            unread_architectures: Vec::new(),
        });
        section = &section[fatbin.bytes.len()..];
        fatbins.push(fatbin);
    }
    fatbins
}

fn u16_at(bytes: &[u8], at: usize) -> Option<u16> {
    bytes.pread_with(at, LE).ok()
}

fn u32_at(bytes: &[u8], at: usize) -> Option<u32> {
    bytes.pread_with(at, LE).ok()
}

fn u64_at(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.pread_with(at, LE).ok()
}

fn container(bytes: &[u8]) -> Option<Fatbin<'_>> {
    let header_size = u16_at(bytes, 6)?;
    if u32_at(bytes, 0)? != MAGIC || u16_at(bytes, 4)? != 1 || header_size < 16 {
        return None;
    }
    let mut entries = slice(bytes, header_size.into(), u64_at(bytes, 8)?)?;
    let mut fatbin = Fatbin {
        bytes: &bytes[..usize::from(header_size) + entries.len()],
        images: Vec::new(),
        is_understood: true,
        unread_architectures: Vec::new(),
    };
    while !entries.is_empty() {
        let header_size = u32_at(entries, 4).filter(|&size| size >= SMALLEST_ENTRY_HEADER)?;
        let padded = slice(entries, header_size.into(), u64_at(entries, 8)?)?;
        let (header, rest) = entries.split_at(header_size as usize);
        match images(header, padded) {
            Some(images) => fatbin.images.extend(images),
            None => {
                fatbin.is_understood = false;
                let label = architecture(header).filter(|arch| (10..1000).contains(&arch.number));
                fatbin.unread_architectures.extend(label);
            }
        }
        entries = &rest[padded.len()..];
    }
    Some(fatbin)
}

/// The images of one entry.
fn images<'a>(header: &[u8], padded: &'a [u8]) -> Option<Vec<Image<'a>>> {
    let payload = payload(header, padded)?;
    if u16_at(header, 0)? != CONCATENATED {
        return Some(vec![image(header, payload)?]);
    }
    // After a count and a size comes one header for each image, which says where that image lies.
    let mut headers = header.get(PLAIN_ENTRY_HEADER as usize + 8..)?;
    let mut images = Vec::new();
    for _ in 0..u32_at(header, PLAIN_ENTRY_HEADER as usize)? {
        images.push(Image {
            offset: u32_at(headers, 4)?.into(),
            size: u64_at(headers, 8)?,
            ..image(headers, payload)?
        });
        headers = headers.get(inner_header_size(headers)?..)?;
    }
    headers.is_empty().then_some(images)
}

/// The header of a concatenated image does not give its own size. It ends, padded, after the last
/// of its optional parts: the source's name, and the options or attributes.
fn inner_header_size(header: &[u8]) -> Option<usize> {
    let end_of_part = |described_at: usize| {
        let (start, size) = (
            u32_at(header, described_at)?,
            u32_at(header, described_at + 4)?,
        );
        // A NUL follows the text.
        Some(u64::from(start) + u64::from(size) + 1)
    };
    let mut end = PLAIN_ENTRY_HEADER.max(end_of_part(32)?);
    if let described_at @ 1.. = u32_at(header, 20)? {
        end = end.max(end_of_part(described_at as usize)?);
    }
    end.next_multiple_of(8).try_into().ok()
}

fn payload<'a>(header: &[u8], padded: &'a [u8]) -> Option<Payload<'a>> {
    let compression = match u64_at(header, 40)? & (LZ4 | ZSTD) {
        0 => Compression::None,
        ZSTD => Compression::Zstd,
        _ => Compression::Lz4,
    };
    let (stored, size) = match compression {
        Compression::None => (padded, padded.len() as u64),
        _ => (
            padded.get(..u32_at(header, 16)? as usize)?,
            u64_at(header, 56)?,
        ),
    };
    Some(Payload {
        compression,
        stored,
        size,
    })
}

fn architecture(header: &[u8]) -> Option<Arch> {
    let variant = match u64_at(header, 40)? & (SPECIFIC | FAMILY) {
        0 => Variant::Portable,
        FAMILY => Variant::Family,
        _ => Variant::Specific,
    };
    Some(Arch {
        number: u32_at(header, 28)?,
        variant,
    })
}

/// Parses an image that takes up its whole payload.
fn image<'a>(header: &[u8], payload: Payload<'a>) -> Option<Image<'a>> {
    let kind = match u16_at(header, 0)? {
        1 => Kind::Ptx,
        2 => Kind::Cubin,
        8 => Kind::Lto,
        0x80 => Kind::Tile,
        _ => return None,
    };
    let (major, minor) = match (kind, u16_at(header, 26)?) {
        (Kind::Tile, both) => (both >> 8, both & 0xff),
        (_, major) => (major, u16_at(header, 24)?),
    };
    Some(Image {
        kind,
        arch: architecture(header)?,
        version: Version {
            major: major.into(),
            minor: minor.into(),
        },
        payload,
        offset: 0,
        size: payload.size,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_one_entry(version: u16, kind: u16, flags: u64) -> Vec<u8> {
        let mut entry = vec![0; 72];
        entry[..2].copy_from_slice(&kind.to_le_bytes());
        (entry[4], entry[8], entry[28]) = (64, 8, 90);
        entry[40..48].copy_from_slice(&flags.to_le_bytes());
        [
            &MAGIC.to_le_bytes()[..],
            &version.to_le_bytes(),
            &[16, 0],
            &72u64.to_le_bytes(),
            &entry,
        ]
        .concat()
    }

    #[test]
    fn containers_follow_each_other_with_padding() {
        let section = [
            with_one_entry(1, 2, SPECIFIC),
            vec![0; 8],
            with_one_entry(1, 1, 0),
        ]
        .concat();
        assert_eq!(
            parse(&section)
                .iter()
                .map(Fatbin::targets)
                .collect::<Vec<_>>(),
            ["sm_90a", "compute_90"]
        );
    }

    #[test]
    fn the_cubin_tells_apart_two_releases_with_one_ptx_version() {
        let (mut ptx, mut cubin) = (with_one_entry(1, 1, 0), with_one_entry(1, 2, 0));
        (ptx[16 + 24], ptx[16 + 26]) = (5, 8);
        // The cubin's payload is made large enough for the version field of an ELF header.
        cubin.resize(16 + 64 + 24, 0);
        (cubin[16 + 8], cubin[16 + 64 + 20]) = (24, 126);
        let release = |bytes: &[u8]| parse(bytes)[0].toolkit().unwrap().to_string();
        assert_eq!(release(&ptx), "12.5");
        ptx[8] += 88;
        assert_eq!(release(&[&ptx, &cubin[16..]].concat()), "12.6");
    }

    #[test]
    fn a_future_format_is_not_judged() {
        for section in [
            with_one_entry(2, 2, 0),
            with_one_entry(1, 99, 0),
            with_one_entry(1, 2, 0)[..50].to_vec(),
        ] {
            let fatbins = parse(&section);
            assert!(!fatbins[0].is_understood && fatbins[0].serves(Arch::portable(75)));
        }
    }
}
