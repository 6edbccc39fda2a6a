//! The special functions of mathematics that C++17 added to `<cmath>`.

use crate::args::{Language, Mode};
use crate::inspect::project::is_special_function;
use crate::mend::fix::file;
use crate::mend::*;

pub struct SpecialFunctions;

about!(
    SpecialFunctions,
    About {
        name: "special-functions",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "C++17 added `beta`, `hermite`, `legendre` and other functions to `<cmath>`. After \
            `using namespace std`, a call of the project's own function of such a name can reach \
            the library's instead. Every C++ source of an old project is compiled without them, \
            unless it calls one of the library's. A small source also compiles faster that way.",
        example: "using namespace std; float hermite(float from, float to);",
        port: "rename the project's function, or call it with `::` in front",
    }
);

impl SourceMend for SpecialFunctions {
    fn in_line(&self, case: &Case) -> Found {
        let line = case.setup.line;
        only_if(
            matches!(case.language(), Language::Cxx | Language::Cuda)
                && line.mode >= Mode::Assembly,
        )
    }

    fn likely(&self, case: &Case, _: &Text) -> Found {
        self.in_line(case)
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        let mut missed = case.messages().unknown_names();
        missed.any(|(_, name)| is_special_function(name))
    }

    /// A call that is meant for the library may find a function of the project's that does not fit.
    fn is_suspect(&self, case: &Case) -> bool {
        let mut words = case.errors().flat_map(Case::words_about);
        words.any(|word| is_special_function(&word))
    }

    fn fix(&self, _: &Subjects, setup: Setup, fix: &mut Fix) {
        let header = file(("bits/specfun.h", include_str!("specfun.h")));
        fix.put_first(self.name(), [header]);
        // A precompiled header has the real functions. gcc passes over it once their guard is defined.
        if setup.policy.project.has_own_special_function() {
            fix.for_gcc
                .extend(["-D_GLIBCXX_BITS_SPECFUN_H", "-Wno-invalid-pch"]);
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }
}
