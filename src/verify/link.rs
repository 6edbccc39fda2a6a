//! The checks that follow a link.

mod inputs;

use std::path::{Path, PathBuf};

use super::loading::{self, Check};
use super::nearby;
use super::symbols::{self, Need, Question};
use super::twins::is_fortran_object;
use super::{
    Missing, device_link_objects, duplicates, extension, mangling, objects, parts, versions,
};
use crate::args::linker::{LinkLine, Name};
use crate::binary::{self, REGISTER_PREFIX, WRAPPER_PREFIX};
use crate::diagnostic::{Finding, Kind, Severity};
use crate::exec::Outcome;
use crate::inspect::compiled::messages_of;
use crate::inspect::{Finder, Implicit, Input, Referrer, Resolution};
use crate::loader::{self, Graph, Loader};
use crate::paths::{folder_of, resolved, same_file};
use crate::python::Torch;
use crate::text::{file_name, shown};
use crate::toolkit::{Toolkit, names};
use inputs::LinkInputs;

/// Enough to find the cause; a link that lacks a whole library can have many thousands.
const MOST_SYMBOLS: usize = 200;

pub struct Facts<'a> {
    pub link: &'a LinkLine,
    /// The requests for `-l` that the linker got, and that nothing satisfies.
    pub not_found: Vec<usize>,
    pub resolution: &'a Resolution,
    pub finder: &'a Finder<'a>,
    pub implicit: &'a Implicit<'a>,
    pub loader: &'a Loader,
    pub output: &'a Path,
    pub is_cuda: bool,
    pub leaves_device_link: bool,
    /// The output is not meant to find its libraries where it lies: run paths are off, or lead to
    /// where a wheel is installed.
    pub omits_run_paths: bool,
    /// The line has clang link its own device code.
    pub links_clangs_code: bool,
    pub toolkit: Option<&'a Toolkit>,
}

fn as_warnings(findings: Vec<Finding>) -> Vec<Finding> {
    findings
        .into_iter()
        .map(|finding| finding.severity(Severity::Warning))
        .collect()
}

/// `graph` is the output loaded without LD_LIBRARY_PATH.
pub fn after_success(facts: &Facts, graph: &Graph) -> Vec<Finding> {
    let findings = about_output(facts, graph);
    let Some(file) = binary::take_file_too_large() else {
        return findings;
    };
    let message = format!(
        "{} was not verified: there is not enough memory to read {}",
        shown(facts.output),
        shown(file)
    );
    vec![
        Finding::warning(Kind::NotVerified, message).help("raise the limit that `ulimit -v` shows"),
    ]
}

