//! Works out which run paths and libraries a built file needs in order to load. `cudald fix` writes
//! them, and a help line recommends that command only if this plan exists.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::loading::{self, Check};
use super::process::{Opener, Process};
use super::{extension, versions};
use crate::binary::{Import, Linked, Needs};
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Subject};
use crate::loader::{Candidate, Edge, Graph, Loader, Node, Via};
use crate::paths::{entries, folder_of, resolved, same_file};
use crate::python::{Torch, site_of};
use crate::text::{file_name, os};
use crate::toolkit::libraries::Libraries;
use crate::toolkit::names;
use crate::toolkit::runtimes::Runtime;

/// Each step adds or moves one entry. No real file needs nearly as many.
const MOST_STEPS: usize = 100;

/// The DT_NEEDED entries and the run path of a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Entries {
    pub libraries: Vec<Vec<u8>>,
    pub run_path: Vec<Vec<u8>>,
    /// An RPATH stays one, because the file's libraries may count on inheriting it.
    pub is_rpath: bool,
}

impl Entries {
    pub fn of(needs: &Needs) -> Self {
        let list = needs.runpath.or(needs.rpath).filter(|it| !it.is_empty());
        let folders = list.into_iter().flat_map(|list| list.split_str(":"));
        Entries {
            libraries: needs.libraries.iter().map(|name| name.to_vec()).collect(),
            run_path: folders.map(<[u8]>::to_vec).collect(),
            is_rpath: needs.runpath.is_none() && needs.rpath.is_some(),
        }
    }

    /// Returns `original` with these entries. The loader's model borrows names from files that stay
    /// mapped, so these few short strings are leaked to live as long.
    pub fn applied_to<'f>(&self, original: &Needs<'f>) -> Needs<'f> {
        let leaked = |text: Vec<u8>| &*text.leak();
        let list = (!self.run_path.is_empty()).then(|| leaked(self.run_path.join(&b':')));
        Needs {
            libraries: self.libraries.iter().cloned().map(leaked).collect(),
            rpath: list.filter(|_| self.is_rpath),
            runpath: list.filter(|_| !self.is_rpath),
            ..original.clone()
        }
    }
}

pub struct Planner<'a, 'f> {
    pub loader: &'a Loader<'f>,
    pub libraries: &'a Libraries<'a>,
    pub opener: Opener<'a>,
}

/// One change to a file's entries.
enum Step<'f> {
    /// Makes the loader take this library. With `is_first`, it must win over another copy.
    Provide {
        name: Vec<u8>,
        library: Candidate<'f>,
        is_first: bool,
    },
    /// Names a library that the loader finds by itself.
    Name(Vec<u8>),
    /// Takes a folder of stubs off the run path.
    Avoid(PathBuf),
}

enum Verdict<'f> {
    Loads,
    Needs(Step<'f>),
    CannotLoad(Obstacle),
}

/// Says why run paths and this machine's libraries are not enough for a file.
#[derive(PartialEq, Eq)]
pub enum Obstacle {
    /// This symbol stays undefined after all of the file's libraries are found.
    Symbol(Vec<u8>),
    Other,
}

