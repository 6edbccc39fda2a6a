//! Follows the linker through its inputs: which archive members and libraries are used, and what
//! stays undefined.

use std::collections::hash_map::Entry;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{Content, Implicit, Input};
use crate::args::linker::{LinkLine, State};
use crate::binary::{Binding, Member, Object, REGISTER_PREFIX};
use crate::text::{os, shown};
use crate::toolkit::names;

type Name = &'static [u8];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referrer {
    /// A place in `Resolution::objects`.
    Object(u32),
    /// A place in `Resolution::inputs`.
    Library(u32),
    /// An option, the start-up code, or an input that cannot be read.
    Line,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Undefined(Referrer),
    Defined { is_referenced: bool },
}

/// What the compiler has the linker do with a shared library that nothing needs yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UnusedLibraries {
    Dropped,
    Kept,
}

/// An object that ends up in the output.
#[derive(Clone)]
pub struct Used {
    pub input: usize,
    pub member: Option<Member<'static>>,
    pub object: Rc<Object<'static>>,
}

#[derive(Default)]
pub struct Resolution {
    pub inputs: Vec<Input>,
    pub objects: Vec<Used>,
    /// Shared libraries that satisfy a reference, or that the line keeps regardless.
    pub used_libraries: Vec<usize>,
    /// Libraries that stand before a reference which only they satisfy.
    pub late: Vec<usize>,
    pub late_symbols: Vec<Name>,
    /// The compiler's own libraries that must come before copies of the late ones, or lose a symbol
    /// to them.
    pub guards: Vec<&'static str>,
    /// Some input hides what it needs until it is linked.
    pub is_uncertain: bool,
    symbols: FxHashMap<Name, Slot>,
    /// Undefined when last seen, in order of first reference.
    pending: Vec<Name>,
    /// How many of `pending` have been offered to the `open` libraries.
    offered: usize,
    /// Libraries that satisfy references made after them.
    open: Vec<usize>,
    pulled: FxHashSet<(*const u8, usize)>,
    wrapped: Vec<Vec<u8>>,
}

/// For the few names that come from options and not from files.
pub(super) fn lasting(name: Vec<u8>) -> Name {
    name.leak()
}

impl Resolution {
    /// Links `inputs` as they stand. `wanted` are references from before the first of them.
    pub fn new(
        link: &LinkLine,
        inputs: Vec<Input>,
        wanted: &[Name],
        unused: UnusedLibraries,
    ) -> Self {
        let mut this = Resolution {
            inputs,
            ..Resolution::default()
        };
        this.wrapped = link
            .wrapped
            .iter()
            .map(|name| name.as_bytes().to_vec())
            .collect();
        for name in &link.assigned {
            this.symbols.insert(
                lasting(name.as_bytes().to_vec()),
                Slot::Defined {
                    is_referenced: true,
                },
            );
        }
        let main = (!link.is_shared && link.has_default_libraries).then_some(&b"main"[..]);
        let required = link
            .required
            .iter()
            .map(|name| lasting(name.as_bytes().to_vec()));
        required
            .chain(wanted.iter().copied())
            .chain(main)
            .for_each(|name| this.refer(name, Referrer::Line));

        let mut start = 0;
        while start < this.inputs.len() {
            // The files of a script, and those after --start-lib, are searched like a group.
            let unit = |input: &Input| match input.state {
                State {
                    group: Some(group), ..
                } => (Some(group), None),
                State {
                    is_in_lib: true, ..
                } => (None, None),
                _ => (None, Some(input.request)),
            };
            let together = this.inputs[start..]
                .iter()
                .take_while(|input| unit(input) == unit(&this.inputs[start]));
            let end = start + together.count();
            for index in start..end {
                this.take(index, link.looks_back, unused);
            }
            while end - start > 1
                && (start..end)
                    .filter(|&index| this.search(index, &mut |_, _| true))
                    .count()
                    > 0
            {}
            start = end;
        }
        this.settle();
        this
    }

    /// Adds a library at the end of the line.
    pub fn append(&mut self, input: Input) {
        self.inputs.push(input);
        self.take(self.inputs.len() - 1, true, UnusedLibraries::Kept);
        self.settle();
    }

