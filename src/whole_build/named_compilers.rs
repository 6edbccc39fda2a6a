//! Puts cudald in front of a compiler that `CC`, `CXX` or `FC` names by a path, or by a name that
//! has no shim.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::SHIMS;
use crate::error::Result;
use crate::host::{Family, MIRROR_FOLDER, find_real};
use crate::paths::{folder_of, resolved};
use crate::text::{os, shell_quoted};

const VARIABLES: [&str; 3] = ["CC", "CXX", "FC"];

/// Returns the variables' new values. Each compiler stays a single word, because builds pass it on,
/// as in `nvcc -ccbin $(CXX)`.
pub fn for_environment(cudald: &Path, root: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let mut variables = Vec::new();
    for (name, value) in VARIABLES
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)))
    {
        let mut words: Vec<_> = value
            .as_bytes()
            .split(|&byte| byte == b' ')
            .map(os)
            .collect();
        let Some(compiler) = words
            .iter_mut()
            .find(|word| Family::of(Path::new(word)).is_some())
        else {
            continue;
        };
        let Some(symlink) = symlink_for(Path::new(compiler), root) else {
            continue;
        };
        crate::store::link(cudald, &symlink)?;
        *compiler = symlink.as_os_str();
        variables.push((name, words.join(os(b" "))));
    }
    Ok(variables)
}

fn symlink_for(compiler: &Path, root: &Path) -> Option<PathBuf> {
    let is_bare_name = compiler.parent() == Some(Path::new(""));
    // A relative path means another program in each folder of the build.
    let needs_one = if is_bare_name {
        !root.join(SHIMS).join(compiler).exists()
    } else {
        compiler.is_absolute()
    };
    let real = needs_one.then(|| find_real(compiler.as_os_str()).ok())??;
    let symlink = root
        .join(MIRROR_FOLDER)
        .join(resolved(folder_of(&real)).strip_prefix("/").ok()?)
        .join(real.file_name()?);
    // Builds use these variables unquoted.
    (shell_quoted(symlink.as_os_str()) == symlink).then_some(symlink)
}

/// Returns the variables that name a symlink in the view, each with the real compiler again.
pub fn without_cudald(root: &Path) -> Vec<(&'static str, OsString)> {
    let mirror = root.join(MIRROR_FOLDER).into_os_string();
    let restored = |name: &'static str| {
        let value = std::env::var_os(name)?;
        Some((
            name,
            os(&value.as_bytes().replace(mirror.as_bytes(), "")).into(),
        ))
    };
    VARIABLES.into_iter().filter_map(restored).collect()
}
