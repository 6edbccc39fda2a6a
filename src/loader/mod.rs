//! A model of glibc's dynamic loader. It reads files and runs nothing.

pub mod cache;
mod graph;
mod system;

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::binary::{self, Binary, Linked, Needs};
use crate::paths::{FileId, folder_of, resolved};
use crate::text::{os, shown};
pub use graph::{Attempt, Edge, Graph, Miss, Node, Via};
pub use system::System;

/// Far above any real program, which has a few hundred at most.
const MOST_LIBRARIES: usize = 4096;

pub struct Loader {
    pub system: System,
    files: RefCell<FxHashMap<FileId, Rc<Linked<'static>>>>,
    /// For each folder seen: those of its hardware subfolders that exist.
    subfolders: RefCell<FxHashMap<PathBuf, Vec<PathBuf>>>,
}

/// A file that the loader would accept.
pub struct Candidate {
    pub path: PathBuf,
    pub via: Via,
    pub file: Rc<Linked<'static>>,
    id: FileId,
}

impl Node {
    pub fn root(path: &Path, file: Rc<Linked<'static>>) -> Self {
        // A program's $ORIGIN is where it really is; a library's is where it was found.
        let origin = if file.is_program {
            folder_of(&resolved(path)).to_owned()
        } else {
            resolved(folder_of(path))
        };
        Node {
            path: path.to_owned(),
            origin,
            needs: file.needs.clone(),
            file: Some(file),
            id: FileId::of(path),
            found: None,
        }
    }

    pub fn planned(path: &Path, needs: Needs<'static>) -> Self {
        Node {
            path: path.to_owned(),
            origin: resolved(folder_of(path)),
            needs,
            file: None,
            id: None,
            found: None,
        }
    }
}

/// LD_LIBRARY_PATH, which may be divided by semicolons too.
pub fn library_path_from_environment() -> Vec<PathBuf> {
    let value = crate::paths::from_variable("LD_LIBRARY_PATH");
    let folders = value.iter().flat_map(|value| {
        value
            .as_os_str()
            .as_bytes()
            .split(|byte| b":;".contains(byte))
    });
    folders.map(|folder| PathBuf::from(os(folder))).collect()
}

impl Loader {
    pub fn new(system: System) -> Self {
        Loader {
            system,
            files: RefCell::default(),
            subfolders: RefCell::default(),
        }
    }

    /// As if `root` were started, or opened by a program with no libraries.
    pub fn load(&self, root: Node, library_path: &[PathBuf]) -> Graph {
        self.open(
            Graph {
                library_path: library_path.to_vec(),
                ..Graph::default()
            },
            root,
        )
    }

    /// As if the program of `graph` opened `root` with dlopen.
    pub fn open(&self, mut graph: Graph, root: Node) -> Graph {
        graph.root = graph.nodes.len();
        graph.nodes.push(root);
        let mut from = graph.root;
        while from < graph.nodes.len() {
            for name in graph.nodes[from].needs.libraries.clone() {
                let edge = self.follow(&mut graph, from, name);
                graph.edges.push(edge);
            }
            from += 1;
        }
        graph
    }

    fn follow(&self, graph: &mut Graph, from: usize, name: &'static [u8]) -> Edge {
        let by_soname = || {
            graph
                .files()
                .find(|(_, file)| file.soname == Some(name))
                .map(|(index, _)| index)
        };
        // A name with `$ORIGIN` in it means another file to each library that needs it.
        let to = graph
            .node_named(name)
            .or_else(by_soname)
            .filter(|_| !name.contains(&b'$'));
        let mut edge = Edge {
            from,
            name,
            to,
            attempts: Vec::new(),
        };
        if edge.to.is_some() {
            return edge;
        }
        if graph.nodes.len() >= MOST_LIBRARIES {
            let miss = Miss::Fatal(format!("cudald follows at most {MOST_LIBRARIES} libraries"));
            edge.attempts.push(Attempt {
                path: os(name).into(),
                via: Via::Path,
                miss,
            });
            return edge;
        }
        for result in until_the_first_file(self.search(graph, from, name)) {
            match result {
                Err(attempt) => edge.attempts.push(attempt),
                Ok(Candidate {
                    path,
                    via,
                    file,
                    id,
                }) => {
                    let is_loaded = graph.nodes.iter().position(|node| node.id == Some(id));
                    edge.to = is_loaded.or(Some(graph.nodes.len()));
                    if is_loaded.is_none() {
                        let (origin, needs) = (folder_of(&path).to_owned(), file.needs.clone());
                        graph.nodes.push(Node {
                            path,
                            origin,
                            needs,
                            file: Some(file),
                            id: Some(id),
                            found: Some((from, via)),
                        });
                    }
                }
            }
        }
        edge
    }

