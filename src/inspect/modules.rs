//! Finds the relocatable device modules that a link uses and that no device link covers yet.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::{Content, Input};
use super::resolve::{Referrer, Resolution, Used};
use crate::args::linker::LinkLine;
use crate::binary::{DeviceSymbols, Module, REGISTER_PREFIX, WRAPPER_PREFIX, source_of_module};
use crate::paths::folder_of;
use crate::text::{file_name, os, shown};

/// The symbol that a module's object defines. A reference to it pulls that object from an archive.
pub fn wrapper_of(id: &[u8]) -> &'static [u8] {
    [WRAPPER_PREFIX, id].concat().leak()
}

/// Says where the bytes of an object are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    File(PathBuf),
    Member {
        archive: PathBuf,
        start: usize,
        length: usize,
    },
    /// A module in a linked file, or in an object that holds several.
    AmongOthers,
}

impl Location {
    pub fn of(resolution: &Resolution, used: &Used) -> Self {
        let path = &resolution.inputs[used.input].path;
        match used.member.map(|member| (member, member.start())) {
            None => Location::File(path.clone()),
            Some((member, None)) => Location::File(folder_of(path).join(os(member.name))),
            Some((_, Some(start))) => Location::Member {
                archive: path.clone(),
                start,
                length: used.object.bytes().len(),
            },
        }
    }
}

/// A module that a device link is to cover.
#[derive(Clone)]
pub struct Selected {
    pub module: Module<'static>,
    /// Names the module in a message, as in `main.o` or `libx.a(part.o)`.
    pub label: String,
    /// The name of the object without its folder or archive, such as `part.o`.
    pub file_name: OsString,
    pub location: Location,
}

impl PartialEq for Selected {
    fn eq(&self, other: &Self) -> bool {
        self.module.id == other.module.id
    }
}

impl Selected {
    fn all_of(resolution: &Resolution, used: &Used) -> Vec<Self> {
        let modules = used.object.device.modules();
        let location = match modules.len() {
            1 => Location::of(resolution, used),
            _ => Location::AmongOthers,
        };
        let file = file_name(&resolution.inputs[used.input].path);
        let select = |module| Selected {
            module,
            label: resolution.label(used),
            file_name: os(used.member.map_or(file, |member| member.name)).into(),
            location: location.clone(),
        };
        modules.into_iter().map(select).collect()
    }

    /// A module of a linked file.
    pub fn inside(label: String, module: Module<'static>) -> Self {
        Selected {
            file_name: source_of_module(module.id).into(),
            module,
            label,
            location: Location::AmongOthers,
        }
    }
}

fn uncovered(resolution: &Resolution, link: &LinkLine) -> Vec<Selected> {
    let mut selected = Vec::new();
    for (name, referrer) in resolution.undefined() {
        let Some(id) = name.strip_prefix(REGISTER_PREFIX) else {
            continue;
        };
        let is_wanted = |module: &Module| module.id == id && !module.is_cudadevrt();
        match referrer {
            Referrer::Object(index) => {
                let own = Selected::all_of(resolution, &resolution.objects[index as usize]);
                selected.extend(own.into_iter().find(|one| is_wanted(&one.module)));
            }
            // A shared library may leave its device link to the program.
            Referrer::Library(index) if !link.is_shared => {
                let input = &resolution.inputs[index as usize];
                let modules = input
                    .shared()
                    .into_iter()
                    .flat_map(|it| it.device().modules());
                let label = || shown(&input.path);
                selected.extend(
                    modules
                        .filter(is_wanted)
                        .take(1)
                        .map(|it| Selected::inside(label(), it)),
                );
            }
            _ => {}
        }
    }
    selected
}

/// The wrappers of the archive members that nvcc would device-link, and so link, though nothing
/// uses them.
pub fn unused_wrappers(resolution: &Resolution) -> Vec<&'static [u8]> {
    let mut modules = left_out(resolution, |input| !input.is_toolkit_library());
    modules.retain(|module| {
        let registration = [REGISTER_PREFIX, module.id].concat();
        !resolution.inputs.iter().any(|it| it.defines(&registration))
    });
    modules.iter().map(|it| wrapper_of(it.id)).collect()
}

/// The modules of archive members that the link leaves out.
fn left_out(resolution: &Resolution, is_wanted: impl Fn(&Input) -> bool) -> Vec<Module<'static>> {
    let mut seen = FxHashSet::default();
    let mut modules = Vec::new();
    let inputs = resolution.inputs.iter().enumerate();
    for (index, input) in inputs.filter(|(_, input)| is_wanted(input)) {
        if let Content::OptionalObject(object, _) = &input.content
            && resolution.objects.iter().all(|used| used.input != index)
        {
            modules.extend(object.device.modules());
        }
        let Content::Archive(archive) = &input.content else {
            continue;
        };
        for (name, offset) in archive.symbols() {
            if name.starts_with(WRAPPER_PREFIX)
                && !resolution.is_pulled(index, offset)
                && seen.insert((Rc::as_ptr(archive), offset))
                && let Some(object) = archive
                    .member_at(offset)
                    .and_then(|it| it.object(&input.path))
            {
                modules.extend(object.device.own_modules());
            }
        }
    }
    modules
}

