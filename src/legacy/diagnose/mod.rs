//! From a failed compile's errors to the mends that they call for.

use std::collections::BTreeSet;
use std::path::Path;

use super::edit::Edit;
use super::macro_clash::MacroClash;
use super::mend::{Mend, Standard};
use super::messages::{Error, words};
use super::project::Project;
use super::tables::{self, Kind, Removed};
use crate::args::Language;

pub struct Failure<'a> {
    pub errors: &'a [Error],
    pub project: &'a Project,
    pub language: Language,
    /// The toolkit's major version.
    pub toolkit: u32,
    pub product: Product,
    /// The user's line has a `-std`.
    pub has_own_standard: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Product {
    HostAndDeviceCode,
    /// PTX or a cubin, for the driver to load.
    DeviceCode,
}

#[rustfmt::skip]
const DROPPED_BY_CXX17: &[&str] = &["dynamic exception specification", "'register' storage class",
    "‘register’ storage class", "\"register\" storage class"];
#[rustfmt::skip]
const REFUSED_BY_CXX17: &[&str] = &["incrementing a bool", "in ‘operator++’ is forbidden",
    "in 'operator++' is forbidden", "incrementing expression of type bool"];
#[rustfmt::skip]
const REFUSED_BY_CXX11: &[&str] = &["string literal operator", "literal operator not found",
    "invalid suffix on literal", "no matching literal operator", "narrowing conversion",
    "cannot be narrowed", "needed for in-class initialization"];
/// What nvcc says of an unknown type in a parameter, a typedef or a base, without naming it.
const UNKNOWN_QUALIFIED_TYPE: &[&str] = &[
    "qualified name is not allowed",
    "not a class or struct name",
];
/// Pairs of words that a single error has, where C++11 took away a conversion.
#[rustfmt::skip]
const LOST_CONVERSIONS: &[[&str; 2]] = &[["make_pair", "match"], ["make_pair", "rvalue reference"],
    ["stream", "operator=="],
    ["stream", "operator!="], ["stream", "no operator \"==\""], ["stream", "no operator \"!=\""],
    ["stream", "to ‘bool’"], ["stream", "to 'bool'"], ["stream", "to \"bool\""]];
/// Names that C++11 added to `std`, and that old programs use for their own things.
#[rustfmt::skip]
const NEW_IN_CXX11: &[&str] = &["array", "begin", "end", "function", "hash", "move", "next", "prev",
    "rank", "ratio", "ref", "tuple", "extent", "forward", "mutex", "thread", "isnan", "isinf"];
/// Names that C++17 added to `std`, and that old programs use for their own things.
const NEW_IN_STD: &[&str] = &["byte", "data", "size", "clamp", "gcd", "sample", "apply"];
#[rustfmt::skip]
const SIGNS_OF_CXX11: &[&[&str]] = &[&["nullptr"], &["constexpr"], &["decltype"], &["auto"],
    &["static_assert"], &["noexcept"], &["override"], &["enum", "class"], &["unique_ptr"],
    &["std", "::", "move"], &["chrono"], &["cstdint"], &["operator", "\"\""]];

