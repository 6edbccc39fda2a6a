//! Names that Thrust and CUB have removed, for a source that gets no older release of them.

use super::releases::{self, lacking_names, misses_a_name, would_serve};
use super::result_types;
use crate::diagnostic::{Finding, Kind};
use crate::mend::editor::Editor;
use crate::mend::fix::headers;
use crate::mend::*;
use crate::text::shown;
use crate::toolkit::old_thrust::OldThrust;

pub struct ThrustStandIns;

/// The subject, and a word in the header's message, for a check of CUB's input and output types.
const ACCUMULATORS: &str = "accumulators";
const ALGORITHMS: [&str; 3] = ["DeviceReduce", "DeviceScan", "DeviceSegmentedReduce"];

/// Whether a source from the time of CUB 1.x has a later CUB add up values.
fn has_other_accumulators(case: &Case, text: &Text) -> bool {
    ALGORITHMS.iter().any(|name| text.has(&[name, "::"]))
        && case.choices().thrust != Some(OldThrust::V1)
        && !case.choices().has_own_cub
        && releases::of_project(case) == Some(OldThrust::V1)
        && would_serve(case, OldThrust::V1)
}

about!(
    ThrustStandIns,
    About {
        name: "thrust-stand-ins",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source uses a name that Thrust or CUB has removed, and no older release is \
            installed. cudald defines the commonest names on top of the toolkit's release. \
            Where that release would compute something else, the compile stops and names the \
            part to install.",
        example: "struct Twice : thrust::unary_function<int, int> { ... };",
        port: "use today's names, such as cuda::maximum for cub::Max",
    }
);

impl SourceMend for ThrustStandIns {
    fn in_errors(&self, case: &Case) -> Found {
        match misses_a_name(case) {
            true => self.likely(case, &case.text()),
            false => Found::new(),
        }
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        Found::from_iter(has_other_accumulators(case, text).then(|| ACCUMULATORS.into()))
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let rows = lacking_names(case, text).into_iter();
        let names = rows
            .filter(|_| case.may_put_thrust_first(text))
            .map(|row| row.qualified());
        names.chain(self.in_text(case, text)).collect()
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
            false => result_types::ignored_in_output(case)
                .filter(|_| case.tried.choices().thrust.is_none()),
        };
        let has_other_types = case
            .errors()
            .any(|it| it.mentions("cudald") && it.mentions(ACCUMULATORS));
        let release = if has_other_types {
            OldThrust::V1
        } else {
            OldThrust::V2_7
        };
        let message = if has_other_types {
            let source = shown(&case.compiled.source.path);
            format!(
                "{source} has CUB add up values of one type into another, which CUB 1.x did differently"
            )
        } else if let Some(at) = functor {
            let text = case.text();
            let (file, line) = text.place(at);
            format!(
                "{}:{line}: a functor returns another type than its base says, and only Thrust before 2.8 believes the base",
                shown(file)
            )
        } else {
            return Vec::new();
        };
        let help = match would_serve(case, release) && release.folder().is_none() {
            true => format!(
                "run `{}`, and the source gets {}",
                release.install_command(),
                release.part().title
            ),
            false => "make the two types the same".into(),
        };
        let otherwise = match names {
            Some(_) => "",
            None => "; if the source means what it returns, set CUDALD_THRUST=toolkit",
        };
        vec![Finding::error(Kind::RemovedCudaApi, message).help(format!("{help}{otherwise}"))]
    }
}
