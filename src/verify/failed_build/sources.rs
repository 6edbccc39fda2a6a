//! A source of the project that defines what a link misses, and that the build has left out.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::failure::Failure;
use crate::args::Language;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::build_tools;
use crate::inspect::project;
use crate::text::{file_name, shown};

pub fn left_out(failure: &Failure) -> Option<Finding> {
    let line = failure.line?;
    let function = build_tools::undefined_function(failure.error).filter(|it| *it != "main")?;
    let root = project::root(failure.folder)?;
    // An object's name starts with that of its source, as a.o and a.c.o do.
    let stem = |file: &Path| file_name(file).split_str(".").next().map(Vec::from);
    let is_left_out = |file: &PathBuf| {
        matches!(
            Language::of_file(file),
            Language::C | Language::Cxx | Language::Cuda
        ) && line.inputs().all(|input| stem(input) != stem(file))
            && file.is_file()
            && fs::read(file).is_ok_and(|text| defines(&text, function))
    };
    let source = project::files(&root).filter(is_left_out).min()?;
    let name = shown(source.strip_prefix(&root).unwrap_or(&source));
    let is_dropped =
        Language::of_file(&source) == Language::Cuda && root.join("CMakeLists.txt").exists();
    let otherwise = match is_dropped {
        true => "enable the CUDA language, without which CMake drops .cu sources",
        false => "look for an #if that leaves the definition out",
    };
    Some(failure.error(Kind::SourceLeftOut).help(format!(
        "{name} defines `{function}`, but no object or library of the link has that definition; add \
         {name} to the sources of the library or program, or if it is listed there, {otherwise}"
    )))
}

/// Looks for the function's name, its parameters and a body, on a line that does not say `static`.
fn defines(text: &[u8], function: &str) -> bool {
    text.find_iter(function).any(|at| {
        let before = text[..at].rsplit_str("\n").next().unwrap_or_default();
        let is_in_word = before
            .last()
            .is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
        let is_hidden = before.contains_str("static") || before.contains_str("//");
        let rest = after_parentheses(text[at + function.len()..].trim_ascii_start());
        let has_body = rest.is_some_and(|rest| {
            let mut rest = rest
                .iter()
                .skip_while(|it| it.is_ascii_alphabetic() || it.is_ascii_whitespace());
            rest.next() == Some(&b'{')
        });
        has_body && !is_in_word && !is_hidden
    })
}

fn after_parentheses(text: &[u8]) -> Option<&[u8]> {
    let (inside, mut depth) = (text.strip_prefix(b"(")?, 1);
    let end = inside.iter().position(|byte| {
        depth += i64::from(*byte == b'(') - i64::from(*byte == b')');
        depth == 0
    })?;
    Some(&inside[end + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_definition_counts() {
        for (text, counts) in [
            ("int\nscale (int (*f)(int))\n{", true),
            ("void Grid::scale(int n) const {", true),
            ("int scale(int);\nint f() {", false),
            ("if (scale(2)) {", false),
            ("static int scale(int n) {", false),
            ("int rescale(int n) {", false),
            ("int scale(", false),
        ] {
            assert_eq!(defines(text.as_bytes(), "scale"), counts, "{text}");
        }
    }
}
