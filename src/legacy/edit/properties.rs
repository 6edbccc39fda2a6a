//! Reads of the fields that `cudaDeviceProp` lost. include/cudald/device_properties.h says how.

use super::Unit;
use crate::legacy::code::Code;
use crate::legacy::tables::{self, Kind};

pub fn ask_the_device(unit: &mut Unit) {
    let code = unit.code;
    let find = |name: &str| code.all().find(|&at| code.is(at, name));
    // Nothing before the header can be about a cudaDeviceProp.
    let Some(header) = find("cudald_ask_fields") else {
        return;
    };
    let is_c = find("cudald_no_properties").is_some();
    let fields: Vec<_> = tables::of_kind(Kind::Field).map(|it| it.name).collect();
    for at in unit.project_tokens().filter(|&at| at > header) {
        let is_access = code.is_any(at, &[".", "->"]) && code.is_any(at + 1, &fields);
        if !is_access || code.is(at + 2, "(") {
            continue;
        }
        let Some(start) = start_of_object(code, at) else {
            continue;
        };
        let star = if code.is(at, "->") { "*" } else { "" };
        if is_c {
            let object = [b"(", star.as_bytes(), &code.spelled(start..at), b")"].concat();
            unit.insert_before(start, [choice_in_c(&object), star.into()].concat());
        } else {
            unit.insert_before(start, format!(" ::cudald_fields({star}"));
        }
        unit.replace(at, ").");
    }
}

/// What overloads do in C++, up to the last argument, which is the object itself.
fn choice_in_c(object: &[u8]) -> Vec<u8> {
    const CHOICE: &str = " __builtin_choose_expr(TEST, cudald_ask_fields(\
        __builtin_choose_expr(TEST, @, cudald_no_properties)), ";
    const TEST: &str = "__builtin_types_compatible_p(__typeof__(@), struct cudaDeviceProp)";
    let choice = CHOICE.replace("TEST", TEST);
    let pieces: Vec<_> = choice.split('@').map(str::as_bytes).collect();
    pieces.join(object)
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
            // After a `)`, it is taken as `(type)(x)` or `if (y) (x)`, and not as a call.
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
