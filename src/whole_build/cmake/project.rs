//! Learns about a project and its build folder from CMake itself, its cache and its file API.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::mends::Mend;
use crate::args::{Language, is_binary_name};
use crate::error::Result;
use crate::exec::Command;
use crate::inspect::project;
use crate::paths::{entries, from_variable, resolved};
use crate::store;
use crate::text::{file_name, os, shell_split};

/// A script for `-C` that prints the folders. Only an existing cache sets the last variable.
const QUERY: &str = "message(\"cudald-folders\\n${CMAKE_SOURCE_DIR}\\n${CMAKE_BINARY_DIR}\\n\
                        ${CMAKE_HOME_DIRECTORY}\")\n";

/// Lists the mends of a build folder. `cmake --fresh` deletes it with the rest of CMakeFiles.
const MENDS_FILE: &str = "CMakeFiles/cudald-mends.json";

/// With this option, a generated Makefile has CMake configure only if a script has changed.
pub const IF_STALE: &str = "--check-build-system";

const FILE_API: &str = ".cmake/api/v1";

pub struct Project {
    pub source: PathBuf,
    pub build: PathBuf,
    /// Holds each CMake script and preset file under `source`, with its text.
    pub scripts: Vec<(PathBuf, Vec<u8>)>,
    /// Holds the arguments that set a variable.
    definitions: Vec<OsString>,
}

impl Project {
    /// Asks CMake which folders these arguments mean. With `-N`, it reads its presets and its cache,
    /// and does not configure.
    pub fn ask(cmake: &Command, args: &[OsString], view: &Path) -> Result<Self> {
        let query = view.join("share/folders.cmake");
        store::write(&query, QUERY.as_bytes())?;
        let mut cmake = cmake.clone();
        cmake
            .args(["-N", "-C"])
            .arg(query)
            .args(without_scripts(args));
        let answer = cmake.capture()?.stderr;
        let mut lines = answer
            .lines()
            .skip_while(|it| *it != b"cudald-folders")
            .skip(1);
        let mut next = || {
            lines
                .next()
                .filter(|it| !it.is_empty())
                .map(|it| resolved(os(it).as_ref()))
        };
        // If CMake refuses its arguments, the real run will say so.
        let (named, build, cached) = (next(), next().unwrap_or_default(), next());
        let source = cached
            .or(named)
            .filter(|it| it.join("CMakeLists.txt").is_file());
        let files = source
            .iter()
            .flat_map(|it| project::files(it))
            .filter(|it| is_script(it));
        Ok(Project {
            scripts: files
                .filter_map(|it| Some((resolved(&it), fs::read(&it).ok()?)))
                .collect(),
            source: source.unwrap_or(".".into()),
            build,
            definitions: args
                .iter()
                .filter(|it| is_definition(it))
                .cloned()
                .collect(),
        })
    }

