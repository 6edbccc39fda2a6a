//! The functions and instructions that a failed compile shows to need a newer architecture.

use crate::inspect::messages::{Fault, Message, Symptom, words};
use crate::mend::{Case, Subjects, tables};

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
    let missed = tables::table(include_str!("newer_features.txt")).filter(|(_, it)| is_missed(it));
    let need = |([number], entry): ([&str; 1], &str)| {
        Some((number.parse().ok()?, entry.split('(').next()?.to_owned()))
    };
    missed.filter_map(need).max()
}

/// The oldest architecture that has everything that the errors miss, and the name that needs it.
pub fn needed(case: &Case) -> Option<(u32, String)> {
    case.errors()
        .filter(|_| case.is_cuda())
        .filter_map(need_of)
        .max()
}

/// The newest architecture among a mend's subjects.
pub fn largest_number(numbers: &Subjects) -> Option<u32> {
    numbers
        .iter()
        .filter_map(|number| number.parse().ok())
        .max()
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
