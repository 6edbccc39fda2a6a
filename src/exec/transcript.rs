//! Keeps what a command wrote to standard error. A compiler can print hundreds of megabytes of warnings,
//! so only the start stays in memory and the rest goes to a temporary file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Deref;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const MOST_IN_MEMORY: usize = 4 << 20;

/// Dereferences to the part in memory, which is everything unless there was a flood.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    start: Vec<u8>,
    rest: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    /// A temporary file without a name, and how many of its bytes belong to this transcript.
    File(Arc<File>, u64),
    Memory(Vec<u8>),
}

impl Transcript {
    /// No message is lost when the disk is full, because the bytes then stay in memory.
    pub(super) fn push(&mut self, bytes: &[u8]) {
        if self.start.len() < MOST_IN_MEMORY && self.rest.is_empty() {
            return self.start.extend(bytes);
        }
        if self.rest.is_empty() {
            let file = tempfile::tempfile().ok();
            self.rest.extend(file.map(|it| Part::File(it.into(), 0)));
        }
        match self.rest.last_mut() {
            Some(Part::File(file, length)) if file.write_all_at(bytes, *length).is_ok() => {
                *length += bytes.len() as u64;
            }
            _ => self.rest.push(Part::Memory(bytes.into())),
        }
    }

    pub fn append(&mut self, later: Transcript) {
        match self.rest.is_empty() {
            true => self.start.extend(later.start),
            false => self.rest.push(Part::Memory(later.start)),
        }
        self.rest.extend(later.rest);
    }

    /// Reads the whole transcript.
    pub fn reader(&self) -> impl BufRead {
        BufReader::with_capacity(
            1 << 16,
            self.start.chain(Rest {
                parts: &self.rest,
                offset: 0,
            }),
        )
    }
}

struct Rest<'a> {
    parts: &'a [Part],
    /// This many bytes of the first part have been read.
    offset: u64,
}

impl Read for Rest<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some((part, later)) = self.parts.split_first() {
            let count = match part {
                Part::Memory(bytes) => (&bytes[self.offset as usize..]).read(buffer)?,
                Part::File(file, length) => {
                    let left = buffer.len().min((length - self.offset) as usize);
                    file.read_at(&mut buffer[..left], self.offset)?
                }
            };
            if count > 0 {
                self.offset += count as u64;
                return Ok(count);
            }
            (self.parts, self.offset) = (later, 0);
        }
        Ok(0)
    }
}

impl From<Vec<u8>> for Transcript {
    fn from(start: Vec<u8>) -> Self {
        let rest = Vec::new();
        Transcript { start, rest }
    }
}

impl Deref for Transcript {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.start
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_read_back_whole_and_in_order() {
        let (mut flood, mut written) = (Transcript::default(), Vec::new());
        for byte in 0..100 {
            flood.push(&[byte; 60_000]);
            written.extend([byte; 60_000]);
        }
        assert!(flood.len() < written.len());
        flood.append(flood.clone());
        let mut read = Vec::new();
        flood.reader().read_to_end(&mut read).unwrap();
        assert!(read == written.repeat(2));
    }
}
