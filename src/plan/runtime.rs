//! The libraries that a line needs and does not name: cudart, the toolkit's others, libstdc++ and
//! libm.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::edit::link_input;
use super::order::with_states;
use crate::args::linker::{LinkLine, State};
use crate::args::{Arg, Language};
use crate::config::Cudart;
use crate::inspect::{Finder, Implicit, Input, Referrer, Resolution};
use crate::text::{file_name, joined, os, shown};
use crate::toolkit::{Toolkit, names};

/// What may be added to this line.
pub struct Policy<'a> {
    /// Never `Auto`.
    pub cudart: Cudart,
    pub cudadevrt: bool,
    pub toolkit_libraries: bool,
    /// Names for `-l`, if the line may get a C++ runtime.
    pub cxx_runtime: &'a [&'static str],
    pub toolkit: &'a dyn Fn() -> Option<&'a Toolkit>,
    pub library_really_needs: &'a dyn Fn(&Input, &[u8]) -> bool,
}

pub struct Addition {
    words: Vec<OsString>,
    state: State,
    pub reason: String,
}

pub struct Runtime<'a> {
    pub args: &'a [Arg],
    pub line: &'a LinkLine,
    pub finder: &'a Finder<'a>,
    pub implicit: &'a Implicit<'a>,
}

/// Whether any object was compiled from C++.
pub fn has_cxx(resolution: &Resolution) -> bool {
    let is_cxx_symbol = |name: &[u8]| {
        name.starts_with(b"_Z") || name.starts_with(b"__gxx_") || name.starts_with(b"__cxa_guard")
    };
    let is_cxx_source = |name: &[u8]| Language::of_file(os(name).as_ref()) == Language::Cxx;
    resolution
        .undefined()
        .any(|(name, referrer)| is_cxx_symbol(name) && !matches!(referrer, Referrer::Library(_)))
        || resolution
            .objects
            .iter()
            .any(|used| used.object.source_name().is_some_and(is_cxx_source))
}

impl Runtime<'_> {
    fn state(&self, as_needed: bool) -> State {
        State {
            is_static: self.line.is_static,
            as_needed: Some(as_needed),
            ..State::default()
        }
    }

    /// Appends a file to `resolution`, and returns its words for the line.
    pub fn add_file(
        &self,
        resolution: &mut Resolution,
        path: PathBuf,
        as_needed: bool,
        reason: String,
    ) -> Addition {
        let state = self.state(as_needed);
        self.finder
            .open(&path, state, None)
            .into_iter()
            .for_each(|input| resolution.append(input));
        Addition {
            words: link_input(self.args, &path),
            state,
            reason,
        }
    }

    /// The toolkit libraries that the line names too early, and those that it forgets.
    pub fn toolkit_libraries(&self, resolution: &mut Resolution, policy: &Policy) -> Vec<Addition> {
        let mut additions = Vec::new();
        for input in resolution
            .late
            .iter()
            .map(|&index| &resolution.inputs[index])
            .filter(|input| input.is_toolkit_library())
        {
            let reason = format!(
                "{} is named again after the code that needs it",
                shown(os(file_name(&input.path)))
            );
            additions.push(Addition {
                words: link_input(self.args, &input.path),
                state: self.state(false),
                reason,
            });
        }
        while let Some((path, symbol)) = self.next_toolkit_library(resolution, policy) {
            let reason = format!(
                "{} is added: it defines {}",
                shown(os(file_name(&path))),
                shown(os(symbol))
            );
            additions.push(self.add_file(resolution, path, false, reason));
        }
        if resolution
            .inputs
            .iter()
            .any(|input| input.request.is_none() && file_name(&input.path) == b"libcudart_static.a")
        {
            let reason =
                "-lrt -lpthread -ldl are added: the static runtime needs them before glibc 2.34"
                    .into();
            additions.push(Addition {
                words: crate::text::words(["-lrt", "-lpthread", "-ldl"]),
                state: self.state(true),
                reason,
            });
        }
        additions
    }

    fn next_toolkit_library(
        &self,
        resolution: &Resolution,
        policy: &Policy,
    ) -> Option<(PathBuf, &'static [u8])> {
        let candidates = resolution
            .undefined()
            .filter(|(name, _)| names::may_be_toolkit_symbol(name));
        let mut candidates: Vec<_> = candidates
            .filter(|(name, _)| !name.starts_with(crate::binary::REGISTER_PREFIX))
            .collect();
        // A library's needs come last: a static runtime, which objects may ask for, is hidden from
        // it.
        candidates.sort_by_key(|(_, referrer)| matches!(referrer, Referrer::Library(_)));
        candidates.into_iter().find_map(|(name, referrer)| {
            let toolkit = (policy.toolkit)()?;
            let family = toolkit.exporter(name)?;
            let for_library = match referrer {
                Referrer::Library(index) => {
                    (policy.library_really_needs)(&resolution.inputs[index as usize], name)
                        .then_some(true)?
                }
                _ => false,
            };
            // A second copy, perhaps of another version, is never the answer.
            let is_present = resolution
                .inputs
                .iter()
                .any(|input| names::stem(file_name(&input.path)) == family.as_bytes());
            let is_static = match family {
                _ if is_present => return None,
                "cudart" if policy.cudart == Cudart::None => return None,
                "cudart" => policy.cudart == Cudart::Static && !for_library,
                "cudadevrt" => policy.cudadevrt.then_some(true)?,
                _ => policy.toolkit_libraries.then_some(false)?,
            };
            Some((
                toolkit
                    .library(family, is_static || self.line.is_static)
                    .filter(|path| self.finder.suits(path))?,
                name,
            ))
        })
    }

    /// What a C++ compiler would have linked by itself.
    pub fn cxx_runtime(&self, resolution: &mut Resolution, policy: &Policy) -> Vec<Addition> {
        let mut additions = Vec::new();
        for &library in policy.cxx_runtime {
            let is_static = self.line.is_static
                || (library != "m" && self.args.iter().any(|arg| arg.is("-static-libstdc++")));
            let state = State {
                is_static,
                ..self.state(true)
            };
            let files = self
                .finder
                .find(OsStr::new(library), is_static)
                .map(|path| self.finder.open(&path, state, None));
            let files = files.unwrap_or_default();
            let is_needed = |&(name, referrer): &(&[u8], Referrer)| {
                files.iter().any(|file| file.defines(name))
                    && self.implicit.provider(name).is_none()
                    && !matches!(referrer, Referrer::Library(index) if !(policy.library_really_needs)(&resolution.inputs[index as usize], name))
            };
            let Some((symbol, _)) = resolution.undefined().find(is_needed) else {
                continue;
            };
            let reason = format!("-l{library} is added: it defines {}", shown(os(symbol)));
            additions.push(Addition {
                words: vec![joined("-l", library)],
                state,
                reason,
            });
            files.into_iter().for_each(|file| resolution.append(file));
        }
        additions
    }

    pub fn words(&self, additions: &[Addition]) -> Vec<OsString> {
        let archives = additions
            .iter()
            .flat_map(|addition| &addition.words)
            .filter(|word| word.as_encoded_bytes().ends_with(b".a"));
        let inputs = additions
            .iter()
            .map(|addition| (addition.words.clone(), addition.state))
            .collect();
        with_states(inputs, self.line.state, archives.count() > 1)
    }
}
