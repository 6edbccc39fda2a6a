//! Finds the top folder of a project, and the files under it that are the project's own.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::paths::{entries, folder_of, resolved, same_file};
use crate::text::{file_name, os};

/// A folder that holds one of these files can be built by itself.
#[rustfmt::skip]
const MAIN_BUILD_FILES: &[&str] = &["Makefile", "makefile", "GNUmakefile", "CMakeLists.txt",
    "configure", "configure.ac", "Makefile.am", "meson.build", "setup.py", "SConstruct", "build.sh",
    "make.sh", "compile.sh"];
#[rustfmt::skip]
const BUILD_EXTENSIONS: &[&str] = &["mk", "mak", "cmake", "am", "ac", "pro", "vcxproj", "vcproj"];
#[rustfmt::skip]
const SOURCE_EXTENSIONS: &[&str] = &["cu", "cuh", "c", "cc", "cpp", "cxx", "C", "h", "hh", "hpp",
    "hxx", "inl"];
/// The usual names of folders with other people's code, in lower case and without `-` or `_`.
#[rustfmt::skip]
const FOREIGN_FOLDERS: &[&str] = &["thirdparty", "3rdparty", "external", "externals", "extern",
    "vendor", "deps", "dependencies", "subprojects", "sitepackages", "nodemodules", "cmakefiles"];
/// Files that mark another checkout, a Python environment, a build folder, a toolkit's headers, or a
/// copy of Thrust or CUB.
#[rustfmt::skip]
const FOREIGN_MARKS: &[&str] = &[".git", "pyvenv.cfg", "conda-meta", "CMakeCache.txt",
    "meson-private", "driver_types.h", "device_vector.h", "util_namespace.cuh"];
/// A build file with one of these texts finds its subfolders without naming them.
const SEARCHES: &[&str] = &["*/", "find ", "GLOB", "wildcard *)"];

/// Bounds the search of a tree that is far larger than a project.
pub const MOST_FILES: usize = 100_000;

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension()
        .is_some_and(|it| extensions.iter().any(|one| it == *one))
}

pub fn is_source(file: &Path) -> bool {
    has_extension(file, SOURCE_EXTENSIONS)
}

fn is_main_build_file(file: &Path) -> bool {
    MAIN_BUILD_FILES
        .iter()
        .any(|it| it.as_bytes() == file_name(file))
}

/// `configure` is left out, because autoconf fills it with tests for every standard.
fn is_build_file(file: &Path) -> bool {
    let name = file_name(file);
    is_main_build_file(file) && name != b"configure"
        || name == b"aclocal.m4"
        || name == b"configure.in"
        || has_extension(file, BUILD_EXTENSIONS)
        || name
            .get(..5)
            .is_some_and(|it| it.eq_ignore_ascii_case(b"make."))
        || name
            .get(..9)
            .is_some_and(|it| it.eq_ignore_ascii_case(b"makefile."))
}

fn can_be_built(folder: &Path) -> bool {
    MAIN_BUILD_FILES.iter().any(|it| folder.join(it).is_file())
}

fn build_text(files: &[PathBuf]) -> Vec<u8> {
    let build_files = files.iter().filter(|it| is_build_file(it) && it.is_file());
    bstr::concat(build_files.filter_map(|it| fs::read(it).ok()))
}

/// Whether the build files of `top`, which hold `text`, also build `folder` below it. Otherwise that
/// folder is a neighbouring project.
fn includes(top: &Path, text: &[u8], folder: &Path) -> bool {
    let step = folder
        .strip_prefix(top)
        .ok()
        .and_then(|it| it.iter().next());
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    // `old.cpp` and `old_main` do not name the folder `old`.
    let is_named = |name: &[u8]| {
        text.find_iter(name).any(|at| {
            let after = &text[at + name.len()..];
            let next = after.strip_prefix(b".").unwrap_or(after).first();
            !text[..at].last().is_some_and(is_in_word) && !next.is_some_and(is_in_word)
        })
    };
    step.is_some_and(|it| is_named(it.as_encoded_bytes()))
        || SEARCHES.iter().any(|it| text.contains_str(it))
}

/// The folder of the sources that a CMake build folder was configured from.
fn configured_from(folder: &Path) -> Option<PathBuf> {
    let cache = fs::read(folder.join("CMakeCache.txt")).ok()?;
    let mut lines = cache.lines();
    let home = lines.find_map(|it| it.strip_prefix(b"CMAKE_HOME_DIRECTORY:INTERNAL="))?;
    Some(os(home).into())
}

