//! Predicts what `cmake --install` will do to a run path.
//!
//! CMake links a file that it will install with a run path that ends in a colon, and later replaces
//! that part with the target's INSTALL_RPATH. Entries behind that part stay behind the project's
//! own. But if INSTALL_RPATH is empty, they are left behind an empty entry, which makes the loader
//! search the current folder.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::paths::{folder_of, resolved};
use crate::text::file_name;

/// Whether CMake will replace this run path when it installs the file.
pub fn is_padded(run_path: &OsStr) -> bool {
    run_path.as_bytes().ends_with(b":")
}

/// Whether the installed `output` certainly gets a run path of the project's in place of `padded`.
/// `inputs` are the link's files; its objects lie in the build folder of the target.
pub fn gives_own_run_path<'a>(
    padded: &OsStr,
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> bool {
    // CMake adds more than one colon only to make room for a longer run path.
    if padded == ":" || padded.as_bytes().ends_with(b"::") {
        return true;
    }
    let is_cmakes = |folder: &&Path| folder.ends_with("CMakeFiles");
    let of_target = |object: &'a Path| Some(folder_of(object.ancestors().find(is_cmakes)?));
    let targets = BTreeSet::from_iter(inputs.into_iter().filter_map(of_target));
    let scripts = targets.into_iter().flat_map(install_scripts);
    let replacements = Vec::from_iter(scripts.flat_map(|script| {
        let text = std::fs::read(script).unwrap_or_default();
        replacements_in(&text, padded.as_bytes(), file_name(output))
    }));
    !replacements.is_empty() && replacements.iter().all(|new| !new.is_empty())
}

/// A target may be installed from its own folder or from one above it.
fn install_scripts(folder: &Path) -> Vec<PathBuf> {
    let folder = resolved(folder);
    let scripts = folder.ancestors().map(|it| it.join("cmake_install.cmake"));
    scripts.take_while(|script| script.is_file()).collect()
}

/// Returns the NEW_RPATH of each command of an install script that may replace `padded` in the file
/// `name`. A library with a version is installed in a loop, which names it by a variable.
fn replacements_in(script: &[u8], padded: &[u8], name: &[u8]) -> Vec<Vec<u8>> {
    let replacement = |command: &[u8]| {
        let [file, old, new] = ["FILE \"", "OLD_RPATH \"", "NEW_RPATH \""].map(|key| {
            let (value, _) = command.split_once_str(key)?.1.split_once_str("\"")?;
            Some(value.replace("\\$", "$"))
        });
        let file = file?;
        let is_it = file == b"${file}" || file.rsplit_str("/").next() == Some(name);
        new.filter(|_| is_it && old.is_some_and(|old| old == padded))
    };
    let commands = script.split_str("file(RPATH_CHANGE").skip(1);
    commands.filter_map(replacement).collect()
}
