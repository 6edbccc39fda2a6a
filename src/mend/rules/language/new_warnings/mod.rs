//! An old project's `-Werror`, where it meets a warning that the project's compiler did not have.

use crate::inspect::messages::Message;
use crate::mend::*;

pub struct NewWarnings;

about!(
    NewWarnings,
    About {
        name: "new-warnings",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::CudaProject,
        explanation: "The line has `-Werror`, and today's compiler warns of something that the project's \
            compiler did not. cudald leaves that warning a warning. A warning that gcc 4 \
            already had stays an error, and so does one that the line names in `-Werror=`.",
        example: "g++ -Wall -Werror -c misleading_indentation.cpp",
        port: "correct what the warning points at",
    }
);

/// gcc 4.4 had these. An implicit declaration also cuts a returned pointer short.
#[rustfmt::skip]
const OLD_WARNINGS: &[&str] = &["unused-variable", "unused-function", "unused-label", "unused-value",
    "unused-parameter", "return-type", "sign-compare", "parentheses", "uninitialized", "reorder",
    "comment", "switch", "shadow", "overflow", "implicit-function-declaration", "int-to-pointer-cast",
    "pointer-to-int-cast"];
const DEPRECATED: &str = "deprecated-declarations";

/// The name of the warning that the line's `-Werror` has made this error.
fn warning_in<'a>(case: &Case, error: &'a Message) -> Option<&'a str> {
    let Some(option) = error.warning_option() else {
        // nvcc's front end names no option.
        return error.shows(Symptom::Deprecated).then_some(DEPRECATED);
    };
    let name = (option.strip_prefix("-Werror=")).or_else(|| option.strip_prefix("-Werror,-W"))?;
    let is_chosen = case.setup.line.has(&[&format!("-Werror={name}")]);
    (!is_chosen && !OLD_WARNINGS.contains(&name)).then_some(name)
}

impl SourceMend for NewWarnings {
    /// A warning beside other errors may only follow from them, so those are mended first.
    fn in_errors(&self, case: &Case) -> Found {
        let name = |error| warning_in(case, error).map(String::from);
        Option::from_iter(case.errors().map(name)).unwrap_or_default()
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        for name in names {
            // gcc writes `-Werror=format=` for a warning with levels, and takes the name without `=`.
            match name.trim_end_matches('=') {
                DEPRECATED => fix.add(["-Wno-deprecated-declarations"]),
                name => fix.add([format!("-Wno-error={name}")]),
            }
        }
    }

    fn note(&self, names: &Subjects) -> Vec<String> {
        let note = |name: &String| {
            format!(
                "-Werror with a newer warning (-W{})",
                name.trim_end_matches('=')
            )
        };
        names.iter().map(note).collect()
    }
}
