//! Finds the uses of OpenMP in a link's objects.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::inputs::Input;
use super::resolve::{Referrer, Resolution, Used};
use crate::binary;
use crate::paths::folder_of;

/// A call of one of these suggests that the source has a parallel region.
const TEAM_FUNCTIONS: &[&[u8]] = &[
    b"omp_get_thread_num",
    b"omp_get_num_threads",
    b"omp_set_num_threads",
];

#[derive(Debug, PartialEq, Eq)]
pub enum Openmp {
    Unused,
    /// The runtime that the objects need, as a name for `-l`.
    Compiled(&'static str),
    /// This source has a parallel region, and was compiled without `-fopenmp`.
    Ignored(PathBuf),
    /// The calls suggest such a source, but the source cannot be found.
    ProbablyIgnored,
}

/// The runtime for a call that the compiler made of a directive, which it does only under
/// `-fopenmp`.
pub fn runtime_of_directive(symbol: &[u8]) -> Option<&'static str> {
    let prefixes = [("GOMP_", "gomp"), ("__kmpc_", "omp")];
    let found = prefixes
        .iter()
        .find(|(prefix, _)| symbol.starts_with(prefix.as_bytes()));
    found.map(|(_, runtime)| *runtime)
}

pub fn of(resolution: &Resolution) -> Openmp {
    let mut calls = Vec::new();
    for (name, referrer) in resolution.undefined() {
        let Referrer::Object(index) = referrer else {
            continue;
        };
        if let Some(runtime) = runtime_of_directive(name) {
            return Openmp::Compiled(runtime);
        } else if name.starts_with(b"omp_") {
            calls.push((name, &resolution.objects[index as usize]));
        }
    }
    // An object with only calls of omp.h is the same with and without the flag.
    let mut verdict = Openmp::Unused;
    for (name, used) in calls {
        let source = source_of(used, &resolution.inputs[used.input]);
        match source.and_then(|path| Some((binary::load(&path).ok()?, path))) {
            Some((text, path)) if text.contains_str("omp parallel") => {
                return Openmp::Ignored(path);
            }
            None if TEAM_FUNCTIONS.contains(&name) => verdict = Openmp::ProbablyIgnored,
            _ if verdict == Openmp::Unused => verdict = Openmp::Compiled("gomp"),
            _ => {}
        }
    }
    verdict
}

/// An object names its source without a folder, so that is looked for beside it and here.
fn source_of(used: &Used, input: &Input) -> Option<PathBuf> {
    if let Some(source) = &input.source {
        return source.is_file().then(|| source.clone());
    }
    let name = used.object.users_source_name()?;
    [folder_of(&input.path).join(&name), name.into()]
        .into_iter()
        .find(|path| path.is_file())
}
