//! glibc 2.41 declares `cospi` and others differently from the toolkit.

use crate::mend::fix::file;
use crate::mend::*;

pub struct NewGlibc;

about!(
    NewGlibc,
    About {
        name: "new-glibc",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "glibc 2.41 and later declare `cospi` and other functions differently from the \
            toolkit. cudald hides glibc's declarations from CUDA sources.",
        example: "nvcc -c any.cu",
        port: "use a toolkit that knows this glibc",
    }
);

impl SourceMend for NewGlibc {
    fn in_errors(&self, case: &Case) -> Found {
        let clashes = case
            .errors()
            .filter(|it| it.shows(Symptom::ExceptionSpecificationClash));
        let mut places = clashes.flat_map(|error| &error.place);
        only_if(case.is_cuda() && places.any(|(file, _)| file.ends_with("bits/mathcalls.h")))
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.put_first(
            self.name(),
            [file(("bits/mathcalls.h", include_str!("mathcalls.h")))],
        );
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["glibc's cospi and its kin, which clash with the toolkit's".into()]
    }
}