impl<'f> Planner<'_, 'f> {
    /// Returns the entries with which the file loads without LD_LIBRARY_PATH. They are its own if it
    /// loads already.
    pub fn plan(&self, path: &Path, file: &Rc<Linked<'f>>) -> Result<Entries, Obstacle> {
        let mut root = Node::root(path, file.clone());
        let process = Process::new(&root, self.loader, self.opener).or(Err(Obstacle::Other))?;
        let mut entries = Entries::of(&file.needs);
        for _ in 0..MOST_STEPS {
            let graph = process.load(self.loader, &root, &[]);
            let before = entries.clone();
            match self.judge(&graph, file, process.torch.as_ref()) {
                Verdict::Loads => return Ok(entries),
                Verdict::Needs(step) => self
                    .take(step, &graph, &mut entries)
                    .ok_or(Obstacle::Other)?,
                Verdict::CannotLoad(obstacle) => return Err(obstacle),
            }
            if entries == before {
                break;
            }
            root.needs = entries.applied_to(&file.needs);
        }
        Err(Obstacle::Other)
    }

    /// Whether the file is the system's or NVIDIA's, which `cudald fix` leaves alone.
    pub fn is_protected(&self, path: &Path) -> bool {
        let path = resolved(path);
        let is_under = |folders: &[&str]| folders.iter().any(|it| path.starts_with(it));
        let is_systems = is_under(&["/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store"]);
        (is_systems && !is_under(&["/usr/local", "/usr/src"])) || self.libraries.is_nvidias(&path)
    }

    fn judge(&self, graph: &Graph<'f>, file: &Linked, torch: Option<&Torch>) -> Verdict<'f> {
        let needs = |step: Option<Step<'f>>| {
            step.map_or(Verdict::CannotLoad(Obstacle::Other), Verdict::Needs)
        };
        if let Some(edge) = graph.missing().find(|it| !names::is_driver_soname(it.name)) {
            return needs(self.for_missing_library(graph, edge, torch));
        }
        if let Some(Subject::LoadedFile(stub)) = loading::stub(graph).and_then(|it| it.subject)
            && let Some(node) = graph.nodes.iter().find(|node| node.path == stub)
            && let Some((_, Via::Rpath(owner) | Via::Runpath(owner))) = node.found
            && owner == graph.root
        {
            return Verdict::Needs(Step::Avoid(folder_of(&stub).to_owned()));
        }
        let check = Check {
            loader: self.loader,
            linked_against: &[],
            toolkit: None,
            libraries: Some(self.libraries),
        };
        let problems = check.problems(graph);
        if let Some(finding) = problems.findings.into_iter().find(Finding::is_error) {
            return needs(self.for_stale_copy(finding));
        }
        let mut unbound = Vec::from_iter(problems.unbound.into_iter().map(|(_, it)| it));
        let is_extension = extension::is_extension(&graph.root_node().path, file);
        if is_extension {
            extension::take_pythons(&mut unbound, graph, self.loader);
        }
        let mut steps = unbound
            .iter()
            .filter_map(|it| self.for_symbol(graph, it.name));
        if let Some(step) = steps.next() {
            return Verdict::Needs(step);
        }
        // A plugin may leave symbols to the program that opens it, but not CUDA's or torch's.
        let is_complete = file.is_program || is_extension || self.opener.host.is_some();
        let is_fatal = |name| is_complete || is_cudas(name) || extension::is_torchs(name);
        match unbound.iter().find(|missing| is_fatal(missing.name)) {
            Some(missing) => Verdict::CannotLoad(Obstacle::Symbol(missing.name.into())),
            None => Verdict::Loads,
        }
    }

    /// Returns this machine's copies of the library `name` that suit the root of `graph`.
    pub(super) fn copies(&self, graph: &Graph, name: &[u8]) -> Vec<Candidate<'f>> {
        self.copies_for(graph, name, versions::cuda_major(graph))
    }

    pub(super) fn copies_for(
        &self,
        graph: &Graph,
        name: &[u8],
        major: Option<u32>,
    ) -> Vec<Candidate<'f>> {
        let mut paths = self.libraries.copies(name, &graph.root_node().path);
        paths.retain(|path| !Runtime::is_outdated(path, major));
        let open = |path| self.loader.try_file(path, Via::Path);
        paths.into_iter().flat_map(open).collect()
    }

    fn for_missing_library(
        &self,
        graph: &Graph<'f>,
        edge: &Edge,
        torch: Option<&Torch>,
    ) -> Option<Step<'f>> {
        if edge.attempts.iter().any(|attempt| attempt.is_fatal()) {
            let library = self.copies(graph, edge.name).into_iter().next()?;
            return Some(provide(edge.name, library, true));
        }
        // An extension that links torch and the runtime of another CUDA was built for another torch.
        let torchs = torch.and_then(Torch::cuda).map(|cuda| cuda.major);
        if (torchs.zip(names::cudart_major(edge.name))).is_some_and(|(a, b)| a != b) {
            return None;
        }
        let user = &graph.nodes[edge.from];
        let is_part = !user.needs.libraries.contains(&edge.name);
        let mut copies = self.copies(graph, edge.name);
        let beside = self
            .loader
            .try_file(user.origin.join(os(edge.name)), Via::Path);
        if is_part && beside.is_err() {
            // The parts of cuDNN work only with the main library of their own release.
            let name = user.file.as_ref()?.soname?;
            let main = |part: &Candidate| part.path.with_file_name(os(name));
            let open = |part| self.loader.try_file(main(part), Via::Path).ok();
            return Some(provide(name, copies.iter().find_map(open)?, true));
        }
        copies.splice(..0, beside);
        let imports: Vec<Import> = user.file.as_ref()?.imports().collect();
        let provided =
            |copy: &Candidate| imports.iter().filter(|it| copy.file.provides(it)).count();
        let best = copies
            .into_iter()
            .min_by_key(|it| std::cmp::Reverse(provided(it)))?;
        Some(provide(edge.name, best, false))
    }

    fn for_stale_copy(&self, finding: Finding) -> Option<Step<'f>> {
        let Some(Subject::StaleCopy { good, .. }) = finding.subject else {
            return None;
        };
        let library = self.loader.try_file(good?.into(), Via::Path).ok()?;
        let name = file_name(&library.path).to_vec();
        Some(provide(&name, library, true))
    }

    /// Finds the library that a link has left out, among NVIDIA's and those that nvcc's code needs.
    fn for_symbol(&self, graph: &Graph<'f>, symbol: &[u8]) -> Option<Step<'f>> {
        let is_new = |name: &[u8]| graph.edges.iter().all(|edge| edge.name != name);
        for name in [b"libstdc++.so.6".as_slice(), b"libm.so.6"] {
            let found = self.loader.find(graph, graph.root, name);
            if is_new(name) && found.is_ok_and(|it| it.file.defines(symbol)) {
                return Some(Step::Name(name.to_vec()));
            }
        }
        if let Some(driver) = names::driver_library_for(symbol)
            && self.libraries.is_driver_function(driver, symbol)
        {
            return Some(Step::Name(format!("lib{driver}.so.1").into()));
        }
        if !names::may_be_toolkit_symbol(symbol) {
            return None;
        }
        let library = self.exporter(graph, symbol)?;
        let name = library.file.soname?;
        Some(provide(name, library, false))
    }

    /// Returns NVIDIA's library with `symbol`, in the major version of CUDA that the file is for.
    fn exporter(&self, graph: &Graph<'f>, symbol: &[u8]) -> Option<Candidate<'f>> {
        let major = versions::cuda_major(graph);
        let loaded = BTreeSet::from_iter(graph.edges.iter().map(|edge| names::stem(edge.name)));
        let folders = self.libraries.folders_for(&graph.root_node().path);
        let mut paths = folders.iter().flat_map(|folder| entries(folder));
        paths.find_map(|path| {
            let name = file_name(&path);
            let is_candidate = names::is_toolkit_library(name)
                && !loaded.contains(names::stem(name))
                && major.is_none_or(|major| Libraries::serves(name, major));
            let library = self
                .loader
                .try_file(is_candidate.then(|| path.clone())?, Via::Path);
            library
                .ok()
                .filter(|it| it.file.soname == Some(name) && it.file.defines(symbol))
        })
    }

    /// Returns `None` for a folder that a run path cannot name.
    fn take(&self, step: Step<'f>, graph: &Graph, entries: &mut Entries) -> Option<()> {
        let root = graph.root_node();
        let leads_to = |entry: &[u8], folder: &Path| {
            let folders = self.loader.run_path(Some(entry), root);
            folders.iter().any(|it| same_file(it, folder))
        };
        let name = match step {
            Step::Name(name) => name,
            Step::Avoid(folder) => {
                entries.run_path.retain(|entry| !leads_to(entry, &folder));
                return Some(());
            }
            Step::Provide {
                name,
                library,
                is_first,
            } => {
                let folder = resolved(folder_of(&library.path));
                let entry = run_path_entry(&root.origin, &folder)?;
                if is_first {
                    entries.run_path.retain(|entry| !leads_to(entry, &folder));
                    entries.run_path.insert(0, entry);
                } else if !entries.run_path.iter().any(|it| leads_to(it, &folder)) {
                    entries.run_path.push(entry);
                }
                name
            }
        };
        // A RUNPATH serves only the file's own entries. A library that another one needs is named
        // here too, so that it is loaded already when the other asks for it.
        if !entries.libraries.contains(&name) {
            entries.libraries.push(name);
        }
        Some(())
    }
}

fn provide<'f>(name: &[u8], library: Candidate<'f>, is_first: bool) -> Step<'f> {
    Step::Provide {
        name: name.to_vec(),
        library,
        is_first,
    }
}

fn is_cudas(symbol: &[u8]) -> bool {
    names::is_internal_symbol(symbol)
        || names::is_spelled_like_cudart(symbol)
        || names::driver_library_for(symbol).is_some()
        || Part::with_symbol(symbol).is_some()
}

/// Spells `folder` for the run path of a file in `origin`. The entry is relative if the two would be
/// moved together: within one Python environment, or as a program and its `lib` folder.
fn run_path_entry(origin: &Path, folder: &Path) -> Option<Vec<u8>> {
    let is_in_same_site = site_of(origin).is_some_and(|site| folder.starts_with(site));
    let is_near = [origin, &origin.join("lib"), &origin.with_file_name("lib")].contains(&folder);
    let (start, rest) = match is_in_same_site || is_near {
        true if folder == origin => ("$ORIGIN", PathBuf::new()),
        true => ("$ORIGIN/", pathdiff::diff_paths(folder, origin)?),
        false => ("", folder.to_owned()),
    };
    let rest = rest.as_os_str().as_bytes();
    rest.find_byteset(b":$")
        .is_none()
        .then(|| [start.as_bytes(), rest].concat())
}
