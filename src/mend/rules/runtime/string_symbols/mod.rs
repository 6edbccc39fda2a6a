//! Mends calls that name a symbol by a string, or casts its address to `char *`, as CUDA 4 allowed. They still compile, and can only
//! fail. string_symbols.h looks the name up when the program runs. Merely taking the quotes off would
//! go wrong where a local variable has the same name, or the symbol is declared further down.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;

use bstr::ByteSlice;

use crate::diagnostic::{Finding, Kind};
use crate::mend::editor::Editor;
use crate::mend::fix::{WRAPPERS, file, headers};
use crate::mend::*;
use crate::text::shown;

pub struct StringSymbols;

/// The subject for a source that certainly passes a string. Without it, the mend only lets the
/// compiler decide by the type of each argument, and says nothing.
const STRINGS: &str = "strings";
/// The subject for a source that names a symbol of another file, which only the link can find.
const NEEDS_THE_LINK: &str = "cudalds_link";
/// The subject for C that calls the runtime without its header, which the look-up has to follow.
const LACKS_THE_HEADER: &str = "runtimes_header";

/// The functions that take a variable or a kernel, each with the index of that argument.
#[rustfmt::skip]
const FOR_VARIABLES: &[(&str, usize)] = &[("cudaMemcpyToSymbol", 0), ("cudaMemcpyToSymbolAsync", 0),
    ("cudaMemcpyFromSymbol", 1), ("cudaMemcpyFromSymbolAsync", 1), ("cudaGetSymbolAddress", 1),
    ("cudaGetSymbolSize", 1)];
const FOR_KERNELS: &[(&str, usize)] =
    &[("cudaFuncSetCacheConfig", 0), ("cudaFuncGetAttributes", 1)];
/// With a default stream for each thread, macros add one of these suffixes.
const SUFFIXES: [&str; 3] = ["", "_ptds", "_ptsz"];

/// A call whose argument is, or may be, a string.
struct Call<'a> {
    argument: Range<usize>,
    is_for_a_kernel: bool,
    /// The text of the argument, if that is a literal.
    literal: Option<&'a [u8]>,
    is_a_string: bool,
}

/// The qualified names of the device variables that the source defines, or declares and names in a
/// string. A variable that is only declared may be defined nowhere, so its address is not taken.
fn variables(text: &Text) -> BTreeSet<Vec<u8>> {
    let strings = BTreeSet::from_iter(text.own_tokens().filter_map(|at| text.string(at)));
    let usable = text.declarations().iter().flat_map(|declaration| {
        let start = declaration.tokens.start;
        let is_defined = !text.is(start, "extern") || text.string(start + 1).is_some();
        let mut names = declaration.device_variables(text);
        names.retain(|name| is_defined || strings.contains(&name[..]));
        names
    });
    usable.collect()
}

/// Whether the word at this token names a device variable or a kernel, and no local string hides that.
fn is_a_symbol(text: &Text, at: usize) -> bool {
    let declares_it = |&name: &usize| {
        let earlier = (0..name)
            .rev()
            .take_while(|&it| !text.is_any(it, &[";", "{", "}"]));
        let mut attributes = earlier.filter(|&it| {
            text.has_at(it.wrapping_sub(3), &["__attribute__", "(", "("])
                || text.token(it).starts_with(b"__")
        });
        let is_a_parameter = |start| {
            (start..name)
                .filter(|&it| text.is(it, "("))
                .any(|it| text.closing(it) > name)
        };
        attributes.any(|it| {
            let attribute = text.token(it).trim_with(|it| it == '_');
            matches!(attribute, b"device" | b"constant" | b"global") && !is_a_parameter(it)
        })
    };
    let function = text.declaration_around(at).map_or(at, |it| it.tokens.start)..at;
    let hides_it = |name: &usize| {
        function.contains(name) && (name.saturating_sub(3)..*name).any(|it| text.is(it, "char"))
    };
    let uses = text.uses(text.token(at));
    uses.iter().any(declares_it) && !uses.iter().any(hides_it)
}

/// CUDA 4 also took a variable's address in place of its name, as `(char *)&table`.
fn is_an_address_as_a_string(text: &Text, at: usize) -> bool {
    let cast = at + 1 + usize::from(text.is(at + 1, "const"));
    text.is(at, "(") && text.has_at(cast, &["char", "*", ")", "&"]) && is_a_symbol(text, cast + 4)
}