    /// Every place where `from` would look for `name`, in order, with what is there.
    pub fn search(
        &self,
        graph: &Graph,
        from: usize,
        name: &[u8],
    ) -> impl Iterator<Item = Result<Candidate, Attempt>> {
        let node = &graph.nodes[from];
        let is_path = name.contains(&b'/');
        let interpreter = graph.nodes[0]
            .file
            .as_ref()
            .and_then(|file| file.interpreter)
            .map(|path| Path::new(os(path)));
        let interpreter = interpreter
            .filter(|path| crate::text::file_name(path) == name && self.system.is_this_machine());
        let exact = match is_path {
            true => Some((self.expand(name, &node.origin), Via::Path)),
            false => interpreter.map(|path| (path.to_owned(), Via::Interpreter)),
        };
        let in_folder = move |(folder, via): (PathBuf, Via)| {
            self.places_in(&folder, name)
                .into_iter()
                .map(move |path| (path, via))
        };
        let own = self.folders(graph, from).into_iter().flat_map(in_folder);
        let is_default = |path: &PathBuf| {
            self.system
                .default_folders()
                .iter()
                .any(|folder| path.starts_with(folder))
        };
        let cached = std::iter::once(()).flat_map(move |()| {
            let mut paths = self.system.cached(name);
            paths.retain(|path| !(node.needs.no_default_folders && is_default(path)));
            if paths.is_empty() && self.system.is_this_machine() {
                paths.push(PathBuf::new());
            }
            paths.into_iter().map(|path| (path, Via::Cache))
        });
        let defaults = (!node.needs.no_default_folders)
            .then_some(())
            .into_iter()
            .flat_map(|()| self.system.default_folders());
        let defaults = defaults
            .map(|folder| (folder.clone(), Via::DefaultFolder))
            .flat_map(in_folder);
        let searched = own
            .chain(cached)
            .chain(defaults)
            .take(if is_path { 0 } else { usize::MAX });
        let mut abandoned = None;
        exact
            .into_iter()
            .chain(searched)
            .filter_map(move |(path, via)| {
                let result = (abandoned != Some(via)).then(|| self.try_file(path, via))?;
                // Of each folder's attempts, the loader looks only at the error of the last, in the
                // folder itself.
                if let Err(Attempt {
                    path,
                    miss: Miss::SymlinkLoop,
                    ..
                }) = &result
                    && !self
                        .system
                        .subfolders()
                        .iter()
                        .any(|subfolder| folder_of(path).ends_with(subfolder))
                {
                    abandoned = Some(via);
                }
                Some(result)
            })
    }

    /// The run paths and LD_LIBRARY_PATH, in the order that holds for `from`.
    fn folders(&self, graph: &Graph, from: usize) -> Vec<(PathBuf, Via)> {
        let mut folders = Vec::new();
        let node = &graph.nodes[from];
        if node.needs.runpath.is_none() {
            for index in [from].into_iter().chain(graph.loaders_of(from)) {
                let ancestor = &graph.nodes[index];
                let rpath = ancestor
                    .needs
                    .rpath
                    .filter(|_| ancestor.needs.runpath.is_none());
                folders.extend(
                    self.run_path(rpath, ancestor)
                        .into_iter()
                        .map(|folder| (folder, Via::Rpath(index))),
                );
            }
        }
        let expanded = graph
            .library_path
            .iter()
            .map(|folder| self.expand(folder.as_os_str().as_bytes(), &graph.nodes[0].origin));
        folders.extend(expanded.map(|folder| (folder, Via::LdLibraryPath)));
        folders.extend(
            self.run_path(node.needs.runpath, node)
                .into_iter()
                .map(|folder| (folder, Via::Runpath(from))),
        );
        folders
    }

    /// The folders of a run path that is written in `node`.
    pub fn run_path(&self, list: Option<&[u8]>, node: &Node) -> Vec<PathBuf> {
        let entries = list
            .filter(|list| !list.is_empty())
            .into_iter()
            .flat_map(|list| list.split(|&byte| byte == b':'));
        entries
            .map(|entry| self.expand(entry, &node.origin))
            .collect()
    }

