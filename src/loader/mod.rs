//! A model of glibc's dynamic loader. It reads files and runs nothing.

pub mod cache;
mod graph;
pub mod opened;
mod system;
pub mod trace;

use std::cell::RefCell;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::binary::{Binary, Linked, Machine, MappedFiles, Needs};
use crate::paths::{FileId, Listings, folder_of, from_variable, resolved};
use crate::text::{file_name, os, shown};
pub use graph::{Attempt, Edge, Graph, Miss, Node, Via};
pub use system::System;

/// Real programs load a few hundred libraries at most.
const MOST_LIBRARIES: usize = 4096;

pub struct Loader<'f> {
    pub mapped: &'f MappedFiles,
    pub system: System,
    files: RefCell<FxHashMap<FileId, Rc<Linked<'f>>>>,
    /// Maps each folder that was searched to those of its hardware subfolders that exist.
    subfolders: RefCell<FxHashMap<OsString, Vec<PathBuf>>>,
    listings: Listings,
}

/// A file that the loader would accept.
pub struct Candidate<'f> {
    pub path: PathBuf,
    pub via: Via,
    pub file: Rc<Linked<'f>>,
    id: FileId,
}

/// The sources of the places that the loader tries, in its order.
#[derive(Clone, Copy)]
enum Source {
    Path,
    Interpreter,
    Folders,
    Cache,
    DefaultFolders,
}

impl<'f> Candidate<'f> {
    /// Adds the file to the graph unless it is loaded already, and returns its node.
    fn join(self, graph: &mut Graph<'f>, from: usize) -> usize {
        if let Some(loaded) = graph.nodes.iter().position(|node| node.id == Some(self.id)) {
            return loaded;
        }
        graph.nodes.push(Node {
            origin: folder_of(&self.path).to_owned(),
            path: self.path,
            needs: self.file.needs.clone(),
            file: Some(self.file),
            id: Some(self.id),
            found: Some((from, self.via)),
        });
        graph.nodes.len() - 1
    }
}

