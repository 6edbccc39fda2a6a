//! CMake's configure step under `cudald run`.

mod scripts;

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use walkdir::WalkDir;

use super::last_word;
use crate::config::Settings;
use crate::diagnostic::Note;
use crate::error::{Error, Result};
use crate::exec::{Command, Outcome};
use crate::inspect::messages::without_colours;
use crate::inspect::project::MOST_FILES;
use crate::paths::{list_from_variable, resolved};
use crate::plan::retired_libraries;
use crate::store;
use crate::text::os;
use crate::toolkit::discover;

/// CMake 4 refuses a project that asks for an older CMake than this, unless the variable is set.
pub const OLDEST_POLICIES: (&str, &str) = ("CMAKE_POLICY_VERSION_MINIMUM", "3.5");

/// `find_package` warns of these in a project from before CMake 3.12, and finds the toolkit without.
const PACKAGE_ROOTS: [&str; 2] = ["CUDA_ROOT", "CUDAToolkit_ROOT"];

const EMPTY_ARCHIVE: &[u8] = b"!<arch>\n";

/// `words` are cmake and its arguments, as the interposer has caught them.
pub fn configure(words: &[OsString]) -> Result<()> {
    let (program, args) = words.split_first().ok_or(Error::Exit(2))?;
    let mut cmake = Command::new(program);
    cmake
        .args(args)
        .env(crate::variables::CMAKE_CONFIGURES, "1");
    let Some(view) = super::current_view() else {
        return Err(cmake.exec());
    };
    if std::env::var_os("MAKELEVEL").is_some()
        && let Some((name, value)) = super::interposer::preload(&view)
    {
        cmake.env(name, value);
    }
    let (source, build) = folders(args);
    for name in unread_roots(&view, &source) {
        cmake.environment.push((name, None));
    }
    let outcome = cmake.run_and_echo_messages()?;
    let mut step = Step {
        cmake,
        view,
        source,
        build,
        outcome,
        complaints: Vec::new(),
    };
    if !step.has_worked() {
        step.repair(&Settings::load(&[])?)?;
    }
    if !step.outcome.is_success() {
        last_word::record_cmake(first_error(&step.outcome).as_deref(), step.is_too_old());
    }
    step.outcome.check()
}

struct Step {
    cmake: Command,
    view: PathBuf,
    source: PathBuf,
    build: PathBuf,
    /// Of the last run that the user has seen.
    outcome: Outcome,
    /// The messages of all that have failed.
    complaints: Vec<u8>,
}

impl Step {
    fn cache(&self) -> PathBuf {
        self.build.join("CMakeCache.txt")
    }

    /// It has not if a link depends on a library in a toolkit that does not exist.
    fn has_worked(&self) -> bool {
        let is_missing = |word: &[u8]| {
            let found = scripts::in_view(Path::new(os(word)), &self.view);
            found.is_some_and(|(_, new)| new.is_file() && !new.ends_with("nvcc"))
        };
        let files = WalkDir::new(&self.build).into_iter().flatten();
        let mut links = files
            .take(MOST_FILES)
            .filter(|it| it.file_name() == "build.make" || it.file_name() == "build.ninja")
            .filter_map(|it| fs::read(it.path()).ok());
        self.outcome.is_success()
            && !links.any(|text| text.split(u8::is_ascii_whitespace).any(is_missing))
    }

    /// Runs CMake again for as long as there is something new to try. Only a failure leads here, so
    /// no build that works gains a feature.
    fn repair(&mut self, settings: &Settings) -> Result<()> {
        let (mut notes, mut told) = (Vec::new(), 0);
        while !self.has_worked() {
            self.complaints.extend(&*self.outcome.stderr);
            let known = notes.len();
            for change in [Self::edit, Self::offer_stand_ins] {
                if notes.len() > known {
                    break;
                }
                for note in change(self, settings)? {
                    notes.extend(Some(note).filter(|it| !notes.contains(it)));
                }
            }
            if notes.len() == known {
                break;
            }
            let before = fs::read(self.cache()).unwrap_or_default();
            let outcome = self.cmake.capture()?;
            if outcome.is_success() || first_error(&outcome) != first_error(&self.outcome) {
                notes[told..]
                    .iter()
                    .for_each(|it| Note::from(it).print_once());
                outcome.replay();
                (self.outcome, told) = (outcome, notes.len());
            } else if !before.is_empty() {
                // Once the real cause is put right, the project must not keep what it has found here.
                store::write(&self.cache(), &before)?;
            }
        }
        Ok(())
    }