fn about_output(facts: &Facts, graph: &Graph) -> Vec<Finding> {
    let libraries = facts.resolution.inputs.iter().filter_map(|input| {
        Some((
            input
                .shared()?
                .soname
                .unwrap_or_else(|| file_name(&input.path).to_vec().leak()),
            input.path.clone(),
        ))
    });
    let linked_against: Vec<_> = libraries.collect();
    let check = Check {
        loader: facts.loader,
        linked_against: &linked_against,
        toolkit: facts.toolkit,
        is_thorough: false,
    };
    // A library that needs torch's counts on `import torch` having loaded them.
    let follows_torch =
        facts.link.is_shared && graph.missing().any(|edge| Torch::is_library(edge.name));
    let as_if_found = if facts.omits_run_paths {
        Some(facts.with_libraries_found(graph, &linked_against))
    } else if follows_torch {
        let mut torchs = linked_against.clone();
        torchs.retain(|(name, _)| Torch::is_library(name));
        Some(facts.with_libraries_found(graph, &torchs))
    } else {
        None
    };
    let graph = as_if_found.as_ref().unwrap_or(graph);
    let mut problems = check.problems(graph);

    let library_path = loader::library_path_from_environment();
    if !library_path.is_empty() && as_if_found.is_none() && facts.loader.system.is_this_machine() {
        let with = facts.loader.load(graph.nodes[0].clone(), &library_path);
        let with_problems = check.problems(&with);
        if problems.stops_loading() && !with_problems.stops_loading() {
            problems = with_problems;
            problems
                .findings
                .push(loading::needs_library_path(&with, graph));
        } else if !problems.stops_loading() {
            let is_new = |finding: &Finding| {
                problems
                    .findings
                    .iter()
                    .all(|known| known.kind != finding.kind)
            };
            let worse = as_warnings(with_problems.findings.into_iter().filter(is_new).collect());
            problems.findings.extend(worse);
        }
    }
    // libtool's outputs find each other, and their own dependencies, only once they are installed.
    if folder_of(facts.output).ends_with(".libs") && !facts.is_cuda {
        problems
            .findings
            .retain(|finding| finding.kind != Kind::LibraryNotFound);
    }
    if !facts.is_cuda {
        problems
            .findings
            .retain(|finding| ![Kind::DriverStub, Kind::MixedCudart].contains(&finding.kind));
        return as_warnings(problems.findings);
    }
    let left_for_later = |name: &[u8]| {
        facts.leaves_device_link
            && facts.link.is_shared
            && (name.starts_with(REGISTER_PREFIX) || name.starts_with(WRAPPER_PREFIX))
    };
    let unbound = problems
        .unbound
        .into_iter()
        .filter(|(_, missing)| !facts.link.leaves_undefined && !left_for_later(missing.name));
    let missing: Vec<_> = unbound
        .map(|(node, missing)| {
            if node == 0 {
                facts.missing(missing.name).unwrap_or(missing)
            } else {
                missing
            }
        })
        .collect();
    [
        problems.findings,
        facts.left_undefined(missing, graph),
        facts.about_device_code(),
    ]
    .concat()
}

/// The linker's text serves only to confirm: a cause is named if the linker has named its symbol or
/// file too.
pub fn after_failure(facts: &Facts, outcome: &Outcome) -> Vec<Finding> {
    if !facts.not_found.is_empty() {
        let folders = [&facts.link.library_dirs[..], facts.finder.compiler_dirs()].concat();
        let names = facts
            .not_found
            .iter()
            .map(|&index| &facts.link.requests[index].name);
        let explain = |name: &Name| {
            let Name::Library(name) = name else {
                return None;
            };
            nearby::misnamed_library(name, &folders)
                .or_else(|| parts::missing_library(name, facts.toolkit?))
        };
        return names.filter_map(explain).collect();
    }
    let resolution = facts.resolution;
    let is_reported = |name: &[u8]| outcome.says(mangling::identifier(name));
    let undefined = resolution
        .undefined()
        .map(|(name, _)| name)
        .filter(|name| facts.implicit.provider(name).is_none());
    let missing: Vec<_> = undefined
        .take(10 * MOST_SYMBOLS)
        .filter(|name| is_reported(name))
        .take(MOST_SYMBOLS)
        .filter_map(|name| facts.missing(name))
        .collect();
    let mut findings = facts.explain(&missing, Need::Linking, Severity::Error);

    // The link that failed did not get the late libraries again.
    let early = resolution
        .late_symbols
        .iter()
        .filter(|name| outcome.says(mangling::identifier(name)) && missing.is_empty())
        .find_map(|&name| {
            let library = resolution
                .late
                .iter()
                .map(|&index| &resolution.inputs[index])
                .find(|input| input.defines(name) && !input.is_toolkit_library())?;
            Some(nearby::too_early(
                &Missing {
                    name,
                    by: String::new(),
                    by_fortran: false,
                },
                &library.path,
            ))
        });
    findings.extend(early);
    findings.extend(duplicates::on_host(resolution, &messages_of(outcome)));
    let signs = ["R_X86_64_", "R_AARCH64_", "-fPI"];
    let suspects = match signs.iter().any(|text| outcome.says(text)) {
        true => &resolution.objects[..],
        false => &[],
    };
    for used in suspects {
        let name = used
            .member
            .map_or(file_name(&resolution.inputs[used.input].path), |member| {
                member.name
            });
        findings.extend(
            outcome
                .says(name)
                .then(|| {
                    objects::not_position_independent(
                        &used.object,
                        &resolution.label(used),
                        facts.link.is_shared,
                    )
                })
                .flatten(),
        );
    }
    findings.extend(facts.about_device_code());
    findings
}

