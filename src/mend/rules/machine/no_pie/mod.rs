//! Objects from a time when programs were not position independent by default.

use crate::mend::*;
use crate::text::list;

pub struct NoPie;

about!(
    NoPie,
    About {
        name: "no-pie",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "A program links an archive or an object that is not position independent, and \
            today's gcc makes position-independent programs by default. cudald links the \
            program with `-no-pie`, unless the line chooses.",
        example: "gcc main.o lib/libshipped.a -o app",
        port: "compile the object again with -fPIC, or link with -no-pie",
    }
);

impl LinkMend for NoPie {
    fn mend(&self, link: &FailedLink, fix: &mut LinkFix) {
        let is_chosen = link.setup.line.has(&["-pie", "-static-pie", "-no-pie"]);
        if !link.is_shared && !is_chosen && !link.fixed_in_position.is_empty() {
            fix.added.push("-no-pie".into());
            fix.notes.push(format!(
                "a program is linked with -no-pie, since {} is not position independent",
                list(&link.fixed_in_position)
            ));
        }
    }
}