    /// Has the interposer show CMake edited copies of the scripts. Returns the notes.
    fn edit(&mut self, settings: &Settings) -> Result<Vec<String>> {
        let mut editor = scripts::Editor {
            view: &self.view,
            settings,
            complaints: &self.complaints,
            notes: Vec::new(),
        };
        for word in &mut self.cmake.words[1..] {
            *word = editor.argument(word);
        }
        let Some((name, library)) = super::interposer::preload(&self.view) else {
            return Ok(editor.notes);
        };
        let top = resolved(&self.source.join("CMakeLists.txt"));
        let mut mappings = Vec::new();
        for (file, text) in scripts::all(&self.source) {
            let edited = editor.script(&text, file == top);
            if edited != text {
                let name = store::name("script", [os(&edited)]);
                let copy = self.view.join("share").join(name);
                store::write(&copy, &edited)?;
                mappings.extend([file, copy]);
            }
        }
        let mappings = std::env::join_paths(mappings).unwrap_or_default();
        if !mappings.is_empty() {
            self.cmake.env(name, library);
            self.cmake.env(crate::variables::MAPPINGS, mappings);
        }
        Ok(editor.notes)
    }

    /// Has `find_library` find the driver, and what a link does without.
    fn offer_stand_ins(&mut self, settings: &Settings) -> Result<Vec<String>> {
        let (view, cache) = (&self.view, fs::read(self.cache()).unwrap_or_default());
        let is_missed = |line: &[u8]| line.ends_with(b"-NOTFOUND") && !line.starts_with(b"CMAKE_");
        let may_help = self.outcome.says("NOTFOUND") || cache.lines().any(is_missed);
        let is_allowed = settings.retired.0 && !self.outcome.is_success();
        if !may_help || !is_allowed || !view.join("bin/nvcc").exists() {
            return Ok(Vec::new());
        }
        let retired = view.join("share/retired");
        for name in retired_libraries::usual_names() {
            store::write(&retired.join(format!("lib{name}.a")), EMPTY_ARCHIVE)?;
        }
        let stubs = view.join("share/stubs");
        if let Ok(found) = discover::choose(settings)
            && view.join("include/nvml.h").exists()
        {
            super::layout::add_stub(&found.toolkit, settings, "nvidia-ml", &stubs)?;
        }
        let mut folders = list_from_variable("CMAKE_LIBRARY_PATH");
        folders.extend([view.join("lib64"), view.join("lib64/stubs"), stubs, retired]);
        let Ok(folders) = std::env::join_paths(folders) else {
            return Ok(Vec::new());
        };
        self.cmake.env("CMAKE_LIBRARY_PATH", folders);
        let note = "CMake has failed for want of the driver or of a retired library; it runs again, \
                    and finds stand-ins";
        Ok(vec![note.into()])
    }

    /// Whether the project has other policies than it asks for, since this is CMake 4.
    fn is_too_old(&self) -> bool {
        let top = fs::read(self.source.join("CMakeLists.txt")).unwrap_or_default();
        let top = top.to_ascii_lowercase();
        let asked = top.split_str("cmake_minimum_required").nth(1);
        let numbers = asked.unwrap_or(b"2.0").split(|it| !it.is_ascii_digit());
        let numbers = numbers.filter_map(|it| it.to_str().ok()?.parse::<u32>().ok());
        let cache = fs::read(self.cache()).unwrap_or_default();
        !top.is_empty()
            && numbers.take(2).lt([3, 5])
            && cache.contains_str("CMAKE_CACHE_MAJOR_VERSION:INTERNAL=4")
    }
}

/// The project's folder and the build folder.
fn folders(args: &[OsString]) -> (PathBuf, PathBuf) {
    let value = |option: &str| {
        let starts = |word: &OsString| word.as_bytes().starts_with(option.as_bytes());
        let at = args.iter().rposition(starts)?;
        match &args[at].as_bytes()[option.len()..] {
            [] => args.get(at + 1).map(PathBuf::from),
            joined => Some(os(joined).into()),
        }
    };
    let holding = |file: &str| {
        let mut folders = args.iter().map(PathBuf::from);
        folders.find(|folder| folder.join(file).is_file())
    };
    let source = value("-S")
        .or(value("-H"))
        .or_else(|| holding("CMakeLists.txt"));
    let build = value("-B").or_else(|| holding("CMakeCache.txt"));
    (source.unwrap_or(".".into()), build.unwrap_or(".".into()))
}

/// Those that cudald has set, and that the project does not read.
fn unread_roots(view: &Path, source: &Path) -> Vec<&'static str> {
    let mut names = Vec::from(PACKAGE_ROOTS);
    names.retain(|name| std::env::var_os(name).is_some_and(|value| value == view));
    for (_, text) in scripts::all(source) {
        let reads = |name: &str| text.contains_str(format!("ENV{{{name}}}"));
        names.retain(|name| !reads(name));
    }
    names
}

/// The first error on one line, without the calls that led to it.
fn first_error(outcome: &Outcome) -> Option<String> {
    let said = without_colours(&outcome.stderr);
    let mut lines = said.lines().skip_while(|it| !it.starts_with("CMake Error"));
    let heading = lines.next()?;
    // The place in one of CMake's own modules tells the user nothing.
    let heading = Some(heading).filter(|it| !it.contains("/Modules/") || !it.contains(" at /"));
    let is_its = |line: &&str| {
        !["CMake ", "Call Stack", "-- "]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let all = heading.into_iter().chain(lines.take_while(is_its));
    Some(Vec::from_iter(all.flat_map(str::split_whitespace)).join(" "))
}
