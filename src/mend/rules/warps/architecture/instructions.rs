//! Explains inline PTX that ptxas refuses: instructions that only one GPU has, such as `wgmma` of
//! sm_90a, and 32-bit addresses.

use bstr::ByteSlice;

use crate::diagnostic::{Finding, Kind, without_editing};
use crate::inspect::messages::{Message, words};
use crate::mend::*;
use crate::text::shown;

/// Finds the file and line of the instruction that a message of ptxas quotes. The message itself
/// points into a temporary file.
pub fn place(case: &Case, message: &str) -> Option<String> {
    let (instruction, text) = (
        message.split('\'').nth(1)?.split(' ').next()?,
        case.text().with_toolkit(),
    );
    let has_it = |&at: &usize| {
        text.string(at)
            .is_some_and(|it| it.contains_str(instruction))
    };
    let at = text
        .own_tokens()
        .find(has_it)
        .or_else(|| text.all().find(has_it))?;
    let (file, line) = text.place(at);
    Some(format!("{}:{line}", shown(file)))
}

/// The instruction that ptxas refuses, the architecture it was asked for, and the one that has it.
fn refusal(error: &Message) -> Option<(&str, &str, u32)> {
    let (instruction, target) = error.refused_instruction()?;
    let needed = match (words(instruction).next()?, target.parse()) {
        ("wgmma", _) => 90,
        ("tcgen05", Ok(number @ (101..=110))) => number,
        ("tcgen05", _) => 100,
        (_, Ok(number @ 100..)) => number,
        ("setmaxnreg" | "tensormap", _) => 90,
        _ => return None,
    };
    Some((instruction, target, needed))
}

pub fn finding(case: &Case) -> Option<Finding> {
    for_one_gpu(case).or_else(|| with_short_address(case))
}

/// Whether the `asm` statement at this token has an operand of 32 bits in brackets, for memory
/// whose addresses are longer.
fn has_short_address(text: &Text, at: usize) -> bool {
    let Some(open) = (at + 1..at + 3).find(|&it| text.is(it, "(")) else {
        return false;
    };
    let end = text.closing(open);
    let is_colon = |&it: &usize| text.is_any(it, &[":", "::"]);
    let operands = (open..end).find(is_colon).unwrap_or(end);
    let ptx = bstr::concat((open..operands).filter_map(|it| text.string(it)));
    let is_long = |step: &&[u8]| {
        ![".shared", ".local", ".const"]
            .iter()
            .any(|it| step.contains_str(it))
    };
    let is_address = |number: usize| {
        let forms = ["]", "+", " "].map(|next| format!("[%{number}{next}"));
        let mut steps = ptx.split_str(";").filter(is_long);
        steps.any(|step| forms.iter().any(|it| step.contains_str(it)))
    };
    let constraints = (operands..end).filter_map(|it| text.string(it));
    (constraints.enumerate()).any(|(number, it)| it.ends_with(b"r") && is_address(number))
}

/// Explains a 32-bit address. ptxas speaks of a "32-Bit compilation", although the line asks for
/// none, and gives no place.
fn with_short_address(case: &Case) -> Option<Finding> {
    let error = case
        .errors()
        .find(|it| it.shows(Symptom::ShortPtxOperand))?;
    let in_text = || {
        let text = case.text();
        let is_it = |&at: &usize| {
            text.is_any(at, &["asm", "__asm", "__asm__"]) && has_short_address(&text, at)
        };
        let (file, line) = text.place(text.own_tokens().find(is_it)?);
        Some(format!("{}:{line}", shown(file)))
    };
    let place = (error.place.is_none().then(in_text).flatten())
        .unwrap_or_else(|| case.compiled.place_of(error));
    let message = format!("{place} has inline PTX with 32 bits for an address or a 64-bit value");
    Some(Finding::error(Kind::Needs64Bits, message).help(
        "give that operand the constraint \"l\" in place of \"r\"; one that stands in brackets, \
         as in [%0], must be a pointer",
    ))
}

fn for_one_gpu(case: &Case) -> Option<Finding> {
    let (error, (instruction, target, needed)) =
        case.errors().find_map(|it| Some((it, refusal(it)?)))?;
    let place = place(case, &error.text).unwrap_or_else(|| shown(&case.compiled.source.path));
    let message = format!(
        "{place} uses `{instruction}`, which needs sm_{needed}a, but is compiled for sm_{target}"
    );
    // -arch=sm_90a would add PTX for plain compute_90, which lacks it.
    let option = format!("-gencode=arch=compute_{needed}a,code=sm_{needed}a");
    Some(Finding::error(Kind::ArchitectureTooOld, message).help(format!(
        "compile with {option} in place of the other architectures, which runs on such a GPU alone; {}",
        without_editing(&option)
    )))
}
