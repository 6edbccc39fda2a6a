//! The files of a link, opened once for all attempts with the same compiler.

use std::cell::{OnceCell, RefCell};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::driver_libraries::DriverLibraries;
use crate::args::linker::{LinkLine, Linkage, Name};
use crate::args::{Arg, Dialect, Invocation, Language, Role, gcc};
use crate::binary::{self, MappedFiles, WRAPPER_PREFIX};
use crate::config::Order;
use crate::driver::context::Context;
use crate::error::Result;
use crate::host::{Compiler, Family};
use crate::inspect::{Content, Finder, Input, Inputs, Resolution, UnusedLibraries};
use crate::loader::{Graph, Loader, Node, System};
use crate::paths::{folder_of, list_from_variable, resolved, same_file};
use crate::plan::Policy;
use crate::plan::host_compile::{Host, link_args};
use crate::plan::library_order;
use crate::plan::retired_libraries::{Origin, Retired};
use crate::python::nvidia;
use crate::text::joined;
use crate::toolchain::Toolchain;
use crate::toolkit::{Toolkit, names};

/// The compiler that does a link.
#[derive(Clone, PartialEq)]
pub struct Linker {
    pub compiler: Compiler,
    /// The folder of another compiler's C++ runtime, which is to be searched first.
    pub cxx_runtime: Option<PathBuf>,
    /// The compiler to try if this one fails.
    pub fallback: Option<Compiler>,
    /// The note to print if this compiler completes the link.
    pub note: Option<String>,
}

impl Linker {
    pub fn of(compiler: Compiler) -> Self {
        Linker {
            compiler,
            cxx_runtime: None,
            fallback: None,
            note: None,
        }
    }
}

pub struct Files<'a> {
    pub context: Context<'a>,
    pub linker: Linker,
    pub host: Host,
    pub args: Vec<Arg>,
    pub link: Rc<LinkLine>,
    pub output: &'a Path,
    /// The temporary objects, each with its source.
    pub objects: Vec<(PathBuf, PathBuf)>,
    pub finder: Finder,
    pub inputs: Inputs,
    pub loader: Loader<'static>,
    pub drivers: DriverLibraries<'a>,
    wrapper_folders: OnceCell<Vec<PathBuf>>,
    library_graphs: RefCell<FxHashMap<PathBuf, Graph<'static>>>,
}

/// The compiler's command and its arguments, before any plan changes them.
fn command_line(
    context: Context,
    linker: &Linker,
    objects: &[(usize, PathBuf)],
) -> Result<(Host, Vec<Arg>)> {
    let (whole, policy) = (context.line, context.policy);
    let mut host = context.toolchain.host(&linker.compiler);
    let mut args = link_args(whole, objects);
    if policy.settings.order == Order::Always
        && !policy.is_probe
        && let Some(words) = library_order::with_libraries_moved(&args)
    {
        args = link_args(&Invocation::parse(words, Dialect::Gcc)?, &[]);
        host.command
            .because("order = \"always\" moves every -l after the objects");
    }
    if let Some(folder) = &linker.cxx_runtime {
        args.insert(0, gcc::read(&[joined("-L", folder)]));
        // cudald gives run paths to the line's own libraries, so the runtime must become one.
        if !whole.has(&["-static-libstdc++"]) {
            args.push(gcc::read(&[joined("-l", cxx_library(whole))]));
        }
        host.command
            .because("-L leads to a C++ runtime that is new enough for all the objects");
    }
    Ok((host, args))
}