/// Whether these modules define all that their device code uses, apart from what the driver has.
pub fn are_self_contained(selected: &[Selected]) -> bool {
    // Reading more than this takes longer than the answer saves.
    const MOST_BYTES: u64 = 256 << 10;
    const OF_THE_DRIVER: [&[u8]; 4] = [b"vprintf", b"malloc", b"free", b"__assertfail"];
    let fatbins = || selected.iter().map(|one| &one.module.fatbin);
    let sizes = fatbins()
        .flat_map(|fatbin| &fatbin.images)
        .map(|image| image.size);
    if sizes.fold(0, u64::saturating_add) > MOST_BYTES {
        return false;
    }
    let Some(all) = DeviceSymbols::of_all(fatbins()) else {
        return false;
    };
    let defined = all.iter().flat_map(|symbols| &symbols.defined);
    let defined: FxHashSet<&[u8]> = defined.map(Vec::as_slice).chain(OF_THE_DRIVER).collect();
    let mut references = all.iter().flat_map(DeviceSymbols::references);
    references.all(|name| defined.contains(name) || name.starts_with(b".nv."))
}

/// Returns the candidates that the device code of `selected` refers to. The host linker cannot see
/// these references.
fn needed_by_device_code<'a>(selected: &[Selected], candidates: &[Module<'a>]) -> Vec<&'a [u8]> {
    let all = || candidates.iter().map(|module| module.id).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    // LTO code cannot be read, so anything might be needed.
    let Some(own) = DeviceSymbols::of_all(selected.iter().map(|one| &one.module.fatbin)) else {
        return all();
    };
    let defined = own.iter().flat_map(|symbols| &symbols.defined);
    let mut defined: FxHashSet<&[u8]> = defined.map(Vec::as_slice).collect();
    let mut wanted: Vec<&[u8]> = own.iter().flat_map(DeviceSymbols::references).collect();
    if wanted.iter().all(|name| defined.contains(name)) {
        return Vec::new();
    }
    let Some(others) = DeviceSymbols::of_all(candidates.iter().map(|it| &it.fatbin)) else {
        return all();
    };
    let mut definers = FxHashMap::default();
    for (index, symbols) in others.iter().enumerate() {
        for name in &symbols.defined {
            definers.entry(name.as_slice()).or_insert(index);
        }
    }
    let mut needed = Vec::new();
    while let Some(name) = wanted.pop() {
        if !defined.contains(name)
            && let Some(&index) = definers.get(name)
        {
            defined.extend(others[index].defined.iter().map(Vec::as_slice));
            wanted.extend(others[index].references());
            needed.push(candidates[index].id);
        }
    }
    needed
}

/// Device code cannot call into another device link. So if `selected` needs a module that a
/// device-link object in an archive covers, all of that object's modules are linked anew, and
/// nothing then pulls it out of its archive.
fn taken_over(resolution: &Resolution, selected: &[Selected]) -> Vec<Selected> {
    let is_avoidable_link = |used: &&Used| {
        used.member.is_some()
            && !resolution.inputs[used.input].state.whole_archive
            && used.object.device.is_device_link()
    };
    let mut links = Vec::from_iter(resolution.objects.iter().filter(is_avoidable_link));
    // Without their symbols there is no evidence that these modules need another device link's.
    let is_readable = |one: &Selected| DeviceSymbols::of(&one.module.fatbin).is_some();
    if links.is_empty() || !selected.iter().all(is_readable) {
        return Vec::new();
    }
    let covers = |link: &Used, id: &[u8]| link.object.device.covered().any(|other| other == id);
    let all = resolution
        .objects
        .iter()
        .flat_map(|used| Selected::all_of(resolution, used));
    let mut covered: Vec<_> = all.filter(|one| !one.module.is_cudadevrt()).collect();
    covered.retain(|one| links.iter().any(|link| covers(link, one.module.id)));
    let candidates: Vec<_> = covered.iter().map(|one| one.module.clone()).collect();
    let needed = needed_by_device_code(selected, &candidates);
    links.retain(|link| needed.iter().any(|id| covers(link, id)));
    covered.retain(|one| links.iter().any(|link| covers(link, one.module.id)));
    covered
}

/// `resolve` links with some extra references. Members that only device code needs are pulled in by
/// their wrappers, as the device-link object will do, and may need more in turn.
pub fn select_modules(
    resolve: impl Fn(&[&'static [u8]]) -> Resolution,
    link: &LinkLine,
) -> (Resolution, Vec<Selected>) {
    let mut wrappers = Vec::new();
    loop {
        let resolution = resolve(&wrappers);
        let selected = uncovered(&resolution, link);
        let candidates = match selected.is_empty() {
            true => Vec::new(),
            false => left_out(&resolution, |_| true),
        };
        let needed = needed_by_device_code(&selected, &candidates);
        let mut new = Vec::from_iter(needed.into_iter().map(wrapper_of));
        new.retain(|name| !wrappers.contains(name));
        if new.is_empty() {
            let others = taken_over(&resolution, &selected);
            return (resolution, [selected, others].concat());
        }
        wrappers.extend(new);
    }
}
