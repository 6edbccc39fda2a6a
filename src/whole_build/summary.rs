//! Runs a build, and says in a few lines at its end what cudald did and found.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::time::UNIX_EPOCH;

use super::failures;
use super::missing::folders;
use crate::diagnostic::build_log::{self, Record, Topic};
use crate::error::{Error, Result};
use crate::exec::Command;

/// The sections are printed in this order, so that what stopped the build comes last.
const SECTIONS: [Section; 6] = [
    Section::new(Topic::Note, "mended: ", 12),
    Section::new(Topic::Probe, "a probe failed: ", 5),
    Section::new(Topic::Warning, "", 5),
    Section::new(Topic::Explained, "", 3),
    Section::new(Topic::Error, "", 5),
    Section::new(Topic::Failure, "", 3),
];

struct Section {
    topic: Topic,
    label: &'static str,
    most: usize,
}

impl Section {
    const fn new(topic: Topic, label: &'static str, most: usize) -> Self {
        Section { topic, label, most }
    }
}

/// Returns the build's own status. Inside another build, this leaves the summary to the outer one.
pub fn run_and_summarize(mut build: Command, name: &OsStr) -> Result<()> {
    if build_log::is_kept() {
        return Err(build.exec_as(name));
    }
    let Ok(log) = tempfile::Builder::new().prefix("cudald-log-").tempfile() else {
        return Err(build.exec_as(name));
    };
    let start = log.as_file().metadata().and_then(|it| it.modified());
    let status = build
        .env(crate::variables::LOG, log.path())
        .supervise(name)?;
    let mut records = build_log::read(log.path());
    super::view_paths::warn(&mut records);
    if failures::has_failed(name, status) {
        let cause = failures::at_end(&records, &build.words, status, start.unwrap_or(UNIX_EPOCH));
        records.extend(cause.map(|it| Record::new(Topic::Failure, &it.for_summary())));
    } else {
        records.retain(|it| !matches!(it.topic, Topic::Explained | Topic::Failure));
    }
    let counted = counted(records);
    let notes = counted.iter().filter(|(it, _)| it.topic == Topic::Note);
    crate::diagnostic::report::record_notes(notes.filter_map(|(it, _)| it.text.lines().next()));
    let lines = lines(&counted);
    if !lines.is_empty() {
        crate::diagnostic::summary(&lines);
    }
    match (status.code(), status.signal()) {
        (_, Some(signal)) => Err(Error::Signal(signal)),
        (Some(code @ 1..), _) => Err(Error::Exit(code as u8)),
        _ => Ok(()),
    }
}

fn lines(counted: &[(Record, usize)]) -> Vec<String> {
    let mut lines = Vec::new();
    for Section { topic, label, most } in SECTIONS {
        let mut entries = Vec::from_iter(counted.iter().filter(|(it, _)| it.topic == topic));
        let more = entries.len().saturating_sub(most);
        // The last failure is the one that has stopped the build, and a help line must come last.
        if topic == Topic::Failure && more > 0 {
            entries.drain(..more);
            lines.push(format!("{more} earlier steps failed"));
        } else if topic == Topic::Error && more > 0 {
            entries.truncate(most);
            lines.push(format!("the first {most} of {} errors:", most + more));
        }
        for (record, count) in entries.iter().take(most) {
            let mut text = record.text.lines();
            let first = text.next().unwrap_or_default();
            lines.push(match count {
                2.. => format!("{label}{first} ({count} times)"),
                _ => format!("{label}{first}"),
            });
            lines.extend(text.map(String::from));
        }
        if entries.len() > most {
            lines.push(format!("{label}and {more} more"));
        }
    }
    lines
}

/// Returns each record once, in the order of first appearance, with its count. A look at a mapped
/// folder does not add to the count, and neither does a second compile of the same source.
fn counted(records: Vec<Record>) -> Vec<(Record, usize)> {
    let mut counted: Vec<(Record, usize)> = Vec::new();
    let mut seen = rustc_hash::FxHashSet::default();
    for mut record in records {
        let sources = std::mem::take(&mut record.sources);
        let is_new = sources.is_empty() || seen.insert((record.text.clone(), sources));
        let count = usize::from(is_new && record.topic != Topic::MappedFolder);
        if record.topic == Topic::MappedFolder {
            record = Record::new(Topic::Note, &folders::note_for(record.text));
        }
        match counted.iter_mut().find(|(known, _)| *known == record) {
            Some((_, total)) => *total += count,
            None => counted.push((record, count)),
        }
    }
    counted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_counted_and_a_flood_is_cut() {
        let record = Record::new;
        let mut records: Vec<_> = (0..7)
            .map(|n| record(Topic::Error, &format!("e{n}")))
            .collect();
        records.extend([
            record(Topic::MappedFolder, "/kit"),
            record(Topic::Note, &folders::note_for("/kit")),
            record(Topic::Note, "saturate"),
            record(Topic::Warning, "w\n  help: h"),
            record(Topic::Warning, "w\n  help: h"),
        ]);
        assert_eq!(
            lines(&counted(records)).join("|"),
            "mended: /kit does not exist; using this machine's CUDA toolkit|mended: saturate|\
             w (2 times)|  help: h|the first 5 of 7 errors:|e0|e1|e2|e3|e4"
        );
    }
}
