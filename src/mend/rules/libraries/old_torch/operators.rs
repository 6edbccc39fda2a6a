//! Restores what ATen's operators meant before torch 1.5. old_operators.h says how.

use std::path::Path;

use super::installation::{includes_torch, torch_of};
use super::names::is_needed;
use crate::diagnostic::{Finding, Kind};
use crate::mend::fix::headers;
use crate::mend::*;

pub struct TorchOperators;

/// torch 1.5 no longer had these names, so an extension that needs one was written before it.
#[rustfmt::skip]
const SIGNS: &[&str] = &["AT_CHECK", "AT_WARN", "THCState_getCurrentStream",
    "THCState_getCurrentStreamOnDevice", "THCState_getCurrentBlasHandle",
    "THCState_getCurrentDeviceProperties"];

/// torch declares its operators in this header since 1.10.
fn has_operators(case: &Case) -> bool {
    torch_of(case).is_some_and(|torch| torch.join("ATen/Operators.h").is_file())
}

about!(
    TorchOperators,
    About {
        name: "torch-operators",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::Cuda,
        explanation: "An extension is from before torch 1.5, when dividing integer tensors truncated and \
            `zeros_like`, `clone` and similar operators made contiguous tensors. cudald gives all \
            objects of the extension those meanings.",
        example: "AT_CHECK(index.is_cuda()); auto rows = index / width;",
        port: "write TORCH_CHECK, `div(width, \"trunc\")` and `at::MemoryFormat::Contiguous`",
    }
);

impl SourceMend for TorchOperators {
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        let uses_torch = has_operators(case) && includes_torch(text);
        only_if(uses_torch && SIGNS.iter().any(|name| is_needed(text, name)))
    }

    fn in_errors(&self, case: &Case) -> Found {
        let is_missed = SIGNS.iter().any(|name| case.messages().miss(name));
        only_if(is_missed && has_operators(case) && includes_torch(&case.text()))
    }

    fn shows_age(&self, _: &Case) -> bool {
        true
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let folder = fix.supply(self.name(), headers!["old_operators.h"]);
        fix.add([
            Path::new("-include"),
            &folder.join("cudald/old_operators.h"),
        ]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["integer division and contiguous results as before torch 1.5".into()]
    }

    /// Going on without the header could give wrong results, so a torch that refuses it stops the build.
    fn findings(&self, case: &Case) -> Vec<Finding> {
        let mut places = case.errors().flat_map(|error| error.places());
        let has_failed = places.any(|(file, _)| file.ends_with("cudald/old_operators.h"));
        let message = "the extension is from before torch 1.5, and cudald cannot give this \
            torch's operators their old meaning";
        let help = "if it neither divides integer tensors nor counts on contiguous results, \
            build again with CUDALD_SKIP_MENDS=torch-operators";
        Vec::from_iter(
            has_failed.then(|| Finding::error(Kind::RemovedTorchApi, message.into()).help(help)),
        )
    }
}
