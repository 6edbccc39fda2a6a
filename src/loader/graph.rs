//! The result of loading: which file each name led to, how, and which symbols stay unbound.

use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use crate::binary::{Import, Linked, Needs};
use crate::paths::FileId;
use crate::text::shown;

/// The reason why the loader has looked in a place. A run path holds the index of the node whose file
/// has that run path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    /// The name holds a slash.
    Path,
    Rpath(usize),
    LdLibraryPath,
    Runpath(usize),
    Cache,
    DefaultFolder,
    Interpreter,
}

impl Via {
    pub fn name(self) -> &'static str {
        match self {
            Via::Path => "path",
            Via::Rpath(_) => "RPATH",
            Via::LdLibraryPath => "LD_LIBRARY_PATH",
            Via::Runpath(_) => "RUNPATH",
            Via::Cache => "ld.so.cache",
            Via::DefaultFolder => "default folder",
            Via::Interpreter => "interpreter",
        }
    }

    pub fn is_run_path(self) -> bool {
        matches!(self, Via::Rpath(_) | Via::Runpath(_))
    }

    pub fn is_system(self) -> bool {
        matches!(self, Via::Cache | Via::DefaultFolder | Via::Interpreter)
    }
}

/// The reason why a place has given no library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    NoFolder,
    NoFile,
    DanglingLink,
    /// The loader skips the remaining folders of the same list.
    SymlinkLoop,
    NotListed,
    OtherMachine(String),
    NoPermission,
    /// The loader gives up here instead of going on.
    Fatal(String),
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Miss::NoFolder => f.write_str("no such folder"),
            Miss::NoFile => f.write_str("no such file"),
            Miss::DanglingLink => f.write_str("a symlink to nothing"),
            Miss::SymlinkLoop => f.write_str("a loop of symlinks, which ends this list of folders"),
            Miss::NotListed => f.write_str("not listed"),
            Miss::OtherMachine(machine) => write!(f, "built for {machine}"),
            Miss::NoPermission => f.write_str("not readable"),
            Miss::Fatal(why) => f.write_str(why),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub path: PathBuf,
    pub via: Via,
    pub miss: Miss,
}

impl Attempt {
    pub fn is_fatal(&self) -> bool {
        matches!(self.miss, Miss::Fatal(_))
    }
}

#[derive(Clone)]
pub struct Node<'f> {
    pub path: PathBuf,
    /// The folder that `$ORIGIN` stands for in this file's run paths.
    pub origin: PathBuf,
    pub needs: Needs<'f>,
    /// This is `None` for an output that is only planned.
    pub file: Option<Rc<Linked<'f>>>,
    pub id: Option<FileId>,
    /// The node that first needed this file, and how the file was found. The root has none.
    pub found: Option<(usize, Via)>,
}

/// A DT_NEEDED entry.
#[derive(Clone)]
pub struct Edge<'f> {
    pub from: usize,
    pub name: &'f [u8],
    pub to: Option<usize>,
    /// The places that the loader has tried, if it has found nothing.
    pub attempts: Vec<Attempt>,
}

/// Nodes are in the loader's order, which is also the order in which symbols are looked up.
#[derive(Clone, Default)]
pub struct Graph<'f> {
    pub nodes: Vec<Node<'f>>,
    pub edges: Vec<Edge<'f>>,
    /// The file that was asked about. Nodes before it belong to the program that opens it.
    pub root: usize,
    /// The folders of LD_LIBRARY_PATH, as written.
    pub library_path: Vec<PathBuf>,
}

impl<'f> Graph<'f> {
    pub fn new(library_path: &[PathBuf]) -> Self {
        Graph {
            library_path: library_path.to_vec(),
            ..Graph::default()
        }
    }

    pub fn files(&self) -> impl Iterator<Item = (usize, &Rc<Linked<'f>>)> {
        self.nodes
            .iter()
            .enumerate()
            .filter_map(|(index, node)| Some((index, node.file.as_ref()?)))
    }

    /// The file that was asked about.
    pub fn root_node(&self) -> &Node<'f> {
        &self.nodes[self.root]
    }

    /// Returns a node's path for a message.
    pub fn label(&self, index: usize) -> String {
        shown(&self.nodes[index].path)
    }

    pub fn edges_from(&self, index: usize) -> impl Iterator<Item = &Edge<'f>> {
        self.edges.iter().filter(move |edge| edge.from == index)
    }

    pub fn target(&self, edge: &Edge) -> Option<&Node<'f>> {
        Some(&self.nodes[edge.to?])
    }

    /// Returns the entries that lead to no file, once for each name.
    pub fn missing(&self) -> impl Iterator<Item = &Edge<'f>> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.edges
            .iter()
            .filter(move |edge| edge.to.is_none() && seen.insert(edge.name))
    }

    /// Returns the node that needed or opened `index`, then the node that needed that one, and so
    /// on up to the program.
    pub fn loaders_of(&self, index: usize) -> impl Iterator<Item = usize> {
        let loader = |&index: &usize| {
            self.nodes[index]
                .found
                .map(|(by, _)| by)
                .or((index > 0).then_some(0))
        };
        std::iter::successors(Some(index), loader).skip(1)
    }

    /// Returns the node that `name` has led to.
    pub fn node_named(&self, name: &[u8]) -> Option<usize> {
        self.edges
            .iter()
            .filter(|edge| edge.name == name)
            .find_map(|edge| edge.to)
    }

    /// Returns the node that the loader takes for `name` without a search.
    pub fn loaded_as(&self, name: &[u8]) -> Option<usize> {
        let by_soname = || self.files().find(|(_, file)| file.soname == Some(name));
        self.node_named(name).or_else(|| Some(by_soname()?.0))
    }

    /// Returns the imports of `node` that no other file provides. A program's own copy of a
    /// variable does not count as providing it.
    pub fn unbound(&self, node: usize) -> Vec<Import<'f>> {
        let is_provided = |import: &Import| {
            let named = import.version.and_then(|it| self.node_named(it.library));
            let others = (0..self.nodes.len()).filter(|&index| index != node);
            let files = named.into_iter().chain(others);
            files
                .flat_map(|it| &self.nodes[it].file)
                .any(|file| file.provides(import))
        };
        let imports = self.nodes[node].file.iter().flat_map(|file| file.imports());
        imports.filter(|import| !is_provided(import)).collect()
    }
}
