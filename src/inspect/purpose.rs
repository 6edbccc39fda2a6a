//! Why a build runs a compiler line: to build something, to read an answer, or to see whether it fails.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::args::{Invocation, Mode, Role, Source};
use crate::exec::{self, Process};
use crate::paths::{entries, from_variable};
use crate::variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    BuildStep,
    /// The line asks for text, as `--version` does, and compiles nothing.
    Query,
    /// The build takes the line's exit status as an answer, so it may expect a failure.
    FeatureTest,
}

impl Purpose {
    /// A line is a feature test only on positive evidence. The answer does not depend on file times,
    /// on the text of a recipe, or on where the messages go.
    pub fn of(line: &Invocation) -> Self {
        let has_no_input = line.inputs().next().is_none() && line.value(Role::Library).is_none();
        if line.value(Role::Query).is_some() || has_no_input {
            Purpose::Query
        } else if line.is_probe(&std::env::current_dir().unwrap_or_default())
            || line.mode == Mode::SyntaxOnly
            || line.value(Role::Output).is_some_and(|it| it == "/dev/null")
            || line.sources().iter().any(Source::is_standard_input)
            || from_variable(variables::CMAKE_CONFIGURES).is_some()
            || is_started_to_configure()
        {
            Purpose::FeatureTest
        } else {
            Purpose::BuildStep
        }
    }
}

/// Looks for a configure script or a `$(shell ...)` between this process and the build tool.
fn is_started_to_configure() -> bool {
    let mut child = std::process::id().cast_signed();
    for process in exec::ancestors() {
        match process.name.as_str() {
            "make" | "gmake" => return reads_output_of(process, child),
            "cudald" | "ninja" | "cmake" => return false,
            _ if is_configure_script(process) => return true,
            _ => child = process.id,
        }
    }
    false
}

/// The script is the first argument, or the second if an interpreter runs it.
fn is_configure_script(process: &Process) -> bool {
    let is_named_so = |word: &std::ffi::OsString| {
        let stem = Path::new(word).file_stem();
        stem.is_some_and(|it| it == "configure" || it == "config")
    };
    process.arguments().iter().take(2).any(is_named_so)
}

/// The pipes that a process has open, each with whether it is the end for writing.
fn pipes(process: i32) -> Vec<(PathBuf, bool)> {
    let pipe = |descriptor: &PathBuf| {
        let name = fs::read_link(descriptor).ok()?;
        let mode = fs::symlink_metadata(descriptor).ok()?.permissions().mode();
        let is_pipe = name.as_os_str().as_encoded_bytes().starts_with(b"pipe:");
        is_pipe.then_some((name, mode & 0o200 != 0))
    };
    let descriptors = entries(format!("/proc/{process}/fd").as_ref());
    descriptors.iter().filter_map(pipe).collect()
}

/// Only `$(shell ...)` gives make the reading end of a pipe that its child writes to. make holds both
/// ends of the jobserver's pipe, and for a moment both ends of the pipe for a new child's output.
fn reads_output_of(make: &Process, child: i32) -> bool {
    let of_make = pipes(make.id);
    let mut written = pipes(child).into_iter().filter(|(_, writes)| *writes);
    let output = fs::read_link(format!("/proc/{child}/fd/1")).unwrap_or_default();
    written.any(|(pipe, _)| {
        of_make.contains(&(pipe.clone(), false))
            && (pipe == output || !of_make.contains(&(pipe, true)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::line;

    #[test]
    fn the_line_shows_its_purpose() {
        for (words, purpose) in [
            ("-c a.c -Iexif", Purpose::BuildStep),
            ("-lmain -o app", Purpose::BuildStep),
            ("--version", Purpose::Query),
            ("-c conftest.c", Purpose::FeatureTest),
            ("-c a.c -o /dev/null", Purpose::FeatureTest),
            ("-xc -c -", Purpose::FeatureTest),
            ("-fsyntax-only a.c", Purpose::FeatureTest),
        ] {
            assert_eq!(Purpose::of(&line(words)), purpose, "{words}");
        }
    }
}
