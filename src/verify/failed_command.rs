//! Explains a failure of the command of `cudald run` that no compile or link has caused. The command
//! is neither traced nor run again, so only its words and its files are evidence.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use super::environment;
use super::file::predict;
use super::process::Opener;
use crate::config::Settings;
use crate::diagnostic::{Finding, Kind};
use crate::gpu_arch::Version;
use crate::python::{Environment, Packages, Torch};
use crate::text::{file_name, pasteable, shown};
use crate::toolkit::discover;

pub fn causes(words: &[OsString], status: ExitStatus, settings: &Settings) -> Vec<Finding> {
    let mut findings = match status.code() {
        // The loader ends a program with 1 for a missing version, and with 127 for anything else.
        Some(1 | 127) => load_errors(words[0].as_ref(), settings),
        _ => Vec::new(),
    };
    findings.extend(python_build(words, settings, true));
    findings
}

/// Returns the reasons why `program` does not load. A script has none.
fn load_errors(program: &Path, settings: &Settings) -> Vec<Finding> {
    let Ok(path) = which::which(program) else {
        return Vec::new();
    };
    let path = if program.is_file() && program.components().count() > 1 {
        program
    } else {
        &path
    };
    let mut findings = predict(path, settings, &[], Opener::default());
    findings.retain(Finding::is_error);
    findings
}

/// Returns the likely cause if `words` are a build by pip, uv or setup.py that uses torch. Only a build
/// that `is_under_run` has got the toolkit that suits torch.
pub fn python_build(
    words: &[OsString],
    settings: &Settings,
    is_under_run: bool,
) -> Option<Finding> {
    let has = |word: &str| {
        words
            .iter()
            .any(|it| file_name(it.as_ref()).starts_with(word.as_bytes()))
    };
    let verb = words.iter().position(|it| it == "install" || it == "wheel");
    let is_pip = verb.is_some() && has("pip");
    let folders = words[verb.map_or(words.len(), |at| at + 1)..]
        .iter()
        .map(Path::new);
    let mut folders = folders.chain(has("setup.py").then_some(Path::new(".")));
    let project = folders.find(|folder| imports_torch(folder))?;
    let torch = Torch::of_user(settings.python.as_deref());
    if is_pip
        && !has("--no-build-isolation")
        && misses_torch_when_isolated(project, has("uv"), settings)
    {
        return Some(isolated(words, verb?, project, torch.as_ref()));
    }
    let (torch, found) = (torch?, discover::choose(settings).ok()?);
    let build = Vec::from_iter(words.iter().map(pasteable)).join(" ");
    let Some(other) = found.place.passed_over.filter(|_| !is_under_run) else {
        return environment::against_toolkit(&torch, &found.toolkit, &build);
    };
    let message = format!("{} cannot build extensions with {other}", torch.title());
    let help = format!(
        "run `cudald run {build}`, which uses {}",
        found.toolkit.title()
    );
    Some(Finding::error(Kind::MixedToolkits, message).help(help))
}

/// Returns advice for a failed `pip install NAME`. cudald cannot read a setup.py that pip has
/// downloaded, so it cannot tell whether that script has missed torch.
pub fn if_isolated(words: &[OsString], settings: &Settings) -> Option<String> {
    let verb = words
        .iter()
        .position(|it| it == "install" || it == "wheel")?;
    let is_pip = |word: &OsString| file_name(word.as_ref()).starts_with(b"pip");
    if !words[..verb].iter().any(is_pip) || words.iter().any(|it| it == "--no-build-isolation") {
        return None;
    }
    Torch::of_user(settings.python.as_deref())?;
    Some(format!(
        "if the build says \"No module named 'torch'\", pip's isolation has hidden torch, so run `{}`",
        without_isolation(words, verb)
    ))
}

fn without_isolation(words: &[OsString], verb: usize) -> String {
    let mut words = Vec::from_iter(words.iter().map(pasteable));
    words.insert(verb + 1, "--no-build-isolation".into());
    format!("cudald run {}", words.join(" "))
}

fn imports_torch(project: &Path) -> bool {
    let script = std::fs::read(project.join("setup.py")).unwrap_or_default();
    String::from_utf8_lossy(&script).lines().any(|line| {
        let words = Vec::from_iter(
            line.split([' ', '\t', '.', ','])
                .filter(|it| !it.is_empty()),
        );
        matches!(words[..], ["import", ..] if words.contains(&"torch"))
            || words.starts_with(&["from", "torch"])
    })
}

/// Before 25.3, pip did not isolate a project that has no pyproject.toml.
fn pip_always_isolates(settings: &Settings) -> bool {
    let packages = Environment::of_user(settings.python.as_deref()).map(Packages::of);
    let version = packages.and_then(|it| it.named("pip")?.version.parse::<Version>().ok());
    version.is_none_or(|it| (it.major, it.minor) >= (25, 3))
}

fn misses_torch_when_isolated(project: &Path, is_uv: bool, settings: &Settings) -> bool {
    let Ok(text) = std::fs::read_to_string(project.join("pyproject.toml")) else {
        return is_uv || pip_always_isolates(settings);
    };
    let table = text.parse::<toml::Table>().unwrap_or_default();
    let requires = table
        .get("build-system")
        .and_then(|it| it.get("requires")?.as_array());
    let mut names = requires
        .into_iter()
        .flatten()
        .filter_map(toml::Value::as_str);
    !names.any(|name| name.starts_with("torch"))
}

fn isolated(words: &[OsString], verb: usize, project: &Path, torch: Option<&Torch>) -> Finding {
    let first = torch.map_or("install torch, and then ", |_| "");
    let message = format!(
        "{} imports torch, but it is run in an isolated environment that has no torch",
        shown(project.join("setup.py"))
    );
    Finding::error(Kind::IsolatedBuild, message)
        .evidence(torch.map(|torch| format!("the build cannot see {}", torch.title())))
        .help(format!("{first}run `{}`", without_isolation(words, verb)))
}
