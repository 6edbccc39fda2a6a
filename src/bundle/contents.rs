//! Decides which files go into a bundle, and which run paths and libraries their copies name.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::system_libraries::{Provider, provider};
use crate::binary::{self, Linked, Machine, MappedFiles, Needs};
use crate::catalogue::Part;
use crate::diagnostic::warning;
use crate::error::{Error, IoContext, Result};
use crate::loader::opened::libraries_opened_by;
use crate::loader::{self, Candidate, Graph, Loader, Node, System, Via};
use crate::paths::{FileId, folder_of, same_file};
use crate::text::{file_name, os, shown};
use crate::toolkit::libraries::Libraries;
use crate::toolkit::names;
use crate::toolkit::stub::is_stub;

type Name = &'static [u8];

/// A program or library of the bundle.
pub struct Member {
    pub source: PathBuf,
    file: Rc<Linked<'static>>,
    /// The first name is that of the file in the bundle, and the others become symlinks to it.
    pub names: Vec<Name>,
    /// Whether the user named the file on the command line.
    pub is_given: bool,
    /// Whether the file needs or opens another member.
    uses_bundle: bool,
    /// The copy gets DT_NEEDED entries for these libraries, because an unchanged library of NVIDIA's
    /// could not find them by itself.
    added_libraries: BTreeSet<Name>,
}

pub struct Contents {
    pub members: Vec<Member>,
}

fn bare(name: Name) -> Name {
    file_name(Path::new(os(name)))
}

fn run_path<'a>(file: &Linked<'a>) -> impl Iterator<Item = &'a [u8]> {
    let list = file.needs.runpath.or(file.needs.rpath).into_iter();
    list.flat_map(|list| list.split(|&byte| byte == b':'))
}

/// NVIDIA's licence allows passing on its libraries only as they are. A library with an absolute
/// run path has been edited before, and must lose that run path.
fn stays_unchanged(file: &Linked) -> bool {
    file.soname.is_some_and(names::is_toolkit_library)
        && run_path(file).all(|entry| entry.starts_with(b"$ORIGIN"))
}

impl Member {
    /// Returns the member's path, relative to the bundle's folder.
    pub fn place(&self) -> PathBuf {
        let folder = if self.file.is_program { "bin" } else { "lib" };
        Path::new(folder).join(os(self.names[0]))
    }

    /// Returns the dynamic entries for the copy, or `None` if the original's will do. The run path is
    /// an RPATH, so that another toolkit on LD_LIBRARY_PATH cannot replace a part of the bundle.
    pub fn new_needs(&self) -> Option<Needs<'static>> {
        let is_plain = !self.uses_bundle && run_path(&self.file).next().is_none();
        if is_plain || stays_unchanged(&self.file) {
            return None;
        }
        let mut libraries = Vec::from_iter(self.file.needs.libraries.iter().copied().map(bare));
        let added = self
            .added_libraries
            .iter()
            .filter(|name| !libraries.contains(name));
        libraries.extend(Vec::from_iter(added));
        Some(Needs {
            libraries,
            rpath: Some(if self.file.is_program {
                b"$ORIGIN/../lib"
            } else {
                b"$ORIGIN"
            }),
            runpath: None,
            no_default_folders: false,
        })
    }
}

impl Contents {
    pub fn gather(files: &[PathBuf], libraries: &Libraries) -> Result<Self> {
        let mut contents = Contents {
            members: Vec::new(),
        };
        let mut roots = Vec::new();
        for path in files {
            let file = Rc::new(open_given(path)?);
            let member = contents.add(path, &file, file_name(path).to_vec().leak())?;
            contents.members[member].is_given = true;
            if let Some(soname) = file.soname.filter(|_| !file.is_program) {
                contents.add(path, &file, bare(soname))?;
            }
            roots.push((member, Node::root(path, file)));
        }
        let system = System::this_machine(Machine::THIS);
        let search = Search {
            loader: Loader::new(system, MappedFiles::until_exit()),
            libraries,
        };
        let has_libraries = roots
            .iter()
            .any(|(root, _)| !contents.members[*root].file.is_program);
        for (member, root) in roots {
            // A program may open the libraries that were given with it, by their bare names.
            let is_dynamic_program = root
                .file
                .as_ref()
                .is_some_and(|it| it.interpreter.is_some());
            contents.members[member].uses_bundle |= has_libraries && is_dynamic_program;
            contents.add_libraries_of(member, root, &search)?;
        }
        Ok(contents)
    }

    /// Makes `source` a member under this name, and returns its index.
    fn add(&mut self, source: &Path, file: &Rc<Linked<'static>>, name: Name) -> Result<usize> {
        let is_namesake = |member: &Member| {
            member.file.is_program == file.is_program && member.names.contains(&name)
        };
        if let Some(index) = self.members.iter().position(is_namesake) {
            let other = &self.members[index].source;
            if same_file(other, source) || binary::load(other).ok() == binary::load(source).ok() {
                return Ok(index);
            }
            return Err(Error::Message(format!(
                "{} and {} differ, but both would be called {} in the bundle\n  help: make a \
                 bundle for each, or build with only one of the two",
                shown(other),
                shown(source),
                shown(os(name))
            )));
        }
        let mut members = self.members.iter();
        if let Some(index) = members.position(|member| same_file(&member.source, source)) {
            self.members[index].names.push(name);
            return Ok(index);
        }
        self.members.push(Member {
            source: source.to_owned(),
            file: file.clone(),
            names: vec![name],
            is_given: false,
            uses_bundle: false,
            added_libraries: BTreeSet::new(),
        });
        Ok(self.members.len() - 1)
    }

