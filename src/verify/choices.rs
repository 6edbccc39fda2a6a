//! Objects of one link that were compiled with different releases of Thrust or different C++
//! standards, and that share something whose meaning depends on that.

use std::collections::BTreeSet;

use super::mangling::readable;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::choices::{Choice, recorded};
use crate::inspect::messages::words;
use crate::inspect::{Resolution, Used};

fn records(used: &Used) -> BTreeSet<(Choice, &'static str)> {
    used.object
        .global_symbols()
        .filter_map(|it| recorded(it.name))
        .collect()
}

fn finding(choice: &Choice, symbol: &str, with: &str, without: &str) -> Finding {
    let (kind, what, setting) = match choice {
        Choice::Thrust(release) => (
            Kind::MixedThrust,
            format!("Thrust {release}"),
            format!("CUDALD_THRUST={release}"),
        ),
        Choice::Dialect(year) => (
            Kind::MixedDialects,
            format!("C++{year}"),
            format!("CUDALD_FLAGS=-std=gnu++{year}"),
        ),
    };
    let message =
        format!("{with} was compiled with {what} and {without} was not, but they share `{symbol}`");
    Finding::error(kind, message)
        .because("a header that declares it depends on that choice, so a type may have two layouts")
        .help(format!(
            "compile all sources alike: make clean, and build with {setting}"
        ))
}

/// An object that has read the same header with the same choice has the same record. So an object
/// that shares a recorded function or variable, and lacks the record, has another view of it.
pub fn mixed(resolution: &Resolution) -> Option<Finding> {
    resolution.objects.iter().find_map(|one| {
        let own = records(one);
        own.first()?;
        let symbols = BTreeSet::from_iter(one.object.global_symbols().map(|it| it.name));
        resolution.objects.iter().find_map(|other| {
            let lacking = &own - &records(other);
            let mut shared = other
                .object
                .global_symbols()
                .filter(|it| !lacking.is_empty() && symbols.contains(it.name));
            shared.find_map(|symbol| {
                let name = readable(symbol.name);
                let without_parameters = name.split('(').next()?;
                let (choice, _) = lacking
                    .iter()
                    .find(|it| words(without_parameters).any(|word| word == it.1))?;
                Some(finding(
                    choice,
                    &name,
                    &resolution.label(one),
                    &resolution.label(other),
                ))
            })
        })
    })
}
