//! Rebuilds a process from the loader's log, as a graph of the loader's model.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use crate::binary::{Linked, Needs};
use crate::loader::trace::{List, Load, Request, Run, Stage};
use crate::loader::{Edge, Graph, Loader, Node, Via};
use crate::paths::FileId;
use crate::text::{file_name, os, unnumbered};
use crate::toolkit::names;

pub struct Replay<'a, 'f> {
    pub run: &'f Run,
    loader: &'a Loader<'f>,
    folders: &'a dyn Fn() -> &'a [PathBuf],
}

impl<'a, 'f> Replay<'a, 'f> {
    pub fn new(
        run: &'f Run,
        loader: &'a Loader<'f>,
        folders: &'a dyn Fn() -> &'a [PathBuf],
    ) -> Self {
        Replay {
            run,
            loader,
            folders,
        }
    }

    /// Returns the failed loads with their indexes, apart from those that the program has made up for:
    /// it has loaded the same file later, or another version of it.
    pub fn failed_loads(&self) -> impl Iterator<Item = (usize, &'f Load)> + use<'f> {
        let loads = &self.run.loads;
        let loaded = loads.iter().filter(|load| load.stage != Stage::Mapping);
        let loaded = Vec::from_iter(loaded.flat_map(|load| &load.requests));
        let is_made_up_for = move |failed: &Request| {
            let is_same = |other: &&Request| match failed.is_mapped {
                true => unnumbered(&other.path) == unnumbered(&failed.path),
                false => library_of(&other.path) == library_of(&failed.path),
            };
            loaded.iter().any(is_same)
        };
        loads.iter().enumerate().filter(move |&(index, load)| {
            let request = &load.requests[0];
            load.stage == Stage::Mapping
                && (request.is_mapped || !load.is_optional)
                && (index == 0 || !is_made_up_for(request))
        })
    }

    /// Returns the names that dlopen has not found, each after the index of its load.
    pub fn names_not_found(&self) -> impl Iterator<Item = (usize, &'f [u8])> {
        self.failed_loads().filter_map(|(index, load)| {
            let request = &load.requests[0];
            let is_absent = index > 0 && !request.is_mapped && self.locate(&request.path).is_none();
            is_absent.then(|| (index, file_name(os(&request.name).as_ref())))
        })
    }

    /// Whether the program has loaded nothing of its own after this load. The libraries of the system
    /// and of Python do not count, because printing an error may need them.
    pub fn is_last(&self, index: usize) -> bool {
        let is_own = |load: &Load| {
            let request = &load.requests[0];
            let is_pythons = request.path.iter().any(|part| part == "lib-dynload");
            let is_gconv = request.path.iter().any(|part| part == "gconv");
            let is_systems = matches!(request.list, List::Cache | List::DefaultFolders);
            load.stage == Stage::Done
                && request.is_mapped
                && !(is_pythons || is_gconv || is_systems)
        };
        !self.run.loads[index + 1..].iter().any(is_own)
    }

    /// Returns the index of the load that has mapped `file`.
    pub fn index_of(&self, file: &Path) -> Option<usize> {
        let has_it = |load: &Load| {
            load.requests
                .iter()
                .any(|it| it.is_mapped && it.path == file)
        };
        let index = self.run.loads.iter().rposition(has_it);
        index.or((file == self.run.program).then_some(0))
    }

    /// Returns where a path from the log lies. The log does not say which folder a process was in.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        self.places_of(path).next()
    }

    fn places_of(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let has_slash = path.as_os_str().as_bytes().contains(&b'/');
        let others = std::iter::once_with(self.folders).take(usize::from(path.is_relative()));
        let others = others
            .flatten()
            .map(move |folder| folder.join(path).components().collect());
        let all = [path.to_owned()].into_iter().chain(others);
        all.filter(move |place| has_slash && place.is_file())
    }

    /// Returns the file behind `path`, which must need the libraries that the log says it needs.
    fn open(&self, path: &Path, load: &Load) -> Option<(PathBuf, Rc<Linked<'f>>)> {
        let on_path = which::which_all(path).into_iter().flatten();
        self.places_of(path).chain(on_path).find_map(|place| {
            let file = self.loader.mapped.open(&place).ok()?.into_linked()?;
            // The log also lists the libraries of LD_PRELOAD as needed by the program.
            let last = load.requests.iter().rfind(|it| it.by == path);
            let agrees = |it: &Request| {
                it.name.contains(&b'/') || file.needs.libraries.contains(&&it.name[..])
            };
            last.is_none_or(agrees).then(|| (place, Rc::new(file)))
        })
    }

