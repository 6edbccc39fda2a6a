//! Gathers what an attempt at a link has shown beyond what the survey foresaw. The real output decides,
//! because cudald's model of the linker can be wrong.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::files::Files;
use super::survey::{Survey, is_cuda_symbol};
use crate::args::linker::Linkage;
use crate::binary::{self, Linked, REGISTER_PREFIX};
use crate::inspect::rpath::Needed;
use crate::inspect::{Input, Selected, tentative};
use crate::loader::{Edge, Graph};
use crate::paths::same_file;
use crate::text::{file_name, joined, os};
use crate::toolkit::names;

type Symbol = &'static [u8];

#[derive(Clone, Default)]
pub struct Evidence {
    pub has_failed: bool,
    pub has_failed_in_device_link: bool,
    pub is_shared: bool,
    /// The line leaves symbols undefined on purpose.
    pub allows_undefined: bool,
    /// The result holds CUDA, although the survey saw none.
    pub has_unforeseen_cuda: bool,
    pub undefined: Vec<Symbol>,
    pub modules: Vec<Selected>,
    /// A symbol is undefined although one of the line's own libraries defines it.
    pub has_late_symbol: bool,
    /// The driver's libraries whose functions are missing, as names for `-l`.
    pub drivers: Vec<&'static str>,
    /// Libraries that the output needs, and that the loader misses or takes from the wrong file.
    pub libraries: Vec<Needed>,
    /// The folders in which the loader finds the libraries that the line's libraries need. The list
    /// is empty unless the linker has missed such a library.
    pub rpath_links: Vec<PathBuf>,
    /// The output names a C++ runtime that cudald added, and uses nothing of it.
    pub has_needless_cxx_runtime: bool,
    /// Several C sources define one variable, as was allowed before gcc 10.
    pub has_tentative_variables: bool,
}

impl Evidence {
    fn new(files: &Files) -> Self {
        Evidence {
            is_shared: files.link.is_shared,
            allows_undefined: files.link.leaves_undefined,
            ..Evidence::default()
        }
    }

    /// Adds the output's undefined symbols and device modules that the survey did not see.
    fn add(&mut self, files: &Files, survey: &Survey, output: &Linked<'static>, all: &[Symbol]) {
        let is_cudas =
            |name: &&[u8]| names::is_toolkit_library(name) || names::is_driver_soname(name);
        self.has_unforeseen_cuda = !survey.is_cuda
            && (output.device().is_present()
                || output.needs.libraries.iter().any(is_cudas)
                || all.iter().any(|name| is_cuda_symbol(name, files.context)));
        let is_unforeseen = |name: &Symbol| survey.resolution.referrer(name).is_none();
        self.undefined = all.iter().copied().filter(is_unforeseen).collect();
        let undefined = self.undefined.iter();
        let ids = Vec::from_iter(undefined.filter_map(|it| it.strip_prefix(REGISTER_PREFIX)));
        if !ids.is_empty() {
            for module in output
                .device()
                .own_modules()
                .filter(|it| ids.contains(&it.id))
            {
                let label = binary::source_of_module(module.id);
                self.modules.push(Selected::inside(label, module));
            }
        }
    }
}

/// Gathers the evidence of a failed link. `output` comes from the same link with undefined symbols
/// ignored.
pub fn after_failure(files: &Files, survey: &Survey, output: Option<&Linked<'static>>) -> Evidence {
    let mut evidence = Evidence {
        has_failed: true,
        has_tentative_variables: !tentative::find(&survey.resolution).is_empty(),
        ..Evidence::new(files)
    };
    if let Some(output) = output {
        let required = output.all_symbols().filter(|symbol| symbol.is_required());
        let unversioned = required.map(|it| it.name).filter(|it| !it.contains(&b'@'));
        evidence.add(files, survey, output, &Vec::from_iter(unversioned));
    }
    let foreseen = survey.resolution.undefined().map(|(name, _)| name);
    let all = foreseen.chain(evidence.undefined.iter().copied());
    let drivers = BTreeSet::from_iter(all.filter_map(names::driver_library_for));
    evidence.drivers.extend(drivers);
    evidence
}

