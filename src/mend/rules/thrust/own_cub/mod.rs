//! A project's own copy of CUB beside NVIDIA's Thrust, which is built on its own CUB.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::args::Role;
use crate::mend::supplied::File;
use crate::mend::*;
use crate::toolkit::old_thrust::OldThrust;

pub struct OwnCub;

about!(
    OwnCub,
    About {
        name: "own-cub",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The project has its own copy of CUB, and since CUDA 11 Thrust refuses any CUB but \
            the one that it came with. cudald gives Thrust a private copy of that CUB under \
            other names. The project's code keeps its own copy, with its changes and its way of \
            adding up values.",
        example: "#include \"../cub-1.8.0/cub/cub.cuh\"\n#include <thrust/sort.h>",
        port: "delete the project's copy, and include <cub/cub.cuh>",
    }
);

/// Whether a folder is a copy of CUB that has no Thrust beside it. Thrust 1.9 has a private CUB, which
/// does not count.
fn is_a_copy(folder: &Path) -> bool {
    folder.join("util_namespace.cuh").exists()
        && !folder.join("../thrust/version.h").exists()
        && !folder.iter().any(|it| it == "supplied")
        && !folder
            .ancestors()
            .any(|it| it.ends_with("system/cuda/detail"))
}

fn is_in_a_copy(header: &Path) -> bool {
    header.extension() == Some("cuh".as_ref()) && header.ancestors().skip(1).any(is_a_copy)
}

/// The folder `thrust` of the release that the source gets.
fn nvidias_thrust(setup: Setup, release: Option<OldThrust>) -> Option<PathBuf> {
    match release {
        Some(release) => Some(release.folder()?.join("thrust")),
        None => setup.toolkit?.header("thrust"),
    }
}

/// Whether a source reads a copy of CUB, and a Thrust that the project has not brought along.
fn meets_thrust(case: &Case, text: &Text) -> bool {
    let folder = nvidias_thrust(case.setup, case.tried.choices().thrust);
    let folder = folder.and_then(|it| it.canonicalize().ok());
    let is_nvidias = |header: &Path| {
        header.iter().any(|it| it == "thrust")
            && (header.canonicalize().ok().zip(folder.as_ref()))
                .is_some_and(|(it, folder)| it.starts_with(folder))
    };
    text.files().any(is_in_a_copy) && text.files().any(is_nvidias)
}

/// Gives CUB's namespace, folder and macros other names.
fn renamed(text: &str) -> String {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let mut new = String::with_capacity(text.len());
    for piece in text.split_inclusive(|it| !is_in_word(it)) {
        let word = piece
            .trim_end_matches(|it| !is_in_word(it))
            .trim_start_matches('_');
        if word == "cub"
            || word.starts_with("CUB_")
            || ["CubDebug", "CubLog"].iter().any(|it| word.starts_with(it))
        {
            new.push_str("cudald_");
        }
        new.push_str(piece);
    }
    new
}

/// Returns all files of Thrust and of the CUB beside it, with CUB's names changed.
fn private_copy(thrust: &Path) -> Vec<File> {
    let top = crate::paths::folder_of(thrust);
    let walk = |name| {
        WalkDir::new(top.join(name))
            .follow_links(true)
            .sort_by_file_name()
    };
    let copy = |path: PathBuf| {
        let (name, bytes) = (
            path.strip_prefix(top).ok()?.to_str()?,
            fs::read(&path).ok()?,
        );
        Some((
            renamed(name),
            renamed(&String::from_utf8_lossy(&bytes)).into(),
        ))
    };
    let entries = ["thrust", "cub"].into_iter().flat_map(walk).flatten();
    entries
        .filter_map(|entry| copy(entry.into_path()))
        .collect()
}

impl SourceMend for OwnCub {
    /// An older Thrust would stand before the project's folders, and its CUB would hide the copy.
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        let line = case.setup.line;
        let mut folders = line
            .with_role(Role::IncludeDir)
            .chain(line.with_role(Role::SystemIncludeDir));
        only_if(
            case.choices().thrust.is_some()
                && (folders.any(|it| is_a_copy(&Path::new(&it.value).join("cub")))
                    || text.files().any(is_in_a_copy)),
        )
    }

    fn in_errors(&self, case: &Case) -> Found {
        let is_about_them =
            |file: &Path| is_in_a_copy(file) || file.iter().any(|it| it == "thrust" || it == "cub");
        let mut files = case.errors().filter_map(|it| it.place.as_ref());
        match files.any(|(file, _)| is_about_them(file)) && meets_thrust(case, &case.text()) {
            true => only_if(true),
            false if case.choices().thrust.is_some() => self.in_text(case, &case.text()),
            false => Found::new(),
        }
    }

    fn choose(&self, _: &Subjects, choices: &mut Choices) {
        choices.has_own_cub = true;
    }

    /// The copy takes the place of an older release's folder. Releases after 1.x also need their
    /// libcu++, which the project's folders then precede.
    fn fix(&self, _: &Subjects, setup: Setup, fix: &mut Fix) {
        let release = fix.choices.thrust;
        let Some(thrust) = nvidias_thrust(setup, release) else {
            return;
        };
        if let Some(folder) = release.and_then(OldThrust::folder) {
            fix.first_folders.retain(|it| *it != folder);
            fix.add([crate::text::joined("-I", folder)]);
        }
        fix.put_first(self.name(), private_copy(&thrust));
        fix.add(["-Dcudald_CUB_IGNORE_DEPRECATED_CPP_DIALECT"]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["the project's own CUB (Thrust gets a private one)".into()]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_cubs_own_names_change() {
        assert_eq!(
            super::renamed(
                "#include <cub/cub.cuh>\ncub::Sum(CUB_MAX, _CubLog, cuda_cub, cube, THRUST_CUB_X)"
            ),
            "#include <cudald_cub/cudald_cub.cuh>\ncudald_cub::Sum(cudald_CUB_MAX, cudald__CubLog, cuda_cub, cube, THRUST_CUB_X)"
        );
    }
}