/// The toolkit's file for a `-l` that the line's own folders lack.
fn from_toolkit(
    context: Context,
    drivers: &DriverLibraries,
    finder: &Finder,
    name: &OsStr,
    linkage: Linkage,
) -> Option<PathBuf> {
    let (line, toolkit) = (context.line, || context.toolchain.toolkit().ok());
    let text = name.to_str()?;
    let file = text
        .strip_prefix(':')
        .map_or_else(|| format!("lib{text}.so"), String::from);
    // The compiler's own folders may hold another toolkit's library. They include LIBRARY_PATH,
    // which is the user's choice, but code from this toolkit's nvcc needs this toolkit's libraries.
    let uses_nvcc = line.dialect == Dialect::Nvcc || line.has_language(Language::Cuda);
    let library_path = list_from_variable("LIBRARY_PATH");
    let comes_first = names::is_toolkit_library(file.as_bytes())
        && (uses_nvcc || finder.search(&library_path, name, linkage).is_none());
    if comes_first
        && linkage == Linkage::PreferShared
        && let Some(path) = from_wheels(toolkit(), finder, name)
    {
        return Some(path).filter(|path| finder.suits(path));
    }
    if !comes_first && finder.in_compiler_dirs(name, linkage).is_some() {
        return None;
    }
    let path = match text {
        "cuda" | "nvidia-ml" => drivers.library(text),
        _ if text.starts_with(':') => finder.search(&toolkit()?.library_dirs, name, linkage),
        _ => toolkit()?.library(text, linkage).or_else(|| {
            let shared = shared_twin(text, context.policy)?;
            let is_absent = finder.in_compiler_dirs(name, linkage).is_none();
            toolkit()?.library(shared, linkage).filter(|_| is_absent)
        }),
    };
    path.filter(|path| finder.suits(path))
}

/// Returns `cublas` for `cublas_static`, which NVIDIA's wheels lack. cuFFT is left out, because
/// only its archive supports callbacks.
fn shared_twin<'a>(name: &'a str, policy: &Policy) -> Option<&'a str> {
    let is_allowed = policy.settings.add_libraries.is_on() && !policy.is_probe;
    name.strip_suffix("_static")
        .filter(|it| is_allowed && !it.starts_with("cufft"))
        .filter(|it| names::is_toolkit_library(format!("lib{it}.so").as_bytes()))
}

/// Finds a library that NVIDIA's wheels have only under its versioned name. It may lie in a folder
/// of the line, or in the Python environment.
fn from_wheels(toolkit: Option<&Toolkit>, finder: &Finder, name: &OsStr) -> Option<PathBuf> {
    if name.as_bytes().starts_with(b":") {
        return finder.search(&toolkit?.wheels.library_dirs, name, Linkage::PreferShared);
    }
    // A vendor's folder may hold a copy for its own use, perhaps from another CUDA.
    let is_meant = |path: &PathBuf| {
        let toolkits =
            toolkit.and_then(|toolkit| toolkit.library(name.to_str()?, Linkage::PreferShared));
        let Some(other) = toolkits.or_else(|| finder.in_compiler_dirs(name, Linkage::PreferShared))
        else {
            return true;
        };
        let soname = |path: &Path| binary::open_linked(path)?.soname;
        let is_in_a_wheel = path
            .ancestors()
            .nth(3)
            .is_some_and(|up| up.ends_with("nvidia"));
        soname(path) == soname(&other) && (is_in_a_wheel || name != "cudart")
    };
    let named = finder.link.library_dirs.iter();
    named
        .filter_map(|folder| nvidia::shared_library_in(folder, name.as_bytes()))
        .find(is_meant)
        .or_else(|| toolkit?.wheels.library(name.as_bytes()))
}

pub fn cxx_library(line: &Invocation) -> &'static str {
    if line.has(&["-stdlib=libc++"]) {
        "c++"
    } else {
        "stdc++"
    }
}

/// The libraries that the compiler's driver names by itself.
fn implicit_libraries(
    line: &Invocation,
    compiler: &Compiler,
    link: &LinkLine,
) -> Vec<&'static str> {
    const BY_OPTION: [(&str, &str); 4] = [
        ("-fopenmp", "gomp"),
        ("-fsanitize=address", "asan"),
        ("-fsanitize=thread", "tsan"),
        ("-pthread", "pthread"),
    ];
    let mut names = match compiler.family {
        _ if !link.has_default_libraries => return Vec::new(),
        Family::C => vec![],
        Family::Cxx => vec![cxx_library(line), "m"],
        Family::Fortran => vec!["gfortran", "m"],
    };
    let asked_for = BY_OPTION
        .iter()
        .filter(|(option, _)| line.has_prefix(&[option]));
    names.extend(asked_for.map(|(_, name)| name));
    names.extend(["c", "gcc_s"]);
    names
}

