//! What an old source holds that compiles, and would go wrong when it runs.

use std::fs;

use crate::args::{Invocation, Language, Mode};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::compiled::Compiled;
use crate::legacy::edit::Edit;
use crate::legacy::mend::Mend;
use crate::legacy::project::Project;
use crate::legacy::string_symbols::{Call, StringSymbols};
use crate::text::{contains, os, shown};

pub fn unsynced_warp_calls(compiled: &Compiled) -> Option<Finding> {
    if !compiled.is_success || !compiled.mends.contains(&Mend::Edit(Edit::WarpCalls)) {
        return None;
    }
    let option = option_against_optimising(compiled.line)?;
    let message = format!(
        "{} uses warp shuffles or votes without _sync, and is compiled with {option}",
        shown(&compiled.source.path)
    );
    let evidence = "unoptimised, threads that a branch has parted stay apart, and get wrong values";
    Some(
        Finding::error(Kind::UnsyncedWarpCall, message)
            .evidence([evidence.to_owned()])
            .help(format!(
                "use -lineinfo in place of {option}; if no such call follows a branch, \
                 CUDALD_ALLOW=unsynced-warp-call lets it through"
            )),
    )
}

fn option_against_optimising(line: &Invocation) -> Option<&'static str> {
    let is_ptxas_at_0 = line.options().any(|arg| {
        contains(arg.first_word(), "ptxas") && contains(arg.value.as_encoded_bytes(), "-O0")
    });
    if line.has(&["-G", "--device-debug"]) {
        Some("-G")
    } else if is_ptxas_at_0 {
        Some("-Xptxas -O0")
    } else {
        None
    }
}

pub fn string_symbols(compiled: &Compiled) -> Vec<Finding> {
    let Some(object) = compiled.output.filter(|output| output.is_file()) else {
        return Vec::new();
    };
    if !compiled.is_success || compiled.line.mode < Mode::Compile || !may_name_a_symbol(compiled) {
        return Vec::new();
    }
    let found = StringSymbols::of(&Project::of(compiled.line, compiled.source));
    let mut calls = found.others;
    if !compiled.mends.contains(&Mend::Edit(Edit::StringSymbols)) {
        calls.extend(found.mendable);
    }
    if calls.is_empty() {
        return Vec::new();
    }
    // The text may stand under an `#if` that is false.
    let object = fs::read(object).unwrap_or_default();
    let is_compiled = |call: &&Call| {
        contains(&object, call.function) && call.name.iter().all(|name| contains(&object, name))
    };
    calls
        .iter()
        .filter(is_compiled)
        .map(string_symbol)
        .collect()
}

/// A host compile is quick, so its headers are read only if the source itself gives cause.
fn may_name_a_symbol(compiled: &Compiled) -> bool {
    let source = &compiled.source.path;
    match compiled.source.language {
        Language::Cuda => true,
        Language::C | Language::Cxx => {
            source.is_file() && fs::read(source).is_ok_and(|text| StringSymbols::may_be_in(&text))
        }
        _ => false,
    }
}

fn string_symbol(call: &Call) -> Finding {
    let symbol = match &call.name {
        Some(name) => format!("`{}`", shown(os(name))),
        None => "its symbol".into(),
    };
    let message = format!(
        "{}:{}: {} is given {symbol} as a string, so the call will fail",
        shown(&call.file),
        call.line,
        call.function
    );
    Finding::warning(Kind::StringSymbol, message).help(
        "CUDA 5 dropped names in strings; make the call from the .cu file that defines the \
         symbol, without the quotes",
    )
}
