//! `cudald doctor`: what cudald finds on this machine, and whether a small build works with it.

use std::collections::BTreeSet;

use super::check::apply_settings;
use crate::args::{Dialect, Invocation};
use crate::call::Persona;
use crate::catalogue::{self, Part};
use crate::config::{KEYS, Settings};
use crate::diagnostic::{Finding, Severity, answer, print_findings};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Command, Scratch};
use crate::host::precedence::Origin;
use crate::python::{Environment, Packages, Torch, site_of};
use crate::text::{list, shown};
use crate::toolchain::{CudaHost, Toolchain};
use crate::toolkit::discover::{self, Found};
use crate::toolkit::gpus::{self, Answer};
use crate::toolkit::{Toolkit, standalone};
use crate::verify;

const TRIAL: &str = r#"
#include <cstdio>
__global__ void store(int *cell) { *cell = 42; }
int main() {
    int *cell = 0, result = 0;
    cudaError_t error = cudaMalloc(&cell, sizeof result);
    if (!error) { store<<<1, 1>>>(cell); error = cudaGetLastError(); }
    if (!error) error = cudaMemcpy(&result, cell, sizeof result, cudaMemcpyDeviceToHost);
    if (error) printf("CUDA error %d: %s", (int)error, cudaGetErrorString(error));
    else printf("%d", result);
}
"#;