impl Failure<'_> {
    pub fn mends(&self) -> BTreeSet<Mend> {
        let mut mends = BTreeSet::new();
        let removed = tables::removed().filter(|removed| removed.since <= self.toolkit);
        mends.extend(removed.filter_map(|removed| self.mend_for(removed)));
        if self.uses_cuda() {
            mends.extend(self.dialect());
            mends.extend(self.libraries(&mends));
            mends.extend(self.system_headers());
            let clashes = MacroClash::shown_by(self.errors, self.project);
            mends.extend(clashes.into_iter().map(Mend::HiddenMacro));
            if self.says(&["include both cublas.h and cublas_v2.h"]) {
                mends.insert(Mend::BothCublas);
            }
        }
        if self.language == Language::Cuda {
            mends.extend(self.clashes());
            // Only ptxas refuses a vote, so waiting for the evidence would take a whole compile.
            let votes = ["__any", "__all", "__ballot"];
            let is_called = |vote: &&str| {
                self.project
                    .has_for_certain(vote, |code, at| code.start_of_call(at).is_some())
            };
            if !mends.is_empty() && self.toolkit >= 13 && votes.iter().any(is_called) {
                mends.insert(Mend::Edit(Edit::WarpCalls));
            }
        }
        mends
    }

    fn says(&self, phrases: &[&str]) -> bool {
        self.errors.iter().any(|error| error.says(phrases))
    }

    fn misses(&self, name: &str) -> bool {
        self.errors.iter().any(|error| error.misses(name))
    }

    /// Whether an error, or the statement that it is about, has a word that passes the test.
    fn is_about(&self, error: &Error, test: impl Fn(&str) -> bool) -> bool {
        let statement = error.place.as_ref();
        let statement = statement.map(|(file, line)| self.project.statement_at(file, *line));
        let statement = String::from_utf8_lossy(statement.as_deref().unwrap_or_default());
        [&error.text[..], &error.details, &statement]
            .into_iter()
            .any(|text| words(text).any(&test))
    }

    /// Macros may have added `_v2` or `_ptsz` to the function's name.
    fn refuses_arguments_of(&self, function: &str) -> bool {
        let is_it = |word: &str| {
            let suffix = word.strip_prefix(function);
            suffix.is_some_and(|it| matches!(it, "" | "WithFlags") || it.starts_with('_'))
        };
        let mut errors = self.errors.iter();
        errors.any(|error| error.is_about_arguments() && self.is_about(error, is_it))
    }

    fn mend_for(&self, removed: Removed) -> Option<Mend> {
        let (name, is_cuda) = (removed.name, self.language == Language::Cuda);
        let (is_called_for, mend) = match removed.kind {
            Kind::Function | Kind::Version | Kind::Renamed(_) => {
                (self.misses(name), Mend::Name(removed))
            }
            Kind::Parameters => (self.refuses_arguments_of(name), Mend::Name(removed)),
            // A source's own overloads for vectors hide that the one for floats is gone.
            Kind::Device => (
                is_cuda && (self.misses(name) || self.refuses_arguments_of(name)),
                Mend::Name(removed),
            ),
            Kind::Macro => (
                is_cuda
                    && self
                        .errors
                        .iter()
                        .any(|it| self.is_about(it, |word| word == name)),
                Mend::Name(removed),
            ),
            Kind::Field => {
                let mut errors = self.errors.iter();
                let is_missed = errors.any(|it| it.misses(name) && it.says(&["cudaDeviceProp"]));
                (is_missed, Mend::Edit(Edit::DeviceProperties))
            }
            Kind::Texture => (self.misses_reference(name), Mend::Edit(Edit::Textures)),
            Kind::Surface => (self.misses_reference(name), Mend::Edit(Edit::Surfaces)),
            Kind::Warp => (
                is_cuda && self.misses_warp_call(name),
                Mend::Edit(Edit::WarpCalls),
            ),
            Kind::Header => (self.misses_header(name), Mend::Name(removed)),
            Kind::Library => return None,
        };
        is_called_for.then_some(mend)
    }

    fn misses_reference(&self, name: &str) -> bool {
        let is_missed = if name == "texture" || name == "surface" {
            let is_template = |error: &Error| error.says(&[&format!("{name} is not a template")]);
            self.language == Language::Cuda
                && (self.errors.iter().any(is_template)
                    || self.misses(name) && self.project.has(&[name, "<"]))
        } else {
            self.misses(name)
        };
        is_missed
            && self.product == Product::HostAndDeviceCode
            && !self.project.gives_references_to_the_driver()
    }

    fn misses_warp_call(&self, name: &str) -> bool {
        if name.starts_with("__shfl") {
            let is_own = |error: &Error| error.is_a_clash() && error.says(&[&format!("\"{name}(")]);
            return self.misses(name)
                || self.errors.iter().any(is_own)
                || self.refuses_arguments_of(name) && self.calls(name);
        }
        let plain_name = name.trim_start_matches('_');
        self.says(&["'vote' without '.sync'"]) && (self.calls(name) || self.calls(plain_name))
    }

    fn calls(&self, function: &str) -> bool {
        self.project.has(&[function, "("])
    }

    fn misses_header(&self, header: &str) -> bool {
        let mut errors = self.errors.iter();
        self.uses_cuda() && errors.any(|error| error.missed_header() == Some(header))
    }

    fn uses_thrust(&self) -> bool {
        self.project.includes_under("thrust") || self.project.includes_under("cub")
    }

    fn uses_cuda(&self) -> bool {
        let is_cudas = |header: &Path| {
            let name = header.to_string_lossy();
            #[rustfmt::skip]
            let starts = ["cuda", "cublas", "cufft", "curand", "cusparse", "cusolver", "cuComplex",
                "cudnn", "npp", "nvrtc", "vector_types.h", "driver_types.h", "cutil",
                "helper_cuda"];
            starts.iter().any(|start| name.starts_with(start))
        };
        self.language == Language::Cuda
            || self.uses_thrust()
            || self.project.other_headers.iter().any(|it| is_cudas(it))
    }

    fn dialect(&self) -> Vec<Mend> {
        if self.language == Language::C {
            return Vec::new();
        }
        let needs_cxx17 = self.uses_thrust() || self.project.includes_under("cuda");
        let may_go_back = !self.has_own_standard && (!needs_cxx17 || self.toolkit < 13);
        let has_ambiguous = |names: &[&str]| {
            let is_one = |error: &Error| {
                error.says(&["is ambiguous"]) && words(&error.text).any(|it| names.contains(&it))
            };
            self.errors.iter().any(is_one) && self.project.has(&["using", "namespace", "std"])
        };
        let lost_conversion = |error: &Error| {
            let has = |word: &&str| error.says(&[word]) || error.details.contains(word);
            LOST_CONVERSIONS.iter().any(|pair| pair.iter().all(has))
        };
        let mut mends = Vec::new();
        if self.says(&["requires at least C++17", "requires at least C++ 17"]) {
            mends.push(Mend::Standard(Standard::Cxx17));
        } else if may_go_back
            && (self.says(REFUSED_BY_CXX11)
                || self.errors.iter().any(lost_conversion)
                || has_ambiguous(NEW_IN_CXX11))
            && !needs_cxx17
            && !SIGNS_OF_CXX11.iter().any(|sign| self.project.has(sign))
        {
            return vec![Mend::Standard(Standard::Cxx03)];
        } else if may_go_back
            && (self.says(REFUSED_BY_CXX17) || has_ambiguous(NEW_IN_STD))
            && !self.project.has(&["if", "constexpr"])
        {
            return vec![Mend::Standard(Standard::Cxx14)];
        }
        if self.says(DROPPED_BY_CXX17) {
            mends.push(Mend::Edit(Edit::OldSyntax));
        }
        mends
    }

    /// The C and C++ libraries' headers that the source uses and never had to include.
    fn system_headers(&self) -> Vec<Mend> {
        // What is supplied comes before the source's first line, and so before such a setting.
        let settings = [
            "NDEBUG",
            "_FILE_OFFSET_BITS",
            "_GLIBCXX_USE_CXX11_ABI",
            "_GLIBCXX_DEBUG",
        ];
        if self.language == Language::C
            || settings.iter().any(|it| self.project.has(&["define", it]))
        {
            return Vec::new();
        }
        let is_missed = |name: &str| {
            let mut errors = self.errors.iter();
            errors.any(|it| it.misses(name) && (it.says(&["std"]) || !it.says(&["member"])))
        };
        let of_c = tables::of_the_system().filter(|(_, name)| match name.strip_suffix('(') {
            Some(function) => is_missed(function) && self.calls(function),
            None => is_missed(name),
        });
        let is_used = |name: &str| {
            self.project.has(&["std", "::", name])
                || self.project.has(&["using", "namespace", "std"]) && self.calls(name)
        };
        let of_cxx = tables::declared()
            .filter(|it| it.namespace == "std" && is_missed(it.name) && is_used(it.name));
        let headers = of_c
            .map(|(header, _)| header)
            .chain(of_cxx.map(|it| it.header));
        let is_new = |header: &&str| !self.project.other_headers.contains(Path::new(header));
        headers.filter(is_new).map(Mend::Include).collect()
    }

    /// Thrust's and CUB's removed names, and the headers that they no longer bring in. A compile
    /// with Thrust is slow, so once one of these shows, all that the text has are mended.
    fn libraries(&self, others: &BTreeSet<Mend>) -> Vec<Mend> {
        // What is supplied comes before the source's first line, and so before such a setting.
        let is_configured = [
            "THRUST_DEVICE_SYSTEM",
            "THRUST_HOST_SYSTEM",
            "CUB_NS_PREFIX",
        ]
        .iter()
        .any(|setting| self.project.has(&["define", setting]));
        if !self.uses_thrust() || is_configured {
            return Vec::new();
        }
        let removed: Vec<_> = tables::of_kind(Kind::Library)
            .filter(|removed| removed.since <= self.toolkit && self.uses_from_library(removed))
            .collect();
        let not_included: Vec<_> = tables::declared()
            .filter(|it| !self.project.other_headers.contains(Path::new(it.header)))
            .filter(|it| self.misses(it.name) || self.project.has(&[it.namespace, "::", it.name]))
            .collect();
        let is_removed = |word: &str| removed.iter().any(|it| it.last_name() == word);
        let is_unknown_type = |error: &Error| {
            error.says(UNKNOWN_QUALIFIED_TYPE)
                && self.is_about(error, |word| not_included.iter().any(|it| it.name == word))
        };
        let is_shown = !others.is_empty()
            || not_included.iter().any(|it| self.misses(it.name))
            || self.errors.iter().any(is_unknown_type)
            || self.errors.iter().any(|it| self.is_about(it, is_removed));
        if !is_shown {
            return Vec::new();
        }
        let headers = not_included.iter().map(|it| Mend::Include(it.header));
        let gone = tables::of_kind(Kind::Header).filter(|it| {
            it.since <= self.toolkit
                && (it.name.starts_with("cub/") || it.name.starts_with("thrust/"))
                && self.project.other_headers.contains(Path::new(it.name))
        });
        let names = removed.into_iter().chain(gone).map(Mend::Name);
        names.chain(headers).collect()
    }

    fn uses_from_library(&self, removed: &Removed) -> bool {
        let (project, name) = (self.project, removed.last_name());
        let is_used = match removed.name.split_once("::") {
            Some((namespace, _)) => {
                project.has(&[namespace, "::", name])
                    || (project.has(&["namespace", namespace, ";"]) && self.misses(name))
            }
            None => project.has(&[name]),
        };
        let is_own = ["struct", "class", "define"].map(|word| project.has(&[word, name]));
        is_used && !is_own.contains(&true)
    }

    /// Things that are defined or declared twice.
    fn clashes(&self) -> Vec<Mend> {
        let mut mends = Vec::new();
        for error in self.errors {
            if error.text.starts_with("function \"atomic") && error.says(&["already been defined"])
            {
                mends.push(Mend::Edit(Edit::OwnAtomics));
            }
            if error.says(&["illegal combination of memory qualifiers"]) && self.has_device_kernel()
            {
                mends.push(Mend::Edit(Edit::DeviceKernels));
            }
            let place = error.place.as_ref();
            if place.is_some_and(|(file, _)| file.ends_with("bits/mathcalls.h"))
                && error.says(&["exception specification is incompatible"])
            {
                mends.push(Mend::NewGlibc);
            }
        }
        mends
    }

    fn has_device_kernel(&self) -> bool {
        self.project.has(&["__global__", "__device__"])
            || self.project.has(&["__device__", "__global__"])
    }

    /// Whether a C++ source failed because it holds kernels.
    pub fn has_kernels(&self) -> bool {
        let is_cudas = |word: &str| matches!(word, "__global__" | "threadIdx" | "blockIdx");
        let mut errors = self.errors.iter();
        self.language == Language::Cxx
            && (self.project.has(&["__global__"]) || self.project.has(&["<", "<", "<"]))
            && errors.any(|it| self.is_about(it, is_cudas) || it.details.contains("<<<"))
    }
}

