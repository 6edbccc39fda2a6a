//! Gathers the facts for one attempt at a link, from the symbol tables of its files.

mod device_code;

use bstr::ByteSlice;

use super::files::{Files, cxx_library};
use crate::args::linker::{Linkage, Name, State};
use crate::args::nvcc::Effect;
use crate::args::{Invocation, Language, Role};
use crate::binary::{self, REGISTER_PREFIX};
use crate::driver::context::Context;
use crate::error::{IoContext, Result};
use crate::exec::Outcome;
use crate::inspect::missing_libraries::{self, Allowed, CxxRuntime, Library, LibraryAdder};
use crate::inspect::packaging::Packaging;
use crate::inspect::rpath::{Destination, Needed, Search};
use crate::inspect::{Content, Input, Referrer, Resolution, tentative, wrapper_of};
use crate::paths::resolved;
use crate::plan::library_order::Late;
use crate::plan::link::{Changes, Facts, Nameless};
use crate::plan::{Policy, additions};
use crate::text::{os, shown};
use crate::toolkit::{Toolkit, names, removed};

type Symbol = &'static [u8];

/// Every object that nvcc compiles or device-links calls this function, to register its code with
/// the runtime.
const USED_BY_ALL_NVCC_OBJECTS: Symbol = b"__cudaRegisterFatBinary";

pub struct Survey {
    pub facts: Facts,
    /// Records how the symbols resolve, including the libraries that cudald adds.
    pub resolution: Resolution,
    /// The libraries that the output is expected to name.
    pub needed: Vec<Needed>,
    /// The `-l` requests that stay on the line although nothing satisfies them.
    pub not_found: Vec<usize>,
    pub is_cuda: bool,
    /// The files of the C++ runtime, if cudald adds it to a link without CUDA.
    pub cxx_runtime: Vec<Input>,
}

pub struct Surveyor<'a> {
    line: &'a Invocation,
    policy: &'a Policy,
    files: &'a Files<'a>,
    changes: &'a Changes,
}

pub fn leaves_device_link(context: Context) -> bool {
    context.line.has_nvcc(Effect::NoDeviceLink) || !context.policy.settings.device_link.is_on()
}

/// Whether a symbol that nothing defines shows that a link uses CUDA.
pub fn is_cuda_symbol(name: &[u8], context: Context) -> bool {
    let exporter = || context.toolchain.toolkit().ok()?.exporter(name);
    names::may_be_toolkit_symbol(name)
        && (names::is_internal_symbol(name)
            || removed::lost(name, context.toolchain.toolkit().ok()).is_some()
            || exporter().is_some())
}

impl Survey {
    /// Whether a linker's messages name CUDA's own symbols where none were foreseen to be missing.
    pub fn misses_cuda_in(&self, failure: &Outcome) -> bool {
        let mut undefined = self.resolution.undefined();
        (!self.is_cuda && failure.says("cuda"))
            || (failure.says("__cuda")
                && !undefined.any(|(name, _)| names::is_internal_symbol(name)))
    }
}

impl<'a> Surveyor<'a> {
    pub fn new(files: &'a Files<'a>, changes: &'a Changes) -> Self {
        Surveyor {
            line: files.context.line,
            policy: files.context.policy,
            files,
            changes,
        }
    }

