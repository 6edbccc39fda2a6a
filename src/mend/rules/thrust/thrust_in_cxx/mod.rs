//! Thrust in a C++ file that goes to nvcc 13.0. nvcc defines `__NVCC__` for the host compiler too,
//! and that release's headers take it for a sign of CUDA code.

use crate::mend::fix::file;
use crate::mend::*;

pub struct ThrustInCxx;

impl SourceMend for ThrustInCxx {
    fn name(&self) -> &'static str {
        "thrust_in_cxx"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let mut places = case.errors().filter_map(|error| error.place.as_ref());
        only_if(
            !case.is_cuda()
                && places.any(|(file, _)| file.ends_with("__ptx/ptx_helper_functions.h")),
        )
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
    }

    /// The project's own `#ifdef __NVCC__` keeps its meaning.
    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let header = ("cuda/std/__cccl/compiler.h", include_str!("compiler.h"));
        fix.put_first(self.name(), [file(header)]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["Thrust in a C++ file for nvcc".into()]
    }
}
