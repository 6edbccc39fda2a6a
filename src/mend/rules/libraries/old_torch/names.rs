//! Supplies the macros, types and functions that torch has removed, each by itself.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;

use super::headers::is_lost_header;
use super::installation::{includes_torch, is_c, torch_folder, torch_of, written_source};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::words;
use crate::mend::fix::{WANTS, file};
use crate::mend::*;
use crate::text::shown;

pub struct TorchNames;

/// A header supplies the names that it tests for with the prefix `WANTS`.
const PARTS: &[(&str, &str)] = &[
    ("cudald/aten.h", include_str!("aten.h")),
    ("cudald/thc.h", include_str!("thc.h")),
    ("cudald/th_blas.h", include_str!("th_blas.h")),
    ("cudald/thc_blas.h", include_str!("thc_blas.h")),
];
const TYPES: &[&str] = &["IntList", "THCState", "THCThrustAllocator"];
/// Stands for `AT_DISPATCH` on `x.type()`, which has no name of its own.
const DISPATCH: &str = "dispatch_on_type";
/// torch has kept this member, but it no longer returns the state.
const LAZY_INIT: &str = "lazyInitCUDA";

fn names_in(part: &'static str) -> impl Iterator<Item = &'static str> {
    words(part).filter_map(|word| word.strip_prefix(WANTS))
}

fn names() -> impl Iterator<Item = &'static str> {
    PARTS.iter().flat_map(|(_, part)| names_in(part))
}

/// Whether a statement gives a variable of this name the value of some `x.type()`.
fn holds_a_type(text: &Text, variable: &[u8], may_follow: bool) -> bool {
    text.uses(variable).iter().any(|&at| {
        let end = (at..text.all().end).find(|&end| text.is(end, ";"));
        let end = end.unwrap_or(at);
        text.is(at + 1, "=")
            && (text.has_at(end.wrapping_sub(3), &["type", "(", ")"])
                || may_follow && end == at + 3 && holds_a_type(text, text.token(at + 2), false))
    })
}

pub fn is_needed(text: &Text, name: &str) -> bool {
    let uses = text.uses(name);
    let declares_type = |&at: &usize| {
        text.is_any(at.wrapping_sub(1), &["struct", "class", "using"])
            || text.is(at + 1, ";") && text.before(at) != b"::"
    };
    match name {
        DISPATCH => {
            // torch has lost this one macro, so it is not expanded. A source that uses it is as old
            // as `type()`.
            (holds_a_type(text, b"the_type", true) || text.has(&["AT_DISPATCH_ALL_TYPES_AND_HALF"]))
                && !(text.text).contains_str("scalar_type(const at::DeprecatedTypeProperties&")
        }
        _ if uses.is_empty() => false,
        LAZY_INIT => {
            let uses_value = |&at: &usize| {
                let earlier = (0..at).rev();
                let mut statement = earlier.take_while(|&at| !text.is_any(at, &[";", "{", "}"]));
                statement.any(|at| text.is_any(at, &["=", "return"])) || !text.is(at + 3, ";")
            };
            uses.iter().any(uses_value) && !text.toolkit_has("getTHCState")
        }
        _ if TYPES.contains(&name) => !uses.iter().any(declares_type) && !text.toolkit_has(name),
        _ => !text.may_declare(name) && !text.toolkit_has(name),
    }
}

/// Matches `THCudaTensor_data`, `THFloatStorage`, `THCTensor_(size)`, but not `THREADS`.
fn is_of_old_tensors(name: &str) -> bool {
    name.starts_with("TH") && (name.contains("Tensor") || name.contains("Storage"))
}

fn unmended(case: &Case) -> Option<Finding> {
    let torch = torch_folder(case.setup.line)?;
    let is_ths = |name: &str| {
        let rest = name.strip_prefix("TH").unwrap_or_default();
        rest.starts_with(char::is_uppercase) && rest.contains(char::is_lowercase)
    };
    let is_ths_header = |header: &&str| header.starts_with("TH") && !torch.join(header).exists();
    let messages = case.messages();
    let lost = messages.unknown_names().filter(|it| is_ths(it.1));
    let (place, name) = match messages.missing_header().filter(is_ths_header) {
        Some(header) => (shown(&case.compiled.source.path), header),
        None => lost
            .min_by_key(|it| !is_of_old_tensors(it.1))
            .map(|(error, name)| (case.compiled.place_of(error), name))?,
    };
    let is_mendable = is_lost_header(torch, name) || names().any(|it| it == name);
    let help = if is_mendable && !is_c(case) && !case.setup.policy.settings.mend.is_on() {
        "cudald supplies it unless the setting `mend` is off"
    } else if is_of_old_tensors(name) || is_c(case) {
        "port the file to C++ and at::Tensor of <torch/extension.h>, where \
         `THCudaTensor_data(state, t)` is `t.data_ptr<float>()`, and build it with \
         torch.utils.cpp_extension"
    } else {
        "use its successor in ATen (the headers under ATen/cuda), or torch 1.10, the last with THC"
    };
    let name = shown(name);
    let message = format!("{place}: `{name}` belonged to TH or THC, which torch has removed");
    Some(Finding::error(Kind::RemovedTorchApi, message).help(help))
}

about!(
    TorchNames,
    About {
        name: "torch-names",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "An extension uses a macro, a type or a function that torch has removed. cudald \
            defines each missing name with its meaning in today's torch.",
        example: "AT_CHECK(x.is_cuda(), \"x must be on the GPU\");",
        port: "write its successor in ATen, such as TORCH_CHECK for AT_CHECK",
    }
);

impl SourceMend for TorchNames {
    fn is_hinted(&self, case: &Case) -> bool {
        written_source(case).is_some_and(|text| {
            let words = BTreeSet::from_iter(words(&text));
            names().any(|name| match name {
                DISPATCH => text.contains("AT_DISPATCH_") && text.contains(".type(),"),
                _ => words.contains(name),
            })
        })
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        if torch_of(case).is_none() || !includes_torch(text) {
            return Found::new();
        }
        let needed = names().filter(|name| is_needed(text, name));
        needed.map(String::from).collect()
    }

    fn in_errors(&self, case: &Case) -> Found {
        if torch_of(case).is_none() || case.messages().missing_header().is_some() {
            return Found::new();
        }
        let is_shown = |name: &&str| match *name {
            DISPATCH => {
                let mut refusals = case.errors().filter(|it| it.mentions("ScalarType"));
                refusals.any(|it| it.mentions("DeprecatedTypeProperties"))
                    && !case.text().uses("the_type").is_empty()
            }
            LAZY_INIT => {
                case.errors()
                    .any(|it| it.mentions("void") || it.mentions(name))
                    && is_needed(&case.text(), name)
            }
            _ => case.messages().miss(name) && includes_torch(&case.text()),
        };
        names().filter(is_shown).map(String::from).collect()
    }

    fn fix(&self, wanted: &Subjects, _: Setup, fix: &mut Fix) {
        let folder = fix.supply(self.name(), PARTS.iter().copied().map(file));
        for (name, part) in PARTS {
            if names_in(part).any(|it| wanted.contains(it)) {
                fix.add([Path::new("-include"), &folder.join(name)]);
            }
        }
        fix.want(wanted);
    }

    fn has_names_as_subjects(&self) -> bool {
        true
    }

    fn note(&self, wanted: &Subjects) -> Vec<String> {
        let spelled = |name: &String| name.replace(DISPATCH, ".type() in AT_DISPATCH");
        wanted.iter().map(spelled).collect()
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        Vec::from_iter(unmended(case))
    }
}
