//! Mends reads of the fields that `cudaDeviceProp` has lost. device_properties.h says how.

use crate::inspect::messages::Message;
use crate::mend::editor::Editor;
use crate::mend::fix::{WRAPPERS, file, headers};
use crate::mend::lexer::Code;
use crate::mend::*;
use crate::toolkit::removed;

pub struct DeviceProperties;

fn has_derived_class(text: &Text) -> bool {
    let is_a_base = |&at: &usize| {
        text.is_any(at + 1, &["{", ","]) && {
            matches!(
                text.before(at),
                b":" | b"public" | b"protected" | b"private"
            )
        }
    };
    text.uses("cudaDeviceProp").iter().any(is_a_base)
}

/// The `.` or `->` before each read of a field, from the inside out.
fn accesses(text: &Text) -> Vec<usize> {
    let fields = removed::mended_by("field").flat_map(|field| text.uses(field.name));
    let reads =
        fields.filter(|&&at| matches!(text.before(at), b"." | b"->") && !text.is(at + 1, "("));
    let mut accesses = Vec::from_iter(reads.map(|at| at - 1));
    accesses.sort();
    accesses
}

/// The start of an expression that does in C what the overloads do in C++. Its last argument, which
/// is the object itself, follows in the source.
fn choice_in_c(object: &[u8]) -> Vec<u8> {
    const CHOICE: &str = " __builtin_choose_expr(TEST, cudald_ask_fields(\
        __builtin_choose_expr(TEST, @, cudald_no_properties)), ";
    const TEST: &str = "__builtin_types_compatible_p(__typeof__(@), struct cudaDeviceProp)";
    let choice = CHOICE.replace("TEST", TEST);
    let pieces: Vec<_> = choice.split('@').map(str::as_bytes).collect();
    pieces.join(object)
}

about!(
    DeviceProperties,
    About {
        name: "device-properties",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source reads a field that `cudaDeviceProp` lost in CUDA 13. cudald asks the GPU \
            that the struct describes for the value.",
        example: "printf(\"%d kHz\", properties.clockRate);",
        port: "ask cudaDeviceGetAttribute for the value",
    }
);

impl SourceMend for DeviceProperties {
    /// A member function may read a field by its name alone. The subject for that is `FIELD_LINE`.
    fn in_errors(&self, case: &Case) -> Found {
        let subject = |(error, name): (&Message, &str)| {
            if !case.setup.has_lost(name, "field") {
                None
            } else if error.shows(Symptom::Member) || error.mentions("cudaDeviceProp") {
                (error.mentions("cudaDeviceProp") || has_derived_class(&case.text()))
                    .then(String::new)
            } else {
                let (_, line) = error.place.as_ref()?;
                has_derived_class(&case.text()).then(|| format!("{name}_{line}"))
            }
        };
        case.messages()
            .unknown_names()
            .filter_map(subject)
            .collect()
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let is_read = |field: &str| !text.may_declare(field) && !text.uses(field).is_empty();
        only_if(text.has(&["cudaDeviceProp"]) && !case.removed_where("field", is_read).is_empty())
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix) {
        let [header] = headers!["device_properties.h"];
        fix.after_runtime(self.name(), [header, file(WRAPPERS)]);
        fix.without_lto(setup);
        fix.edit(self, subjects);
    }

    fn edit(&self, subjects: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        // Nothing before the header can be about a cudaDeviceProp.
        let Some((header, _)) = text.uses_in_toolkit("cudald_ask_fields").next() else {
            return;
        };
        let is_c = text.toolkit_has("cudald_no_properties");
        for (field, line) in subjects.iter().filter_map(|it| it.rsplit_once('_')) {
            for &at in text.uses(field) {
                if !matches!(text.before(at), b"." | b"->") && text.place(at).1.to_string() == line
                {
                    editor.replace(at, format!("::cudald_{field}_in(*this).{field}"));
                }
            }
        }
        for at in accesses(text)
            .into_iter()
            .filter(|&at| text.bytes(at).start > header)
        {
            let Some(start) = start_of_object(text, at) else {
                continue;
            };
            let star = if text.is(at, "->") { "*" } else { "" };
            let opening = match is_c {
                true => {
                    choice_in_c(&[b"(", star.as_bytes(), &editor.edited(start..at), b")"].concat())
                }
                false => [b" ::cudald_", text.token(at + 1), b"_in("].concat(),
            };
            editor.insert_before(start, [opening, star.into()].concat());
            editor.replace(at, ").");
        }
    }

    fn tokens(&self, _: &str, text: &Text) -> Vec<usize> {
        accesses(text)
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["removed fields of cudaDeviceProp".into()]
    }
}

/// The first token of the expression that ends before the `.` or `->` at `access`. `None` if there
/// is none, as in the initializer `{ .clockRate = 1 }`.
fn start_of_object(code: &Code, access: usize) -> Option<usize> {
    let mut start = access;
    loop {
        let last = start.checked_sub(1)?;
        start = match code.token(last) {
            b"]" | b")" => code.opening(last)?,
            b"++" | b"--" => last,
            b">" => start_of_template_arguments(code, last)?,
            _ if code.is_name(last) => last,
            _ => return None,
        };
        let previous = start.wrapping_sub(1);
        match code.token(start) {
            b"[" | b"<" | b"++" | b"--" => {}
            // After a `)`, the parenthesis is read as in `(type)(x)` or `if (y) (x)`, and not as a
            // call.
            b"(" => {
                let is_call = code.is_name(previous)
                    || code.is(previous, "]")
                    || (code.is(previous, ">")
                        && start_of_template_arguments(code, previous).is_some());
                if !is_call {
                    return Some(start);
                }
            }
            _ if code.is_any(previous, &[".", "->"]) => start = previous,
            _ if code.is(previous, "::") => {
                let scope = previous.wrapping_sub(1);
                let is_scoped = code.is_name(scope)
                    || (code.is(scope, ">") && start_of_template_arguments(code, scope).is_some());
                if !is_scoped {
                    return Some(previous);
                }
                start = previous;
            }
            _ => return Some(start),
        }
    }
}

/// The `<` for a `>`, if all between them could be types and numbers.
fn start_of_template_arguments(code: &Code, close: usize) -> Option<usize> {
    let mut depth = 0usize;
    for at in (1..=close).rev() {
        match code.token(at) {
            b">" => depth += 1,
            b"<" if depth == 1 => return code.is_name(at - 1).then_some(at),
            b"<" => depth -= 1,
            b"::" | b"," | b"*" => {}
            b"&" if code.is_any(at + 1, &[">", ","]) => {}
            _ if code.is_name(at) || code.is_number(at) => {}
            _ => return None,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_read_from_the_whole_object_and_no_more() {
        for (before, after) in [
            ("x = a.b[i + 1].clockRate", "x = @(a.b[i + 1]).clockRate"),
            ("(int)(p)->clockRate", "(int) @(*(p)).clockRate"),
            (
                "return n::f<T *>(1)->clockRate",
                "return @(*n::f<T *>(1)).clockRate",
            ),
            ("if (a > (b).clockRate)", "if (a > @((b)).clockRate)"),
            ("-(*p++).clockRate", "- @((*p++)).clockRate"),
            ("S s = { .clockRate = 1 }", "S s = { .clockRate = 1 }"),
            ("gpu.clockRate()", "gpu.clockRate()"),
        ] {
            let text = editor::edited(&DeviceProperties, "cudald_ask_fields;", before);
            let after = after.replace('@', "::cudald_clockRate_in");
            assert_eq!(text, format!("cudald_ask_fields; {after}"));
        }
    }
}
