//! The findings for one compile.

use std::path::Path;

use super::mangling::readable;
use super::old_source;
use crate::diagnostic::{Finding, Kind, Severity};
use crate::host::Compiler;
use crate::inspect::compiled::{Compiled, Need};
use crate::paths::{entries, list_from_variable};
use crate::text::{file_name, shown};
use crate::toolkit::{Layout, Toolkit, install, removed};

/// Finding the host compiler costs a search of PATH, so a check asks for it only when it must.
type HostCompiler<'a> = &'a dyn Fn() -> Option<Compiler>;

/// Each check looks at every compile, failed or not, by nvcc or the host compiler.
static CHECKS: &[fn(&Compiled, HostCompiler) -> Vec<Finding>] = &[
    |compiled, _| Vec::from_iter(needs_rdc(compiled)),
    |compiled, host| Vec::from_iter(unsupported_host(compiled, host)),
    |compiled, _| Vec::from_iter(mismatched_parts(compiled)),
    |compiled, _| removed_names(compiled),
    |compiled, _| Vec::from_iter(old_source::unsynced_warp_calls(compiled)),
    |compiled, _| old_source::string_symbols(compiled),
];

pub fn findings(compiled: &Compiled, host: HostCompiler) -> Vec<Finding> {
    CHECKS
        .iter()
        .flat_map(|check| check(compiled, host))
        .collect()
}

/// What a source does that needs relocatable device code.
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

fn unsupported_host(compiled: &Compiled, host: HostCompiler) -> Option<Finding> {
    if !compiled.failed_with("unsupported GNU version")
        && !compiled.failed_with("unsupported clang version")
    {
        return None;
    }
    Some(refused_host(compiled.toolkit?, &host()?))
}

fn mismatched_parts(compiled: &Compiled) -> Option<Finding> {
    let toolkit = compiled.toolkit?;
    compiled
        .failed_with("Unsupported .version")
        .then(|| broken_toolkit(toolkit))
}

/// What a failed compile missed, and an older toolkit had.
fn removed_names(compiled: &Compiled) -> Vec<Finding> {
    if compiled.is_success {
        return Vec::new();
    }
    let Some(version) = compiled.toolkit.and_then(Toolkit::version) else {
        return Vec::new();
    };
    let (source, text) = (compiled.source, &compiled.messages);
    let undefined = compiled.between("identifier \"", "\" is undefined");
    let templates = [
        ("texture", "cudaBindTexture"),
        ("surface", "cudaBindSurfaceToArray"),
    ];
    let templates = templates
        .into_iter()
        .filter(|(name, _)| text.contains(&format!(": {name} is not a template")));
    let mut seen = rustc_hash::FxHashSet::default();
    let explain = |(name, function): (&str, &str)| {
        let removed = removed::lookup(function.as_bytes())
            .filter(|removed| removed.since <= version.major && seen.insert(removed.advice))?;
        let message = format!(
            "{} uses `{name}`, which was removed in CUDA {}",
            shown(&source.path),
            removed.since
        );
        let older = format!(
            "to keep the source as it is, set CUDA_HOME to a toolkit older than CUDA {}",
            removed.since
        );
        Some(
            Finding::error(Kind::RemovedCudaApi, message)
                .help(format!("{}; {older}", removed.advice)),
        )
    };
    templates
        .chain(undefined.map(|name| (name, name)))
        .filter_map(explain)
        .collect()
}

fn refused_host(toolkit: &Toolkit, host: &Compiler) -> Finding {
    let limit = |mark| toolkit.number_in_header("crt/host_config.h", mark);
    let (gcc, clang) = (
        limit("#if __GNUC__ > "),
        limit("(__clang_major__ >= ").map(|refused| refused.saturating_sub(1)),
    );
    let accepted_version = |path: &Path| {
        let (name, _) = file_name(path).split_at_checked(3)?;
        let limit = if name == b"g++" {
            gcc?
        } else {
            clang.filter(|_| file_name(path).starts_with(b"clang++"))?
        };
        let answer = crate::host::compiler_command(path)
            .arg("-dumpversion")
            .capture()
            .ok()?
            .stdout;
        let major: u32 = String::from_utf8_lossy(&answer)
            .trim()
            .split('.')
            .next()?
            .parse()
            .ok()?;
        (major <= limit && !crate::paths::same_file(path, &host.program))
            .then_some((name == b"g++", major))
    };
    let installed = list_from_variable("PATH")
        .into_iter()
        .flat_map(|folder| entries(&folder));
    let installed = installed.filter(|path| file_name(&crate::paths::resolved(path)) != b"cudald");
    let best = installed
        .filter_map(|path| Some((accepted_version(&path)?, path)))
        .reduce(|best, next| if next.0 > best.0 { next } else { best });
    let limits = [("gcc", gcc), ("clang", clang)]
        .into_iter()
        .filter_map(|(name, limit)| Some(format!("it takes {name} up to version {}", limit?)));
    Finding::error(
        Kind::UnsupportedHostCompiler,
        format!(
            "{} refuses the host compiler {}",
            toolkit.title(),
            shown(&host.program)
        ),
    )
    .evidence(limits)
    .help(match best {
        Some((_, path)) => format!(
            "{0} is installed and accepted: set CUDALD_CXX={0}, or pass -ccbin {0}",
            crate::text::pasteable(path)
        ),
        None => "install an older g++ and name it with CUDALD_CXX, or take the risk with \
            -allow-unsupported-compiler"
            .to_owned(),
    })
}

fn broken_toolkit(toolkit: &Toolkit) -> Finding {
    let packages = toolkit
        .root
        .ancestors()
        .nth(2)
        .filter(|_| toolkit.layout == Layout::Pip)
        .map(entries)
        .unwrap_or_default();
    let is_compiler = |name: &String| {
        ["nvidia_cuda_nvcc-", "nvidia_nvvm-", "nvidia_cuda_crt-"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    let wheels = packages
        .iter()
        .filter_map(|path| {
            Some(
                shown(path.file_name()?)
                    .strip_suffix(".dist-info")?
                    .to_owned(),
            )
        })
        .filter(is_compiler);
    Finding::error(
        Kind::BrokenToolkit,
        format!(
            "the parts of {} do not match: its nvvm writes PTX that is too new for its ptxas",
            toolkit.title()
        ),
    )
    .evidence(wheels.map(|wheel| format!("installed: {wheel}")))
    .help(format!(
        "run `cudald toolkit install`, or pin every wheel: pip install {}",
        install::pinned_compiler_wheels()
    ))
}
