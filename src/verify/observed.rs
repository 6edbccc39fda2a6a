//! `cudald why`: explains what the real loader has done in the processes of a command.
//!
//! The loader's log says which loads have failed. The model of the loader then repeats each of those
//! in a copy of the process, and the checks that `cudald check` uses find the cause.

mod failures;
mod kernels;
mod replay;

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::advice::Adviser;
use super::fix::Planner;
use super::{driver, loading, versions};
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Kind, Severity, Subject};
use crate::loader::Node;
use crate::loader::trace::{Load, Run, Stage};
use crate::python::site_of;
use crate::text::{file_name, list, os, shown};
use crate::toolkit::{Toolkit, names};
use replay::Replay;

/// The command that was watched.
pub struct Watched<'a, 'f> {
    pub planner: &'a Planner<'a, 'f>,
    pub toolkit: Option<&'a Toolkit>,
    pub has_failed: bool,
    /// The folders that its processes may have worked in, for the relative paths in the log.
    pub folders: &'a dyn Fn() -> &'a [PathBuf],
    /// The files that its arguments name.
    pub named_files: &'a [PathBuf],
}

#[derive(Default)]
pub struct Explanation {
    pub findings: Vec<Finding>,
    /// Remarks on failures that may matter, although they are no certain cause.
    pub hints: Vec<String>,
    /// Remarks on libraries that have loaded, but are not the copies that the packages require.
    pub wrong_copies: BTreeSet<String>,
}

/// Whether anything in `run` calls for a closer look. Most processes of a command have nothing.
pub fn is_eventful(run: &Run) -> bool {
    let is_eventful = |load: &Load| {
        load.stage != Stage::Done || kernels::uses_cuda(load) || kernels::uses_toolkit(load)
    };
    run.last_lookup.is_some() || run.loads.iter().any(is_eventful)
}

