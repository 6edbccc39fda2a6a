//! Finds the files that an argument of `check` stands for: the file itself, or those in a folder, a
//! wheel or an installed package.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::binary;
use crate::diagnostic::{Finding, Kind};
use crate::error::{IoContext, Result};
use crate::paths::{FileId, resolved};
use crate::python::{Environment, Package, Packages};
use crate::text::shown;
use crate::verify::file::{FileKind, Report};

pub fn is_wheel(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "whl") && !path.is_dir()
}

/// Returns the programs, shared libraries and wheels under `folder`, each once. Symlinks to other
/// folders are not followed.
pub fn files_in(folder: &Path) -> Vec<Result<PathBuf>> {
    let mut seen = FxHashSet::default();
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                let cause = error.into_io_error();
                files.extend(cause.map(|cause| Err(cause).cannot("read", path)));
                continue;
            }
        };
        // A file of separate debug information has the header of its program, and no code.
        if !path.is_file() || path.extension().is_some_and(|end| end == "debug") {
            continue;
        }
        match is_to_be_checked(&path) {
            Ok(true) if seen.insert(FileId::of(&path)) => files.push(Ok(path)),
            Ok(_) => {}
            Err(error) => files.push(Err(error).cannot("read", path)),
        }
    }
    files
}

/// Whether `word` is no file, and is spelled like the name of a Python package.
pub fn may_name_a_package(word: &Path) -> bool {
    let is_of_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let name = word.to_str().filter(|name| !name.is_empty());
    name.is_some_and(|name| name.chars().all(is_of_name)) && word.symlink_metadata().is_err()
}

/// Returns the programs and libraries of a package, which is named as for pip or as for `import`.
/// `python` is the setting.
pub fn files_of_package(word: &Path, python: Option<&Path>) -> Option<Vec<Result<PathBuf>>> {
    let name = word.to_str().filter(|_| may_name_a_package(word))?;
    let packages = Packages::of(Environment::asked(python)?.clone());
    let installed = packages.named(name).map(Package::files);
    let mut files = installed.clone().unwrap_or_default();
    files.retain(|file| is_to_be_checked(file).unwrap_or(false) && !is_wheel(file));
    // An editable install lists none of its files.
    let folder = packages.environment.packages(name).next();
    match folder.filter(|_| files.is_empty()) {
        Some(folder) => Some(files_in(&folder)),
        None => installed.map(|_| files.into_iter().map(Ok).collect()),
    }
}

fn is_to_be_checked(path: &Path) -> std::io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    Ok(is_wheel(path) || binary::starts_like_linked(&start))
}

/// Drops the errors of libraries that another checked file loads. A bundled library often finds its
/// own libraries and symbols only through that file, whose report tells whether it does.
pub fn excuse_bundled_libraries(reports: &mut [Report]) {
    let is_among = |files: &FxHashSet<FileId>, report: &Report| {
        report.kind == FileKind::Library
            && FileId::of(Path::new(&report.path)).is_some_and(|file| files.contains(&file))
    };
    // Libraries that only need one another must not excuse one another.
    let needed = loaded_by(reports.iter());
    let judged = loaded_by(reports.iter().filter(|report| !is_among(&needed, report)));
    for report in reports.iter_mut().filter(|one| is_among(&judged, one)) {
        let is_about_gpu = |kind| matches!(kind, Kind::NoCodeForGpu | Kind::DriverTooOld);
        report
            .findings
            .retain(|finding| !finding.is_error() || is_about_gpu(finding.kind));
    }
}

fn loaded_by<'a>(reports: impl Iterator<Item = &'a Report>) -> FxHashSet<FileId> {
    reports
        .flat_map(|report| report.dependencies.iter().flatten())
        .filter(|dependency| !dependency.is_already_loaded())
        .filter_map(|dependency| FileId::of(Path::new(dependency.path.as_ref()?)))
        .collect()
}

/// Reports the libraries that a wheel's file, unpacked under `prefix`, finds only on this machine.
pub fn ties_to_this_machine(report: &Report, prefix: &Path) -> Option<Finding> {
    let mut outside = Vec::new();
    for dependency in report.dependencies.iter().flatten() {
        let is_by_run_path = matches!(dependency.found_by, Some("RPATH" | "RUNPATH"));
        if let Some(path) = &dependency.path
            && dependency.needed_by == report.path
            && is_by_run_path
            && !Path::new(path).starts_with(prefix)
        {
            let path = shown(resolved(Path::new(path)));
            outside.push(format!("{} => {path}", dependency.name));
        }
    }
    if outside.is_empty() {
        return None;
    }
    let message = format!(
        "{} loads through a run path that other machines will lack",
        report.path
    );
    let finding = Finding::warning(Kind::BuildMachinePath, message).evidence(outside);
    Some(finding.help("build the wheel with CUDALD_WHEEL=1"))
}

/// Rewrites each text of the report that may hold a path.
pub fn rename(report: &mut Report, renamed: impl Fn(&str) -> String) {
    let mut texts = vec![&mut report.path];
    for dependency in report.dependencies.iter_mut().flatten() {
        texts.push(&mut dependency.needed_by);
        texts.extend(&mut dependency.path);
    }
    for finding in &mut report.findings {
        texts.extend([&mut finding.message, &mut finding.help]);
        texts.extend(&mut finding.evidence);
    }
    for text in texts {
        *text = renamed(text);
    }
}
