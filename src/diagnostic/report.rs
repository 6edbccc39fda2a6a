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

/// Does nothing unless the build makes a report.
pub fn record(places: &[MendedPlace]) {
    let Some(path) = from_variable(variables::PLACES).filter(|_| !places.is_empty()) else {
        return;
    };
    let line = |place: &MendedPlace| {
        let entry = Entry {
            file: resolved(&place.file).to_string_lossy().into(),
            line: place.line,
            mend: place.mend.into(),
            advice: place.advice.clone(),
        };
        Some(serde_json::to_string(&entry).ok()? + "\n")
    };
    let lines = String::from_iter(places.iter().filter_map(line));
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
    let json = serde_json::json!({ "format": 1, "places": BTreeSet::from_iter(places) });
    fs::write(report, format!("{json:#}\n")).cannot("write", report)
}
