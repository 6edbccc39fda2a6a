//! Fortran that gfortran took before version 10.

use crate::mend::*;

pub struct OldFortran;

about!(
    OldFortran,
    About {
        name: "old-fortran",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "Fortran passes an argument of another type or rank, or has a BOZ constant where the \
            standard allows none. gfortran took both before version 10. cudald adds \
            `-fallow-argument-mismatch` or `-fallow-invalid-boz`.",
        example: "call send(buffer_of_reals)\ncall send(buffer_of_integers)",
        port: "give the procedure an interface that takes each type",
    }
);

const OPTIONS: [(Symptom, &str); 2] = [
    (
        Symptom::FortranArgumentMismatch,
        "-fallow-argument-mismatch",
    ),
    (Symptom::FortranBozConstant, "-fallow-invalid-boz"),
];

impl SourceMend for OldFortran {
    fn is_for_fortran(&self) -> bool {
        true
    }

    fn in_errors(&self, case: &Case) -> Found {
        let needed = OPTIONS
            .iter()
            .filter(|(symptom, _)| case.is_fortran() && case.messages().show(*symptom));
        needed.map(|(_, option)| option.to_string()).collect()
    }

    fn fix(&self, options: &Subjects, _: Setup, fix: &mut Fix) {
        options.iter().for_each(|option| fix.add([option]));
    }

    fn note(&self, options: &Subjects) -> Vec<String> {
        let note = |option| format!("Fortran from before gfortran 10 ({option})");
        options.iter().map(note).collect()
    }
}
