//! Fatbins: the containers of machine code, PTX and LTO code that nvcc embeds in host files.
//!
//! NVIDIA does not document the layout, so a value that has not been seen before means "cannot
//! tell".

use std::borrow::Cow;
use std::io::Read;

use scroll::{LE, Pread};

use super::slice;
use crate::gpu_arch::{Arch, Variant, Version};

const MAGIC: u32 = 0xBA55_ED50;
const SMALLEST_ENTRY_HEADER: u32 = 48;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const SPECIFIC: u64 = 0x10_0000;
const FAMILY: u64 = 0x20_0000;
/// A damaged size must not exhaust memory.
const LARGEST_IMAGE: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cubin,
    Ptx,
    Lto,
}

/// The code of one source file, or of one device link, for one architecture.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub kind: Kind,
    pub arch: Arch,
    /// Of the PTX language; without meaning for other kinds.
    pub version: Version,
    flags: u64,
    stored: &'a [u8],
    pub size: u64,
}

#[derive(Clone, Debug)]
pub struct Fatbin<'a> {
    pub bytes: &'a [u8],
    pub images: Vec<Image<'a>>,
    /// False if it holds something that cudald cannot read.
    pub is_understood: bool,
}

/// The fatbins of a section, where the linker has put them end to end with padding between.
pub fn parse(mut section: &[u8]) -> Vec<Fatbin<'_>> {
    let mut fatbins = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        section = &section[start..];
        let fatbin = container(section).unwrap_or(Fatbin {
            bytes: section,
            images: Vec::new(),
            is_understood: false,
        });
        section = &section[fatbin.bytes.len()..];
        fatbins.push(fatbin);
    }
    fatbins
}

fn container(bytes: &[u8]) -> Option<Fatbin<'_>> {
    let header_size = bytes
        .pread_with::<u16>(6, LE)
        .ok()
        .filter(|&size| size >= 16)?;
    let is_known =
        bytes.pread_with::<u32>(0, LE).ok()? == MAGIC && bytes.pread_with::<u16>(4, LE).ok()? == 1;
    let mut entries =
        slice(bytes, header_size.into(), bytes.pread_with(8, LE).ok()?).filter(|_| is_known)?;
    let mut fatbin = Fatbin {
        bytes: &bytes[..usize::from(header_size) + entries.len()],
        images: Vec::new(),
        is_understood: true,
    };
    while !entries.is_empty() {
        let header_size = entries
            .pread_with::<u32>(4, LE)
            .ok()
            .filter(|&size| size >= SMALLEST_ENTRY_HEADER)?;
        let payload = slice(entries, header_size.into(), entries.pread_with(8, LE).ok()?)?;
        let (header, rest) = entries.split_at(header_size as usize);
        match image(header, payload) {
            Some(image) => fatbin.images.push(image),
            None => fatbin.is_understood = false,
        }
        entries = &rest[payload.len()..];
    }
    Some(fatbin)
}

fn image<'a>(header: &[u8], payload: &'a [u8]) -> Option<Image<'a>> {
    let half = |at| header.pread_with::<u16>(at, LE).ok().map(u32::from);
    let flags: u64 = header.pread_with(40, LE).ok()?;
    let variant = match flags & (SPECIFIC | FAMILY) {
        0 => Variant::Portable,
        FAMILY => Variant::Family,
        _ => Variant::Specific,
    };
    let (stored, size) = match flags & (LZ4 | ZSTD) {
        0 => (payload, payload.len() as u64),
        _ => (
            payload.get(..header.pread_with::<u32>(16, LE).ok()? as usize)?,
            header.pread_with(56, LE).ok()?,
        ),
    };
    Some(Image {
        kind: match half(0)? {
            1 => Kind::Ptx,
            2 => Kind::Cubin,
            8 => Kind::Lto,
            _ => return None,
        },
        arch: Arch {
            number: header.pread_with(28, LE).ok()?,
            variant,
        },
        version: Version {
            major: half(26)?,
            minor: half(24)?,
        },
        flags,
        stored,
        size,
    })
}

impl<'a> Image<'a> {
    pub fn contents(&self) -> Option<Cow<'a, [u8]>> {
        // LZ4 cannot do better than 255 to 1, so a larger claim is damage.
        let is_plausible = self.flags & LZ4 == 0 || self.size / 256 <= self.stored.len() as u64;
        if self.kind == Kind::Lto || self.size > LARGEST_IMAGE || !is_plausible {
            None
        } else if self.flags & LZ4 != 0 {
            lz4_flex::block::decompress(self.stored, self.size as usize)
                .ok()
                .map(Cow::Owned)
        } else if self.flags & ZSTD != 0 {
            let mut contents = Vec::new();
            ruzstd::decoding::StreamingDecoder::new(self.stored)
                .ok()?
                .take(self.size)
                .read_to_end(&mut contents)
                .ok()?;
            Some(Cow::Owned(contents))
        } else {
            Some(Cow::Borrowed(self.stored))
        }
    }

    /// Whether machine code for `target` can be had from it.
    pub fn serves(&self, target: Arch) -> bool {
        if self.kind == Kind::Cubin {
            self.arch.cubin_runs_on(target)
        } else {
            self.arch.ptx_runs_on(target)
        }
    }
}

impl<'a> Fatbin<'a> {
    pub fn of_kind(&self, kind: Kind) -> impl DoubleEndedIterator<Item = &Image<'a>> {
        self.images.iter().filter(move |image| image.kind == kind)
    }

    pub fn serves(&self, target: Arch) -> bool {
        !self.is_understood || self.images.iter().any(|image| image.serves(target))
    }

    /// Such as "sm_80, compute_80".
    pub fn targets(&self) -> String {
        let name = |image: &Image| match image.kind {
            Kind::Cubin => image.arch.sm(),
            Kind::Ptx => image.arch.compute(),
            Kind::Lto => format!("lto_{}", image.arch),
        };
        if self.images.is_empty() {
            "no architecture".into()
        } else {
            crate::text::list(self.images.iter().map(name))
        }
    }

    /// The version of the toolkit that made it.
    pub fn toolkit(&self) -> Option<Version> {
        match self.of_kind(Kind::Ptx).next() {
            Some(ptx) => Version::of_ptx(ptx.version),
            None => toolkit_of_cubin(&self.of_kind(Kind::Cubin).next()?.contents()?),
        }
    }
}

/// Newer cubins name the release in a note; older ones keep it in the ELF header's version.
fn toolkit_of_cubin(cubin: &[u8]) -> Option<Version> {
    const MARK: &[u8] = b"Cuda compilation tools, release ";
    match cubin.pread_with::<u32>(20, LE).ok()? {
        code @ 20.. => Some(Version {
            major: code / 10,
            minor: code % 10,
        }),
        _ => {
            let text = &cubin[memchr::memmem::find(cubin, MARK)? + MARK.len()..];
            str::from_utf8(crate::text::split_once(text, b',')?.0)
                .ok()?
                .parse()
                .ok()
        }
    }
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
