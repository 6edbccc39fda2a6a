//! Runs a build, and says in a few lines at its end what cudald did and found.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;

use super::missing::folders;
use crate::diagnostic::build_log::{self, Record, Topic};
use crate::error::{Error, Result};
use crate::exec::Command;

/// In the order in which they are printed, so that what stopped the build comes last.
const SECTIONS: [Section; 6] = [
    Section {
        topic: Topic::Note,
        label: "mended: ",
        most: 12,
    },
    Section {
        topic: Topic::Probe,
        label: "a probe failed: ",
        most: 5,
    },
    Section {
        topic: Topic::Warning,
        label: "",
        most: 5,
    },
    Section {
        topic: Topic::Explained,
        label: "failed: ",
        most: 3,
    },
    Section {
        topic: Topic::Error,
        label: "",
        most: 5,
    },
    Section {
        topic: Topic::Failure,
        label: "failed: ",
        most: 3,
    },
];

struct Section {
    topic: Topic,
    label: &'static str,
    most: usize,
}

/// Ends as the build does. Inside another build, it leaves the summary to that one.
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
    super::recorded::warn(&mut records);
    match (status.code(), start) {
        (Some(code @ 1..), Ok(start)) => {
            super::last_word::conclude(&mut records, name, code, start)
        }
        _ => records.retain(|it| !matches!(it.topic, Topic::Explained | Topic::Failure)),
    }
    let lines = lines(records);
    if !lines.is_empty() {
        crate::diagnostic::summary(&lines);
    }
    match (status.code(), status.signal()) {
        (_, Some(signal)) => Err(Error::Signal(signal)),
        (Some(code @ 1..), _) => Err(Error::Exit(code as u8)),
        _ => Ok(()),
    }
}

fn lines(records: Vec<Record>) -> Vec<String> {
    let counted = counted(records);
    let mut lines = Vec::new();
    for Section { topic, label, most } in SECTIONS {
        let mut entries = Vec::from_iter(counted.iter().filter(|(it, _)| it.topic == topic));
        let more = entries.len().saturating_sub(most);
        // The last failure is the one that has stopped the build.
        if topic == Topic::Failure && more > 0 {
            entries.drain(..more);
            lines.push(format!("{label}{more} earlier steps"));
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

/// Each record once, in the order of first appearance. Looking at a mapped folder does not count
/// as a mend of its own, nor does a second line for the same source.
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
            lines(records).join("|"),
            "mended: /kit does not exist; using this machine's CUDA toolkit|mended: saturate|\
             w (2 times)|  help: h|e0|e1|e2|e3|e4|and 2 more"
        );
    }
}
