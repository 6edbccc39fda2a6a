//! Explains why the loader does not find a library, and lists where it has looked.

use std::path::Path;

use super::check::{Check, how, rpath_option};
use crate::diagnostic::{Finding, Kind, Subject};
use crate::loader::{Attempt, Edge, Graph, Miss, Via};
use crate::paths::folder_of;
use crate::text::{file_name, os, pasteable, shown};
use crate::toolkit::names;

fn searched(graph: &Graph, attempts: &[Attempt]) -> Vec<String> {
    let line = |attempt: &Attempt| match attempt.miss {
        Miss::NotListed => "looked in ld.so.cache: not listed".to_owned(),
        _ => format!(
            "looked for {} ({}): {}",
            shown(&attempt.path),
            how(graph, attempt.via),
            attempt.miss
        ),
    };
    attempts.iter().map(line).collect()
}

impl Check<'_, '_> {
    pub(super) fn not_loaded(&self, graph: &Graph, edge: &Edge) -> Finding {
        let needs = format!("{} needs {}", graph.label(edge.from), shown(os(edge.name)));
        let looked = searched(graph, &edge.attempts);
        if let Some(last) = edge.attempts.last().filter(|last| last.is_fatal()) {
            let help = match self.is_installed(&last.path) {
                true => "install the package that it belongs to again",
                false => "remove that file, or put the real library in its place",
            };
            let (path, why) = (shown(&last.path), &last.miss);
            let message = format!("{needs}, but the loader stops at {path}: {why}");
            let finding = Finding::error(Kind::UnloadableLibrary, message);
            return finding.evidence(looked).help(help);
        }
        if let Some(finding) = self.runpath_not_inherited(graph, edge, &needs) {
            return finding;
        }
        // The folder will be there after `make install`.
        let awaits_install = |attempt: &Attempt| {
            matches!(attempt.via, Via::Rpath(0) | Via::Runpath(0)) && attempt.miss == Miss::NoFolder
        };
        let message = format!("{needs}, which the loader will not find");
        let finding = match !self.is_thorough() && edge.attempts.iter().any(awaits_install) {
            true => Finding::warning(Kind::LibraryNotFound, message),
            false => Finding::error(Kind::LibraryNotFound, message),
        };
        finding
            .about(Subject::MissingLibrary(edge.name.to_vec()))
            .evidence(looked)
            .help(self.how_to_find(graph, edge))
    }

    fn holds(&self, folder: &Path, edge: &Edge) -> bool {
        let path = folder.join(os(edge.name));
        self.loader.try_file(path, Via::Path).is_ok()
    }

    fn runpath_not_inherited(&self, graph: &Graph, edge: &Edge, needs: &str) -> Option<Finding> {
        let (owner, folder) = graph.loaders_of(edge.from).find_map(|index| {
            let node = &graph.nodes[index];
            let mut folders = self.loader.run_path(node.needs.runpath, node).into_iter();
            Some((graph.label(index), folders.find(|it| self.holds(it, edge))?))
        })?;
        let mut help = format!(
            "link {} with {}",
            graph.label(edge.from),
            rpath_option(&folder)
        );
        if graph.nodes[edge.from].needs.runpath.is_none() {
            help += &format!(", or {owner} with -Wl,--disable-new-dtags");
        }
        let message = format!("{needs}, which only the RUNPATH of {owner} leads to");
        let finding = Finding::error(Kind::RunpathNotInherited, message).because(format!(
            "it is in {}, but a RUNPATH serves only the file that it is written in",
            shown(&folder)
        ));
        Some(
            finding
                .about(Subject::MissingLibrary(edge.name.to_vec()))
                .help(help),
        )
    }

    fn how_to_find(&self, graph: &Graph, edge: &Edge) -> String {
        let user = graph.label(edge.from);
        let mut toolkits = self.toolkit.iter().flat_map(|it| &it.library_dirs);
        match self.at_link_time(edge.name) {
            Some(path) if !path.with_file_name(os(edge.name)).exists() => format!(
                "that is the SONAME of {}, and no file has that name: ln -s {} {}",
                shown(path),
                pasteable(os(file_name(path))),
                pasteable(folder_of(path).join(os(edge.name)))
            ),
            _ if self.holds(&graph.nodes[edge.from].origin, edge) => {
                format!("it lies beside {user}: link that with '-Wl,-rpath,$ORIGIN'")
            }
            Some(path) => format!(
                "link with {}, or install the library where the loader looks",
                rpath_option(folder_of(path))
            ),
            None if edge.name.contains(&b'/') => {
                "the path starts from the current folder; link the library with -L and -l: instead"
                    .to_owned()
            }
            None if !names::is_toolkit_library(edge.name) => {
                let link = format!("link {user} with -Wl,-rpath,ITS_FOLDER");
                match self.is_thorough() {
                    true => link,
                    false => format!("install it and run ldconfig, or {link}"),
                }
            }
            None => match toolkits.find(|folder| self.holds(folder, edge)) {
                Some(folder) => format!(
                    "link {user} with cudald or with {}; or add {} to LD_LIBRARY_PATH",
                    rpath_option(folder),
                    pasteable(folder)
                ),
                None if self.is_thorough() => {
                    "build it again with the CUDA that is installed".into()
                }
                None => "install the version of CUDA that has it, and add its lib folder to \
                         LD_LIBRARY_PATH; or build again with the CUDA that is installed"
                    .to_owned(),
            },
        }
    }
}
