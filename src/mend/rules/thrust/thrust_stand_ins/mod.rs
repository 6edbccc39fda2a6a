//! Names that Thrust and CUB have removed, for a source that does not get the 1.x headers. Where
//! the rest of today's library would compute something else with them, the source is refused.

use super::thrust1::{self, Thrust1, result_types};
use crate::diagnostic::{Finding, Kind};
use crate::mend::editor::Editor;
use crate::mend::fix::headers;
use crate::mend::rules::language::dialect::Dialect;
use crate::mend::rules::language::missing_includes::may_put_thrust_first;
use crate::mend::*;
use crate::text::shown;
use crate::toolkit::removed::Removed;
use crate::toolkit::thrust1::{INSTALL_COMMAND, folder};

pub struct ThrustStandIns;

/// The subject, and a word in the header's message, for a check of CUB's input and output types.
const ACCUMULATORS: &str = "accumulators";
/// Thrust 1.15 came with this CUDA.
const THRUST1_VERSION: u32 = 11;
const ALGORITHMS: [&str; 3] = ["DeviceReduce", "DeviceScan", "DeviceSegmentedReduce"];

/// The removed names that the source uses and does not define.
pub fn used_names(case: &Case, text: &Text) -> Found {
    let is_used = |&&Removed {
                       scope, name, since, ..
                   }: &&Removed| {
        let is_there = since > THRUST1_VERSION && case.mends.has(&Thrust1);
        let is_named = match scope {
            "" => text.has(&[name]),
            _ => {
                text.has(&[scope, "::", name])
                    || text.has(&["namespace", scope, ";"]) && case.messages().miss(name)
            }
        };
        !is_there && is_named && !text.has(&["struct", name]) && !text.has(&["class", name])
    };
    case.setup
        .removed("thrust")
        .filter(is_used)
        .map(Removed::qualified)
        .collect()
}

/// Whether an error is about one of those.
pub fn is_missed(case: &Case) -> bool {
    let words = case.errors().flat_map(Case::words_about);
    let candidates = Subjects::from_iter(words.filter(|word| case.setup.has_lost(word, "thrust")));
    !candidates.is_empty() && thrust1::is_used(&case.text()) && {
        let used = used_names(case, &case.text());
        used.iter()
            .filter_map(|name| name.rsplit(':').next())
            .any(|name| candidates.contains(name))
    }
}

impl SourceMend for ThrustStandIns {
    fn name(&self) -> &'static str {
        "cccl"
    }

    fn in_errors(&self, case: &Case) -> Found {
        match is_missed(case) {
            true => self.likely(case, &case.text()),
            false => Found::new(),
        }
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        if !may_put_thrust_first(case, text) {
            return Found::new();
        }
        let mut names = used_names(case, text);
        let is_old =
            !names.is_empty() || case.mends.of(&Dialect).is_some_and(|it| it.contains("17"));
        let accumulates = ALGORITHMS.iter().any(|name| text.has(&[name, "::"]));
        if is_old && accumulates && !case.mends.has(&Thrust1) && thrust1::would_serve(case) {
            names.push(ACCUMULATORS.into());
        }
        names
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        fix.put_first(self.name(), headers!["stand_ins.h"]);
        fix.add(["-include", "cudald/stand_ins.h"]);
        fix.want(names);
        if names.contains(ACCUMULATORS) {
            fix.edit(self, &Subjects::new());
        }
    }

    /// CUB 1.x added up in the type of the input or of the output, and today's has other rules. They
    /// agree where the two types do, which the compiler is asked.
    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        #[rustfmt::skip]
        const CALLS: &[&str] = &["Reduce", "Sum", "Min", "Max", "ExclusiveScan", "ExclusiveSum",
            "InclusiveScan", "InclusiveSum"];
        let text = editor.text;
        for at in ALGORITHMS.map(|name| text.uses(name)).concat() {
            if text.is(at + 1, "::")
                && text.is_any(at + 2, CALLS)
                && text.is(at + 3, "(")
                && let [_, _, input, output, _, ..] = &text.arguments(at + 3)[..]
            {
                let input = text.spelled(input.clone());
                let check = [b"cudald_output_for<__decltype(", &input[..], b")>"].concat();
                editor.wrap(output.clone(), &check);
            }
        }
    }

    fn note(&self, names: &Subjects) -> Vec<String> {
        names
            .iter()
            .filter(|name| *name != ACCUMULATORS)
            .cloned()
            .collect()
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        let names = case.tried.of(self);
        let has_base = names.is_some_and(|it| it.iter().any(|name| name.ends_with("ary_function")));
        let functor = match has_base {
            true => result_types::differing(&case.text()),
            false => result_types::ignored_in_output(case).filter(|_| !case.tried.has(&Thrust1)),
        };
        let message = if case.messages().say(&["cudald: other accumulators"]) {
            let source = shown(&case.compiled.source.path);
            format!(
                "{source} has CUB add up values of one type into another, which CUB 1.x did differently"
            )
        } else if let Some(at) = functor {
            let text = case.text();
            let (file, line) = text.place(at);
            format!(
                "{}:{line}: a functor returns another type than its base says, and only Thrust 1.x believes the base",
                shown(file)
            )
        } else {
            return Vec::new();
        };
        let help = match thrust1::would_serve(case) && folder().is_none() {
            true => format!("run `{INSTALL_COMMAND}`, and the source gets NVIDIA's 1.x headers"),
            false => "make the two types the same".into(),
        };
        let otherwise = match names {
            Some(_) => "",
            None => "; if the source means what it returns, set CUDALD_THRUST=toolkit",
        };
        vec![Finding::error(Kind::RemovedCudaApi, message).help(format!("{help}{otherwise}"))]
    }
}
