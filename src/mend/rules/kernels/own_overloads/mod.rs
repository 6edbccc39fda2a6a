//! Keeps a source's own `atomicAdd` or `__shfl` for a type that the toolkit has since gained.

use crate::inspect::messages::{Fault, Message, words};
use crate::mend::declarations::after_attributes;
use crate::mend::editor::Editor;
use crate::mend::markers::Owner;
use crate::mend::*;

pub struct OwnOverloads;

/// The name of the function that a declaration declares, and the type that it works on.
fn overload_at(text: &Text, start: usize) -> Option<(usize, Vec<&[u8]>)> {
    #[rustfmt::skip]
    const TYPES: &[&str] = &["char", "short", "long", "unsigned", "float", "double", "half", "half2",
        "float2", "float4", "nv_bfloat16", "nv_bfloat162"];
    let mut at = after_attributes(text, start);
    while text.is_name(at) && !text.is(at + 1, "(") {
        at = after_attributes(text, at + 1);
    }
    if !text.token(at).starts_with(b"atomic") && !text.token(at).starts_with(b"__shfl") {
        return None;
    }
    let words = (at + 2..)
        .take_while(|&word| text.is_name(word))
        .map(|it| text.token(it));
    let words = words.map(|word| word.strip_prefix(b"__").unwrap_or(word));
    let mut words =
        Vec::from_iter(words.filter(|word| TYPES.iter().any(|it| it.as_bytes() == *word)));
    words.sort();
    // Any other type is the source's own, and clashes with nothing.
    (!words.is_empty() || text.is(at + 2, "int")).then_some((at, words))
}

/// Returns where each global overload has its name, and the words by which two overloads are compared.
fn overloads(text: &Text) -> Vec<(usize, Vec<&[u8]>)> {
    let declarations = text.declarations().iter();
    let global = declarations.filter(|it| it.namespaces.is_empty());
    let found = global.filter_map(|it| overload_at(text, it.tokens.start));
    found
        .map(|(at, words)| (at, [vec![text.token(at)], words].concat()))
        .collect()
}

about!(
    OwnOverloads,
    About {
        name: "own-overloads",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source defines an atomic function or a shuffle for a type that the toolkit has \
            since gained. cudald renames the toolkit's overload, so the source keeps its own.",
        example: "__device__ double atomicAdd(double *address, double value) { ... }",
        port: "remove the source's own overload, or put it under `#if __CUDA_ARCH__ < 600`",
    }
);

impl SourceMend for OwnOverloads {
    fn in_errors(&self, case: &Case) -> Found {
        let is_it = |error: &Message| {
            let is_one = |word: &str| word.starts_with("atomic") || word.starts_with("__shfl");
            error.fault == Fault::Clash && words(&error.text).any(is_one)
                || error.shows(Symptom::RedefinedDefaultArgument)
                    && words(&error.details).any(is_one)
        };
        only_if(case.is_cuda() && case.errors().any(is_it))
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        only_if(case.is_cuda() && would_edit(self, text))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, subjects);
    }

    /// Renames the toolkit's overload.
    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let own = overloads(editor.text);
        if own.is_empty() {
            return;
        }
        editor.with_toolkit(|editor| {
            for (at, overload) in overloads(editor.text) {
                if editor.text.owner(at) == Owner::Toolkit && own.iter().any(|it| it.1 == overload)
                {
                    editor.insert_before(at, "cudald_toolkits_");
                }
            }
        });
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["an atomic function or a shuffle that the toolkit now has too".into()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_overload_that_the_source_defines_gives_way() {
        let toolkit = "int atomicMin(int *a); long long atomicMin(long long int *a);";
        let text = editor::edited(
            &OwnOverloads,
            toolkit,
            "long long atomicMin(long long *a) {}",
        );
        assert!(
            text.starts_with("int atomicMin(int *a); long long cudald_toolkits_atomicMin(long")
        );
    }
}