pub fn after_success(files: &Files, survey: &Survey, graph: &Graph<'static>) -> Evidence {
    let mut evidence = Evidence::new(files);
    // A second link would find the pipe empty.
    let (Some(output), false) = (&graph.nodes[0].file, files.link.reads_pipe) else {
        return evidence;
    };
    let undefined = match evidence.is_shared || evidence.allows_undefined {
        true => left_undefined(survey, graph),
        false => Vec::new(),
    };
    evidence.has_late_symbol = files.inputs.files.iter().any(|input| {
        undefined.iter().any(|name| input.defines(name)) && !input.is_toolkit_library()
    });
    evidence.add(files, survey, output, &undefined);
    if survey.is_cuda {
        let foreseen: FxHashSet<_> = survey.needed.iter().map(|one| one.name).collect();
        let others = graph.edges_from(0).filter(|it| !foreseen.contains(it.name));
        evidence.libraries =
            Vec::from_iter(others.filter_map(|it| misplaced(files, survey, graph, it)));
    }
    evidence.has_needless_cxx_runtime = has_needless_cxx_runtime(files, survey, output);
    evidence
}

fn linked_against<'a>(survey: &'a Survey, name: &[u8]) -> Option<&'a Input> {
    let mut inputs = survey.resolution.inputs.iter();
    inputs.find(|input| input.needed_as() == Some(name))
}

/// Lists the symbols that none of the output's libraries defines, whether or not the loader can
/// find those libraries yet.
fn left_undefined(survey: &Survey, graph: &Graph<'static>) -> Vec<Symbol> {
    let names = graph.nodes[0].needs.libraries.iter();
    let named: Vec<_> = names
        .filter_map(|name| linked_against(survey, file_name(Path::new(os(name)))))
        .collect();
    let mut unbound = graph.unbound(0);
    unbound.retain(|it| it.version.is_none() && !named.iter().any(|one| one.defines(it.name)));
    unbound.iter().map(|import| import.name).collect()
}

/// Returns the file that `edge` should lead to, if the loader takes another file or finds none.
fn misplaced(
    files: &Files,
    survey: &Survey,
    graph: &Graph<'static>,
    edge: &Edge<'static>,
) -> Option<Needed> {
    let (name, found) = (edge.name, graph.target(edge));
    let on_the_line = linked_against(survey, name).filter(|input| input.request.is_some());
    let mut linked = on_the_line.map(|input| input.path.clone());
    // Asking a compiler wrapper for its folders costs a process. So cudald asks only if the library
    // is missing, or if the wrapper is MPI's, since the system often has another MPI under the same
    // name.
    if linked.is_none() && (found.is_none() || files.linker.compiler.is_for_mpi()) {
        linked = files.added_by_wrapper(os(name));
    }
    if let Some(path) = linked {
        let is_right = found.is_some_and(|node| same_file(&node.path, &path));
        return (!is_right).then_some(Needed { name, path });
    }
    // The library is one of the compiler's own. The system's copy will do, unless it is too old.
    let versions = graph.nodes[0].file.as_ref()?.needed_versions.iter();
    let mut versions = versions.filter(|version| version.library == name);
    let found = found.and_then(|node| node.file.as_ref());
    if found.is_some_and(|file| versions.all(|version| file.defines_version(version.name))) {
        return None;
    }
    let path = files
        .finder
        .find(&joined(":", os(name)), Linkage::PreferShared)?;
    Some(Needed { name, path })
}

/// The linker may have discarded the code that needed the runtime. gcc would then have linked the
/// line, so the output must be the same as gcc's.
fn has_needless_cxx_runtime(files: &Files, survey: &Survey, output: &Linked) -> bool {
    let (added, own) = (&survey.cxx_runtime, &files.inputs.files);
    let is_named_only_for_cudald = |one: &Input| {
        one.needed_as()
            .is_some_and(|name| output.needs.libraries.contains(&name))
            && !own.iter().any(|input| same_file(&input.path, &one.path))
    };
    let only_added_have = |name: &[u8]| {
        added.iter().any(|input| input.defines(name))
            && files.finder.implicit_provider(name).is_none()
            && !own.iter().any(|input| input.defines(name))
    };
    added.iter().any(is_named_only_for_cudald)
        && !output.imports().any(|import| only_added_have(import.name))
}
