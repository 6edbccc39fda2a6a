//! C++ that MSVC or an earlier gcc took, and that gcc still takes with `-fpermissive`.

use crate::args::Language;
use crate::inspect::messages::Message;
use crate::mend::*;

pub struct Permissive;

about!(
    Permissive,
    About {
        name: "permissive",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "The source has C++ that only MSVC or an earlier gcc took. That is a class's name \
            before its own member, a name of a dependent base or one declared after its \
            template, `strchr` of a constant as `char *`, or `-1 << 5` as a constant. cudald \
            adds `-fpermissive`, but only if the source needs it for nothing else, because that \
            option also lets a pointer be cut short.",
        example: "struct Image { int Image::width(); };",
        port: "correct the line as the compiler says",
    }
);

fn is_harmful(message: &Message) -> bool {
    message.shows(Symptom::NeedsPermissive) && !message.shows(Symptom::HarmlessWhenPermitted)
}

impl SourceMend for Permissive {
    /// A header may answer the same errors, so this mend waits.
    fn as_last_resort(&self, case: &Case) -> Found {
        let is_harmless =
            |error: &Message| error.shows(Symptom::NeedsPermissive) && !is_harmful(error);
        // Old copies of CUB have `enum { MASK = -1 << 5 }`, which gives this second error.
        let follows_a_shift = |error: &Message| {
            error.shows(Symptom::NotConstant) && case.messages().show(Symptom::NegativeShift)
        };
        only_if(
            case.language() != Language::C
                && case.errors().any(is_harmless)
                && case
                    .errors()
                    .all(|it| is_harmless(it) || follows_a_shift(it)),
        )
    }

    /// The first errors can hide others, which the option then turns into warnings.
    fn is_to_blame(&self, case: &Case) -> bool {
        case.messages().all().any(is_harmful)
    }

    fn needs_warnings(&self) -> bool {
        true
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.add(["-fpermissive"]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["C++ that earlier compilers allowed (-fpermissive)".into()]
    }
}