pub fn toolkit_lines(settings: &Settings, chosen: Option<&Found>) -> Vec<String> {
    let line = |found: Found| {
        let mark = if chosen.is_some_and(|chosen| chosen.toolkit.nvcc == found.toolkit.nvcc) {
            '*'
        } else {
            ' '
        };
        let named = if found.place.path == found.toolkit.root {
            String::new()
        } else {
            format!(": {}", shown(&found.place.path))
        };
        format!(
            "{mark} {}, from {}{named}\n",
            found.toolkit.title(),
            found.place.reason
        )
    };
    discover::all(settings).into_iter().map(line).collect()
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> Result<()> {
    answer(lines.into_iter().fold(format!("{title}\n"), |text, line| {
        format!("{text}  {}\n", line.trim_end())
    }))
}

fn python_lines(environment: &Environment, toolkit: Option<&Toolkit>) -> Vec<String> {
    let sites = environment
        .sites
        .iter()
        .filter(|it| site_of(it) == Some(it));
    let mut lines = vec![list(BTreeSet::from_iter(sites.map(shown)))];
    if let Some(torch) = Torch::in_environment(environment)
        && let Some(pinned) = torch.pinned_cuda()
    {
        let mut line = format!("{} is for CUDA {pinned}", torch.title());
        if toolkit.and_then(Toolkit::version) != torch.cuda() {
            line += &format!("; `cudald toolkit install {pinned}` gets that");
        }
        lines.push(line);
    }
    let serving = toolkit.iter().flat_map(|one| &one.wheels.library_dirs);
    lines.extend(serving.map(|folder| format!("libraries from {}", shown(folder))));
    lines
}

fn list_parts(toolkit: &Toolkit) -> Result<()> {
    let (present, missing): (Vec<_>, Vec<_>) =
        catalogue::installable().partition(|part| toolkit.has_part(part));
    let line = |label, parts: &[&Part]| match parts {
        [] => format!("{label}: none"),
        _ => format!("{label}: {}", list(parts.iter().map(|part| part.name))),
    };
    section(
        "Parts of the toolkit in use",
        [line("installed", &present), line("missing", &missing)],
    )?;
    if let Some(cccl) = missing.iter().find(|part| part.name == "cccl") {
        let finding =
            verify::parts::lacking(cccl, "nv/target, which cuda_fp16.h includes,", toolkit);
        print_findings(&[finding.severity(Severity::Warning)]);
    }
    Ok(())
}

fn host_lines(host: &CudaHost) -> Vec<String> {
    let version = host
        .compiler
        .version()
        .unwrap_or_else(|error| error.to_string());
    let mut lines = vec![format!("{}: {version}", shown(&host.compiler.program))];
    lines.extend(host.note.clone());
    lines.push("CUDA code gets the first of these (* holds here):".into());
    for origin in Origin::ALL {
        lines.push(format!(
            "{} {origin}",
            if origin == host.origin { '*' } else { ' ' }
        ));
    }
    lines
}

pub fn run(settings: &Settings) -> Result<()> {
    let chosen = discover::choose(settings);
    let toolkits = toolkit_lines(settings, chosen.as_ref().ok());
    section(
        "Toolkits, in order of preference (* is in use)",
        if toolkits.is_empty() {
            vec!["none".into()]
        } else {
            toolkits
        },
    )?;
    if let Ok(found) = &chosen {
        section(
            "Architectures that the toolkit builds for",
            [match found.toolkit.architectures() {
                Some(listed) => list(listed.iter().map(|arch| arch.sm())),
                None => "its nvcc does not list them".into(),
            }],
        )?;
    }
    if let Ok(found) = &chosen {
        list_parts(&found.toolkit)?;
    }
    section("For old sources", standalone::ALL.map(|part| part.status()))?;
    let toolkit = chosen.as_ref().ok().map(|found| &found.toolkit);
    let packages = python_environment(settings).map(Packages::of);
    if let Some(packages) = &packages {
        section(
            "Python environment",
            python_lines(&packages.environment, toolkit),
        )?;
    }
    let no_line = Invocation::parse(Vec::new(), Dialect::Gcc)?;
    let toolchain = Toolchain::new(&Persona::Itself, Vec::new(), &no_line, settings);
    let compiler = toolchain.cuda_host();
    section(
        "Host compiler",
        compiler
            .as_ref()
            .map_or(vec!["none".into()], |host| host_lines(host)),
    )?;
    let answer = gpus::ask(gpus::SONAME.as_ref());
    section("Driver and GPUs", driver_lines(answer.as_ref()))?;
    let set = KEYS.iter().filter_map(|key| {
        settings
            .origins
            .get(key.name)
            .map(|(value, origin)| format!("{} = {value}, from {origin}", key.name))
    });
    let defaults = KEYS
        .iter()
        .map(|key| key.name)
        .filter(|name| settings.origin(name).is_none());
    section(
        "Settings",
        set.chain([format!("at their defaults: {}", list(defaults))]),
    )?;
    let driver = answer.as_ref().and_then(|it| it.driver.as_ref());
    let mut findings = Vec::from_iter(answer.as_ref().and_then(driver_finding));
    if let Some(packages) = &packages {
        findings.extend(verify::environment::findings(packages, driver, toolkit));
    }
    apply_settings(settings, &mut findings);
    let built = match chosen {
        Ok(_) => compiler.and_then(|_| trial(driver.is_some_and(|it| !it.gpus.is_empty()))),
        Err(error) if settings.toolkit.is_some() => Err(error),
        Err(error) => {
            let heading = "none: a toolkit is needed only to compile CUDA code, and not to run it";
            let lines = format!("{heading}\n{error}");
            section("Trial", lines.lines().map(|line| line.trim().to_owned()))
        }
    };
    print_findings(&findings);
    match findings.iter().any(Finding::is_error) {
        true => built.and(Err(Error::Exit(1))),
        false => built,
    }
}

/// Returns the user's environment, if it has anything to do with CUDA.
fn python_environment(settings: &Settings) -> Option<Environment> {
    let named = settings.python.as_deref();
    let asked = || {
        Environment::asked(named)
            .filter(|it| it.has_cuda())
            .cloned()
    };
    Environment::of_build(named).or_else(asked)
}

fn driver_finding(answer: &Answer) -> Option<Finding> {
    let is_from_library_path = verify::driver::is_in_library_path(&answer.path);
    verify::driver::not_starting(&answer.path, answer.failure.as_ref()?, is_from_library_path)
}

fn driver_lines(answer: Option<&Answer>) -> Vec<String> {
    let Some(answer) = answer else {
        return vec![
            "no driver: programs build and load here, but their kernels cannot run".into(),
        ];
    };
    let mut lines = vec![format!("loaded: {}", shown(&answer.path))];
    let version = answer.driver.as_ref().map(|driver| driver.version);
    lines.extend(version.map(|it| format!("the driver supports CUDA up to {it}")));
    let gpus = Vec::from_iter(answer.driver.iter().flat_map(|driver| &driver.gpus));
    lines.extend(
        gpus.iter()
            .map(|gpu| format!("{} ({})", shown(&gpu.name), gpu.arch.sm())),
    );
    match &answer.failure {
        Some(failure) => lines.push(format!(
            "the driver does not start: {}",
            verify::driver::describe(failure)
        )),
        None if gpus.is_empty() => lines.push("no GPU is visible".into()),
        None => {}
    }
    lines
}

fn trial(has_gpu: bool) -> Result<()> {
    let scratch = Scratch::default();
    let (source, program) = (
        scratch.create()?.join("trial.cu"),
        scratch.folder().join("trial"),
    );
    std::fs::write(&source, TRIAL).cannot("write", &source)?;
    let mut build = Command::new(std::env::current_exe().cannot("find", "cudald's own file")?);
    let built = build
        .arg(source)
        .arg("-o")
        .arg(&program)
        .arg("--cudald-no-dry-run")
        .capture()?;
    let conclude = |line: String, is_good: bool| {
        section("Trial", [line]).and(if is_good { Ok(()) } else { Err(Error::Exit(1)) })
    };
    if !built.is_success() {
        return conclude("a small kernel does not build:".into(), false)
            .inspect_err(|_| built.replay());
    }
    let ran = Command::new(&program).capture()?;
    match (
        ran.is_success(),
        String::from_utf8_lossy(&ran.stdout).as_ref(),
    ) {
        (false, _) => conclude(
            "a small kernel builds, but the program does not load:".into(),
            false,
        )
        .inspect_err(|_| ran.replay()),
        (true, "42") => conclude(
            "a small kernel builds, loads, and runs on the GPU".into(),
            true,
        ),
        (true, said) if has_gpu => conclude(
            format!(
                "a small kernel builds and loads, but does not run ({}); try CUDALD_ARCH=native, \
                 or a newer driver",
                shown(said)
            ),
            false,
        ),
        (true, _) => conclude(
            "a small kernel builds and loads; there is no GPU to run it on".into(),
            true,
        ),
    }
}