impl<'f> Node<'f> {
    pub fn root(path: &Path, file: Rc<Linked<'f>>) -> Self {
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

    pub fn planned(path: &Path, needs: Needs<'f>) -> Self {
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

/// Returns the folders of LD_LIBRARY_PATH, which colons or semicolons separate.
pub fn library_path_from_environment() -> Vec<PathBuf> {
    let Some(value) = from_variable("LD_LIBRARY_PATH") else {
        return Vec::new();
    };
    let folders = value.as_os_str().as_bytes().split(|it| b":;".contains(it));
    folders.map(|folder| PathBuf::from(os(folder))).collect()
}

impl<'f> Loader<'f> {
    pub fn new(system: System, mapped: &'f MappedFiles) -> Self {
        Loader {
            mapped,
            system,
            files: RefCell::default(),
            subfolders: RefCell::default(),
            listings: Listings::default(),
        }
    }

    /// Loads `root` as if it were started, or opened by a program that has no libraries.
    pub fn load(&self, root: Node<'f>, library_path: &[PathBuf]) -> Graph<'f> {
        self.open(Graph::new(library_path), root)
    }

    /// Loads `root` as if the program of `graph` had opened it with dlopen.
    pub fn open(&self, mut graph: Graph<'f>, root: Node<'f>) -> Graph<'f> {
        let index = graph.nodes.len();
        graph.root = index;
        graph.nodes.push(root);
        self.follow_from(&mut graph, index);
        graph
    }

    /// Loads these files as if the root needed them under these names, and found them.
    pub fn add(&self, graph: &mut Graph<'f>, libraries: Vec<(&'f [u8], Candidate<'f>)>) {
        let first = graph.nodes.len();
        for (name, library) in libraries {
            let (from, attempts) = (graph.root, Vec::new());
            let to = Some(library.join(graph, from));
            graph.edges.push(Edge {
                from,
                name,
                to,
                attempts,
            });
        }
        self.follow_from(graph, first);
    }

    /// Also loads the parts that cuDNN and NVRTC open with dlopen, as if DT_NEEDED entries named
    /// them. Only the root and the libraries that it has brought in are considered.
    pub fn open_parts(&self, graph: &mut Graph<'f>) {
        let mut from = graph.root;
        while let Some(node) = graph.nodes.get(from) {
            let names = node.file.as_deref().map(opened::own_parts);
            for name in names.unwrap_or_default() {
                let first_new = graph.nodes.len();
                let edge = self.follow(graph, from, name);
                graph.edges.push(edge);
                self.follow_from(graph, first_new);
            }
            from += 1;
        }
    }

    /// Loads what the nodes from `first` on need, breadth first.
    fn follow_from(&self, graph: &mut Graph<'f>, first: usize) {
        let mut from = first;
        while from < graph.nodes.len() {
            for name in graph.nodes[from].needs.libraries.clone() {
                let edge = self.follow(graph, from, name);
                graph.edges.push(edge);
            }
            from += 1;
        }
    }

    fn follow(&self, graph: &mut Graph<'f>, from: usize, name: &'f [u8]) -> Edge<'f> {
        // A name with `$ORIGIN` in it means another file to each library that needs it.
        let loaded = graph.loaded_as(name).filter(|_| !name.contains(&b'$'));
        let found = match loaded {
            Some(node) => Ok(node),
            None if graph.nodes.len() >= MOST_LIBRARIES => Err(vec![Attempt {
                path: os(name).into(),
                via: Via::Path,
                miss: Miss::Fatal(format!("cudald follows at most {MOST_LIBRARIES} libraries")),
            }]),
            None => self
                .find(graph, from, name)
                .map(|library| library.join(graph, from)),
        };
        Edge {
            from,
            name,
            to: found.as_ref().ok().copied(),
            attempts: found.err().unwrap_or_default(),
        }
    }

    /// Returns the file that `from` gets for `name`, or the places that were tried. The loader
    /// stops at the first file of that name, even if it is no library.
    pub fn find(
        &self,
        graph: &Graph,
        from: usize,
        name: &[u8],
    ) -> Result<Candidate<'f>, Vec<Attempt>> {
        let mut attempts = Vec::new();
        for result in self.search(graph, from, name) {
            match result {
                Ok(library) => return Ok(library),
                Err(attempt) => attempts.push(attempt),
            }
            if attempts.last().is_some_and(Attempt::is_fatal) {
                break;
            }
        }
        Err(attempts)
    }

    /// Returns each place where `from` would look for `name`, in order, with what is there.
    pub fn search(
        &self,
        graph: &Graph,
        from: usize,
        name: &[u8],
    ) -> impl Iterator<Item = Result<Candidate<'f>, Attempt>> {
        let sources: &[Source] = match name.contains(&b'/') {
            true => &[Source::Path],
            false => &[
                Source::Interpreter,
                Source::Folders,
                Source::Cache,
                Source::DefaultFolders,
            ],
        };
        let places = sources
            .iter()
            .flat_map(move |&source| self.places(source, graph, from, name));
        let mut abandoned = None;
        places.filter_map(move |(path, via)| {
            if abandoned == Some(via) {
                return None;
            }
            let result = self.try_place(path, via);
            if matches!(&result, Err(attempt) if self.ends_its_list(attempt)) {
                abandoned = Some(via);
            }
            Some(result)
        })
    }

    /// A symlink loop ends a list of folders, unless it lies in a hardware subfolder.
    fn ends_its_list(&self, attempt: &Attempt) -> bool {
        let is_in = |subfolder: &PathBuf| folder_of(&attempt.path).ends_with(subfolder);
        attempt.miss == Miss::SymlinkLoop && !self.system.subfolders().iter().any(is_in)
    }

    fn places(
        &self,
        source: Source,
        graph: &Graph,
        from: usize,
        name: &[u8],
    ) -> Vec<(PathBuf, Via)> {
        let node = &graph.nodes[from];
        let folders = match source {
            Source::Path => return vec![(self.expand(name, &node.origin), Via::Path)],
            Source::Interpreter => return Vec::from_iter(self.interpreter_called(name, graph)),
            Source::Cache => return self.places_in_cache(name, node),
            Source::Folders => self.folders(graph, from),
            Source::DefaultFolders if node.needs.no_default_folders => Vec::new(),
            Source::DefaultFolders => {
                let folders = self.system.default_folders().iter();
                folders
                    .map(|folder| (folder.clone(), Via::DefaultFolder))
                    .collect()
            }
        };
        let mut places = Vec::new();
        for (folder, via) in folders {
            let paths = self.places_in(&folder, name);
            places.extend(paths.into_iter().map(|path| (path, via)));
        }
        places
    }

