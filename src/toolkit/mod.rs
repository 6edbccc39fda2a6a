//! A CUDA toolkit in any of its layouts.

pub mod added;
pub mod discover;
pub mod driver_stub;
pub mod folders;
pub mod front;
pub mod gpus;
pub mod install;
pub mod known_gpus;
mod layout;
pub mod libraries;
pub mod names;
pub mod old_thrust;
pub mod removed;
pub mod runtimes;
pub mod script;
pub mod selection;
pub mod standalone;
pub mod stub;
pub mod supplier;
mod wheels;

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::args::Vocabulary;
use crate::args::linker::Linkage;
use crate::binary::{self, Binary};
use crate::catalogue::Part;
use crate::error::{Error, Result};
use crate::exec::Outcome;
use crate::gpu_arch::{Arch, Version};
use crate::host::compiler_command;
use crate::host::identity::Limits;
use crate::python::nvidia;
use crate::store::remembered;
pub use layout::{Layout, REAL_NVCC_IN_VIEW};

pub struct Toolkit {
    pub root: PathBuf,
    pub layout: Layout,
    /// The path in the toolkit's own `bin`. nvcc finds its files from the path that it is run by.
    pub nvcc: PathBuf,
    /// The script that the user has in place of nvcc, if the toolkit was found through one.
    pub script: Option<script::Script>,
    /// nvcc itself searches only the first folder of these two lists.
    pub include_dirs: Vec<PathBuf>,
    pub library_dirs: Vec<PathBuf>,
    /// NVIDIA's wheels in the Python environment. Their library folders are also at the end of
    /// `library_dirs`.
    pub wheels: wheels::Wheels,
    /// Holds a file for each of NVIDIA's libraries, which is opened when a symbol is first looked
    /// up in it.
    exporters: OnceCell<Vec<OnceCell<Option<Binary<'static>>>>>,
    version: OnceCell<Option<Version>>,
    architectures: OnceCell<Option<Vec<Arch>>>,
}

impl Toolkit {
    /// Returns the program that compiles: nvcc, or the user's script for it.
    pub fn compiler(&self) -> &Path {
        self.script
            .as_ref()
            .map_or(&self.nvcc, |script| &script.path)
    }

    /// Returns the toolkit's header folders, in the order in which they are searched.
    fn header_dirs(&self) -> Vec<PathBuf> {
        let cccl = self.include_dirs[0].join("cccl");
        let mut folders = [&self.wheels.include_dirs[..], &self.include_dirs].concat();
        if cccl.is_dir() {
            folders.push(cccl);
        }
        folders
    }

    /// Returns the header folders that a host compiler does not search by default.
    pub fn host_include_dirs(&self) -> Vec<PathBuf> {
        let mut folders = self.header_dirs();
        if self.layout == Layout::Debian {
            let systems = self.root.ancestors().nth(2).map(|usr| usr.join("include"));
            folders.retain(|folder| Some(folder) != systems.as_ref());
        }
        folders
    }

    /// Returns the path of one of the toolkit's headers, or of a folder of headers.
    pub fn header(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        let mut paths = self.header_dirs().into_iter().map(|it| it.join(&name));
        paths.find(|path| path.exists())
    }

    pub fn has_header(&self, name: impl AsRef<Path>) -> bool {
        self.header(name).is_some_and(|path| path.is_file())
    }

    pub fn has_part(&self, part: &Part) -> bool {
        // NVIDIA's installer puts CUPTI into a folder of its own.
        if self.root.join("extras").join(part.title).is_dir() {
            return true;
        }
        let has_library = |name: &&str| self.library(name, Linkage::PreferShared).is_some();
        part.headers
            .first()
            .is_none_or(|name| self.has_header(name))
            && part.libraries.first().is_none_or(has_library)
    }

    /// Returns the number that follows `mark` in one of the toolkit's headers.
    pub fn number_in_header(&self, header: &str, mark: &str) -> Option<u32> {
        number_in(&self.include_dirs[0].join(header), mark)
    }

    /// Returns the version of the CUDA runtime, which its header states.
    pub fn version(&self) -> Option<Version> {
        *self
            .version
            .get_or_init(|| version_in(&self.include_dirs[0]))
    }

    pub fn title(&self) -> String {
        let version = self.version().map_or_else(
            || "of unknown version".into(),
            |version| version.to_string(),
        );
        format!(
            "CUDA {version} ({} layout) in {}",
            self.layout.name(),
            crate::text::shown(&self.root)
        )
    }

    /// Returns the newest versions of gcc and clang that nvcc accepts.
    pub fn host_limits(&self) -> Limits {
        let after = |mark| self.number_in_header("crt/host_config.h", mark);
        // The header has limits for clang on other systems too, but words them differently.
        let refused_clang = after("unsupported clang version! clang version must be less than");
        Limits {
            gcc: after("#if __GNUC__ > "),
            clang: refused_clang.map(|refused| refused.saturating_sub(1)),
        }
    }

