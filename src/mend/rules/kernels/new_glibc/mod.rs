//! glibc 2.41 declares `cospi` and others differently from the toolkit.

use crate::mend::fix::file;
use crate::mend::*;

pub struct NewGlibc;

impl SourceMend for NewGlibc {
    fn name(&self) -> &'static str {
        "glibc"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let clashes = case
            .errors()
            .filter(|it| it.says(&["exception specification is incompatible"]));
        let mut places = clashes.flat_map(|error| &error.place);
        only_if(case.is_cuda() && places.any(|(file, _)| file.ends_with("bits/mathcalls.h")))
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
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
