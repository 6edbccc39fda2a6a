//! What an attempt at a link has shown, beyond what was foreseen. The output decides, since the
//! model of the linker can be wrong.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::files::Files;
use super::survey::{Survey, is_cuda_symbol};
use crate::args::linker::Linkage;
use crate::binary::{self, Linked, REGISTER_PREFIX};
use crate::inspect::homes::Needed;
use crate::inspect::{Input, Selected, tentative};
use crate::loader::{Edge, Graph};
use crate::paths::same_file;
use crate::text::{file_name, joined, os};
use crate::toolchain::Toolchain;
use crate::toolkit::names;

type Symbol = &'static [u8];

#[derive(Clone, Default)]
pub struct Evidence {
    pub has_failed: bool,
    pub has_failed_in_device_link: bool,
    pub is_shared: bool,
    /// The line leaves symbols undefined on purpose.
    pub is_forgiving: bool,
    /// The result holds CUDA, although the survey saw none.
    pub has_unforeseen_cuda: bool,
    pub undefined: Vec<Symbol>,
    pub modules: Vec<Selected>,
    /// A symbol is undefined although one of the line's own libraries defines it.
    pub has_late_symbol: bool,
    /// The driver's libraries whose functions are missing, as names for `-l`.
    pub drivers: Vec<&'static str>,
    /// Libraries that the output names and that the loader does not find as it should.
    pub libraries: Vec<Needed>,
    /// The output names a C++ runtime that cudald added, and uses nothing of it.
    pub has_needless_cxx_runtime: bool,
    /// Several C sources of a CUDA link define one variable, as was allowed before gcc 10.
    pub has_tentative_variables: bool,
}

pub struct Witness<'a> {
    pub files: &'a Files<'a>,
    pub survey: &'a Survey,
    pub toolchain: &'a Toolchain<'a>,
}