    fn run_nvcc(&self, words: &[&OsStr]) -> Result<Outcome> {
        let mut command = compiler_command(self.compiler());
        command.args(words);
        // A wrong flag in these variables would make every query fail.
        let unset = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| (name, None));
        command.environment.extend(unset);
        let outcome = command.capture()?;
        if !outcome.is_success() {
            return Err(Error::Message(format!("`{}` failed", command.line())));
        }
        Ok(outcome)
    }

    /// Returns what nvcc prints for one option, or `None` if nvcc cannot be run or fails.
    fn ask_nvcc(&self, query: &str) -> Option<String> {
        let ask = || Ok(self.run_nvcc(&[query.as_ref()])?.stdout);
        let answer = remembered(&format!("nvcc{query}"), &self.nvcc, "", ask).ok()?;
        Some(String::from_utf8_lossy(&answer).into_owned())
    }

    pub fn vocabulary(&self) -> Option<Vocabulary> {
        Some(Vocabulary::from_help(&self.ask_nvcc("--help")?))
    }

    /// Whether nvcc ignores a standard such as `c++23` because the host compiler is too old for it.
    /// nvcc then only warns, and compiles in its default standard.
    pub fn ignores_standard(&self, standard: &str, host: &Path) -> bool {
        let words = [
            "-dryrun",
            "-E",
            "-x",
            "cu",
            "/dev/null",
            "-std",
            standard,
            "-ccbin",
        ];
        let words = [&words.map(OsStr::new)[..], &[host.as_os_str()]].concat();
        self.run_nvcc(&words)
            .is_ok_and(|outcome| outcome.says("Flag will be ignored"))
    }

    pub fn nvcc_version(&self) -> Option<Version> {
        let answer = self.ask_nvcc("--version")?;
        let (_, release) = answer.split_once("release ")?;
        release.split(',').next()?.parse().ok()
    }

    /// Returns the architectures that nvcc builds for, oldest first. Returns `None` if nvcc fails,
    /// which it does if it is too old to list them.
    pub fn architectures(&self) -> Option<&[Arch]> {
        let ask = || {
            let answer = self.ask_nvcc("--list-gpu-code")?;
            let mut listed: Vec<Arch> = answer.lines().flat_map(str::parse).collect();
            listed.sort();
            Some(listed)
        };
        self.architectures.get_or_init(ask).as_deref()
    }

    pub fn oldest_architecture(&self) -> Option<Arch> {
        self.architectures()?.first().copied()
    }

    /// Returns the file for `-lNAME`, even if only a versioned name such as libcublas.so.13 exists.
    pub fn library(&self, name: &str, linkage: Linkage) -> Option<PathBuf> {
        let exact = |file: String| {
            self.library_dirs
                .iter()
                .map(|folder| folder.join(&file))
                .find(|path| path.is_file())
        };
        let versioned = || {
            let mut folders = self.library_dirs.iter();
            folders.find_map(|folder| nvidia::shared_library_in(folder, name.as_bytes()))
        };
        let shared = if linkage == Linkage::Static {
            None
        } else {
            self.wheels
                .library(name.as_bytes())
                .or_else(|| exact(format!("lib{name}.so")))
                .or_else(versioned)
        };
        shared
            .or_else(|| exact(format!("lib{name}.a")))
            .or_else(|| exact(format!("lib{name}_static.a")))
    }

    /// Returns the stub that a link uses in place of a driver library.
    pub fn stub(&self, name: &str) -> Option<PathBuf> {
        self.library_dirs
            .iter()
            .map(|folder| folder.join(format!("stubs/lib{name}.so")))
            .find(|path| path.is_file())
    }

    /// Returns the library that exports `symbol`, as a name for `-l`.
    pub fn exporter(&self, symbol: &[u8]) -> Option<&'static str> {
        if !names::may_be_toolkit_symbol(symbol) {
            return None;
        }
        let exports = |binary: &Binary| match binary {
            Binary::Linked(library) => library.defines(symbol),
            Binary::Archive(archive) => archive.definer(symbol).is_some(),
            Binary::Object(_) => false,
        };
        let mut named = names::families().zip(
            self.exporters
                .get_or_init(|| names::families().map(|_| OnceCell::new()).collect()),
        );
        let open = |family| binary::open(&self.library(family, Linkage::PreferShared)?).ok();
        named
            .find(|(family, file)| {
                file.get_or_init(|| open(family))
                    .as_ref()
                    .is_some_and(exports)
            })
            .map(|(family, _)| family)
    }

    /// Whether NPP exports this call only in its form with `_Ctx`.
    pub fn has_only_with_context(&self, name: &str) -> bool {
        let exports = |name: &str| self.exporter(name.as_bytes()).is_some();
        name.starts_with("npp") && !exports(name) && exports(&format!("{name}_Ctx"))
    }

    /// Whether libnvvm is where nvlink opens it for `-dlto`. pip's toolkit keeps it elsewhere.
    pub fn has_lto_library_in_place(&self) -> bool {
        self.layout != Layout::Pip || self.root.join("nvvm/lib64/libnvvm.so").exists()
    }
}

pub fn number_in(header: &Path, mark: &str) -> Option<u32> {
    let mapped = binary::MappedFiles::default();
    let text = mapped.load(header).ok()?;
    let rest = text[text.find(mark.as_bytes())? + mark.len()..].trim_ascii_start();
    str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?)
        .ok()?
        .parse()
        .ok()
}

/// Returns the version of the runtime whose headers are in `include`.
pub fn version_in(include: &Path) -> Option<Version> {
    number_in(
        &include.join("cuda_runtime_api.h"),
        "#define CUDART_VERSION",
    )
    .map(Version::from_code)
}
