//! Explains names that CUDA or one of its libraries has removed, and that no mend has supplied.

use crate::diagnostic::{Finding, Kind};
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::{Fault, Message};
use crate::plan::retired_libraries::{Origin, Retired};
use crate::text::{os, shown};
use crate::toolkit::Toolkit;
use crate::toolkit::removed::{self, Removed};

/// Explains an undefined symbol of the object `by`.
pub fn symbol(by: &str, name: &[u8], toolkit: Option<&Toolkit>) -> Option<Finding> {
    Some(removed::lost(name, toolkit)?.finding(by, &shown(os(name))))
}

/// Explains the unknown names of a failed compile. Names that get the same advice share a finding.
pub fn in_errors(compiled: &Compiled) -> Vec<Finding> {
    let Some(toolkit) = compiled.toolkit.filter(|_| !compiled.is_success) else {
        return Vec::new();
    };
    let is_gone = |row: &Removed| toolkit.version().is_some_and(|it| row.since <= it.major);
    // An ordinary word counts only together with its class or namespace.
    let in_scope = |error: &Message, name| {
        removed::named(name).find(|row| error.misses(row.scope) && is_gone(row))
    };
    let mut findings = Vec::from_iter(compiled.messages.errors.iter().find_map(|error| {
        let Fault::MissingHeader(header) = &error.fault else {
            return None;
        };
        // cudald leads nvToolsExt.h to NVTX's present one, once that is installed.
        if super::parts::missing_header(header, toolkit).is_some() {
            return None;
        }
        let row = removed::named(header).find(|row| row.name.contains('.') && is_gone(row))?;
        Some(row.finding(&compiled.place_of(error), header))
    }));
    for (error, name) in compiled.messages.unknown_names() {
        let row = removed::lost(name.as_bytes(), Some(toolkit)).or_else(|| in_scope(error, name));
        let new = row.map(|row| row.finding(&compiled.place_of(error), name));
        findings.extend(new.filter(|new| findings.iter().all(|old| old.help != new.help)));
    }
    findings
}

/// Explains a function that was removed together with its whole library.
pub fn library_function(by: &str, name: &str) -> Option<Finding> {
    let (row, library) = removed::named(name).find_map(|row| Some((row, row.library()?)))?;
    let kind = match Retired::named(library)?.origin {
        Origin::Toolkit => Kind::RemovedCudaApi,
        Origin::SampleKit => Kind::SampleKit,
    };
    let message = format!("{by} needs `{name}` of lib{library}, which this toolkit does not have");
    Some(Finding::error(kind, message).help(row.advice))
}

/// Explains a call of cuBLAS from device code in `by`.
pub fn cublas_in_a_kernel(by: &str, function: &[u8]) -> Option<Finding> {
    if !function.starts_with(b"cublas") {
        return None;
    }
    let message = format!(
        "device code in {by} calls `{}`, but cuBLAS has had no device library since CUDA 10",
        shown(os(function))
    );
    Some(Finding::error(Kind::RemovedCudaApi, message).help(
        "end the kernel there and make the call from the host; for many small matrices, take a \
         batched call such as cublasSgemmBatched",
    ))
}
