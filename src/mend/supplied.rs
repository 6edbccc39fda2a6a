//! Files that cudald gives to a compile, and where they lie.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

/// A file's name within its folder, which may hold slashes, and its text.
pub type File = (String, Cow<'static, str>);

/// A folder of files. Its name follows from their contents, so it is the same in every run, which
/// dependency files and compiler caches need, and no version of cudald changes another's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Supplied {
    folder: PathBuf,
    files: Vec<File>,
}

impl Supplied {
    /// `data` is the user's data folder. `label` tells a reader of the path what the files are.
    pub fn new(data: &Path, label: &str, files: impl IntoIterator<Item = File>) -> Self {
        let files = Vec::from_iter(files);
        let parts = files.iter().flat_map(|(name, text)| [name.as_str(), text]);
        let folder = data.join("supplied").join(crate::store::name(label, parts));
        Supplied { folder, files }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Returns what has to be written before a compile can use the folder.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, &[u8])> {
        self.files
            .iter()
            .map(|(name, text)| (self.folder.join(name), text.as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn supplied(name: &'static str, text: &'static str) -> Supplied {
        Supplied::new(Path::new("/data"), "kit", [(name.into(), text.into())])
    }

    #[test]
    fn the_folder_changes_exactly_when_a_file_does() {
        let first = supplied("a.h", "int a;");
        assert_eq!(first.folder(), supplied("a.h", "int a;").folder());
        assert_ne!(first.folder(), supplied("a.h", "int b;").folder());
        assert_ne!(first.folder(), supplied("b.h", "int a;").folder());
        let files: Vec<_> = first.files().collect();
        assert_eq!(files, [(first.folder().join("a.h"), &b"int a;"[..])]);
    }
}
