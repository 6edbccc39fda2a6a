//! Corrects the files that CMake has generated in a build folder.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::{DirEntry, WalkDir};

use super::project::IF_STALE;
use crate::diagnostic::build_log::{self, Topic};
use crate::error::{IoContext, Result};
use crate::host::find_real;
use crate::inspect::project::MOST_FILES;
use crate::paths::folder_of;
use crate::store;
use crate::text::{file_name, os, shell_quoted};
use crate::toolkit::Toolkit;
use crate::whole_build::SHIMS;

/// These bytes end a path in a CMake script or a .pc file.
const ENDS: &[u8] = b" \t\r\n\"';,)>\\";

/// Applies `edit` to each file of the build folder that passes `is_wanted`.
fn edit_files(
    build: &Path,
    is_wanted: fn(&Path) -> bool,
    edit: impl Fn(&Path, &[u8]) -> Vec<u8>,
) -> Result<()> {
    // A target's folder holds only objects and rules, and a nested build folder has its own step.
    let is_own = |it: &DirEntry| {
        let is_nested =
            it.depth() > 0 && it.file_type().is_dir() && it.path().join("CMakeCache.txt").exists();
        !is_nested && !file_name(it.path()).ends_with(b".dir")
    };
    let entries = WalkDir::new(build)
        .into_iter()
        .filter_entry(is_own)
        .flatten()
        .take(MOST_FILES);
    for entry in entries.filter(|it| it.file_type().is_file() && is_wanted(it.path())) {
        let file = entry.path();
        let old = fs::read(file).unwrap_or_default();
        let new = edit(file, &old);
        if new != old {
            // A newer file could make CMake configure again.
            let written = fs::metadata(file).and_then(|it| it.modified());
            store::write(file, &new)?;
            written
                .and_then(|time| File::open(file)?.set_modified(time))
                .cannot("write", file)?;
        }
    }
    Ok(())
}

/// Puts `cudald run` in front of the command by which make or Ninja has CMake configure again. The
/// project then keeps its mends in a build without `cudald run` too.
pub fn regenerate_through_cudald(build: &Path, view: &Path) -> Result<()> {
    let [home, cudald] =
        [view, &view.join(SHIMS).join("cudald")].map(|it| shell_quoted(it.as_os_str()));
    let words = [
        b"env CUDA_HOME=",
        home.as_bytes(),
        b" ",
        cudald.as_bytes(),
        b" run ",
    ];
    let prefix = words.concat().replace("$", "$$");
    let with_prefix = |line: &[u8]| {
        let start = if line.contains_str(IF_STALE) {
            line.find("$(CMAKE_COMMAND) ")
        } else if line.contains_str("--regenerate-during-build") {
            line.strip_prefix(b"  command = ")
                .map(|rest| line.len() - rest.len())
        } else {
            None
        };
        match start.filter(|_| !line.contains_str(&prefix)) {
            Some(at) => [&line[..at], &prefix, &line[at..]].concat(),
            None => line.into(),
        }
    };
    let has_rules =
        |file: &Path| matches!(file_name(file), b"Makefile" | b"Makefile2" | b"rules.ninja");
    edit_files(build, has_rules, |_, text| {
        text.lines_with_terminator().flat_map(with_prefix).collect()
    })
}

/// Puts the toolkit's own paths into the package files that the project will install. CMake finds CUDA
/// in the view, which belongs to one user, so a package that named the view would fail for others.
pub fn name_the_toolkit(build: &Path, view: &Path) -> Result<()> {
    let Some(toolkit) = Toolkit::at(view) else {
        return Ok(());
    };
    edit_files(build, is_for_other_projects, |file, text| {
        let new = without_view(text, view, &toolkit);
        if new.contains_str(view.as_os_str().as_bytes()) {
            build_log::record(Topic::MadeFile, &file.to_string_lossy());
        }
        new
    })
}

fn is_for_other_projects(file: &Path) -> bool {
    let name = file_name(file).to_ascii_lowercase();
    let is_exported = file.ancestors().any(|it| it.ends_with("CMakeFiles/Export"));
    is_exported
        || name.ends_with(b".pc")
        || name.ends_with(b"config.cmake") && !name.starts_with(b"cpack")
}

fn without_view(text: &[u8], view: &Path, toolkit: &Toolkit) -> Vec<u8> {
    let prefix = view.as_os_str().as_bytes();
    let mut pieces = text.split_str(prefix);
    let mut new = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (inside, rest) = piece.split_at(piece.find_byteset(ENDS).unwrap_or(piece.len()));
        let path = PathBuf::from(os(&[prefix, inside].concat()));
        new.extend(
            real_path(&path, view, toolkit)
                .unwrap_or(path)
                .as_os_str()
                .as_bytes(),
        );
        new.extend(rest);
    }
    new
}

/// Returns `None` for a file that only the view has, such as a stand-in for a retired library.
fn real_path(path: &Path, view: &Path, toolkit: &Toolkit) -> Option<PathBuf> {
    let inside = path.strip_prefix(view).ok()?;
    if inside.starts_with(SHIMS) {
        return find_real(path.file_name()?).ok();
    }
    let resolved = fs::canonicalize(path).ok()?;
    let is = |part: &str| crate::paths::same_file(path, &view.join(part));
    let real = if is("") {
        toolkit.root.clone()
    } else if is("bin/nvcc") {
        toolkit.nvcc.clone()
    } else if is("bin") {
        folder_of(&toolkit.nvcc).into()
    } else if is("include") {
        toolkit.include_dirs[0].clone()
    } else if is("lib64") {
        toolkit.library_dirs.first()?.clone()
    } else {
        // libcudart.so outlives an update of the toolkit, and libcudart.so.12.9.79 does not.
        let unversioned = resolved.with_file_name(path.file_name()?);
        if unversioned.exists() {
            unversioned
        } else {
            resolved
        }
    };
    let is_cudalds = real.starts_with(crate::paths::resolved(view))
        || store::names_headers(real.as_os_str().as_bytes());
    (!is_cudalds).then_some(real)
}