    fn program(&self) -> Option<Node<'f>> {
        let (path, file) = self.open(&self.run.program, &self.run.loads[0])?;
        Some(Node::root(&path, file))
    }

    fn library_path(&self) -> Vec<PathBuf> {
        let listed = &self.run.library_path;
        let subfolders = self.loader.system.subfolders();
        let is_subfolder = |folder: &PathBuf| {
            listed
                .iter()
                .any(|top| subfolders.iter().any(|it| top.join(it) == *folder))
        };
        listed
            .iter()
            .filter(|it| !is_subfolder(it))
            .cloned()
            .collect()
    }

    /// Returns the process as it was before the load `index`.
    fn before(&self, index: usize) -> Graph<'f> {
        self.rebuild(index, |request| {
            request.closed_after.is_none_or(|at| at > index)
        })
    }

    /// Returns the process with every file that it has loaded, even if it closed the file again.
    pub fn all_files(&self) -> Graph<'f> {
        self.rebuild(self.run.loads.len(), |_| true)
    }

    fn rebuild(&self, index: usize, is_included: impl Fn(&Request) -> bool) -> Graph<'f> {
        let mut graph = Graph::new(&self.library_path());
        if index == 0 {
            return graph;
        }
        let unknown = || Node::planned(&self.run.program, Needs::default());
        graph.nodes.push(self.program().unwrap_or_else(unknown));
        // The files of the nodes, as the log spells them.
        let mut logged = vec![&self.run.program];
        let loads = self.run.loads[..index].iter();
        let requests = loads
            .filter(|it| it.stage != Stage::Mapping)
            .flat_map(|it| &it.requests);
        for request in requests.filter(|it| it.is_mapped && is_included(it)) {
            let open = |path| self.loader.try_file(path, Via::Path).ok();
            let Some(library) = self.locate(&request.path).and_then(open) else {
                continue;
            };
            let node_of = |path: &PathBuf| logged.iter().position(|it| *it == path).unwrap_or(0);
            let via = match &request.list {
                List::None => Via::Path,
                List::Rpath(owner) => Via::Rpath(node_of(owner)),
                List::LdLibraryPath => Via::LdLibraryPath,
                List::Runpath(owner) => Via::Runpath(node_of(owner)),
                List::Cache => Via::Cache,
                List::DefaultFolders => Via::DefaultFolder,
            };
            let from = node_of(&request.by);
            graph.edges.push(Edge {
                from,
                name: &request.name,
                to: Some(graph.nodes.len()),
                attempts: Vec::new(),
            });
            graph.nodes.push(Node {
                found: Some((from, via)),
                ..Node::root(&library.path, library.file)
            });
            logged.push(&request.path);
        }
        graph
    }

    /// Returns the process before the load `index`, with the loaded file `path` as its root.
    pub fn around(&self, index: usize, path: &Path) -> Graph<'f> {
        let mut graph = self.before(index);
        graph.root = self.node_of(&graph, path).unwrap_or(0);
        graph
    }

    /// Returns the node for a path from the log.
    pub fn node_of(&self, graph: &Graph, path: &Path) -> Option<usize> {
        if path == self.run.program {
            return Some(0);
        }
        let id = FileId::of(&self.locate(path)?);
        graph.nodes.iter().rposition(|node| node.id == id)
    }

    /// Has the model do the load `index` again. Returns `None` if its file cannot be read.
    pub fn repeat(&self, index: usize) -> Option<Graph<'f>> {
        let load = &self.run.loads[index];
        let root = match &load.requests[0] {
            _ if index == 0 => self.program()?,
            request if request.is_mapped => {
                let (path, file) = self.open(&request.path, load)?;
                Node::root(&path, file)
            }
            _ => return None,
        };
        Some(self.loader.open(self.before(index), root))
    }
}

/// Returns `libcudart` for both libcudart.so.12 and auditwheel's copy libcudart-1a2b3c4d.so.12.
fn library_of(path: &Path) -> &[u8] {
    let name = file_name(path);
    names::without_wheel_hash(name.split_str(".so").next().unwrap_or(name))
}
