//! Puts the toolkit's own paths into the package files that a project generates and installs.
//!
//! CMake finds CUDA in the view, which belongs to one user and moves with cudald. An installed package
//! that named the view would fail for everyone else.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use crate::diagnostic::build_log::{self, Topic};
use crate::error::{IoContext, Result};
use crate::host::find_real;
use crate::inspect::project::MOST_FILES;
use crate::paths::folder_of;
use crate::shim::SHIMS;
use crate::store;
use crate::text::{file_name, os};
use crate::toolkit::Toolkit;

/// These bytes end a path in a CMake script or a .pc file.
const ENDS: &[u8] = b" \t\r\n\"';,)>\\";

pub fn name_the_toolkit(build: &Path, view: &Path) -> Result<()> {
    let Some(toolkit) = Toolkit::at(view) else {
        return Ok(());
    };
    // The folders of targets hold only objects and rules.
    let entries = WalkDir::new(build)
        .into_iter()
        .filter_entry(|it| !file_name(it.path()).ends_with(b".dir"));
    let files = entries
        .flatten()
        .take(MOST_FILES)
        .filter(|it| it.file_type().is_file());
    for file in files
        .map(|it| it.into_path())
        .filter(|it| is_for_other_projects(it))
    {
        let old = fs::read(&file).unwrap_or_default();
        let new = without_view(&old, view, &toolkit);
        if new != old {
            // A newer file could make CMake configure again.
            let written = fs::metadata(&file).and_then(|it| it.modified());
            store::write(&file, &new)?;
            written
                .and_then(|time| File::open(&file)?.set_modified(time))
                .cannot("write", &file)?;
        }
        if new.contains_str(view.as_os_str().as_bytes()) {
            build_log::record(Topic::MadeFile, &file.to_string_lossy());
        }
    }
    Ok(())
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
