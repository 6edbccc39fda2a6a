//! Supplies the old forms and the versioned names of functions whose parameters have changed, in the
//! runtime and the driver.

use std::fmt::Write;

use crate::args::Language;
use crate::mend::fix::headers;
use crate::mend::supplied::File;
use crate::mend::*;
use crate::text::list;
use crate::toolkit::removed;

pub struct OldParameters;

fn is_the_runtimes(name: &str) -> bool {
    name.starts_with("cuda")
}

/// C has no overloads, so macros lead the calls of a changed function to its old form.
fn c_names(file: &str, of_the_runtime: bool) -> File {
    let mut text = String::from("#ifndef __cplusplus\n");
    let names = removed::mended_by("parameters").map(|row| row.name);
    for name in names.filter(|name| is_the_runtimes(name) == of_the_runtime) {
        let _ = writeln!(
            text,
            "#ifdef CUDALD_WANTS_{name}\n#undef {name}\n#define {name} cudald_old_{name}\n#endif"
        );
    }
    (file.into(), (text + "#endif\n").into())
}

about!(
    OldParameters,
    About {
        name: "old-parameters",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source calls a function of the runtime or the driver with the parameters that \
            it used to have. cudald adds an overload that forwards to today's function.",
        example: "cudaMemPrefetchAsync(data, size, device, stream);",
        port: "give the call today's parameters",
    }
);

impl SourceMend for OldParameters {
    fn in_errors(&self, case: &Case) -> Found {
        let words = case.words_of_refused_calls();
        // Macros may have added `_v2` or `_ptsz` to the function's name.
        let is_refused = |function: &str| {
            let mut suffixes = words.iter().filter_map(|it| it.strip_prefix(function));
            suffixes.any(|it| matches!(it, "" | "WithFlags") || it.starts_with('_'))
        };
        [
            case.missed("version"),
            case.removed_where("parameters", is_refused),
        ]
        .concat()
    }

    /// Guesses only the two commonest functions. Their new forms take a `cudaMemLocation`, which an
    /// old source never names.
    fn likely(&self, case: &Case, text: &Text) -> Found {
        let is_old = case.language() != Language::C && !text.mentions(&["cudaMemLocation"]);
        case.removed_where("parameters", |name| {
            matches!(name, "cudaMemAdvise" | "cudaMemPrefetchAsync")
                && is_old
                && text.may_need(name)
        })
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        if names.iter().any(|name| is_the_runtimes(name)) {
            let [calls] = headers!["runtime_calls.h"];
            fix.after_runtime(
                "runtime",
                [calls, c_names("cudald/runtime_c_names.h", true)],
            );
        }
        if names.iter().any(|name| !is_the_runtimes(name)) {
            let [calls] = headers!["driver_calls.h"];
            let files = [calls, c_names("cudald/driver_c_names.h", false)];
            fix.after(&["cuda.h"], "__cuda_cuda_h__", "driver", files);
        }
        fix.want(names);
    }

    fn note(&self, names: &Subjects) -> Vec<String> {
        vec![format!("the old parameters of {}", list(names))]
    }
}
