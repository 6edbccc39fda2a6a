//! The checks that follow one compile.

use super::mangling::readable;
use super::{parts, removed, toolkit, unmended, versions_of_headers};
use crate::diagnostic::{Finding, Kind, Severity};
use crate::host::Compiler;
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::{Need, Symptom};
use crate::text::shown;

/// Finding the host compiler costs a search of PATH, so a check asks for it only when it must.
type HostCompiler<'a> = &'a dyn Fn() -> Option<Compiler>;

/// Each check looks at every compile, failed or not, by nvcc or the host compiler.
static CHECKS: &[fn(&Compiled, HostCompiler) -> Vec<Finding>] = &[
    |compiled, _| Vec::from_iter(needs_rdc(compiled)),
    |compiled, host| Vec::from_iter(unsupported_host(compiled, host)),
    |compiled, _| Vec::from_iter(mismatched_parts(compiled)),
    |compiled, _| Vec::from_iter(missing_part(compiled)),
    |compiled, _| removed::in_errors(compiled),
    |compiled, _| Vec::from_iter(versions_of_headers::needs_newer(compiled)),
    |compiled, _| Vec::from_iter(versions_of_headers::of_another_toolkit(compiled)),
    |compiled, _| unmended::findings(compiled),
];

pub fn findings(compiled: &Compiled, host: HostCompiler) -> Vec<Finding> {
    CHECKS
        .iter()
        .flat_map(|check| check(compiled, host))
        .collect()
}

/// Describes what a source does that needs relocatable device code.
pub fn described(need: &Need) -> String {
    match need {
        Need::Function(symbol) => format!(
            "calls the device function `{}`, which it does not define",
            readable(symbol)
        ),
        Need::Variable(name) => format!("uses the device variable `{name}` of another file"),
        Need::Launch => "launches a kernel from device code".into(),
        Need::KernelTemplate => "launches a kernel template that another file instantiates".into(),
    }
}

fn needs_rdc(compiled: &Compiled) -> Option<Finding> {
    let need = compiled.need_for_rdc()?;
    if let Need::Function(symbol) = &need
        && let Some(finding) = removed::cublas_in_a_kernel(&shown(&compiled.source.path), symbol)
    {
        return Some(finding);
    }
    let kind = if need == Need::KernelTemplate {
        Kind::TemplateKernel
    } else {
        Kind::NeedsRdc
    };
    let mut finding = Finding::error(
        kind,
        format!("{} {}", shown(&compiled.source.path), described(&need)),
    );
    if compiled.is_success {
        finding.severity = Severity::Warning;
    }
    if let Need::Variable(_) = need {
        finding
            .evidence
            .push("without -dc it gets a private copy, and no error".into());
    }
    Some(finding.help(
        "compile it, and any file that it shares device code with, with -dc \
         (-rdc=true -c); cudald does the device link",
    ))
}

/// Reports a host compiler that the toolkit does not support. With `-allow-unsupported-compiler`,
/// the evidence is an error in that compiler's own headers.
fn unsupported_host(compiled: &Compiled, host: HostCompiler) -> Option<Finding> {
    if compiled.is_success || !compiled.is_by_nvcc {
        return None;
    }
    toolkit::unsupported_host(compiled.toolkit?, &host()?)
}

fn missing_part(compiled: &Compiled) -> Option<Finding> {
    if compiled.is_success {
        return None;
    }
    parts::missing_header(compiled.messages.missing_header()?, compiled.toolkit?)
}

fn mismatched_parts(compiled: &Compiled) -> Option<Finding> {
    if !compiled.messages.show(Symptom::UnsupportedPtxVersion) {
        return None;
    }
    compiled.toolkit.map(toolkit::mismatched_parts)
}
