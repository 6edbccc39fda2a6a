//! Raises the architecture of a line that names none, for a function that nvcc's default lacks.

mod instructions;

use super::newer_features::{largest_number, needed};
use crate::diagnostic::{Finding, Kind, without_editing};
use crate::mend::*;
use crate::text::shown;

pub struct Architecture;

about!(
    Architecture,
    About {
        name: "newer-architecture",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source uses a function that nvcc's default architecture lacks, and the line \
            names no architecture. cudald compiles for the oldest architecture that has the \
            function, with PTX.",
        example: "nvcc -c uses_reduce_add_sync.cu",
        port: "name the architecture with -arch",
    }
);

impl SourceMend for Architecture {
    fn in_errors(&self, case: &Case) -> Found {
        // If nvcc's default is new enough, the error has another cause.
        let is_needed = |(number, _): &(u32, _)| {
            !case.setup.names_an_architecture() && *number > case.setup.oldest()
        };
        Found::from_iter(
            needed(case)
                .filter(is_needed)
                .map(|(number, _)| number.to_string()),
        )
    }

    fn choose(&self, numbers: &Subjects, choices: &mut Choices) {
        choices.architecture = largest_number(numbers);
    }

    fn fix(&self, numbers: &Subjects, _: Setup, fix: &mut Fix) {
        fix.options
            .extend(largest_number(numbers).map(|number| format!("-arch=sm_{number}").into()));
    }

    fn note(&self, numbers: &Subjects) -> Vec<String> {
        let note = |number| format!("a function that nvcc's default lacks (now -arch=sm_{number})");
        Vec::from_iter(largest_number(numbers).map(note))
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        let Some((needed, what)) = needed(case).filter(|_| !case.tried.has(self)) else {
            return Vec::from_iter(instructions::finding(case));
        };
        let written = case
            .setup
            .named_targets()
            .iter()
            .map(|it| it.through.number)
            .min();
        // A retired architecture has become the toolkit's oldest, which is also its default.
        if written.unwrap_or(0).max(case.setup.oldest()) >= needed {
            return Vec::new();
        }
        let message = format!(
            "{} uses `{}`, which needs sm_{needed}, but is compiled for {}",
            instructions::place(case, &what).unwrap_or_else(|| shown(&case.compiled.source.path)),
            shown(&what),
            written.map_or("an older one".into(), |number| format!("sm_{number}"))
        );
        let option = format!("-arch=sm_{needed}");
        vec![
            Finding::error(Kind::ArchitectureTooOld, message).help(format!(
                "compile with {option} in place of the older architectures, or put that code under \
             `#if __CUDA_ARCH__ >= {needed}0`; {}",
                without_editing(&option)
            )),
        ]
    }
}
