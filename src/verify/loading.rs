//! Finds what stops a file from loading: libraries that are missing or wrong, and symbols that stay
//! unbound.

mod check;
mod not_found;

use std::path::{Path, PathBuf};

use super::mangling::readable;
use super::missing::Missing;
use super::similar_symbols::is_fortran_file;
use super::versions;
use crate::binary::{Import, Linked};
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Kind, Subject};
use crate::loader::{Attempt, Candidate, Edge, Graph, Via};
use crate::paths::{folder_of, resolved, same_file};
use crate::text::{file_name, os, pasteable, shown};
use crate::toolkit::stub::is_stub;
use crate::toolkit::{names, removed};
use check::rpath_option;
pub use check::{Check, how};

pub struct Problems<'f> {
    pub findings: Vec<Finding>,
    /// The unbound symbols that no finding explains, each with the node that needs it.
    pub(super) unbound: Vec<(usize, Missing<'f>)>,
}

impl Problems<'_> {
    pub fn stops_loading(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}

impl<'f> Check<'_, 'f> {
    /// Whether it is normal that this library is missing. A build machine may have no driver, and
    /// libtool runs its programs through a wrapper until they are installed.
    fn is_excused(&self, edge: &Edge) -> bool {
        (names::is_driver_soname(edge.name) && !edge.attempts.iter().any(Attempt::is_fatal))
            || self.is_in_libtool(edge)
    }

    fn is_in_libtool(&self, edge: &Edge) -> bool {
        let linked = self.at_link_time(edge.name);
        linked.is_some_and(|path| folder_of(path).ends_with(".libs"))
    }

    pub fn problems(&self, graph: &Graph<'f>) -> Problems<'f> {
        let missing = graph.missing().filter(|edge| !self.is_excused(edge));
        let mut findings: Vec<_> = missing.map(|edge| self.not_loaded(graph, edge)).collect();
        findings.extend(stub(graph));
        findings.extend(versions::two_runtimes(graph));
        findings.extend(self.missing_interpreter(graph));
        let mut unbound = Vec::new();
        for (index, file) in graph.files().filter(|&(index, _)| index >= graph.root) {
            let node = &graph.nodes[index];
            let is_trusted =
                |via: Via| via.is_system() || names::is_toolkit_library(file_name(&node.path));
            if !self.is_thorough() && node.found.is_some_and(|(_, via)| is_trusted(via)) {
                continue;
            }
            let mut imports = graph.unbound(index);
            self.drop_those_of_missing_libraries(graph, &mut imports);
            // libtool's wrapper has the loader take the library of the link, and no older copy.
            for edge in graph.edges_from(index).filter(|it| self.is_in_libtool(it)) {
                let linked = self
                    .at_link_time(edge.name)
                    .and_then(crate::binary::open_linked);
                imports.retain(|import| !linked.as_ref().is_some_and(|it| it.provides(import)));
            }
            for edge in graph.edges_from(index).filter(|it| !self.is_in_libtool(it)) {
                findings.extend(self.missing_version(graph, edge, &mut imports));
            }
            for edge in graph.edges_from(index) {
                findings.extend(self.stale_library(graph, edge, &mut imports));
            }
            let missing = |import: &Import<'f>| Missing {
                name: import.name,
                by: graph.label(index),
                by_fortran: is_fortran_file(file),
            };
            unbound.extend(imports.iter().map(|import| (index, missing(import))));
        }
        Problems { findings, unbound }
    }

    /// Reports a program whose loader is absent. The kernel refuses it with "No such file or
    /// directory", as if the program itself were not there.
    fn missing_interpreter(&self, graph: &Graph) -> Option<Finding> {
        let program = graph.root_node();
        let file = program.file.as_ref().filter(|file| file.is_program)?;
        let interpreter = Path::new(os(file.interpreter?));
        let system = &self.loader.system;
        // A cross compiler's sysroot need not hold the loader.
        let is_judged = system.is_this_machine() || self.is_thorough();
        (is_judged && !system.locate(interpreter.into()).exists()).then(|| {
            let message = format!(
                "{} needs the loader {}, which does not exist",
                shown(&program.path),
                shown(interpreter)
            );
            Finding::error(Kind::LibraryNotFound, message)
                .help("it was built for another system; link it here, without --dynamic-linker")
        })
    }

    /// Returns another file with the name that `edge` asks for, for which `is_good` holds.
    fn better_copy(
        &self,
        graph: &Graph,
        edge: &Edge,
        is_good: impl Fn(&Linked) -> bool,
    ) -> Option<Candidate<'f>> {
        let picked = graph.target(edge)?;
        let beside = graph.nodes[edge.from].origin.join(os(edge.name));
        let known = self
            .at_link_time(edge.name)
            .map(Path::to_owned)
            .into_iter()
            .chain([beside]);
        let elsewhere = self
            .libraries
            .iter()
            .flat_map(|it| it.copies(edge.name, &graph.root_node().path));
        let known = known.chain(elsewhere);
        let later = self.loader.search(graph, edge.from, edge.name).flatten();
        let mut copies = later.chain(known.flat_map(|path| self.loader.try_file(path, Via::Path)));
        copies.find(|copy| !same_file(&copy.path, &picked.path) && is_good(&copy.file))
    }

    /// Whether the search for `edge` would lead to the file `copy`, if nothing came before it.
    fn is_in_reach(&self, graph: &Graph, edge: &Edge, copy: &Path) -> bool {
        let mut found = self.loader.search(graph, edge.from, edge.name).flatten();
        found.any(|it| same_file(&it.path, copy))
    }

    fn wrong_copy(
        &self,
        kind: Kind,
        graph: &Graph,
        edge: &Edge,
        lacks: String,
        good: Option<Candidate>,
    ) -> Option<Finding> {
        let (picked, good) = (graph.target(edge)?, good.map(|good| good.path));
        let (via, stale, user) = (picked.found?.1, shown(&picked.path), graph.label(edge.from));
        let must_stay = via.is_system() || self.is_installed(&picked.path);
        let help = match &good {
            None => format!(
                "install the version of {} that the file was built with, or build it again with \
                 this one",
                shown(os(edge.name))
            ),
            Some(good) if via == Via::LdLibraryPath && self.is_in_reach(graph, edge, good) => {
                let folder = shown(folder_of(&picked.path));
                match must_stay {
                    true => format!("take {folder} out of LD_LIBRARY_PATH"),
                    false => {
                        format!("take {folder} out of LD_LIBRARY_PATH, or replace the file there")
                    }
                }
            }
            // The host has loaded its copy by then, so no run path of the plugin can help.
            Some(good) if edge.to? < graph.root => format!(
                "start {} with LD_PRELOAD={}, or build the file again against {stale}",
                graph.label(0),
                pasteable(resolved(good))
            ),
            Some(good) => {
                let first = format!(
                    "{} before any other run path",
                    rpath_option(folder_of(good))
                );
                match must_stay {
                    true => format!("link {user} with {first}"),
                    false => format!("replace or remove {stale}, or link with {first}"),
                }
            }
        };
        let (first_user, _) = picked.found?;
        let earlier_user = (first_user != edge.from).then(|| {
            let first_user = graph.label(first_user);
            format!("{first_user} has loaded it first, and a process holds one file of each name")
        });
        let message = format!("the loader picks {stale}, which lacks {lacks} that {user} needs");
        let finding = Finding::error(kind, message)
            .about(Subject::StaleCopy {
                loaded: picked.path.clone().into(),
                good: good.as_deref().map(Box::from),
            })
            .because(format!("found first, through {}", how(graph, via)))
            .evidence(earlier_user)
            .evidence(good.map(|good| format!("a copy that has it: {}", shown(good))));
        Some(finding.help(help))
    }

    /// Reports a library that lacks a symbol version, and removes the symbols that this explains
    /// from `unbound`.
    fn missing_version(
        &self,
        graph: &Graph,
        edge: &Edge,
        unbound: &mut Vec<Import>,
    ) -> Option<Finding> {
        let provider = graph.target(edge)?.file.as_ref()?;
        // The loader only warns of a library that names no versions, provided that it has a version
        // table.
        if !provider.has_versions() && !provider.needed_versions.is_empty() {
            return None;
        }
        let mut versions = graph.nodes[edge.from].file.as_ref()?.needed_versions.iter();
        let version = versions.find(|it| {
            it.library == edge.name && !it.is_weak && !provider.defines_version(it.name)
        })?;
        unbound.retain(|import| !import.is_from(edge.name));
        let good = self.better_copy(graph, edge, |copy| copy.defines_version(version.name));
        let lacks = format!("the symbol version {}", shown(os(version.name)));
        self.wrong_copy(Kind::MissingSymbolVersion, graph, edge, lacks, good)
    }

    /// Reports a library that lacks symbols, and removes those from `unbound`.
    fn stale_library(
        &self,
        graph: &Graph,
        edge: &Edge,
        unbound: &mut Vec<Import>,
    ) -> Option<Finding> {
        if unbound.is_empty() {
            return None;
        }
        let good = self.better_copy(graph, edge, |it| unbound.iter().any(|one| it.provides(one)));
        let is_its = |import: &mut Import| match &good {
            Some(good) => good.file.provides(import),
            None => import.is_from(edge.name) || self.is_newer_than_library(import, edge),
        };
        let lacking: Vec<_> = unbound.extract_if(.., is_its).collect();
        let mut lacks = format!("`{}`", readable(lacking.first()?.name));
        match lacking.len() - 1 {
            0 => {}
            1 => lacks += " and one more symbol",
            more => lacks += &format!(" and {more} more symbols"),
        }
        self.wrong_copy(Kind::StaleLibrary, graph, edge, lacks, good)
    }

    /// Whether `import` is spelled like the functions of NVIDIA's library `edge`, and is not one that
    /// NVIDIA has removed. The library is then older than the one that the file was built with.
    fn is_newer_than_library(&self, import: &Import, edge: &Edge) -> bool {
        let part = Part::with_file(edge.name);
        let name = import.name.strip_prefix(b"__").unwrap_or(import.name);
        self.is_thorough()
            && part.is_some_and(|part| Part::with_symbol(name) == Some(part))
            && removed::named(&shown(os(import.name))).next().is_none()
    }

    /// Removes the symbols that a missing library may well have.
    fn drop_those_of_missing_libraries(&self, graph: &Graph, unbound: &mut Vec<Import>) {
        for library in graph.missing().map(|edge| edge.name) {
            if unbound.is_empty() {
                break;
            }
            let linked = self.at_link_time(library);
            let linked = linked.and_then(|it| self.loader.try_file(it.into(), Via::Path).ok());
            unbound.retain(|import| match (import.version, &linked) {
                (Some(version), _) => version.library != library,
                (None, Some(linked)) => !linked.file.defines(import.name),
                (None, None) => {
                    names::is_driver_soname(library)
                        && names::driver_library_for(import.name).is_none()
                }
            });
        }
    }
}

