//! Models the process that a checked file is loaded into: a host program, preloaded libraries, or a
//! Python that has imported torch.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::binary::Needs;
use crate::error::{IoContext, Result};
use crate::loader::{self, Graph, Loader, Node, Via};
use crate::paths::resolved;
use crate::python::{Environment, Torch};

/// What the user has said about the process that loads a file.
#[derive(Clone, Copy, Default)]
pub struct Opener<'a> {
    /// The program that opens the file with dlopen.
    pub host: Option<&'a Path>,
    /// Libraries that are loaded before the file, as with RTLD_GLOBAL.
    pub preload: &'a [PathBuf],
    /// The `python` setting.
    pub python: Option<&'a Path>,
}

pub struct Process<'f> {
    /// The host and the libraries whose symbols serve every file that comes later.
    global: Vec<Node<'f>>,
    /// The libraries that serve only the files which need them by name.
    local: Vec<Node<'f>>,
    has_host: bool,
    pub torch: Option<Torch>,
}

impl<'f> Process<'f> {
    pub fn new(file: &Node<'f>, loader: &Loader<'f>, opener: Opener) -> Result<Self> {
        let open = |path: &Path, role: &str| {
            let file = loader
                .mapped
                .open(path)
                .cannot("check", path)?
                .into_linked();
            let wrong = io::Error::other(format!("{role} must be a program or a shared library"));
            Ok(Node::root(
                path,
                Rc::new(file.ok_or(wrong).cannot("check", path)?),
            ))
        };
        let host = opener.host.map(|host| open(host, "the host"));
        let preloaded = opener.preload.iter();
        let preloaded = preloaded.map(|library| open(library, "a file to preload"));
        let mut process = Process {
            global: host.into_iter().chain(preloaded).collect::<Result<_>>()?,
            local: Vec::new(),
            has_host: opener.host.is_some(),
            torch: None,
        };
        let is_library = file.file.as_ref().is_some_and(|file| !file.is_program);
        if is_library && loader.system.is_this_machine() {
            process.import_torch_for(file, loader, opener.python);
        }
        Ok(process)
    }

    /// A library that needs torch's libraries counts on `import torch` having loaded them.
    fn import_torch_for(&mut self, file: &Node<'f>, loader: &Loader<'f>, python: Option<&Path>) {
        let alone = self.load(loader, file, &loader::library_path_from_environment());
        let is_to_be_loaded = |edge: &&loader::Edge| {
            Torch::is_library(edge.name) && edge.to.is_none_or(|to| to >= alone.root)
        };
        let Some(first) = alone.edges.iter().find(is_to_be_loaded) else {
            return;
        };
        let environment = Environment::of_file(&file.path, python);
        let by_run_path = || Torch::of_library(&resolved(&alone.nodes[first.to?].path));
        let installed = environment.as_ref().and_then(Torch::in_environment);
        let Some(torch) = installed.or_else(by_run_path) else {
            return;
        };
        let node = |path: PathBuf| {
            let library = loader.try_file(path, Via::Path).ok()?;
            Some(Node::root(&library.path, library.file))
        };
        self.global.extend(torch.global_library().and_then(node));
        let local = torch.local_libraries(environment.as_ref());
        self.local = local.into_iter().filter_map(node).collect();
        self.torch = Some(torch);
    }

    /// Returns the host and the preloaded libraries.
    pub fn earlier_files(&self) -> &[Node<'f>] {
        &self.global
    }

    pub fn load(
        &self,
        loader: &Loader<'f>,
        file: &Node<'f>,
        library_path: &[PathBuf],
    ) -> Graph<'f> {
        let mut graph = Graph::new(library_path);
        let is_program = file.file.as_ref().is_some_and(|file| file.is_program);
        if !self.has_host && self.global.len() + self.local.len() > 0 {
            // The first node is the program, whose RPATH serves all others.
            let mut needs = Needs::default();
            if is_program {
                needs = file.needs.clone();
                needs.libraries.clear();
            }
            graph = loader.open(graph, Node::planned(&file.path, needs));
        }
        graph = open_all(loader, graph, &self.global);
        let first_local = graph.nodes.len();
        graph = open_all(loader, graph, &self.local);
        graph = loader.open(graph, file.clone());
        loader.open_parts(&mut graph);
        if is_loaded_before(&graph) {
            return graph;
        }
        let needed = needed_by_root(&graph);
        for index in (first_local..graph.root).filter(|index| !needed.contains(index)) {
            graph.nodes[index].file = None;
        }
        graph
    }
}

/// Whether the checked file is one of those that the process has loaded by itself.
pub fn is_loaded_before(graph: &Graph) -> bool {
    let id = graph.root_node().id;
    graph.nodes[..graph.root].iter().any(|node| node.id == id)
}

fn open_all<'f>(loader: &Loader<'f>, mut graph: Graph<'f>, files: &[Node<'f>]) -> Graph<'f> {
    for file in files {
        if graph.nodes.iter().all(|loaded| loaded.id != file.id) {
            graph = loader.open(graph, file.clone());
        }
    }
    graph
}

/// Returns the nodes that the root needs, directly or indirectly.
pub fn needed_by_root(graph: &Graph) -> FxHashSet<usize> {
    let mut needed = FxHashSet::default();
    let mut waiting = vec![graph.root];
    while let Some(from) = waiting.pop() {
        let targets = graph.edges_from(from).filter_map(|edge| edge.to);
        waiting.extend(targets.filter(|&to| needed.insert(to)));
    }
    needed
}
