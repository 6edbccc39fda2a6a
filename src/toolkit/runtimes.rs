//! The runtime libraries of old CUDA releases, which come without a compiler. They serve programs
//! that are already built, and are never used for a compile or a link.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::catalogue::Part;
use crate::error::Result;
use crate::gpu_arch::Version;
use crate::paths::{folder_of, same_file, user_data};
use crate::text::{file_name, library_stem, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Cuda(Version),
    Cudnn7,
}

/// The releases that conda-forge has as `cudatoolkit`, newest first.
#[rustfmt::skip]
const RELEASES: [(u32, u32); 12] = [(11, 8), (11, 7), (11, 6), (11, 5), (11, 3), (11, 2), (11, 1),
    (11, 0), (10, 2), (10, 1), (10, 0), (9, 2)];

impl Runtime {
    pub fn all() -> impl Iterator<Item = Runtime> {
        let releases = RELEASES.map(|(major, minor)| Runtime::Cuda(Version { major, minor }));
        releases.into_iter().chain([Runtime::Cudnn7])
    }

    /// Reads a word such as `10.2`, `10.2.89` or `cudnn7`. `11` stands for the newest 11.x.
    pub fn named(word: &str) -> Option<Runtime> {
        let is_named = |runtime: &Runtime| {
            let name = runtime.name();
            name.eq_ignore_ascii_case(word)
                || name.starts_with(&format!("{word}."))
                || word.starts_with(&format!("{name}."))
        };
        Runtime::all().find(is_named)
    }

    /// The word for `cudald toolkit install`.
    pub fn name(self) -> String {
        match self {
            Runtime::Cuda(version) => version.to_string(),
            Runtime::Cudnn7 => "cudnn7".into(),
        }
    }

    /// The folder that the runtime is installed in, or would be.
    pub(super) fn place(self) -> Result<PathBuf> {
        Ok(user_data()?.join("runtimes").join(self.name()))
    }

    /// A library that every complete installation has.
    pub(super) fn main_library(self) -> String {
        match self {
            Runtime::Cuda(Version { major: 11, .. }) => "libcudart.so.11.0".into(),
            Runtime::Cuda(version) => format!("libcudart.so.{version}"),
            Runtime::Cudnn7 => "libcudnn.so.7".into(),
        }
    }

    /// Returns the folder of its libraries if the runtime is installed.
    pub fn library_dir(self) -> Option<PathBuf> {
        let folder = self.place().ok()?.join("lib");
        folder.join(self.main_library()).is_file().then_some(folder)
    }

    /// Whether `library` lies in a runtime that is older than a program for CUDA `major` expects.
    /// libcurand.so.10, for example, has had that name from CUDA 10.1 to 13.
    pub fn is_outdated(library: &Path, major: Option<u32>) -> bool {
        let Some(expected) = Release::with_library(file_name(library), major) else {
            return false;
        };
        Runtime::all().any(|runtime| {
            matches!(runtime, Runtime::Cuda(version) if version.major < expected.major())
                && major.is_some()
                && (runtime.library_dir()).is_some_and(|it| same_file(&it, folder_of(library)))
        })
    }

    /// Returns a line that says where the runtime is, if it is installed.
    pub fn status(self) -> Option<String> {
        let folder = shown(self.library_dir()?);
        Some(format!("{self} in {folder}, for `cudald fix`"))
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Runtime::Cuda(version) => write!(f, "the runtime libraries of CUDA {version}"),
            Runtime::Cudnn7 => f.write_str("cuDNN 7"),
        }
    }
}

/// The CUDA release that a library comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Exactly(Version),
    /// The newest release of this major version has the library.
    Major(u32),
}

impl Release {
    /// Returns the release that has the library `soname`, such as libcublas.so.10. Some libraries
    /// keep one name through several major versions, and `major` then chooses among them.
    pub fn with_library(soname: &[u8], major: Option<u32>) -> Option<Release> {
        let part = Part::with_file(soname);
        // These two went away before the catalogue's releases.
        let is_retired = matches!(library_stem(soname), b"nppicom" | b"nvgraph");
        let (_, number) = str::from_utf8(soname).ok()?.split_once(".so.")?;
        let version: Version = number.parse().ok()?;
        let is_numbered_as_cuda = is_retired || part?.is_numbered_as_cuda;
        Some(match (library_stem(soname), version.major, version.minor) {
            (b"cudart", 11, 0) | (b"nvrtc", 11, 2) => Release::Major(11),
            // Up to 10.0, every library was numbered as its release was.
            (_, 5..=11, _) if number.contains('.') => Release::Exactly(version),
            _ if number.contains('.') && is_numbered_as_cuda => Release::Exactly(version),
            _ if is_numbered_as_cuda => Release::Major(version.major),
            (b"cusolver" | b"cusolverMg", 10, _) => Release::Major(10),
            (b"nvToolsExt", ..) => Release::Major(major.unwrap_or(11).min(11)),
            _ => {
                let mut old = part?.old_numbers.iter();
                match old.find(|(number, _)| *number == version.major) {
                    Some(&(_, last)) => Release::Major(major.unwrap_or(last).min(last)),
                    None => Release::Major(major?),
                }
            }
        })
    }

    pub fn major(self) -> u32 {
        match self {
            Release::Exactly(version) => version.major,
            Release::Major(major) => major,
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Release::Exactly(version) => version.fmt(f),
            Release::Major(major) => match Runtime::named(&major.to_string()) {
                Some(runtime) => f.write_str(&runtime.name()),
                None => major.fmt(f),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_leads_to_a_release_that_has_it() {
        for (soname, major, release) in [
            ("libcudart.so.10.2", None, "10.2"),
            ("libcudart.so.11.0", None, "11.8"),
            ("libcudart.so.12", Some(13), "12"),
            ("libcublas.so.10.0", None, "10.0"),
            ("libcublas.so.10", None, "10.2"),
            ("libcufft.so.9.0", None, "9.0"),
            ("libcufft.so.10", None, "11.8"),
            ("libcufft.so.10", Some(10), "10.2"),
            ("libcusolver.so.10", Some(11), "10.2"),
            ("libcurand.so.10", Some(13), "13"),
            ("libcusparse.so.11", None, "11.8"),
            ("libnvrtc.so.11.1", None, "11.1"),
            ("libnvrtc.so.11.2", None, "11.8"),
            ("libnvrtc-builtins.so.12.4", None, "12.4"),
            ("libnppicom.so.10", None, "10.2"),
        ] {
            let found = Release::with_library(soname.as_bytes(), major);
            assert_eq!(found.unwrap().to_string(), release, "{soname}");
        }
        assert_eq!(Release::with_library(b"libz.so.1", Some(12)), None);
    }

    #[test]
    fn only_the_releases_on_offer_have_a_name() {
        let name = |word| Runtime::named(word).map(Runtime::name);
        assert_eq!(name("10").unwrap(), "10.2");
        assert_eq!(name("10.1.243").unwrap(), "10.1");
        assert_eq!(name("cuDNN7").unwrap(), "cudnn7");
        for word in ["1", "9.0", "11.4", "11.10", "12", ""] {
            assert_eq!(name(word), None, "{word}");
        }
    }
}
