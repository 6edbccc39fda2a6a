//! A line whose C++ standard is too old for the toolkit's templates.

use crate::mend::*;

pub struct NewerDialect;

about!(
    NewerDialect,
    About {
        name: "newer-dialect",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The line asks for C++11 or C++14, and the Thrust, CUB or libcu++ of CUDA 13 needs \
            C++17. If no older release of them serves the source, cudald compiles it as C++17.",
        example: "nvcc -std=c++11 -c uses_cuda_atomic.cu",
        port: "compile with -std=c++17",
    }
);

impl SourceMend for NewerDialect {
    fn in_errors(&self, case: &Case) -> Found {
        let gets_other_thrust = case.choices().thrust != case.tried.choices().thrust;
        let is_new_enough = case.choices().standard.is_some()
            && case.cxx_year().is_some_and(|year| (17..98).contains(&year));
        only_if(case.messages().show(Symptom::NeedsCxx17) && !gets_other_thrust && !is_new_enough)
    }

    fn choose(&self, _: &Subjects, choices: &mut Choices) {
        (choices.standard, choices.is_older_dialect) = (Some("gnu++17".into()), false);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["a dialect that is too old for Thrust (now C++17)".into()]
    }
}