    fn interpreter_called(&self, name: &[u8], graph: &Graph) -> Option<(PathBuf, Via)> {
        let path = Path::new(os(graph.nodes[0].file.as_ref()?.interpreter?));
        (file_name(path) == name && self.system.is_this_machine())
            .then(|| (path.to_owned(), Via::Interpreter))
    }

    fn places_in_cache(&self, name: &[u8], node: &Node) -> Vec<(PathBuf, Via)> {
        let mut paths = self.system.cached(name);
        if node.needs.no_default_folders {
            let defaults = self.system.default_folders();
            paths.retain(|path| !defaults.iter().any(|folder| path.starts_with(folder)));
        }
        // The empty path makes the search's trace say that the cache was asked.
        if paths.is_empty() && self.system.is_this_machine() {
            paths.push(PathBuf::new());
        }
        paths.into_iter().map(|path| (path, Via::Cache)).collect()
    }

    fn try_place(&self, path: PathBuf, via: Via) -> Result<Candidate<'f>, Attempt> {
        if via.is_system() || self.listings.may_hold(folder_of(&path), file_name(&path)) {
            return self.try_file(path, via);
        }
        Err(Attempt {
            path,
            via,
            miss: Miss::NoFile,
        })
    }

    /// Returns the folders of the run paths and of LD_LIBRARY_PATH, in the order in which `from`
    /// searches them.
    fn folders(&self, graph: &Graph, from: usize) -> Vec<(PathBuf, Via)> {
        let mut folders = Vec::new();
        let mut add =
            |list: Vec<PathBuf>, via| folders.extend(list.into_iter().map(|it| (it, via)));
        let node = &graph.nodes[from];
        for index in [from].into_iter().chain(graph.loaders_of(from)) {
            let owner = &graph.nodes[index];
            if node.needs.runpath.is_none() && owner.needs.runpath.is_none() {
                add(self.run_path(owner.needs.rpath, owner), Via::Rpath(index));
            }
        }
        let expand = |it: &PathBuf| self.expand(it.as_os_str().as_bytes(), &graph.nodes[0].origin);
        add(
            graph.library_path.iter().map(expand).collect(),
            Via::LdLibraryPath,
        );
        add(self.run_path(node.needs.runpath, node), Via::Runpath(from));
        folders
    }

    /// Returns the folders of a run path that is written in `node`.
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
        let existing = known
            .entry(folder.into())
            .or_insert_with(|| match folder.is_dir() {
                true => {
                    let all = self.system.subfolders().iter().map(|it| folder.join(it));
                    all.filter(|path| path.is_dir()).collect()
                }
                false => Vec::new(),
            });
        let folders = existing.iter().map(PathBuf::as_path).chain([folder]);
        folders.map(|folder| folder.join(os(name))).collect()
    }

    pub fn try_file(&self, path: PathBuf, via: Via) -> Result<Candidate<'f>, Attempt> {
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

    fn library(&self, id: FileId, path: &Path) -> Result<Rc<Linked<'f>>, Miss> {
        if let Some(known) = self.files.borrow().get(&id) {
            return Ok(known.clone());
        }
        let fatal = |why: &str| Miss::Fatal(shown(why));
        let bytes = self.mapped.load(path).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => Miss::NoPermission,
            _ => fatal(&error.to_string()),
        })?;
        let parsed = Binary::parse(bytes);
        let machine = match &parsed {
            Ok(Binary::Linked(file)) => Some(file.machine()),
            _ => Machine::in_header(bytes),
        };
        if let Some(other) = machine.filter(|&machine| machine != self.system.machine) {
            return Err(Miss::OtherMachine(other.name()));
        }
        match parsed.map_err(|damage| fatal(damage.0))? {
            Binary::Linked(file) if file.is_program => Err(fatal("it is a program, not a library")),
            Binary::Linked(file) => {
                let file = Rc::new(file);
                self.files.borrow_mut().insert(id, file.clone());
                Ok(file)
            }
            _ => Err(fatal("it is an object or an archive, not a shared library")),
        }
    }
}

/// Splits the text after a `$` into a token such as `ORIGIN` and the rest.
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
