//! C++ that looks at an object before its life begins, or at one that does not exist.

use crate::args::{Language, Mode};
use crate::mend::*;

pub struct ObjectLifetime;

about!(
    ObjectLifetime,
    About {
        name: "object-lifetime",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "A member function tests whether `this` is null, or an `operator new` clears the \
            object before its constructor runs. Since gcc 6, the optimiser removes both without \
            a word. Every C++ source of an old project gets the options that keep them.",
        example: "int List::length() { return this ? 1 + next->length() : 0; }",
        port: "test the pointer before the call, and clear members in the constructor",
    }
);

impl SourceMend for ObjectLifetime {
    fn in_line(&self, case: &Case) -> Found {
        let line = case.setup.line;
        only_if(
            matches!(case.language(), Language::Cxx | Language::Cuda)
                && (line.mode == Mode::Assembly || line.mode >= Mode::Compile)
                && !line.has_prefix(&["-flifetime-dse", "-fdelete-null-pointer-checks"]),
        )
    }

    fn likely(&self, case: &Case, _: &Text) -> Found {
        self.in_line(case)
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.for_gcc
            .extend(["-fno-delete-null-pointer-checks", "-fno-lifetime-dse"]);
        fix.for_clang.push("-fno-delete-null-pointer-checks");
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }
}
