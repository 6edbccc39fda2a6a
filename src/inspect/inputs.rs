//! Finds and opens the files of a link line.

use std::cell::{Cell, LazyCell, RefCell};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::args::linker::{LinkLine, Linkage, Name, State};
use crate::binary::{self, Archive, Binary, Linked, Machine, Object, script};
use crate::paths::{Listings, folder_of, same_file};
use crate::python::nvidia;
use crate::text::{file_name, joined, os, shown};
use crate::toolkit::names;

/// Limits for linker scripts that name each other in a loop.
const MOST_SCRIPT_DEPTH: usize = 8;
const MOST_SCRIPTS: usize = 10_000;

#[derive(Clone)]
pub enum Content {
    Object(Rc<Object<'static>>),
    /// An object after `--start-lib`, which is used only if it defines a symbol that is needed.
    OptionalObject(Rc<Object<'static>>, Rc<FxHashSet<&'static [u8]>>),
    Archive(Rc<Archive<'static>>),
    Shared(Rc<Linked<'static>>),
    /// Bitcode, a full linker script, a damaged or missing file: cudald cannot read its symbols.
    Opaque,
}

#[derive(Clone)]
pub struct Input {
    pub path: PathBuf,
    pub content: Content,
    pub state: State,
    /// The input's index in `LinkLine::requests`, or `None` if cudald has added it.
    pub request: Option<usize>,
    pub is_from_script: bool,
    /// The source of this input, if the input is a temporary object.
    pub source: Option<PathBuf>,
}

impl Input {
    /// Names the input in a message. Users know their sources, and not the temporary objects that
    /// were made from them.
    pub fn label(&self) -> String {
        shown(self.source.as_ref().unwrap_or(&self.path))
    }

    /// Returns the name that the output's DT_NEEDED entry gets, if the input is a shared library.
    pub fn needed_as(&self) -> Option<&[u8]> {
        Some(self.shared()?.soname.unwrap_or(file_name(&self.path)))
    }

    pub fn shared(&self) -> Option<&Rc<Linked<'static>>> {
        match &self.content {
            Content::Shared(library) => Some(library),
            _ => None,
        }
    }

    /// Whether it is a library with `name` in its export list.
    pub fn defines(&self, name: &[u8]) -> bool {
        match &self.content {
            Content::Archive(archive) => archive.definer(name).is_some(),
            Content::Shared(library) => library.defines(name),
            Content::OptionalObject(_, defined) => defined.contains(name),
            Content::Object(_) | Content::Opaque => false,
        }
    }

    pub fn is_toolkit_library(&self) -> bool {
        names::is_toolkit_library(file_name(&self.path)) || nvidia::is_in_a_wheel(&self.path)
    }

    /// The line names it, and it is not the toolkit's.
    pub fn is_users(&self) -> bool {
        self.request.is_some() && !self.is_toolkit_library()
    }

    fn machine(&self) -> Option<Machine> {
        match &self.content {
            Content::Object(object) | Content::OptionalObject(object, _) => Some(object.machine()),
            Content::Shared(library) => Some(library.machine()),
            Content::Archive(archive) => {
                Some(archive.members().next()?.object(&self.path)?.machine())
            }
            Content::Opaque => None,
        }
    }
}

type Folders = Option<Vec<PathBuf>>;

/// Searches as the linker does.
pub struct Finder {
    pub link: Rc<LinkLine>,
    /// The libraries that the compiler adds by itself, as names for `-l`.
    implicit: Vec<&'static str>,
    /// Asking the compiler costs a process, so it is put off. It may fail to answer.
    compiler_dirs: LazyCell<Folders, Box<dyn FnOnce() -> Folders>>,
    listings: Listings,
    machine: Cell<Option<Machine>>,
    scripts: Cell<usize>,
    libraries: RefCell<FxHashMap<PathBuf, Content>>,
    by_name: RefCell<FxHashMap<&'static str, Vec<Input>>>,
}

/// The file names that `-lNAME` stands for, best first.
fn file_names(name: &[u8], linkage: Linkage) -> Vec<Vec<u8>> {
    let file = |extension: &[u8]| [b"lib", name, extension].concat();
    match name {
        [b':', exact @ ..] => vec![exact.to_vec()],
        _ if linkage == Linkage::Static => vec![file(b".a")],
        _ => vec![file(b".so"), file(b".a")],
    }
}

impl Finder {
    pub fn new(
        link: Rc<LinkLine>,
        implicit: Vec<&'static str>,
        ask_compiler: impl FnOnce() -> Folders + 'static,
    ) -> Self {
        Finder {
            link,
            implicit,
            compiler_dirs: LazyCell::new(Box::new(ask_compiler)),
            listings: Listings::default(),
            machine: Cell::new(None),
            scripts: Cell::new(0),
            libraries: RefCell::default(),
            by_name: RefCell::default(),
        }
    }

    /// The machine that the link is for, which is that of its first object.
    pub fn machine(&self) -> Machine {
        self.machine.get().unwrap_or(Machine::THIS)
    }

    pub fn compiler_dirs(&self) -> &[PathBuf] {
        self.compiler_dirs.as_deref().unwrap_or_default()
    }

    fn in_line_dirs(&self, name: &OsStr, linkage: Linkage) -> Option<PathBuf> {
        self.search(&self.link.library_dirs, name, linkage)
    }

    pub fn in_compiler_dirs(&self, name: &OsStr, linkage: Linkage) -> Option<PathBuf> {
        self.search(self.compiler_dirs(), name, linkage)
            .or_else(|| self.search(&self.link.linker_dirs, name, linkage))
    }

    /// The file for `-lNAME`.
    pub fn find(&self, name: &OsStr, linkage: Linkage) -> Option<PathBuf> {
        self.in_line_dirs(name, linkage)
            .or_else(|| self.in_compiler_dirs(name, linkage))
    }

    pub fn search(&self, folders: &[PathBuf], name: &OsStr, linkage: Linkage) -> Option<PathBuf> {
        let files = file_names(name.as_bytes(), linkage);
        let pairs = folders
            .iter()
            .flat_map(|folder| files.iter().map(move |file| (folder, file)));
        pairs
            .filter(|(folder, file)| self.listings.may_hold(folder, file))
            .map(|(folder, file)| folder.join(os(file)))
            .find(|path| path.is_file() && self.suits(path))
    }

    /// The first of `libraries`, which are names for `-l`, that defines `symbol`.
    pub fn provider(&self, libraries: &[&'static str], symbol: &[u8]) -> Option<&'static str> {
        let state = State {
            linkage: self.link.linkage(),
            ..State::default()
        };
        let mut opened = self.by_name.borrow_mut();
        libraries.iter().copied().find(|&name| {
            let open = || self.open_named(name, state);
            let files = opened.entry(name).or_insert_with(open);
            files.iter().any(|file| file.defines(symbol))
        })
    }

    /// Looks for the symbol in the libraries that the compiler adds by itself.
    pub fn implicit_provider(&self, symbol: &[u8]) -> Option<&'static str> {
        self.provider(&self.implicit, symbol)
    }

    /// The files of `-lNAME`, for a library that the line does not name.
    pub fn open_named(&self, name: &str, state: State) -> Vec<Input> {
        let path = self.find(name.as_ref(), state.linkage);
        path.map_or_else(Vec::new, |path| self.open(&path, state, None))
    }

    /// Whether a library can be linked by `-L` and `-l:`. It cannot if the line would then find
    /// another file for it, or for any other `-l`.
    pub fn can_name_by_folder(&self, library: &Path) -> bool {
        let name = joined(":", os(file_name(library)));
        let folder = [folder_of(library).to_owned()];
        let is_captured = |other: &OsStr| {
            let old = || self.find(other, Linkage::PreferShared).unwrap_or_default();
            let new = self.search(&folder, other, Linkage::PreferShared);
            new.is_some_and(|new| !same_file(&old(), &new))
        };
        let on_line = self.link.requests.iter().filter_map(|it| it.name.library());
        let mut others = on_line.chain(["c", "m", "stdc++", "gcc", "gcc_s"].map(OsStr::new));
        let found = self.in_line_dirs(&name, Linkage::PreferShared);
        found.is_none_or(|found| same_file(&found, library)) && !others.any(is_captured)
    }

    /// The linker passes over a library for another machine.
    pub fn suits(&self, path: &Path) -> bool {
        let inputs = self.open(path, State::default(), None);
        let machines = inputs
            .first()
            .and_then(Input::machine)
            .zip(self.machine.get());
        machines.is_none_or(|(its, ours)| its == ours)
    }

    /// Returns one input, or several if the file is a linker script.
    pub fn open(&self, path: &Path, state: State, request: Option<usize>) -> Vec<Input> {
        self.open_nested(path, state, request, 0)
    }

    fn open_nested(
        &self,
        path: &Path,
        state: State,
        request: Option<usize>,
        depth: usize,
    ) -> Vec<Input> {
        let input = |content| {
            vec![Input {
                path: path.to_owned(),
                content,
                state,
                request,
                is_from_script: depth > 0,
                source: None,
            }]
        };
        if let Some(known) = self.libraries.borrow().get(path) {
            return input(known.clone());
        }
        let Ok(bytes) = binary::load(path) else {
            return input(Content::Opaque);
        };
        let library = match Binary::parse(bytes) {
            Ok(Binary::Object(object)) => {
                self.machine
                    .set(self.machine.get().or(Some(object.machine())));
                if state.is_in_lib {
                    let defined = Rc::new(object.exports().collect());
                    return input(Content::OptionalObject(Rc::new(object), defined));
                }
                return input(Content::Object(Rc::new(object)));
            }
            Ok(Binary::Archive(archive)) => Content::Archive(Rc::new(archive)),
            Ok(Binary::Linked(library)) => Content::Shared(Rc::new(library)),
            Err(_) => {
                let is_within_limits = depth < MOST_SCRIPT_DEPTH
                    && self.scripts.replace(self.scripts.get() + 1) < MOST_SCRIPTS;
                let Some(entries) = script::inputs(bytes).filter(|_| is_within_limits) else {
                    return input(Content::Opaque);
                };
                let open_entry = |entry: script::Entry| {
                    let state = State {
                        as_needed: entry.as_needed.then_some(true).or(state.as_needed),
                        ..state
                    };
                    let file = self.named_in_script(entry.name, path, state.linkage);
                    self.open_nested(&file, state, request, depth + 1)
                };
                return entries.into_iter().flat_map(open_entry).collect();
            }
        };
        self.libraries
            .borrow_mut()
            .insert(path.to_owned(), library.clone());
        input(library)
    }

    fn named_in_script(&self, name: &[u8], script: &Path, linkage: Linkage) -> PathBuf {
        let files = match name.strip_prefix(b"-l") {
            Some(library) => file_names(library, linkage),
            None => vec![name.to_vec()],
        };
        let within = |folder: &PathBuf| {
            let mut paths = files.iter().map(|file| folder.join(os(file)));
            paths.find(|path| path.is_file())
        };
        let beside = [folder_of(script).to_owned(), PathBuf::new()];
        let near = beside
            .iter()
            .chain(&self.link.library_dirs)
            .find_map(within);
        near.or_else(|| self.compiler_dirs().iter().find_map(within))
            .unwrap_or_default()
    }
}

/// The inputs of a line, in order.
#[derive(Default)]
pub struct Inputs {
    pub files: Vec<Input>,
    /// Requests for `-l` that the linker could not satisfy by itself, with the file that stands in.
    pub substituted: Vec<(usize, PathBuf)>,
    /// Requests for `-l` that nothing satisfies.
    pub not_found: Vec<usize>,
}

impl Inputs {
    /// `sources` are those of the temporary objects, each after its object. `substitute` may supply
    /// a file for a `-l` that the line's own folders lack.
    pub fn load(
        finder: &Finder,
        sources: &[(PathBuf, PathBuf)],
        substitute: impl Fn(&OsStr, Linkage) -> Option<PathBuf>,
    ) -> Self {
        let requests = finder.link.requests.iter().enumerate();
        // Files first: they tell which machine the libraries must be for.
        let opened: Vec<_> = (requests.clone())
            .map(|(index, request)| match &request.name {
                Name::Path(path) => finder.open(path, request.state, Some(index)),
                Name::Library(_) => Vec::new(),
            })
            .collect();
        // `-L/usr/lib/x86_64-linux-gnu` does not choose the toolkit that Debian has put there.
        let is_systems_cuda = |path: &PathBuf| {
            let is_its = |folder: &PathBuf| same_file(folder, folder_of(path));
            names::is_toolkit_library(file_name(path)) && finder.compiler_dirs().iter().any(is_its)
        };
        let mut inputs = Inputs::default();
        for ((index, request), opened) in requests.zip(opened) {
            inputs.files.extend(opened);
            let (Some(name), state) = (request.name.library(), request.state) else {
                continue;
            };
            let mut path = finder.in_line_dirs(name, state.linkage);
            if path.as_ref().is_none_or(is_systems_cuda)
                && let Some(supplied) = substitute(name, state.linkage)
            {
                inputs.substituted.push((index, supplied.clone()));
                path = Some(supplied);
            }
            let path = path.or_else(|| finder.in_compiler_dirs(name, state.linkage));
            // Without the compiler's answer, the linker may find what cudald cannot.
            if path.is_none() && finder.compiler_dirs.is_some() {
                inputs.not_found.push(index);
            } else {
                let path = path.unwrap_or_default();
                inputs.files.extend(finder.open(&path, state, Some(index)));
            }
        }
        let sources = FxHashMap::from_iter(sources.iter().map(|(object, it)| (object, it)));
        for input in &mut inputs.files {
            input.source = sources.get(&input.path).map(|&source| source.clone());
        }
        inputs
    }
}
