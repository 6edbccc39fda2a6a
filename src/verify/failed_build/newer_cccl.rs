//! A name of Thrust, CUB or libcu++ that this toolkit's CCCL does not have, and that is not in the
//! tables of removed and added names.

use std::fs;
use std::path::Path;

use super::failure::Failure;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::{build_tools, words};
use crate::inspect::project;
use crate::toolkit::discover;

/// Each library has a namespace and a header folder of this name.
const LIBRARIES: [&str; 3] = ["cuda", "cub", "thrust"];

pub fn unknown_name(failure: &Failure) -> Option<Finding> {
    failure.line?;
    let header = build_tools::missing_header(failure.error).filter(|it| it.contains('/'));
    let member = build_tools::unknown_member(failure.error);
    let library = words(header.or(member.map(|(scope, _)| scope))?).next()?;
    if !LIBRARIES.contains(&library) {
        return None;
    }
    let toolkit = discover::choose(failure.settings).ok()?.toolkit;
    let folder = toolkit.header(library)?;
    let name = match (header, member) {
        // Projects have folders called `cuda` too, but only libcu++ leaves out the extension.
        (Some(header), _) if library != "cuda" || !header.contains('.') => format!("<{header}>"),
        // If the library has the name, the source merely lacks an #include.
        (None, Some((_, name))) if !has_name(&folder, name) => format!("`{name}`"),
        _ => return None,
    };
    let version = toolkit.version()?;
    Some(failure.error(Kind::NeedsNewerCuda).help(format!(
        "the CCCL (Thrust, CUB and libcu++) of CUDA {version} has no {name}; if the spelling is right, \
         the source needs a newer CCCL: get a newer toolkit with `cudald toolkit install VERSION`, or \
         name the include folder of a newer CCCL with CUDALD_FLAGS=-IFOLDER"
    )))
}

fn has_name(folder: &Path, name: &str) -> bool {
    let is_code = |line: &&str| !line.trim_start().starts_with(['*', '/']);
    let mut texts = project::files(folder).filter_map(|it| fs::read_to_string(it).ok());
    texts.any(|text| {
        text.contains(name)
            && text
                .lines()
                .filter(is_code)
                .flat_map(words)
                .any(|it| it == name)
    })
}
