//! Finds the Python environment that a command belongs to.

use std::ffi::OsStr;
use std::fs;
use std::iter::once_with;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::interpreter::import_path;
use crate::exec::{self, Process};
use crate::paths::{entries, folder_of, from_variable, list_from_variable, resolved};
use crate::text::{file_name, os};

const SITE_NAMES: [&str; 2] = ["site-packages", "dist-packages"];
/// Between a compiler and the Python that started it there may be nvcc, make or ninja, and a shell
/// for each.
const MOST_ANCESTORS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Environment {
    /// The folders of packages, in the order in which Python imports from them.
    pub sites: Vec<PathBuf>,
    pub prefix: Option<PathBuf>,
}

impl Environment {
    /// Returns the environment whose NVIDIA wheels and torch a build uses. `named` is the `python`
    /// setting.
    pub fn of_build(named: Option<&Path>) -> Option<Self> {
        Environment::candidates(named).find(Environment::has_cuda)
    }

    /// Whether NVIDIA's wheels or torch are installed.
    pub fn has_cuda(&self) -> bool {
        self.packages("nvidia")
            .chain(self.packages("torch"))
            .count()
            > 0
    }

    /// Returns the environment that holds `file`, or else the user's. A Python that merely lies
    /// near the file is never started, because it deserves no more trust than the file.
    pub fn of_file(file: &Path, named: Option<&Path>) -> Option<Self> {
        let folder = resolved(folder_of(file));
        let users = Environment::asked(named);
        let Some(site) = site_of(&folder) else {
            return users.cloned();
        };
        let users = users.filter(|users| users.sites.iter().any(|one| one == site));
        let whole = site.ancestors().nth(3).and_then(Environment::at);
        let others = users.cloned().or(whole).map(|others| others.sites);
        let mut sites = others.unwrap_or_default();
        if sites.iter().all(|one| one != site) {
            sites.insert(0, site.to_owned());
        }
        let prefix = site.ancestors().nth(3).map(Path::to_owned);
        Some(Environment { sites, prefix })
    }

    /// Returns the environment of `of_user`, with the folders that its Python reports. Python is
    /// started only once.
    pub fn asked(named: Option<&Path>) -> Option<&'static Self> {
        static ANSWER: OnceLock<Option<Environment>> = OnceLock::new();
        let ask = || {
            let chosen = Environment::chosen(named);
            // The Python of a .venv that is not activated is not run, since it may have come with a download.
            if chosen.is_some() && Environment::candidates(named).next().is_none() {
                return chosen;
            }
            let prefix = chosen.and_then(|chosen| chosen.prefix);
            let python = match named {
                Some(python) if file_name(python).starts_with(b"python") && python.is_file() => {
                    python.to_owned()
                }
                _ => prefix
                    .as_ref()
                    .map_or("python3".into(), |it| it.join("bin/python3")),
            };
            let sites = import_path(&python)?;
            Some(Environment { sites, prefix })
        };
        ANSWER
            .get_or_init(|| ask().or_else(|| Environment::of_user(named)))
            .as_ref()
    }

    /// Returns a version such as 3.11.
    pub fn python_version(&self) -> Option<&str> {
        let mut parts = self.sites.iter().flat_map(|site| site.iter().rev().take(2));
        parts.find_map(|part| {
            let version = part.to_str()?.strip_prefix("python")?.trim_end_matches('t');
            version
                .strip_prefix("3.")?
                .parse::<u32>()
                .ok()
                .map(|_| version)
        })
    }

    /// Returns the environment in which `python3` or uv would run.
    pub fn of_user(named: Option<&Path>) -> Option<Self> {
        Environment::chosen(named)
            .or_else(|| Environment::at(prefix_of(&which::which("python3").ok()?)))
    }

    fn chosen(named: Option<&Path>) -> Option<Self> {
        (Environment::of_build(named).or_else(|| Environment::candidates(named).next()))
            .or_else(|| Environment::at(&project_environment()?))
    }

    fn candidates(named: Option<&Path>) -> impl Iterator<Item = Self> {
        let isolated = list_from_variable("PATH")
            .into_iter()
            .filter(|folder| folder.iter().any(|part| is_pip_build_env(Path::new(part))))
            .filter_map(|folder| Environment::at(folder.parent()?));
        let chosen = named.and_then(|path| Environment::at(prefix_of(path)));
        let guesses = chosen.is_none().then(|| {
            let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].map(from_variable);
            once_with(prefix_of_running_python)
                .chain(active)
                .filter_map(|prefix| Environment::at(&prefix?))
        });
        isolated.chain(chosen).chain(guesses.into_iter().flatten())
    }

    fn at(prefix: &Path) -> Option<Self> {
        let sites = match fs::read_to_string(prefix.join("pyvenv.cfg")) {
            Ok(configuration) => {
                let base = visible_base(&configuration).map(|base| sites_of_installation(&base));
                [sites_under(prefix), base.unwrap_or_default()].concat()
            }
            Err(_) => sites_of_installation(prefix),
        };
        sites.first()?;
        let first = list_from_variable("PYTHONPATH").into_iter();
        let added = sites.iter().flat_map(|site| with_pth_folders(site));
        Some(Environment {
            sites: first.flat_map(fs::canonicalize).chain(added).collect(),
            prefix: Some(prefix.to_owned()),
        })
    }

    /// Returns the folders of the package `name`. A namespace package such as `nvidia` may have
    /// several.
    pub fn packages(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let folders = self.sites.iter().map(move |site| site.join(name));
        folders.filter(|folder| folder.is_dir())
    }
}

