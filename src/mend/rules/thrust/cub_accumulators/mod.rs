//! Stops a source that may be written for CUB 1.x, if a later CUB would add up its values differently.

use super::releases::{self, is_replaceable, would_serve};
use crate::args::Mode;
use crate::diagnostic::{Finding, Kind};
use crate::mend::editor::Editor;
use crate::mend::fix::headers;
use crate::mend::*;
use crate::text::shown;
use crate::toolkit::old_thrust::OldThrust;

pub struct CubAccumulators;

about!(
    CubAccumulators,
    About {
        name: "cub-accumulators",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A source that may be from before CUDA 12 has CUB add up values of one type into \
            another, and does not get CUB 1.x. That release added up in other types, so the \
            result can differ. cudald has the compiler check the types of each call, and stops \
            the build if the release matters.",
        example: "cub::DeviceScan::InclusiveSum(space, bytes, flags_as_bytes, counts_as_ints, count);",
        port: "give the input and the output the same type",
    }
);

const ALGORITHMS: [&str; 3] = ["DeviceReduce", "DeviceScan", "DeviceSegmentedReduce"];

/// Whether the project is old, and nothing says on which side of CUDA 12 it lies. Such a project
/// still builds with CUDA 12 itself, and then keeps what that gives it.
fn is_undated(case: &Case) -> bool {
    let has_old_standard = case.cxx_year().is_some_and(|year| year < 17);
    case.setup.version() >= 13
        && releases::forced(case).is_none()
        && !case.age().is_since(12)
        && (case.age().is_before(13) || has_old_standard)
}

fn may_be_for_cub_1(case: &Case) -> bool {
    is_replaceable(case, OldThrust::V1)
        && (releases::of_project(case) == Some(OldThrust::V1) || is_undated(case))
}

impl SourceMend for CubAccumulators {
    fn is_hinted(&self, case: &Case) -> bool {
        case.is_cuda()
            && case.setup.line.mode >= Mode::SyntaxOnly
            && may_be_for_cub_1(case)
            && case.setup.policy.project.uses_thrust()
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        only_if(
            ALGORITHMS.iter().any(|name| text.has(&[name, "::"]))
                && case.choices().thrust != Some(OldThrust::V1)
                && !case.choices().has_own_cub
                && may_be_for_cub_1(case)
                && would_serve(case, OldThrust::V1),
        )
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        if fix.choices.thrust != Some(OldThrust::V1) && !fix.choices.has_own_cub {
            let folder = fix.supply(self.name(), headers!["accumulators.h"]);
            fix.add(["-include".into(), folder.join("cudald/accumulators.h")]);
            fix.edit(self, subjects);
        }
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for at in ALGORITHMS.map(|name| text.uses(name)).concat() {
            let check: &[u8] = match text.token(at + 2) {
                b"Reduce" | b"ExclusiveScan" | b"InclusiveScan" => b"cudald_same_as",
                b"Sum" | b"Min" | b"Max" | b"ExclusiveSum" | b"InclusiveSum" => {
                    b"cudald_as_wide_as"
                }
                _ => continue,
            };
            if text.is(at + 1, "::")
                && text.is(at + 3, "(")
                && let [_, _, input, output, _, ..] = &text.arguments(at + 3)[..]
            {
                let input = text.spelled(input.clone());
                editor.wrap(
                    output.clone(),
                    &[check, b"<__decltype(", &input[..], b")>"].concat(),
                );
            }
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        if !case
            .errors()
            .any(|it| it.mentions("cudald") && it.mentions("accumulators"))
        {
            return Vec::new();
        }
        let source = shown(&case.compiled.source.path);
        let message = format!(
            "{source} has CUB add up values of one type into another, which CUB 1.x did differently"
        );
        let install = match OldThrust::V1.folder() {
            Some(_) => String::new(),
            None => format!("run `{}`, and ", OldThrust::V1.install_command()),
        };
        let help = match releases::of_project(case) {
            Some(OldThrust::V1) => format!("{install}build again"),
            _ => format!(
                "if the project was written for CUDA 11 or earlier, {install}build with CUDALD_THRUST=1; \
                 if for CUDA 12, build with CUDALD_WRITTEN_FOR=12.9"
            ),
        };
        vec![
            Finding::error(Kind::UncertainSum, message)
                .because(case.age().to_string())
                .help(help),
        ]
    }
}