    /// Returns the text of each script, and of each argument that sets a variable.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let scripts = self.scripts.iter().map(|(_, text)| &text[..]);
        scripts.chain(self.definitions.iter().map(|it| it.as_bytes()))
    }

    pub fn cache_file(&self) -> PathBuf {
        self.build.join("CMakeCache.txt")
    }

    /// CMake writes this file whenever it has configured.
    pub fn stamp_of_last_run(&self) -> Option<String> {
        store::stamp(&self.build.join("CMakeFiles/cmake.check_cache"))
    }

    /// Returns the mends that earlier runs in this build folder have needed.
    pub fn mends(&self) -> BTreeSet<Mend> {
        let text = fs::read(self.build.join(MENDS_FILE))
            .ok()
            .filter(|_| self.cache_file().exists());
        text.and_then(|it| serde_json::from_slice(&it).ok())
            .unwrap_or_default()
    }

    pub fn keep_mends(&self, mends: &BTreeSet<Mend>) -> Result<()> {
        let file = self.build.join(MENDS_FILE);
        if !self.cache_file().exists() || mends.is_empty() && !file.exists() {
            return Ok(());
        }
        store::write(&file, &serde_json::to_vec(mends).unwrap_or_default())
    }

    /// Returns the files in which CMake has recorded the compilers of these languages, with their text.
    pub fn compiler_records(&self, languages: &[&str]) -> Vec<(PathBuf, Vec<u8>)> {
        let mut records = Vec::new();
        for version in entries(&self.build.join("CMakeFiles")) {
            let files = languages
                .iter()
                .map(|it| version.join(format!("CMake{it}Compiler.cmake")));
            records.extend(files.filter_map(|file| Some((file.clone(), fs::read(file).ok()?))));
        }
        records
    }

    /// Returns whether the build folder's host compilers lie in a view, or `None` if it has none yet.
    pub fn has_recorded_shims(&self) -> Option<bool> {
        let records = self.compiler_records(&["C", "CXX", "Fortran"]);
        let is_shim = |text: &[u8]| {
            text.lines()
                .next()
                .is_some_and(|it| it.contains_str("/cudald/views/"))
        };
        let is_known = self.cache_file().exists() && !records.is_empty();
        is_known.then(|| records.iter().any(|(_, text)| is_shim(text)))
    }

    /// A run with a missing nvcc leaves an empty list in the cache, which every later run refuses.
    pub fn has_failed_to_detect_architectures(&self) -> bool {
        let cache = fs::read(self.cache_file()).unwrap_or_default();
        cache.contains_str("\nCMAKE_CUDA_ARCHITECTURES:STRING=\n")
            && self.compiler_records(&["CUDA"]).is_empty()
    }

    /// Looks for any mention of CUDA in the scripts, and in the sources and objects that they name.
    pub fn may_use_cuda(&self) -> bool {
        let mentions_cuda = |text: &[u8]| {
            let text = text.to_ascii_lowercase();
            ["cuda", "nvcc", "thrust", "include <cu", "include \"cu"]
                .iter()
                .any(|it| text.contains_str(it))
        };
        // CMake writes the paths of other build folders into the files that it generates.
        let written = self
            .scripts
            .iter()
            .filter(|(file, _)| !file.ends_with("cmake_install.cmake"));
        let texts = written.map(|(_, text)| &text[..]);
        let texts = Vec::from_iter(texts.chain(self.definitions.iter().map(|it| it.as_bytes())));
        if texts.iter().any(|it| mentions_cuda(it)) {
            return true;
        }
        let words = texts
            .iter()
            .flat_map(|it| it.split(|byte| b" \t\r\n\"();/}".contains(byte)));
        let words = BTreeSet::from_iter(words);
        let takes_all = words
            .iter()
            .any(|it| it.starts_with(b"GLOB") || it.eq_ignore_ascii_case(b"aux_source_directory"));
        let mut inputs = project::files(&self.source).filter(|file| {
            (Language::of_file(file).is_source() || is_binary_name(file))
                && (takes_all || words.contains(file_name(file)))
                && file.is_file()
        });
        inputs.any(|it| {
            Language::of_file(&it) == Language::Cuda
                || fs::read(it).is_ok_and(|it| mentions_cuda(&it))
        })
    }

    /// Returns whether the project or its user wants `native` as a CUDA architecture.
    pub fn asks_for_native(&self) -> bool {
        let is_request = |line: &[u8]| {
            let line = line.to_ascii_lowercase();
            let is_other = line.contains_str("march") || line.trim_ascii_start().starts_with(b"#");
            line.contains_str("native") && line.contains_str("arch") && !is_other
        };
        from_variable("CUDAARCHS").is_some_and(|it| it.as_os_str() == "native")
            || self.texts().flat_map(|it| it.lines()).any(is_request) && self.may_use_cuda()
    }

    /// Has the next run describe its targets through the file API.
    pub fn ask_for_link_lines(&self) {
        let query = self
            .build
            .join(FILE_API)
            .join("query/client-cudald/codemodel-v2");
        // If the build folder cannot be written, CMake will say so.
        let _ = query.is_absolute().then(|| store::write(&query, b""));
    }

    /// Returns the words of every target's link line, in every configuration.
    pub fn link_words(&self) -> Vec<OsString> {
        let mut replies = entries(&self.build.join(FILE_API).join("reply"));
        replies.retain(|file| file_name(file).starts_with(b"target-"));
        let mut words = Vec::new();
        for text in replies.iter().flat_map(fs::read) {
            let target: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
            let fragments = target["link"]["commandFragments"]
                .as_array()
                .into_iter()
                .flatten();
            let fragments = fragments.filter_map(|it| it["fragment"].as_str());
            words.extend(
                fragments
                    .filter_map(|it| shell_split(it.as_ref()))
                    .flatten(),
            );
        }
        words
    }

    /// Returns whether CMake 4 has given the project newer policies than it asks for.
    pub fn is_too_old_for_its_cmake(&self) -> bool {
        let top = fs::read(self.source.join("CMakeLists.txt")).unwrap_or_default();
        let top = top.to_ascii_lowercase();
        let asked = top.split_str("cmake_minimum_required").nth(1);
        let numbers = asked.unwrap_or(b"2.0").split(|it| !it.is_ascii_digit());
        let numbers = numbers.filter_map(|it| it.to_str().ok()?.parse::<u32>().ok());
        let cache = fs::read(self.cache_file()).unwrap_or_default();
        !top.is_empty()
            && numbers.take(2).lt([3, 5])
            && cache.contains_str("CMAKE_CACHE_MAJOR_VERSION:INTERNAL=4")
    }
}

fn is_script(file: &Path) -> bool {
    let is_named_so = matches!(
        file_name(file),
        b"CMakeLists.txt" | b"CMakePresets.json" | b"CMakeUserPresets.json"
    );
    (is_named_so || file.extension().is_some_and(|it| it == "cmake")) && file.is_file()
}

pub fn is_definition(word: &OsString) -> bool {
    let word = word.as_bytes();
    word.contains(&b'=') && (word.starts_with(b"-D") || !word.starts_with(b"-"))
}

/// Leaves out the user's own `-C` scripts, which must not run twice.
fn without_scripts(args: &[OsString]) -> Vec<&OsString> {
    let mut previous = None;
    let is_kept = |word: &&OsString| {
        let is_value = previous
            .replace((*word).clone())
            .is_some_and(|it| it == "-C");
        !is_value && !word.as_bytes().starts_with(b"-C")
    };
    args.iter().filter(is_kept).collect()
}
