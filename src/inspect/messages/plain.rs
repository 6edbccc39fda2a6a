//! Whether a compiler's messages are in the form that cudald reads: English, complete, and one to a
//! line. If they are not, cudald runs the compile once more for its own eyes.

use std::ffi::OsString;

use crate::args::{Arg, Invocation, Role};
use crate::error::Result;

/// Options with these prefixes change the format of messages, or leave some out.
#[rustfmt::skip]
const FORMAT_OPTIONS: &[&str] = &["-fdiagnostics-format", "-fmessage-length", "-fno-show-",
    "-fno-diagnostics-show-option", "-fno-diagnostics-show-caret", "-fdiagnostics-plain-output",
    "-fno-caret-diagnostics", "-fdiagnostics-set-output", "-Wfatal-errors", "-fmax-errors",
    "-ferror-limit", "-ftrack-macro-expansion"];

fn changes_the_format(word: &OsString) -> bool {
    let starts = |start: &&str| word.as_encoded_bytes().starts_with(start.as_bytes());
    // Eclipse's Makefiles all have this option, which asks for the default.
    FORMAT_OPTIONS.iter().any(starts) && word != "-fmessage-length=0"
}

fn is_left_out(word: &OsString) -> bool {
    changes_the_format(word) || word == "-w" || word == "--disable-warnings"
}

fn first_words(line: &Invocation) -> impl Iterator<Item = &OsString> {
    line.options().filter_map(|arg| arg.words.first())
}

pub fn has_format_options(line: &Invocation) -> bool {
    first_words(line).any(changes_the_format)
}

/// Whether `line` would leave anything out.
pub fn has_options(line: &Invocation) -> bool {
    first_words(line).any(is_left_out)
}

/// Whether the environment asks for messages in another language. `LANGUAGE` counts in every locale
/// but C.
pub fn is_translated() -> bool {
    let value = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"]
        .into_iter()
        .find_map(value);
    let locale = locale.filter(|it| it != "C" && it != "POSIX");
    let language = locale.map(|locale| value("LANGUAGE").unwrap_or(locale));
    language.is_some_and(|it| !it.starts_with("en") && !it.starts_with("C."))
}

/// The line without the options that change or hide messages.
pub fn line(line: &Invocation) -> Result<Invocation> {
    let is_kept = |arg: &Arg| {
        matches!(arg.role, Role::Input(_)) || !arg.words.first().is_some_and(is_left_out)
    };
    let mut kept = line.clone();
    kept.args.retain(is_kept);
    let words = kept.words_with_compiler_options(|word| is_left_out(word).then(Vec::new));
    Invocation::parse_knowing(words, line.dialect, line.vocabulary.clone())
}
