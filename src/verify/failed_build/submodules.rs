//! Git submodules that were not fetched.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::failure::Failure;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::build_tools::Problem;
use crate::paths::{entries, resolved};
use crate::text::{list, os, pasteable, shown};

/// A submodule whose folder is empty or absent.
struct Unfetched {
    /// The folder that holds the .gitmodules file.
    checkout: PathBuf,
    /// The submodule's path within the checkout.
    path: PathBuf,
}

/// Lists the unfetched submodules of `checkout`, and those of its fetched submodules.
fn unfetched_in(checkout: &Path) -> Vec<Unfetched> {
    let text = fs::read(checkout.join(".gitmodules")).unwrap_or_default();
    let mut found = Vec::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once_str("=")) {
        let path = PathBuf::from(os(&value.trim_ascii().replace("\"", "")));
        let folder = resolved(&checkout.join(&path));
        if key.trim_ascii() != b"path" || !folder.starts_with(checkout) || folder == checkout {
            continue;
        }
        match entries(&folder).iter().all(|it| it.ends_with(".git")) {
            true => found.push(Unfetched {
                checkout: checkout.into(),
                path,
            }),
            false => found.extend(unfetched_in(&folder)),
        }
    }
    found
}

/// A build folder may lie outside the checkout, so the sources' folders are searched too.
fn unfetched_around(failure: &Failure) -> Vec<Unfetched> {
    let sources = failure.line.into_iter().flat_map(|line| line.sources());
    let starts = Vec::from_iter(
        sources
            .map(|it| resolved(&it.path))
            .chain([resolved(failure.folder)]),
    );
    let mut folders = starts.iter().flat_map(|it| it.ancestors());
    let checkout = folders.find(|it| it.join(".gitmodules").is_file());
    checkout.map(unfetched_in).unwrap_or_default()
}

/// A compile or a link can lack a submodule only if its error is about a missing file.
fn may_lack_files(failure: &Failure) -> bool {
    let problem = failure.problem();
    failure.line.is_none()
        || matches!(
            problem,
            Some(Problem::MissingHeader | Problem::MissingPackage)
        )
}

fn how_to_fetch(submodule: &Unfetched) -> String {
    match submodule.checkout.join(".git").exists() {
        true => format!(
            "run `git submodule update --init --recursive` in {}",
            pasteable(&submodule.checkout)
        ),
        false => "this copy is not a git checkout, so `git submodule update` cannot fetch it; get \
                  the project with `git clone --recursive`"
            .into(),
    }
}

/// Blames a submodule that the error names, or that one of the line's header folders leads into.
pub fn not_fetched(failure: &Failure) -> Option<Finding> {
    if !may_lack_files(failure) {
        return None;
    }
    let words = Vec::from_iter(failure.error.split(|it: char| " /:'\"`,()".contains(it)));
    let is_needed = |submodule: &Unfetched| {
        let folder = submodule.checkout.join(&submodule.path);
        let leads_into_it = |named: &Path| {
            let whole = failure.folder.join(named);
            whole.ancestors().any(|it| resolved(it) == folder)
        };
        words
            .iter()
            .any(|it| submodule.path.file_name().is_some_and(|name| name == *it))
            || failure.include_folders().any(leads_into_it)
    };
    let needed = Vec::from_iter(unfetched_around(failure).into_iter().filter(is_needed));
    let fetch = how_to_fetch(needed.first()?);
    let names = list(needed.iter().map(|it| shown(&it.path)));
    let help = format!("the submodule {names} was not fetched; {fetch}");
    Some(failure.error(Kind::MissingSubmodule).help(help))
}

/// Returns an addition to another help line, for a submodule that nothing ties to the failure.
pub fn hint(failure: &Failure) -> String {
    let unfetched = may_lack_files(failure).then(|| unfetched_around(failure));
    let Some(first) = unfetched.iter().flatten().next() else {
        return String::new();
    };
    let (name, fetch) = (shown(&first.path), how_to_fetch(first));
    format!("; if the build needs the empty submodule {name}, {fetch}")
}
