//! Installs toolkits and their parts into the user's data folder. Nothing else in cudald downloads.

mod conda;
mod fetch;
mod release;
pub mod runtime;
pub mod standalone;
mod wheels;

use std::fs;
use std::path::Path;

use super::folders::{installed, root_in, toolkits_folder};
use super::runtimes::Runtime;
use super::standalone::{ALL, CUDNN8, Standalone};
use super::{Layout, Toolkit, gpus, supplier};
use crate::catalogue::{self, Group, PARTS, Part};
use crate::diagnostic::{note, warning};
use crate::error::{Error, IoContext, Result};
use crate::exec::signals;
use crate::paths::entries;
use crate::text::{file_name, list, shown};
use fetch::{Fetched, Pip};
use release::Releases;

const LICENCE: &str = "https://docs.nvidia.com/cuda/eula/";
const UNFINISHED: &str = ".unfinished-";

pub struct Request {
    /// A version such as 13, 13.2 or 13.2.2. With `None`, cudald picks one that this machine can
    /// run.
    pub version: Option<String>,
    parts: Vec<&'static Part>,
    /// Whether to also install those of the common parts that exist for the version.
    has_libraries: bool,
    pub standalone: Vec<&'static Standalone>,
    pub runtimes: Vec<Runtime>,
}

impl Request {
    /// Reads an optional version, followed by any number of names of parts.
    pub fn parse(words: &[String], has_libraries: bool) -> Result<Self> {
        let is_version = |word: &&String| word.starts_with(|c: char| c.is_ascii_digit());
        let mut words = words.iter().peekable();
        let mut request = Request {
            version: words.next_if(is_version).cloned(),
            parts: Vec::new(),
            has_libraries,
            standalone: Vec::new(),
            runtimes: Vec::new(),
        };
        for name in words {
            let standalone = ALL.iter().find(|one| one.name.eq_ignore_ascii_case(name));
            match (standalone, Runtime::named(name)) {
                (Some(part), _) => request.standalone.push(part),
                (None, Some(runtime)) => request.runtimes.push(runtime),
                (None, None) => request.parts.extend(part_named(name)?.with_needs()),
            }
        }
        if let Some(runtime) = request.version.as_deref().and_then(Runtime::named) {
            request.take_runtime_for_toolkit(runtime)?;
        }
        Ok(request)
    }

    /// An old release has no compiler on offer, and its runtime includes the toolkit's libraries.
    fn take_runtime_for_toolkit(&mut self, runtime: Runtime) -> Result<()> {
        (self.version, self.has_libraries) = (None, false);
        self.runtimes.insert(0, runtime);
        for part in std::mem::take(&mut self.parts) {
            match (part.name, runtime) {
                ("cudnn", Runtime::Cuda(version)) if version.major < 11 => {
                    self.runtimes.push(Runtime::Cudnn7)
                }
                ("cudnn", _) => self.standalone.push(&CUDNN8),
                _ if part.has_libraries() && part.group != Group::Separate => {}
                _ => {
                    return Err(Error::Message(format!(
                        "{} is not among {runtime}, which is all that cudald can install of that \
                         release",
                        part.title
                    )));
                }
            }
        }
        Ok(())
    }

    pub fn needs_a_toolkit(&self) -> bool {
        let names_one = self.version.is_some() || !self.parts.is_empty() || self.has_libraries;
        names_one || (self.standalone.is_empty() && self.runtimes.is_empty())
    }
}

fn part_named(name: &str) -> Result<&'static Part> {
    Part::named(name).ok_or_else(|| {
        let names = catalogue::installable().map(|part| part.name);
        Error::Message(format!(
            "`{}` is neither a CUDA version nor a part of the toolkit\n  help: the parts are {}",
            shown(name),
            list(names.chain(ALL.map(|part| part.name)).chain(["cudnn7"]))
        ))
    })
}

pub struct Installed {
    pub toolkit: Toolkit,
    /// The error names the parts that could not be had. It must not stop the rest of a request.
    pub parts: Result<()>,
}

/// Installs what is not there yet. A toolkit's folder gets its name only when the compiler is
/// complete, and after that files are only ever added to it.
pub fn install(request: &Request) -> Result<Installed> {
    let releases = match &request.version {
        Some(version) => Releases::named(version)?,
        None => Releases::that_run_with(gpus::driver().as_ref())?,
    };
    let parent = toolkits_folder()?;
    let staging = Staging::in_folder(&parent)?;
    let pip = Pip {
        work: staging.path(),
        is_quiet: false,
    };
    let is_wanted = |toolkit: &Toolkit| toolkit.version().is_some_and(|its| releases.contains(its));
    let present = installed()
        .into_iter()
        .filter_map(|root| Toolkit::at(&root))
        .find(is_wanted);
    let toolkit = match present {
        Some(toolkit) => toolkit,
        None => install_compiler(&releases, &parent, &staging, &pip)?,
    };
    if let (Some(asked), Some(version)) = (&request.version, toolkit.version())
        && asked.split('.').count() > 2
        && !releases.has_wheels()
    {
        note(format!(
            "conda-forge has one CUDA {version}, whose parts may be of another update than {asked}"
        ));
    }
    add_parts(toolkit, request, &pip)
}

