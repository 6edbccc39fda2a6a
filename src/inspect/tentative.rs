//! C variables that several objects define without a value. Before gcc 10 the linker merged them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Resolution;
use crate::binary::Binding;

/// An object or archive whose variables must become common symbols, as `-fcommon` would have made
/// them. An archive is replaced whole, since GNU ld pulls any member that defines such a symbol.
pub struct Tentative {
    pub path: PathBuf,
    /// The indices of the line's requests that name this file.
    pub requests: Vec<usize>,
    pub names: BTreeSet<&'static [u8]>,
}

/// Leaves out each name that `-fcommon` would not have merged.
pub fn find(resolution: &Resolution) -> Vec<Tentative> {
    // The map counts the definitions of each name, and how many of them could be common symbols.
    let mut counts: FxHashMap<&[u8], (usize, usize)> = FxHashMap::default();
    let mut in_files: BTreeMap<&Path, BTreeSet<&[u8]>> = BTreeMap::new();
    for used in &resolution.objects {
        let input = &resolution.inputs[used.input];
        let is_thin = used.member.is_some_and(|member| member.start().is_none());
        if input.request.is_some() && !input.is_from_script && !is_thin {
            for name in used.object.tentative_variables() {
                counts.entry(name).or_default().1 += 1;
                in_files.entry(&input.path).or_default().insert(name);
            }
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
    let mut found = Vec::new();
    for (path, mut names) in in_files {
        names.retain(|name| counts.get(name).is_some_and(is_merged));
        let inputs = resolution.inputs.iter();
        let mentions = inputs.filter(|input| input.path == path && !input.is_from_script);
        if !names.is_empty() {
            found.push(Tentative {
                path: path.into(),
                requests: mentions.filter_map(|input| input.request).collect(),
                names,
            });
        }
    }
    found
}
