//! What surrounds a line: the project that its files belong to, and whether the build is only asking
//! a question with it.

use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::args::{Invocation, Mode, Role};
use crate::diagnostic::build_log;
use crate::exec::{self, Process};
use crate::paths::{FileId, from_variable, resolved, same_file};
use crate::text::file_name;

#[rustfmt::skip]
const BUILD_FILES: &[&str] = &["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "configure",
    "meson.build", "setup.py", "SConstruct"];
/// Bounds the search of a tree that is far larger than a project.
pub const MOST_FILES: usize = 100_000;

/// What lies under `top`, apart from hidden folders and CMake's own, which hold its probes.
pub fn files(top: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(top).into_iter().filter_entry(|entry| {
        let name = file_name(entry.path());
        entry.depth() == 0 || !(name.starts_with(b".") || name == b"CMakeFiles")
    });
    entries.flatten().take(MOST_FILES).map(|it| it.into_path())
}

/// The nearest checkout around `folder`, or else the highest folder with a build file.
pub fn root(folder: &Path) -> Option<PathBuf> {
    let shared = [std::env::home_dir(), Some(std::env::temp_dir())];
    let is_shared = |it: &Path| {
        it.parent().is_none() || shared.iter().flatten().any(|other| same_file(it, other))
    };
    let folder = resolved(folder);
    let around = Vec::from_iter(folder.ancestors().take_while(|it| !is_shared(it)));
    let has_build_file = |it: &&&Path| BUILD_FILES.iter().any(|name| it.join(name).is_file());
    let checkout = around.iter().find(|it| it.join(".git").exists());
    let found = checkout.or_else(|| around.iter().rfind(has_build_file));
    found.or(around.first()).map(PathBuf::from)
}

/// Whether the project around `folder` holds a .cu file.
pub fn has_cuda(folder: &Path) -> bool {
    let is_cuda = |file: PathBuf| file.extension().is_some_and(|it| it == "cu");
    root(folder).is_some_and(|root| files(&root).any(is_cuda))
}

/// Whether the line's status may be an answer, so that a build which works expects it to fail. This
/// reads /proc, and is for a line that has failed or must.
pub fn is_question(line: &Invocation) -> bool {
    let null = Path::new("/dev/null");
    let is_temporary = |source: &Path| {
        let written = fs::metadata(source).and_then(|it| it.modified());
        let is_new = |start| written.is_ok_and(|written| written > start);
        !source.is_file()
            || resolved(source).parent() == Some(&resolved(&std::env::temp_dir()))
            || build_log::start().is_some_and(is_new)
    };
    line.mode == Mode::SyntaxOnly
        || line.value(Role::Output) == Some(null.as_os_str())
        || same_file("/proc/self/fd/2".as_ref(), null)
        || from_variable(crate::variables::CMAKE_CONFIGURES).is_some()
        || line.sources().iter().any(|it| is_temporary(&it.path))
        || is_asked_by_a_script()
}

/// Looks at the processes up to the one that runs the build's steps.
fn is_asked_by_a_script() -> bool {
    let (mut asks, mut must_succeed) = (false, false);
    for process in exec::ancestors() {
        match process.name.as_str() {
            "make" | "gmake" => {
                return asks
                    || is_diverted(&process, 1)
                    || !must_succeed && is_diverted(&process, 2);
            }
            "cudald" => return asks || is_diverted(&process, 2),
            "ninja" | "cmake" => return asks,
            _ => {
                let arguments = process.arguments();
                asks |= tests_a_status(&arguments);
                must_succeed |= recipe(&arguments).is_some_and(exits_on_failure);
            }
        }
    }
    false
}

/// Whether something between that process and this one takes the stream, as `$(shell)` and
/// `2>config.log` do. `make -O` collects both in a file that it has deleted.
fn is_diverted(process: &Process, stream: u8) -> bool {
    let own = PathBuf::from(format!("/proc/self/fd/{stream}"));
    let theirs = FileId::of(format!("/proc/{}/fd/{stream}", process.id).as_ref());
    let is_collected = |it: fs::Metadata| it.nlink() == 0 && !it.file_type().is_fifo();
    theirs.is_some() && theirs != FileId::of(&own) && !fs::metadata(own).is_ok_and(is_collected)
}

/// The command of `sh -c`.
fn recipe(arguments: &[String]) -> Option<&str> {
    let [_, option, recipe, ..] = arguments else {
        return None;
    };
    (option.starts_with('-') && option.ends_with('c')).then_some(recipe)
}

/// For `cc 2>log || (cat log; exit 1)`, which only keeps the messages together.
fn exits_on_failure(recipe: &str) -> bool {
    recipe.split_once("||").is_some_and(|(command, otherwise)| {
        let last = otherwise.trim_end_matches([' ', ';', ')', '}']);
        !command.contains(';') && !otherwise.contains(['|', '&']) && last.ends_with("exit 1")
    })
}

/// For a configure script, or a recipe that goes on after a failure.
fn tests_a_status(arguments: &[String]) -> bool {
    let is_configure = |word: &String| file_name(word.as_ref()).starts_with(b"config");
    let Some(recipe) = recipe(arguments) else {
        return arguments.iter().take(2).any(is_configure);
    };
    // automake's recipes have `||` between backquotes.
    let outside = String::from_iter(recipe.split('`').step_by(2));
    ["||", "if ", "$?", "! "]
        .iter()
        .any(|it| outside.contains(it))
        && !outside.contains("exit 1")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recipe_asks_only_if_the_build_goes_on_after_it() {
        for (recipe, asks) in [
            ("gcc -c a.c && mv a.o b.o", false),
            ("gcc -c `test -f 'a.c' || echo './'`a.c", false),
            ("if gcc -c a.c; then mv a.Tpo a.Po; else exit 1; fi", false),
            ("if gcc -c a.c; then echo yes >has; fi", true),
            ("gcc -c a.c || cp plain.o a.o", true),
        ] {
            let arguments = ["sh", "-c", recipe].map(String::from);
            assert_eq!(tests_a_status(&arguments), asks, "{recipe}");
        }
    }
}
