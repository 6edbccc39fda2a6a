//! Looks for toolkits, in order of preference.

use std::iter::{once, once_with};
use std::path::{Path, PathBuf};

use super::Toolkit;
use super::folders::{installed, newest_first, starting_with, wheel_roots};
use crate::config::{Origin, Settings};
use crate::error::{Error, Result};
use crate::paths::{folder_of, from_variable, list_from_variable};
use crate::python::{Environment, Torch};
use crate::text::shown;

/// A place that may hold a toolkit, and why it is looked at.
pub struct Place {
    pub path: PathBuf,
    pub reason: String,
    /// The user chose this place with cudald's own setting, so no other toolkit may be used.
    is_binding: bool,
    /// The title of a toolkit that comes earlier, but does not suit the environment's torch.
    pub passed_over: Option<String>,
}

pub struct Found {
    pub toolkit: Toolkit,
    pub place: Place,
}

impl Place {
    fn new(path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Place {
            path: path.into(),
            reason: reason.into(),
            is_binding: false,
            passed_over: None,
        }
    }

    fn toolkit(&self) -> Option<Toolkit> {
        if self.path.ends_with("nvcc") && self.path.is_file() {
            Toolkit::of_nvcc(&self.path)
        } else {
            Toolkit::at(&self.path)
        }
    }
}

fn wheels_under(prefix: &Path, reason: &'static str) -> Vec<Place> {
    let packages = starting_with(&prefix.join("lib"), "python3")
        .flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name)));
    packages
        .flat_map(|packages| wheel_roots(&packages))
        .map(|root| Place::new(root, reason))
        .collect()
}

/// Returns the prefix that a program is installed in, unless that is the system's. Searching
/// /usr/lib for wheels would slow every compile.
fn prefix_of_program(program: &Path) -> Option<&Path> {
    Some(folder_of(folder_of(program)))
        .filter(|prefix| *prefix != Path::new("/usr") && *prefix != Path::new("/"))
}

fn on_path(name: &'static str) -> impl Iterator<Item = PathBuf> {
    list_from_variable("PATH")
        .into_iter()
        .map(move |folder| folder.join(name))
        .filter(|path| path.is_file())
}

/// Returns the toolkit in the build's Python environment, and then the one that cudald installed
/// for that environment's torch.
fn of_python(named: Option<&Path>) -> Vec<Place> {
    let Some(environment) = Environment::of_build(named) else {
        return Vec::new();
    };
    let roots = environment.sites.iter().flat_map(|site| wheel_roots(site));
    let mut places: Vec<_> = roots
        .map(|root| Place::new(root, "the Python environment"))
        .collect();
    if let Some(cuda) = Torch::in_environment(&environment).and_then(|torch| torch.cuda()) {
        let suits = |root: &PathBuf| Toolkit::at(root).and_then(|one| one.version()) == Some(cuda);
        let suiting = installed().into_iter().filter(suits);
        places.extend(suiting.map(|root| Place::new(root, "cudald toolkit install, for torch")));
    }
    places
}

