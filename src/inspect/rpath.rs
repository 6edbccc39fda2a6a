//! Works out whether the loader will find each library that an output needs, and which folder a run
//! path (`-rpath`) could lead to.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::cmake_install::{self, is_padded};
use super::inputs::{Finder, Input};
use crate::args::linker::Linkage;
use crate::args::linker::{LinkLine, Place};
use crate::binary::{self, Linked, Needs};
use crate::loader::{Candidate, Graph, Loader, Node, Via};
use crate::paths::{self, folder_of, resolved, same_file};
use crate::python;
use crate::text::{file_name, joined, os};
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit, names, stub};

/// A library that the output will name in a DT_NEEDED entry, and the file that it is linked
/// against.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Needed {
    pub name: &'static [u8],
    pub path: PathBuf,
}

impl Needed {
    pub fn of(path: &Path, library: &Linked<'static>) -> Self {
        Needed {
            name: library
                .soname
                .unwrap_or_else(|| file_name(path).to_vec().leak()),
            path: path.to_owned(),
        }
    }
}

/// A folder for `-rpath`: it holds a library under the name that the loader asks for.
#[derive(Clone, Debug)]
pub struct RpathFolder {
    /// The folder's absolute path, with symlinks resolved.
    pub folder: PathBuf,
    /// The relative path from the output's folder, if both belong to a tree that may be moved as a
    /// whole.
    pub from_output: Option<PathBuf>,
}

/// The result of the loader's search for a library, before cudald adds any run path.
#[derive(Clone, Debug)]
pub enum Lookup {
    /// The library is under one of the user's run paths. Those come first, so cudald cannot change
    /// the result.
    UnderUsersRunPath,
    /// The loader finds the library, unless cudald adds a folder that holds another file of that
    /// name.
    Found,
    Missed,
    /// Only another library needs this one, and does not find it.
    Indirect(Indirect),
}

#[derive(Clone, Debug)]
pub struct Indirect {
    pub needed_by: PathBuf,
    /// The library in `needed_by` has no RUNPATH, so it would search the output's RPATH.
    pub can_inherit: bool,
    /// Naming the library in the output would do harm, because it replaces functions of libc or its
    /// name holds the toolkit's minor version.
    pub is_better_unnamed: bool,
    /// This is `None` if no link line gives the output a DT_NEEDED entry with the right name.
    pub naming: Option<Naming>,
}

/// Says how to write a library on the line so that the output needs it under its bare name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    ByPath,
    /// The line says `-LFOLDER -l:NAME`.
    ByFolderAndName,
}

#[derive(Clone, Debug)]
pub struct Library {
    pub needed: Needed,
    pub lookup: Lookup,
    /// This is `None` if no run path may lead to the library's folder.
    pub rpath: Option<RpathFolder>,
    /// The run path folders of other libraries that hold a different file with this library's name.
    pub shadowed_in: Vec<PathBuf>,
}

#[derive(Default)]
pub struct RpathFacts {
    pub libraries: Vec<Library>,
    /// The folders of LD_RUN_PATH. The linker ignores that variable once the line has an `-rpath`,
    /// so cudald repeats them.
    pub ld_run_path: Vec<OsString>,
    /// The line's run paths that lead into a view or out of a wheel, each with its place, its old
    /// text and its new text.
    pub rewritten: Vec<(Place, OsString, OsString)>,
    /// `cmake --install` will put a run path of the project's in place of the line's padded one.
    pub is_installed_with_own_run_path: bool,
}

fn is_in_view(folder: &Path) -> bool {
    folder
        .ancestors()
        .skip(1)
        .take(3)
        .any(|root| root.join(REAL_NVCC_IN_VIEW).exists())
}

/// Says where the output is to load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    ThisMachine,
    Wheel,
}

pub struct Search<'a> {
    pub destination: Destination,
    pub link: &'a LinkLine,
    pub output: &'a Path,
    pub inputs: &'a [Input],
    pub finder: &'a Finder,
    pub loader: &'a Loader<'static>,
    pub toolkit: Option<&'a Toolkit>,
}

