//! Calls that name a symbol by a string, as CUDA 4 allowed. They still compile, and can only fail.
//! The name is looked up when the program runs. Merely taking the quotes off would go wrong where a
//! local variable has the same name, or the symbol is declared further down.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;

use bstr::ByteSlice;

use crate::diagnostic::{Finding, Kind};
use crate::mend::editor::Editor;
use crate::mend::fix::headers;
use crate::mend::text::Owner;
use crate::mend::*;
use crate::text::{os, shown};

pub struct StringSymbols;

/// Functions that take a variable or a kernel, each with the index of that argument.
#[rustfmt::skip]
const FOR_VARIABLES: &[(&str, usize)] = &[("cudaMemcpyToSymbol", 0), ("cudaMemcpyToSymbolAsync", 0),
    ("cudaMemcpyFromSymbol", 1), ("cudaMemcpyFromSymbolAsync", 1), ("cudaGetSymbolAddress", 1),
    ("cudaGetSymbolSize", 1)];
const FOR_KERNELS: &[(&str, usize)] =
    &[("cudaFuncSetCacheConfig", 0), ("cudaFuncGetAttributes", 1)];
/// With a stream for each thread, macros add the last two.
const SUFFIXES: [&str; 3] = ["", "_ptds", "_ptsz"];

/// A call that is given a string.
struct Call<'a> {
    function: &'static str,
    argument: Range<usize>,
    /// `None` if it is not a literal.
    name: Option<&'a [u8]>,
    can_be_mended: bool,
}

/// The qualified names of the source's device variables.
fn variables(text: &Text) -> BTreeSet<Vec<u8>> {
    let own = text
        .declarations()
        .iter()
        .filter(|it| text.owner(it.tokens.start) != Owner::Toolkit);
    let defined = own.filter(|it| {
        !text.is(it.tokens.start, "extern") || text.string(it.tokens.start + 1).is_some()
    });
    let mut names = BTreeSet::from_iter(defined.flat_map(|it| it.device_variables(text)));
    // One that is only declared may be defined nowhere, unless the source asks for it.
    let declared = text
        .declarations()
        .iter()
        .filter(|it| text.is(it.tokens.start, "extern"));
    let declared = Vec::from_iter(declared.flat_map(|it| it.device_variables(text)));
    if !declared.is_empty() {
        let strings = BTreeSet::from_iter(text.own_tokens().filter_map(|at| text.string(at)));
        names.extend(
            declared
                .into_iter()
                .filter(|name| strings.contains(&name[..])),
        );
    }
    names
}

/// Whether the nearest declaration before it makes a name an array of `char`, or a pointer to one.
fn is_text(text: &Text, name: usize) -> bool {
    // The words of the type, if the name is declared here: the nearest, or the first of its list.
    let type_at = |at: usize| {
        let mut start = (0..at)
            .rev()
            .take_while(|&it| text.is_any(it, &["*", "&", "const"]))
            .last()
            .unwrap_or(at);
        let is_indirect = (start..at).any(|it| text.is(it, "*")) || text.is(at + 1, "[");
        if text.before(start) == b"," {
            while !matches!(text.before(start), b"" | b";" | b"{" | b"(" | b"[") {
                let is_closing = matches!(text.before(start), b")" | b"]")
                    || text.has_at(start - 1, &["}", ","]);
                if text.before(start) == b"}" && !is_closing {
                    break;
                }
                start = if is_closing {
                    text.opening(start - 1)?
                } else {
                    start - 1
                };
            }
            let words =
                Vec::from_iter((start..at).take_while(|&it| text.is_name(it) || text.is(it, "*")));
            return (words.len() > 1 && text.before(start) != b"(").then_some((words, is_indirect));
        }
        let words = Vec::from_iter((0..start).rev().take_while(|&it| text.is_name(it)));
        (!words.is_empty()).then_some((words, is_indirect))
    };
    let uses = text.uses(text.token(name));
    let earlier = &uses[..uses.partition_point(|&at| at < name)];
    earlier
        .iter()
        .rev()
        .find_map(|&at| type_at(at))
        .is_some_and(|(words, is_indirect)| {
            let has = |word| words.iter().any(|&at| text.is(at, word));
            is_indirect && has("char") && !has("unsigned")
        })
}

/// The name that gives an argument its type: `names` in `names[i]`, `c_str` in `s.c_str()`.
fn last_name(text: &Text, argument: &Range<usize>) -> Option<usize> {
    let mut at = argument.end.checked_sub(1)?;
    while at > argument.start && text.is_any(at, &[")", "]"]) {
        let open = text.opening(at)?;
        let follows_name =
            open > argument.start && (text.is_name(open - 1) || text.is(open - 1, "]"));
        at = if follows_name { open - 1 } else { at - 1 };
    }
    Some(at).filter(|at| argument.contains(at))
}

