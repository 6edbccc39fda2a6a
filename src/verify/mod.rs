//! The checks. Each works from symbol tables and the loader's model, so it holds for any linker in
//! any locale. `link`, `compile` and `file` put them together for a link, a compile and `cudald
//! check`.

pub mod compile;
mod cuda_symbols;
pub mod device_link;
mod device_link_objects;
pub mod file;
pub mod gpu;
pub mod link;
mod loading;
mod mangling;
mod nearby;
mod objects;
mod twins;
mod versions;

use crate::diagnostic::{Finding, Kind};
use crate::text::list;
use crate::toolkit::names;

/// A symbol that nothing provides.
#[derive(Clone)]
struct Missing {
    name: &'static [u8],
    /// The file that needs it.
    by: String,
    by_fortran: bool,
}

/// The findings for some missing symbols. One absent library or object is one mistake, however many
/// symbols it has.
fn explain_each(
    missing: &[Missing],
    mut explain: impl FnMut(&Missing) -> Option<Finding>,
) -> Vec<Finding> {
    const MOST_NAMED: usize = 4;
    // A name from the user's source says more than one of nvcc's helpers.
    let (helpers, own): (Vec<_>, Vec<_>) = missing
        .iter()
        .partition(|one| names::is_internal_symbol(one.name));
    let mut groups: Vec<(Finding, Vec<&[u8]>)> = Vec::new();
    for (one, finding) in own
        .into_iter()
        .chain(helpers)
        .filter_map(|one| Some((one, explain(one)?)))
    {
        let can_join = matches!(
            finding.kind,
            Kind::ForgottenInput | Kind::UndefinedCudaSymbol
        );
        match groups
            .iter_mut()
            .find(|(first, _)| can_join && first.kind == finding.kind && first.help == finding.help)
        {
            Some((_, others)) => others.push(one.name),
            None => groups.push((finding, Vec::new())),
        }
    }
    let with_others = |(finding, others): (Finding, Vec<&[u8]>)| {
        let named = list(
            others
                .iter()
                .take(MOST_NAMED)
                .map(|name| mangling::readable(name)),
        );
        let more = if others.len() > MOST_NAMED {
            format!(" and {} more", others.len() - MOST_NAMED)
        } else {
            String::new()
        };
        finding.evidence((!others.is_empty()).then(|| format!("also missing: {named}{more}")))
    };
    groups.into_iter().map(with_others).collect()
}
