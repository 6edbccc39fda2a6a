//! Thrust in a C++ file that goes to nvcc 13.0. nvcc defines `__NVCC__` for the host compiler too,
//! and that release's headers take it for a sign of CUDA code.

use crate::mend::fix::file;
use crate::mend::*;

pub struct ThrustInCxx;

about!(
    ThrustInCxx,
    About {
        name: "thrust-in-cxx",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "CUDA 13.0's Thrust fails in a C++ file that is given to nvcc, because it takes \
            `__NVCC__` for a sign of CUDA code. cudald hides that macro from Thrust alone.",
        example: "nvcc -c uses_thrust.cpp",
        port: "compile the file with the host compiler",
    }
);

impl SourceMend for ThrustInCxx {
    fn in_errors(&self, case: &Case) -> Found {
        let mut places = case.errors().filter_map(|error| error.place.as_ref());
        only_if(
            !case.is_cuda()
                && places.any(|(file, _)| file.ends_with("__ptx/ptx_helper_functions.h")),
        )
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
