//! Finds out why a symbol is undefined, for links, `cudald check` and `cudald why`.

use std::cell::OnceCell;
use std::path::Path;

use super::forgotten_inputs::{self, UnusedFiles};
use super::mangling::readable;
use super::missing::Missing;
use super::removed;
use super::similar_symbols::SimilarSymbols;
use super::{cuda_symbols, extension, openmp, parts};
use crate::binary::Linked;
use crate::diagnostic::{Finding, Kind, Severity, Subject};
use crate::inspect::openmp::runtime_of_directive;
use crate::python::Torch;
use crate::text::{file_name, list, shown};
use crate::toolkit::{Toolkit, names};

/// What depends on the missing symbols.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need<'a> {
    /// The linker has stopped at them, and has said so itself.
    Linking,
    /// The file does not load without them.
    Loading,
    /// This program cannot open the file without them.
    LoadingInto(&'a Path),
    /// The program that loads the file may provide them.
    Unknown,
}

/// The files among which the symbols are missing: a link's inputs, or what the loader loads.
pub trait Files {
    /// Returns the files' definitions that resemble one of `missing`.
    fn similar(&self, missing: &[Missing], need: Need) -> SimilarSymbols<'_>;
    /// Returns the unused files nearby that would define one of `missing`.
    fn unused_files(&self, missing: &[Missing]) -> UnusedFiles;
    /// Whether another file uses this definition, which is then an overload and no mistake.
    fn is_used(&self, symbol: &[u8]) -> bool;
    fn libraries(&self) -> Vec<(&Linked<'_>, &Path)>;
    /// Returns the name for `-l` of a common system library that has the symbol and is not linked.
    fn system_library_with(&self, _symbol: &[u8]) -> Option<&'static str> {
        None
    }
    /// Returns the torch that is imported first, which may not be the one that the file was built
    /// for.
    fn torch(&self) -> Option<&Torch> {
        None
    }
}

pub struct UndefinedSymbols<'a> {
    pub missing: &'a [Missing<'a>],
    pub files: &'a dyn Files,
    pub toolkit: Option<&'a Toolkit>,
    pub need: Need<'a>,
    /// The severity of a likely cause. A certain cause is always an error.
    pub severity: Severity,
}

pub struct Explanation<'a> {
    pub findings: Vec<Finding>,
    /// The symbols that no cause fits.
    pub unexplained: Vec<&'a [u8]>,
}

enum Certainty {
    Certain,
    Likely,
}

type Cause = fn(&Inquiry, &Missing) -> Option<Finding>;

/// The first cause that fits a symbol explains it.
const CAUSES: &[(Certainty, Cause)] = &[
    (Certainty::Certain, module_kept_by_a_library),
    (Certainty::Certain, wheel_older_than_toolkit),
    (Certainty::Certain, cudas_own),
    (Certainty::Likely, mismatched_definition),
    (Certainty::Likely, openmp_without_its_flag),
    (Certainty::Likely, forgotten_file),
    (Certainty::Likely, another_torch),
    (Certainty::Likely, of_a_retired_library),
    (Certainty::Likely, overload_or_static),
    (Certainty::Likely, part_not_installed),
    (Certainty::Likely, spelled_like_cudas),
    (Certainty::Likely, no_closer_cause),
];

/// Holds the undefined symbols, and the files that have been read so far to explain them.
struct Inquiry<'a> {
    undefined: &'a UndefinedSymbols<'a>,
    similar: OnceCell<SimilarSymbols<'a>>,
    unused_files: OnceCell<UnusedFiles>,
}

pub fn explain<'a>(undefined: &UndefinedSymbols<'a>) -> Explanation<'a> {
    let inquiry = Inquiry {
        undefined,
        similar: OnceCell::new(),
        unused_files: OnceCell::new(),
    };
    let (mut explained, mut unexplained) = (Vec::new(), Vec::new());
    for missing in undefined.missing {
        match inquiry.first_cause(missing) {
            Some(finding) => explained.push((missing.name, finding)),
            None => unexplained.push(missing.name),
        }
    }
    Explanation {
        findings: one_for_each_mistake(explained),
        unexplained,
    }
}

impl Inquiry<'_> {
    fn first_cause(&self, missing: &Missing) -> Option<Finding> {
        CAUSES.iter().find_map(|(certainty, cause)| {
            let finding = cause(self, missing)?;
            Some(match certainty {
                Certainty::Certain => finding,
                Certainty::Likely => finding.severity(self.undefined.severity),
            })
        })
    }

    fn similar_definition(&self, missing: &Missing) -> Option<Finding> {
        let files = self.undefined.files;
        self.similar
            .get_or_init(|| files.similar(self.undefined.missing, self.undefined.need))
            .explain(missing, &|symbol| files.is_used(symbol))
    }
}

fn module_kept_by_a_library(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    if !names::is_internal_symbol(missing.name) {
        return None;
    }
    let libraries = inquiry.undefined.files.libraries();
    libraries
        .into_iter()
        .find_map(|(library, path)| cuda_symbols::module_inside(missing, library, path))
}

fn wheel_older_than_toolkit(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    extension::in_newer_wheel(missing, inquiry.undefined.toolkit?)
}

fn cudas_own(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    cuda_symbols::explain(missing, inquiry.undefined.toolkit)
}

