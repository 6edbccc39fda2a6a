//! Files that the line forgot, misnamed, or named in the wrong place.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Missing;
use super::mangling::readable;
use crate::args::is_binary_name;
use crate::binary::{self, Binary};
use crate::diagnostic::{Finding, Kind};
use crate::paths::{FileId, entries, folder_of, same_file};
use crate::text::{contains, file_name, joined, os, pasteable, shown};

/// Keeps a failed link in a huge folder quick.
const MOST_FILES: usize = 2000;

/// The objects and libraries in some folders that a link did not use.
pub struct Neighbours(Vec<(PathBuf, Binary<'static>)>);

impl Neighbours {
    pub fn in_folders<'a>(
        folders: impl Iterator<Item = &'a Path>,
        used: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let mut seen: rustc_hash::FxHashSet<_> = used.map(FileId::of).collect();
        let folders: Vec<_> = folders
            .filter(|folder| seen.insert(FileId::of(folder)))
            .collect();
        let files = folders
            .into_iter()
            .flat_map(entries)
            .filter(|path| is_binary_name(path) && seen.insert(FileId::of(path)));
        Neighbours(
            files
                .take(MOST_FILES)
                .filter_map(|path| {
                    Some((
                        path.strip_prefix(".").unwrap_or(&path).to_owned(),
                        binary::open(&path).ok()?,
                    ))
                })
                .collect(),
        )
    }

    pub fn explain(&self, missing: &Missing) -> Option<Finding> {
        let defines = |binary: &Binary| match binary {
            Binary::Object(object) => {
                let has = |name: &[u8]| {
                    object
                        .global_symbols()
                        .any(|symbol| symbol.is_defined && symbol.name == name)
                };
                // An object with `main` belongs to another program.
                has(missing.name) && !has(b"main")
            }
            Binary::Archive(archive) => archive.definer(missing.name).is_some(),
            Binary::Linked(library) => !library.is_program && library.defines(missing.name),
        };
        // Test frameworks' archives define `main`.
        let definers: Vec<_> = self
            .0
            .iter()
            .filter(|(_, binary)| missing.name != b"main" && defines(binary))
            .map(|(path, _)| path)
            .collect();
        let others = definers
            .iter()
            .skip(1)
            .take(3)
            .map(|path| format!("also defined in {}", shown(path)));
        Some(
            forgotten(
                missing,
                &shown(definers.first()?),
                &words_that_link(definers[0]),
            )
            .evidence(others),
        )
    }
}

/// A shared library that is linked by its path may be looked for under that very path at run time.
fn words_that_link(path: &Path) -> String {
    let file = file_name(path);
    let option = match file
        .strip_prefix(b"lib")
        .and_then(|rest| rest.strip_suffix(b".so"))
    {
        Some(name) => joined("-l", os(name)),
        None if contains(file, ".so") => joined("-l:", os(file)),
        None => return pasteable(path),
    };
    format!(
        "{} {}",
        pasteable(joined("-L", folder_of(path))),
        pasteable(option)
    )
}

pub fn forgotten(missing: &Missing, definer: &str, words: &str) -> Finding {
    let message = format!(
        "{} needs `{}`, which {definer} defines, but that is not linked",
        missing.by,
        readable(missing.name)
    );
    Finding::error(Kind::ForgottenInput, message)
        .help(format!("add {words} at the end of the link line"))
}

pub fn too_early(missing: &Missing, library: &Path) -> Finding {
    let message = format!(
        "{} defines `{}`, but stands before the code that needs it",
        shown(library),
        readable(missing.name)
    );
    Finding::error(Kind::LibraryOrder, message)
        .help("move it after the objects, or let cudald do so with CUDALD_ORDER=auto")
}

/// For a `-lNAME` that was not found in `folders`: a file that it was probably meant to find.
pub fn misnamed_library(name: &OsStr, folders: &[PathBuf]) -> Option<Finding> {
    let bare = name
        .as_bytes()
        .strip_prefix(b"lib")
        .unwrap_or(name.as_bytes());
    let bare = [".so", ".a"]
        .iter()
        .find_map(|extension| bare.strip_suffix(extension.as_bytes()))
        .unwrap_or(bare);
    let is_meant = |path: &PathBuf| {
        let file = file_name(path);
        let after = |prefix: &[u8]| file.strip_prefix(prefix)?.strip_prefix(bare);
        [after(b""), after(b"lib")]
            .into_iter()
            .flatten()
            .any(|rest| rest == b".a" || rest == b".so" || rest.starts_with(b".so."))
    };
    let is_the_usual_name = |path: &PathBuf| {
        [".so", ".a"]
            .iter()
            .any(|end| file_name(path) == [b"lib", name.as_bytes(), end.as_bytes()].concat())
    };
    let here = Path::new(".");
    let is_here_searched = folders.iter().any(|folder| same_file(folder, here));
    let is_skipped = |path: &PathBuf| !is_here_searched && folder_of(path) == here;
    let path = folders
        .iter()
        .flat_map(|folder| entries(folder))
        .chain(entries(here))
        .find(|path| {
            is_meant(path) && (is_skipped(path) || !is_the_usual_name(path)) && path.is_file()
        })?;
    let (name, file) = (shown(name), shown(&path));
    let (message, help) = if is_the_usual_name(&path) {
        (
            format!("-l{name} does not look in the current folder, where {file} is"),
            "add -L. to the line".to_owned(),
        )
    } else {
        let folder = if is_skipped(&path) { "-L. " } else { "" };
        (
            format!("-l{name} looks for lib{name}.so or lib{name}.a, but the file is {file}"),
            format!(
                "write {folder}{} in its place",
                pasteable(joined("-l:", os(file_name(&path))))
            ),
        )
    };
    Some(Finding::error(Kind::LibraryFileName, message).help(help))
}
