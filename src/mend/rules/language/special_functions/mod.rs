//! The special functions of mathematics that C++17 added to `<cmath>`.

use crate::args::{Language, Mode, Role};
use crate::mend::fix::file;
use crate::mend::*;

pub struct SpecialFunctions;

/// Each function also has a form that ends in `f`, and one that ends in `l`.
#[rustfmt::skip]
const NAMES: &[&str] = &["assoc_laguerre", "assoc_legendre", "beta", "comp_ellint_1", "comp_ellint_2",
    "comp_ellint_3", "cyl_bessel_i", "cyl_bessel_j", "cyl_bessel_k", "cyl_neumann", "ellint_1",
    "ellint_2", "ellint_3", "expint", "hermite", "laguerre", "legendre", "riemann_zeta", "sph_bessel",
    "sph_legendre", "sph_neumann"];

about!(
    SpecialFunctions,
    About {
        name: "special-functions",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "C++17 added `beta`, `hermite`, `legendre` and other functions to `<cmath>`. After \
            `using namespace std`, a call of the project's own function of such a name can reach \
            the library's instead. Every C++ source of an old project is compiled without them, \
            unless it needs one or its line has `-std`. A small source also compiles faster that way.",
        example: "using namespace std; float hermite(float from, float to);",
        port: "rename the project's function, or call it with `::` in front",
    }
);

impl SourceMend for SpecialFunctions {
    fn in_line(&self, case: &Case) -> Found {
        let line = case.setup.line;
        only_if(
            matches!(case.language(), Language::Cxx | Language::Cuda)
                && line.mode >= Mode::Assembly
                && line.value(Role::Standard).is_none(),
        )
    }

    fn likely(&self, case: &Case, _: &Text) -> Found {
        self.in_line(case)
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        let is_special = |name: &str| {
            let mut endings = NAMES.iter().filter_map(|it| name.strip_prefix(it));
            endings.any(|ending| ["", "f", "l"].contains(&ending))
        };
        let mut missed = case.messages().unknown_names();
        missed.any(|(_, name)| is_special(name))
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let header = file(("bits/specfun.h", include_str!("specfun.h")));
        fix.put_first(self.name(), [header]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }
}
