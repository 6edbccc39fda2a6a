//! C from before gcc 5, in which a plain `inline` function was also a definition for other files.

use crate::args::{Language, Mode, Role};
use crate::inspect::compiled::Output;
use crate::mend::declarations::Declaration;
use crate::mend::markers::Owner;
use crate::mend::*;

pub struct PlainInline;

about!(
    PlainInline,
    About {
        name: "plain-inline",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "A C function is `inline` without `static` or `extern`. Before gcc 5 that also made \
            a definition for the linker, and now a call that is not inlined is an undefined \
            reference. cudald compiles the source with `-fgnu89-inline`, and makes those \
            definitions weak so that several files may have them.",
        example: "inline int twice(int n) { return 2 * n; }",
        port: "write `static inline`, or leave out `inline`",
    }
);

/// The token of the function's name, if the declaration defines a plain `inline` function.
fn name_in(text: &Text, declaration: &Declaration) -> Option<usize> {
    let mut tokens = declaration.tokens.clone();
    let is_name = |&at: &usize| {
        text.is(at + 1, "(")
            && text.is_name(at)
            && !text.is(at, "__attribute__")
            && text.before(at) != b"("
    };
    let name = tokens.find(is_name)?;
    let has = |words: &[&str]| (declaration.tokens.start..name).any(|at| text.is_any(at, words));
    (has(&["inline", "__inline", "__inline__"])
        && !has(&["static", "extern"])
        && text.is(declaration.tokens.end - 1, "}")
        && text.owner(name) == Owner::Project)
        .then_some(name)
}

impl SourceMend for PlainInline {
    /// A function of a header is missed only where a call is left. Any other file may call a function
    /// of the source itself.
    fn in_output(&self, case: &Case) -> Found {
        let line = case.setup.line;
        let is_open = case.language() == Language::C
            && line.mode >= Mode::Compile
            && line.value(Role::Standard).is_none()
            && !case.tried.has(self)
            && case.allows(self)
            && case.setup.policy.project.has_plain_inline();
        let object = case
            .compiled
            .output
            .filter(|_| is_open)
            .and_then(Output::object);
        let Some(object) = object else {
            return Found::new();
        };
        let text = case.text();
        let is_missed = |&name: &usize| match object
            .global_symbols()
            .find(|it| it.name == text.token(name))
        {
            Some(symbol) => !symbol.is_defined,
            None => text.place(name).0 == case.compiled.source.path,
        };
        let names = Vec::from_iter(
            text.declarations()
                .iter()
                .filter_map(|it| name_in(&text, it)),
        );
        let all = names.iter().filter(|_| names.iter().any(is_missed));
        all.map(|&at| String::from_utf8_lossy(text.token(at)).into())
            .collect()
    }

    fn would_define(&self, symbol: &str, setup: Setup) -> bool {
        setup.policy.project.is_plain_inline(symbol)
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        let pragmas = String::from_iter(names.iter().map(|name| format!("#pragma weak {name}\n")));
        let text = format!("#pragma GCC system_header\n{pragmas}");
        let folder = fix.supply(self.name(), [("weak.h".into(), text.into())]);
        fix.add([
            "-fgnu89-inline".into(),
            "-include".into(),
            folder.join("weak.h"),
        ]);
    }

    fn has_names_as_subjects(&self) -> bool {
        true
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["C's `inline` as it was before gcc 5 (-fgnu89-inline)".into()]
    }
}