/// The system whose loader will load the output.
fn system(
    toolchain: &Toolchain,
    compiler: &Compiler,
    target: &[OsString],
    finder: &Finder,
) -> System {
    let (machine, root) = (finder.machine(), Path::new("/"));
    let sysroot = finder
        .link
        .sysroot
        .clone()
        .filter(|sysroot| sysroot != root);
    if sysroot.is_none() && machine.runs_here() {
        return System::this_machine(machine);
    }
    let sysroot = sysroot.or_else(|| compiler.sysroot(target));
    let mut folders = finder.compiler_dirs().to_vec();
    // The cross toolkit's libraries stand in for the target machine's own CUDA installation.
    if !machine.runs_here()
        && let Ok(toolkit) = toolchain.toolkit()
    {
        folders.extend_from_slice(&toolkit.library_dirs);
    }
    System::target(machine, sysroot.as_deref().unwrap_or(root), folders)
}

impl<'a> Files<'a> {
    /// Opens the link's files. `objects` replace the sources, and if there are none, the sources
    /// stay on the line.
    pub fn open(
        context: Context<'a>,
        linker: Linker,
        objects: &[(usize, PathBuf)],
        output: &'a Path,
    ) -> Result<Rc<Self>> {
        let (line, compiler) = (context.line, &linker.compiler);
        let (host, args) = command_line(context, &linker, objects)?;
        let link = Rc::new(LinkLine::read(&args));
        let target = args.iter().filter(|arg| arg.picks_target());
        let target: Vec<OsString> = target.flat_map(|arg| arg.words.clone()).collect();
        let (asked, options) = (compiler.clone(), target.clone());
        let implicit = implicit_libraries(line, compiler, &link);
        let finder = Finder::new(link.clone(), implicit, move || {
            asked.library_dirs(&options).ok()
        });
        let mut for_target = compiler.command();
        for_target.args(&target);
        let drivers = DriverLibraries::new(context, for_target);

        let source_of = |at: usize| PathBuf::from(&line.args[at].value);
        let objects = Vec::from_iter(objects.iter().map(|(at, it)| (it.clone(), source_of(*at))));
        let substitute =
            |name: &OsStr, linkage| from_toolkit(context, &drivers, &finder, name, linkage);
        let mut inputs = Inputs::load(&finder, &objects, substitute);
        let has_sources = objects.is_empty() && !line.sources().is_empty();
        if !has_sources && drivers.build_stubs(&link, &inputs)? {
            inputs = Inputs::load(&finder, &objects, substitute);
        }
        let system = system(context.toolchain, compiler, &target, &finder);
        Ok(Rc::new(Files {
            loader: Loader::new(system, MappedFiles::until_exit()),
            context,
            linker,
            host,
            args,
            link,
            output,
            objects,
            finder,
            inputs,
            drivers,
            wrapper_folders: OnceCell::new(),
            library_graphs: RefCell::default(),
        }))
    }

