//! `cudald why`: runs a command once under the loader's log, and explains what has failed.

mod logs;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use walkdir::WalkDir;

use super::check::apply_settings;
use crate::binary::{self, Machine, MappedFiles};
use crate::config::Settings;
use crate::diagnostic::{self, Finding, Kind, answer};
use crate::error::{Error, IoContext, Result};
use crate::exec::Command;
use crate::loader::trace::Run;
use crate::loader::{Loader, System};
use crate::paths::folder_of;
use crate::text::{file_name, os, shown};
use crate::toolkit::discover;
use crate::toolkit::libraries::Libraries;
use crate::verify::failed_command;
use crate::verify::file::predict;
use crate::verify::fix::Planner;
use crate::verify::observed::{Explanation, Watched};
use crate::verify::process::Opener;
use logs::Logs;

/// This number grows only if a field is removed or changes its meaning.
const JSON_FORMAT: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print the findings as one line of JSON after the command's output, or write them to FILE
    #[arg(long, value_name = "FILE", require_equals = true)]
    json: Option<Option<PathBuf>>,
    /// The command that fails, such as `python3 train.py`
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (words, mut settings) = (&arguments.command, Settings::load(&[])?);
    settings.python = settings
        .python
        .or_else(|| crate::python::interpreter_of(&words[0]));
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let logs = Logs::attach(&mut command)?;
    let status = command.supervise(&words[0]);
    let has_started = status.is_ok();
    let status = status.unwrap_or_else(|error| {
        diagnostic::error(&error);
        let is_absent =
            matches!(error, Error::Io { source, .. } if source.kind() == ErrorKind::NotFound);
        // These are the statuses of a shell.
        ExitStatus::from_raw(if is_absent { 127 << 8 } else { 126 << 8 })
    });
    let runs = logs.into_runs();
    // A command that the user has stopped has not failed.
    let is_stopped = matches!(
        status.signal(),
        Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP | libc::SIGPIPE)
    );
    let has_failed = !status.success() && !is_stopped;
    let Explanation {
        mut findings,
        mut hints,
        wrong_copies,
    } = explain(&runs, words, has_failed, &settings);
    if has_failed && let Some(cause) = failed_command::python_build(words, &settings, false) {
        // A setup.py asks for the driver, but builds without it.
        findings.retain(|finding| finding.kind != Kind::NoDriver);
        findings.push(cause);
    }

    let program = which::which(&words[0]).ok();
    let mut notes = Vec::from_iter(program.as_deref().and_then(blind_spot));
    if findings.is_empty() && has_failed {
        // The loader logs nothing if it is absent itself, or if it runs a set-user-ID program.
        if matches!(status.code(), Some(126 | 127)) || !notes.is_empty() {
            findings = program.map_or(Vec::new(), |it| {
                predict(&it, &settings, &[], Opener::default())
            });
            findings.retain(Finding::is_error);
        }
        if findings.is_empty() && notes.is_empty() && wrong_copies.is_empty() && has_started {
            notes.push(
                "cudald sees no fault in how the command loads its libraries or uses the GPU"
                    .into(),
            );
            notes.extend(failed_command::if_isolated(words, &settings).or(hints.pop()));
        }
    }
    if !findings.iter().any(Finding::is_error) {
        notes.extend(wrong_copies);
    }
    apply_settings(&settings, &mut findings);
    report(arguments, status, &findings, &notes)?;
    match (status.code(), status.signal()) {
        _ if findings.iter().any(Finding::is_error) && !is_stopped => Err(Error::Exit(1)),
        (_, Some(signal)) => Err(Error::Signal(signal)),
        (Some(code @ 1..), _) => Err(Error::Exit(code as u8)),
        _ => Ok(()),
    }
}

fn explain(runs: &[Run], words: &[OsString], has_failed: bool, settings: &Settings) -> Explanation {
    if runs.is_empty() {
        return Explanation::default();
    }
    let mapped = MappedFiles::default();
    let toolkit = discover::choose(settings).ok().map(|found| found.toolkit);
    let (named, folders) = (paths_in(words), OnceCell::new());
    let files = Vec::from_iter(named.iter().filter(|path| path.is_file()).cloned());
    let watched = Watched {
        planner: &Planner {
            loader: &Loader::new(System::this_machine(Machine::THIS), &mapped),
            libraries: &Libraries::new(settings, &[]),
            opener: Opener {
                python: settings.python.as_deref(),
                ..Opener::default()
            },
        },
        toolkit: toolkit.as_ref(),
        has_failed,
        folders: &|| folders.get_or_init(|| working_folders(&named)).as_slice(),
        named_files: &files,
    };
    watched.explain(runs)
}

/// Returns the existing paths that the command names, also within a line for a shell.
fn paths_in(words: &[OsString]) -> Vec<PathBuf> {
    let is_break = |byte: &u8| b" \t\n;&|()'\"=".contains(byte);
    let pieces = words
        .iter()
        .flat_map(|word| word.as_bytes().split(is_break).map(os));
    let all = words.iter().map(OsString::as_os_str).chain(pieces);
    all.map(PathBuf::from)
        .filter(|path| path.exists())
        .collect()
}

/// Returns the folders that the command may have changed to: those that it names, and then those
/// below the current one.
fn working_folders(named: &[PathBuf]) -> Vec<PathBuf> {
    const DEEPEST: usize = 3;
    const MOST_ENTRIES: usize = 20_000;
    let named = named
        .iter()
        .map(|it| if it.is_dir() { it } else { folder_of(it) }.to_owned());
    let walk = WalkDir::new(".")
        .min_depth(1)
        .max_depth(DEEPEST)
        .sort_by_file_name();
    let visible = walk
        .into_iter()
        .filter_entry(|it| !file_name(it.path()).starts_with(b"."));
    let below = visible
        .take(MOST_ENTRIES)
        .flatten()
        .filter(|it| it.file_type().is_dir());
    named.chain(below.map(|entry| entry.into_path())).collect()
}

/// Says why the loader tells little or nothing about this program, if that is so.
fn blind_spot(program: &Path) -> Option<String> {
    let (name, file) = (shown(program), binary::open_linked(program)?);
    let interpreter = file.interpreter.map(|it| file_name(os(it).as_ref()));
    if program.metadata().ok()?.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 {
        Some(format!(
            "{name} is set-user-ID or set-group-ID; when that gives it other rights, the loader \
             ignores LD_LIBRARY_PATH and does not tell cudald what it loads"
        ))
    } else if interpreter.is_none() && !file_name(program).starts_with(b"ld-") {
        Some(format!(
            "{name} is linked statically, so it starts without the loader; cudald sees only the \
             programs that it starts in turn"
        ))
    } else {
        let is_musl = interpreter?.starts_with(b"ld-musl");
        is_musl
            .then(|| format!("{name} uses musl's loader, which does not tell cudald what it loads"))
    }
}

fn report(
    arguments: &Arguments,
    status: ExitStatus,
    findings: &[Finding],
    notes: &[String],
) -> Result<()> {
    if let Some(destination) = &arguments.json {
        let document = serde_json::json!({
            "format": JSON_FORMAT,
            "command": Vec::from_iter(arguments.command.iter().map(shown)),
            "status": status.code(),
            "signal": status.signal(),
            "findings": findings,
            "notes": notes,
        });
        match destination {
            Some(file) => std::fs::write(file, format!("{document}\n")).cannot("write", file)?,
            None => return answer(format!("{document}\n")),
        }
    }
    diagnostic::print_findings(findings);
    notes.iter().for_each(diagnostic::note);
    Ok(())
}
