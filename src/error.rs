//! The ways in which cudald stops early.

use std::io;
use std::path::Path;

use crate::text::shown;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Lines after the first are evidence and help.
    #[error("{0}")]
    Message(String),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    /// The cause has been printed already, by a tool or as a finding.
    #[error("exit status {0}")]
    Exit(u8),
    #[error("stopped by signal {0}")]
    Signal(i32),
}

impl Error {
    pub fn message(text: impl Into<String>) -> Self {
        Error::Message(text.into())
    }
}

pub trait IoContext<T> {
    /// Words the failure as "cannot VERB PATH: reason".
    fn cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io {
            action: format!("{verb} {}", shown(path.as_ref())),
            source,
        })
    }
}