    /// Follows the linker through the inputs. `wanted` are the symbols that are already undefined
    /// before the first input.
    pub fn resolve(&self, wanted: &[&'static [u8]]) -> Resolution {
        let unused = if self.host.is_clang {
            UnusedLibraries::Kept
        } else {
            UnusedLibraries::Dropped
        };
        Resolution::new(&self.link, self.inputs.files.clone(), wanted, unused)
    }

    /// Whether a shared library's own dependencies leave `symbol` undefined.
    pub fn library_really_needs(&self, library: &Input, symbol: &[u8]) -> bool {
        let Some(file) = library.shared() else {
            return true;
        };
        let mut graphs = self.library_graphs.borrow_mut();
        let graph = graphs.entry(library.path.clone()).or_insert_with(|| {
            let link = &self.link;
            let folders = [&link.rpath_links[..], &link.library_dirs, &link.linker_dirs].concat();
            self.loader
                .load(Node::root(&library.path, file.clone()), &folders)
        });
        let may_be_in_missing = graph
            .missing()
            .any(|edge| !names::is_driver_library(edge.name));
        !may_be_in_missing && !graph.files().any(|(_, file)| file.defines(symbol))
    }

    /// Lists the folders in which the line's shared libraries find their own libraries by a run path.
    /// Only the shared libraries that load CUDA count.
    pub fn folders_of_indirect_libraries(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for input in &self.inputs.files {
            let Some(file) = input.shared() else {
                continue;
            };
            let graph = self.loader.load(Node::root(&input.path, file.clone()), &[]);
            if !graph.edges.iter().any(|it| names::is_cuda_library(it.name)) {
                continue;
            }
            let is_by_run_path =
                |node: &&Node| node.found.is_some_and(|(_, via)| via.is_run_path());
            for node in graph.nodes.iter().filter(is_by_run_path) {
                let folder = resolved(folder_of(&node.path));
                if !folders.contains(&folder) {
                    folders.push(folder);
                }
            }
        }
        folders
    }

    /// Lists the retired libraries that the line names and nothing provides, each with the index of
    /// its request. Outside a CUDA link, only the toolkit's libraries count, because the other
    /// names are too common.
    pub fn retired_libraries(&self, is_cuda: bool) -> Vec<(usize, &'static Retired)> {
        let policy = self.context.policy;
        let retired = |request: usize| {
            let (retired, is_cudas) = match &self.link.requests[request].name {
                Name::Library(name) if self.inputs.not_found.contains(&request) => (
                    Retired::named(name.to_str()?)?,
                    is_cuda || names::families().any(|family| name == family),
                ),
                Name::Path(path) if is_cuda && !path.exists() => (Retired::of_file(path)?, true),
                _ => return None,
            };
            let is_hidden = policy.is_probe && retired.origin == Origin::SampleKit;
            (policy.settings.retired.is_on() && is_cudas && !is_hidden)
                .then_some((request, retired))
        };
        (0..self.link.requests.len()).filter_map(retired).collect()
    }

    /// Finds the file of this name in a folder that a compiler wrapper, such as mpicc, adds to the
    /// link.
    pub fn added_by_wrapper(&self, file: &OsStr) -> Option<PathBuf> {
        let folders = self.wrapper_folders.get_or_init(|| {
            let mut folders = self.linker.compiler.link_folders().unwrap_or_default();
            let own = self.finder.compiler_dirs();
            folders.retain(|folder| own.iter().all(|other| !same_file(folder, other)));
            folders
        });
        self.finder
            .search(folders, &joined(":", file), Linkage::PreferShared)
    }

    /// Whether the sources are still on the line.
    pub fn has_sources(&self) -> bool {
        self.args
            .iter()
            .any(|arg| matches!(arg.role, Role::Input(language) if language.is_source()))
    }

    pub fn has_device_code(&self) -> bool {
        let inputs = self.inputs.files.iter();
        let mut objects = inputs.flat_map(|input| binary::objects_in(&input.path, ""));
        objects.any(|(_, object)| object.device.is_present())
    }

    /// Whether an archive holds relocatable device code, used or not.
    pub fn has_archived_modules(&self) -> bool {
        self.inputs.files.iter().any(|input| match &input.content {
            Content::Archive(archive) => archive
                .symbols()
                .any(|(name, _)| name.starts_with(WRAPPER_PREFIX)),
            _ => false,
        })
    }

    /// Loads the output in the model of the loader. Returns `None` if it is for another machine, or
    /// if the system has no glibc.
    pub fn load_output(&self) -> Option<Graph<'static>> {
        let file = binary::open_linked(self.output)?;
        let is_glibc = |name: &[u8]| !name.contains_str("musl") && name != b"libc.so";
        let is_modelled = file.machine() == self.loader.system.machine
            && file.interpreter.is_none_or(is_glibc)
            && file.needs.libraries.iter().all(|name| is_glibc(name));
        is_modelled.then(|| {
            self.loader
                .load(Node::root(self.output, Rc::new(file)), &[])
        })
    }
}
