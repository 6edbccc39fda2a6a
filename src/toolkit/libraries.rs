//! Finds copies of a shared library on this machine, in places where the loader does not look.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::folders::starting_with;
use super::runtimes::{Release, Runtime};
use super::standalone::CUDNN8;
use super::{Toolkit, discover, driver_stub, names, stub};
use crate::config::Settings;
use crate::paths::{entries, folder_of, from_variable, list_from_variable, resolved};
use crate::python::{Environment, site_of};
use crate::text::{file_name, os};

pub struct Libraries<'a> {
    settings: &'a Settings,
    /// Folders that the user has named, which are searched first.
    named: &'a [PathBuf],
    toolkits: OnceCell<Vec<Toolkit>>,
}

impl<'a> Libraries<'a> {
    pub fn new(settings: &'a Settings, named: &'a [PathBuf]) -> Self {
        Libraries {
            settings,
            named,
            toolkits: OnceCell::new(),
        }
    }

    pub fn toolkits(&self) -> &[Toolkit] {
        self.toolkits.get_or_init(|| {
            let all = discover::all(self.settings).into_iter();
            all.map(|found| found.toolkit).collect()
        })
    }

    /// Returns the files called `name` that could serve the file `user`, best first. The driver
    /// belongs to the machine and a stub does not work, so neither is ever offered.
    pub fn copies(&self, name: &[u8], user: &Path) -> Vec<PathBuf> {
        if names::is_driver_soname(name) || name.contains(&b'/') {
            return Vec::new();
        }
        let folders = self.folders_for(user).into_iter();
        let mut copies = Vec::from_iter(folders.map(|folder| folder.join(os(name))));
        copies.retain(|path| path.is_file() && !stub::is_for_linking_only(path));
        copies
    }

    /// Returns the folders to search for the libraries of the file `user`, best first.
    pub fn folders_for(&self, user: &Path) -> Vec<PathBuf> {
        let user = resolved(user);
        let home = folder_of(&user);
        let mut folders = self.named.to_vec();
        folders.extend([home.into(), home.join("lib"), home.join("../lib")]);
        // A Python process should hold one copy of each library, so its wheels come before toolkits.
        let wheels = self.in_python_environment(&user);
        let others = self.in_toolkits();
        match site_of(home) {
            Some(_) => folders.extend(wheels.into_iter().chain(others)),
            None => folders.extend(others.into_iter().chain(wheels)),
        }
        let mut unique = Vec::new();
        for folder in folders.iter().flat_map(std::fs::canonicalize) {
            if !unique.contains(&folder) {
                unique.push(folder);
            }
        }
        unique
    }

    fn in_python_environment(&self, user: &Path) -> Vec<PathBuf> {
        let python = self.settings.python.as_deref();
        // Starting Python takes longer than a whole check, so only a package's file is worth that.
        let environment = match site_of(user) {
            Some(_) => Environment::of_file(user, python),
            None => Environment::of_user(python),
        };
        let mut folders = Vec::new();
        for site in environment.iter().flat_map(|it| &it.sites) {
            let wheels = entries(&site.join("nvidia")).into_iter();
            folders.extend(wheels.map(|wheel| wheel.join("lib")));
            folders.extend(["cutensor/lib", "tensorrt_libs"].map(|it| site.join(it)));
            let prefix = site.ancestors().nth(3);
            let conda = prefix.filter(|it| it.join("conda-meta").is_dir());
            folders.extend(conda.map(|prefix| prefix.join("lib")));
        }
        folders
    }

    fn in_toolkits(&self) -> Vec<PathBuf> {
        let mut folders = list_from_variable("LD_LIBRARY_PATH");
        folders.retain(|folder| folder.is_absolute());
        for toolkit in self.toolkits() {
            folders.extend(toolkit.library_dirs.iter().cloned());
            folders.push(toolkit.root.join("extras/CUPTI/lib64"));
        }
        // These may hold a runtime without nvcc, which does not count as a toolkit.
        let variables = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "CUDNN_HOME"];
        let roots = variables.into_iter().filter_map(from_variable);
        for root in roots.chain(starting_with(Path::new("/usr/local"), "cuda")) {
            folders.extend([root.join("lib64"), root.join("lib")]);
        }
        folders.extend(Runtime::all().filter_map(Runtime::library_dir));
        folders.extend(CUDNN8.root().map(|root| root.join("cudnn/lib")));
        folders
    }

    /// Whether NVIDIA's library `soname` is one for this major version of CUDA.
    pub fn serves(soname: &[u8], major: u32) -> bool {
        Release::with_library(soname, Some(major)).is_some_and(|it| it.major() == major)
    }

    /// Whether the driver's `library`, which is a name for `-l`, has this function. Without a toolkit
    /// to ask, the spelling of the function's name has to do.
    pub fn is_driver_function(&self, library: &str, symbol: &[u8]) -> bool {
        self.toolkits().first().is_none_or(|toolkit| {
            let functions = driver_stub::functions(toolkit, library);
            functions.iter().any(|name| name.as_bytes() == symbol)
        })
    }

    /// Whether NVIDIA has shipped the file, as part of a toolkit, a wheel or the driver.
    pub fn is_nvidias(&self, file: &Path) -> bool {
        let file = resolved(file);
        // A conda environment is a toolkit's root too, and holds everything else that its user has.
        let holds_it = |toolkit: &Toolkit| {
            file.starts_with(resolved(&toolkit.root)) && !toolkit.root.join("conda-meta").is_dir()
        };
        names::is_cuda_library(file_name(&file))
            || crate::python::nvidia::is_in_a_wheel(&file)
            || self.toolkits().iter().any(holds_it)
            || self.toolkits().iter().any(|it| is_conda_tool(it, &file))
    }
}

/// Whether conda has installed `file` into this toolkit from one of NVIDIA's packages.
fn is_conda_tool(toolkit: &Toolkit, file: &Path) -> bool {
    let Ok(inside) = file.strip_prefix(resolved(&toolkit.root)) else {
        return false;
    };
    let quoted = format!("\"{}\"", inside.display());
    let mut records = starting_with(&toolkit.root.join("conda-meta"), "cuda");
    records.any(|record| std::fs::read_to_string(record).is_ok_and(|it| it.contains(&quoted)))
}
