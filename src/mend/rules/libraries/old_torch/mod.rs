//! What torch has removed since 1.0, for a line that names torch's headers.

mod line;
mod written;

use std::path::Path;

use bstr::ByteSlice;

use crate::args::{Language, Role};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::words;
use crate::mend::fix::{WANTS, file};
use crate::mend::text::Owner;
use crate::mend::*;
use crate::text::shown;
pub use line::{RelativeFolders, TorchDialect};
use written::{Written, torch_folder};

/// Stand-ins for the headers of TH and THC. They only bring in what those did.
pub struct TorchHeaders;
/// The names themselves, each by itself.
pub struct TorchNames;

const OF_TH: &str = "#include <float.h>\n#include <limits.h>\n#include <math.h>\n\
    #include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n\
    #include <c10/util/Exception.h>\n";
const OF_THC: &str = "#include <TH/TH.h>\n#include <cuda.h>\n#include <cuda_runtime.h>\n\
    #include <ATen/cuda/CUDAContext.h>\n";
#[rustfmt::skip]
const HEADERS: &[(&str, &str)] = &[
    ("TH/TH.h", OF_TH), ("TH/THBlas.h", OF_TH), ("TH/THGeneral.h", OF_TH), ("TH/THMath.h", OF_TH),
    ("THC/THC.h", OF_THC), ("THC/THCBlas.h", OF_THC), ("THC/THCGeneral.h", OF_THC),
    ("THC/THCCachingAllocator.h", OF_THC), ("THC/THCNumerics.cuh", OF_THC),
    ("THC/THCThrustAllocator.cuh", OF_THC),
    ("THC/THCAtomics.cuh", "#include <ATen/cuda/Atomic.cuh>\n"),
    ("THC/THCDeviceUtils.cuh", "#include <ATen/cuda/DeviceUtils.cuh>\n"),
];

/// Each has the names that it tests for, after `WANTS`.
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

/// torch has `c++` compile .c files too, and some projects keep C++ in them.
fn is_c(case: &Case) -> bool {
    let standard = case.setup.line.value(Role::Standard).unwrap_or_default();
    case.language() == Language::C && !standard.as_encoded_bytes().contains_str("++")
}

/// The folder of torch's headers, if the source could use them.
fn torch_of<'a>(case: &Case<'a>) -> Option<&'a Path> {
    torch_folder(case.setup.line).filter(|_| !is_c(case))
}

fn is_lost_header(torch: &Path, header: &str) -> bool {
    HEADERS.iter().any(|(name, _)| *name == header) && !torch.join(header).exists()
}

about!(
    TorchHeaders,
    About {
        name: "torch-headers",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "An extension includes a header of TH or THC, which torch has removed. cudald \
            supplies a header that includes what the old one did.",
        example: "#include <THC/THC.h>",
        port: "include the headers under ATen/cuda",
    }
);

impl SourceMend for TorchHeaders {
    fn in_line(&self, case: &Case) -> Found {
        only_if(torch_of(case).is_some_and(|torch| {
            let missing = Written::of(case).certainly_elsewhere;
            missing.iter().any(|it| is_lost_header(torch, it))
        }))
    }

    fn in_errors(&self, case: &Case) -> Found {
        let missed = torch_of(case).zip(case.messages().missing_header());
        only_if(missed.is_some_and(|(torch, header)| is_lost_header(torch, header)))
    }

    /// Last of all folders, so that any header of torch's or the project's wins.
    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let folder = fix.supply(self.name(), HEADERS.iter().copied().map(file));
        fix.add([Path::new("-idirafter"), &folder]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["torch's TH and THC headers".into()]
    }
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

fn is_needed(text: &Text, name: &str) -> bool {
    let torch_has = |name| {
        let mut tokens = text.all();
        tokens.any(|at| text.is(at, name) && text.owner(at) == Owner::Toolkit)
    };
    let uses = text.uses(name);
    let declares_type = |&at: &usize| {
        text.is_any(at.wrapping_sub(1), &["struct", "class", "using"])
            || text.is(at + 1, ";") && text.before(at) != b"::"
    };
    match name {
        DISPATCH => {
            // The one macro that is gone has not been expanded, and is as old as `type()`.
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
            uses.iter().any(uses_value) && !torch_has("getTHCState")
        }
        _ if TYPES.contains(&name) => !uses.iter().any(declares_type) && !torch_has(name),
        _ => !text.may_declare(name) && !torch_has(name),
    }
}

fn as_text(code: Vec<u8>) -> Text {
    Text::with_folders(code, |_| None)
}

/// For written code, in which no macro is expanded.
fn dispatches_on_type(text: &Text) -> bool {
    let macros = text.words().filter(|it| it.starts_with("AT_DISPATCH_"));
    let mut arguments = macros
        .flat_map(|name| text.calls(name))
        .flat_map(|at| text.arguments(at + 1));
    arguments.any(|tokens| match tokens.len() {
        1 => holds_a_type(text, text.token(tokens.start), false),
        _ => text.has_at(tokens.end.wrapping_sub(3), &["type", "(", ")"]),
    })
}

/// Whether written code may need a name.
fn is_mentioned(text: &Text, name: &str) -> bool {
    match name {
        DISPATCH => {
            let is_passed_on = |&at: &usize| {
                text.is_any(at.wrapping_sub(1), &[".", "->"])
                    && text.has_at(at + 1, &["(", ")"])
                    && text.is_any(at + 3, &[",", ")", ";"])
            };
            text.words().any(|it| it.starts_with("AT_DISPATCH_"))
                && text.uses("type").iter().any(is_passed_on)
        }
        // Deprecated, but still there in torch 2.16.
        "IntList" => false,
        _ => !text.uses(name).is_empty(),
    }
}

/// `THCudaTensor_data`, `THFloatStorage`, `THCTensor_(size)`, but not `THREADS`.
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
    let help = if is_mendable && !is_c(case) && !case.setup.policy.settings.mend.0 {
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
    fn in_line(&self, case: &Case) -> Found {
        // This folder came with torch 2.9, which has lost all the names. An earlier one is asked.
        if !torch_of(case).is_some_and(|torch| torch.join("torch/headeronly").is_dir()) {
            return Found::new();
        }
        let written = Written::of(case);
        if written.is_partial || !written.includes_torch() {
            return Found::new();
        }
        let (all, certain) = (as_text(written.code), as_text(written.certain_code));
        let is_certain = |name: &&str| match *name {
            DISPATCH => dispatches_on_type(&certain),
            // Installed libraries such as glog have these too.
            _ if name.trim_start_matches('D').starts_with("CHECK_") => false,
            _ => is_mentioned(&certain, name) && is_needed(&all, name),
        };
        let certain = names().filter(is_certain);
        let free = certain.filter(|name| !written.macros.contains(*name));
        free.map(String::from).collect()
    }

    fn is_hinted(&self, case: &Case) -> bool {
        torch_of(case).is_some() && {
            let written = Written::of(case);
            let text = as_text(written.code);
            let is_open = |name: &&str| !case.mends.of(self).is_some_and(|it| it.contains(*name));
            written.may_include_th && !case.mends.has(&TorchHeaders)
                || names().filter(is_open).any(|it| is_mentioned(&text, it))
        }
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        if torch_of(case).is_none() || !text.has_read("c10/macros/Macros.h") {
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
            _ => case.messages().miss(name) && case.text().has_read("c10/macros/Macros.h"),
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
