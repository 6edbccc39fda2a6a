//! An `#include` that only Windows finds: it has backslashes, or the wrong letter case. A header of
//! that very name leads to the file that is meant.

use std::path::{Path, PathBuf};

use crate::args::Role;
use crate::inspect::messages::{Fault, Message};
use crate::mend::*;
use crate::paths::{entries, folder_of};
use crate::plan::dependencies::{from_anywhere, with_relative_names};
use crate::text::file_name;

pub struct WindowsIncludes;

/// The headers lie this deep in their folder, so that a name can start with as many `../`.
const DEPTH: usize = 6;

/// Returns how `name` is spelled under `folder`, if just one file differs from it only in case.
fn spelling(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut found = PathBuf::new();
    for part in name.split('/').filter(|part| !part.is_empty()) {
        let here = folder.join(&found);
        if here.join(part).exists() {
            found.push(part);
            continue;
        }
        let mut alike = entries(&here);
        alike.retain(|entry| file_name(entry).eq_ignore_ascii_case(part.as_bytes()));
        let [only] = &alike[..] else { return None };
        found.push(only.file_name()?);
    }
    folder.join(&found).is_file().then_some(found)
}

fn in_the_toolkit(case: &Case, name: &str) -> Option<PathBuf> {
    let folders = case.setup.toolkit?.host_include_dirs();
    let slashed = name.replace('\\', "/");
    folders.into_iter().find_map(|it| spelling(&it, &slashed))
}

/// Returns what is to follow `#include` in place of `name`.
fn meant(case: &Case, error: &Message, name: &str) -> Option<String> {
    let (line, slashed) = (case.setup.line, name.replace('\\', "/"));
    let beside = error.place.iter().map(|(file, _)| folder_of(file).into());
    let named = line
        .with_role(Role::IncludeDir)
        .chain(line.with_role(Role::SystemIncludeDir));
    let mut own = beside.chain(named.map(|arg| PathBuf::from(&arg.value)));
    let respelled = |folder: PathBuf| {
        let found = spelling(&folder, &slashed).filter(|it| it.as_os_str() != name)?;
        Some(from_anywhere(&folder.join(found)))
    };
    if let Some(file) = own.find_map(respelled) {
        return Some(format!("\"{}\"", file.to_str()?));
    }
    let found = in_the_toolkit(case, name).or_else(|| spelling("/usr/include".as_ref(), &slashed));
    let found = found.as_deref().map_or(Some(&*slashed), Path::to_str)?;
    (found != name).then(|| format!("<{found}>"))
}

fn stays_in_the_folder(name: &str) -> bool {
    let rest = name.trim_start_matches("../");
    !name.starts_with('/') && !rest.contains("../") && name.len() - rest.len() <= DEPTH * 3
}

about!(
    WindowsIncludes,
    About {
        name: "windows-includes",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "An `#include` has backslashes or the wrong letter case, so only Windows finds its \
            file. cudald leads it to the one file that Windows would find.",
        example: "#include \"..\\Inc\\Sizes.h\"",
        port: "spell the name as the file is spelled, with forward slashes",
    }
);

impl SourceMend for WindowsIncludes {
    /// A subject has the name as written and, on a second line, what is meant.
    fn in_errors(&self, case: &Case) -> Found {
        let found = case.errors().find_map(|error| match &error.fault {
            Fault::MissingHeader(name) if stays_in_the_folder(name) => {
                Some(format!("{name}\n{}", meant(case, error, name)?))
            }
            _ => None,
        });
        Found::from_iter(found)
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let inside = "in/".repeat(DEPTH);
        let headers = subjects.iter().filter_map(|it| it.split_once('\n'));
        let files = headers.map(|(name, meant)| {
            (
                format!("{inside}{name}"),
                format!("#include {meant}\n").into(),
            )
        });
        let folder = fix.supply(self.name(), files).join(&inside);
        fix.add([crate::text::joined("-I", folder)]);
    }

    fn port(&self, subject: &str) -> String {
        let (written, meant) = subject.split_once('\n').unwrap_or_default();
        let here = std::env::current_dir().unwrap_or_default();
        let meant = with_relative_names(meant.as_bytes(), &here);
        format!("{written} is spelled {}", String::from_utf8_lossy(&meant))
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["an #include as only Windows finds it".into()]
    }
}
