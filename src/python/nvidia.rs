//! NVIDIA's wheels: which one holds a library, and where pip puts it.
//!
//! Up to CUDA 12 each has a folder of its own, such as `nvidia/cublas`. Since CUDA 13 the parts of
//! the toolkit share `nvidia/cu13`, and only the libraries that are released apart keep theirs.

use std::path::{Path, PathBuf};

use super::{Environment, site_of};
use crate::catalogue::{Group, PARTS, Part};
use crate::paths::{entries, folder_of};
use crate::text::{file_name, shown};

const FIRST_WITH_WHEELS: u32 = 11;
const FIRST_WITH_SHARED_FOLDER: u32 = 13;

/// One of NVIDIA's library wheels, for one major version of CUDA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wheel {
    name: &'static str,
    pub part: &'static Part,
    pub cuda_major: u32,
    /// The number in its library's SONAME. Most wheels are numbered by it, and not as CUDA is.
    interface: Option<u32>,
}

impl Wheel {
    /// Returns the wheel with this library for a program of the given major version of CUDA. If the
    /// library's name belongs to another version, that version wins.
    pub fn with_library(file_name: &[u8], major: u32) -> Option<Self> {
        let part = Part::with_file(file_name)?;
        let number = file_name.split(|&byte| byte == b'.').nth(2);
        let interface = number.and_then(|number| str::from_utf8(number).ok()?.parse().ok());
        let mut old = part.old_numbers.iter();
        let cuda_major = match old.find(|(number, _)| Some(*number) == interface) {
            Some((_, last)) => major.min(*last),
            None => interface
                .filter(|_| part.is_numbered_as_cuda)
                .unwrap_or(major),
        };
        (cuda_major >= FIRST_WITH_WHEELS).then_some(Wheel {
            name: part.wheel?,
            part,
            cuda_major,
            interface,
        })
    }

    /// Returns the first number of the wheel's version, if the SONAME tells it.
    pub fn number(self) -> Option<u32> {
        self.interface.filter(|&number| number > 1)
    }

    /// Whether later versions of the same package have another SONAME.
    pub fn is_superseded(self) -> bool {
        let mut old = self.part.old_numbers.iter();
        !self.is_part_of_toolkit() && old.any(|(number, _)| Some(*number) == self.interface)
    }

    pub fn is_part_of_toolkit(self) -> bool {
        self.part.group != Group::Separate
    }

    fn shares_a_folder(self) -> bool {
        self.cuda_major >= FIRST_WITH_SHARED_FOLDER && self.is_part_of_toolkit()
    }

    /// Returns the folder of the wheel's libraries, relative to site-packages.
    pub fn library_dir(self) -> PathBuf {
        if self.shares_a_folder() {
            format!("nvidia/cu{}/lib", self.cuda_major).into()
        } else {
            format!("nvidia/{}/lib", self.name).into()
        }
    }

    /// Returns the wheel's name on PyPI.
    pub fn package(self) -> String {
        let name = self.name.replace('_', "-");
        if self.shares_a_folder() {
            format!("nvidia-{name}")
        } else {
            format!("nvidia-{name}-cu{}", self.cuda_major)
        }
    }

    /// Returns the requirement to give pip. An extra of `cuda-toolkit` would not do, because torch
    /// pins some of the wheels to other versions than that package does.
    pub fn requirement(self) -> String {
        match self.number() {
            Some(number) if self.shares_a_folder() || self.is_superseded() => {
                format!("{}=={number}.*", self.package())
            }
            _ => self.package(),
        }
    }
}

/// Whether a library lies in one of NVIDIA's wheels, whatever it is called.
pub fn is_in_a_wheel(library: &Path) -> bool {
    let nvidia = library.ancestors().nth(3);
    nvidia.is_some_and(|nvidia| nvidia.ends_with("nvidia") && site_of(nvidia) == nvidia.parent())
}

/// Returns the shared library for `-lNAME` in `folder`. The wheels have only versioned names, such
/// as libcudnn.so.9.
pub fn shared_library_in(folder: &Path, name: &[u8]) -> Option<PathBuf> {
    let plain = [b"lib", name, b".so"].concat();
    let is_it = |path: &PathBuf| {
        let version = file_name(path).strip_prefix(&plain[..]);
        version.is_some_and(|version| version.is_empty() || version.starts_with(b"."))
    };
    let files = entries(folder).into_iter().filter(is_it);
    files.min_by_key(|path| path.as_os_str().len())
}

