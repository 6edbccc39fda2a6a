//! Reads /etc/ld.so.cache, in the format that glibc has written since 2.2.

use bstr::ByteSlice;
use scroll::Pread;

use crate::text::c_string;

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_SIZE: usize = 48;
const ENTRY_SIZE: usize = 24;

#[derive(Clone, Copy)]
pub struct Cache<'a> {
    /// The file from its header on. Names and paths are offsets into these bytes.
    bytes: &'a [u8],
    entries: &'a [u8],
}

impl<'a> Cache<'a> {
    /// A cache that cannot be read is empty, as it is to the loader.
    pub fn parse(file: &'a [u8]) -> Self {
        // Before glibc 2.32 a table in an older format came first.
        let bytes = file.find(MAGIC).map_or(&[][..], |start| &file[start..]);
        let size = bytes
            .pread::<u32>(MAGIC.len())
            .map_or(0, |count| count as usize * ENTRY_SIZE);
        Cache {
            bytes,
            entries: bytes
                .get(HEADER_SIZE..HEADER_SIZE + size)
                .unwrap_or_default(),
        }
    }

    /// Returns the paths that are listed under `name`, for all kinds of machine.
    pub fn paths(self, name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
        let offset = |entry: &[u8], at| entry.pread::<u32>(at).ok().map(|offset| offset as usize);
        self.entries
            .chunks_exact(ENTRY_SIZE)
            .filter_map(move |entry| {
                let after_name = self.bytes.get(offset(entry, 4)?..)?.strip_prefix(name)?;
                after_name
                    .starts_with(b"\0")
                    .then(|| c_string(self.bytes, offset(entry, 8)?))?
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_ldconfig() {
        let file = std::fs::read("/etc/ld.so.cache").unwrap();
        let listing = std::process::Command::new("/sbin/ldconfig")
            .arg("-p")
            .output()
            .unwrap()
            .stdout;
        let listing = String::from_utf8(listing).unwrap();
        let entries: Vec<_> = listing
            .lines()
            .filter_map(|line| line.split_once(" => "))
            .collect();
        assert!(!entries.is_empty());
        for (description, path) in entries {
            let name = description.split_whitespace().next().unwrap();
            assert!(
                Cache::parse(&file)
                    .paths(name.as_bytes())
                    .any(|found| found == path.as_bytes()),
                "{name}"
            );
        }
        assert_eq!(Cache::parse(&file).paths(b"libc.so").count(), 0);
        assert_eq!(Cache::parse(&file[..100]).paths(b"libc.so.6").count(), 0);
    }
}