    /// Replaces `$ORIGIN`, `$LIB` and `$PLATFORM`. An empty entry is the current folder.
    fn expand(&self, entry: &[u8], origin: &Path) -> PathBuf {
        let mut pieces = entry.split(|&byte| byte == b'$');
        let mut expanded = pieces.next().unwrap_or_default().to_vec();
        for piece in pieces {
            let (value, rest): (OsString, _) = match token(piece) {
                Some(("ORIGIN", rest)) => (origin.into(), rest),
                Some(("LIB", rest)) => (self.system.lib_token().into(), rest),
                Some((_, rest)) => (self.system.platform().into(), rest),
                None => ("$".into(), piece),
            };
            expanded.extend([value.as_bytes(), rest].concat());
        }
        match entry {
            [] => PathBuf::from("."),
            [b'$', ..] => OsString::from_vec(expanded).into(),
            _ => self.system.locate(OsString::from_vec(expanded).into()),
        }
    }

    fn places_in(&self, folder: &Path, name: &[u8]) -> Vec<PathBuf> {
        let mut known = self.subfolders.borrow_mut();
        let existing = known.entry(folder.to_owned()).or_insert_with(|| {
            let all = if folder.is_dir() {
                self.system.subfolders()
            } else {
                &[]
            };
            all.iter()
                .map(|subfolder| folder.join(subfolder))
                .filter(|path| path.is_dir())
                .collect()
        });
        existing
            .iter()
            .map(PathBuf::as_path)
            .chain([folder])
            .map(|folder| folder.join(os(name)))
            .collect()
    }

    pub fn try_file(&self, path: PathBuf, via: Via) -> Result<Candidate, Attempt> {
        let file = FileId::of(&path)
            .ok_or_else(|| absence(&path))
            .and_then(|id| Ok((id, self.library(id, &path)?)));
        match file {
            Ok((id, file)) => Ok(Candidate {
                path,
                via,
                file,
                id,
            }),
            Err(miss) => Err(Attempt { path, via, miss }),
        }
    }

    fn library(&self, id: FileId, path: &Path) -> Result<Rc<Linked<'static>>, Miss> {
        if let Some(known) = self.files.borrow().get(&id) {
            return Ok(known.clone());
        }
        let fatal = |why: &str| Err(Miss::Fatal(why.to_owned()));
        match binary::open(path) {
            Ok(Binary::Linked(file)) if file.machine() != self.system.machine => {
                Err(Miss::OtherMachine(file.machine().name()))
            }
            Ok(Binary::Object(file)) if file.machine() != self.system.machine => {
                Err(Miss::OtherMachine(file.machine().name()))
            }
            Ok(Binary::Linked(file)) if file.is_program => fatal("it is a program, not a library"),
            Ok(Binary::Linked(file)) => Ok(self
                .files
                .borrow_mut()
                .entry(id)
                .or_insert(Rc::new(file))
                .clone()),
            Ok(_) => fatal("it is an object or an archive, not a shared library"),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(Miss::NoPermission),
            Err(error) => fatal(&shown(error.to_string())),
        }
    }
}

/// The token at the start of what follows a `$`, and the rest.
pub fn token(piece: &[u8]) -> Option<(&'static str, &[u8])> {
    ["ORIGIN", "LIB", "PLATFORM"].into_iter().find_map(|name| {
        let ends_here = |rest: &&[u8]| {
            !rest
                .first()
                .is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let braced = piece.strip_prefix(format!("{{{name}}}").as_bytes());
        Some((
            name,
            braced.or(piece.strip_prefix(name.as_bytes()).filter(ends_here))?,
        ))
    })
}

fn is_symlink_loop(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|error| error.raw_os_error() == Some(libc::ELOOP))
}

fn absence(path: &Path) -> Miss {
    match path {
        _ if path.as_os_str().is_empty() => Miss::NotListed,
        _ if is_symlink_loop(path) && !is_symlink_loop(folder_of(path)) => Miss::SymlinkLoop,
        _ if path.is_symlink() => Miss::DanglingLink,
        _ if folder_of(path).is_dir() => Miss::NoFile,
        _ => Miss::NoFolder,
    }
}

/// The first file found is final, even a bad one.
fn until_the_first_file(
    search: impl Iterator<Item = Result<Candidate, Attempt>>,
) -> Vec<Result<Candidate, Attempt>> {
    let mut results = Vec::new();
    for result in search {
        let is_final = matches!(
            result,
            Ok(_)
                | Err(Attempt {
                    miss: Miss::Fatal(_),
                    ..
                })
        );
        results.push(result);
        if is_final {
            break;
        }
    }
    results
}
