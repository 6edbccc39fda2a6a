//! Follows the linker through its inputs: which archive members and libraries are used, and what
//! stays undefined.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{Content, Finder, Input};
use crate::args::linker::LinkLine;
use crate::binary::{Binding, Linked, Member, Object, REGISTER_PREFIX};
use crate::toolkit::names;

type Name = &'static [u8];
/// Whether a library may satisfy this reference.
type Wanted<'a> = dyn FnMut(Name, Referrer) -> bool + 'a;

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
    /// Defined, and no other file refers to it.
    Unused,
    Used,
}

/// Says what the compiler has the linker do with a shared library that nothing needs yet.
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
    late: BTreeSet<usize>,
    pub late_symbols: Vec<Name>,
    /// The compiler's own libraries, such as libc, that define a symbol which a late library has
    /// too. They go before the repeated libraries, so that the same definition wins.
    pub guards: Vec<&'static str>,
    /// Some input's undefined symbols cannot be read, as with LTO or a source.
    pub is_uncertain: bool,
    symbols: FxHashMap<Name, Slot>,
    /// Undefined when last seen, in order of first reference.
    pending: Vec<Name>,
    /// This many of `pending` have been offered to the `open` libraries.
    offered: usize,
    /// Libraries that satisfy references made after them.
    open: Vec<usize>,
    pulled: FxHashSet<(*const u8, usize)>,
    wrapped: Vec<Name>,
    /// The names of `-u`. They pull archive members, and keep no library that is only linked as needed.
    required: Vec<Name>,
}

