//! C++ functions that end without the `return` that their type asks for.

use crate::args::{Arg, Language, Mode};
use crate::mend::*;

pub struct MissingReturn;

about!(
    MissingReturn,
    About {
        name: "missing-return",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::CudaProject,
        explanation: "A C++ function that has a result ends without `return`. Such a function used to \
            return, but since gcc 8 it runs on into other code or traps. `-w` hides the \
            warning, so every C++ source of an old project gets options that make the function \
            return again. A source without such a function or `__builtin_unreachable` keeps its \
            bytes.",
        example: "int fill(int *cells) { cells[0] = 1; }",
        port: "declare the function void, or return a value",
    }
);

/// The mend's options would make the line's own checks trap, where they should report.
fn is_for_undefined_behaviour(option: &Arg) -> bool {
    let sanitizers = option
        .first_word()
        .strip_prefix(b"-fsanitize=")
        .unwrap_or_default();
    let others: [&[u8]; 4] = [b"", b"address", b"leak", b"thread"];
    sanitizers
        .split(|&it| it == b',')
        .any(|it| !others.contains(&it))
}

impl SourceMend for MissingReturn {
    fn in_line(&self, case: &Case) -> Found {
        let line = case.setup.line;
        only_if(
            matches!(case.language(), Language::Cxx | Language::Cuda)
                && (line.mode == Mode::Assembly || line.mode >= Mode::Compile)
                && !line.options().any(is_for_undefined_behaviour),
        )
    }

    fn likely(&self, case: &Case, _: &Text) -> Found {
        self.in_line(case)
    }

    /// gcc leaves the end of such a function alone when it checks for unreachable code, but not for
    /// missing returns. A check that traps needs no library.
    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.for_gcc.extend([
            "-fsanitize=unreachable",
            "-fsanitize-undefined-trap-on-error",
        ]);
        fix.for_clang.push("-fno-strict-return");
    }

    /// Most sources need nothing, and cudald cannot tell which do.
    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }
}
