//! Kernels in a C++ file that is given to nvcc or to cudald itself.

use crate::args::{Dialect, Language};
use crate::inspect::messages::Message;
use crate::mend::rules::thrust::thrust_in_cxx::ThrustInCxx;
use crate::mend::*;

pub struct KernelsInCxx;

impl SourceMend for KernelsInCxx {
    fn name(&self) -> &'static str {
        "kernels_in_cxx"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let Setup { line, policy, .. } = case.setup;
        let is_cudas = |word: &String| matches!(&word[..], "__global__" | "threadIdx" | "blockIdx");
        let is_about_one = |error: &Message| {
            Case::words_about(error).iter().any(is_cudas) || error.details.contains("<<<")
        };
        only_if(
            (line.dialect == Dialect::Nvcc || policy.serves_as_cxx)
                && case.language() == Language::Cxx
                && case.errors().any(is_about_one)
                // Those errors are in Thrust's own device code.
                && case.mends.has(&ThrustInCxx) == case.tried.has(&ThrustInCxx)
                // The toolkit's headers define `__global__` as nothing for the host.
                && case.text().mentions(&["__global__", "<<<"]),
        )
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.language = Some(Language::Cuda);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["kernels in a C++ file (compiled as CUDA; -x cu saves the time)".into()]
    }
}
