//! What the loader of a system has built in: its cache, its default folders and its hardware
//! subfolders.

use std::cell::OnceCell;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::cache::Cache;
use crate::binary::{Machine, MappedFiles};
use crate::paths::{entries, folder_of};
use crate::text::{file_name, os};

pub struct System {
    pub machine: Machine,
    /// This is `None` for this machine.
    sysroot: Option<PathBuf>,
    /// The bytes of /etc/ld.so.cache.
    cache: OnceCell<Vec<u8>>,
    default_folders: OnceCell<Vec<PathBuf>>,
    subfolders: OnceCell<Vec<PathBuf>>,
}

impl System {
    pub fn this_machine(machine: Machine) -> Self {
        System {
            machine,
            sysroot: None,
            cache: OnceCell::new(),
            default_folders: OnceCell::new(),
            subfolders: OnceCell::new(),
        }
    }

    /// Describes a system that exists here only as files, under `sysroot` and in the cross
    /// compiler's `folders`.
    pub fn target(machine: Machine, sysroot: &Path, mut folders: Vec<PathBuf>) -> Self {
        let is_multiarch = |path: &PathBuf| file_name(path).contains_str("-linux-");
        for name in ["lib64", "usr/lib64", "lib", "usr/lib", "usr/local/lib"] {
            let folder = sysroot.join(name);
            folders.extend(entries(&folder).into_iter().filter(is_multiarch));
            folders.push(folder);
        }
        System {
            machine,
            sysroot: Some(sysroot.to_owned()),
            cache: Vec::new().into(),
            default_folders: folders.into(),
            subfolders: Vec::new().into(),
        }
    }

    pub fn is_this_machine(&self) -> bool {
        self.sysroot.is_none()
    }

    /// Returns where a path that is written in one of that system's files lies on this machine.
    pub fn locate(&self, path: PathBuf) -> PathBuf {
        match (&self.sysroot, path.strip_prefix("/")) {
            (Some(sysroot), Ok(inside)) if !path.starts_with(sysroot) => sysroot.join(inside),
            _ => path,
        }
    }

    /// Returns the cache's entries for `name`, best first.
    pub fn cached(&self, name: &[u8]) -> Vec<PathBuf> {
        let read = || std::fs::read("/etc/ld.so.cache").unwrap_or_default();
        let cache = Cache::parse(self.cache.get_or_init(read));
        let rank = |path: &Path| match path.as_os_str().as_bytes().contains_str("/glibc-hwcaps/") {
            true => self
                .subfolders()
                .iter()
                .position(|subfolder| folder_of(path).ends_with(subfolder)),
            false => Some(usize::MAX),
        };
        let mut paths: Vec<_> = cache
            .paths(name)
            .map(|path| PathBuf::from(os(path)))
            .filter(|path| rank(path).is_some())
            .collect();
        paths.sort_by_key(|path| rank(path));
        paths
    }

    /// Returns the folders that the loader tries last. They differ between distributions, so they
    /// are read from the loader's own file.
    pub fn default_folders(&self) -> &[PathBuf] {
        self.default_folders.get_or_init(|| {
            let loaders = [
                "/lib64/ld-linux-x86-64.so.2",
                "/lib/ld-linux-aarch64.so.1",
                "/lib64/ld64.so.2",
                "/lib/ld-linux.so.2",
            ];
            let is_ours = |bytes: &&[u8]| Machine::in_header(bytes) == Some(self.machine);
            let mapped = MappedFiles::default();
            let mut files = loaders.iter().flat_map(|it| mapped.load(Path::new(it)));
            let bytes = files.find(is_ours).unwrap_or_default();
            let is_folder = |text: &&[u8]| {
                text.starts_with(b"/") && text.ends_with(b"/") && text.contains_str("/lib")
            };
            let strings = bytes.split(|&byte| byte == 0);
            let list = strings
                .skip_while(|it| !is_folder(it))
                .take_while(is_folder);
            list.map(|folder| PathBuf::from(os(&folder[..folder.len() - 1])))
                .collect()
        })
    }

    /// Returns what `$LIB` stands for.
    pub fn lib_token(&self) -> PathBuf {
        let first = self
            .default_folders()
            .first()
            .map_or(Path::new("lib"), PathBuf::as_path);
        first
            .iter()
            .skip_while(|part| !part.as_bytes().starts_with(b"lib"))
            .collect()
    }

    /// Returns what `$PLATFORM` stands for.
    pub fn platform(&self) -> &'static str {
        if self.machine.is_64 {
            processor().platform
        } else {
            "i686"
        }
    }

    /// Returns the subfolders that the loader tries before each folder itself, in its order.
    pub fn subfolders(&self) -> &[PathBuf] {
        self.subfolders.get_or_init(|| {
            let (processor, glibc) = (processor(), glibc_minor_version());
            let mut subfolders = Vec::new();
            if glibc >= 33 && self.machine.is_64 {
                let folder = |level| Path::new("glibc-hwcaps").join(level);
                subfolders.extend(processor.levels.iter().map(folder));
            }
            if glibc < 37 {
                let names = [vec!["tls", self.platform()], processor.old_capabilities].concat();
                for choice in (1..1u32 << names.len()).rev() {
                    let is_chosen = |index: &usize| choice >> (names.len() - 1 - index) & 1 == 1;
                    subfolders.push(
                        (0..names.len())
                            .filter(is_chosen)
                            .map(|index| names[index])
                            .collect(),
                    );
                }
            }
            subfolders
        })
    }
}

fn glibc_minor_version() -> u32 {
    #[cfg(target_env = "gnu")]
    {
        // SAFETY: glibc returns a static C string.
        let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
        version
            .to_string_lossy()
            .parse::<crate::gpu_arch::Version>()
            .map_or(u32::MAX, |version| version.minor)
    }
    #[cfg(not(target_env = "gnu"))]
    u32::MAX
}

struct Processor {
    levels: Vec<&'static str>,
    platform: &'static str,
    old_capabilities: Vec<&'static str>,
}

#[cfg(target_arch = "x86_64")]
fn processor() -> Processor {
    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    let v2 = has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2");
    let v3 = v2 && has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe");
    let v4 = v3 && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    let is_intel = std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu";
    let levels = [(v4, "x86-64-v4"), (v3, "x86-64-v3"), (v2, "x86-64-v2")];
    Processor {
        levels: levels
            .into_iter()
            .filter_map(|(has, level)| has.then_some(level))
            .collect(),
        platform: if is_intel && v3 { "haswell" } else { "x86_64" },
        old_capabilities: if is_intel && v4 {
            vec!["avx512_1", "x86_64"]
        } else {
            vec!["x86_64"]
        },
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn processor() -> Processor {
    Processor {
        levels: Vec::new(),
        platform: std::env::consts::ARCH,
        old_capabilities: Vec::new(),
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn default_folders_are_the_ones_that_the_loader_lists() {
        let help = std::process::Command::new("/lib64/ld-linux-x86-64.so.2")
            .arg("--help")
            .output()
            .unwrap()
            .stdout;
        let help = String::from_utf8(help).unwrap();
        let listed: Vec<_> = help
            .lines()
            .filter_map(|line| line.trim().strip_suffix(" (system search path)"))
            .map(PathBuf::from)
            .collect();
        assert_eq!(
            System::this_machine(Machine::THIS).default_folders(),
            listed
        );
    }
}