impl Resolution {
    /// Links `inputs` as they stand. `wanted` are references from before the first of them.
    pub fn new(
        link: &LinkLine,
        inputs: Vec<Input>,
        wanted: &[Name],
        unused: UnusedLibraries,
    ) -> Self {
        let symbol = |name: &OsString| -> Name { name.as_bytes().to_vec().leak() };
        let mut this = Resolution {
            inputs,
            wrapped: link.wrapped.iter().map(symbol).collect(),
            required: link.required.iter().map(symbol).collect(),
            ..Resolution::default()
        };
        let assigned = link.assigned.iter().map(|name| (symbol(name), Slot::Used));
        this.symbols.extend(assigned);
        let main = (!link.is_shared && link.has_default_libraries).then_some(&b"main"[..]);
        let required = this.required.clone().into_iter();
        for name in required.chain(wanted.iter().copied()).chain(main) {
            this.refer(name, Referrer::Line);
        }

        // The files of a script, and those after --start-lib, are searched like a group.
        let unit = |input: &Input| match input.state.group {
            None if !input.state.is_in_lib => (None, Some(input.request)),
            group => (group, None),
        };
        let together = this.inputs.chunk_by(|a, b| unit(a) == unit(b));
        let mut start = 0;
        for length in Vec::from_iter(together.map(<[_]>::len)) {
            let group = start..start + length;
            for index in group.clone() {
                this.take(index, link.looks_back, unused);
            }
            if length > 1 {
                this.search_again(&Vec::from_iter(group), &mut |_, _| true);
            }
            start += length;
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
        finder: &Finder,
        library_really_needs: &dyn Fn(&Input, &[u8]) -> bool,
    ) {
        // Naming a script twice would link its objects twice.
        let mut unrepeatable = FxHashSet::from_iter([None]);
        for used in self.objects.iter().filter(|used| used.member.is_none()) {
            let input = &self.inputs[used.input];
            unrepeatable.extend(input.is_from_script.then_some(input.request));
        }
        let inputs = self.inputs.clone();
        let mut libraries = Vec::from_iter(0..inputs.len());
        libraries.retain(|&index| !unrepeatable.contains(&inputs[index].request));
        let (mut found, mut left_to_the_compiler) = (Vec::new(), Vec::new());
        let mut is_wanted = |name, referrer| {
            if let Some(provider) = finder.implicit_provider(name) {
                left_to_the_compiler.push((provider, name));
                return false;
            }
            let is_needed = match referrer {
                Referrer::Library(index) => library_really_needs(&inputs[index as usize], name),
                _ => true,
            };
            found.extend(is_needed.then_some(name));
            is_needed
        };
        self.late = self.search_again(&libraries, &mut is_wanted);
        self.late_symbols = found;
        for (provider, name) in left_to_the_compiler {
            if self.late_inputs().any(|it| it.defines(name)) && !self.guards.contains(&provider) {
                self.guards.push(provider);
            }
        }
    }

    pub fn late_inputs(&self) -> impl Iterator<Item = &Input> {
        self.late.iter().map(|&index| &self.inputs[index])
    }

    /// Searches `libraries` in turn until none has more to give. Returns those that gave something.
    fn search_again(&mut self, libraries: &[usize], is_wanted: &mut Wanted) -> BTreeSet<usize> {
        let mut useful = BTreeSet::new();
        loop {
            let mut round = libraries.to_vec();
            round.retain(|&index| self.search(index, is_wanted));
            if round.is_empty() {
                return useful;
            }
            useful.extend(round);
        }
    }

    fn take(&mut self, index: usize, looks_back: bool, unused: UnusedLibraries) {
        let input = &self.inputs[index];
        match input.content.clone() {
            Content::Object(object) => self.add_object(index, None, object),
            Content::Archive(archive) if input.state.whole_archive => archive
                .members()
                .for_each(|member| self.pull(index, member)),
            Content::Archive(_) | Content::OptionalObject(..) => {
                self.search(index, &mut |_, _| true);
                self.open.extend(looks_back.then_some(index));
            }
            Content::Shared(_) => {
                let as_needed = input.state.as_needed;
                let is_kept = as_needed.map_or(unused == UnusedLibraries::Kept, |is_on| !is_on);
                let required = self.required.clone();
                self.search(index, &mut |name, referrer| {
                    is_kept || looks_back || referrer != Referrer::Line || !required.contains(&name)
                });
                if as_needed == Some(false) {
                    self.use_library(index);
                } else if looks_back || is_kept {
                    self.open.push(index);
                }
            }
            Content::Opaque => self.is_uncertain = true,
        }
    }

    fn add_object(
        &mut self,
        input: usize,
        member: Option<Member<'static>>,
        object: Rc<Object<'static>>,
    ) {
        let referrer = Referrer::Object(self.objects.len() as u32);
        self.is_uncertain |= object.is_host_lto();
        for symbol in object.global_symbols() {
            if symbol.is_defined {
                self.define(symbol.name);
            } else if symbol.binding == Binding::Global {
                self.refer(self.after_wrapping(symbol.name), referrer);
            }
        }
        self.objects.push(Used {
            input,
            member,
            object,
        });
    }

    fn after_wrapping(&self, name: Name) -> Name {
        match name.strip_prefix(b"__real_") {
            Some(real) if self.wrapped.contains(&real) => real,
            _ if self.wrapped.contains(&name) => [b"__wrap_", name].concat().leak(),
            _ => name,
        }
    }

    pub fn define(&mut self, name: Name) {
        let slot = self.symbols.entry(name).or_insert(Slot::Unused);
        if let Slot::Undefined(_) = slot {
            *slot = Slot::Used;
        }
    }

    pub fn refer(&mut self, name: Name, referrer: Referrer) {
        match self.symbols.entry(name) {
            Entry::Vacant(entry) => {
                entry.insert(Slot::Undefined(referrer));
                self.pending.push(name);
            }
            Entry::Occupied(mut entry) => match (entry.get_mut(), referrer) {
                (slot @ Slot::Unused, _) => *slot = Slot::Used,
                // A finding names the object in preference, since its need is certain.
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
                Some(object) => self.add_object(input, Some(member), Rc::new(object)),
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
    fn offer(&mut self, index: usize, name: Name, is_wanted: &mut Wanted) -> bool {
        if !self.inputs[index].defines(name) {
            return false;
        }
        let Some(referrer) = self.referrer(name) else {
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
                self.add_object(index, None, object)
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
    fn search(&mut self, index: usize, is_wanted: &mut Wanted) -> bool {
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
        match self.symbols.get(name)? {
            Slot::Undefined(referrer) => Some(*referrer),
            _ => None,
        }
    }

    pub fn find_undefined(&self, is_it: impl Fn(&[u8], Referrer) -> bool) -> Option<Name> {
        let found = self.undefined().find(|&(name, by)| is_it(name, by));
        found.map(|(name, _)| name)
    }

    /// Whether some file other than the one that defines `name` uses it.
    pub fn is_referenced(&self, name: &[u8]) -> bool {
        self.symbols.get(name) == Some(&Slot::Used)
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
        let uses_cuda = |library: &Rc<Linked>| {
            library.soname.is_some_and(names::is_driver_soname)
                || library
                    .needs
                    .libraries
                    .iter()
                    .any(|it| names::is_cuda_library(it))
                || library.device().is_present()
        };
        let is_cuda_library = |input: &Input| match &input.content {
            Content::Object(_) => false,
            _ => input.is_toolkit_library() || input.shared().is_some_and(uses_cuda),
        };
        self.objects.iter().any(|it| it.object.device.is_present())
            || self.inputs.iter().any(is_cuda_library)
    }

    /// Names the object in a message, as in `main.o` or `libx.a(part.o)`.
    pub fn label(&self, used: &Used) -> String {
        let file = self.inputs[used.input].label();
        used.member.map_or(file.clone(), |it| it.label(&file))
    }
}
