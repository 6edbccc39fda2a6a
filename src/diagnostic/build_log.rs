//! Collects what the cudald processes of one build have said. `cudald run` keeps the records in a
//! file, so that each note appears once and a summary can follow.
//!
//! A record consists of one letter for its topic, its text, optionally a unit separator followed by
//! the sources that it is about, and a NUL. Each record is appended in a single write.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use crate::paths::from_variable;
use crate::variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Topic {
    Note = b'n',
    Error = b'e',
    Warning = b'w',
    /// A finding that was not printed, since the line was a build system's probe.
    Probe = b'p',
    /// A toolkit folder that does not exist, and that the interposer has mapped.
    MappedFolder = b't',
    /// A file that the interposer saw being made, and that may name the view.
    MadeFile = b'f',
    /// An error that the interposer saw make print.
    MakeError = b'm',
    /// A program that the interposer saw the build look for, such as `nvcc`.
    Sought = b's',
    /// The interposer saw a program start without the build's environment.
    ClearedEnvironment = b'c',
    /// A step that has failed, and whose cause a finding names.
    Explained = b'x',
    /// The finding for any other step that has failed.
    Failure = b'!',
}

impl Topic {
    pub fn is_about_failure(self) -> bool {
        matches!(self, Topic::Error | Topic::Explained | Topic::Failure)
    }
}

const SEPARATOR: &str = "\x1f";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub topic: Topic,
    pub text: String,
    /// Lists the sources that the record is about, and may be empty.
    pub sources: String,
}

impl Record {
    pub fn new(topic: Topic, text: &str) -> Self {
        let (text, sources) = text.split_once(SEPARATOR).unwrap_or((text, ""));
        Record {
            topic,
            text: text.into(),
            sources: sources.into(),
        }
    }
}

/// Returns whether the build has not said this before. A log that is gone stops nothing.
pub fn record(topic: Topic, text: &str) -> bool {
    record_about(topic, text, "")
}

pub fn record_about(topic: Topic, text: &str, sources: &str) -> bool {
    let append = || {
        let path = from_variable(variables::LOG)?;
        let mut file = File::options().read(true).append(true).open(path).ok()?;
        // Without locks, the worst is a note that appears twice.
        let _ = file.lock();
        let mut earlier = Vec::new();
        file.read_to_end(&mut earlier).ok()?;
        let new = format!("{}{text}{SEPARATOR}{sources}\0", topic as u8 as char);
        file.write_all(new.as_bytes()).ok()?;
        Some(records(&earlier).all(|old| old.topic != topic || old.text != text))
    };
    append().unwrap_or(true)
}

/// Returns whether an outer `cudald run` is keeping a log.
pub fn is_kept() -> bool {
    from_variable(variables::LOG).is_some_and(|path| path.exists())
}

pub fn read(path: &Path) -> Vec<Record> {
    records(&std::fs::read(path).unwrap_or_default()).collect()
}

fn records(bytes: &[u8]) -> impl Iterator<Item = Record> {
    use Topic::*;
    bytes.split(|&byte| byte == 0).filter_map(|bytes| {
        let (letter, text) = bytes.split_first()?;
        let topics = [
            Note,
            Error,
            Warning,
            Probe,
            MappedFolder,
            MadeFile,
            MakeError,
            Sought,
            ClearedEnvironment,
            Explained,
            Failure,
        ];
        let topic = topics.into_iter().find(|topic| *topic as u8 == *letter)?;
        Some(Record::new(topic, &String::from_utf8_lossy(text)))
    })
}
