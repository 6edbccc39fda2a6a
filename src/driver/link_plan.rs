//! Puts together one attempt at a link: the device link, the libraries to add and the run paths.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::device_link::{self, Purpose};
use super::evidence::Evidence;
use super::session::Session;
use crate::args::linker::{LinkLine, Name, State};
use crate::args::nvcc::Effect;
use crate::args::{Arg, Dialect, Language, Role};
use crate::binary::{self, WRAPPER_PREFIX};
use crate::call::Persona;
use crate::config::{Cudart, Order};
use crate::error::{Error, Result};
use crate::exec::Command;
use crate::host::{Compiler, Family};
use crate::inspect::{
    Finder, Implicit, Input, Inputs, Referrer, Resolution, Selected, Used, select_modules,
    unused_wrappers,
};
use crate::loader::{Graph, Loader, Node};
use crate::plan::edit::{Edits, link_input};
use crate::plan::order;
use crate::plan::run_path::{Needed, Planner};
use crate::plan::runtime::{self, Addition, Policy, Runtime};
use crate::text::{file_name, os, shown};
use crate::toolkit::{driver_stub, names, removed};

/// What stays the same from one attempt to the next.
pub struct Link<'a> {
    pub session: &'a Session,
    pub compiler: &'a Compiler,
    pub args: &'a [Arg],
    pub line: &'a LinkLine,
    pub output: &'a Path,
    pub finder: &'a Finder<'a>,
    pub implicit: &'a Implicit<'a>,
    pub inputs: &'a Inputs,
    pub loader: &'a Loader,
    pub made: RefCell<Made>,
}

/// Results that a later attempt can use again.
#[derive(Default)]
pub struct Made {
    /// The ids of the modules, and their device link.
    device_link: Option<(Vec<&'static [u8]>, PathBuf)>,
    private_copies: FxHashMap<String, PathBuf>,
    driver: FxHashMap<&'static str, Option<PathBuf>>,
    library_graphs: FxHashMap<PathBuf, Graph>,
}

pub struct Plan {
    pub command: Command,
    pub resolution: Resolution,
    pub needed: Vec<Needed>,
    pub is_cuda: bool,
    /// Some repair is held back until an attempt shows the need.
    pub awaits_evidence: bool,
    /// One such repair is the C++ runtime.
    pub holds_back_runtime: bool,
    /// To be printed if this attempt is the one that counts.
    pub note: Option<String>,
}

/// What `-l` can link against for a driver library on a machine that may have no driver.
pub fn driver_library(session: &Session, compiler: &Compiler, name: &str) -> Option<PathBuf> {
    let installed = || {
        let system = crate::loader::System::this_machine(binary::Machine::THIS);
        system
            .cached(format!("lib{name}.so.1").as_bytes())
            .into_iter()
            .find(|path| {
                binary::open_linked(path).is_some_and(|file| file.machine() == system.machine)
            })
    };
    let build = || {
        let source = session
            .scratch
            .write(
                "driver-stub",
                "c",
                driver_stub::source(session.toolkit().ok()?).as_bytes(),
            )
            .ok()?;
        let stub = session.scratch.path("libcuda", "so").ok()?;
        session
            .capture(&driver_stub::build_command(
                compiler.command(),
                &source,
                &stub,
            ))
            .ok()?
            .is_success()
            .then_some(stub)
    };
    let shipped = session
        .toolkit()
        .ok()
        .and_then(|toolkit| toolkit.stub(name));
    shipped
        .or_else(installed)
        .or_else(|| (name == "cuda").then(build)?)
}

/// The libraries that the compiler's driver names by itself.
pub fn implicit_libraries(
    session: &Session,
    compiler: &Compiler,
    line: &LinkLine,
) -> Vec<&'static str> {
    let mut names = match compiler.family {
        _ if !line.has_default_libraries => return Vec::new(),
        Family::C => vec![],
        Family::Cxx => vec![cxx_library(session), "m"],
        Family::Fortran => vec!["gfortran", "m"],
    };
    let options = [
        ("-fopenmp", "gomp"),
        ("-fsanitize=address", "asan"),
        ("-fsanitize=thread", "tsan"),
        ("-pthread", "pthread"),
    ];
    names.extend(
        options
            .into_iter()
            .filter(|(option, _)| session.line.has_prefix(&[option]))
            .map(|(_, name)| name),
    );
    names.extend(["c", "gcc_s"]);
    names
}