impl Witness<'_> {
    fn start(&self) -> Evidence {
        Evidence {
            is_shared: self.files.link.is_shared,
            is_forgiving: self.files.link.leaves_undefined,
            ..Evidence::default()
        }
    }

    /// `forgiven` is the result of the same link with its undefined symbols forgiven.
    pub fn after_failure(&self, forgiven: Option<&Linked<'static>>) -> Evidence {
        let mut evidence = Evidence {
            has_failed: true,
            has_tentative_variables: self.survey.is_cuda
                && !tentative::find(&self.survey.resolution).is_empty(),
            ..self.start()
        };
        if let Some(file) = forgiven {
            let required = file.all_symbols().filter(|symbol| symbol.is_required());
            let undefined = required
                .map(|symbol| symbol.name)
                .filter(|name| !name.contains(&b'@'));
            self.read_result(&mut evidence, file, undefined.collect());
        }
        let foreseen = self.survey.resolution.undefined().map(|(name, _)| name);
        let all = foreseen.chain(evidence.undefined.iter().copied());
        let mut drivers: Vec<_> = all.filter_map(names::driver_library_for).collect();
        drivers.sort_unstable();
        drivers.dedup();
        Evidence {
            drivers,
            ..evidence
        }
    }

    pub fn after_success(&self, graph: &Graph) -> Evidence {
        let mut evidence = self.start();
        let Some(file) = &graph.nodes[0].file else {
            return evidence;
        };
        // A second link would find the pipe empty.
        if self.files.link.reads_pipe {
            return evidence;
        }
        let may_be_incomplete = evidence.is_shared || evidence.is_forgiving;
        let undefined = if may_be_incomplete {
            self.left_undefined(graph)
        } else {
            Vec::new()
        };
        let is_own = |input: &&Input| !input.is_toolkit_library();
        let libraries = || self.files.inputs.files.iter().filter(is_own);
        evidence.has_late_symbol = undefined
            .iter()
            .any(|name| libraries().any(|input| input.defines(name)));
        self.read_result(&mut evidence, file, undefined);
        if self.survey.is_cuda {
            let foreseen: FxHashSet<_> = self.survey.needed.iter().map(|one| one.name).collect();
            let edges = graph
                .edges
                .iter()
                .filter(|edge| edge.from == 0 && !foreseen.contains(edge.name));
            evidence.libraries = edges
                .filter_map(|edge| self.misplaced(graph, edge))
                .collect();
        }
        evidence.has_needless_cxx_runtime = self.has_needless_cxx_runtime(file);
        evidence
    }

    fn read_result(
        &self,
        evidence: &mut Evidence,
        file: &Linked<'static>,
        mut undefined: Vec<Symbol>,
    ) {
        let resolution = &self.survey.resolution;
        evidence.has_unforeseen_cuda =
            !self.survey.is_cuda
                && (file.device().is_present()
                    || file.needs.libraries.iter().any(|name| {
                        names::is_toolkit_library(name) || names::is_driver_soname(name)
                    })
                    || undefined
                        .iter()
                        .any(|name| is_cuda_symbol(name, self.toolchain)));
        undefined.retain(|name| resolution.referrer(name).is_none());
        let ids: Vec<_> = undefined
            .iter()
            .filter_map(|name| name.strip_prefix(REGISTER_PREFIX))
            .collect();
        if !ids.is_empty() {
            let uncovered = file
                .device()
                .modules()
                .into_iter()
                .filter(|module| ids.contains(&module.id) && !module.is_cudadevrt());
            evidence.modules = uncovered
                .map(|module| Selected::inside(binary::source_of_module(module.id), module))
                .collect();
        }
        evidence.undefined = undefined;
    }

    fn linked_against(&self, name: &[u8]) -> Option<&Input> {
        self.survey.resolution.inputs.iter().find(|input| {
            input
                .shared()
                .is_some_and(|library| library.soname.unwrap_or(file_name(&input.path)) == name)
        })
    }

    /// The symbols that no library which the output names has, whether or not the loader can find
    /// that library yet.
    fn left_undefined(&self, graph: &Graph) -> Vec<Symbol> {
        let names = graph.nodes[0].needs.libraries.iter();
        let named: Vec<_> = names
            .filter_map(|name| self.linked_against(file_name(Path::new(os(name)))))
            .collect();
        let unbound = graph
            .unbound(0)
            .into_iter()
            .filter(|import| import.version.is_none());
        unbound
            .map(|import| import.name)
            .filter(|name| !named.iter().any(|library| library.defines(name)))
            .collect()
    }

    fn misplaced(&self, graph: &Graph, edge: &Edge) -> Option<Needed> {
        let (name, found) = (edge.name, edge.to.map(|index| &graph.nodes[index]));
        let is_on_the_line = |input: &&Input| input.request.is_some();
        let mut linked = self
            .linked_against(name)
            .filter(is_on_the_line)
            .map(|input| input.path.clone());
        // Asking costs a process. The system often has another MPI of the same name.
        if linked.is_none() && (found.is_none() || self.files.compiler.is_for_mpi()) {
            linked = self.files.added_by_wrapper(os(name));
        }
        if let Some(path) = linked {
            let is_right = found.is_some_and(|node| same_file(&node.path, &path));
            return (!is_right).then_some(Needed { name, path });
        }
        // One of the compiler's own libraries. The system's copy will do, unless it is too old.
        let versions = graph.nodes[0]
            .file
            .iter()
            .flat_map(|file| &file.needed_versions);
        let mut versions = versions.filter(|version| version.library == name);
        let found = found.and_then(|node| node.file.as_ref());
        if found.is_some_and(|file| versions.all(|version| file.defines_version(version.name))) {
            return None;
        }
        let path = self
            .files
            .finder
            .find(&joined(":", os(name)), Linkage::PreferShared)?;
        Some(Needed { name, path })
    }

    /// The linker may have dropped the code that needed it, and gcc's link is then complete.
    fn has_needless_cxx_runtime(&self, output: &Linked) -> bool {
        let added = &self.survey.cxx_runtime;
        let is_named = |input: &Input| {
            input
                .shared()
                .and_then(|library| library.soname)
                .is_some_and(|name| output.needs.libraries.contains(&name))
        };
        let only_added_have = |name: &[u8]| {
            added.iter().any(|input| input.defines(name))
                && self.files.implicit.provider(name).is_none()
                && !self
                    .files
                    .inputs
                    .files
                    .iter()
                    .any(|input| input.defines(name))
        };
        let is_on_the_line = |one: &&Input| {
            self.files
                .inputs
                .files
                .iter()
                .any(|input| same_file(&input.path, &one.path))
        };
        added
            .iter()
            .filter(|one| !is_on_the_line(one))
            .any(is_named)
            && !output.imports().any(|import| only_added_have(import.name))
    }
}
