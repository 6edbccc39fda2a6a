//! Stands in for the headers of TH and THC. The stand-ins only include what the old headers included.

use std::path::Path;

use super::installation::{torch_of, written_source};
use crate::mend::fix::file;
use crate::mend::*;

pub struct TorchHeaders;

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

pub fn is_lost_header(torch: &Path, header: &str) -> bool {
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
    fn is_hinted(&self, case: &Case) -> bool {
        let written = written_source(case).zip(torch_of(case));
        written.is_some_and(|(text, torch)| {
            let mut named = HEADERS.iter().filter(|(name, _)| text.contains(name));
            named.any(|(name, _)| is_lost_header(torch, name))
        })
    }

    fn in_errors(&self, case: &Case) -> Found {
        let missed = torch_of(case).zip(case.messages().missing_header());
        only_if(missed.is_some_and(|(torch, header)| is_lost_header(torch, header)))
    }

    /// The folder is searched last, so that any header of torch's or the project's wins.
    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let folder = fix.supply(self.name(), HEADERS.iter().copied().map(file));
        fix.add([Path::new("-idirafter"), &folder]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["torch's TH and THC headers".into()]
    }
}
