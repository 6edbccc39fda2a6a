//! C that gcc 14 and clang 16 refuse, and earlier ones compiled with a warning; and C that means
//! something else in C23, which gcc 15 takes by default. An implicit declaration is never forgiven,
//! since it cuts a returned pointer short.

use bstr::ByteSlice;

use crate::args::{Language, Role};
use crate::mend::*;

pub struct OldC;

#[rustfmt::skip]
const ONCE_WARNINGS: &[&str] = &["implicit-int", "int-conversion", "incompatible-pointer-types",
    "incompatible-function-pointer-types", "return-mismatch", "declaration-missing-parameter-type"];
#[rustfmt::skip]
const REFUSED_BY_C23: &[&str] = &["too many arguments to function", "conflicting types for",
    "number of arguments doesn", "bool", "false", "true", "nullptr", "constexpr", "(void)"];
const C17: &str = "gnu17";

fn is_c23_by_default(case: &Case) -> bool {
    case.setup.line.value(Role::Standard).is_none()
        && case.text().text.contains_str("__STDC_VERSION__ 2023")
}

impl SourceMend for OldC {
    fn name(&self) -> &'static str {
        "old_c"
    }

    fn in_errors(&self, case: &Case) -> Found {
        if case.language() != Language::C {
            return Found::new();
        }
        // One that the line itself has made an error is marked `[-Werror=NAME]`.
        let is_refused = |name: &&&str| case.messages().say(&[&format!("[-W{name}]")]);
        let mut found = Vec::from_iter(ONCE_WARNINGS.iter().filter(is_refused).copied());
        let has_keyword = case.errors().any(|it| it.details.contains("c23"));
        if (has_keyword || case.messages().say(REFUSED_BY_C23)) && is_c23_by_default(case) {
            found.push(C17);
        }
        found.retain(|_| case.is_a_step_of_a_cuda_project());
        found.into_iter().map(String::from).collect()
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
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
