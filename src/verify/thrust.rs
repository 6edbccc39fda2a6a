//! Advises on objects that pass Thrust's types to each other and disagree on their names. Today's
//! Thrust and CUB put their version and the architectures into a namespace, and 1.x does not.

use super::mangling::readable;
use crate::inspect::messages::words;

/// Returns the help for two symbols of one function that differ in that namespace.
pub fn help(wanted: &[u8], defined: &[u8]) -> Option<&'static str> {
    let names = [wanted, defined].map(readable);
    if !names
        .iter()
        .all(|name| name.contains("thrust::") || name.contains("cub::"))
    {
        return None;
    }
    let namespaces = names
        .each_ref()
        .map(|name| words(name).find(|word| word.contains("_SM_")));
    let is_lockstep =
        |word: &str| words(&word.replace('_', " ")).any(|it| matches!(it, "600" | "610" | "620"));
    match namespaces {
        [one, other] if one == other => None,
        [Some(one), Some(other)] if is_lockstep(one) != is_lockstep(other) => Some(
            "give all sources the old warp scheduling: make clean, and build with CUDALD_WARPS=lockstep",
        ),
        [Some(_), Some(_)] => Some(
            "compile both as CUDA, with one toolkit and for the same architectures; or make clean, and build \
             with CUDALD_FLAGS='-DTHRUST_DISABLE_ABI_NAMESPACE -DTHRUST_IGNORE_ABI_NAMESPACE_ERROR'",
        ),
        _ => Some("give all sources Thrust 1.x: make clean, and build with CUDALD_THRUST=1"),
    }
}
