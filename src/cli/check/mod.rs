//! `cudald check`: its arguments, and its report as text or JSON.

mod inputs;
mod plugins;
mod text;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::config::{Settings, Verify};
use crate::diagnostic::{self, Finding, Severity, answer};
use crate::error::{Error, IoContext, Result};
use crate::exec::signals;
use crate::gpu_arch::{Arch, Version};
use crate::python::{Environment, Requirements, wheel_file};
use crate::toolkit::libraries::Libraries;
use crate::toolkit::{Toolkit, discover, gpus};
use crate::verify::file::{self, Options, Report};
use crate::verify::gpu::Machine;
use crate::verify::process::Opener;

/// This number grows only if a field is removed or changes its meaning.
const JSON_FORMAT: u32 = 1;
const MOST_FULL_REPORTS: usize = 4;

#[derive(clap::Args)]
pub struct Arguments {
    /// Programs, shared libraries, objects, archives, wheels, folders, or the names of Python packages
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Check the files as plugins of the program that will dlopen them
    #[arg(long, value_name = "PROGRAM")]
    host: Option<PathBuf>,
    /// Load this library first, with its symbols visible to all; may be repeated
    #[arg(long, value_name = "LIBRARY")]
    preload: Vec<PathBuf>,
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
    /// Print each file's whole report, however many files there are
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Full,
    Short,
    Json,
}

impl Arguments {
    fn style(&self) -> Style {
        let holds_files = |path: &PathBuf| {
            path.is_dir() || inputs::is_wheel(path) || inputs::may_name_a_package(path)
        };
        let is_many = self.files.len() > MOST_FULL_REPORTS || self.files.iter().any(holds_files);
        if self.json {
            Style::Json
        } else if is_many && !self.verbose {
            Style::Short
        } else {
            Style::Full
        }
    }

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
        if self.sysroot.is_some() {
            return Vec::new();
        }
        let Some(driver) = gpus::driver() else {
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
    let mut checker = Checker {
        arguments,
        settings: &settings,
        toolkit: discover::choose(&settings).ok().map(|found| found.toolkit),
        libraries: Libraries::new(&settings, &[]),
        machines: OnceLock::new(),
        unreadable: 0,
    };
    if arguments.driver.is_some() && checker.machines().is_empty() {
        return Err(unusable(Error::message(
            "there is no GPU here, so --driver needs --gpu, such as --gpu sm_80",
        )));
    }
    let style = arguments.style();
    let mut reports = Vec::new();
    for path in &arguments.files {
        for mut report in checker.reports_on(path)? {
            apply_settings(&settings, &mut report.findings);
            match style {
                Style::Json => {}
                Style::Short => answer(text::short(&report))?,
                Style::Full => answer(text::full(&report))?,
            }
            if style != Style::Json {
                diagnostic::print_findings(&report.findings);
            }
            reports.push(report);
        }
    }
    match style {
        Style::Json => {
            let document = serde_json::json!({ "format": JSON_FORMAT, "files": reports });
            answer(format!("{document:#}\n"))?;
        }
        Style::Short => answer(text::total(&reports, checker.unreadable))?,
        Style::Full => {}
    }
    let mut findings = reports.iter().flat_map(|report| &report.findings);
    if checker.unreadable > 0 {
        Err(Error::Exit(2))
    } else if findings.any(Finding::is_error) {
        Err(Error::Exit(1))
    } else {
        Ok(())
    }
}

pub(super) fn apply_settings(settings: &Settings, findings: &mut Vec<Finding>) {
    findings.retain(|finding| !settings.allow.contains(&finding.kind));
    if settings.verify == Verify::Strict {
        for finding in findings {
            finding.severity = Severity::Error;
        }
    }
}

struct Checker<'a> {
    arguments: &'a Arguments,
    settings: &'a Settings,
    toolkit: Option<Toolkit>,
    libraries: Libraries<'a>,
    machines: OnceLock<Vec<Machine>>,
    /// The number of files that could not be read. Each has had its message already.
    unreadable: usize,
}

impl Checker<'_> {
    fn machines(&self) -> &[Machine] {
        self.machines.get_or_init(|| self.arguments.machines())
    }

    /// Returns an error only for a signal. A file that cannot be read does not stop the others from
    /// being checked.
    fn reports_on(&mut self, path: &Path) -> Result<Vec<Report>> {
        if path.is_dir() {
            self.together(inputs::files_in(path))
        } else if inputs::is_wheel(path) {
            self.wheel(path)
        } else if let Some(files) = inputs::files_of_package(path, self.settings.python.as_deref())
        {
            self.together(files)
        } else {
            let report = self.file(path, None);
            Ok(self.readable(report)?.into_iter().collect())
        }
    }

    fn readable<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        signals::check()?;
        if let Err(error) = &result {
            diagnostic::error(error);
            self.unreadable += 1;
        }
        Ok(result.ok())
    }

    /// Checks the files of a folder or a package, which may depend on each other.
    fn together(&mut self, files: Vec<Result<PathBuf>>) -> Result<Vec<Report>> {
        let mut reports = Vec::new();
        for path in files {
            if let Some(path) = self.readable(path)? {
                reports.extend(self.reports_on(&path)?);
            }
        }
        inputs::excuse_bundled_libraries(&mut reports);
        plugins::excuse(&mut reports, self.settings.python.as_deref());
        Ok(reports)
    }

    fn wheel(&mut self, wheel: &Path) -> Result<Vec<Report>> {
        let environment = Environment::asked(self.settings.python.as_deref());
        let Some(unpacked) = self.readable(wheel_file::unpack(wheel, environment))? else {
            return Ok(Vec::new());
        };
        let renamed = |text: &str| unpacked.in_terms_of(wheel, text);
        let mut files = inputs::files_in(&unpacked.prefix);
        // A wheel inside a wheel is data, and could hold another without end.
        files.retain(|file| !file.as_deref().is_ok_and(inputs::is_wheel));
        if let Some(environment) = environment {
            let shown = unpacked.add_packages_of(environment);
            self.readable(shown)?;
        }
        let mut reports = Vec::new();
        for path in files {
            let report = path.and_then(|path| self.file(&path, Some(&unpacked.requires)));
            let named = |error: Error| Error::Message(renamed(&error.to_string()));
            reports.extend(self.readable(report.map_err(named))?);
        }
        inputs::excuse_bundled_libraries(&mut reports);
        for report in &mut reports {
            let ties = inputs::ties_to_this_machine(report, &unpacked.prefix);
            report.findings.extend(ties);
            inputs::rename(report, renamed);
        }
        Ok(reports)
    }

    fn file(&self, path: &Path, wheel_requires: Option<&Requirements>) -> Result<Report> {
        let options = Options {
            opener: Opener {
                host: self.arguments.host.as_deref(),
                preload: &self.arguments.preload,
                python: self.settings.python.as_deref(),
            },
            wheel_requires,
            sysroot: self.arguments.sysroot.as_deref(),
            machines: &|| self.machines(),
            toolkit: self.toolkit.as_ref(),
            libraries: &self.libraries,
            may_be_builder: true,
        };
        file::check(path, &options)
    }
}
