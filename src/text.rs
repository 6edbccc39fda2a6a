//! Arguments, paths and symbols are bytes. These helpers cut, join, quote and show them.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use bstr::ByteSlice;

pub fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}

pub fn joined(prefix: impl AsRef<OsStr>, rest: impl AsRef<OsStr>) -> OsString {
    let mut word = prefix.as_ref().to_owned();
    word.push(rest);
    word
}

pub fn words<const N: usize>(words: [&str; N]) -> Vec<OsString> {
    words.map(OsString::from).into()
}

pub fn file_name(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_bytes()
}

/// `cudart` for libcudart.so.13 and for libcudart_static.a.
pub fn library_stem(file_name: &[u8]) -> &[u8] {
    let name = file_name.strip_prefix(b"lib").unwrap_or_default();
    let name = name.split(|&byte| byte == b'.').next().unwrap_or_default();
    name.strip_suffix(b"_static").unwrap_or(name)
}

/// Returns `path` without its digits, so that the builds of a file for several versions are equal.
pub fn unnumbered(path: &std::path::Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter().copied();
    bytes.filter(|byte| !byte.is_ascii_digit()).collect()
}

pub fn has_prefix_then_capital(symbol: &[u8], prefix: &str) -> bool {
    symbol
        .strip_prefix(prefix.as_bytes())
        .and_then(<[u8]>::first)
        .is_some_and(u8::is_ascii_uppercase)
}

/// Puts a backslash before each of the `special` bytes.
pub fn escaped(text: &OsStr, special: &[u8]) -> OsString {
    let escape = |byte: &u8| {
        special
            .contains(byte)
            .then_some(b'\\')
            .into_iter()
            .chain([*byte])
    };
    OsString::from_vec(text.as_bytes().iter().flat_map(escape).collect())
}

/// The NUL-terminated string at `offset`.
pub fn c_string(bytes: &[u8], offset: usize) -> Option<&[u8]> {
    let rest = bytes.get(offset..)?;
    Some(&rest[..rest.find_byte(0)?])
}

/// Text for a message. Control characters are escaped, so a file name cannot drive the terminal.
pub fn shown(text: impl AsRef<OsStr>) -> String {
    let mut shown = String::new();
    for c in text.as_ref().to_string_lossy().chars() {
        match c.is_control() {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}

pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

fn needs_no_quotes(word: &[u8]) -> bool {
    !word.is_empty()
        && word
            .iter()
            .all(|b| b.is_ascii_alphanumeric() || b"_-+=/.,:@%".contains(b))
}

/// Quotes any bytes as one word for a POSIX shell.
pub fn shell_quoted(word: &OsStr) -> OsString {
    if needs_no_quotes(word.as_bytes()) {
        return word.to_owned();
    }
    let inner = word.as_bytes().replace("'", r"'\''");
    OsString::from_vec([b"'", &inner[..], b"'"].concat())
}

/// Quotes a word so that it is safe to print and can be pasted back into a shell.
pub fn pasteable(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref();
    match word.to_str() {
        Some(text) if !text.contains(char::is_control) => {
            shell_quoted(word).to_string_lossy().into_owned()
        }
        _ => format!("$'{}'", word.as_bytes().escape_ascii()),
    }
}

/// Splits as a shell does. `None` for an unclosed quote.
pub fn shell_split(line: &OsStr) -> Option<Vec<OsString>> {
    // shell-words takes text, so each byte travels as the character of the same number.
    let text: String = line.as_bytes().iter().map(|&b| char::from(b)).collect();
    let to_bytes = |word: String| OsString::from_vec(word.chars().map(|c| c as u8).collect());
    Some(
        shell_words::split(&text)
            .ok()?
            .into_iter()
            .map(to_bytes)
            .collect(),
    )
}

/// The valid name that `wrong` is closest to.
pub fn nearest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let likeness = |name: &str| strsim::jaro_winkler(&wrong.to_lowercase(), name);
    names
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::process::Command;

    fn through(shell: &str, quoted: OsString) -> Vec<u8> {
        Command::new(shell)
            .arg("-c")
            .arg(joined("printf %s ", quoted))
            .output()
            .unwrap()
            .stdout
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]
        #[test]
        fn quoted_words_paste_back(word in crate::testing::awkward_word()) {
            prop_assert_eq!(through("sh", shell_quoted(&word)), word.as_bytes());
            prop_assert_eq!(through("bash", pasteable(&word).into()), word.as_bytes());
            prop_assert!(!pasteable(&word).contains(char::is_control));
            prop_assert_eq!(shell_split(&shell_quoted(&word)), Some(vec![word]));
        }
    }

    #[test]
    fn escape_sequences_do_not_reach_the_terminal() {
        assert_eq!(shown("a\x1b[2J\nb"), "a\\u{1b}[2J\\nb");
    }
}