    /// Searches every library of the line again for what is still undefined.
    pub fn look_back(
        &mut self,
        implicit: &Implicit,
        library_really_needs: &dyn Fn(&Input, &[u8]) -> bool,
    ) {
        // Naming a script twice would link its objects twice.
        let with_objects = self
            .objects
            .iter()
            .filter(|used| used.member.is_none())
            .map(|used| &self.inputs[used.input]);
        let unrepeatable: Vec<_> = with_objects
            .filter(|input| input.is_from_script)
            .map(|input| input.request)
            .collect();
        let mut libraries: Vec<_> = (0..self.inputs.len())
            .filter(|&index| !matches!(self.inputs[index].content, Content::Object(_)))
            .collect();
        libraries.retain(|&index| {
            self.inputs[index].request.is_some()
                && !unrepeatable.contains(&self.inputs[index].request)
        });
        let (inputs, mut found, mut left_to_the_compiler) =
            (self.inputs.clone(), Vec::new(), Vec::new());
        let mut is_wanted = |name, referrer| match (implicit.provider(name), referrer) {
            (Some(provider), _) => {
                left_to_the_compiler.push((provider, name));
                false
            }
            (None, Referrer::Library(index))
                if !library_really_needs(&inputs[index as usize], name) =>
            {
                false
            }
            (None, _) => {
                found.push(name);
                true
            }
        };
        loop {
            let useful: Vec<_> = libraries
                .iter()
                .copied()
                .filter(|&index| self.search(index, &mut is_wanted))
                .collect();
            if useful.is_empty() {
                break;
            }
            self.late.extend(useful);
        }
        self.late.sort_unstable();
        self.late.dedup();
        self.late_symbols = found;
        for (provider, name) in left_to_the_compiler {
            if self
                .late
                .iter()
                .any(|&index| self.inputs[index].defines(name))
                && !self.guards.contains(&provider)
            {
                self.guards.push(provider);
            }
        }
    }

    fn take(&mut self, index: usize, looks_back: bool, unused: UnusedLibraries) {
        let input = &self.inputs[index];
        match input.content.clone() {
            Content::Object(object) => self.add_object(Used {
                input: index,
                member: None,
                object,
            }),
            Content::Archive(archive) if input.state.whole_archive => archive
                .members()
                .for_each(|member| self.pull(index, member)),
            Content::Archive(_) | Content::OptionalObject(..) => {
                self.search(index, &mut |_, _| true);
                self.open.extend(looks_back.then_some(index));
            }
            Content::Shared(_) => {
                let as_needed = input.state.as_needed;
                self.search(index, &mut |_, _| true);
                if as_needed == Some(false) {
                    self.use_library(index);
                } else if looks_back || (as_needed.is_none() && unused == UnusedLibraries::Kept) {
                    self.open.push(index);
                }
            }
            Content::Opaque => self.is_uncertain = true,
        }
    }

    fn add_object(&mut self, used: Used) {
        let referrer = Referrer::Object(self.objects.len() as u32);
        self.is_uncertain |= used.object.is_host_lto();
        for symbol in used.object.global_symbols() {
            if symbol.is_defined {
                self.define(symbol.name);
            } else if symbol.binding == Binding::Global {
                self.refer(self.after_wrapping(symbol.name), referrer);
            }
        }
        self.objects.push(used);
    }

    fn after_wrapping(&self, name: Name) -> Name {
        let is_wrapped = |name: &[u8]| self.wrapped.iter().any(|wrapped| wrapped == name);
        match name.strip_prefix(b"__real_") {
            Some(real) if is_wrapped(real) => real,
            _ if is_wrapped(name) => lasting([b"__wrap_", name].concat()),
            _ => name,
        }
    }

    pub fn define(&mut self, name: Name) {
        let slot = self.symbols.entry(name).or_insert(Slot::Defined {
            is_referenced: false,
        });
        if matches!(slot, Slot::Undefined(_)) {
            *slot = Slot::Defined {
                is_referenced: true,
            };
        }
    }

    pub fn refer(&mut self, name: Name, referrer: Referrer) {
        match self.symbols.entry(name) {
            Entry::Vacant(entry) => {
                entry.insert(Slot::Undefined(referrer));
                self.pending.push(name);
            }
            Entry::Occupied(mut entry) => match (entry.get_mut(), referrer) {
                (Slot::Defined { is_referenced }, _) => *is_referenced = true,
                // An object is the better witness, and its need is certain.
                (
                    Slot::Undefined(first @ (Referrer::Library(_) | Referrer::Line)),
                    Referrer::Object(_),
                ) => *first = referrer,
                _ => {}
            },
        }
    }

    fn pull(&mut self, input: usize, member: Member<'static>) {
        let Content::Archive(archive) = &self.inputs[input].content else {
            return;
        };
        if self
            .pulled
            .insert((Rc::as_ptr(archive).cast(), member.offset))
        {
            match member.object(&self.inputs[input].path) {
                Some(object) => self.add_object(Used {
                    input,
                    member: Some(member),
                    object: Rc::new(object),
                }),
                None => self.is_uncertain = true,
            }
        }
    }