/// A temporary folder in which an installation is put together, beside its destination.
struct Staging {
    work: tempfile::TempDir,
    _lock: fs::File,
}

impl Staging {
    /// Waits for other installs into `parent`, and clears away what killed ones left there.
    fn in_folder(parent: &Path) -> Result<Self> {
        fs::create_dir_all(parent).cannot("create", parent)?;
        let lock = fs::File::open(parent).cannot("open", parent)?;
        if lock.try_lock().is_err() {
            note("waiting for another `cudald toolkit install` to end");
            lock.lock().cannot("lock", parent)?;
        }
        for entry in entries(parent) {
            if file_name(&entry).starts_with(UNFINISHED.as_bytes()) {
                fs::remove_dir_all(&entry).cannot("remove", &entry)?;
            }
        }
        signals::watch();
        let work = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .tempdir_in(parent)
            .cannot("create a folder in", parent)?;
        Ok(Staging { work, _lock: lock })
    }

    fn path(&self) -> &Path {
        self.work.path()
    }

    /// Moves a complete folder to its destination. A damaged folder there is replaced.
    fn publish(&self, staged: &Path, destination: &Path) -> Result<()> {
        if destination.exists() {
            fs::rename(destination, self.path().join("replaced")).cannot("replace", destination)?;
        }
        fs::rename(staged, destination).cannot("create", destination)
    }
}

fn announce(what: &str) {
    note(format!(
        "installing {what}; using it means accepting NVIDIA's licence: {LICENCE}"
    ));
}

fn toolkit_in(folder: &Path) -> Result<Toolkit> {
    let toolkit = root_in(folder).and_then(|root| Toolkit::at(&root));
    toolkit.ok_or_else(|| Error::message("the packages do not hold a complete toolkit"))
}

fn install_compiler(
    releases: &Releases,
    parent: &Path,
    staging: &Staging,
    pip: &Pip,
) -> Result<Toolkit> {
    announce(&format!("the compiler and runtime of {releases}"));
    let staged = if releases.has_wheels() {
        wheels::install_compiler(releases, pip)?
    } else {
        let prefix = staging.path().join("packages");
        conda::install_compiler(releases, &prefix)?;
        prefix
    };
    let version = toolkit_in(&staged)?.version();
    let version = version.ok_or_else(|| Error::message("the new toolkit has no version"))?;
    let destination = parent.join(version.to_string());
    staging.publish(&staged, &destination)?;
    toolkit_in(&destination)
}

fn add_parts(toolkit: Toolkit, request: &Request, pip: &Pip) -> Result<Installed> {
    let is_common = |part: &&Part| request.has_libraries && part.group == Group::Common;
    let common = PARTS.iter().filter(is_common);
    let mut missing = Vec::new();
    for part in request.parts.iter().copied().chain(common) {
        if !toolkit.has_part(part) && !missing.contains(&part) {
            missing.push(part);
        }
    }
    if missing.is_empty() {
        return Ok(Installed {
            toolkit,
            parts: Ok(()),
        });
    }
    let (Some(folder), Some(version)) = (supplier::own_folder(&toolkit), toolkit.version()) else {
        return Err(Error::Message(format!(
            "{} was not installed by cudald, which therefore does not add to it",
            shown(&toolkit.root)
        )));
    };
    let titles = list(missing.iter().map(|part| part.title));
    announce(&format!("{titles} for CUDA {version}"));
    let add = |parts: &[&Part]| match toolkit.layout {
        Layout::Conda => conda::add(folder, version, parts),
        _ => wheels::add(folder, version, parts, pip),
    };
    let together = add(&missing)?;
    let mut faults = Vec::new();
    for part in &missing {
        // A part that is not available must not stop the others from being installed.
        let fetched = match together {
            Fetched::NeverReleased | Fetched::NotInIndex if missing.len() > 1 => add(&[part])?,
            same => same,
        };
        let title = part.title;
        let fault = match (fetched, toolkit.layout) {
            _ if toolkit_in(folder)?.has_part(part) => continue,
            (Fetched::Done, _) => format!("the packages do not hold all of {title}"),
            (Fetched::NotInIndex, _) => format!("pip's index has no wheel of {title}"),
            (_, Layout::Conda) => format!("conda-forge has no package of {title}"),
            _ => format!("NVIDIA has no wheel of {title}"),
        };
        faults.push((
            fetched == Fetched::NeverReleased && !request.parts.contains(part),
            match std::env::consts::ARCH {
                "x86_64" => format!("{fault} for CUDA {version}"),
                processor => format!("{fault} for CUDA {version} on {processor}"),
            },
        ));
    }
    let mut text = list(faults.iter().map(|(_, fault)| fault));
    if faults.len() < missing.len() {
        text += "; the other parts were installed";
    }
    let mut parts = Ok(());
    if faults.iter().any(|(is_optional, _)| !is_optional) {
        parts = Err(Error::Message(text));
    } else if !faults.is_empty() {
        warning(text);
    }
    let toolkit = toolkit_in(folder)?;
    Ok(Installed { toolkit, parts })
}
