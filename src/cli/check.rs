//! `cudald check`: its arguments, and its report as text or JSON.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::binary;
use crate::config::{Settings, Verify};
use crate::diagnostic::{self, Finding, Severity, answer};
use crate::error::{Error, IoContext, Result};
use crate::gpu_arch::{Arch, Version};
use crate::text::list;
use crate::toolkit::{discover, gpus, names};
use crate::verify::file::{self, Dependency, FileKind, Options, Report};
use crate::verify::gpu::{Machine, Verdict};

/// It grows only if a field changes its meaning or goes.
const JSON_FORMAT: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Programs, shared libraries, objects or archives
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check the files as plugins of the program that will dlopen them
    #[arg(long, value_name = "PROGRAM")]
    host: Option<PathBuf>,
    /// Say whether the kernels run on this GPU [default: the GPUs that are present]
    #[arg(long, value_name = "sm_XX", value_delimiter = ',')]
    gpu: Vec<Arch>,
    /// The CUDA version that the driver there supports, as nvidia-smi shows it
    #[arg(long, value_name = "VERSION")]
    driver: Option<Version>,
    /// Look for libraries under this folder, for files built for another system
    #[arg(long, value_name = "FOLDER")]
    sysroot: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    fn machines(&self) -> Vec<Machine> {
        if !self.gpu.is_empty() {
            return self
                .gpu
                .iter()
                .map(|gpu| Machine {
                    gpu: Arch::portable(gpu.number),
                    driver: self.driver,
                    doubt: Severity::Error,
                })
                .collect();
        }
        let Some(driver) = gpus::driver().filter(|_| self.sysroot.is_none()) else {
            return Vec::new();
        };
        let present: std::collections::BTreeSet<_> =
            driver.gpus.iter().map(|gpu| gpu.arch).collect();
        present
            .into_iter()
            .map(|gpu| Machine {
                gpu,
                driver: self.driver.or(Some(driver.version)),
                doubt: Severity::Warning,
            })
            .collect()
    }
}

fn unusable(error: Error) -> Error {
    diagnostic::error(error);
    Error::Exit(2)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let settings = Settings::load(&[]).map_err(unusable)?;
    if let Some(sysroot) = &arguments.sysroot {
        sysroot
            .read_dir()
            .cannot("read the sysroot", sysroot)
            .map_err(unusable)?;
    }
    let machines = OnceLock::new();
    if arguments.driver.is_some() && machines.get_or_init(|| arguments.machines()).is_empty() {
        return Err(unusable(Error::message(
            "there is no GPU here, so --driver needs --gpu, such as --gpu sm_80",
        )));
    }
    let check = |path: &Path| {
        let toolkit = discover::choose(&settings).ok().map(|found| found.toolkit);
        let options = Options {
            host: arguments.host.as_deref(),
            sysroot: arguments.sysroot.as_deref(),
            machines: &|| machines.get_or_init(|| arguments.machines()),
            toolkit: toolkit.as_ref(),
        };
        file::check(path, &options)
    };
    let (mut reports, mut unreadable) = (Vec::new(), None);
    for path in &arguments.files {
        // SAFETY: a report owns its text, and the toolkit, which keeps files open, is made anew.
        let checked = unsafe { binary::releasing(|| check(path)) };
        let Ok(mut report) = checked.map_err(|error| unreadable = Some(unusable(error))) else {
            continue;
        };
        report
            .findings
            .retain(|finding| !settings.allow.contains(&finding.kind));
        if settings.verify == Verify::Strict {
            report
                .findings
                .iter_mut()
                .for_each(|finding| finding.severity = Severity::Error);
        }
        if !arguments.json {
            answer(text(&report))?;
            diagnostic::print_findings(&report.findings);
        }
        reports.push(report);
    }
    if arguments.json {
        answer(format!(
            "{:#}\n",
            serde_json::json!({ "format": JSON_FORMAT, "files": reports })
        ))?;
    }
    let has_error = reports
        .iter()
        .flat_map(|report| &report.findings)
        .any(Finding::is_error);
    unreadable
        .or(has_error.then_some(Error::Exit(1)))
        .map_or(Ok(()), Err)
}

fn text(report: &Report) -> String {
    let kind = match report.kind {
        FileKind::Program => "program",
        FileKind::Library => "shared library",
        FileKind::PythonExtension => "Python extension module",
        FileKind::Object => "object",
        FileKind::Archive => "archive",
    };
    let mut lines = vec![format!("{}: {kind}", report.path)];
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

/// Each library stands once, under the file that made the loader look for it.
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
        if let Some(path) = one
            .path
            .as_ref()
            .filter(|_| !one.is_already_loaded() && depth <= dependencies.len())
        {
            waiting.extend(children(path, depth + 1));
        }
    }
}