    /// Adds what a given file needs or opens, directly or not, in the order of the loader.
    fn add_libraries_of(
        &mut self,
        given: usize,
        root: Node<'static>,
        search: &Search,
    ) -> Result<()> {
        let mut graph = Graph::new(&loader::library_path_from_environment());
        graph.nodes.push(root);
        let mut member_of_node = vec![given];
        let mut from = 0;
        while let Some(&user) = member_of_node.get(from) {
            let file = self.members[user].file.clone();
            let needed = file.needs.libraries.iter().map(|&name| (name, true));
            let opened = libraries_opened_by(&file)
                .into_iter()
                .map(|name| (name, false));
            for (name, is_needed) in needed.chain(opened) {
                if search.is_left_to_the_system(name, &file) {
                    continue;
                }
                // The loader searches for a name only once, and a given library beats any other.
                let known = self.members.iter().enumerate().position(|(index, member)| {
                    (member.is_given || member_of_node.contains(&index))
                        && !member.file.is_program
                        && member.names.contains(&bare(name))
                });
                let library = match known {
                    Some(index) => search.open(self.members[index].source.clone()),
                    None => search.find(&graph, from, name),
                };
                let Some(library) = library else {
                    report_missing(&graph.nodes[from].path, name, is_needed)?;
                    continue;
                };
                let member = self.add(&library.path, &library.file, bare(name))?;
                self.members[user].uses_bundle = true;
                // An unchanged library has no RPATH into the bundle, so the given file loads what
                // that library could miss, or take from LD_LIBRARY_PATH.
                let looks_beside_itself = run_path(&file).any(|entry| entry == b"$ORIGIN");
                if stays_unchanged(&file) && (is_needed || !looks_beside_itself) {
                    let soname = library.file.soname.filter(|&soname| soname == name);
                    self.members[given].added_libraries.extend(soname);
                }
                if !member_of_node.contains(&member) {
                    member_of_node.push(member);
                    graph.nodes.push(node_of(library, from));
                }
            }
            from += 1;
        }
        Ok(())
    }
}

fn node_of(library: Candidate<'static>, needed_by: usize) -> Node<'static> {
    Node {
        origin: folder_of(&library.path).to_owned(),
        id: FileId::of(&library.path),
        path: library.path,
        needs: library.file.needs.clone(),
        file: Some(library.file),
        found: Some((needed_by, library.via)),
    }
}

fn open_given(path: &Path) -> Result<Linked<'static>> {
    let refuse = |reason: &str| Err(io::Error::other(reason)).cannot("bundle", path);
    let Some(file) = binary::open(path).cannot("bundle", path)?.into_linked() else {
        return refuse("it is an object or an archive, not a program or a shared library");
    };
    match file.soname.and_then(provider) {
        _ if file.machine() != Machine::THIS => refuse(&format!(
            "it is built for {}, and must be bundled on such a machine",
            file.machine().name()
        )),
        Some(Provider::Glibc | Provider::Driver) => {
            refuse("it must come from the machine that the bundle runs on")
        }
        _ if is_stub(path, &file) => refuse("it is a stub, whose functions only fail"),
        _ => Ok(file),
    }
}

/// A library that is only opened may be optional, as NVRTC is for cuBLAS. It gets a warning if it is
/// of the same part of the toolkit as the file that opens it.
fn report_missing(user: &Path, name: &[u8], is_needed: bool) -> Result<()> {
    let (library, file) = (shown(os(name)), shown(user));
    if is_needed {
        return Err(Error::Message(format!(
            "{file} needs {library}, which was not found, so nothing was written\n  help: name that \
             library as one more FILE, or put its folder on LD_LIBRARY_PATH"
        )));
    }
    if Part::with_file(name) == Part::with_file(file_name(user)) {
        warning(format!(
            "{file} may open {library}, which was not found and is not in the bundle"
        ));
    }
    Ok(())
}

struct Search<'a> {
    loader: Loader<'static>,
    libraries: &'a Libraries<'a>,
}

impl Search<'_> {
    fn open(&self, path: PathBuf) -> Option<Candidate<'static>> {
        self.loader.try_file(path, Via::Path).ok()
    }

    /// Returns the library that the loader takes here, or else a copy that lies elsewhere on this
    /// machine, but never a stub.
    fn find(&self, graph: &Graph, from: usize, name: Name) -> Option<Candidate<'static>> {
        // Without a version in its name, a copy could be of another release of CUDA.
        let is_ambiguous = name.ends_with(b".so") && names::is_toolkit_library(name);
        let copies = std::iter::once(&graph.nodes[from].path)
            .filter(|_| !is_ambiguous)
            .flat_map(|user| self.libraries.copies(name, user))
            .filter_map(|path| self.open(path));
        let mut found = self
            .loader
            .search(graph, from, name)
            .flatten()
            .chain(copies);
        found.find(|library| !is_stub(&library.path, &library.file))
    }

    /// A C++ runtime goes into the bundle if `user` needs a newer one than even this system has.
    fn is_left_to_the_system(&self, name: Name, user: &Linked) -> bool {
        let systems_will_do = || {
            let mut graph = Graph::default();
            graph
                .nodes
                .push(Node::planned(Path::new("/"), Needs::default()));
            let mut versions = user.needed_versions.iter().filter(|it| it.library == name);
            let systems = self.loader.find(&graph, 0, name);
            systems.is_ok_and(|library| versions.all(|it| library.file.defines_version(it.name)))
        };
        match provider(name) {
            Some(Provider::Distribution) => systems_will_do(),
            other => other.is_some(),
        }
    }
}