/// Overloads and static functions are common in correct code, so a forgotten file with the exact
/// symbol is the likelier cause.
fn is_overload_or_static(other: &Finding) -> bool {
    matches!(other.kind, Kind::SignatureMismatch | Kind::StaticDefinition)
}

fn mismatched_definition(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    inquiry
        .similar_definition(missing)
        .filter(|other| !is_overload_or_static(other))
}

fn overload_or_static(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    inquiry
        .similar_definition(missing)
        .filter(is_overload_or_static)
}

fn of_a_retired_library(_: &Inquiry, missing: &Missing) -> Option<Finding> {
    removed::library_function(&missing.by, str::from_utf8(missing.name).ok()?)
}

fn openmp_without_its_flag(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    let finding = openmp::compiled_without_flag(missing)?;
    let mut all = inquiry.undefined.missing.iter();
    let has_directives = all.any(|other| runtime_of_directive(other.name).is_some());
    (inquiry.undefined.need == Need::Linking && !has_directives).then_some(finding)
}

fn forgotten_file(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    let other = overload_or_static(inquiry, missing);
    let may_be_forgotten = match inquiry.undefined.need {
        Need::Linking | Need::Loading => true,
        Need::LoadingInto(_) => false,
        // The objects of a plugin's host often lie beside it.
        Need::Unknown => other.is_some() || spelled_like_cudas(inquiry, missing).is_some(),
    };
    if !may_be_forgotten {
        return None;
    }
    let files = inquiry.undefined.files;
    let finding = match files.system_library_with(missing.name) {
        Some(name) => {
            forgotten_inputs::forgotten(missing, &format!("lib{name}"), &format!("-l{name}"))
        }
        None => inquiry
            .unused_files
            .get_or_init(|| files.unused_files(inquiry.undefined.missing))
            .explain(missing)?,
    };
    Some(finding.evidence(other.map(|other| format!("another possible cause: {}", other.message))))
}

fn another_torch(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    let finding = extension::of_another_torch(missing, inquiry.undefined.files.torch()?)?;
    let other = overload_or_static(inquiry, missing);
    Some(finding.evidence(other.into_iter().flat_map(|other| other.evidence)))
}

fn part_not_installed(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    parts::missing_symbol(missing.name, inquiry.undefined.toolkit?)
}

fn spelled_like_cudas(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    let finding = cuda_symbols::suspect(missing, inquiry.undefined.toolkit)?;
    let driver = names::driver_library_for(missing.name).map(str::as_bytes);
    let mut libraries = inquiry.undefined.files.libraries().into_iter();
    let linked = libraries.find(|(_, path)| Some(names::stem(file_name(path))) == driver);
    Some(match linked {
        Some((library, path)) if library.defines(missing.name) => {
            forgotten_inputs::too_early(missing.name, path)
        }
        Some((_, path)) => cuda_symbols::outdated_driver(missing, path),
        None => finding,
    })
}

fn no_closer_cause(inquiry: &Inquiry, missing: &Missing) -> Option<Finding> {
    let help = match inquiry.undefined.need {
        Need::Linking | Need::Unknown => return None,
        Need::Loading => "add the object or library that defines it to the link".to_owned(),
        Need::LoadingInto(host) => format!(
            "define it in {0} and link that with -rdynamic; an object that nothing in {0} uses \
             is left out of an archive",
            shown(host)
        ),
    };
    let rest = "and nothing that is loaded defines it";
    let mut finding = missing.error(Kind::UndefinedSymbol, rest).help(help);
    finding.subject = extension::is_torchs(missing.name).then_some(Subject::TorchSymbol);
    Some(finding)
}

/// Merges the findings for one absent library or object, however many symbols it has.
fn one_for_each_mistake(mut explained: Vec<(&[u8], Finding)>) -> Vec<Finding> {
    // A name from the user's source says more than one of nvcc's helpers.
    explained.sort_by_key(|(name, _)| names::is_internal_symbol(name));
    let mut groups: Vec<(Finding, Vec<&[u8]>)> = Vec::new();
    for (name, finding) in explained {
        let can_join = matches!(
            finding.kind,
            Kind::ForgottenInput
                | Kind::UndefinedCudaSymbol
                | Kind::NeedsOpenmp
                | Kind::RemovedCudaApi
                | Kind::SampleKit
                | Kind::TorchMismatch
                | Kind::WheelTooOld
        );
        let is_same_mistake =
            |first: &Finding| can_join && first.kind == finding.kind && first.help == finding.help;
        match groups.iter_mut().find(|(first, _)| is_same_mistake(first)) {
            Some((_, others)) => others.push(name),
            None => groups.push((finding, Vec::new())),
        }
    }
    groups
        .into_iter()
        .map(|(finding, others)| finding.evidence(also_missing(&others)))
        .collect()
}

fn also_missing(symbols: &[&[u8]]) -> Option<String> {
    const MOST_NAMED: usize = 4;
    let named = list(symbols.iter().take(MOST_NAMED).map(|name| readable(name)));
    match symbols.len() {
        0 => None,
        1..=MOST_NAMED => Some(format!("also missing: {named}")),
        count => Some(format!(
            "also missing: {named} and {} more",
            count - MOST_NAMED
        )),
    }
}
