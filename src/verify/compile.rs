//! What nvcc's messages about one source show. A failed compile leaves no symbol table, and nvcc
//! speaks only English.

use std::fmt;
use std::path::Path;

use super::mangling::readable;
use crate::args::Source;
use crate::binary::fatbin::Kind as ImageKind;
use crate::binary::{self, DeviceSymbols};
use crate::diagnostic::{Finding, Kind, Severity};
use crate::exec::Outcome;
use crate::host::Compiler;
use crate::paths::{entries, list_from_variable};
use crate::text::{file_name, shown};
use crate::toolkit::{Layout, Toolkit, install, removed};

/// Why a source needs relocatable device code.
pub enum Need {
    Function(String),
    Variable(String),
    Launch,
    KernelTemplate,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Need::Function(name) => write!(
                f,
                "calls the device function `{name}`, which it does not define"
            ),
            Need::Variable(name) => write!(f, "uses the device variable `{name}` of another file"),
            Need::Launch => f.write_str("launches a kernel from device code"),
            Need::KernelTemplate => {
                f.write_str("launches a kernel template that another file instantiates")
            }
        }
    }
}

pub fn need_for_rdc(outcome: &Outcome, object: Option<&Path>) -> Option<Need> {
    let text = String::from_utf8_lossy(&outcome.stderr);
    let between = |start: &str, end: &str| Some(text.split_once(start)?.1.split_once(end)?.0);
    if let Some(name) = between("Unresolved extern function '", "'") {
        Some(Need::Function(readable(name.as_bytes())))
    } else if let Some(name) = between(
        "extern declaration of the entity ",
        " is treated as a static definition",
    ) {
        Some(Need::Variable(shown(
            anstream::adapter::strip_str(name).to_string(),
        )))
    } else if text.contains("requires separate compilation mode") {
        Some(Need::Launch)
    } else if text.contains("#20280-D") {
        Some(Need::KernelTemplate)
    } else {
        // With PTX only, ptxas does not run, and nothing notices until the GPU loads the code.
        let fatbin = binary::open_object(object.filter(|_| outcome.is_success())?)?
            .device
            .complete()
            .into_iter()
            .next()?;
        let symbols = fatbin
            .images
            .iter()
            .all(|image| image.kind == ImageKind::Ptx)
            .then(|| DeviceSymbols::of(&fatbin))??;
        symbols
            .undefined
            .first()
            .map(|name| Need::Function(readable(name)))
    }
}

pub fn findings(
    source: &Source,
    outcome: &Outcome,
    object: Option<&Path>,
    toolkit: &Toolkit,
    host: &Compiler,
) -> Vec<Finding> {
    let needs_rdc = need_for_rdc(outcome, object).map(|need| {
        let kind = if matches!(need, Need::KernelTemplate) {
            Kind::TemplateKernel
        } else {
            Kind::NeedsRdc
        };
        let consequence = matches!(need, Need::Variable(_))
            .then(|| "without -dc it gets a private copy, and no error".to_owned());
        Finding::error(kind, format!("{} {need}", shown(&source.path)))
            .severity(if outcome.is_success() {
                Severity::Warning
            } else {
                Severity::Error
            })
            .evidence(consequence)
            .help(
                "compile it, and any file that it shares device code with, with -dc (-rdc=true \
                 -c); cudald does the device link",
            )
    });
    let is_refused = !outcome.is_success()
        && (outcome.says("unsupported GNU version") || outcome.says("unsupported clang version"));
    let is_broken = !outcome.is_success() && outcome.says("Unsupported .version");
    [
        needs_rdc,
        is_refused.then(|| refused_host(toolkit, host)),
        is_broken.then(|| broken_toolkit(toolkit)),
    ]
    .into_iter()
    .flatten()
    .chain(removed_names(source, outcome, toolkit))
    .collect()
}

/// What a failed compile missed, and an older toolkit had.
fn removed_names(source: &Source, outcome: &Outcome, toolkit: &Toolkit) -> Vec<Finding> {
    let Some(version) = toolkit.version().filter(|_| !outcome.is_success()) else {
        return Vec::new();
    };
    let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&outcome.stderr)).to_string();
    let undefined = text
        .split("identifier \"")
        .filter_map(|rest| Some(rest.split_once("\" is undefined")?.0));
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