fn cxx_library(session: &Session) -> &'static str {
    if session.line.has(&["-stdlib=libc++"]) {
        "c++"
    } else {
        "stdc++"
    }
}

impl<'a> Link<'a> {
    pub fn leaves_device_link(&self) -> bool {
        self.session.line.has_nvcc(Effect::NoDeviceLink) || !self.session.settings.device_link.0
    }

    /// Whether a shared library's own dependencies leave `symbol` undefined.
    fn library_really_needs(&self, library: &Input, symbol: &[u8]) -> bool {
        let Some(file) = library.shared() else {
            return true;
        };
        let mut made = self.made.borrow_mut();
        let graph = made
            .library_graphs
            .entry(library.path.clone())
            .or_insert_with(|| {
                self.loader.load(
                    Node::root(&library.path, file.clone()),
                    &[
                        &self.line.rpath_links[..],
                        &self.line.library_dirs,
                        &self.line.linker_dirs,
                    ]
                    .concat(),
                )
            });
        let may_be_in_missing = graph
            .missing()
            .any(|edge| !names::is_driver_library(edge.name));
        !may_be_in_missing && !graph.files().any(|(_, file)| file.defines(symbol))
    }

    fn resolve(
        &self,
        first: Option<&Path>,
        wanted: &[&'static [u8]],
        evidence: &Evidence,
    ) -> Resolution {
        let first = first
            .map(|path| self.finder.open(path, State::default(), None))
            .unwrap_or_default();
        let inputs = first
            .into_iter()
            .chain(self.inputs.files.iter().cloned())
            .collect();
        let keeps_unused = self
            .inputs
            .files
            .iter()
            .any(|input| input.shared().is_some())
            && self.compiler.is_clang();
        let mut resolution = Resolution::new(
            self.line,
            inputs,
            &[wanted, &evidence.wrappers()].concat(),
            keeps_unused,
        );
        evidence
            .undefined
            .iter()
            .for_each(|name| resolution.refer(name, Referrer::Line));
        resolution.look_back(self.implicit, &|library, symbol| {
            self.library_really_needs(library, symbol)
        });
        resolution
    }

    fn is_cuda(&self, resolution: &Resolution) -> bool {
        let is_toolkits = |name: &[u8]| {
            names::is_internal_symbol(name)
                || removed::lookup(name).is_some()
                || self
                    .session
                    .toolkit()
                    .is_ok_and(|toolkit| toolkit.exporter(name).is_some())
        };
        let by_objects = resolution
            .undefined()
            .filter(|(_, referrer)| !matches!(referrer, Referrer::Library(_)));
        let mut candidates = by_objects
            .map(|(name, _)| name)
            .filter(|name| names::may_be_toolkit_symbol(name));
        self.session.line.has_language(Language::Cuda)
            || resolution.has_cuda()
            || candidates.any(is_toolkits)
    }

    pub fn has_cuda(&self) -> bool {
        self.resolve(None, &[], &Evidence::default()).has_cuda()
    }

    pub fn plan(&self, evidence: &Evidence) -> Result<Plan> {
        let (session, settings) = (self.session, &self.session.settings);
        let mut edits = Edits::default();
        let (mut resolution, object) = self.with_device_link(evidence)?;
        if let Some(object) = object {
            // Archives that follow must supply the members which only the device link refers to.
            edits.insert(self.first_input(), link_input(self.args, &object));
            edits
                .reasons
                .push("the device-link object goes before the archives".into());
        }
        self.make_users_device_links_private(&resolution, &mut edits)?;

        let runtime = Runtime {
            args: self.args,
            line: self.line,
            finder: self.finder,
            implicit: self.implicit,
        };
        let (mut additions, holds_back_runtime) =
            self.additions(&runtime, &mut resolution, evidence);
        let is_cuda = self.is_cuda(&resolution);
        let planner = Planner {
            args: self.args,
            line: self.line,
            output: self.output,
            finder: self.finder,
            loader: self.loader,
            toolkit: if is_cuda {
                session.toolkit().ok()
            } else {
                None
            },
        };
        let replaced = self.replacements(
            (is_cuda && settings.run_paths.0).then_some(&planner),
            &mut edits.reasons,
        );
        replaced.iter().for_each(|(index, words)| {
            edits.replace(&self.line.requests[*index].place, words.clone())
        });

        let may_repeat =
            settings.order == Order::Auto && !session.is_probe && !self.line.leaves_undefined;
        let written = |request| {
            replaced
                .iter()
                .find(|(index, _)| *index == request)
                .map(|(_, words)| words.clone())
        };
        let repetition =
            order::repetition(self.args, self.line, &resolution, written).filter(|_| may_repeat);
        let awaits_evidence = repetition.is_some() || holds_back_runtime || resolution.is_uncertain;
        let is_shown_needed = evidence.has_failed
            || resolution
                .late_symbols
                .iter()
                .any(|name| evidence.undefined.contains(name));
        let repetition = repetition.filter(|_| is_shown_needed);
        edits.appended.extend(
            repetition
                .iter()
                .flat_map(|repetition| repetition.words.clone()),
        );
        edits
            .reasons
            .extend(repetition.iter().map(|repetition| repetition.note.clone()));

        if evidence.has_failed && !self.line.is_shared {
            additions.extend(self.driver_additions(&runtime, &mut resolution));
        }
        edits.appended.extend(runtime.words(&additions));
        edits
            .reasons
            .extend(additions.into_iter().map(|addition| addition.reason));

        let needed = self.needed(&resolution, evidence);
        if is_cuda
            && settings.run_paths.0
            && !self.line.is_static
            && self.loader.system.is_this_machine()
        {
            let promoted = planner.apply(planner.plan(needed.clone())?, &mut edits);
            let state = State {
                as_needed: Some(false),
                ..State::default()
            };
            edits.appended.extend(order::with_states(
                Vec::from_iter((!promoted.is_empty()).then_some((promoted, state))),
                self.line.state,
                false,
            ));
        }
        let mut command = self.compiler.command();
        command.args(edits.apply(self.args));
        command.reasons = edits.reasons;
        if session.line.value(Role::Output).is_none() && self.output != Path::new("a.out") {
            command.arg("-o").arg(self.output);
        }
        Ok(Plan {
            command,
            resolution,
            needed,
            is_cuda,
            awaits_evidence,
            holds_back_runtime,
            note: repetition.map(|repetition| repetition.note),
        })
    }

    /// The link with its device-link object in front, if it needs one.
    fn with_device_link(&self, evidence: &Evidence) -> Result<(Resolution, Option<PathBuf>)> {
        let attempt = |forced: &[&'static [u8]], purpose| {
            let resolve = |wanted: &[_]| self.resolve(None, &[forced, wanted].concat(), evidence);
            let (resolution, selected) = select_modules(resolve, !self.line.is_shared);
            if selected.is_empty() || self.leaves_device_link() {
                return Ok((resolution, None));
            }
            let object = self.device_link(&resolution, &selected, purpose)?;
            let wrappers: Vec<&[u8]> = selected
                .iter()
                .map(|one| &*[WRAPPER_PREFIX, one.module.id].concat().leak())
                .collect();
            // A large link has room for only one symbol table at a time.
            drop(resolution);
            Ok((
                self.resolve(Some(&object), &wrappers, evidence),
                Some(object),
            ))
        };
        // nvcc links every relocatable member of an archive, and builds rely on that. So that is
        // tried first.
        let is_like_nvcc = self.session.line.dialect == Dialect::Nvcc
            && !self.leaves_device_link()
            && !evidence.has_failed;
        let unused = if is_like_nvcc {
            unused_wrappers(&self.resolve(None, &[], evidence))
        } else {
            Vec::new()
        };
        match (!unused.is_empty()).then(|| attempt(&unused, Purpose::Trial)) {
            None | Some(Err(Error::Exit(_))) => attempt(
                &[],
                if self.line.is_shared {
                    Purpose::Library
                } else {
                    Purpose::Program
                },
            ),
            Some(result) => result,
        }
    }

    fn device_link(
        &self,
        resolution: &Resolution,
        selected: &[Selected],
        purpose: Purpose,
    ) -> Result<PathBuf> {
        let mut ids: Vec<_> = selected.iter().map(|one| one.module.id).collect();
        ids.sort_unstable();
        if let Some((_, object)) = self
            .made
            .borrow()
            .device_link
            .as_ref()
            .filter(|(linked, _)| *linked == ids)
        {
            return Ok(object.clone());
        }
        let mut object = device_link::for_link(
            self.session,
            resolution,
            selected,
            self.finder.machine(),
            purpose,
        )?;
        if let Some(public) = self
            .keeps_kernels_private()
            .then(|| binary::open_object(&object))
            .flatten()
        {
            object = device_link::private_copy(self.session, Path::new("device-link"), &public)?;
        }
        self.made.borrow_mut().device_link = Some((ids, object.clone()));
        Ok(object)
    }

    fn first_input(&self) -> usize {
        self.args
            .iter()
            .position(|arg| matches!(arg.role, Role::Input(_) | Role::Library | Role::Linker))
            .unwrap_or(0)
    }

    fn keeps_kernels_private(&self) -> bool {
        self.line.is_shared && self.session.settings.private_kernels.0
    }

    fn make_users_device_links_private(
        &self,
        resolution: &Resolution,
        edits: &mut Edits,
    ) -> Result<()> {
        let is_device_link = |used: &&Used| {
            self.keeps_kernels_private() && used.object.device.covered().next().is_some()
        };
        for used in resolution.objects.iter().filter(is_device_link) {
            let input = &resolution.inputs[used.input];
            let is_elsewhere = |name| {
                resolution.referrer(name).is_some()
                    || resolution
                        .inputs
                        .iter()
                        .any(|other| other.shared().is_some() && other.defines(name))
            };
            let lacks_modules = used
                .object
                .global_symbols()
                .any(|symbol| symbol.name.starts_with(WRAPPER_PREFIX) && is_elsewhere(symbol.name));
            let Some(request) = input
                .request
                .filter(|_| !lacks_modules && !input.is_from_script)
            else {
                continue;
            };
            if used.member.is_some() && input.state.whole_archive {
                continue;
            }
            let label = resolution.label(used);
            let known = self.made.borrow().private_copies.get(&label).cloned();
            let copy = known.map_or_else(
                || device_link::private_copy(self.session, &input.path, &used.object),
                Ok,
            )?;
            match used.member {
                // With the copy in front, nothing pulls the member.
                Some(_) => edits.insert(self.first_input(), link_input(self.args, &copy)),
                None => edits.replace(
                    &self.line.requests[request].place,
                    link_input(self.args, &copy),
                ),
            }
            edits.reasons.push(format!(
                "a copy of {label} hides its symbols, so that the library registers its own kernels"
            ));
            self.made.borrow_mut().private_copies.insert(label, copy);
        }
        Ok(())
    }

    /// Also says whether the C++ runtime is held back.
    fn additions(
        &self,
        runtime: &Runtime,
        resolution: &mut Resolution,
        evidence: &Evidence,
    ) -> (Vec<Addition>, bool) {
        let (session, line) = (self.session, &self.session.line);
        let is_on_purpose = self.line.leaves_undefined && !evidence.has_failed;
        // nvcc links its runtime whatever else the line says.
        if is_on_purpose && line.dialect == Dialect::Gcc && !line.has_nvcc(Effect::Cudart) {
            return (Vec::new(), false);
        }
        let cudart = match (
            line.nvcc_value(Effect::Cudart).and_then(OsStr::to_str),
            session.settings.cudart,
        ) {
            (Some("none"), _) => Cudart::None,
            (Some("static"), _) => Cudart::Static,
            (Some(_), _) => Cudart::Shared,
            (None, Cudart::Auto) if line.dialect == Dialect::Nvcc => Cudart::Static,
            (None, Cudart::Auto) => Cudart::Shared,
            (None, set) => set,
        };
        let cxx_runtime = [cxx_library(session), "m"];
        let policy = Policy {
            cudart,
            cudadevrt: line
                .nvcc_value(Effect::Cudadevrt)
                .is_none_or(|kind| kind != "none"),
            toolkit_libraries: session.settings.add_libraries.0 && !is_on_purpose,
            cxx_runtime: &cxx_runtime,
            toolkit: &|| session.toolkit().ok(),
            library_really_needs: &|library, symbol| self.library_really_needs(library, symbol),
        };
        let mut additions = runtime.toolkit_libraries(resolution, &policy);
        let may_add = policy.toolkit_libraries
            && !(self.line.has_default_libraries && self.compiler.family == Family::Cxx);
        let is_cuda = may_add && self.is_cuda(resolution);
        // Called as itself, cudald also serves as CXX. But a probe of the C compiler must get the C
        // compiler's answer.
        let is_c_probe = session.is_probe && line.has_language(Language::C);
        let serves_as_cxx = may_add
            && !is_cuda
            && self.line.has_default_libraries
            && !is_c_probe
            && session.persona == Persona::Itself
            && runtime::has_cxx(resolution);
        // The linker may drop the very code that needs the library, and gcc's link would then be
        // complete without it.
        let is_unsure = (self.line.collects_garbage || resolution.is_uncertain)
            && !evidence.has_failed
            && evidence.undefined.is_empty();
        // libtool and CMake learn a C++ compiler's libraries from a verbose link that needs none of
        // them.
        if serves_as_cxx && session.is_probe && line.has(&["-v"]) {
            [&b"__gxx_personality_v0"[..], b"sin"]
                .into_iter()
                .for_each(|name| resolution.refer(name, Referrer::Line));
        }
        if is_cuda || (serves_as_cxx && !is_unsure) {
            additions.extend(runtime.cxx_runtime(resolution, &policy));
        }
        (additions, serves_as_cxx && is_unsure)
    }

    fn driver_additions(&self, runtime: &Runtime, resolution: &mut Resolution) -> Vec<Addition> {
        let wanted = resolution
            .undefined()
            .filter_map(|(symbol, _)| Some((names::driver_library_for(symbol)?, symbol)));
        let mut additions = Vec::new();
        for (name, symbol) in wanted
            .filter(|_| self.session.settings.add_libraries.0)
            .collect::<Vec<_>>()
        {
            if resolution.referrer(symbol).is_none() {
                continue;
            }
            let path = self
                .made
                .borrow_mut()
                .driver
                .entry(name)
                .or_insert_with(|| driver_library(self.session, self.compiler, name))
                .clone();
            if let Some(path) = path
                .filter(|path| binary::open_linked(path).is_some_and(|file| file.defines(symbol)))
            {
                let reason = format!(
                    "lib{name} is added: the link failed without it, and it defines {}",
                    shown(os(symbol))
                );
                additions.push(runtime.add_file(resolution, path, true, reason));
            }
        }
        additions
    }

    /// The libraries that are written differently on the final line, by their requests.
    fn replacements(
        &self,
        run_paths: Option<&Planner>,
        reasons: &mut Vec<String>,
    ) -> Vec<(usize, Vec<OsString>)> {
        let mut replaced = Vec::new();
        for (index, path) in &self.inputs.substituted {
            reasons.push(format!(
                "{} is named by its path, since no folder on the line has it",
                shown(os(file_name(path)))
            ));
            replaced.push((*index, link_input(self.args, path)));
        }
        let lacks_soname = |input: &&Input| {
            input
                .shared()
                .is_some_and(|library| library.soname.is_none())
        };
        for input in self
            .inputs
            .files
            .iter()
            .filter(lacks_soname)
            .filter(|input| input.path.is_relative() && !input.is_from_script)
        {
            let by_path = input
                .request
                .filter(|&index| matches!(self.line.requests[index].name, Name::Path(_)));
            if let Some((index, planner)) = by_path.zip(run_paths) {
                reasons.push(format!(
                    "{} has no SONAME, so its path would tie the output to this folder",
                    shown(&input.path)
                ));
                let absolute = || link_input(self.args, &crate::paths::resolved(&input.path));
                replaced.push((index, planner.by_name(&input.path).unwrap_or_else(absolute)));
            }
        }
        replaced
    }

    /// The libraries that the output is expected to name.
    fn needed(&self, resolution: &Resolution, evidence: &Evidence) -> Vec<Needed> {
        let inputs = resolution.inputs.iter().enumerate();
        // The compiler's own libraries are left to the system, unless the output shows that it
        // lacks them.
        let expected = inputs.filter(|(index, input)| {
            input.is_toolkit_library()
                || (input.request.is_some() && resolution.used_libraries.contains(index))
        });
        expected
            .filter_map(|(_, input)| Some(Needed::of(&input.path, input.shared()?)))
            .chain(evidence.unforeseen.iter().cloned())
            .collect()
    }
}