/// Returns the places to search, best first. The iterator is lazy, so that a plain compile looks no
/// further than the first toolkit.
fn places(settings: &Settings) -> impl Iterator<Item = Place> {
    let set = |from_file: bool| {
        let origin = settings
            .origin("toolkit")
            .filter(|origin| matches!(origin, Origin::File { .. }) == from_file)?;
        Some(Place {
            path: settings.toolkit.clone()?,
            reason: origin.to_string(),
            is_binding: true,
            passed_over: None,
        })
    };
    let variables = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(|name| Some(Place::new(from_variable(name)?, name)));
    let nvccs = once_with(|| on_path("nvcc"))
        .flatten()
        .map(|nvcc| Place::new(nvcc, "nvcc on PATH"));
    let python = settings.python.clone();
    let pythons = once_with(move || of_python(python.as_deref())).flatten();
    let searches: [fn() -> Vec<Place>; 8] = [
        || {
            from_variable("VIRTUAL_ENV").map_or(Vec::new(), |prefix| {
                wheels_under(&prefix, "the active virtual environment")
            })
        },
        || {
            const REASON: &str = "the active conda environment";
            let within = |prefix: PathBuf| {
                once(Place::new(&prefix, REASON))
                    .chain(wheels_under(&prefix, REASON))
                    .collect()
            };
            from_variable("CONDA_PREFIX").map_or(Vec::new(), within)
        },
        || {
            let program = std::env::current_exe().unwrap_or_default();
            prefix_of_program(&program).map_or(Vec::new(), |prefix| {
                wheels_under(prefix, "installed beside cudald")
            })
        },
        || {
            let usual = once("/usr/local/cuda".into())
                .chain(starting_with(Path::new("/usr/local"), "cuda-"));
            let usual =
                usual.chain(["/opt/cuda", "/usr/lib/nvidia-cuda-toolkit"].map(PathBuf::from));
            usual
                .map(|root| Place::new(root, "a usual place"))
                .collect()
        },
        || {
            let sdk =
                Path::new("/opt/nvidia/hpc_sdk").join(format!("Linux_{}", std::env::consts::ARCH));
            from_variable("NVHPC_ROOT")
                .into_iter()
                .chain(newest_first(&sdk))
                .map(|root| Place::new(root, "the HPC SDK"))
                .collect()
        },
        || {
            installed()
                .into_iter()
                .map(|root| Place::new(root, "cudald toolkit install"))
                .collect()
        },
        || {
            std::env::home_dir().map_or(Vec::new(), |home| {
                wheels_under(&home.join(".local"), "pip install --user")
            })
        },
        || {
            let python = on_path("python3").next().unwrap_or_default();
            wheels_under(
                prefix_of_program(&python).unwrap_or(Path::new("/usr/local")),
                "the python3 on PATH",
            )
        },
    ];
    set(false)
        .into_iter()
        .chain(variables)
        .chain(set(true))
        .chain(nvccs)
        .chain(pythons)
        .chain(searches.into_iter().flat_map(|search| search()))
}

/// Returns the toolkit to use, or an error that lists the places that were searched.
pub fn choose(settings: &Settings) -> Result<Found> {
    let mut tried = String::new();
    for place in places(settings) {
        if let Some(toolkit) = place.toolkit() {
            let Found { toolkit, place } = suiting_torch(Found { toolkit, place }, settings);
            let toolkit = toolkit.with_wheels(settings);
            return Ok(Found { toolkit, place });
        }
        let (path, reason) = (shown(&place.path), &place.reason);
        if place.is_binding {
            return Err(Error::Message(format!(
                "{reason} names {path}, which is not a CUDA toolkit\n  help: name the folder that \
                 holds bin/nvcc and the CUDA headers"
            )));
        }
        tried += &format!("\n  not in {path} ({reason})");
    }
    let torch = Torch::of_user(settings.python.as_deref());
    let install = match torch.and_then(|torch| torch.pinned_cuda()) {
        Some(version) => format!("`cudald toolkit install {version}` for this environment's torch"),
        None => "`cudald toolkit install`".into(),
    };
    Err(Error::Message(format!(
        "no CUDA toolkit found{tried}\n  none on PATH, in an active virtual or conda environment, \
         among pip's packages or in the HPC SDK\n  \
         help: run {install}, or set CUDA_HOME to the folder that holds bin/nvcc"
    )))
}

/// torch refuses to build an extension with an nvcc of another major version. A build for Python
/// therefore gets a toolkit that suits torch, unless the user has named the `first` one.
fn suiting_torch(first: Found, settings: &Settings) -> Found {
    let is_named = first.place.is_binding || first.place.reason.starts_with("CUDA_");
    let python = settings.python.as_deref().filter(|_| !is_named);
    let cuda = python.and_then(|python| Torch::of_user(Some(python))?.cuda());
    let distance = |found: &Found| {
        let (version, cuda) = found.toolkit.version().zip(cuda)?;
        (version.major == cuda.major).then(|| version.minor.abs_diff(cuda.minor))
    };
    if cuda.is_none() || distance(&first).is_some() {
        return first;
    }
    let suiting = all(settings)
        .into_iter()
        .filter(|it| distance(it).is_some());
    let Some(mut best) = suiting.min_by_key(distance) else {
        return first;
    };
    best.place.passed_over = Some(first.toolkit.title());
    best
}

/// Returns every toolkit that can be found, without duplicates.
pub fn all(settings: &Settings) -> Vec<Found> {
    let mut all: Vec<Found> = Vec::new();
    for place in places(settings) {
        if let Some(toolkit) = place
            .toolkit()
            .filter(|new| all.iter().all(|found| found.toolkit.nvcc != new.nvcc))
        {
            all.push(Found { toolkit, place });
        }
    }
    all
}
