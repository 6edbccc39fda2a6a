//! Keeps the paths of cudald's stored headers out of objects that are meant to be reproducible.
//!
//! A build that passes `-ffile-prefix-map` maps the folders that it knows. The folders that cudald
//! adds lie in the user's data folder, so cudald maps those itself.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;

use crate::args::{Invocation, Role};
use crate::text::os;

const OPTIONS: [&str; 3] = [
    "-ffile-prefix-map=",
    "-fdebug-prefix-map=",
    "-fmacro-prefix-map=",
];
const STORES: [&str; 4] = [
    "/cudald/supplied/",
    "/cudald/selections/",
    "/cudald/parts/",
    "/cudald/views/",
];

/// Returns the options that map each stored folder in `words` or on the line, if the line maps any
/// paths itself. A word is a path, or an option that ends with one.
pub fn for_stored_folders(
    line: &Invocation,
    words: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Vec<OsString> {
    let is_used = |option: &&str| line.raw.iter().any(|it| it.as_bytes().contains_str(option));
    let used = Vec::from_iter(OPTIONS.into_iter().filter(is_used));
    if used.is_empty() {
        return Vec::new();
    }
    let named = [Role::IncludeDir, Role::SystemIncludeDir].map(|role| line.with_role(role));
    let mut words = Vec::from_iter(words.into_iter().map(|it| it.as_ref().to_owned()));
    words.extend(named.into_iter().flatten().map(|arg| arg.value.clone()));
    let mut options = Vec::new();
    for (folder, label) in words.iter().filter_map(|it| stored_folder(it.as_bytes())) {
        // The build's own map for the folder, such as one for $CUDA_HOME, must win.
        let is_mapped = |word: &OsString| word.as_bytes().contains_str([b"-map=", folder].concat());
        if line.raw.iter().any(is_mapped) {
            continue;
        }
        let map =
            |option: &&str| os(&[option.as_bytes(), folder, b"=cudald/", label].concat()).into();
        options.extend(used.iter().map(map));
    }
    options.sort();
    options.dedup();
    options
}

/// Returns the stored folder that `word` leads into, and that folder's name without its digest.
fn stored_folder(word: &[u8]) -> Option<(&[u8], &[u8])> {
    let path = &word[word.find_byte(b'/')?..];
    let start = STORES
        .iter()
        .find_map(|it| Some(path.find(it)? + it.len()))?;
    let name = path[start..].split_str("/").next()?;
    let label = name.rsplit_once_str("-").map_or(name, |(label, _)| label);
    Some((&path[..start + name.len()], label))
}
