//! Tells the language of an input from its name or from `-x`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Cuda,
    C,
    Cxx,
    Fortran,
    /// Assembly, preprocessed text and whatever else the host compiler turns into an
    /// object.
    Other,
    /// A header, which compiles to a precompiled header and not to an object.
    Header,
    /// Device code that only nvcc takes, such as PTX or a cubin.
    Device,
    /// The file is no source, and goes to the linker.
    None,
}

impl Language {
    pub fn of_file(path: &Path) -> Self {
        match path
            .extension()
            .map_or(&[][..], |extension| extension.as_bytes())
        {
            b"cu" => Language::Cuda,
            b"c" => Language::C,
            b"cc" | b"cp" | b"cxx" | b"cpp" | b"CPP" | b"c++" | b"C" => Language::Cxx,
            b"h" | b"hh" | b"H" | b"hp" | b"hxx" | b"hpp" | b"HPP" | b"h++" | b"tcc" => {
                Language::Header
            }
            b"i" | b"ii" | b"s" | b"S" | b"sx" | b"m" | b"mm" | b"M" => Language::Other,
            b"f" | b"for" | b"ftn" | b"fpp" | b"f90" | b"f95" | b"f03" | b"f08" => {
                Language::Fortran
            }
            b"F" | b"FOR" | b"FTN" | b"FPP" | b"F90" | b"F95" | b"F03" | b"F08" => {
                Language::Fortran
            }
            b"ptx" | b"cubin" | b"fatbin" | b"ltoir" => Language::Device,
            _ => Language::None,
        }
    }

    /// Reads the value of `-x`. Returns `None` for `-x none`.
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"none" => None,
            b"cu" => Some(Language::Cuda),
            b"c" => Some(Language::C),
            b"c++" => Some(Language::Cxx),
            _ if name.starts_with(b"f77") || name.starts_with(b"f95") => Some(Language::Fortran),
            _ if name.ends_with(b"-header") => Some(Language::Header),
            _ => Some(Language::Other),
        }
    }

    pub fn is_source(self) -> bool {
        self != Language::None
    }

    pub fn may_include_cuda_headers(self) -> bool {
        matches!(self, Language::C | Language::Cxx | Language::Header)
    }
}