/// The oldest architecture that has all that the errors miss, and what asks for it.
pub fn needed_architecture(errors: &[Error]) -> Option<(u32, String)> {
    let mut needs = Vec::new();
    for error in errors {
        for (entry, number) in tables::architectures() {
            let is_missed = match entry.split_once('(') {
                Some((name, target)) => {
                    error.says(&[&format!("function \"{name}\" matches")])
                        && error.details.contains(&format!("({target} *"))
                }
                None => error.misses(entry) || is_unknown_namespace(error, entry),
            };
            if is_missed {
                needs.push((number, entry.split('(').next().unwrap_or(entry).to_owned()));
            }
        }
        // ptxas and libcu++ say it themselves.
        for phrase in [" requires .target sm_", " are only supported for sm_"] {
            if let Some((what, rest)) = error.text.split_once(phrase)
                && let Some(Ok(number)) = words(rest).next().map(str::parse)
            {
                needs.push((
                    number,
                    what.trim_start_matches("#error ").trim_matches('"').into(),
                ));
            }
        }
    }
    needs.into_iter().max()
}

fn is_unknown_namespace(error: &Error, name: &str) -> bool {
    error.says(&["namespace name"]) && words(&error.details).any(|word| word == name)
}

#[cfg(test)]
mod tests;
