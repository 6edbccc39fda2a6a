//! Decides which libraries may be added to a link, and spells the added ones.

use std::ffi::{OsStr, OsString};

use super::Policy;
use super::edit::link_input;
use super::library_order::{Grouping, with_states};
use crate::args::linker::LinkLine;
use crate::args::nvcc::Effect;
use crate::args::{Arg, Dialect, Invocation, Language};
use crate::config::Cudart;
use crate::host::Family;
use crate::inspect::missing_libraries::{Addition, Allowed, CxxRuntime, Library};
use crate::text::joined;

/// Returns what may be added. A line with `-z undefs` or a similar option gets nothing, unless
/// `resolves_undefined` is set.
pub fn allowed(
    line: &Invocation,
    link: &LinkLine,
    policy: &Policy,
    compiler: Family,
    resolves_undefined: bool,
) -> Allowed {
    let is_on_purpose = link.leaves_undefined && !resolves_undefined;
    // nvcc links its runtime whatever else the line says.
    let is_like_nvcc = line.dialect == Dialect::Nvcc || line.has_nvcc(Effect::Cudart);
    if link.is_partial || (is_on_purpose && !is_like_nvcc) {
        return Allowed::NOTHING;
    }
    let toolkit_libraries = policy.settings.add_libraries.is_on() && !is_on_purpose;
    // A feature test of the C compiler must get the C compiler's own answer.
    let is_c_probe = policy.is_probe && line.has_language(Language::C);
    let cxx_runtime =
        if !toolkit_libraries || (link.has_default_libraries && compiler == Family::Cxx) {
            CxxRuntime::Never
        } else if policy.serves_as_cxx && link.has_default_libraries && !is_c_probe {
            CxxRuntime::ForCudaOrCxx
        } else {
            CxxRuntime::ForCuda
        };
    Allowed {
        completes_toolkit_libraries: true,
        cudart: cudart(line, policy.settings.cudart),
        cudadevrt: line
            .nvcc_value(Effect::Cudadevrt)
            .is_none_or(|kind| kind != "none"),
        toolkit_libraries,
        cxx_runtime,
    }
}

fn cudart(line: &Invocation, setting: Cudart) -> Cudart {
    match (
        line.nvcc_value(Effect::Cudart).and_then(OsStr::to_str),
        setting,
    ) {
        (Some("none"), _) => Cudart::None,
        (Some("static"), _) => Cudart::Static,
        (Some(_), _) => Cudart::Shared,
        (None, Cudart::Auto) if line.dialect == Dialect::Nvcc => Cudart::Static,
        (None, Cudart::Auto) => Cudart::Shared,
        (None, set) => set,
    }
}

/// Returns the words that add these libraries at the end of the line.
pub fn words(args: &[Arg], link: &LinkLine, additions: &[Addition]) -> Vec<OsString> {
    let spelled = |addition: &Addition| match &addition.library {
        Library::File(path) => (link_input(args, path), addition.state),
        Library::Named(name) => (vec![joined("-l", name)], addition.state),
    };
    let is_archive = |addition: &&Addition| match &addition.library {
        Library::File(path) => path.extension() == Some("a".as_ref()),
        Library::Named(_) => false,
    };
    let grouping = match additions.iter().filter(is_archive).count() {
        0 | 1 => Grouping::Apart,
        _ => Grouping::Together,
    };
    with_states(
        additions.iter().map(spelled).collect(),
        link.state,
        grouping,
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{line, nvcc_line};

    #[test]
    fn what_a_line_may_get() {
        use CxxRuntime::*;
        let policy = Policy {
            serves_as_cxx: true,
            ..Policy::default()
        };
        for (line, compiler, resolves_undefined, cudart, cxx_runtime) in [
            (line("a.o"), Family::C, false, Cudart::Shared, ForCudaOrCxx),
            (line("a.o"), Family::Cxx, false, Cudart::Shared, Never),
            (
                line("a.o -nostdlib"),
                Family::Cxx,
                false,
                Cudart::Shared,
                ForCuda,
            ),
            (
                line("a.o -cudart static"),
                Family::Cxx,
                false,
                Cudart::Static,
                Never,
            ),
            (
                line("a.o -Wl,-z,undefs"),
                Family::C,
                false,
                Cudart::None,
                Never,
            ),
            (
                line("a.o -Wl,-z,undefs"),
                Family::C,
                true,
                Cudart::Shared,
                ForCudaOrCxx,
            ),
            (line("a.o -r"), Family::C, true, Cudart::None, Never),
            (
                nvcc_line("a.o -Wl,-z,undefs"),
                Family::C,
                false,
                Cudart::Static,
                Never,
            ),
        ] {
            let allowed = allowed(
                &line,
                &LinkLine::read(&line.args),
                &policy,
                compiler,
                resolves_undefined,
            );
            assert_eq!(
                (allowed.cudart, allowed.cxx_runtime),
                (cudart, cxx_runtime),
                "{:?}",
                line.raw
            );
        }
    }
}
