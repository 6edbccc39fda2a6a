//! The libraries that a link needs and does not name: cudart, the toolkit's others, libstdc++ and
//! libm. They are found by their real export lists.

use std::path::PathBuf;

use super::inputs::{Finder, Input};
use super::openmp::{self, Openmp};
use super::resolve::{Referrer, Resolution};
use crate::args::Language;
use crate::args::linker::{Linkage, State};
use crate::binary::REGISTER_PREFIX;
use crate::config::Cudart;
use crate::text::{file_name, os, shown};
use crate::toolkit::{Toolkit, names};

/// The kinds of library that the settings allow cudald to add to a line.
pub struct Allowed {
    /// A toolkit library that the line names is made to work: it is named again if it stands before
    /// the code that needs it, and the static runtime gets the parts of glibc that it needs.
    pub completes_toolkit_libraries: bool,
    /// This is never `Auto`.
    pub cudart: Cudart,
    pub cudadevrt: bool,
    pub toolkit_libraries: bool,
    pub cxx_runtime: CxxRuntime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CxxRuntime {
    Never,
    ForCuda,
    ForCudaOrCxx,
}

impl Allowed {
    pub const NOTHING: Allowed = Allowed {
        completes_toolkit_libraries: false,
        cudart: Cudart::None,
        cudadevrt: false,
        toolkit_libraries: false,
        cxx_runtime: CxxRuntime::Never,
    };
}

pub enum Library {
    File(PathBuf),
    /// A name for `-l`.
    Named(&'static str),
}

pub struct Addition {
    pub library: Library,
    pub state: State,
    pub reason: String,
}

/// Whether any object was compiled from C++.
pub fn has_cxx(resolution: &Resolution) -> bool {
    let prefixes: [&[u8]; 3] = [b"_Z", b"__gxx_", b"__cxa_guard"];
    let is_cxx_need = |(name, referrer): (&[u8], Referrer)| {
        !matches!(referrer, Referrer::Library(_))
            && prefixes.iter().any(|prefix| name.starts_with(prefix))
    };
    let is_cxx_source = |name: &[u8]| Language::of_file(os(name).as_ref()) == Language::Cxx;
    resolution.undefined().any(is_cxx_need)
        || resolution
            .objects
            .iter()
            .any(|used| used.object.source_name().is_some_and(is_cxx_source))
}

/// Adds libraries to the model of a link, and remembers them for its line.
pub struct LibraryAdder<'a> {
    pub finder: &'a Finder,
    /// Whether a shared library's own dependencies leave a symbol undefined.
    pub library_really_needs: &'a dyn Fn(&Input, &[u8]) -> bool,
    pub resolution: Resolution,
    pub additions: Vec<Addition>,
}

impl LibraryAdder<'_> {
    /// Returns the state in which the output names a library even if the linker sees no need for
    /// it.
    fn always(&self) -> State {
        State {
            as_needed: Some(false),
            ..self.if_needed()
        }
    }

    pub fn if_needed(&self) -> State {
        State {
            linkage: self.finder.link.linkage(),
            as_needed: Some(true),
            ..State::default()
        }
    }

    pub fn add(&mut self, library: Library, state: State, reason: String) {
        for input in self.files_of(&library, state) {
            self.resolution.append(input);
        }
        self.append(library, state, reason);
    }

    /// Puts a library on the line, and leaves the model as it is.
    fn append(&mut self, library: Library, state: State, reason: impl Into<String>) {
        let reason = reason.into();
        self.additions.push(Addition {
            library,
            state,
            reason,
        });
    }

    pub fn files_of(&self, library: &Library, state: State) -> Vec<Input> {
        match library {
            Library::File(path) => self.finder.open(path, state, None),
            Library::Named(name) => self.finder.open_named(name, state),
        }
    }

    /// Whether the link has a library of this family, such as `cudart`, in any form.
    fn has(&self, family: &str) -> bool {
        let is_of_family = |input: &Input| names::stem(file_name(&input.path)) == family.as_bytes();
        self.resolution.inputs.iter().any(is_of_family)
    }

    fn is_real_need(&self, name: &[u8], referrer: Referrer) -> bool {
        match referrer {
            Referrer::Library(index) => {
                (self.library_really_needs)(&self.resolution.inputs[index as usize], name)
            }
            _ => true,
        }
    }

    pub fn repeat_late_toolkit_libraries(&mut self) {
        let late = self.resolution.late_inputs();
        let toolkits = late.filter(|input| input.is_toolkit_library());
        for path in Vec::from_iter(toolkits.map(|input| input.path.clone())) {
            let name = shown(os(file_name(&path)));
            let reason = format!("{name} is named again after the code that needs it");
            self.append(Library::File(path), self.always(), reason);
        }
    }

