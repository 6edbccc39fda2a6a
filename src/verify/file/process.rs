//! The process that a checked file is loaded into: a host, preloaded libraries, or a Python that
//! has imported torch.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::Options;
use crate::binary::{self, Binary, Needs};
use crate::error::{IoContext, Result};
use crate::loader::{self, Graph, Loader, Node};
use crate::paths::resolved;
use crate::python::{Environment, Torch};

pub struct Process {
    /// The host first. Their symbols serve every file that comes later.
    global: Vec<Node>,
    /// These serve only the files that need them by name.
    local: Vec<Node>,
    has_host: bool,
    pub torch: Option<Torch>,
}

fn open(path: &Path, role: &str) -> Result<Node> {
    match binary::open(path).cannot("check", path)? {
        Binary::Linked(file) => Ok(Node::root(path, Rc::new(file))),
        _ => Err(std::io::Error::other(format!(
            "{role} must be a program or a shared library"
        )))
        .cannot("check", path),
    }
}

impl Process {
    pub fn new(file: &Node, loader: &Loader, options: &Options) -> Result<Self> {
        let host = options.host.map(|host| open(host, "the host"));
        let preloaded = options.preload.iter();
        let preloaded = preloaded.map(|library| open(library, "a file to preload"));
        let mut process = Process {
            global: host.into_iter().chain(preloaded).collect::<Result<_>>()?,
            local: Vec::new(),
            has_host: options.host.is_some(),
            torch: None,
        };
        let is_library = file.file.as_ref().is_some_and(|file| !file.is_program);
        if is_library && loader.system.is_this_machine() {
            process.import_torch_for(file, loader, options.python);
        }
        Ok(process)
    }

    /// A library that needs torch's libraries counts on `import torch` having loaded them.
    fn import_torch_for(&mut self, file: &Node, loader: &Loader, python: Option<&Path>) {
        let alone = self.load(loader, file, &loader::library_path_from_environment());
        let mut needs = alone
            .edges
            .iter()
            .filter(|edge| Torch::is_library(edge.name));
        let is_loaded_already = |edge: &loader::Edge| edge.to.is_some_and(|to| to < alone.root);
        let Some(first) = needs.find(|edge| !is_loaded_already(edge)) else {
            return;
        };
        let environment = Environment::of_file(&file.path, python);
        let by_run_path = || Torch::of_library(&resolved(&alone.nodes[first.to?].path));
        let installed = environment.as_ref().and_then(Torch::in_environment);
        let Some(torch) = installed.or_else(by_run_path) else {
            return;
        };
        let machine = loader.system.machine;
        let node = |path: PathBuf| {
            let library = binary::open_linked(&path).filter(|one| one.machine() == machine)?;
            Some(Node::root(&path, Rc::new(library)))
        };
        self.global.extend(torch.global_library().and_then(node));
        let local = torch.local_libraries(environment.as_ref());
        self.local = local.into_iter().filter_map(node).collect();
        self.torch = Some(torch);
    }

    /// The host and the libraries that are preloaded.
    pub fn earlier_files(&self) -> &[Node] {
        &self.global
    }

    pub fn load(&self, loader: &Loader, file: &Node, library_path: &[PathBuf]) -> Graph {
        let mut graph = Graph {
            library_path: library_path.to_vec(),
            ..Graph::default()
        };
        let is_program = file.file.as_ref().is_some_and(|file| file.is_program);
        if !self.has_host && self.global.len() + self.local.len() > 0 {
            // The first node is the program, whose RPATH serves all others.
            let needs = if is_program {
                Needs {
                    libraries: Vec::new(),
                    ..file.needs.clone()
                }
            } else {
                Needs::default()
            };
            graph = loader.open(graph, Node::planned(&file.path, needs));
        }
        graph = open_all(loader, graph, &self.global);
        let first_local = graph.nodes.len();
        graph = open_all(loader, graph, &self.local);
        graph = loader.open(graph, file.clone());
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
    let id = graph.nodes[graph.root].id;
    graph.nodes[..graph.root].iter().any(|node| node.id == id)
}

fn open_all(loader: &Loader, mut graph: Graph, files: &[Node]) -> Graph {
    for file in files {
        if graph.nodes.iter().all(|loaded| loaded.id != file.id) {
            graph = loader.open(graph, file.clone());
        }
    }
    graph
}

/// The nodes that the checked file needs, directly or not.
fn needed_by_root(graph: &Graph) -> FxHashSet<usize> {
    let mut needed = FxHashSet::default();
    let mut waiting = vec![graph.root];
    while let Some(from) = waiting.pop() {
        let edges = graph.edges.iter().filter(|edge| edge.from == from);
        waiting.extend(
            edges
                .filter_map(|edge| edge.to)
                .filter(|&to| needed.insert(to)),
        );
    }
    needed
}
