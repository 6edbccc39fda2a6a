//! Edits of single calls and words.

use super::Unit;
use crate::legacy::code::Code;
use crate::legacy::declarations::{self, after_attributes};

#[rustfmt::skip]
const LAUNCHES: &[&str] = &["cudaLaunchKernel", "cudaLaunchKernel_ptsz", "cudaLaunchKernelEx",
    "cudaLaunchKernelExC", "cudaLaunchKernelExC_ptsz", "cudaLaunchCooperativeKernel",
    "cudaLaunchCooperativeKernel_ptsz"];

/// A texture's fields take effect at a launch. The header sees to those written with `<<<>>>`.
pub fn announce_launches(unit: &mut Unit) {
    let code = unit.code;
    for at in unit.project_tokens() {
        if code.is_any(at, LAUNCHES)
            && let Some(start) = code.start_of_call(at)
        {
            unit.insert_before(start, "(cudald_before_launch(), ");
            unit.insert_after(code.closing(at + 1), ")");
        }
    }
}

/// A macro would not do, since the standard library uses these words as names of its own.
pub fn redirect_votes(unit: &mut Unit) {
    let code = unit.code;
    for at in code.all() {
        if !code.is_any(at, &["__any", "__all", "__ballot"]) || code.start_of_call(at).is_none() {
            continue;
        }
        // The toolkit's any(), all() and ballot() cast their argument.
        if unit.is_the_projects(at) || code.has_at(at + 1, &["(", "(", "int", ")"]) {
            unit.insert_before(at, "cudald");
        }
    }
}

/// The name of the atomic function that a declaration declares, and the type that it works on.
fn atomic_declared<'a>(code: &Code<'a>, start: usize) -> Option<(usize, Vec<&'a [u8]>)> {
    let mut at = after_attributes(code, start);
    while code.is_name(at) && !code.is(at + 1, "(") {
        at = after_attributes(code, at + 1);
    }
    if !code.token(at).starts_with(b"atomic") {
        return None;
    }
    let words = (at + 2..).take_while(|&word| code.is_name(word));
    let mut words: Vec<&[u8]> = words
        .map(|word| code.token(word))
        .map(|word| word.strip_prefix(b"__").unwrap_or(word))
        .filter(|word| !matches!(*word, b"int" | b"signed"))
        .collect();
    words.sort();
    Some((at, words))
}

/// Renames the toolkit's atomic functions that the source defines itself.
pub fn prefer_own_atomics(unit: &mut Unit) {
    let code = unit.code;
    let declarations = declarations::all(code);
    let global = declarations.iter().filter(|it| it.namespaces.is_empty());
    let (own, toolkits): (Vec<_>, Vec<_>) = global
        .filter_map(|declaration| atomic_declared(code, declaration.tokens.start))
        .partition(|(name, _)| unit.is_the_projects(*name));
    for (name, target) in toolkits {
        let mut own = own.iter();
        if own.any(|own| code.token(own.0) == code.token(name) && own.1 == target) {
            unit.insert_before(name, "cudald_toolkits_");
        }
    }
}

/// Neither changes what a program computes, unless it throws what it promised not to.
pub fn remove_old_syntax(unit: &mut Unit) {
    let code = unit.code;
    for at in unit.project_tokens() {
        if code.is(at, "register") {
            // `register int x asm("r1")` is an extension that needs the word.
            let mut rest = (at..code.all().end).take_while(|&at| !code.is_any(at, &[";", ")"]));
            if !rest.any(|at| code.is_any(at, &["asm", "__asm", "__asm__"])) {
                unit.remove(at..at + 1);
            }
        } else if code.has_at(at, &["throw", "("]) && is_exception_list(code, at) {
            unit.remove(at..code.closing(at + 1) + 1);
        }
    }
}

/// `__device__` beside `__global__` never added anything: the function is a kernel.
pub fn keep_kernels_global(unit: &mut Unit) {
    let code = unit.code;
    let attribute = |name| ["__attribute__", "(", "(", name, ")", ")"];
    let (global, device) = (attribute("global"), attribute("device"));
    for at in code.all().filter(|&at| code.has_at(at, &device)) {
        let end = at + device.len();
        let start_before = at.checked_sub(global.len());
        if code.has_at(end, &global) || start_before.is_some_and(|it| code.has_at(it, &global)) {
            unit.remove(at..end);
        }
    }
}

/// Tells `f() throw(X)` from `if (failed) throw(x)`, and from `throw()`, which is still allowed.
fn is_exception_list(code: &Code, throw: usize) -> bool {
    if code.is(throw + 2, ")") {
        return false;
    }
    match code.before(throw) {
        b"const" | b"volatile" => true,
        b")" => code.opening(throw - 1).is_some_and(|open| {
            !matches!(code.before(open), b"if" | b"while" | b"for" | b"switch")
        }),
        _ => false,
    }
}
