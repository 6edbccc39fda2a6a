//! Mends the options of an old setup.py that today's torch passes on to the compiler and then fails with.

use std::fs;
use std::path::{Path, PathBuf};

use super::installation::{include_folders, includes_torch, torch_of};
use crate::args::{Invocation, Role};
use crate::inspect::messages::{Fault, Message, words};
use crate::mend::*;
use crate::plan::nvcc_options::year_of_standard;
use crate::text::joined;

/// A `-std` that is too old for torch's headers.
pub struct TorchDialect;
/// An `-I` that is relative to setup.py. torch now has ninja compile in another folder.
pub struct RelativeFolders;

/// These words follow `#error C++17` in torch's headers.
const REFUSAL: &str = " or later compatible compiler is required";

/// The value for `-std`, if the line's is older than this torch needs.
fn newer_standard(case: &Case) -> Option<String> {
    let torch = torch_of(case)?;
    let standard = case.setup.line.value(Role::Standard)?.to_str()?;
    let header = fs::read_to_string(torch.join("ATen/ATen.h")).ok()?;
    let needed: u32 = words(header.split_once(REFUSAL)?.0).last()?.parse().ok()?;
    let family = standard.split_once("++")?.0;
    (year_of_standard(standard)? < needed).then(|| format!("{family}++{needed}"))
}

about!(
    TorchDialect,
    About {
        name: "torch-dialect",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "An extension's setup.py asks for a C++ standard that is too old for torch's \
            headers. cudald uses the standard that those headers name.",
        example: "extra_compile_args=['-std=c++14']",
        port: "remove -std from setup.py",
    }
);

impl SourceMend for TorchDialect {
    fn is_hinted(&self, case: &Case) -> bool {
        newer_standard(case).is_some()
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        Found::from_iter(newer_standard(case).filter(|_| includes_torch(text)))
    }

    /// Only some of torch's headers say which standard they need. The others just fail.
    fn in_errors(&self, case: &Case) -> Found {
        let is_other = |error: &Message| !matches!(error.fault, Fault::MissingHeader(_));
        match torch_of(case).is_some() && case.errors().any(is_other) {
            true => self.in_text(case, &case.text()),
            false => Found::new(),
        }
    }

    fn choose(&self, standards: &Subjects, choices: &mut Choices) {
        (choices.standard, choices.is_older_dialect) = (standards.first().cloned(), false);
    }

    fn note(&self, standards: &Subjects) -> Vec<String> {
        let note = |it| format!("a dialect that is too old for torch (now -std={it})");
        standards.iter().map(note).collect()
    }
}

/// The line's include folders that are missing in ninja's folder, as they lie from the folder of
/// the program that started ninja.
fn relative_folders(line: &Invocation) -> Vec<PathBuf> {
    let is_lost = |folder: &&Path| {
        folder.is_relative() && !folder.exists() && Path::new("build.ninja").exists()
    };
    let lost = include_folders(line).filter(is_lost);
    let moved = lost.filter_map(|folder| Some(crate::exec::outer_folder()?.join(folder)));
    moved.filter(|folder| folder.is_dir()).collect()
}

about!(
    RelativeFolders,
    About {
        name: "torch-include-folders",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "An extension's `-I` is relative to setup.py, but torch now lets ninja compile in \
            another folder. cudald adds the folder as it lies from setup.py.",
        example: "extra_compile_args=['-Iinclude']",
        port: "give the folder as an absolute path",
    }
);

impl SourceMend for RelativeFolders {
    fn is_hinted(&self, case: &Case) -> bool {
        torch_of(case).is_some() && !relative_folders(case.setup.line).is_empty()
    }

    fn in_errors(&self, case: &Case) -> Found {
        let missed = torch_of(case).and(case.messages().missing_header());
        only_if(missed.is_some_and(|header| {
            let mut folders = relative_folders(case.setup.line).into_iter();
            folders.any(|folder| folder.join(header).is_file())
        }))
    }

    fn fix(&self, _: &Subjects, setup: Setup, fix: &mut Fix) {
        for folder in relative_folders(setup.line) {
            fix.add([joined("-I", folder)]);
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["an -I that is relative to the project, and not to ninja's folder".into()]
    }
}