    fn toolkit(&self) -> Option<&'a Toolkit> {
        self.files.context.toolchain.toolkit().ok()
    }

    pub fn survey(&self) -> Result<Survey> {
        let (files, policy, changes) = (self.files, self.policy, self.changes);
        let (resolution, device_link) = self.with_device_link()?;
        let mut facts = Facts {
            users_device_links: self.users_device_links(&resolution, device_link.as_ref()),
            substituted: files.inputs.substituted.clone(),
            late: late(&resolution),
            objects: files.objects.clone(),
            device_link,
            ..Facts::default()
        };
        if files.link.dependency_file.is_some() {
            facts.cudald = std::env::current_exe().cannot("find", "cudald's own file")?;
        }
        let (link, family) = (&*files.link, files.linker.compiler.family);
        let allowed =
            additions::allowed(self.line, link, policy, family, changes.resolves_undefined);
        let mut adder = LibraryAdder {
            finder: &files.finder,
            library_really_needs: &|library, symbol| files.library_really_needs(library, symbol),
            resolution,
            additions: Vec::new(),
        };
        self.add_toolkit_libraries(&mut adder, &allowed, &facts);
        let is_cuda = self.is_cuda(&adder.resolution);
        let before_runtime = adder.resolution.inputs.len();
        self.add_cxx_runtime(&mut adder, allowed.cxx_runtime, is_cuda);
        let cxx_runtime = match is_cuda {
            true => Vec::new(),
            false => adder.resolution.inputs[before_runtime..].to_vec(),
        };
        if is_cuda && allowed.toolkit_libraries && !policy.is_probe {
            facts.lacks_openmp_flag = adder.add_openmp_runtime();
        }
        facts.retired = files.retired_libraries(is_cuda);
        let mut not_found = files.inputs.not_found.clone();
        not_found.retain(|request| {
            facts
                .retired
                .iter()
                .all(|(left_out, _)| left_out != request)
        });
        if changes.merges_c_variables {
            facts.tentative = tentative::find(&adder.resolution);
        }
        self.add_drivers(&mut adder);
        facts.additions = adder.additions;

        let resolution = adder.resolution;
        let needed = self.needed(&resolution);
        facts.has_shared_runtime = needed.iter().any(|one| names::stem(one.name) == b"cudart");
        if is_cuda && policy.settings.run_paths.is_on() && !files.link.is_partial {
            facts.nameless = self.nameless();
            if !files.link.is_static && files.loader.system.is_this_machine() {
                let toolkit = self.toolkit();
                // The program of a feature test runs where it is built.
                if !policy.is_probe {
                    facts.packaging =
                        Packaging::of(&policy.settings, files.output, &needed, toolkit);
                }
                let search = Search {
                    destination: match facts.packaging {
                        Some(_) => Destination::Wheel,
                        None => Destination::ThisMachine,
                    },
                    link,
                    output: files.output,
                    inputs: &resolution.inputs,
                    finder: &files.finder,
                    loader: &files.loader,
                    toolkit,
                };
                let mut rpath_facts = search.facts(&needed);
                if let Some(packaging) = &mut facts.packaging {
                    rpath_facts
                        .libraries
                        .iter_mut()
                        .for_each(|one| packaging.relocate(one));
                }
                facts.rpath = Some(rpath_facts);
            }
        }
        Ok(Survey {
            facts,
            resolution,
            needed,
            not_found,
            is_cuda,
            cxx_runtime,
        })
    }

    /// Whether the link has sources that are still on the line, or objects that a dry run has not
    /// built.
    fn has_unseen_code(&self) -> bool {
        self.files.has_sources() || (self.policy.settings.dry_run && !self.files.objects.is_empty())
    }

    fn resolve(&self, wanted: &[Symbol]) -> Resolution {
        let (files, changes) = (self.files, self.changes);
        let mut wanted = wanted.to_vec();
        // An undefined registration function shows that the linker pulled in that module's object.
        for name in &changes.undefined {
            wanted.extend(name.strip_prefix(REGISTER_PREFIX).map(wrapper_of));
        }
        let mut resolution = files.resolve(&wanted);
        resolution.is_uncertain |= self.has_unseen_code();
        for name in &changes.undefined {
            resolution.refer(name, Referrer::Line);
        }
        if self.line.has_language(Language::Cuda) {
            resolution.refer(USED_BY_ALL_NVCC_OBJECTS, Referrer::Line);
        }
        resolution.look_back(&files.finder, &|library, symbol| {
            files.library_really_needs(library, symbol)
        });
        resolution
    }

    fn add_toolkit_libraries(&self, adder: &mut LibraryAdder, allowed: &Allowed, facts: &Facts) {
        if facts
            .device_link
            .as_ref()
            .is_some_and(|link| link.may_need_cudadevrt)
            && allowed.cudadevrt
            && let Some(toolkit) = self.toolkit()
        {
            adder.add_cudadevrt(toolkit);
        }
        if allowed.completes_toolkit_libraries {
            adder.repeat_late_toolkit_libraries();
        }
        adder.add_toolkit_libraries(allowed, || self.toolkit());
    }

    fn is_cuda(&self, resolution: &Resolution) -> bool {
        let mut undefined = resolution.undefined();
        self.changes.is_cuda
            || self.line.has_language(Language::Cuda)
            || resolution.has_cuda()
            || undefined.any(|(name, referrer)| {
                !matches!(referrer, Referrer::Library(_))
                    && is_cuda_symbol(name, self.files.context)
            })
    }

    fn has_cxx(&self, resolution: &Resolution) -> bool {
        // LLVM bitcode has no symbol table that cudald reads, but its names are plain text.
        let is_cxx_bitcode = |input: &Input| {
            let is_cxx = |bytes: &[u8]| {
                bytes.starts_with(b"BC\xC0\xDE")
                    && ["_ZSt", "_ZNSt", "__gxx_"]
                        .iter()
                        .any(|name| bytes.contains_str(name))
            };
            matches!(input.content, Content::Opaque) && binary::load(&input.path).is_ok_and(is_cxx)
        };
        self.line.has_language(Language::Cxx)
            || missing_libraries::has_cxx(resolution)
            || resolution.inputs.iter().any(is_cxx_bitcode)
    }

    /// Adds the libraries that a C++ compiler would have linked by itself.
    fn add_cxx_runtime(&self, adder: &mut LibraryAdder, allowed: CxxRuntime, is_cuda: bool) {
        let is_wanted = match allowed {
            CxxRuntime::Never => false,
            CxxRuntime::ForCuda => is_cuda,
            CxxRuntime::ForCudaOrCxx => {
                is_cuda || (!self.changes.omits_cxx_runtime && self.has_cxx(&adder.resolution))
            }
        };
        if !is_wanted {
            return;
        }
        let cxx = cxx_library(self.line);
        // libtool and CMake learn a C++ compiler's libraries from a verbose link that needs none.
        let is_asked = self.policy.is_probe && self.line.has(&["-v"]);
        let hides_needs = adder.resolution.is_uncertain || is_asked;
        let is_named = self
            .line
            .with_role(Role::Library)
            .any(|arg| arg.value == cxx);
        let adds_unseen = hides_needs && !is_named && self.files.link.has_default_libraries;
        for name in [cxx, "m"] {
            let mut state: State = adder.if_needed();
            if name == cxx && self.line.has(&["-static-libstdc++"]) {
                state.linkage = Linkage::Static;
            }
            if !adder.add_if_useful(name, state)
                && adds_unseen
                && !adder.files_of(&Library::Named(name), state).is_empty()
            {
                let reason = format!(
                    "-l{name} is added, for what code that cudald cannot read yet may need of it"
                );
                adder.add(Library::Named(name), state, reason);
            }
        }
    }

    fn add_drivers(&self, adder: &mut LibraryAdder) {
        for &name in &self.changes.drivers {
            if let Some(path) = self.files.drivers.library(name)
                && let Some(file) = binary::open_linked(&path)
                && let Some(symbol) = adder.resolution.find_undefined(|it, _| file.defines(it))
            {
                let reason = format!(
                    "lib{name} is added: the link failed without it, and it defines {}",
                    shown(os(symbol))
                );
                adder.add(Library::File(path), adder.if_needed(), reason);
            }
        }
    }

    fn nameless(&self) -> Vec<Nameless> {
        let mut nameless = Vec::new();
        for input in &self.files.inputs.files {
            let lacks_soname = input
                .shared()
                .is_some_and(|library| library.soname.is_none());
            if let Some(request) = input.request
                && matches!(self.files.link.requests[request].name, Name::Path(_))
                && lacks_soname
                && (input.path.is_relative() || self.policy.settings.wheel)
                && !input.is_from_script
            {
                let has_bare_name = self.files.finder.can_name_by_folder(&input.path);
                let only_as = (!has_bare_name).then(|| resolved(&input.path));
                nameless.push(Nameless {
                    request,
                    path: input.path.clone(),
                    only_as,
                });
            }
        }
        nameless
    }

    fn needed(&self, resolution: &Resolution) -> Vec<Needed> {
        let mut needed = Vec::new();
        for (index, input) in resolution.inputs.iter().enumerate() {
            // The compiler's own libraries get a run path only if the output turns out to need one.
            let may_be_used = || {
                resolution.used_libraries.contains(&index)
                    || (self.policy.settings.dry_run && self.has_unseen_code())
            };
            if let Some(library) = input.shared()
                && (input.is_toolkit_library() || (input.request.is_some() && may_be_used()))
            {
                needed.push(Needed::of(&input.path, library));
            }
        }
        needed.extend(self.changes.libraries.iter().cloned());
        needed
    }
}

fn late(resolution: &Resolution) -> Late {
    let inputs = resolution.late_inputs();
    // The toolkit's libraries are appended in any case.
    let mut requests: Vec<_> = inputs
        .filter(|input| !input.is_toolkit_library())
        .filter_map(|input| input.request)
        .collect();
    requests.dedup();
    Late {
        requests,
        guards: resolution.guards.clone(),
    }
}