fn calls<'a>(text: &'a Text) -> Vec<Call<'a>> {
    let mut variables_once = None;
    let mut calls = Vec::new();
    for &(function, index) in FOR_VARIABLES.iter().chain(FOR_KERNELS) {
        for at in SUFFIXES
            .map(|suffix| text.uses(format!("{function}{suffix}")))
            .concat()
        {
            let argument = text
                .start_of_call(at)
                .and_then(|_| text.arguments(at + 1).into_iter().nth(index));
            let Some((last, argument)) = argument.and_then(|it| Some((last_name(text, &it)?, it)))
            else {
                continue;
            };
            let variables = variables_once.get_or_insert_with(|| variables(text));
            let is_a_variable =
                |name: &Vec<u8>| name.rsplit(|&it| it == b':').next() == Some(text.token(last));
            let is_plain = argument
                .clone()
                .all(|at| at == last || text.string(at).is_none() && !text.is(at, "?"));
            let name = text.string(last).filter(|_| is_plain);
            let is_a_string = text.string(last).is_some()
                || text.is(last, "c_str")
                || is_text(text, last) && !variables.iter().any(is_a_variable);
            let can_be_mended = FOR_VARIABLES.contains(&(function, index))
                && name.map_or(!variables.is_empty(), |name| variables.contains(name));
            calls.extend(is_a_string.then_some(Call {
                function,
                argument,
                name,
                can_be_mended,
            }));
        }
    }
    calls
}

/// The object says whether the source is worth preprocessing.
fn may_have_one(case: &Case) -> bool {
    let functions = FOR_VARIABLES.iter().chain(FOR_KERNELS);
    let compiled = &case.compiled;
    // Every use of CUB makes this call, and its text takes a second to preprocess.
    let is_cubs = |symbol: &[u8]| {
        symbol == b"cudaFuncGetAttributes"
            && compiled.has_symbol(|it| it.contains_str("EmptyKernel"))
            && !fs::read(&compiled.source.path).is_ok_and(|text| text.contains_str(symbol))
    };
    let is_one = |symbol: &[u8]| {
        let mut names = functions.clone();
        names.any(|(name, _)| symbol.starts_with(name.as_bytes())) && !is_cubs(symbol)
    };
    compiled.is_success && compiled.has_symbol(is_one)
}

about!(
    StringSymbols,
    About {
        name: "string-symbols",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A call names a device variable by a string, as CUDA 4 allowed. Such a call still \
            compiles and can only fail, so cudald looks the name up when the program runs.",
        example: "cudaMemcpyToSymbol(\"table\", values, size);",
        port: "pass the variable itself, without quotes",
    }
);

impl SourceMend for StringSymbols {
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        only_if(case.is_cuda() && calls(text).iter().any(|call| call.can_be_mended))
    }

    fn in_output(&self, case: &Case) -> Found {
        match case.is_cuda() && !case.tried.has(self) && may_have_one(case) {
            true => self.in_text(case, &case.preprocessor.text(Pass::Host)),
            false => Found::new(),
        }
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        case.errors()
            .any(|it| it.mentions_anywhere("cudald_symbol_named"))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.after(
            &["cuda_runtime.h"],
            "__CUDACC__",
            self.name(),
            headers!["string_symbols.h"],
        );
        fix.edit(self, subjects);
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        let mut calls = calls(text);
        calls.retain(|call| call.can_be_mended);
        if calls.is_empty() {
            return;
        }
        for call in calls {
            editor.wrap(call.argument, b"cudald_symbol_named");
        }
        let mut function = b"static const char &cudald_symbol_named(const char *name) {".to_vec();
        for name in variables(text) {
            function.extend([b" if (!__builtin_strcmp(name, \"", &name[..], b"\"))"].concat());
            function.extend([b" return *(const char *)&::", &name[..], b";"].concat());
        }
        function.extend(b" return cudald_no_symbol(name); }\n");
        editor.insert_before(text.all().end, function);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["symbols named by a string, as in cudaMemcpyToSymbol".into()]
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        if !may_have_one(case) {
            return Vec::new();
        }
        let text = case.preprocessor.text(Pass::Host);
        let is_mended = |call: &Call| call.can_be_mended && case.tried.has(self);
        let finding = |call: Call| {
            let (file, line) = text.place(call.argument.start);
            let symbol = call
                .name
                .map_or("its symbol".into(), |name| format!("`{}`", shown(os(name))));
            let message = format!(
                "{}:{line}: {} is given {symbol} as a string, so the call will fail",
                shown(file),
                call.function
            );
            Finding::warning(Kind::StringSymbol, message).help(
                "CUDA 5 dropped names in strings; make the call from the .cu file that defines the \
                 symbol, without the quotes",
            )
        };
        calls(&text)
            .into_iter()
            .filter(|call| !is_mended(call))
            .map(finding)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_is_told_from_a_symbol_by_its_declaration() {
        for (declaration, argument, is_a_string) in [
            ("", "(const char *)\"table\"", true),
            (
                "char other[] = {1}, name[32]; int n = g(1, name[0]);",
                "name",
                true,
            ),
            ("char *other, name;", "name", false),
            ("const char *const names[] = {};", "names[i + 1]", true),
            ("struct S { char name[8]; };", "all->first.name", true),
            ("const char *name_of(int);", "name_of(1)", true),
            ("", "(prefix + digit).c_str()", true),
            ("", "table", false),
            ("const void *symbol;", "symbol", false),
            (
                "char *symbol; void g(int n, const T &symbol);",
                "symbol",
                false,
            ),
        ] {
            let source = format!(
                "__device__ char table[4]; {declaration} void f() {{ cudaMemcpyToSymbol({argument}, 0); }}"
            );
            assert_eq!(
                calls(&Text::example("", &source)).len(),
                usize::from(is_a_string),
                "{source}"
            );
        }
    }
}
