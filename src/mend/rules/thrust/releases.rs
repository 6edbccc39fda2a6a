//! Decides which release of Thrust and CUB a source was written for, and whether it can have that release.

use crate::args::Language;
use crate::config::Thrust;
use crate::mend::*;
use crate::toolkit::Toolkit;
use crate::toolkit::old_thrust::OldThrust;
use crate::toolkit::removed::Removed;

/// With these options, Thrust's types have the same names for nvcc and for the host compiler.
pub const WITHOUT_NAMESPACE: [&str; 2] = [
    "-DTHRUST_DISABLE_ABI_NAMESPACE",
    "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR",
];

pub fn is_theirs(header: &str) -> bool {
    header.starts_with("thrust/") || header.starts_with("cub/")
}

/// torch's own code is built with the toolkit's Thrust, and a project that brings Thrust keeps it.
fn may_change(text: &Text) -> bool {
    let is_nvidias = |folder: &std::path::Path| {
        folder.join("nv/target").exists()
            || folder.iter().any(|it| it == "supplied" || it == "parts")
    };
    let mut thrusts = text
        .includes()
        .iter()
        .filter(|(header, _)| header.starts_with("thrust/"));
    thrusts.all(|(_, folder)| is_nvidias(folder))
        && !text.own_files().any(|file| file.iter().any(|it| it == "ATen" || it == "c10"))
        // The preprocessor may have stopped before it got to torch's headers.
        && !text.mentions(&["<torch/", "\"torch/", "<ATen/", "\"ATen/", "<THC/"])
}

/// Whether the toolkit has a later release, and the settings let cudald replace it.
pub fn is_replaceable(case: &Case, release: OldThrust) -> bool {
    let version = case.setup.toolkit.and_then(Toolkit::version);
    case.setup.policy.settings.thrust != Thrust::Toolkit
        && case.language() != Language::C
        && version.is_some_and(|it| release.is_older_than(it))
}

/// Whether the source may have this release, once it is installed.
pub fn would_serve(case: &Case, release: OldThrust) -> bool {
    is_replaceable(case, release) && may_change(&case.text())
}

/// The release that the setting names.
pub fn forced(case: &Case) -> Option<OldThrust> {
    match case.setup.policy.settings.thrust {
        Thrust::Auto | Thrust::Toolkit => None,
        Thrust::One => Some(OldThrust::V1),
        Thrust::TwoSeven => Some(OldThrust::V2_7),
        Thrust::TwoEight => Some(OldThrust::V2_8),
    }
}

/// The release that all sources of the project get. CUDA 12.9 still has every name of 2.7, so there
/// only a functor that 12.9 would misread calls for it.
pub fn of_project(case: &Case) -> Option<OldThrust> {
    let fits = |release: &OldThrust| *release == OldThrust::V1 || case.setup.version() >= 13;
    forced(case).or_else(|| case.age().thrust().filter(fits))
}

/// The newest release that has a removed name, as the name's row says.
pub fn with_name(row: &Removed) -> OldThrust {
    match row.since {
        ..=12 => OldThrust::V1,
        _ if row.name.ends_with("ary_function") => OldThrust::V2_7,
        _ => OldThrust::V2_8,
    }
}

/// The rows of the removed names that have stand-ins, if the source uses them and the release that it
/// gets lacks them.
pub fn lacking_names(case: &Case, text: &Text) -> Vec<&'static Removed> {
    let is_used = |row: &&Removed| {
        let &&Removed {
            scope, name, since, ..
        } = row;
        let is_there = since > 11
            && case
                .choices()
                .thrust
                .is_some_and(|it| it == OldThrust::V1 || since >= 13);
        let is_named = match scope {
            "" => text.has(&[name]),
            _ => {
                text.has(&[scope, "::", name])
                    || text.has(&["namespace", scope, ";"]) && case.messages().miss(name)
            }
        };
        !is_there && is_named && !text.has(&["struct", name]) && !text.has(&["class", name])
    };
    case.setup.removed("thrust").filter(is_used).collect()
}

/// Whether an error is about one of the names that `lacking_names` gives.
pub fn misses_a_name(case: &Case) -> bool {
    let words = case.errors().flat_map(Case::words_about);
    let candidates = Subjects::from_iter(words.filter(|word| case.setup.has_lost(word, "thrust")));
    !candidates.is_empty()
        && case.text().uses_thrust()
        && lacking_names(case, &case.text())
            .iter()
            .any(|row| candidates.contains(row.name))
}