impl Search<'_> {
    pub fn facts(&self, needed: &[Needed]) -> RpathFacts {
        let mut ld_run_path = Vec::new();
        if self.link.run_paths.is_empty() {
            let folders = paths::list_from_variable("LD_RUN_PATH").into_iter();
            ld_run_path.extend(
                folders
                    .map(OsString::from)
                    .filter(|folder| !folder.is_empty() && self.may_keep(folder.as_ref())),
            );
        }
        let written = self.link.run_paths.iter().map(|(list, _)| list);
        let (padded, own): (Vec<_>, Vec<_>) = written
            .chain(&ld_run_path)
            .partition(|list| is_padded(list));
        let mut graph = self
            .loader
            .load(self.root_with(&[&own[..], &padded].concat()), &[]);
        let root = self.root_with(&own);
        let users_folders = self
            .loader
            .run_path(root.needs.runpath.or(root.needs.rpath), &root);

        let (mut libraries, mut loaded, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for one in needed {
            if names::is_driver_soname(one.name)
                || one.name.contains(&b'/')
                || !seen.insert(one.name)
            {
                continue;
            }
            let found = self.loader.find(&graph, 0, one.name).ok();
            let lookup = lookup(one, found.as_ref(), &users_folders);
            let library = self.library(one.clone(), lookup);
            let file = match library.lookup {
                Lookup::Missed => self.in_its_rpath(&library),
                _ => found,
            };
            loaded.extend(file.map(|file| (one.name, file)));
            libraries.push(library);
        }
        self.loader.add(&mut graph, loaded);
        self.add_indirect(&mut graph, &mut libraries);
        self.find_shadows(&mut libraries);
        let inputs = self.inputs.iter().map(|input| input.path.as_path());
        RpathFacts {
            is_installed_with_own_run_path: padded
                .first()
                .is_some_and(|list| cmake_install::gives_own_run_path(list, self.output, inputs)),
            libraries,
            ld_run_path,
            rewritten: self.rewritten_run_paths(),
        }
    }

    /// Models the output with those of the user's run paths that will keep working. Entries that
    /// depend on the current folder or on a view are left out.
    fn root_with(&self, lists: &[&OsString]) -> Node<'static> {
        let lasts = |entry: &PathBuf| {
            (entry.is_absolute() && !is_in_view(entry) && self.may_keep(entry))
                || entry.as_os_str().as_bytes().starts_with(b"$")
        };
        let entries = lists.iter().flat_map(std::env::split_paths).filter(lasts);
        let list = entries
            .map(OsString::from)
            .collect::<Vec<_>>()
            .join(OsStr::new(":"));
        let list = Some(&*list.into_encoded_bytes().leak());
        let needs = match self.link.new_dtags {
            Some(false) => Needs {
                rpath: list,
                ..Needs::default()
            },
            _ => Needs {
                runpath: list,
                ..Needs::default()
            },
        };
        Node::planned(self.output, needs)
    }

    fn may_keep(&self, entry: &Path) -> bool {
        self.destination == Destination::ThisMachine || entry.is_relative()
    }

    fn library(&self, needed: Needed, lookup: Lookup) -> Library {
        let rpath = self
            .folder_for(&needed)
            .map(|folder| self.rpath(&folder, needed.name));
        Library {
            needed,
            lookup,
            rpath,
            shadowed_in: Vec::new(),
        }
    }

    fn in_its_rpath(&self, library: &Library) -> Option<Candidate<'static>> {
        let path = library.rpath.as_ref()?.folder.join(os(library.needed.name));
        self.loader.try_file(path, Via::Runpath(0)).ok()
    }

    fn folder_for(&self, needed: &Needed) -> Option<PathBuf> {
        let real = resolved(&needed.path);
        let mut candidates = vec![folder_of(&needed.path).into(), folder_of(&real).into()];
        if stub::is_for_linking_only(&real) {
            // The real library usually lies in the folder above `stubs`.
            candidates = vec![folder_of(folder_of(&real)).to_owned()];
            candidates.extend_from_slice(self.toolkits_folders());
            candidates.extend(paths::list_from_variable("LIBRARY_PATH"));
        }
        candidates.into_iter().find(|folder: &PathBuf| {
            let library = folder.join(os(needed.name));
            library.is_file()
                && !self.is_forbidden(&resolved(folder))
                && !stub::is_for_linking_only(&library)
        })
    }

    fn toolkits_folders(&self) -> &[PathBuf] {
        self.toolkit.map_or(&[], |toolkit| &toolkit.library_dirs)
    }

    fn is_forbidden(&self, folder: &Path) -> bool {
        let is_conda_lib = folder.ends_with("lib") && folder_of(folder).join("conda-meta").is_dir();
        let mut systems = self.loader.system.default_folders().iter();
        systems.any(|system| same_file(system, folder))
            || is_conda_lib
            || folder.ends_with(".libs")
            || is_in_view(folder)
    }

    fn rpath(&self, named: &Path, library: &[u8]) -> RpathFolder {
        let folder = resolved(named);
        let current = std::env::current_dir()
            .ok()
            .filter(|current| current.parent().is_some());
        let is_local =
            named.is_relative() || current.is_some_and(|current| folder.starts_with(current));
        let mut from_output = None;
        // The toolkit and a Python environment stay where they are when the output moves, even if
        // they lie in the project.
        if is_local && !names::is_toolkit_library(library) && !python::is_installed(&folder) {
            from_output = pathdiff::diff_paths(&folder, resolved(folder_of(self.output)));
        }
        RpathFolder {
            folder,
            from_output,
        }
    }

    /// Adds the libraries that other libraries need or open but will not find, and then the
    /// libraries that those need.
    fn add_indirect(&self, graph: &mut Graph<'static>, libraries: &mut Vec<Library>) {
        let mut seen: FxHashSet<_> = libraries.iter().map(|one| one.needed.name).collect();
        loop {
            let mut unreachable = self.missing(graph, &seen);
            unreachable.extend(self.unreachable_builtins(graph));
            unreachable.retain(|(needed, _)| seen.insert(needed.name));
            if unreachable.is_empty() {
                return;
            }
            let mut loaded = Vec::new();
            for (needed, by) in unreachable {
                let Ok(file) = self.loader.try_file(needed.path.clone(), Via::Path) else {
                    continue;
                };
                let naming = match file.file.soname == Some(needed.name) {
                    true => Some(Naming::ByPath),
                    false => self
                        .finder
                        .can_name_by_folder(&needed.path)
                        .then_some(Naming::ByFolderAndName),
                };
                let indirect = Indirect {
                    needed_by: graph.nodes[by].path.clone(),
                    can_inherit: graph.nodes[by].needs.runpath.is_none(),
                    is_better_unnamed: names::stem(needed.name) == b"nvrtc-builtins"
                        || self.replaces_libc(&file.file),
                    naming,
                };
                let library = self.library(needed, Lookup::Indirect(indirect));
                loaded.extend(
                    self.in_its_rpath(&library)
                        .map(|file| (library.needed.name, file)),
                );
                libraries.push(library);
            }
            self.loader.add(graph, loaded);
        }
    }

    /// Returns the libraries that are not found, each with the file that the linker would take for
    /// it and the node that needs it.
    fn missing(&self, graph: &Graph<'static>, seen: &FxHashSet<&[u8]>) -> Vec<(Needed, usize)> {
        let link = self.link;
        let missing = graph
            .missing()
            .filter(|edge| !names::is_driver_soname(edge.name) && !seen.contains(edge.name));
        let locate = |name: &'static [u8], by: usize| {
            let beside = [folder_of(&graph.nodes[by].path).to_owned()];
            let lists = [
                &link.rpath_links,
                &link.library_dirs,
                &link.linker_dirs,
                &beside[..],
                self.toolkits_folders(),
            ];
            let search = |folders: &&[PathBuf]| {
                self.finder
                    .search(folders, &joined(":", os(name)), Linkage::PreferShared)
            };
            Some((
                Needed {
                    name,
                    path: lists.iter().find_map(search)?,
                },
                by,
            ))
        };
        missing
            .filter_map(|edge| locate(edge.name, edge.from))
            .collect()
    }

    /// NVRTC opens its builtins by name, and pip's copy has no run path to find them with.
    fn unreachable_builtins(&self, graph: &Graph) -> Option<(Needed, usize)> {
        let is_nvrtc = |name: &[u8]| names::stem(name) == b"nvrtc";
        let (nvrtc, _) = graph
            .files()
            .find(|(_, file)| file.soname.is_some_and(is_nvrtc))?;
        let mut siblings = paths::entries(folder_of(&graph.nodes[nvrtc].path)).into_iter();
        let path = siblings.find(|path| file_name(path).starts_with(b"libnvrtc-builtins.so."))?;
        let builtins = Needed::of(&path, &binary::open_linked(&path)?);
        self.loader
            .find(graph, nvrtc, builtins.name)
            .is_err()
            .then_some((builtins, nvrtc))
    }

    fn replaces_libc(&self, library: &Linked) -> bool {
        let cached = self.loader.system.cached(b"libc.so.6").into_iter();
        let mut libc = cached.flat_map(|path| self.loader.try_file(path, Via::Cache));
        let Some(libc) = libc.next() else {
            return false;
        };
        library
            .exports()
            .any(|symbol| symbol.is_function && libc.file.defines(symbol.name))
    }

    /// Fills in `shadowed_in`. Each folder is listed only once, so the work is linear in the number
    /// of files.
    fn find_shadows(&self, libraries: &mut [Library]) {
        let rpaths = libraries.iter().flat_map(|library| &library.rpath);
        let folders: FxHashSet<PathBuf> = rpaths.map(|rpath| rpath.folder.clone()).collect();
        if libraries.len() < 2 {
            return;
        }
        let mut by_name: FxHashMap<_, _> = libraries
            .iter_mut()
            .map(|one| (one.needed.name, one))
            .collect();
        for folder in folders {
            for path in paths::entries(&folder) {
                let Some(library) = by_name.get_mut(file_name(&path)) else {
                    continue;
                };
                let is_its_own = library
                    .rpath
                    .as_ref()
                    .is_some_and(|rpath| rpath.folder == folder);
                if !is_its_own && !same_file(&path, &library.needed.path) {
                    library.shadowed_in.push(folder.clone());
                }
            }
        }
    }

    /// Replaces a run path into a view with the toolkit's real folders, because outputs must keep
    /// working after the view is deleted.
    fn behind_view(&self, entry: PathBuf) -> Vec<PathBuf> {
        if is_in_view(&entry)
            && let Some(toolkit) = entry.ancestors().skip(1).find_map(Toolkit::at)
        {
            let wheels = self.toolkit.iter().flat_map(|own| &own.wheels.library_dirs);
            return wheels.chain(&toolkit.library_dirs[..1]).cloned().collect();
        }
        vec![entry]
    }

    fn rewritten_run_paths(&self) -> Vec<(Place, OsString, OsString)> {
        let mut changed = Vec::new();
        for (list, place) in self
            .link
            .run_paths
            .iter()
            .filter(|(list, _)| !is_padded(list))
        {
            let mut entries: Vec<OsString> = std::env::split_paths(list)
                .flat_map(|entry| self.behind_view(entry))
                .filter(|entry| self.may_keep(entry))
                .map(OsString::from)
                .collect();
            // The `-rpath` itself may stand in another argument, so it cannot be dropped and needs
            // a harmless value.
            if entries.is_empty() {
                entries.push("$ORIGIN".into());
            }
            let new = entries.join(OsStr::new(":"));
            if new != *list {
                changed.push((place.clone(), list.clone(), new));
            }
        }
        changed
    }
}

fn lookup(needed: &Needed, found: Option<&Candidate>, users_folders: &[PathBuf]) -> Lookup {
    let Some(found) = found else {
        return Lookup::Missed;
    };
    let is_under_run_path = found.via.is_run_path();
    if is_under_run_path
        && users_folders
            .iter()
            .any(|folder| found.path.starts_with(folder))
    {
        Lookup::UnderUsersRunPath
    } else if is_under_run_path {
        // CMake's padded run path is gone after the install, and the toolkit must still be found.
        if names::is_toolkit_library(needed.name) {
            Lookup::Missed
        } else {
            Lookup::Found
        }
    } else if same_file(&found.path, &needed.path) {
        Lookup::Found
    } else {
        Lookup::Missed
    }
}
