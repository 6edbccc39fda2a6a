//! The checks that follow a link.

mod facts;
mod inputs;
mod shadowed_libraries;
mod string_symbols;

use std::path::{Path, PathBuf};

use super::forgotten_inputs;
use super::loading::{self, Check, Problems};
use super::missing::Missing;
use super::similar_symbols::is_fortran_object;
use super::undefined_symbols::{self, Need, UndefinedSymbols};
use super::{device_link_objects, duplicates, extension, mangling, objects, parts, versions};
use crate::args::linker::Name;
use crate::binary::{self, REGISTER_PREFIX, WRAPPER_PREFIX};
use crate::diagnostic::{Finding, Kind, Severity};
use crate::exec::Outcome;
use crate::inspect::messages::without_colours;
use crate::inspect::{Referrer, Resolution};
use crate::loader::{self, Graph};
use crate::paths::{folder_of, resolved};
use crate::python::Torch;
use crate::text::{file_name, joined, shown};
use crate::toolkit::names;
pub use facts::Facts;

/// A link that lacks a whole library can have thousands of undefined symbols, and this many are
/// enough to find the cause.
const MOST_SYMBOLS: usize = 200;

fn as_warning(finding: Finding) -> Finding {
    finding.severity(Severity::Warning)
}

impl Facts<'_> {
    /// Checks a link that has succeeded. `graph` is its output, loaded without LD_LIBRARY_PATH.
    pub fn after_success(&self, graph: &Graph<'static>) -> Vec<Finding> {
        let mut findings = self.about_output(graph);
        findings.extend(super::choices::mixed(self.resolution));
        let Some(file) = binary::take_file_too_large() else {
            return findings;
        };
        let (output, file) = (shown(self.output), shown(file));
        let message =
            format!("{output} was not verified: there is not enough memory to read {file}");
        let help = "raise the limit that `ulimit -v` shows";
        vec![Finding::warning(Kind::NotVerified, message).help(help)]
    }

    fn about_output(&self, graph: &Graph<'static>) -> Vec<Finding> {
        let Problems {
            mut findings,
            unbound,
        } = self.loading_problems(graph);
        if !self.is_cuda {
            // libtool's outputs find their libraries only once they are installed.
            let is_uninstalled = folder_of(self.output).ends_with(".libs");
            findings.retain(|finding| match finding.kind {
                Kind::DriverStub | Kind::MixedCudart => false,
                Kind::LibraryNotFound => !is_uninstalled,
                _ => true,
            });
            return findings.into_iter().map(as_warning).collect();
        }
        let mut missing = Vec::new();
        for (node, one) in unbound {
            if !self.is_left_on_purpose(one.name) {
                // For a symbol of the output itself, the link's inputs tell which object needs it.
                missing.push(self.missing(one.name).filter(|_| node == 0).unwrap_or(one));
            }
        }
        findings.extend(self.left_undefined(missing, graph));
        findings.extend(self.about_device_code());
        findings.extend(string_symbols::in_another_file(self.resolution, graph));
        findings.extend(shadowed_libraries::findings(self, graph, &findings));
        findings
    }

    fn is_left_on_purpose(&self, symbol: &[u8]) -> bool {
        let is_modules = symbol.starts_with(REGISTER_PREFIX) || symbol.starts_with(WRAPPER_PREFIX);
        self.link.leaves_undefined || (is_modules && self.leaves_device_link && self.link.is_shared)
    }

    fn loading_problems(&self, graph: &Graph<'static>) -> Problems<'static> {
        let inputs = self.resolution.inputs.iter();
        let linked = Vec::from_iter(inputs.filter_map(|it| Some((it.needed_as()?, &*it.path))));
        let check = Check {
            loader: self.loader,
            linked_against: &linked,
            toolkit: self.toolkit,
            libraries: None,
        };
        // A library that needs torch's counts on `import torch` having loaded them.
        let follows_torch =
            self.link.is_shared && graph.missing().any(|edge| Torch::is_library(edge.name));
        if self.omits_run_paths || follows_torch {
            let mut found = linked.clone();
            found.retain(|(name, _)| self.omits_run_paths || Torch::is_library(name));
            return check.problems(&self.with_libraries_found(graph, &found));
        }
        let mut problems = check.problems(graph);
        let library_path = loader::library_path_from_environment();
        if library_path.is_empty() || !self.loader.system.is_this_machine() {
            return problems;
        }
        let with = self.loader.load(graph.nodes[0].clone(), &library_path);
        let mut with_path = check.problems(&with);
        if !problems.stops_loading() {
            let known = &mut problems.findings;
            with_path
                .findings
                .retain(|new| known.iter().all(|it| it.kind != new.kind));
            known.extend(with_path.findings.into_iter().map(as_warning));
        } else if !with_path.stops_loading() {
            problems = with_path;
            problems
                .findings
                .push(loading::needs_library_path(&with, graph));
        }
        problems
    }

    /// Explains a link that has failed. The linker's messages only confirm a cause: it is reported
    /// if the linker has named its symbol or file too.
    pub fn after_failure(&self, outcome: &Outcome) -> Vec<Finding> {
        let foreign = self.foreign_inputs(outcome);
        if !foreign.is_empty() {
            return foreign;
        }
        if !self.not_found.is_empty() {
            let folders = [&self.link.library_dirs[..], self.finder.compiler_dirs()].concat();
            let explain = |&request: &usize| {
                let name = self.link.requests[request].name.library()?;
                forgotten_inputs::misnamed_library(name, &folders)
                    .or_else(|| parts::missing_library(name, self.toolkit?))
            };
            return self.not_found.iter().filter_map(explain).collect();
        }
        let resolution = self.resolution;
        let is_reported = |name: &&[u8]| outcome.says(mangling::identifier(name));
        let missing: Vec<_> = (resolution.undefined().map(|(name, _)| name))
            .filter(|name| self.finder.implicit_provider(name).is_none())
            .take(10 * MOST_SYMBOLS)
            .filter(is_reported)
            .take(MOST_SYMBOLS)
            .filter_map(|name| self.missing(name))
            .collect();
        let mut findings = self.explain(&missing, Need::Linking, Severity::Error);
        super::choices::name_the_release(&mut findings, resolution);
        if missing.is_empty() {
            let mut late = resolution.late_symbols.iter().copied().filter(is_reported);
            findings.extend(late.find_map(|name| self.library_too_early(name)));
        }
        findings.extend(duplicates::on_host(
            resolution,
            &without_colours(&outcome.stderr),
        ));
        if ["R_X86_64_", "R_AARCH64_", "-fPI"]
            .iter()
            .any(|it| outcome.says(it))
        {
            for used in &resolution.objects {
                let file = file_name(&resolution.inputs[used.input].path);
                if outcome.says(used.member.map_or(file, |member| member.name)) {
                    let (label, is_shared) = (resolution.label(used), self.link.is_shared);
                    findings.extend(objects::not_position_independent(
                        &used.object,
                        &label,
                        is_shared,
                    ));
                }
            }
        }
        findings.extend(self.about_device_code());
        findings
    }

    /// Reports the files for another system that the linker has complained of.
    fn foreign_inputs(&self, outcome: &Outcome) -> Vec<Finding> {
        let mut files = Vec::new();
        for (index, request) in self.link.requests.iter().enumerate() {
            match &request.name {
                Name::Path(path) => files.push(path.clone()),
                Name::Library(name) => {
                    let is_missed = self.not_found.contains(&index);
                    for folder in &self.link.library_dirs {
                        let file = |end| folder.join(joined(joined("lib", name), end));
                        files.extend(is_missed.then(|| file(".so")));
                        files.push(file(".a"));
                    }
                }
            }
        }
        files.retain(|file| file.is_file() && outcome.says(file_name(file)));
        let finding = |file: &PathBuf| objects::for_another_system(file, self.finder.machine());
        files.iter().filter_map(finding).collect()
    }

    /// Reports a library that stands before its users, in a link where cudald has not repeated it.
    fn library_too_early(&self, symbol: &[u8]) -> Option<Finding> {
        let mut late = self.resolution.late_inputs();
        let library = late.find(|input| input.defines(symbol) && !input.is_toolkit_library())?;
        Some(forgotten_inputs::too_early(symbol, &library.path))
    }

    /// Returns the output as it would load if the libraries of its link were within the loader's
    /// reach.
    fn with_libraries_found(
        &self,
        graph: &Graph<'static>,
        linked: &[(&[u8], &Path)],
    ) -> Graph<'static> {
        let folder = |(_, path): &(_, &Path)| folder_of(&resolved(path)).to_owned();
        let is_real = |(_, path): &&(_, &Path)| !crate::toolkit::stub::is_for_linking_only(path);
        let mut folders: Vec<_> = linked.iter().filter(is_real).map(folder).collect();
        folders.retain(|folder| !self.is_system_folder(folder));
        folders.extend(self.toolkit.iter().flat_map(|one| one.library_dirs.clone()));
        folders.extend(loader::library_path_from_environment());
        self.loader.load(graph.nodes[0].clone(), &folders)
    }

    fn missing<'n>(&self, name: &'n [u8]) -> Option<Missing<'n>> {
        let resolution = self.resolution;
        let (by, by_fortran) = match resolution.referrer(name)? {
            Referrer::Object(index) => {
                let used = &resolution.objects[index as usize];
                (resolution.label(used), is_fortran_object(&used.object))
            }
            Referrer::Library(index) => (resolution.inputs[index as usize].label(), false),
            Referrer::Line => (shown(self.output), false),
        };
        Some(Missing {
            name,
            by,
            by_fortran,
        })
    }

    /// Explains the undefined symbols of an output that has linked. A plugin may leave symbols to
    /// its host, and an extension to a library that is loaded with RTLD_GLOBAL, so only CUDA's own
    /// symbols are errors.
    fn left_undefined(&self, mut missing: Vec<Missing>, graph: &Graph) -> Vec<Finding> {
        if !graph.root_node().file.as_ref().is_some_and(|file| {
            extension::is_extension(self.output, file) || extension::registers_operators(file)
        }) {
            return self.explain(&missing, Need::Unknown, Severity::Warning);
        }
        extension::take_pythons(&mut missing, graph, self.loader);
        self.explain(&missing, Need::Loading, Severity::Warning)
    }

    fn explain(&self, missing: &[Missing], need: Need, severity: Severity) -> Vec<Finding> {
        let undefined = UndefinedSymbols {
            missing,
            files: self,
            toolkit: self.toolkit,
            need,
            severity,
        };
        undefined_symbols::explain(&undefined).findings
    }

    fn about_device_code(&self) -> Vec<Finding> {
        let resolution = self.resolution;
        let mut findings = device_link_objects::findings(resolution);
        for used in &resolution.objects {
            let label = || resolution.label(used);
            findings.extend(objects::emptied_by_host_lto(&used.object, label));
            if !self.links_clangs_code {
                findings.extend(objects::with_clangs_device_code(&used.object, label));
            }
        }
        findings.extend(string_symbols::out_of_reach(resolution));
        findings.extend(self.code_against_runtime());
        findings
    }

    fn code_against_runtime(&self) -> Option<Finding> {
        let Resolution {
            inputs, objects, ..
        } = self.resolution;
        let runtime = inputs
            .iter()
            .find(|it| names::stem(file_name(&it.path)) == b"cudart")?;
        let major = match runtime.shared() {
            Some(library) => names::cudart_major(library.soname?)?,
            // A static runtime does not state its version, which is known only if it lies in this toolkit.
            None => {
                let (toolkit, path) = (self.toolkit?, resolved(&runtime.path));
                toolkit
                    .library_dirs
                    .iter()
                    .find(|it| path.starts_with(it))?;
                toolkit.version()?.major
            }
        };
        let code = objects
            .iter()
            .filter(|it| it.object.device.is_present() && inputs[it.input].is_users());
        let made_by = code.filter_map(|used| {
            let version = versions::toolkit_of(&used.object.device)?;
            Some((self.resolution.label(used), version))
        });
        versions::code_against_runtime(made_by, &runtime.label(), major)
    }
}
