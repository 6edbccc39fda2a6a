//! C variables that several objects define without a value. Before gcc 10 the linker merged them.

use rustc_hash::FxHashMap;

use super::{Location, Resolution};
use crate::binary::Binding;

/// An object whose variables must become common symbols, as `-fcommon` would have made them.
pub struct Tentative {
    pub label: String,
    pub location: Location,
    /// Its place among the line's requests.
    pub request: usize,
    pub names: Vec<&'static [u8]>,
}

/// Leaves out each name that `-fcommon` would not have mended.
pub fn find(resolution: &Resolution) -> Vec<Tentative> {
    // For each name, its definitions, and how many of them could be common.
    let mut counts: FxHashMap<&[u8], (usize, usize)> = FxHashMap::default();
    let mut found = Vec::new();
    for used in &resolution.objects {
        let input = &resolution.inputs[used.input];
        let is_replaceable =
            !input.is_from_script && (used.member.is_none() || !input.state.whole_archive);
        let names = used.object.tentative_variables();
        if let Some(request) = input.request
            && is_replaceable
            && !names.is_empty()
        {
            for name in &names {
                counts.entry(name).or_default().1 += 1;
            }
            let (label, location) = (resolution.label(used), Location::of(resolution, used));
            found.push(Tentative {
                label,
                location,
                request,
                names,
            });
        }
    }
    for symbol in resolution
        .objects
        .iter()
        .flat_map(|used| used.object.global_symbols())
    {
        if symbol.is_defined
            && symbol.binding == Binding::Global
            && let Some((all, _)) = counts.get_mut(symbol.name)
        {
            // A function of that name is a true clash.
            *all += if symbol.is_function { 2 } else { 1 };
        }
    }
    let is_merged = |&(all, common): &(usize, usize)| all > 1 && all <= common + 1;
    for object in &mut found {
        object
            .names
            .retain(|name| counts.get(name).is_some_and(is_merged));
    }
    found.retain(|object| !object.names.is_empty());
    found
}