/// Returns the folders under `nvidia` whose libraries are for this major version of CUDA.
pub fn folders(environment: &Environment, major: u32) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for nvidia in environment.packages("nvidia") {
        let installed = installed_majors(folder_of(&nvidia));
        let is_for_major = |name: &str, part: &Part| {
            let of_this_name = installed.iter().filter(|(known, _)| known == name);
            let majors: Vec<_> = of_this_name.map(|(_, major)| *major).collect();
            if majors.is_empty() {
                // Folders that pip did not install have no record.
                return major < FIRST_WITH_SHARED_FOLDER || part.group == Group::Separate;
            }
            majors.contains(&major)
        };
        let own = PARTS
            .iter()
            .filter_map(|part| part.wheel.filter(|name| is_for_major(name, part)))
            .map(String::from);
        let names = [format!("cu{major}")].into_iter().chain(own);
        folders.extend(names.map(|name| nvidia.join(name)));
    }
    folders.retain(|folder| folder.is_dir());
    folders
}

/// Returns the name and CUDA version of each installed wheel, such as ("cudnn", 12) for
/// nvidia_cudnn_cu12-9.1.0.dist-info.
fn installed_majors(site: &Path) -> Vec<(String, u32)> {
    let read = |record: &PathBuf| {
        let package = str::from_utf8(file_name(record).strip_prefix(b"nvidia_")?).ok()?;
        let (name, major) = package.split_once('-')?.0.rsplit_once("_cu")?;
        Some((shown(name), major.parse().ok()?))
    };
    entries(site).iter().filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_leads_to_its_wheel() {
        #[rustfmt::skip]
        let cases = [
            ("libcudart.so.12", 12, "nvidia/cuda_runtime/lib", "nvidia-cuda-runtime-cu12"),
            ("libcudart.so.13", 13, "nvidia/cu13/lib", "nvidia-cuda-runtime==13.*"),
            ("libcublasLt.so.12", 12, "nvidia/cublas/lib", "nvidia-cublas-cu12"),
            ("libnvrtc.so.13", 13, "nvidia/cu13/lib", "nvidia-cuda-nvrtc==13.*"),
            ("libcusparse.so.12", 13, "nvidia/cu13/lib", "nvidia-cusparse==12.*"),
            ("libcusparseLt.so.0", 13, "nvidia/cusparselt/lib", "nvidia-cusparselt-cu13"),
            ("libcudnn_ops.so.9", 13, "nvidia/cudnn/lib", "nvidia-cudnn-cu13"),
            ("libcudnn.so.8", 11, "nvidia/cudnn/lib", "nvidia-cudnn-cu11==8.*"),
            ("libcudnn.so.8", 13, "nvidia/cudnn/lib", "nvidia-cudnn-cu12==8.*"),
            ("libcublas.so.11", 12, "nvidia/cublas/lib", "nvidia-cublas-cu11"),
            ("libcufft.so.11", 13, "nvidia/cufft/lib", "nvidia-cufft-cu12"),
        ];
        for (library, major, folder, requirement) in cases {
            let wheel = Wheel::with_library(library.as_bytes(), major).unwrap();
            assert_eq!(wheel.library_dir(), Path::new(folder));
            assert_eq!(wheel.requirement(), requirement);
        }
        for without in ["libcuda.so.1", "libcudnn.so.7", "libcudart.so.10.2"] {
            assert_eq!(Wheel::with_library(without.as_bytes(), 13), None);
        }
    }

    #[test]
    fn only_wheels_of_the_same_major_version_serve() {
        let site = tempfile::tempdir().unwrap();
        for folder in [
            "nvidia/cu13",
            "nvidia/cublas",
            "nvidia/cudnn",
            "nvidia/nccl",
            "nvidia_cublas_cu12-12.9.1.dist-info",
            "nvidia_cudnn_cu12-9.1.0.dist-info",
            "nvidia_nccl_cu13-2.32.3.dist-info",
        ] {
            std::fs::create_dir_all(site.path().join(folder)).unwrap();
        }
        let sites = vec![site.path().to_owned()];
        let environment = Environment {
            sites,
            prefix: None,
        };
        let names = |major| -> Vec<_> {
            let found = folders(&environment, major).into_iter();
            found.map(|path| shown(path.file_name().unwrap())).collect()
        };
        assert_eq!(names(13), ["cu13", "nccl"]);
        assert_eq!(names(12), ["cublas", "cudnn"]);
        assert_eq!(names(11), [""; 0]);
    }
}
