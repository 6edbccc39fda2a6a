//! The mends for a configure step, and the evidence that calls for each.
//!
//! A retry repeats the step's side effects, so each mend needs an error that points at it. A step
//! that fails for its own reason runs once.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::project::Project;
use super::{has_nvcc, scripts};
use crate::catalogue::Part;
use crate::config::Settings;
use crate::error::Result;
use crate::inspect::messages::build_tools::{CmakeError, misses_cuda};
use crate::inspect::messages::words;
use crate::plan::retired_libraries::{self, Retired};
use crate::store;
use crate::text::{file_name, shown};
use crate::toolkit::discover;
use crate::whole_build::layout;

/// Build folders record these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mend {
    /// Paths into a missing toolkit lead into the view.
    Toolkits,
    /// This machine's compilers replace missing ones.
    Compilers,
    /// Dropped policies are set to NEW, where that only refuses more.
    Policies,
    /// `CUDA::nvtx3` replaces `CUDA::nvToolsExt`.
    Nvtx,
    /// The project gets a `cmake_minimum_required`.
    MinimumVersion,
    /// `find_library` finds the toolkit's libraries, the driver's stubs and retired libraries.
    StandIns,
}

pub const STAND_INS_NOTE: &str =
    "CMake needs the driver or a retired library, and is shown stand-ins";

const EMPTY_ARCHIVE: &[u8] = b"!<arch>\n";

/// A project's own error usually stands within this many lines after the test that led to it.
const LINES_BEFORE_AN_ERROR: usize = 4;

/// Returns the folders that `find_library` is to search.
pub fn make_stand_ins(view: &Path, settings: &Settings) -> Result<[PathBuf; 4]> {
    let (retired, stubs) = (view.join("share/retired"), view.join("share/stubs"));
    for name in retired_libraries::usual_names() {
        store::write(&retired.join(format!("lib{name}.a")), EMPTY_ARCHIVE)?;
    }
    if let Ok(found) = discover::choose(settings)
        && view.join("include/nvml.h").exists()
    {
        layout::add_stub(&found.toolkit, settings, "nvidia-ml", &stubs)?;
    }
    Ok([view.join("lib64"), view.join("lib64/stubs"), stubs, retired])
}

/// Holds what one run of CMake has shown.
pub struct Evidence<'a> {
    pub project: &'a Project,
    pub view: &'a Path,
    pub settings: &'a Settings,
    pub errors: &'a [CmakeError],
    pub cache: &'a [u8],
    /// Lists the missing paths or names that a mend would replace in the project.
    pub replaced_by: &'a dyn Fn(Mend) -> Vec<PathBuf>,
}

