//! Response files: gcc's `@FILE` and nvcc's `--options-file FILE`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use super::Dialect;
use crate::error::{Error, IoContext, Result};
use crate::text::{escaped, os, shown};

/// A file that includes itself soon reaches this depth.
const MOST_NESTING: usize = 64;
/// gcc has the same limit.
const MOST_FILES: usize = 2000;
const MOST_BYTES: u64 = 64 << 20;

/// Reads the response files of one line, within the limits.
#[derive(Default)]
pub struct Reader {
    files: usize,
    bytes: u64,
}

impl Reader {
    /// Replaces each `@FILE` with its words. As in gcc, one that cannot be read stays as it is.
    pub fn expand(&mut self, words: Vec<OsString>, depth: usize) -> Result<Vec<OsString>> {
        let mut expanded = Vec::with_capacity(words.len());
        for word in words {
            let path = word
                .as_bytes()
                .strip_prefix(b"@")
                .map(|path| Path::new(os(path)));
            match path
                .filter(|path| path.is_file())
                .map(|path| self.read(path, Dialect::Gcc, depth))
            {
                Some(Ok(inner)) => expanded.extend(self.expand(inner, depth + 1)?),
                Some(Err(Error::Io { .. })) | None => expanded.push(word),
                Some(Err(error)) => return Err(error),
            }
        }
        Ok(expanded)
    }

    pub fn read(&mut self, path: &Path, dialect: Dialect, depth: usize) -> Result<Vec<OsString>> {
        let file = fs::metadata(path).cannot("read the options file", path)?;
        self.files += 1;
        self.bytes += file.len();
        let problem = if !file.is_file() {
            "it is not a regular file".to_owned()
        } else if depth >= MOST_NESTING {
            format!(
                "response files are nested more than {MOST_NESTING} deep; does it include itself?"
            )
        } else if self.files > MOST_FILES {
            format!("the line reads more than {MOST_FILES} response files")
        } else if self.bytes > MOST_BYTES {
            format!(
                "the line's response files hold more than {} MiB",
                MOST_BYTES >> 20
            )
        } else {
            return Ok(split(
                &fs::read(path).cannot("read the options file", path)?,
                dialect,
            ));
        };
        Err(Error::Message(format!(
            "cannot read {}: {problem}",
            shown(path)
        )))
    }
}

/// Splits a response file into words. nvcc treats a single quote as an ordinary character.
pub fn split(text: &[u8], dialect: Dialect) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied().take_while(|&byte| byte != 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() && (byte == b'"' || dialect == Dialect::Gcc) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            b' ' | b'\t'..=b'\r' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    let finish = |word| {
        if dialect == Dialect::Nvcc {
            without_bare_quotes(word)
        } else {
            word
        }
    };
    words
        .into_iter()
        .chain(word)
        .map(finish)
        .map(OsString::from_vec)
        .collect()
}

/// nvcc unquotes the words of a file twice, so `-DP=\"x\"` there defines `P` as `x`.
fn without_bare_quotes(word: Vec<u8>) -> Vec<u8> {
    let mut is_escaped = false;
    let keep = |&byte: &u8| {
        let kept = byte != b'"' || is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        kept
    };
    word.into_iter().filter(keep).collect()
}

/// The text of a response file that gcc reads as `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let line = |word: &OsStr| [b"\"", escaped(word, br#"\""#).as_bytes(), b"\"\n"].concat();
    words.iter().flat_map(|word| line(word)).collect()
}
