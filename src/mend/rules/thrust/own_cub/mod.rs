//! A project's own old CUB in a source that has no use for Thrust. CUB reads Thrust only to give its
//! iterators Thrust's tags, and since CUDA 11 Thrust refuses any CUB but its own. So Thrust is
//! hidden, and the project keeps its copy, with whatever it has changed there.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use crate::mend::fix::file;
use crate::mend::*;
use crate::toolkit::thrust1;

pub struct OwnCub;

/// Whether a header lies in a copy of CUB that has no Thrust beside it.
pub fn is_in_a_copy(header: &Path) -> bool {
    let is_copy = |folder: &Path| {
        folder.join("util_namespace.cuh").exists()
            && !folder.join("../thrust/version.h").exists()
            && !folder
                .ancestors()
                .nth(2)
                .is_some_and(|it| it.ends_with("supplied"))
    };
    // Thrust 1.9 has a private CUB.
    header.extension() == Some("cuh".as_ref())
        && header.ancestors().skip(1).any(is_copy)
        && !header
            .ancestors()
            .any(|it| it.ends_with("system/cuda/detail"))
}

/// Whether a source reads such a copy, and a Thrust that the project has not brought along.
pub fn meets_thrust(case: &Case) -> bool {
    let is_about_them =
        |file: &Path| is_in_a_copy(file) || file.iter().any(|it| it == "thrust" || it == "cub");
    if !case
        .errors()
        .filter_map(|it| it.place.as_ref())
        .any(|(file, _)| is_about_them(file))
    {
        return false;
    }
    let toolkits = case.setup.toolkit.and_then(|it| it.header("thrust"));
    let folders = toolkits.into_iter().chain(thrust1::folder());
    let folders = Vec::from_iter(folders.filter_map(|it| it.canonicalize().ok()));
    let is_nvidias = |header: &Path| {
        header.iter().any(|it| it == "thrust")
            && header
                .canonicalize()
                .is_ok_and(|it| folders.iter().any(|folder| it.starts_with(folder)))
    };
    let text = case.text();
    text.files().any(is_in_a_copy) && text.files().any(is_nvidias)
}

fn names_thrust(text: &Text) -> bool {
    let others = text.own_files().filter(|it| !is_in_a_copy(it));
    let mut written = others.filter_map(|file| fs::read(file).ok());
    written.any(|it| it.contains_str("<thrust/") || it.contains_str("\"thrust/"))
}

const REFUSAL: &str = "#error cudald: the source uses Thrust itself\n";

impl SourceMend for OwnCub {
    fn name(&self) -> &'static str {
        "own_cub"
    }

    fn in_errors(&self, case: &Case) -> Found {
        only_if(meets_thrust(case) && !names_thrust(&case.text()))
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        case.messages().say(&[REFUSAL.trim()])
    }

    fn is_suspect(&self, _: &Case) -> bool {
        true
    }

    /// Each of Thrust's headers reads its config.h.
    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let files = [
            ("thrust/version.h", ""),
            ("thrust/detail/config.h", REFUSAL),
        ];
        fix.put_first(self.name(), files.map(file));
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["the project's own CUB (the toolkit's Thrust is hidden from it)".into()]
    }
}