impl Evidence<'_> {
    /// Returns the mends to add to those that the run already had.
    pub fn next_mends(&self, tried: &BTreeSet<Mend>, is_success: bool) -> Vec<Mend> {
        let candidates: &[Mend] = match is_success {
            true => &[Mend::Toolkits],
            false => &[
                Mend::Toolkits,
                Mend::Compilers,
                Mend::Policies,
                Mend::Nvtx,
                Mend::MinimumVersion,
                Mend::StandIns,
            ],
        };
        let is_next = |mend: &Mend| !tried.contains(mend) && self.calls_for(*mend, is_success);
        candidates.iter().copied().filter(is_next).collect()
    }

    fn calls_for(&self, mend: Mend, is_success: bool) -> bool {
        if mend == Mend::StandIns {
            return self.settings.retired.is_on()
                && has_nvcc(self.view)
                && self.misses_cuda_library();
        }
        let replaced = (self.replaced_by)(mend);
        let says = |text: &str| self.errors.iter().any(|it| it.text.contains(text));
        let is_named = || replaced.iter().any(|it| says(&shown(it)));
        !replaced.is_empty()
            && match mend {
                Mend::Toolkits if is_success => self.links_missing_library(),
                Mend::Toolkits => {
                    is_named()
                        || self.is_in_cuda_module()
                        || self.errors.iter().any(|it| misses_cuda(&it.text))
                        || self
                            .surroundings()
                            .iter()
                            .any(|text| replaced.iter().any(|it| text.contains(&shown(it))))
                        || self
                            .missed_variables()
                            .iter()
                            .any(|it| is_about_cuda(it) || self.searches(it).any(names_cuda))
                }
                Mend::Policies => self.errors.iter().any(CmakeError::refuses_old_policy),
                Mend::MinimumVersion => self.errors.iter().any(CmakeError::lacks_minimum_version),
                Mend::Compilers => is_named() || self.is_in_cuda_module(),
                _ => is_named(),
            }
    }

    /// CMake's own CUDA modules often fail without naming the compiler that they could not run.
    fn is_in_cuda_module(&self) -> bool {
        let mut files = self
            .errors
            .iter()
            .filter_map(|it| Some(&it.place.as_ref()?.0));
        files.any(|file| file.is_absolute() && file_name(file).contains_str("CUDA"))
    }

    /// CMake accepts a link with a file that does not exist, and the build fails later.
    fn links_missing_library(&self) -> bool {
        let words = self.project.link_words();
        let after = |option: &'static str| {
            words
                .iter()
                .filter_map(move |it| it.to_str()?.strip_prefix(option))
        };
        // CMake cannot read a missing library's SONAME, so it spells the file with -L and -l.
        let mut names = Vec::from_iter(after("-l").map(|name| format!("lib{name}.so")));
        names.retain(|name| self.project.texts().any(|text| text.contains_str(name)));
        let searched =
            after("-L").flat_map(|folder| names.iter().map(move |it| Path::new(folder).join(it)));
        let files = words.iter().map(PathBuf::from).chain(searched);
        let mut mapped = files.filter_map(|it| scripts::in_view(&it, self.view));
        mapped.any(|(_, in_view)| in_view.is_file() && !in_view.ends_with("nvcc"))
    }

    fn misses_cuda_library(&self) -> bool {
        let is_supplied = |variable: &&str| {
            let is_file = self.cache.contains_str(format!("\n{variable}:FILEPATH="));
            let mut searches = self.searches(variable).peekable();
            match searches.peek() {
                Some(_) => searches
                    .any(|call| call.to_lowercase().starts_with("library") && names_library(call)),
                // CMake's own modules and the project's macros name the variable after the library.
                None => {
                    is_file && variable.to_uppercase().contains("LIB") && is_about_cuda(variable)
                }
            }
        };
        self.missed_variables().iter().any(is_supplied)
    }

    /// Returns each error's text, and the lines of the script that lead up to each error.
    fn surroundings(&self) -> Vec<String> {
        let before = |(file, number): &(PathBuf, usize)| {
            let text = fs::read(self.project.source.join(file)).ok()?;
            let lines = text
                .lines()
                .take(*number)
                .skip(number.saturating_sub(LINES_BEFORE_AN_ERROR));
            Some(String::from_utf8_lossy(&bstr::join("\n", lines)).into())
        };
        let scripts = self
            .errors
            .iter()
            .filter_map(|it| before(it.place.as_ref()?));
        self.errors
            .iter()
            .map(|it| it.text.clone())
            .chain(scripts)
            .collect()
    }

    /// Returns the cache's variables whose search has failed, and that an error is about.
    fn missed_variables(&self) -> Vec<&str> {
        let surroundings = self.surroundings();
        let is_mentioned = |name: &&str| {
            // FindCUDAToolkit makes the target CUDA::NAME from CUDA_NAME_LIBRARY.
            let library = name
                .strip_prefix("CUDA_")
                .and_then(|it| it.strip_suffix("_LIBRARY"));
            let target = library.map(|it| format!("CUDA::{it}"));
            // A project tests NAME_FOUND, and its module has searched for NAME_LIBRARY.
            let is_its = |word: &str| {
                word == *name
                    || word.strip_suffix("FOUND").is_some_and(|it| {
                        it.ends_with('_') && name.starts_with(it) && it != "CUDA_"
                    })
            };
            surroundings.iter().any(|text| {
                words(text).any(is_its) || target.as_ref().is_some_and(|it| text.contains(it))
            })
        };
        let missed = self.cache.lines().filter(|it| it.ends_with(b"-NOTFOUND"));
        let names = missed.filter_map(|it| it.split_once_str(":")?.0.to_str().ok());
        names.filter(is_mentioned).collect()
    }

    /// Returns the project's `find_` calls for a variable, each from after `find_` up to its `)`.
    fn searches(&self, variable: &str) -> impl Iterator<Item = &str> {
        let calls = self.project.texts().flat_map(|text| {
            let starts = text.find_iter("find_").chain(text.find_iter("FIND_"));
            starts.filter_map(|at| {
                text[at + "find_".len()..]
                    .split_str(")")
                    .next()?
                    .to_str()
                    .ok()
            })
        });
        calls.filter(move |call| words(call).nth(1) == Some(variable))
    }
}

/// Returns whether `name`, as written after `-l`, belongs to the toolkit or the driver, or once did.
fn is_library(name: &str) -> bool {
    let name = name.strip_prefix("lib").unwrap_or(name);
    ["cuda", "nvidia-ml", "nvml"].contains(&name)
        || Retired::named(name).is_some()
        || Part::with_library(name.as_bytes()).is_some()
}

fn is_about_cuda(variable: &str) -> bool {
    variable
        .split('_')
        .any(|it| is_library(it) || is_library(&it.to_lowercase()))
}

fn names_library(call: &str) -> bool {
    let arguments = call.split(|it: char| it.is_whitespace() || "(\"".contains(it));
    arguments
        .filter_map(|it| it.split(['.', '$']).next())
        .any(is_library)
}

fn names_cuda(call: &str) -> bool {
    let call = call.to_lowercase();
    call.contains("cuda") || call.contains("nvcc") || names_library(&call)
}