/// The highest folder whose build includes `folder`. The search ends at the top of a checkout, and
/// never takes a folder that holds many projects, such as the home folder.
pub fn root(folder: &Path) -> Option<PathBuf> {
    let shared = [std::env::home_dir(), Some(std::env::temp_dir())];
    let is_shared = |it: &Path| {
        it.parent().is_none() || shared.iter().flatten().any(|other| same_file(it, other))
    };
    let (folder, mut root) = (resolved(folder), None::<&Path>);
    for above in folder.ancestors().take_while(|it| !is_shared(it)) {
        if let Some(sources) = configured_from(above) {
            return Some(sources);
        }
        if can_be_built(above) {
            match root {
                Some(below) if !includes(above, &build_text(&entries(above)), below) => break,
                _ => root = Some(above),
            }
        }
        if above.join(".git").exists() {
            break;
        }
    }
    root.map(PathBuf::from)
}

/// The files that a Makefile includes by a plain path, which may lead out of the project's folder.
fn included_by(makefile: &Path) -> Vec<PathBuf> {
    let text = fs::read(makefile).unwrap_or_default();
    let lines = text
        .lines()
        .filter_map(|it| it.trim_ascii().strip_prefix(b"include "));
    let files = lines.map(|name| folder_of(makefile).join(os(name.trim_ascii())));
    files
        .filter(|it| !has_extension(it, &["d"]) && it.is_file())
        .collect()
}

fn is_foreign(folder: &Path, files: &[PathBuf]) -> bool {
    let mut name = file_name(folder).to_ascii_lowercase();
    name.retain(|it| !b"-_".contains(it));
    let has = |mark: &&str| files.iter().any(|it| file_name(it) == mark.as_bytes());
    FOREIGN_FOLDERS.iter().any(|it| it.as_bytes() == name) || FOREIGN_MARKS.iter().any(has)
}

/// A project's own build files and sources, in an order that depends on their names alone.
#[derive(Default)]
pub struct OwnFiles {
    pub build_files: Vec<PathBuf>,
    pub sources: Vec<PathBuf>,
    seen: usize,
}

impl OwnFiles {
    pub fn under(root: &Path) -> Self {
        let (mut own, files) = (OwnFiles::default(), entries(root));
        own.add(&files, root, &build_text(&files));
        let included = Vec::from_iter(own.build_files.iter().flat_map(|it| included_by(it)));
        own.build_files.extend(included);
        own
    }

    /// `top` is the nearest folder that can be built, and `text` is that of its build files.
    fn add(&mut self, files: &[PathBuf], top: &Path, text: &[u8]) {
        self.seen += files.len();
        for file in files.iter().filter(|it| !file_name(it).starts_with(b".")) {
            if is_source(file) {
                self.sources.push(file.clone());
            } else if is_build_file(file) {
                // A file that configure has written names today's toolkit and GPU, whatever the project's age.
                if !files.contains(&crate::text::joined(file, ".in").into()) {
                    self.build_files.push(file.clone());
                }
            } else if self.seen < MOST_FILES && file.symlink_metadata().is_ok_and(|it| it.is_dir())
            {
                let inside = entries(file);
                if is_foreign(file, &inside) {
                } else if !inside.iter().any(|it| is_main_build_file(it)) {
                    self.add(&inside, top, text);
                } else if includes(top, text, file) {
                    self.add(&inside, file, &build_text(&inside));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_environments_and_vendored_code_are_not_the_projects_own() {
        let top = tempfile::tempdir().unwrap();
        let top = resolved(top.path());
        for (name, text) in [
            ("Makefile", "all: old.o ; make -C lib"),
            ("lib/Makefile", ""),
            ("lib/a.cu", ""),
            ("src/b.cpp", ""),
            ("old/Makefile", ""),
            ("old/c.cu", ""),
            ("env/pyvenv.cfg", ""),
            ("env/d.cu", ""),
            ("third_party/e.cu", ""),
        ] {
            crate::store::write(&top.join(name), text.as_bytes()).unwrap();
        }
        assert_eq!(
            OwnFiles::under(&top).sources,
            ["lib/a.cu", "src/b.cpp"].map(|it| top.join(it))
        );
        assert_eq!(root(&top.join("lib")), Some(top.clone()));
        assert_eq!(root(&top.join("old")), Some(top.join("old")));
    }
}
