//! A function that nvcc's default architecture lacks, on a line that names none.

mod instructions;

use crate::diagnostic::{Finding, Kind, without_editing};
use crate::inspect::messages::{Fault, Message, words};
use crate::mend::*;
use crate::text::shown;

pub struct Architecture;

fn need_of(error: &Message) -> Option<(u32, String)> {
    if let Fault::NeedsArchitecture { number, what } = &error.fault {
        return Some((*number, what.clone()));
    }
    let is_missed = |entry: &str| match entry.split_once('(') {
        Some((name, target)) => {
            error.shows(Symptom::NoMatchingOverload)
                && error.mentions(name)
                && error
                    .argument_types()
                    .is_some_and(|it| it.starts_with(&format!("{target} *")))
        }
        None => {
            error.misses(entry)
                || error.shows(Symptom::UnknownNamespace)
                    && words(&error.details).any(|it| it == entry)
        }
    };
    let missed = tables::table(include_str!("architectures.txt")).filter(|(_, it)| is_missed(it));
    let need = |([number], entry): ([&str; 1], &str)| {
        Some((number.parse().ok()?, entry.split('(').next()?.to_owned()))
    };
    missed.filter_map(need).max()
}

/// The oldest architecture that has all that the errors miss, and what asks for it.
pub fn needed(case: &Case) -> Option<(u32, String)> {
    case.errors()
        .filter(|_| case.is_cuda())
        .filter_map(need_of)
        .max()
}

/// The architecture that this mend has chosen.
pub fn raised(numbers: &Subjects) -> Option<u32> {
    numbers
        .iter()
        .filter_map(|number| number.parse().ok())
        .max()
}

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
        // Where nvcc's default is new enough, the error has another cause.
        let is_needed = |(number, _): &(u32, _)| {
            !case.setup.names_an_architecture() && *number > case.setup.oldest()
        };
        Found::from_iter(
            needed(case)
                .filter(is_needed)
                .map(|(number, _)| number.to_string()),
        )
    }

    fn fix(&self, numbers: &Subjects, _: Setup, fix: &mut Fix) {
        fix.options
            .extend(raised(numbers).map(|number| format!("-arch=sm_{number}").into()));
    }

    fn note(&self, numbers: &Subjects) -> Vec<String> {
        let note = |number| format!("a function that nvcc's default lacks (now -arch=sm_{number})");
        Vec::from_iter(raised(numbers).map(note))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::messages::Messages;

    #[test]
    fn an_overload_is_told_by_its_first_argument() {
        let need = |argument: &str| {
            let printed = format!(
                "a.cu(1): error: no instance of overloaded function \"atomicAdd\" matches the \
                 argument list\n  argument types are: ({argument} *, double)\n"
            );
            need_of(&Messages::parse(printed.as_bytes()).errors[0])
        };
        assert_eq!(need("double"), Some((60, "atomicAdd".into())));
        assert_eq!(need("char"), None);
    }
}