    fn use_library(&mut self, index: usize) {
        if self.used_libraries.contains(&index) {
            return;
        }
        let Some(library) = self.inputs[index].shared().cloned() else {
            return;
        };
        self.used_libraries.push(index);
        self.open.push(index);
        // A versioned reference was bound when the library was built, to a library that it names.
        for import in library.imports().filter(|import| import.version.is_none()) {
            self.refer(import.name, Referrer::Library(index as u32));
        }
    }

    /// Lets one library satisfy one name.
    fn offer(
        &mut self,
        index: usize,
        name: Name,
        is_wanted: &mut dyn FnMut(Name, Referrer) -> bool,
    ) -> bool {
        if !self.inputs[index].defines(name) {
            return false;
        }
        let Some(&Slot::Undefined(referrer)) = self.symbols.get(name) else {
            return false;
        };
        match self.inputs[index].content.clone() {
            Content::Archive(archive) if is_wanted(name, referrer) => {
                match archive
                    .definer(name)
                    .and_then(|offset| archive.member_at(offset))
                {
                    Some(member) => self.pull(index, member),
                    None => self.is_uncertain = true,
                }
            }
            Content::OptionalObject(object, _) if is_wanted(name, referrer) => {
                self.add_object(Used {
                    input: index,
                    member: None,
                    object,
                })
            }
            // Another library's device link does nothing for this file's copy of a module.
            Content::Shared(_)
                if !name.starts_with(REGISTER_PREFIX) && is_wanted(name, referrer) =>
            {
                self.use_library(index)
            }
            _ => return false,
        }
        self.define(name);
        true
    }

    /// Lets a library satisfy all that it can, including what its own members then need.
    fn search(&mut self, index: usize, is_wanted: &mut dyn FnMut(Name, Referrer) -> bool) -> bool {
        if matches!(
            self.inputs[index].content,
            Content::Object(_) | Content::Opaque
        ) {
            return false;
        }
        self.settle();
        let (mut next, mut is_useful) = (0, false);
        while let Some(&name) = self.pending.get(next) {
            is_useful |= self.offer(index, name, is_wanted);
            next += 1;
        }
        is_useful
    }

    /// Offers new references to the libraries that are still open, and forgets those that are now
    /// defined.
    fn settle(&mut self) {
        while let Some(&name) = self.pending.get(self.offered) {
            self.offered += 1;
            (0..self.open.len()).any(|at| self.offer(self.open[at], name, &mut |_, _| true));
        }
        let symbols = &self.symbols;
        self.pending
            .retain(|name| matches!(symbols.get(name), Some(Slot::Undefined(_))));
        self.offered = self.pending.len();
    }

    /// Strong references that the line's own inputs do not satisfy. The compiler's libraries may.
    pub fn undefined(&self) -> impl Iterator<Item = (Name, Referrer)> {
        self.pending
            .iter()
            .filter_map(|&name| Some((name, self.referrer(name)?)))
    }

    /// Who needs `name`, if it is undefined.
    pub fn referrer(&self, name: &[u8]) -> Option<Referrer> {
        if let Some(&Slot::Undefined(referrer)) = self.symbols.get(name) {
            Some(referrer)
        } else {
            None
        }
    }

    /// Whether some file other than the one that defines `name` uses it.
    pub fn is_referenced(&self, name: &[u8]) -> bool {
        self.symbols.get(name)
            == Some(&Slot::Defined {
                is_referenced: true,
            })
    }

    pub fn is_pulled(&self, input: usize, offset: usize) -> bool {
        match &self.inputs[input].content {
            Content::Archive(archive) => {
                self.pulled.contains(&(Rc::as_ptr(archive).cast(), offset))
            }
            _ => false,
        }
    }

    /// Whether an input holds device code, is a CUDA library, or uses one.
    pub fn has_cuda(&self) -> bool {
        let is_cuda_library = |input: &Input| {
            let uses_cuda = |library: &Rc<crate::binary::Linked>| {
                library
                    .needs
                    .libraries
                    .iter()
                    .any(|name| names::is_cuda_library(name))
                    || library.device().is_present()
            };
            input.is_toolkit_library()
                || input.is_driver_library()
                || input.shared().is_some_and(uses_cuda)
        };
        let mut libraries = self
            .inputs
            .iter()
            .filter(|input| !matches!(input.content, Content::Object(_)));
        self.objects
            .iter()
            .any(|used| used.object.device.is_present())
            || libraries.any(is_cuda_library)
    }

    /// Such as `main.o` or `libx.a(part.o)`.
    pub fn label(&self, used: &Used) -> String {
        let file = shown(&self.inputs[used.input].path);
        used.member.map_or_else(
            || file.clone(),
            |member| format!("{file}({})", shown(os(member.name))),
        )
    }
}