impl Facts<'_> {
    /// The output as it loads once the libraries of its link are within reach.
    fn with_libraries_found(&self, graph: &Graph, linked: &[(&[u8], PathBuf)]) -> Graph {
        let systems = self.loader.system.default_folders();
        let mut folders: Vec<_> = linked
            .iter()
            .map(|(_, path)| folder_of(&resolved(path)).to_owned())
            .filter(|folder| !folder.ends_with("stubs"))
            .filter(|folder| !systems.iter().any(|system| same_file(system, folder)))
            .collect();
        folders.extend(self.toolkit.iter().flat_map(|one| one.library_dirs.clone()));
        folders.extend(loader::library_path_from_environment());
        self.loader.load(graph.nodes[0].clone(), &folders)
    }

    fn missing(&self, name: &'static [u8]) -> Option<Missing> {
        let resolution = self.resolution;
        let (by, by_fortran) = match resolution.referrer(name)? {
            Referrer::Object(index) => {
                let used = &resolution.objects[index as usize];
                (resolution.label(used), is_fortran_object(&used.object))
            }
            Referrer::Library(index) => (shown(&resolution.inputs[index as usize].path), false),
            Referrer::Line => (shown(self.output), false),
        };
        Some(Missing {
            name,
            by,
            by_fortran,
        })
    }

    /// For an output that linked. A plugin may leave symbols to its host, and an extension to a
    /// library that is loaded with RTLD_GLOBAL, so only CUDA's own are errors.
    fn left_undefined(&self, mut missing: Vec<Missing>, graph: &Graph) -> Vec<Finding> {
        let output = graph.nodes[graph.root].file.as_ref();
        if !output.is_some_and(|file| {
            extension::is_extension(self.output, file) || extension::registers_operators(file)
        }) {
            return self.explain(&missing, Need::Unknown, Severity::Warning);
        }
        extension::take_pythons(&mut missing, graph, self.loader);
        self.explain(&missing, Need::Loading, Severity::Warning)
    }

    fn explain(&self, missing: &[Missing], need: Need, severity: Severity) -> Vec<Finding> {
        let files = LinkInputs::new(self, need);
        let question = Question {
            missing,
            files: &files,
            toolkit: self.toolkit,
            need,
            severity,
        };
        symbols::explain(&question).findings
    }

    fn about_device_code(&self) -> Vec<Finding> {
        let resolution = self.resolution;
        let mut findings = device_link_objects::findings(resolution);
        findings.extend(resolution.objects.iter().filter_map(|used| {
            objects::emptied_by_host_lto(&used.object, || resolution.label(used))
        }));
        if !self.links_clangs_code {
            findings.extend(resolution.objects.iter().filter_map(|used| {
                objects::with_clangs_device_code(&used.object, || resolution.label(used))
            }));
        }
        let runtime = resolution
            .inputs
            .iter()
            .find(|input| names::stem(file_name(&input.path)) == b"cudart")
            .and_then(|runtime| {
                let of_toolkit = || {
                    self.toolkit.filter(|toolkit| {
                        toolkit
                            .library_dirs
                            .iter()
                            .any(|folder| resolved(&runtime.path).starts_with(folder))
                    })
                };
                let major = runtime.shared().map_or_else(
                    || Some(of_toolkit()?.version()?.major),
                    |library| names::cudart_major(library.soname?),
                )?;
                Some((shown(&runtime.path), major))
            });
        if let Some((runtime, major)) = runtime {
            let is_users = |input: &Input| input.request.is_some() && !input.is_toolkit_library();
            let objects = resolution.objects.iter().filter(|used| {
                used.object.device.is_present() && is_users(&resolution.inputs[used.input])
            });
            let code = objects.filter_map(|used| {
                Some((
                    resolution.label(used),
                    versions::toolkit_of(&used.object.device)?,
                ))
            });
            findings.extend(versions::code_against_runtime(code, &runtime, major));
        }
        findings
    }
}
