//! Finds files that a link line has left out, misnamed, or named in the wrong place.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mangling::readable;
use super::missing::Missing;
use crate::args::is_binary_name;
use crate::binary::{Binary, MappedFiles};
use crate::diagnostic::{Finding, Kind};
use crate::paths::{FileId, entries, folder_of, same_file};
use crate::text::{file_name, joined, os, pasteable, shown};

/// This limit keeps a failed link in a huge folder quick.
const MOST_FILES: usize = 2000;

/// Maps each missing symbol to the objects and libraries that define it and that the link did not
/// use.
pub struct UnusedFiles(FxHashMap<Vec<u8>, Vec<PathBuf>>);

impl UnusedFiles {
    pub fn in_folders<'a>(
        folders: impl Iterator<Item = &'a Path>,
        used: impl Iterator<Item = &'a Path>,
        missing: &[Missing],
    ) -> Self {
        let mut seen: FxHashSet<_> = used.map(FileId::of).collect();
        let folders = Vec::from_iter(folders.filter(|folder| seen.insert(FileId::of(folder))));
        let files = folders.into_iter().flat_map(entries);
        let files = files.filter(|path| is_binary_name(path) && seen.insert(FileId::of(path)));
        let mut definers = FxHashMap::<_, Vec<_>>::default();
        for path in files.take(MOST_FILES) {
            let mapped = MappedFiles::default();
            // Test frameworks' archives define `main`, and an object with it is another program's.
            let mut names = FxHashSet::from_iter(missing.iter().map(|one| one.name));
            names.remove(&b"main"[..]);
            match mapped.open(&path) {
                Ok(Binary::Object(object)) if object.exports().all(|name| name != b"main") => {
                    let exports = FxHashSet::from_iter(object.exports());
                    names.retain(|name| exports.contains(name));
                }
                Ok(Binary::Archive(archive)) => names.retain(|it| archive.definer(it).is_some()),
                Ok(Binary::Linked(file)) if !file.is_program => names.retain(|it| file.defines(it)),
                _ => continue,
            }
            let path = path.strip_prefix(".").unwrap_or(&path);
            for name in names {
                definers.entry(name.to_vec()).or_default().push(path.into());
            }
        }
        UnusedFiles(definers)
    }

    pub fn explain(&self, missing: &Missing) -> Option<Finding> {
        let (first, others) = self.0.get(missing.name)?.split_first()?;
        let also = |path| format!("also defined in {}", shown(path));
        let finding = forgotten(missing, &shown(first), &words_that_link(first));
        Some(finding.evidence(others.iter().take(3).map(also)))
    }
}

/// Returns the words that add `path` to a link. A shared library gets `-L` and `-l`, because the
/// loader may look for one that was linked by its path under that very path.
fn words_that_link(path: &Path) -> String {
    let file = file_name(path);
    let option = match file
        .strip_prefix(b"lib")
        .and_then(|rest| rest.strip_suffix(b".so"))
    {
        Some(name) => joined("-l", os(name)),
        None if file.contains_str(".so") => joined("-l:", os(file)),
        None => return pasteable(path),
    };
    let folder = pasteable(joined("-L", folder_of(path)));
    format!("{folder} {}", pasteable(option))
}

pub fn forgotten(missing: &Missing, definer: &str, words: &str) -> Finding {
    let rest = format!("which {definer} defines, but that is not linked");
    missing
        .error(Kind::ForgottenInput, rest)
        .help(format!("add {words} at the end of the link line"))
}

pub fn too_early(symbol: &[u8], library: &Path) -> Finding {
    let message = format!(
        "{} defines `{}`, but stands before the code that needs it",
        shown(library),
        readable(symbol)
    );
    Finding::error(Kind::LibraryOrder, message)
        .help("move it after the objects, or let cudald do so with CUDALD_ORDER=auto")
}

/// Explains a `-lNAME` that was not found in `folders`, if a file with a similar name is there.
pub fn misnamed_library(name: &OsStr, folders: &[PathBuf]) -> Option<Finding> {
    let bare = name.as_bytes();
    let bare = bare.strip_prefix(b"lib").unwrap_or(bare);
    let bare = bare
        .strip_suffix(b".so")
        .or(bare.strip_suffix(b".a"))
        .unwrap_or(bare);
    let is_meant = |path: &PathBuf| {
        let file = file_name(path);
        let after = |prefix: &[u8]| file.strip_prefix(prefix)?.strip_prefix(bare);
        [after(b""), after(b"lib")]
            .into_iter()
            .flatten()
            .any(|rest| rest == b".a" || rest == b".so" || rest.starts_with(b".so."))
    };
    let usual_names = [".so", ".a"].map(|end| joined(joined("lib", name), end));
    let is_the_usual_name = |path: &PathBuf| usual_names.iter().any(|it| path.ends_with(it));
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
    if is_the_usual_name(&path) {
        let message = format!("-l{name} does not look in the current folder, where {file} is");
        return Some(Finding::error(Kind::LibraryFileName, message).help("add -L. to the line"));
    }
    let message = format!("-l{name} looks for lib{name}.so or lib{name}.a, but the file is {file}");
    let folder = if is_skipped(&path) { "-L. " } else { "" };
    let option = pasteable(joined("-l:", os(file_name(&path))));
    let help = format!("write {folder}{option} in its place");
    Some(Finding::error(Kind::LibraryFileName, message).help(help))
}
