//! What C++17 dropped: `register` and `throw(TYPES)`. Leaving them out changes nothing that a
//! program computes, unless it throws what it promised not to.

use crate::args::Language;
use crate::mend::editor::Editor;
use crate::mend::*;

pub struct OldSyntax;

#[rustfmt::skip]
const REFUSALS: &[&str] = &["dynamic exception specification", "'register' storage class",
    "‘register’ storage class", "\"register\" storage class"];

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

impl SourceMend for OldSyntax {
    fn name(&self) -> &'static str {
        "old_syntax"
    }

    fn in_errors(&self, case: &Case) -> Found {
        only_if(
            case.language() != Language::C && case.messages().say(REFUSALS) && case.may_be_mended(),
        )
    }

    /// `register` alone is mostly just a warning.
    fn likely(&self, case: &Case, text: &Text) -> Found {
        let has_list = text
            .uses("throw")
            .iter()
            .any(|&at| is_exception_list(text, at));
        let is_cxx17 = super::dialect::year(case).is_none_or(|year| year >= 17);
        only_if(has_list && is_cxx17)
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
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
