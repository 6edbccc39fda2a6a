//! Fatbins: the containers of machine code, PTX and LTO code that nvcc embeds in host files.
//!
//! NVIDIA does not document the layout, so a value that has not been seen before means "cannot
//! tell".

mod parse;

use std::borrow::Cow;
use std::io::Read;

use bstr::ByteSlice;
use scroll::{LE, Pread};

use crate::gpu_arch::{Arch, Variant, Version};
pub use parse::parse;

/// A damaged size must not exhaust memory.
const LARGEST_IMAGE: u64 = 512 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cubin,
    Ptx,
    Lto,
    /// The intermediate code of tile kernels, which the driver compiles as it does PTX.
    Tile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Compression {
    None,
    Lz4,
    Zstd,
}

/// The stored bytes of an entry. With `-concat`, several images share them.
#[derive(Clone, Copy, Debug)]
struct Payload<'a> {
    compression: Compression,
    stored: &'a [u8],
    size: u64,
}

/// The code of one source file, or of one device link, for one architecture.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pub kind: Kind,
    pub arch: Arch,
    /// The version of the PTX language, or of the toolkit for tile code. It has no meaning for
    /// other kinds.
    pub version: Version,
    payload: Payload<'a>,
    /// The image starts at this offset in the decompressed payload.
    offset: u64,
    pub size: u64,
}

#[derive(Clone, Debug)]
pub struct Fatbin<'a> {
    pub bytes: &'a [u8],
    pub images: Vec<Image<'a>>,
    /// False if the fatbin holds something that cudald cannot read.
    pub is_understood: bool,
    /// The architectures that the entries of unknown kinds are labelled with.
    pub unread_architectures: Vec<Arch>,
}

impl<'a> Payload<'a> {
    fn contents(&self) -> Option<Cow<'a, [u8]>> {
        if self.size > LARGEST_IMAGE {
            return None;
        }
        match self.compression {
            Compression::None => Some(Cow::Borrowed(self.stored)),
            // LZ4 cannot do better than 255 to 1, so a larger claim is damage.
            Compression::Lz4 if self.size / 256 > self.stored.len() as u64 => None,
            Compression::Lz4 => lz4_flex::block::decompress(self.stored, self.size as usize)
                .ok()
                .map(Cow::Owned),
            Compression::Zstd => {
                let mut contents = Vec::new();
                ruzstd::decoding::StreamingDecoder::new(self.stored)
                    .ok()?
                    .take(self.size)
                    .read_to_end(&mut contents)
                    .ok()?;
                Some(Cow::Owned(contents))
            }
        }
    }
}

impl<'a> Image<'a> {
    pub fn contents(&self) -> Option<Cow<'a, [u8]>> {
        if self.kind == Kind::Lto {
            return None;
        }
        let whole = self.payload.contents()?;
        if self.size == self.payload.size {
            return Some(whole);
        }
        super::slice(&whole, self.offset, self.size).map(|part| Cow::Owned(part.to_vec()))
    }

    /// The CUDA version that a driver must support to compile the image. `None` for machine code.
    pub fn driver_needed(&self) -> Option<Version> {
        match self.kind {
            Kind::Ptx => Version::of_ptx(self.version),
            Kind::Tile => Some(self.version),
            Kind::Cubin | Kind::Lto => None,
        }
    }

    /// Whether the image is machine code for `target`, or can be compiled to it.
    pub fn serves(&self, target: Arch) -> bool {
        if self.kind == Kind::Cubin {
            self.arch.cubin_suits(target)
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

    /// Whether nvlink can use the fatbin for `target`. Code for sm_90a cannot go into an image for
    /// plain sm_90, although both are for the same GPU.
    pub fn links_for(&self, target: Arch) -> bool {
        let suits = |image: &Image| {
            let needs_specific = image.arch.variant == Variant::Specific;
            image.serves(target) && (!needs_specific || target.variant == Variant::Specific)
        };
        !self.is_understood || self.images.iter().any(suits)
    }

    /// Lists the images' targets, as in "sm_80, compute_80".
    pub fn targets(&self) -> String {
        let name = |image: &Image| match image.kind {
            Kind::Cubin => image.arch.sm(),
            Kind::Ptx => image.arch.compute(),
            Kind::Lto => format!("lto_{}", image.arch),
            Kind::Tile => format!("tile code for {}", image.arch.sm()),
        };
        if self.images.is_empty() {
            "no architecture".into()
        } else {
            crate::text::list(self.images.iter().map(name))
        }
    }

    /// The version of the toolkit that made the fatbin. PTX alone cannot tell 12.6 from 12.5, and
    /// then gives the earlier version.
    pub fn toolkit(&self) -> Option<Version> {
        let of_cubin = || toolkit_of_cubin(&self.of_kind(Kind::Cubin).next()?.contents()?);
        // The PTX is asked first, because a cubin may have to be decompressed.
        match self.of_kind(Kind::Ptx).next() {
            Some(ptx) if ptx.version != Version::PTX_OF_TWO_RELEASES => {
                Version::of_ptx(ptx.version)
            }
            Some(ptx) => of_cubin().or(Version::of_ptx(ptx.version)),
            None => of_cubin(),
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
            let (_, text) = cubin.split_once_str(MARK)?;
            text.split_once_str(",")?.0.to_str().ok()?.parse().ok()
        }
    }
}
