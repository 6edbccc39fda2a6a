//! The options that one nvcc lists in its `--help`. The table in `nvcc` has only those that mean
//! something to cudald. Reading the help keeps up with the others, which every release adds to.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vocabulary {
    options: Vec<Entry>,
    /// Words that the host compiler accepts too, and that therefore keep its meaning.
    hosts: Vec<OsString>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The long name, without dashes.
    long: String,
    pub short: String,
    pub takes_value: bool,
    allowed_values: Vec<String>,
}

impl Entry {
    /// Parses one entry of the help: a line such as `std {c++03|c++11}   (-std)`, followed by the
    /// description.
    fn parse(text: &str) -> Option<Self> {
        let (heading, description) = text.split_once('\n').unwrap_or((text, ""));
        let (heading, short) = match heading.split_once("(-") {
            Some((heading, short)) => (heading, short.split(')').next()),
            None => (heading, None),
        };
        let mut words = heading.split_whitespace();
        let long = words.next()?;
        let allowed = description.split_once("Allowed values for this option:");
        let allowed = allowed
            .and_then(|(_, rest)| rest.split_once("'."))
            .unwrap_or_default()
            .0;
        Some(Entry {
            long: long.into(),
            short: short.unwrap_or(long).into(),
            takes_value: words.next().is_some_and(|word| !word.starts_with('-')),
            allowed_values: allowed
                .split('\'')
                .skip(1)
                .step_by(2)
                .map(String::from)
                .collect(),
        })
    }
}

impl Vocabulary {
    pub fn from_help(help: &str) -> Self {
        Vocabulary {
            options: help
                .split("\n--")
                .skip(1)
                .filter_map(Entry::parse)
                .collect(),
            hosts: Vec::new(),
        }
    }

    /// Looks an option up by its name with the dashes.
    pub fn option(&self, name: &[u8]) -> Option<&Entry> {
        self.options
            .iter()
            .find(|entry| match name.strip_prefix(b"--") {
                Some(long) => entry.long.as_bytes() == long,
                None => name.get(1..) == Some(entry.short.as_bytes()),
            })
    }

    /// The values that the help lists for an option, in its order.
    pub fn values_of(&self, name: &str) -> &[String] {
        self.option(name.as_bytes())
            .map_or(&[], |entry| &entry.allowed_values)
    }

    pub fn leave_to_host(&mut self, word: &OsStr) {
        self.hosts.push(word.to_owned());
    }

    pub fn is_left_to_host(&self, word: &[u8]) -> bool {
        self.hosts.iter().any(|known| known.as_bytes() == word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "Usage\n\n\
        --report <file>   (-rep)  \n        Write one.\n\n\
        --bare            --bare\n        It's plain.\n\n\
        --std {c++17|c++23}(-std)\n        Allowed values for this option:  'c++17',\n \
        'c++23'.\n        Default value:  'c++17'.\n";

    #[test]
    fn names_arities_and_values_are_read() {
        let vocabulary = Vocabulary::from_help(HELP);
        let arity = |name: &str| Some(vocabulary.option(name.as_bytes())?.takes_value);
        let found = ["--report", "-rep", "-report", "--bare", "-std"].map(arity);
        assert_eq!(
            found,
            [Some(true), Some(true), None, Some(false), Some(true)]
        );
        assert_eq!(vocabulary.values_of("--std"), ["c++17", "c++23"]);
        assert!(vocabulary.values_of("--bare").is_empty());
    }
}
