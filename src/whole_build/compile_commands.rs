//! The compile_commands.json of `cudald run --compile-commands`.
//!
//! Each compile of the build appends its entry to one file, as a line of JSON. When the build ends,
//! `run` merges those entries into the database that the last build has left.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::paths::{from_variable, resolved};
use crate::text::shown;
use crate::{diagnostic, store, variables};

pub const FILE_NAME: &str = "compile_commands.json";

/// Describes one source in clang's JSON compilation database.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub directory: PathBuf,
    pub file: PathBuf,
    /// clangd reads these words, and ignores `command` beside them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Vec<String>>,
    /// Holds nvcc's own command line, for a source that nvcc compiles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<PathBuf>,
}

impl Entry {
    fn source(&self) -> PathBuf {
        resolved(&self.directory.join(&self.file))
    }
}

pub fn is_collected() -> bool {
    from_variable(variables::COMPILE_COMMANDS).is_some()
}

/// A later entry for the same source and output replaces this one.
pub fn record(entry: &Entry) {
    let append = || {
        let path = from_variable(variables::COMPILE_COMMANDS)?;
        let line = serde_json::to_string(entry).ok()? + "\n";
        // One write keeps the line whole under `make -j`.
        File::options()
            .append(true)
            .open(path)
            .ok()?
            .write_all(line.as_bytes())
            .ok()
    };
    // A file that is gone must not stop a compile.
    let _ = append();
}

/// Returns the entries that an earlier build or another tool has written.
pub fn read(database: &Path) -> Result<Vec<Entry>> {
    let bytes = match fs::read(database) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        other => other.cannot("read", database)?,
    };
    let text = bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&bytes)
        .trim_ascii();
    if text.is_empty() {
        return Ok(Vec::new());
    }
    serde_json::from_slice(text).map_err(|error| {
        Error::Message(format!(
            "{} is not a compilation database: {error}\n  help: move it away, and build again",
            shown(database)
        ))
    })
}

/// Gives each source one entry, and drops the entries of sources that no longer exist.
pub fn update(collected: &Path, database: &Path) -> Result<()> {
    let lines = fs::read_to_string(collected).cannot("read", collected)?;
    let new = lines
        .lines()
        .filter_map(|line| serde_json::from_str::<Entry>(line).ok());
    // The order of a parallel build must not decide which of a source's compiles is kept.
    let new = BTreeMap::from_iter(
        new.map(|it| ((it.source(), it.directory.clone(), it.output.clone()), it)),
    );
    let all = read(database)?.into_iter().chain(new.into_values().rev());
    let mut entries = BTreeMap::from_iter(all.map(|it| (it.source(), it)));
    entries.retain(|source, _| source.is_file());
    if entries.is_empty() {
        diagnostic::note(format!(
            "the build has compiled nothing, so {FILE_NAME} is empty; clean it, and build again"
        ));
    }
    let json = serde_json::to_vec_pretty(&Vec::from_iter(entries.values()));
    // Many projects keep a symlink to the database in their build folder.
    store::write(
        &resolved(database),
        &[&json.unwrap_or_default()[..], b"\n"].concat(),
    )
}
