//! Folders of symlinks to some of the entries of other folders. A compiler can be shown such a
//! folder without also seeing what else lies beside those entries.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::paths::{entries, user_data};
use crate::store::{link, name, stamp, writable, write};
use crate::text::{file_name, os};

/// This file records the state that the source folders had when the selection was made.
const STAMPS: &str = ".selected-from";

/// Returns where a selection from `sources` is kept. Dependency files and run paths name that
/// folder, so its name depends on nothing but the sources.
pub fn folder(label: &str, sources: &[PathBuf]) -> Result<PathBuf> {
    let name = format!("selections/{}", name(label, sources));
    match user_data().map(|data| data.join(&name)) {
        Ok(usual) if usual.join(STAMPS).exists() => Ok(usual),
        _ => writable(&name),
    }
}

/// Makes `selection`, unless it is up to date. If two entries have the same name, the first wins.
pub fn update(selection: &Path, sources: &[PathBuf], is_wanted: fn(&[u8]) -> bool) -> Result<()> {
    let stamps: String = sources.iter().filter_map(|folder| stamp(folder)).collect();
    if fs::read_to_string(selection.join(STAMPS)).is_ok_and(|stored| stored == stamps) {
        return Ok(());
    }
    let mut taken = Vec::new();
    for entry in sources.iter().flat_map(|folder| entries(folder)) {
        let path = selection.join(os(file_name(&entry)));
        if is_wanted(file_name(&entry)) && !taken.contains(&path) {
            link(&entry, &path)?;
            taken.push(path);
        }
    }
    // Symlinks to files that have since been deleted may stay, because they behave like missing
    // files.
    write(&selection.join(STAMPS), stamps.as_bytes())
}
