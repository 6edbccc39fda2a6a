//! Reads make's own command line.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::text::os;

/// These long options take a value, and each stands with its short form. make accepts any beginning
/// of a name.
#[rustfmt::skip]
const LONG_OPTIONS: [(&str, u8); 11] = [("directory", b'C'), ("file", b'f'), ("makefile", b'f'),
    ("eval", b'E'), ("include-dir", b'I'), ("old-file", b'o'), ("assume-old", b'o'),
    ("what-if", b'W'), ("new-file", b'W'), ("assume-new", b'W'), ("jobserver-style", b'W')];

#[derive(Debug, Default, PartialEq)]
pub struct MakeLine {
    pub folder: PathBuf,
    pub files: Vec<PathBuf>,
    pub include_dirs: Vec<PathBuf>,
    /// Holds the text of `--eval`.
    pub evaluated: String,
    pub variables: BTreeMap<String, String>,
    pub has_goal: bool,
    pub drops_built_in_rules: bool,
    /// The line abbreviates `--file`. When make 4.4 starts itself again, it mixes up the files of
    /// such a line.
    pub shortens_file_option: bool,
    /// More options can go at this index. It is `None` if the last option lacks its value.
    pub end_of_options: Option<usize>,
}

impl MakeLine {
    /// `inherited` is the value of MAKEFLAGS.
    pub fn read(args: &[OsString], inherited: &str) -> Self {
        let mut line = MakeLine::default();
        for word in inherited.split(' ') {
            if word.contains('=') && !word.starts_with('-') {
                line.add_variable_or_goal(word);
            } else {
                line.drops_built_in_rules |= word.contains(['r', 'R']) || word.contains("no-b");
            }
        }
        let mut rest = args.iter().map(|arg| arg.as_bytes());
        let mut end = None;
        while let Some(arg) = rest.next() {
            let option = match arg {
                b"--" if end.is_none() => {
                    end = Some(args.len() - rest.len() - 1);
                    None
                }
                [b'-', b'-', long @ ..] if end.is_none() => line.long_option(long),
                [b'-', letters @ ..] if end.is_none() => line.short_options(letters),
                _ => {
                    line.add_variable_or_goal(&String::from_utf8_lossy(arg));
                    None
                }
            };
            let Some((letter, attached)) = option else {
                continue;
            };
            let Some(value) = attached.or_else(|| rest.next()).map(os) else {
                return line;
            };
            match letter {
                b'C' => line.folder.push(value),
                b'f' => line.files.push(value.into()),
                b'I' => line.include_dirs.push(value.into()),
                b'E' => line.evaluated += &format!("{}\n", value.display()),
                _ => {}
            }
        }
        line.end_of_options = end.or(Some(args.len()));
        line
    }

    /// Returns the letter of an option that takes a value, and the value if it is in the same word.
    fn long_option<'a>(&mut self, word: &'a [u8]) -> Option<(u8, Option<&'a [u8]>)> {
        let (name, value) = word
            .split_once_str("=")
            .map_or((word, None), |(a, b)| (a, Some(b)));
        self.drops_built_in_rules |= name.starts_with(b"no-b");
        let is_meant = |(long, _): &(&str, u8)| long.as_bytes().starts_with(name);
        let (long, letter) = LONG_OPTIONS.into_iter().find(is_meant)?;
        self.shortens_file_option |= letter == b'f' && long.len() > name.len();
        (name != b"jobs").then_some((letter, value))
    }

    fn short_options<'a>(&mut self, letters: &'a [u8]) -> Option<(u8, Option<&'a [u8]>)> {
        let mut flags = letters.iter().take_while(|it| !b"CfEIoWjlO".contains(it));
        let at = flags.clone().count();
        self.drops_built_in_rules |= flags.any(|flag| b"rR".contains(flag));
        let (&letter, value) = letters[at..].split_first()?;
        // The values of these options are optional.
        (!b"jlO".contains(&letter)).then_some((letter, Some(value).filter(|it| !it.is_empty())))
    }

    fn add_variable_or_goal(&mut self, word: &str) {
        if let Some((name, value)) = word.split_once('=') {
            let name = name.trim_end_matches([':', '?', '+']);
            self.variables.insert(name.into(), value.into());
        } else {
            // A number is the value of -j or -l.
            self.has_goal |= word.parse::<f32>().is_err();
        }
    }

    /// Returns the Makefile that make reads when the line names none.
    pub fn default_file(&self) -> Option<PathBuf> {
        let mut names = ["GNUmakefile", "makefile", "Makefile"].into_iter();
        let name = names.find(|name| self.files.is_empty() && self.folder.join(name).exists());
        name.map(PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> MakeLine {
        MakeLine::read(&Vec::from_iter(line.split(' ').map(OsString::from)), "")
    }

    #[test]
    fn every_spelling_names_the_same_file() {
        for line in [
            "-sfown.mk",
            "-kf own.mk",
            "--makef=own.mk",
            "--jobs --fi own.mk",
            "-W -fother --file own.mk",
            "-f own.mk -- -fother",
        ] {
            assert_eq!(read(line).files, [PathBuf::from("own.mk")], "{line}");
        }
    }

    #[test]
    fn options_are_added_only_where_make_takes_them_as_such() {
        assert_eq!(read("-k all").end_of_options, Some(2));
        assert_eq!(read("-o -- -k -- all --").end_of_options, Some(3));
        assert_eq!(read("all -f").end_of_options, None);
    }
}
