//! C++ that the compiler's default standard refuses, and an older standard takes.

use crate::args::{Language, Role};
use crate::inspect::messages::Message;
use crate::mend::*;
use crate::toolkit::old_thrust::OldThrust;

pub struct OlderDialect;

about!(
    OlderDialect,
    About {
        name: "older-dialect",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "The source needs something that C++11 or C++17 took away, and its line names no \
            standard. Examples are `\"text\"MACRO`, `stream == 0`, `bool++`, and its own `byte` \
            or `array` beside `using namespace std`. cudald compiles the source as C++03 or \
            C++14, unless it also needs something newer.",
        example: "#define LOG(text) \"log: \"text",
        port: "write the code in today's C++, or give the whole project an older -std",
    }
);

/// Names that C++11 added to `std`, and that old programs use for their own things.
#[rustfmt::skip]
const NEW_IN_CXX11: &[&str] = &["array", "begin", "end", "function", "hash", "move", "next", "prev",
    "rank", "ratio", "ref", "tuple", "extent", "forward", "mutex", "thread", "isnan", "isinf"];
const NEW_IN_CXX17: &[&str] = &["byte", "data", "size", "clamp", "gcd", "sample", "apply"];

fn older_year(case: &Case) -> Option<&'static str> {
    let shows = |symptoms: [Symptom; 2]| symptoms.iter().any(|&it| case.messages().show(it));
    let has_ambiguous = |names: &[&str]| {
        let is_one = |error: &Message| {
            error.shows(Symptom::Ambiguous) && names.iter().any(|name| error.mentions(name))
        };
        case.errors().any(is_one) && case.text().has(&["using", "namespace", "std"])
    };
    // nvcc's front end has no option that allows narrowing, and gcc's option is named in its message.
    let is_unpardoned =
        |it: &Message| it.shows(Symptom::Narrowing) && it.warning_option().is_none();
    let needs_cxx03 = shows([Symptom::MacroAfterString, Symptom::LostConversion])
        || case.errors().any(is_unpardoned)
        || has_ambiguous(NEW_IN_CXX11);
    let needs_cxx14 = shows([Symptom::IncrementedBool, Symptom::MutableComparison])
        || has_ambiguous(NEW_IN_CXX17);
    if !needs_cxx03 && !needs_cxx14 {
        return None;
    }
    let text = case.text();
    let has_templates = text.includes_under("cuda/") || text.uses_thrust();
    let has_older_templates = match case.choices().thrust {
        Some(OldThrust::V1) => !text.includes_under("cuda/"),
        release => release.is_some() || case.setup.version() < 13,
    };
    let needs_cxx17 = text.has(&["if", "constexpr"]) || has_templates && !has_older_templates;
    if needs_cxx03 && !has_templates {
        Some("03")
    } else {
        (needs_cxx14 && !needs_cxx17).then_some("14")
    }
}

impl SourceMend for OlderDialect {
    /// The subjects are years, and the oldest counts.
    fn in_errors(&self, case: &Case) -> Found {
        let is_open =
            case.language() != Language::C && case.setup.line.value(Role::Standard).is_none();
        Found::from_iter(
            is_open
                .then(|| older_year(case))
                .flatten()
                .map(String::from),
        )
    }

    /// Nobody writes these two by mistake: they are features that C++ has dropped.
    fn shows_age(&self, case: &Case) -> bool {
        let messages = case.messages();
        (messages.show(Symptom::MacroAfterString) || messages.show(Symptom::IncrementedBool))
            && !case.age().is_since(11)
    }

    /// An older standard can refuse correct code, so the user must see the errors of the line's own.
    fn is_suspect(&self, _: &Case) -> bool {
        true
    }

    /// The compilers' defaults have GNU's extensions, so the older standard keeps them.
    fn choose(&self, years: &Subjects, choices: &mut Choices) {
        choices.standard = years.first().map(|year| format!("gnu++{year}"));
        choices.is_older_dialect = true;
    }

    fn note(&self, years: &Subjects) -> Vec<String> {
        Vec::from_iter(
            years
                .first()
                .map(|year| format!("an older dialect (compiled as C++{year})")),
        )
    }
}
