//! Narrowing conversions in braces, which C++11 made errors.

use crate::inspect::messages::Message;
use crate::mend::*;

pub struct Narrowing;

about!(
    Narrowing,
    About {
        name: "narrowing",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "An initializer in braces has a value that does not fit its type, which was allowed \
            before C++11. cudald adds `-Wno-narrowing`. The value is then converted as it \
            always was, and the source keeps its C++ standard.",
        example: "char bytes[] = {200};",
        port: "give the value a type that holds it, or cast it",
    }
);

impl SourceMend for Narrowing {
    /// An error that the line has asked for names `-Werror=narrowing`, and stays.
    fn in_errors(&self, case: &Case) -> Found {
        let is_it = |error: &Message| {
            matches!(
                error.warning_option(),
                Some("-Wnarrowing" | "-Wc++11-narrowing")
            )
        };
        only_if(case.errors().any(is_it))
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.add(["-Wno-narrowing"]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["C++ that earlier compilers allowed (-Wno-narrowing)".into()]
    }
}
