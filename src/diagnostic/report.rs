//! The porting list of `cudald run --report`. Each cudald of the build appends its places to one file,
//! as a line of JSON each, and `run` makes the report from that file when the build ends.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::MendedPlace;
use crate::error::{IoContext, Result};
use crate::paths::{from_variable, resolved};
use crate::variables;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    file: String,
    line: Option<usize>,
    mend: String,
    advice: String,
}

/// Adds places to the report, if the build makes one.
pub fn record(places: &[MendedPlace]) {
    append(places.iter().map(|place| Entry {
        file: resolved(&place.file).to_string_lossy().into(),
        line: place.line,
        mend: place.mend.into(),
        advice: place.advice.clone(),
    }));
}

/// Adds the build's notes to the report. They also cover the changes to command lines and paths,
/// which have no place in a source.
pub fn record_notes<'a>(notes: impl Iterator<Item = &'a str>) {
    append(notes);
}

fn append(items: impl Iterator<Item = impl Serialize>) {
    let Some(path) = from_variable(variables::PLACES) else {
        return;
    };
    let line = |item| Some(serde_json::to_string(&item).ok()? + "\n");
    let lines = String::from_iter(items.filter_map(line));
    // A single write keeps the lines whole under `make -j`. A file that is gone must not stop a
    // compile.
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|mut it| it.write_all(lines.as_bytes()));
}

/// Writes each collected place once, in the order of the files and their lines.
pub fn write(collected: &Path, report: &Path) -> Result<()> {
    let lines = fs::read_to_string(collected).cannot("read", collected)?;
    let places = lines
        .lines()
        .filter_map(|line| serde_json::from_str::<Entry>(line).ok());
    let notes = lines
        .lines()
        .filter_map(|line| serde_json::from_str::<String>(line).ok());
    let (places, notes) = (BTreeSet::from_iter(places), BTreeSet::from_iter(notes));
    let json = serde_json::json!({ "format": 1, "notes": notes, "places": places });
    fs::write(report, format!("{json:#}\n")).cannot("write", report)
}