fn calls<'a>(text: &'a Text) -> Vec<Call<'a>> {
    let mut calls = Vec::new();
    for &(function, index) in FOR_VARIABLES.iter().chain(FOR_KERNELS) {
        let uses = SUFFIXES.map(|suffix| text.uses(format!("{function}{suffix}")));
        let starts = uses.concat().into_iter();
        let starts = starts.filter(|&at| {
            text.start_of_call(at).is_some() && !text.is_any(at.wrapping_sub(1), &["*", "&"])
        });
        for argument in starts.filter_map(|at| text.arguments(at + 1).into_iter().nth(index)) {
            let last = argument.end.wrapping_sub(1);
            let literal = text
                .string(last)
                .filter(|_| argument.len() == 1 || text.before(last) == b")");
            let is_a_string = text.string(last).is_some()
                || text.has_at(last.wrapping_sub(2), &["c_str", "(", ")"])
                || is_an_address_as_a_string(text, argument.start);
            let mut words = argument.clone().filter(|&at| text.is_name(at));
            let name = words
                .find(|&at| !text.is_any(at, &["const", "void", "char"]) && !text.is(at + 1, "::"));
            if is_a_string || !argument.is_empty() && !name.is_some_and(|at| is_a_symbol(text, at))
            {
                calls.push(Call {
                    argument,
                    is_for_a_kernel: FOR_KERNELS.contains(&(function, index)),
                    literal,
                    is_a_string,
                });
            }
        }
    }
    calls
}

/// Whether the object calls one of the functions, so that its source is worth preprocessing.
fn may_have_a_call(case: &Case) -> bool {
    let compiled = &case.compiled;
    // Every use of CUB makes this call, and its text takes a second to preprocess.
    let is_cubs = |symbol: &str| {
        symbol == "cudaFuncGetAttributes"
            && compiled.has_symbol(|it| it.contains_str("EmptyKernel"))
            && !fs::read(&compiled.source.path).is_ok_and(|text| text.contains_str(symbol))
    };
    compiled.may_call(|symbol| {
        let mut functions = FOR_VARIABLES.iter().chain(FOR_KERNELS);
        functions.any(|(name, _)| symbol.starts_with(name)) && !is_cubs(symbol)
    })
}

/// The subjects for a source that is known to pass a string.
fn for_strings(text: &Text, calls: &[Call]) -> Found {
    let own = variables(text);
    let is_elsewhere = |call: &Call| match call.literal {
        _ if call.is_for_a_kernel => call.is_a_string && !text.has(&["global", ")", ")"]),
        Some(name) => !own.contains(name),
        None => own.is_empty(),
    };
    let needs_the_link = calls.iter().any(is_elsewhere);
    let subjects = [
        Some(STRINGS),
        needs_the_link.then_some(NEEDS_THE_LINK),
        (!text.toolkit_has("cudaGetSymbolSize")).then_some(LACKS_THE_HEADER),
    ];
    subjects.into_iter().flatten().map(String::from).collect()
}

about!(
    StringSymbols,
    About {
        name: "string-symbols",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A call names a device variable or a kernel by a string, as CUDA 4 allowed. Such a call still \
            compiles and can only fail, so cudald looks the name up when the program runs.",
        example: "cudaMemcpyToSymbol(\"table\", values, size);",
        port: "pass the variable itself, without quotes or a cast",
    }
);

impl SourceMend for StringSymbols {
    fn in_text(&self, _: &Case, text: &Text) -> Found {
        let calls = calls(text);
        match calls.iter().any(|call| call.is_a_string) {
            true => for_strings(text, &calls),
            false => Found::new(),
        }
    }

    /// Only the compiler knows the type of an argument such as a template's parameter. So a source
    /// that may be from before CUDA 5 is compiled with the look-up, and its object shows whether a
    /// call has used that. Passing kernels around is common in new code, so it takes a sign of age.
    fn in_output(&self, case: &Case) -> Found {
        let text = || case.preprocessor.text(Pass::Host);
        if let Some(subjects) = case.tried.of(self) {
            let is_used = |name: &[u8]| name.contains_str("cudald_symbol_named");
            return match !subjects.contains(STRINGS) && case.compiled.has_symbol(is_used) {
                true => for_strings(&text(), &calls(&text())),
                false => Found::new(),
            };
        }
        if !may_have_a_call(case) {
            return Found::new();
        }
        let text = text();
        let spells_a_variable = || {
            let own = variables(&text);
            text.own_tokens()
                .any(|at| text.string(at).is_some_and(|it| own.contains(it)))
        };
        let may_be_old = |call: &Call| match call.is_for_a_kernel {
            true => case.age().is_before(9),
            false => !case.setup.policy.project.age_of_files().is_since(9) || spells_a_variable(),
        };
        [
            self.in_text(case, &text),
            only_if(calls(&text).iter().any(may_be_old)),
        ]
        .concat()
    }