    /// Whether cudadevrt is needed shows only after the device link, and an unused archive is harmless.
    pub fn add_cudadevrt(&mut self, toolkit: &Toolkit) {
        if let Some(path) = toolkit.library("cudadevrt", Linkage::Static)
            && !self.has("cudadevrt")
        {
            let reason =
                "libcudadevrt.a is added: the device link uses it if a kernel launches a kernel";
            self.append(Library::File(path), self.always(), reason);
        }
    }

    /// Adds the toolkit's libraries that define missing symbols. `toolkit` is called only if some
    /// symbol may be the toolkit's.
    pub fn add_toolkit_libraries<'t>(
        &mut self,
        allowed: &Allowed,
        toolkit: impl Fn() -> Option<&'t Toolkit>,
    ) {
        while let Some((path, symbol)) = self.next_toolkit_library(allowed, &toolkit) {
            let reason = format!(
                "{} is added: it defines {}",
                shown(os(file_name(&path))),
                shown(os(symbol))
            );
            self.add(Library::File(path), self.always(), reason);
        }
        let is_static_runtime = |input: &Input| file_name(&input.path) == b"libcudart_static.a";
        if allowed.completes_toolkit_libraries
            && self.resolution.inputs.iter().any(is_static_runtime)
        {
            let reason =
                "-lrt -lpthread -ldl are added: the static runtime needs them before glibc 2.34";
            for name in ["rt", "pthread", "dl"] {
                self.append(Library::Named(name), self.if_needed(), reason);
            }
        }
    }

    fn next_toolkit_library<'t>(
        &self,
        allowed: &Allowed,
        toolkit: impl Fn() -> Option<&'t Toolkit>,
    ) -> Option<(PathBuf, &'static [u8])> {
        let is_candidate =
            |name: &[u8]| names::may_be_toolkit_symbol(name) && !name.starts_with(REGISTER_PREFIX);
        let mut candidates =
            Vec::from_iter(self.resolution.undefined().filter(|it| is_candidate(it.0)));
        // Objects come first: the static runtime that they may get is hidden from shared libraries.
        candidates.sort_by_key(|(_, referrer)| matches!(referrer, Referrer::Library(_)));
        candidates.into_iter().find_map(|(name, referrer)| {
            let toolkit = toolkit()?;
            let family = toolkit.exporter(name)?;
            // Never add a second copy of a library, which may be of another version.
            if self.has(family) || !self.is_real_need(name, referrer) {
                return None;
            }
            let is_for_library = matches!(referrer, Referrer::Library(_));
            let linkage = match family {
                "cudart" if allowed.cudart == Cudart::None => return None,
                "cudart" if allowed.cudart == Cudart::Static && !is_for_library => Linkage::Static,
                "cudadevrt" if allowed.cudadevrt => Linkage::Static,
                "cudadevrt" => return None,
                _ if family == "cudart" || allowed.toolkit_libraries => self.finder.link.linkage(),
                _ => return None,
            };
            let path = toolkit.library(family, linkage)?;
            self.finder.suits(&path).then_some((path, name))
        })
    }

    /// Adds the runtime for objects that were compiled with -fopenmp. If a source with a parallel
    /// region lacked the flag, a program is left to fail, since it would run on one thread. A shared
    /// library would link regardless, so it gets the runtime, and that source is returned for a note.
    pub fn add_openmp_runtime(&mut self) -> Option<PathBuf> {
        let (runtime, ignored) = match openmp::of(&self.resolution) {
            Openmp::Compiled(runtime) => (runtime, None),
            Openmp::Ignored(source) if self.finder.link.is_shared => ("gomp", Some(source)),
            Openmp::ProbablyIgnored if self.finder.link.is_shared => ("gomp", None),
            _ => return None,
        };
        // A second runtime beside the one of the line's -fopenmp would have threads of its own.
        if self
            .finder
            .implicit_provider(b"omp_get_thread_num")
            .is_some()
        {
            return None;
        }
        self.add_if_useful(runtime, self.if_needed());
        ignored
    }

    /// Adds a library that the compiler can find by `-l` if it defines a missing symbol, and
    /// returns whether it did.
    pub fn add_if_useful(&mut self, name: &'static str, state: State) -> bool {
        let files = self.files_of(&Library::Named(name), state);
        let is_useful = |symbol: &[u8], referrer| {
            files.iter().any(|file| file.defines(symbol))
                && self.finder.implicit_provider(symbol).is_none()
                && self.is_real_need(symbol, referrer)
        };
        let Some(symbol) = self.resolution.find_undefined(is_useful) else {
            return false;
        };
        let reason = format!("-l{name} is added: it defines {}", shown(os(symbol)));
        self.add(Library::Named(name), state, reason);
        true
    }
}
