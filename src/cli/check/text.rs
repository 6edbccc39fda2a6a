//! Formats the reports of `check` as text.

use crate::diagnostic::Finding;
use crate::text::list;
use crate::toolkit::names;
use crate::verify::file::{Dependency, FileKind, Report};
use crate::verify::gpu::Verdict;

fn kind(report: &Report) -> &'static str {
    match report.kind {
        FileKind::Program => "program",
        FileKind::Library => "shared library",
        FileKind::PythonExtension => "Python extension module",
        FileKind::Object => "object",
        FileKind::Archive => "archive",
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Passes,
    Warned,
    Fails,
}

fn outcome(report: &Report) -> Outcome {
    match report.findings.as_slice() {
        [] => Outcome::Passes,
        findings if findings.iter().any(Finding::is_error) => Outcome::Fails,
        _ => Outcome::Warned,
    }
}

/// Returns a report of one line.
pub fn short(report: &Report) -> String {
    let is_linked = !matches!(report.kind, FileKind::Object | FileKind::Archive);
    let optional = format!(
        "ok, as an optional plugin that needs {}",
        list(&report.optional_needs)
    );
    let verdict = match outcome(report) {
        Outcome::Passes if is_linked && report.dependencies.is_none() => "for another machine",
        Outcome::Passes if !report.optional_needs.is_empty() => &optional,
        Outcome::Passes => "ok",
        Outcome::Warned => "ok, with warnings",
        Outcome::Fails => "FAILS",
    };
    format!("{}: {}: {verdict}\n", report.path, kind(report))
}

pub fn total(reports: &[Report], unreadable: usize) -> String {
    let count = |wanted| reports.iter().filter(|one| outcome(one) == wanted).count();
    let counts = [
        (count(Outcome::Passes), "ok"),
        (count(Outcome::Warned), "with warnings"),
        (count(Outcome::Fails), "failed"),
        (unreadable, "unreadable"),
    ];
    let present = counts.iter().filter(|(count, _)| *count > 0);
    match list(present.map(|(count, what)| format!("{count} {what}"))).as_str() {
        "" => "no programs or shared libraries were found\n".into(),
        counts => format!("in all: {counts}\n"),
    }
}

pub fn full(report: &Report) -> String {
    let mut lines = vec![format!("{}: {}", report.path, kind(report))];
    match &report.dependencies {
        Some(dependencies) => tree(dependencies, &report.path, &mut lines),
        None if matches!(report.kind, FileKind::Object | FileKind::Archive) => {}
        None => lines.push(
            "  built for another kind of machine; give --sysroot to check its libraries".into(),
        ),
    }
    if let Some(first) = report.host_symbols.first() {
        lines.push(format!(
            "  symbols left to the program that loads it: {}, such as {first}",
            report.host_symbols.len()
        ));
    }
    match &report.device_code {
        Some(code) => {
            let parts = [
                ("machine code for", &code.architectures),
                ("PTX for", &code.ptx),
                ("LTO code for", &code.lto),
                ("from CUDA", &code.toolkits),
            ];
            let parts: Vec<_> = parts
                .iter()
                .filter(|(_, items)| !items.is_empty())
                .map(|(what, items)| format!("{what} {}", list(*items)))
                .collect();
            lines.push(format!(
                "  device code: {}",
                if parts.is_empty() {
                    "in a format that cudald cannot read".into()
                } else {
                    parts.join("; ")
                }
            ));
            if code.needs_device_link || report.dependencies.is_none() {
                lines.push(format!(
                    "  device link: {}",
                    if code.needs_device_link {
                        "still needed"
                    } else {
                        "not needed"
                    }
                ));
            }
        }
        None => lines.push("  device code: none".into()),
    }
    for on in &report.gpus {
        let verdict = match on.runs {
            Verdict::Native => "its kernels run natively",
            Verdict::Jit => "its kernels run by JIT from PTX",
            Verdict::Unknown => "cudald cannot tell whether its kernels run",
            Verdict::No => "its kernels do not run",
        };
        lines.push(format!("  on {}: {verdict}", on.gpu));
    }
    lines.join("\n") + "\n"
}

/// Adds a line for each library, under the file that made the loader look for it.
fn tree(dependencies: &[Dependency], root: &str, lines: &mut Vec<String>) {
    let children = |parent: &str, depth: usize| -> Vec<_> {
        let is_new =
            |one: &&Dependency| one.needed_by == parent && (depth == 1 || !one.is_already_loaded());
        dependencies
            .iter()
            .rev()
            .filter(is_new)
            .map(|one| (one, depth))
            .collect()
    };
    let mut waiting = children(root, 1);
    while let Some((one, depth)) = waiting.pop() {
        let place = match (&one.path, one.found_by) {
            (Some(path), Some(how)) => format!("{path} ({how})"),
            _ if names::is_driver_library(one.name.as_bytes()) => {
                "not found (it comes with the GPU driver)".into()
            }
            _ => "not found".into(),
        };
        lines.push(format!("{}{} => {place}", "  ".repeat(depth), one.name));
        if let Some(path) = &one.path
            && !one.is_already_loaded()
            && depth <= dependencies.len()
        {
            waiting.extend(children(path, depth + 1));
        }
    }
}
