//! C variables that several files define without a value, as was allowed before gcc 10.

use crate::mend::*;

pub struct CommonVariables;

about!(
    CommonVariables,
    About {
        name: "common-variables",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "Several C files of a link define one variable without a value, usually through \
            a header. Before gcc 10 the linker merged them. cudald links copies of the objects \
            in which the variable is a common symbol, as `-fcommon` would have made it. This \
            works for gcc's objects on x86-64.",
        example: "int count;   /* in a header */",
        port: "declare the variable `extern` in the header, and define it in one file",
    }
);

impl LinkMend for CommonVariables {
    fn mend(&self, link: &FailedLink, fix: &mut LinkFix) {
        fix.merges_c_variables |= link.has_tentative_variables;
    }
}
