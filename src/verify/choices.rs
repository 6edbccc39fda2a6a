//! Objects of one link that were compiled with different releases of Thrust or different C++
//! standards, and that share something whose meaning depends on that.

use std::collections::BTreeSet;

use super::mangling::readable;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::choices::{Choice, is_among, recorded};
use crate::inspect::messages::words;
use crate::inspect::{Resolution, Used};

fn records(used: &Used) -> BTreeSet<(Choice, &'static str)> {
    used.object
        .global_symbols()
        .filter_map(|it| recorded(it.name))
        .collect()
}

fn help(choice: &Choice) -> String {
    let setting = match choice {
        Choice::Thrust(release) => format!("CUDALD_THRUST={release}"),
        Choice::Dialect(year) => format!("CUDALD_FLAGS=-std=gnu++{year}"),
    };
    format!("compile all sources alike: make clean, and build with {setting}")
}

fn finding(choice: &Choice, symbol: &str, with: &str, without: &str) -> Finding {
    let (kind, what) = match choice {
        Choice::Thrust(release) => (Kind::MixedThrust, format!("Thrust {release}")),
        Choice::Dialect(year) => (Kind::MixedDialects, format!("C++{year}")),
    };
    let message =
        format!("{with} was compiled with {what} and {without} was not, but they share `{symbol}`");
    Finding::error(kind, message)
        .because("its declaration depends on that choice, so a type may have two layouts")
        .help(help(choice))
}

/// Names the release of Thrust in the help of `mixed-thrust` findings. Mangled names do not show which
/// older release an object was compiled with, so it is read from the symbols that record the choice.
pub fn name_the_release(findings: &mut [Finding], resolution: &Resolution) {
    for finding in findings
        .iter_mut()
        .filter(|it| it.kind == Kind::MixedThrust)
    {
        let recorded = resolution.objects.iter().flat_map(records).map(|it| it.0);
        if let Some(oldest) = recorded.filter(|it| matches!(it, Choice::Thrust(_))).min() {
            finding.help = help(&oldest);
        }
    }
}

/// Reports two objects that share a function or a variable, if only one of them has recorded a choice
/// for it. The same header under the same choice would have left that record in both.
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
                let without_parameters = Vec::from_iter(words(name.split('(').next()?));
                let (choice, _) = lacking
                    .iter()
                    .find(|it| is_among(it.1, &without_parameters))?;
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
