//! An installed torch, read from its files.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Environment, Requirements, USUAL_PYTHON, nvidia};
use crate::gpu_arch::{Arch, Variant, Version};
use crate::paths::{entries, folder_of};
use crate::text::{file_name, library_stem, shown};

/// `import torch` opens this library first, with RTLD_GLOBAL.
const GLOBAL_LIBRARY: &str = "libtorch_global_deps.so";
/// These libraries, and what they need, are loaded once `import torch` is done.
const IMPORTED_LIBRARIES: [&str; 6] = [
    "libtorch_python.so",
    "libtorch.so",
    "libtorch_cuda.so",
    "libtorch_cpu.so",
    "libc10_cuda.so",
    "libc10.so",
];

#[derive(Clone, Debug)]
pub struct Torch {
    package: PathBuf,
}

impl Torch {
    /// Returns the torch that `python3` would import. `named` is the `python` setting.
    pub fn of_user(named: Option<&Path>) -> Option<Self> {
        Torch::in_environment(&Environment::of_user(named)?)
    }

    pub fn in_environment(environment: &Environment) -> Option<Self> {
        environment.packages("torch").find_map(Torch::at)
    }

    /// Returns the torch that `library` belongs to.
    pub fn of_library(library: &Path) -> Option<Self> {
        Torch::at(folder_of(folder_of(library)).to_owned())
    }

    fn at(package: PathBuf) -> Option<Self> {
        let is_torch = package.ends_with("torch") && package.join("__init__.py").is_file();
        is_torch.then_some(Torch { package })
    }

    pub fn is_library(file_name: &[u8]) -> bool {
        let stem = library_stem(file_name);
        IMPORTED_LIBRARIES
            .iter()
            .any(|library| library_stem(library.as_bytes()) == stem)
    }

    pub fn library_dir(&self) -> PathBuf {
        self.package.join("lib")
    }

    pub fn title(&self) -> String {
        match self.stated("__version__") {
            Some(version) => format!("torch {} in {}", shown(version), shown(&self.package)),
            None => format!("the torch in {}", shown(&self.package)),
        }
    }

    /// Returns the CUDA that torch was built with, or `None` for a build without CUDA.
    pub fn cuda(&self) -> Option<Version> {
        self.stated("cuda")?.parse().ok()
    }

    /// Returns the release of `cuda-toolkit` that torch requires, such as 13.2.2, or else its own
    /// version of CUDA.
    pub fn pinned_cuda(&self) -> Option<String> {
        let required = || {
            let mut records = entries(folder_of(&self.package)).into_iter();
            let record = records.find(|path| file_name(path).starts_with(b"torch-"))?;
            let metadata = fs::read_to_string(record.join("METADATA")).ok()?;
            let required = Requirements::parse(&metadata, USUAL_PYTHON, None);
            let (_, pin) = required.pins().find(|(name, _)| *name == "cuda-toolkit")?;
            Some(pin.strip_prefix("==")?.trim_end_matches(".*").to_owned())
        };
        required().or_else(|| Some(self.cuda()?.to_string()))
    }

    /// Returns the names that torch accepts in `TORCH_CUDA_ARCH_LIST`, such as `9.0a`. The list is
    /// empty if they cannot be read.
    pub fn architectures(&self) -> Vec<String> {
        let builder = self.package.join("utils/cpp_extension.py");
        let text = fs::read_to_string(builder).unwrap_or_default();
        let list = text
            .split("supported_arches = [")
            .nth(1)
            .unwrap_or_default();
        let list = list.split(']').next().unwrap_or_default();
        let quoted = list.split(['\'', '"']).skip(1).step_by(2);
        quoted.map(String::from).collect()
    }

    /// Returns the string that version.py assigns to `name`.
    fn stated(&self, name: &str) -> Option<String> {
        let text = fs::read_to_string(self.package.join("version.py")).ok()?;
        let line = text
            .lines()
            .find(|line| line.split([' ', ':', '=']).next() == Some(name))?;
        Some(line.split(['\'', '"']).nth(1)?.to_owned())
    }

    /// Returns the library that `import torch` loads with RTLD_GLOBAL, if this torch has one.
    pub fn global_library(&self) -> Option<PathBuf> {
        Some(self.library_dir().join(GLOBAL_LIBRARY)).filter(|path| path.is_file())
    }

    /// Returns the libraries that `import torch` loads with RTLD_LOCAL, in its order.
    pub fn local_libraries(&self, environment: Option<&Environment>) -> Vec<PathBuf> {
        // torch's script has a pattern such as "libcublas.so.*[0-9]" for each of NVIDIA's libraries
        // that it opens itself.
        let script = fs::read_to_string(self.package.join("__init__.py")).unwrap_or_default();
        let is_opened = |library: &PathBuf| {
            let stem = String::from_utf8_lossy(library_stem(file_name(library)));
            library.extension().is_some_and(|end| end != "a")
                && script.contains(&format!("lib{stem}.so.*"))
        };
        let wheels = environment
            .zip(self.cuda())
            .map(|(environment, cuda)| nvidia::folders(environment, cuda.major));
        let nvidias = wheels
            .iter()
            .flatten()
            .flat_map(|folder| entries(&folder.join("lib")));
        let own = IMPORTED_LIBRARIES.map(|name| self.library_dir().join(name));
        nvidias
            .filter(is_opened)
            .chain(own.into_iter().filter(|path| path.is_file()))
            .collect()
    }
}

/// Returns torch's name for an architecture, such as `9.0a` for sm_90a. torch has no name for a
/// family, so a family becomes its first member.
pub fn torch_name(arch: Arch) -> String {
    let suffix = match arch.variant {
        Variant::Specific => "a",
        Variant::Portable | Variant::Family => "",
    };
    format!("{}.{}{suffix}", arch.number / 10, arch.number % 10)
}