impl<'f> Watched<'_, 'f> {
    pub fn explain(&self, runs: &'f [Run]) -> Explanation {
        let mut all = Explanation::default();
        let mut gpus = kernels::Gpus::default();
        for run in runs {
            let replay = Replay::new(run, self.planner.loader, self.folders);
            let mut findings = self.failed_loads(&replay, &mut all.hints);
            findings.extend(self.failed_lookup(&replay));
            findings.extend(self.absent_driver(&replay));
            findings.extend(self.after_loading(&replay, &mut gpus));
            let is_unexplained = self.has_failed && !findings.iter().any(Finding::is_error);
            findings.extend(self.libraries_opened_in_vain(&replay, is_unexplained));
            if self.has_failed {
                all.wrong_copies.extend(self.wrong_copies(&replay));
            }
            for finding in findings {
                if all.findings.iter().all(|it| it.message != finding.message) {
                    all.findings.push(finding);
                }
            }
        }
        all
    }

    /// A failure that the program has survived is a warning, so the command keeps its status.
    fn severity(&self) -> Severity {
        match self.has_failed {
            true => Severity::Error,
            false => Severity::Warning,
        }
    }

    /// Explains the files that exist and did not load.
    fn failed_loads(&self, replay: &Replay<'_, 'f>, hints: &mut Vec<String>) -> Vec<Finding> {
        let mut all = Vec::new();
        for (index, load) in replay.failed_loads() {
            let is_fatal = self.has_failed && replay.is_last(index);
            let Some(graph) = replay.repeat(index) else {
                if is_fatal {
                    all.extend(failures::without_the_file(
                        load,
                        index == 0,
                        self.planner,
                        hints,
                    ));
                }
                continue;
            };
            let mut findings = failures::of_load(load, &graph, replay, self.planner, self.toolkit);
            // Programs try plugins whose libraries may well be absent. A missing symbol is no such
            // choice, and neither is the loss of CUDA itself.
            let is_by_design =
                |it: &Finding| matches!(it.subject, Some(Subject::MissingLibrary(_)));
            let is_optional = !failures::involves_cuda(&graph)
                || failures::lacks_only_add_ons(&graph, self.planner);
            if index > 0 && !is_fatal && is_optional {
                findings.retain(|finding| !is_by_design(finding) && !self.has_failed);
            }
            if findings.is_empty() && is_fatal && index > 0 {
                hints.push(format!(
                    "the loader has refused {}; the program's own message may say why",
                    graph.label(graph.root)
                ));
            }
            Adviser::new(self.planner, &graph, false).advise(&mut findings);
            all.extend(findings.into_iter().map(|it| it.severity(self.severity())));
        }
        all
    }

    /// Explains a function that was missing at its first call, or that dlsym did not find.
    fn failed_lookup(&self, replay: &Replay<'_, 'f>) -> Vec<Finding> {
        let Some(lookup) = &replay.run.last_lookup else {
            return Vec::new();
        };
        let Some(graph) = replay
            .index_of(&lookup.file)
            .and_then(|it| replay.repeat(it))
        else {
            return Vec::new();
        };
        let mut findings = match failures::importer(lookup, &graph, replay) {
            Some(_) if !replay.run.has_exited => {
                failures::of_symbol(lookup, &graph, replay, self.planner, self.toolkit)
            }
            None if self.has_failed => Vec::from_iter(failures::of_dlsym(lookup, &graph, replay)),
            _ => Vec::new(),
        };
        Adviser::new(self.planner, &graph, false).advise(&mut findings);
        findings
            .into_iter()
            .map(|it| it.severity(self.severity()))
            .collect()
    }

    fn absent_driver(&self, replay: &Replay) -> Option<Finding> {
        let all = replay.names_not_found();
        let (index, _) = all
            .filter(|(_, name)| names::stem(name) == b"cuda")
            .last()?;
        let finding = driver::absent(&shown(&replay.run.program));
        Some(match self.has_failed && replay.is_last(index) {
            true => finding,
            false => finding.severity(Severity::Warning),
        })
    }

    /// Reports NVIDIA's libraries that the program has opened by name and not found. The last of
    /// them count as the cause if the command has failed and `is_unexplained` so far.
    fn libraries_opened_in_vain(
        &self,
        replay: &Replay<'_, 'f>,
        is_unexplained: bool,
    ) -> Option<Finding> {
        let opener = |index: usize| &replay.run.loads[index].requests[0].by;
        let is_by_ctypes = |index| file_name(opener(index)).starts_with(b"_ctypes");
        let is_fatal = |index| is_unexplained && replay.is_last(index);
        let matters = |&(index, name): &(usize, &[u8])| {
            // NVIDIA's libraries probe for optional ones, and Python packages do so while they load.
            let is_probing = names::is_toolkit_library(file_name(opener(index)))
                || (is_by_ctypes(index) && !replay.is_last(index));
            let is_wanted = |part: &Part| {
                is_fatal(index) || part.name == "cudart" || !(is_probing || part.is_add_on())
            };
            Part::with_file(name).is_some_and(is_wanted)
        };
        let mut wanted = Vec::from_iter(replay.names_not_found().filter(matters));
        let &(index, _) = wanted.last()?;
        let mut graph = replay.around(index, opener(index));
        let mut user = opener(index);
        if is_by_ctypes(index) {
            // The package that has called ctypes is unknown, but its environment has the wheels.
            graph.root = graph.nodes.iter().rposition(is_in_package).unwrap_or(0);
            user = &replay.run.program;
        }
        // A program may try several versions of a library, and needs only one. The best is the
        // version that its package is made for, then one that this machine has, and then the first
        // that is spelled as a SONAME.
        let adviser = Adviser::new(self.planner, &graph, false);
        let is_absent = |name| self.planner.copies(&graph, name).is_empty();
        wanted.sort_by_cached_key(|&(_, name)| {
            (
                names::stem(name),
                name.ends_with(b".so"),
                !adviser.is_offered_by_package(name),
                is_absent(name),
                !is_soname(name),
            )
        });
        wanted.dedup_by_key(|(_, name)| names::stem(name));
        let names = Vec::from_iter(wanted.iter().map(|&(_, name)| name));
        let message = format!(
            "{} opens {}, which the loader does not find",
            shown(user),
            list(names.iter().map(|name| shown(os(name))))
        );
        let help = adviser.for_opened_libraries(&names);
        let finding = Finding::error(Kind::LibraryNotFound, message).help(help);
        Some(match is_fatal(index) {
            true => finding,
            false => finding.severity(Severity::Warning),
        })
    }

    /// Returns remarks on NVIDIA's libraries in a Python process. A wrong version often loads, and
    /// fails only when it is used, as with torch's "cuDNN version incompatibility".
    fn wrong_copies(&self, replay: &Replay<'_, 'f>) -> Vec<String> {
        if !replay.run.loads.iter().any(kernels::uses_toolkit) {
            return Vec::new();
        }
        let mut graph = replay.all_files();
        let Some(root) = graph.nodes.iter().position(is_in_package) else {
            return Vec::new();
        };
        graph.root = root;
        Adviser::new(self.planner, &graph, false).on_wrong_copies()
    }

    /// Judges the driver, the runtimes and the kernels of a process that has used CUDA.
    fn after_loading(&self, replay: &Replay<'_, 'f>, gpus: &mut kernels::Gpus) -> Vec<Finding> {
        let Some(driver) = kernels::driver_in_use(replay) else {
            return Vec::new();
        };
        let mut graph = replay.all_files();
        if let Some(stub) = loading::stub(&graph) {
            let mut findings = vec![stub.severity(Severity::Error)];
            Adviser::new(self.planner, &graph, false).advise(&mut findings);
            return findings;
        }
        let mut findings = Vec::from_iter(versions::two_runtimes(&graph));
        for (index, mut finding) in gpus.judge(driver, &graph, self.named_files) {
            // A library's kernels may never have been launched.
            if index > 0 || !finding.is_error() {
                finding.severity = self.severity();
            }
            graph.root = index;
            Adviser::new(self.planner, &graph, false).advise(std::slice::from_mut(&mut finding));
            findings.push(finding);
        }
        findings
    }
}

/// Whether the file belongs to a Python package other than NVIDIA's wheels.
fn is_in_package(node: &Node) -> bool {
    site_of(&node.origin).is_some() && !names::is_cuda_library(file_name(&node.path))
}

/// Whether `name` is spelled as a SONAME, unlike the full name libcudnn.so.9.1.0.
fn is_soname(name: &[u8]) -> bool {
    name.iter().filter(|&&byte| byte == b'.').count() <= 2 || names::cudart_major(name).is_some()
}