/// Returns `site` and the folders that its .pth files list. Lines of code in those files are not
/// run.
fn with_pth_folders(site: &Path) -> Vec<PathBuf> {
    let mut folders = vec![site.to_owned()];
    let is_pth = |file: &PathBuf| file_name(file).ends_with(b".pth") && file.is_file();
    for text in entries(site).into_iter().filter(is_pth).flat_map(fs::read) {
        let lines = text
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii_end);
        let named = lines.filter(|line| !line.is_empty());
        folders.extend(named.flat_map(|line| fs::canonicalize(site.join(os(line)))));
    }
    folders
}

/// Returns the folder of packages that `folder` lies in.
pub fn site_of(folder: &Path) -> Option<&Path> {
    // `pip install --target` gives its folder any name.
    folder.ancestors().find(|above| {
        SITE_NAMES.iter().any(|name| above.ends_with(name))
            || above.join("torch/__init__.py").is_file()
    })
}

/// Whether a folder belongs to an environment, and so stays where it is when a project's files
/// move.
pub fn is_installed(folder: &Path) -> bool {
    let is_lib_of_one = |lib: &Path| lib.ends_with("lib") && is_environment(folder_of(lib));
    site_of(folder).is_some() || folder.ancestors().any(is_lib_of_one)
}

/// Whether `path` lies in an environment that pip, `build` or uv deletes when the build is done.
pub fn is_temporary(path: &Path) -> bool {
    path.ancestors().any(|folder| {
        let is_isolated = file_name(folder).starts_with(b"build-env-")
            || file_name(folder_of(folder)).starts_with(b"builds-v");
        is_pip_build_env(folder) || (is_isolated && is_environment(folder))
    })
}

fn is_environment(prefix: &Path) -> bool {
    prefix.join("pyvenv.cfg").exists() || prefix.join("conda-meta").exists()
}

/// Returns the nearest `.venv`, which uv uses without its being activated.
fn project_environment() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let mut all = here.ancestors().map(|folder| folder.join(".venv"));
    all.find(|prefix| prefix.join("pyvenv.cfg").is_file())
}

/// Returns the Python or the pip that `command` starts, if it is one of these or uv.
pub fn interpreter_of(command: &OsStr) -> Option<PathBuf> {
    if file_name(Path::new(command)) == b"uv" {
        let prefix = from_variable("VIRTUAL_ENV").or_else(project_environment)?;
        return Some(prefix.join("bin/python3"));
    }
    if !is_python_or_pip(file_name(Path::new(command))) {
        return None;
    }
    which::which(command).ok()
}

/// Whether `name` is python or pip, with any version, as in python3.13t.
fn is_python_or_pip(name: &[u8]) -> bool {
    let bare = name.split(u8::is_ascii_digit).next();
    matches!(bare, Some(b"python" | b"pip"))
}

fn is_pip_build_env(part: &Path) -> bool {
    file_name(part).starts_with(b"pip-build-env-")
}

/// Returns the environment of an interpreter, or of a script such as pip. A folder stands for
/// itself.
fn prefix_of(path: &Path) -> &Path {
    if path.is_dir() {
        path
    } else {
        folder_of(folder_of(path))
    }
}

fn sites_under(prefix: &Path) -> Vec<PathBuf> {
    let mut sites: Vec<_> = entries(&prefix.join("lib"))
        .iter()
        .filter(|folder| file_name(folder).starts_with(b"python3"))
        .flat_map(|python| SITE_NAMES.map(|name| python.join(name)))
        .filter_map(|site| fs::canonicalize(site).ok())
        .collect();
    // conda's lib/python3.1 is a symlink to the folder of its real version.
    sites.dedup();
    sites
}

/// Outside a virtual environment, Python imports from ~/.local, PREFIX/local and PREFIX.
fn sites_of_installation(prefix: &Path) -> Vec<PathBuf> {
    let is_for_this_python = |site: &PathBuf| {
        let version = os(file_name(folder_of(site)));
        prefix.join("lib").join(version).join("os.py").is_file()
    };
    let home = std::env::home_dir().map(|home| home.join(".local"));
    let others = home.into_iter().chain([prefix.join("local")]);
    others
        .flat_map(|other| sites_under(&other))
        .filter(is_for_this_python)
        .chain(sites_under(prefix))
        .collect()
}

/// Returns the prefix of a virtual environment's base Python, if the environment was made with
/// --system-site-packages.
fn visible_base(configuration: &str) -> Option<PathBuf> {
    let value = |key: &str| {
        let mut pairs = configuration
            .lines()
            .filter_map(|line| line.split_once('='));
        Some(pairs.find(|(name, _)| name.trim() == key)?.1.trim())
    };
    if value("include-system-site-packages")? != "true" {
        return None;
    }
    Some(folder_of(Path::new(value("home")?)).to_owned())
}

/// Returns the virtual or conda environment whose Python has started this process, directly or
/// indirectly. The system's Python does not count, because it runs many tools that know nothing of
/// its packages.
fn prefix_of_running_python() -> Option<PathBuf> {
    exec::ancestors()
        .take(MOST_ANCESTORS)
        .filter(|process| is_python_or_pip(process.name.as_bytes()))
        .filter_map(program_of)
        .map(|python| prefix_of(&python).to_owned())
        .find(|prefix| is_environment(prefix))
}

/// Returns a process's argv[0]. /proc/N/exe would have symlinks resolved, and so lie outside a virtual
/// environment.
fn program_of(process: &Process) -> Option<PathBuf> {
    let program = process.arguments().into_iter().next()?;
    if program.as_encoded_bytes().contains(&b'/') {
        Some(process.folder().join(program))
    } else {
        which::which(program).ok()
    }
}
