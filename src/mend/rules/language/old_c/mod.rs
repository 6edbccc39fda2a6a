//! C that gcc 14 and clang 16 refuse, or that means something else in C23.

use bstr::ByteSlice;

use crate::args::{Language, Role};
use crate::mend::*;

pub struct OldC;

#[rustfmt::skip]
const ONCE_WARNINGS: &[&str] = &["implicit-int", "int-conversion", "incompatible-pointer-types",
    "incompatible-function-pointer-types", "return-mismatch", "declaration-missing-parameter-type"];
const C17: &str = "gnu17";

fn is_c23_by_default(case: &Case) -> bool {
    case.setup.line.value(Role::Standard).is_none()
        && case.text().text.contains_str("__STDC_VERSION__ 2023")
}

about!(
    OldC,
    About {
        name: "old-c",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::CudaProject,
        explanation: "C has implicit `int`, mixes pointers and integers or has a bare `return`, which gcc \
            14 refuses, or it means something else in C23, the default of gcc 15. cudald turns \
            those errors back into warnings, or compiles the source as C17. An implicit \
            declaration is never forgiven, because it cuts a returned pointer short.",
        example: "static count = 0;",
        port: "give each declaration its type, and cast where pointers and integers meet",
    }
);

impl SourceMend for OldC {
    fn in_errors(&self, case: &Case) -> Found {
        if case.language() != Language::C {
            return Found::new();
        }
        // A warning that the line itself has made an error is marked `[-Werror=NAME]`, and does
        // not match.
        let options = Vec::from_iter(
            case.errors()
                .filter_map(|it| it.warning_option()?.strip_prefix("-W")),
        );
        let mut found = Vec::from_iter(
            ONCE_WARNINGS
                .iter()
                .copied()
                .filter(|it| options.contains(it)),
        );
        if case.messages().show(Symptom::RefusedByC23) && is_c23_by_default(case) {
            found.push(C17);
        }
        found.into_iter().map(String::from).collect()
    }

    /// The compiler's own errors are the ones to show if C17 has not helped.
    fn is_suspect(&self, case: &Case) -> bool {
        case.tried.of(self).is_some_and(|it| it.contains(C17))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        for subject in subjects {
            match subject.as_str() {
                C17 => fix.add([format!("-std={C17}")]),
                warning => fix.add([format!("-Wno-error={warning}")]),
            }
        }
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        Vec::from_iter(subjects.iter().map(|subject| match subject.as_str() {
            C17 => "an older dialect (compiled as C17)".into(),
            warning => format!("C that was once only warned of (-W{warning})"),
        }))
    }
}