    fn tokens(&self, subject: &str, text: &Text) -> Vec<usize> {
        let calls = calls(text).into_iter();
        let strings = calls.filter(|call| subject == STRINGS && call.is_a_string);
        strings.map(|call| call.argument.start).collect()
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        let names = ["cudald_symbol", "cudald_symbol_named", "cudald_own_symbols"];
        case.errors()
            .any(|error| names.iter().any(|it| error.mentions_anywhere(it)))
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix) {
        let [header] = headers!["string_symbols.h"];
        fix.after_runtime(self.name(), [header, file(WRAPPERS)]);
        if subjects.contains(LACKS_THE_HEADER) {
            fix.add(["-include", "cuda_runtime_api.h"]);
        }
        fix.want(subjects.iter().filter(|it| !it.is_empty()));
        fix.edit(self, subjects);
        fix.without_lto(setup);
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        if !text.toolkit_has("cudald_own_symbols") {
            return;
        }
        let is_c = text.toolkit_has("cudald_symbol_address");
        for Call { argument, .. } in calls(text) {
            let function = match is_c {
                true => [
                    b"__extension__ _Generic((",
                    &text.spelled(argument.clone())[..],
                    b"), char *: cudald_symbol_named, const char *: cudald_symbol_named, \
                      default: cudald_symbol_address)",
                ]
                .concat(),
                false => b"::cudald_symbol".to_vec(),
            };
            editor.wrap(argument, &function);
        }
        let mut table =
            b"static __inline__ const struct cudald_symbol_entry *cudald_own_symbols(void) { \
            static const struct cudald_symbol_entry all[] = {"
                .to_vec();
        for name in variables(text).iter().filter(|_| !is_c) {
            table.extend(
                [
                    b"{\"",
                    &name[..],
                    b"\", (const void *)&::",
                    &name[..],
                    b", 0}, ",
                ]
                .concat(),
            );
        }
        table.extend(b"{0, 0, 0}}; return all; }\n");
        editor.insert_before(text.all().end, table);
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let note = |_| "symbols named by a string, as in cudaMemcpyToSymbol".into();
        Vec::from_iter(subjects.get(STRINGS).map(note))
    }

    /// A user who has turned the mend off gets a warning. Otherwise the mend has failed.
    fn findings(&self, case: &Case) -> Vec<Finding> {
        let is_mended = case.tried.of(self).is_some_and(|it| it.contains(STRINGS));
        if is_mended || !may_have_a_call(case) {
            return Vec::new();
        }
        let text = case.preprocessor.text(Pass::Host);
        let finding = |call: Call| {
            let (file, line) = text.place(call.argument.start);
            let message = format!(
                "{}:{line} names a symbol by a string, so the call will fail",
                shown(file)
            );
            let finding = match case.allows(self) {
                true => Finding::error(Kind::StringSymbol, message),
                false => Finding::warning(Kind::StringSymbol, message),
            };
            finding
                .help("make the call from the .cu file that defines the symbol, without the quotes")
        };
        let strings = calls(&text).into_iter().filter(|call| call.is_a_string);
        strings.map(finding).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_argument_that_names_a_symbol_is_left_alone() {
        for (declaration, argument, is_a_string) in [
            ("", "(const char *)\"table\"", Some(true)),
            ("", "(prefix + digit).c_str()", Some(true)),
            ("Name name;", "name", Some(false)),
            ("__global__ void run(int name);", "name", Some(false)),
            (
                "",
                "table); char *table; cudaGetSymbolSize(0, table",
                Some(false),
            ),
            ("const char *label = \"table\";", "table", None),
            ("", "(const void *)&::table", None),
            (
                "namespace n { __attribute__((constant)) int a, b; }",
                "n::b",
                None,
            ),
        ] {
            let source = format!(
                "__device__ char table[4]; {declaration} void f() {{ cudaMemcpyToSymbol({argument}, 0); }}"
            );
            let text = Text::example("", &source);
            assert_eq!(
                calls(&text).first().map(|it| it.is_a_string),
                is_a_string,
                "{source}"
            );
        }
    }
}