pub fn stub(graph: &Graph) -> Option<Finding> {
    let mut libraries = graph.files().filter(|&(index, _)| index != graph.root);
    let (index, _) = libraries.find(|&(index, file)| is_stub(&graph.nodes[index].path, file))?;
    let node = &graph.nodes[index];
    let (path, folder) = (shown(&node.path), shown(folder_of(&node.path)));
    let message = format!("the loader picks {path}, which is a stub for linking only");
    let finding = Finding::warning(Kind::DriverStub, message)
        .about(Subject::LoadedFile(node.path.clone()))
        .because(format!("found through {}", how(graph, node.found?.1)))
        .because("every call of a stub fails with CUDA error 34, even on a machine with a GPU")
        .help(format!(
            "keep {folder} off LD_LIBRARY_PATH and off run paths"
        ));
    Some(finding)
}

/// Reports a file that loads with this LD_LIBRARY_PATH and would not load without it.
pub fn needs_library_path(with: &Graph, without: &Graph) -> Finding {
    let mut found = Vec::new();
    for edge in &with.edges {
        let path_in =
            |graph: &Graph| Some(resolved(&graph.nodes[graph.node_named(edge.name)?].path));
        if let Some(node) = with.target(edge)
            && node.found == Some((edge.from, Via::LdLibraryPath))
            && path_in(with) != path_in(without)
            && !names::is_driver_library(edge.name)
        {
            found.push((with.label(edge.from), &node.path));
        }
    }
    let help = match found.first() {
        Some((user, path)) => format!("link {user} with {}", rpath_option(folder_of(path))),
        None => "give it a run path".into(),
    };
    let file = with.label(with.root);
    let message = format!("{file} loads only with the present LD_LIBRARY_PATH");
    let needs = |(user, path): &(String, &PathBuf)| format!("{user} needs {}", shown(path));
    Finding::warning(Kind::NeedsLdLibraryPath, message)
        .evidence(found.iter().map(needs))
        .help(help)
}
