//! The errors in what nvcc, gcc or clang printed.

use std::path::PathBuf;

#[derive(Debug, PartialEq, Eq)]
pub struct Error {
    /// A file and a line.
    pub place: Option<(PathBuf, usize)>,
    pub text: String,
    /// The lines after it: the source's line, the arguments' types, and notes.
    pub details: String,
    /// gcc speaks the user's language, and then the words say nothing.
    is_in_english: bool,
}

/// How the three compilers say that a name is unknown.
#[rustfmt::skip]
const UNKNOWN: &[&str] = &["is undefined", "has no member", "scope has no", "is not a template",
    "not declared", "has not been declared", "implicit declaration", "undeclared", "no member",
    "is not a member", "does not name a", "unknown type name", "there are no arguments to",
    "no template named", "no type named", "incomplete type", "undefined type", "storage size of"];

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_word_character(it))
        .filter(|word| !word.is_empty())
}

/// Splits `a.cu(3): rest` or `a.c:3:7: rest`.
fn after_place(line: &str) -> Option<((PathBuf, usize), &str)> {
    let (place, rest) = line.split_once(": ")?;
    let (file, number) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('(')?,
        None => place.rsplit_once(':')?.0.rsplit_once(':')?,
    };
    Some(((file.into(), number.parse().ok()?), rest))
}

/// `printed` has no colours.
pub fn errors(printed: &str) -> Vec<Error> {
    let mut errors: Vec<Error> = Vec::new();
    let mut is_within_error = false;
    for line in printed.lines() {
        let (place, severity, text) = match after_place(line) {
            Some((place, rest)) if !line.starts_with(' ') && !rest.starts_with(' ') => {
                let (severity, text) = rest.split_once(": ").unwrap_or(("note", rest));
                (Some(place), severity, text)
            }
            _ => match line.split_once(" : ") {
                Some((start, text)) if start.starts_with("ptxas") => (None, start, text),
                _ => (None, "note", line),
            },
        };
        if severity.starts_with("note") {
            if is_within_error && let Some(error) = errors.last_mut() {
                error.details.extend([line, "\n"]);
            }
            continue;
        }
        let is_mild = words(severity).any(|it| matches!(it, "warning" | "remark" | "info"));
        // C only warns of an unknown function, but the link will fail.
        is_within_error = !is_mild || text.starts_with("implicit declaration");
        if is_within_error {
            errors.push(Error {
                place,
                text: text.into(),
                details: String::new(),
                is_in_english: is_mild || severity.contains("error"),
            });
        }
    }
    errors
}

impl Error {
    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }

    /// Whether the compiler did not know this name. A name that it only suggests does not count.
    pub fn misses(&self, name: &str) -> bool {
        let complaint = self.text.split("did you mean").next().unwrap_or_default();
        words(complaint).any(|word| word == name) && (self.says(UNKNOWN) || !self.is_in_english)
    }

    /// Its own place, and where the macros were used that gcc has placed it in.
    pub fn places(&self) -> impl Iterator<Item = (PathBuf, usize)> {
        let notes = self.details.lines().filter_map(after_place);
        let uses = notes.filter(|(_, note)| note.contains("in expansion of macro"));
        self.place
            .clone()
            .into_iter()
            .chain(uses.map(|(place, _)| place))
    }

    /// Whether nvcc says that a template was sound until it got its arguments.
    pub fn is_in_an_instantiation(&self) -> bool {
        self.details.contains("detected during")
    }

    /// Whether it is in the code that looks up a symbol's name.
    pub fn is_about_a_named_symbol(&self) -> bool {
        self.says(&["cudald_symbol_named"]) || self.details.contains("cudald_symbol_named")
    }

    /// Whether a name has two meanings.
    pub fn is_a_clash(&self) -> bool {
        const CLASHES: &[&str] = &[
            "already been",
            "redeclaration",
            "is ambiguous",
            "incompatible with",
            "cannot overload",
            "more than one instance",
        ];
        self.says(CLASHES)
    }

    /// The header that the preprocessor did not find. gcc's form holds in every language.
    pub fn missed_header(&self) -> Option<&str> {
        let of_clang = || {
            self.text
                .strip_prefix('\'')?
                .strip_suffix("' file not found")
        };
        let of_gcc = || Some(self.text.split_once(": ")?.0);
        of_clang()
            .or_else(of_gcc)
            .filter(|name| !name.contains(' '))
    }

    /// Whether it could be about a call's arguments.
    pub fn is_about_arguments(&self) -> bool {
        const ARGUMENTS: &[&str] = &[
            "argument",
            "convert",
            "conversion",
            "no matching",
            "passing",
        ];
        self.says(ARGUMENTS) || !self.is_in_english
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_errors_are_read_and_warnings_are_not() {
        let found = errors(
            "a.cu(6): warning #1444-D: function \"__ballot\" was declared deprecated\n  one\n\
             a.cu(7): error: identifier \"saturate\" is undefined\n  two\n\
             b.c:3:5: error: ‘mulhi’ undeclared; did you mean ‘mul24’?\n\
             b.c:1:1: note: three\n\
             b.c:4:5: Fehler: »mul24« wurde in diesem Gültigkeitsbereich nicht definiert\n\
             ptxas /tmp/a.ptx, line 9; error   : Instruction 'vote' without '.sync'\n",
        );
        assert_eq!(found.len(), 4);
        assert_eq!(found[0].place, Some(("a.cu".into(), 7)));
        assert!(found[0].misses("saturate") && found[0].details == "  two\n");
        assert!(found[1].misses("mulhi") && !found[1].misses("mul24"));
        assert!(found[1].details.contains("three"));
        assert!(found[2].misses("mul24"));
        assert!(found[3].says(&["'vote' without"]));
    }
}
