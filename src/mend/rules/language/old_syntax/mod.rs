//! `register` and `throw(TYPES)`, which C++17 dropped.

use crate::args::Language;
use crate::mend::editor::Editor;
use crate::mend::*;

pub struct OldSyntax;

/// Tells `f() throw(X)` from `if (failed) throw(x)`, and from `throw()`, which is still allowed.
fn is_exception_list(text: &Text, throw: usize) -> bool {
    if !text.is(throw + 1, "(") || text.is(throw + 2, ")") {
        return false;
    }
    match text.before(throw) {
        b"const" | b"volatile" => true,
        b")" => text.opening(throw - 1).is_some_and(|open| {
            !matches!(text.before(open), b"if" | b"while" | b"for" | b"switch")
        }),
        _ => false,
    }
}

about!(
    OldSyntax,
    About {
        name: "dropped-keywords",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "C++ has `register` or `throw(TYPES)`, which C++17 dropped. cudald leaves them out. \
            That changes nothing, unless a function throws what it promised not to throw.",
        example: "void load() throw(Error);",
        port: "remove `register` and the exception specification",
    }
);

impl SourceMend for OldSyntax {
    fn in_errors(&self, case: &Case) -> Found {
        only_if(case.language() != Language::C && case.messages().show(Symptom::DroppedKeyword))
    }

    /// `register` alone is mostly just a warning.
    fn likely(&self, case: &Case, text: &Text) -> Found {
        let has_list = text
            .uses("throw")
            .iter()
            .any(|&at| is_exception_list(text, at));
        let is_cxx17 = case.cxx_year().is_none_or(|year| year >= 17);
        only_if(has_list && is_cxx17)
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, subjects);
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for &at in text.uses("register") {
            // `register int x asm("r1")` is an extension that needs the word.
            let mut rest = (at..text.all().end).take_while(|&at| !text.is_any(at, &[";", ")"]));
            if !rest.any(|at| text.is_any(at, &["asm", "__asm", "__asm__"])) {
                editor.remove(at..at + 1);
            }
        }
        for &at in text
            .uses("throw")
            .iter()
            .filter(|&&at| is_exception_list(text, at))
        {
            editor.remove(at..text.closing(at + 1) + 1);
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["`register` or `throw(...)`, which C++17 dropped".into()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thrown_value_is_no_exception_list() {
        let source = "void f() throw(A, B) { if (x) throw(x); register int i; } void g() throw();";
        assert_eq!(
            editor::edited(&OldSyntax, "", source),
            "void f() { if (x) throw(x); int i; } void g() throw();"
        );
    }
}
