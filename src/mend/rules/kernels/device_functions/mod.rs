//! Supplies `__CUDACC_VER__`, and the device functions that were other names for intrinsics, such as
//! `saturate`.

use crate::mend::fix::headers;
use crate::mend::*;

pub struct DeviceFunctions;

about!(
    DeviceFunctions,
    About {
        name: "removed-intrinsics",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "Device code calls a function that was only another name for an intrinsic, or tests \
            `__CUDACC_VER__`. cudald defines each missing name as the intrinsic or the value \
            that it stood for.",
        example: "y = saturate(x);",
        port: "write the intrinsic, whose name starts with two underscores",
    }
);

impl SourceMend for DeviceFunctions {
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        case.removed_where("device", |name| case.is_cuda() && text.needs(name))
    }

    fn in_errors(&self, case: &Case) -> Found {
        if !case.is_cuda() {
            return Found::new();
        }
        // If the source has overloads for vectors, the compiler refuses a call's arguments and does
        // not say that the function for floats is missing.
        let refused = case.words_of_refused_calls();
        let all = Vec::from_iter(case.errors().flat_map(Case::words_about));
        let is_in = |words: &[String], name: &str| words.iter().any(|word| word == name);
        let functions = case.removed_where("device", |name| is_in(&refused, name));
        let macros = case.removed_where("macro", |name| is_in(&all, name));
        [case.missed("device"), functions, macros].concat()
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        case.removed_where("device", |name| case.is_cuda() && text.may_need(name))
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        fix.after(
            &["cuda_runtime.h"],
            "__CUDACC__",
            self.name(),
            headers!["device_functions.h"],
        );
        fix.want(names);
    }
}
