//! Builds nvcc's commands, and hands it the lines that cudald does not take apart.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::compile;
use super::session::{NVCC_FLAG_VARIABLES, Session};
use crate::args::architectures::{self, is_architecture_option};
use crate::args::nvcc::Effect;
use crate::args::{Dialect, Language, Mode, Role};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Command, Outcome, OutputGuard, is_safe_for_nvcc};
use crate::host::compiler_command;
use crate::paths::from_variable;
use crate::plan::architectures::without_retired;
use crate::plan::edit::for_linker;
use crate::plan::nvcc_options::{Dependencies, Step, Translation, for_host};
use crate::text::{contains, joined, shown, words};
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit};
use crate::workspace;

pub const NO_DEPRECATION_WARNING: &str = "-Wno-deprecated-gpu-targets";

/// nvcc with the host compiler, and nothing of the line yet.
pub fn bare_command(session: &Session, nvcc: &Path) -> Result<Command> {
    if let Some(home) = from_variable("CUDA_HOME")
        .filter(|home| Toolkit::at(home).is_none() && session.settings.toolkit.is_none())
    {
        session.note(format!(
            "CUDA_HOME is {}, which holds no toolkit; using {}",
            shown(home),
            session.toolkit()?.title()
        ));
    }
    let mut command = compiler_command(nvcc);
    let host = session.compiler_for(Language::Cuda)?;
    // CMake links CUDA targets with whichever host compiler nvcc names to its probe.
    let shim = session
        .nvcc_in_view()
        .filter(|_| session.is_probe)
        .and_then(|nvcc| workspace::shim_for(&nvcc, &host.program));
    command
        .arg("-ccbin")
        .arg(shim.unwrap_or(host.program))
        .args(host.flags.iter().flat_map(for_host));
    command.environment.extend(
        NVCC_FLAG_VARIABLES
            .into_iter()
            .filter(|name| std::env::var_os(name).is_some())
            .map(|name| (name, None)),
    );
    // A stopped nvcc leaves its temporary files. But a cache's server would keep the folder's name
    // after it is gone.
    if session.launcher().is_empty() {
        command.env("TMPDIR", session.scratch.folder()?);
    }
    Ok(command)
}

/// The same with the line's options, but for those that `Translation` leaves to the caller.
pub fn command(session: &Session, nvcc: &Path, step: Step) -> Result<Command> {
    let line = &session.line;
    let mut command = bare_command(session, nvcc)?;
    let translation = Translation::of(line, step, session.settings.retired.0);
    command
        .args(translation.words)
        .reasons
        .extend(translation.reasons);
    translation
        .notes
        .into_iter()
        .for_each(|note| session.note(note));
    for header in translation.pre_includes {
        let is_safe = is_safe_for_nvcc(&header);
        command.arg("-include").arg(if is_safe {
            header.into()
        } else {
            stand_in(session, Path::new(&header), "h")?
        });
    }
    if line.has_nvcc(Effect::Unknown) && !line.has_nvcc(Effect::ForwardUnknown) && !session.is_probe
    {
        command
            .arg("-forward-unknown-to-host-compiler")
            .because("options that nvcc does not know go to the host compiler");
    }
    let toolkit = session.toolkit()?;
    for folder in session.not_on_the_line(toolkit.include_dirs[1..].to_vec()) {
        command.args(for_host("-idirafter")).args(for_host(folder));
    }
    if step != Step::Compile {
        command.args(
            toolkit
                .library_dirs
                .iter()
                .map(|folder| joined("-L", folder)),
        );
    }
    Ok(command)
}

/// A safely named file that includes `path`. A symlink would not do, since nvcc resolves it.
pub fn stand_in(session: &Session, path: &Path, extension: &str) -> Result<PathBuf> {
    let whole = if path.exists() {
        std::path::absolute(path).cannot("find", path)?
    } else {
        path.to_owned()
    };
    let name = whole.as_os_str().as_bytes();
    let (open, close) = if name.contains(&b'"') {
        ("<", ">")
    } else {
        ("\"", "\"")
    };
    if contains(name, close) || name.contains(&b'\n') || name.contains(&b'\r') {
        return Err(Error::Message(format!(
            "nvcc cannot be given {}: its path holds a line break, or both `\"` and `>`\n  help: \
             rename it",
            shown(&whole)
        )));
    }
    session.scratch.write(
        path,
        extension,
        &[b"#include ", open.as_bytes(), name, close.as_bytes(), b"\n"].concat(),
    )
}

/// The line's architecture options with retired ones replaced, or else the setting's.
pub fn architecture_options(session: &Session) -> Result<Vec<OsString>> {
    let written: Vec<_> = session
        .line
        .options()
        .filter(|arg| is_architecture_option(arg))
        .flat_map(|arg| arg.words.clone())
        .collect();
    let options = if written.is_empty() {
        default_architectures(session)
    } else {
        written
    };
    if options.is_empty() {
        // nvcc 12 warns about its own default.
        return Ok(if session.line.dialect == Dialect::Gcc {
            words([NO_DEPRECATION_WARNING])
        } else {
            options
        });
    }
    let requested = targets_of(&options)
        .filter(|_| session.settings.retired.0)
        .unwrap_or_default();
    let oldest = if requested.is_empty() {
        None
    } else {
        session.toolkit()?.oldest_architecture()
    };
    let Some(replacement) = oldest.and_then(|oldest| without_retired(&requested, oldest)) else {
        return Ok(options);
    };
    session.note(replacement.note);
    Ok([replacement.options, words([NO_DEPRECATION_WARNING])].concat())
}

fn default_architectures(session: &Session) -> Vec<OsString> {
    let (line, settings) = (&session.line, &session.settings);
    settings
        .unread_variable
        .iter()
        .for_each(|why| session.note(format!("{why}; it is ignored")));
    let compiles_for_lto =
        line.has_nvcc(Effect::LinkTimeOptimization) && !line.sources().is_empty();
    let takes_only_one = compiles_for_lto
        || (line.mode == Mode::DeviceOutput && !line.has(&["-fatbin", "--fatbin"]));
    let targets = targets_of(&settings.arch)
        .filter(|_| takes_only_one)
        .unwrap_or_default();
    let Some(first) = targets.first().map(|target| target.through) else {
        return settings.arch.clone();
    };
    if targets.iter().any(|target| target.through != first) {
        session.note(format!(
            "this line can take only one of the default architectures; using {}",
            first.sm()
        ));
    }
    vec![format!("-arch={}", first.sm()).into()]
}

pub fn targets_of(options: &[OsString]) -> Option<Vec<architectures::Target>> {
    architectures::requested(&crate::args::Invocation::parse(options.to_vec(), Dialect::Nvcc).ok()?)
}

/// An nvcc that can do link-time optimization: pip's needs to be shown NVIDIA's layout for that.
pub fn nvcc_for_lto(session: &Session) -> Result<PathBuf> {
    let toolkit = session.toolkit()?;
    match session.nvcc_in_view() {
        _ if toolkit.has_lto_library_in_place() => Ok(toolkit.nvcc.clone()),
        Some(in_view) if is_safe_for_nvcc(&in_view) => Ok(in_view),
        _ => {
            let view = session.scratch.path("toolkit", "")?;
            workspace::lay_out_toolkit(toolkit, &view)?;
            Ok(view.join(REAL_NVCC_IN_VIEW))
        }
    }
}

/// A failed nvcc step exits 1, unless cudald stands in for nvcc.
pub fn check(session: &Session, outcome: &Outcome) -> Result<()> {
    match outcome.check() {
        Err(Error::Exit(_)) if session.line.dialect == Dialect::Gcc => Err(Error::Exit(1)),
        other => other,
    }
}

/// For questions, and for a cudald that an outer one has started.
pub fn hand_over_unchanged(session: &Session) -> Result<()> {
    let mut command = compiler_command(
        session
            .nvcc_in_view()
            .map_or_else(|| session.toolkit().map(|toolkit| toolkit.nvcc.clone()), Ok)?,
    );
    command.args(
        session
            .line
            .raw
            .iter()
            .filter(|word| !session.line.own.contains(word)),
    );
    session.become_command(command)
}

/// nvcc does the whole line, with its options repaired.
pub fn hand_over(session: &Session) -> Result<()> {
    let (line, toolkit) = (&session.line, session.toolkit()?);
    let nvcc = match session.nvcc_in_view() {
        None if line.has_nvcc(Effect::LinkTimeOptimization) => nvcc_for_lto(session)?,
        in_view => in_view.unwrap_or_else(|| toolkit.nvcc.clone()),
    };
    let mut command = command(session, &nvcc, Step::WholeLine)?;
    // Neither what `-dryrun` prints nor the program of `--run` may use a folder that is about to
    // go.
    command.environment.retain(|(name, _)| {
        *name != "TMPDIR" || !(line.has_nvcc(Effect::WholeLine) || line.has_nvcc(Effect::Run))
    });
    command
        .because("cudald does not take this line apart; nvcc does all of it")
        .args(architecture_options(session)?);
    command.args(Dependencies::of(line).options());
    for arg in line.args.iter().filter(|arg| arg.is_for_nvcc()) {
        match arg.role {
            Role::Output => command.arg("-o").arg(&arg.value),
            Role::Language => command.arg("-x").arg(&arg.value),
            Role::Input(_) | Role::Mode(_) | Role::Nvcc(Effect::Relocatable) => {
                command.args(&arg.words)
            }
            _ => continue,
        };
    }
    if line.has_nvcc(Effect::Run) {
        command.args(
            toolkit
                .library_dirs
                .iter()
                .flat_map(|folder| for_linker(&[OsStr::new("-rpath"), folder.as_os_str()]))
                .flat_map(for_host),
        );
    }
    session.become_command(command)
}

/// Runs nvcc on the line's inputs, compiling any sources first. `finish` adds the options of the
/// step.
pub fn run_on_objects(
    session: &Session,
    output: &Path,
    finish: impl FnOnce(&[PathBuf]) -> Result<Command>,
    explain: impl FnOnce(&[PathBuf], &Outcome),
) -> Result<()> {
    let sources = session.line.sources();
    let mut objects = compile::for_link(session, &sources)?.into_iter();
    let inputs = session.line.args.iter().filter_map(|arg| match arg.role {
        Role::Input(Language::None) => Some(PathBuf::from(&arg.value)),
        Role::Input(_) => objects.next(),
        _ => None,
    });
    let inputs: Vec<_> = inputs.collect();
    let mut command = finish(&inputs)?;
    for input in &inputs {
        let is_accepted = is_safe_for_nvcc(input)
            && ["o", "a", "so"]
                .iter()
                .any(|known| input.extension().is_some_and(|its| its == *known));
        match crate::binary::load(input) {
            Ok(bytes) if !is_accepted => command.arg(session.scratch.write(
                input,
                if bytes.starts_with(b"!<") { "a" } else { "o" },
                bytes,
            )?),
            _ => command.arg(input),
        };
    }
    let written = if is_safe_for_nvcc(output) {
        output.to_owned()
    } else {
        session.scratch.path(output, "out")?
    };
    let guard = OutputGuard::new(output);
    let outcome = session.capture(command.arg("-o").arg(&written))?;
    outcome.replay();
    if !outcome.is_success() {
        explain(&inputs, &outcome);
    }
    check(session, &outcome)?;
    if written != output && !session.settings.dry_run {
        std::fs::copy(&written, output).cannot("write", output)?;
    }
    guard.keep();
    Ok(())
}

/// `-lib`.
pub fn archive(session: &Session) -> Result<()> {
    let finish = |_: &[PathBuf]| {
        let mut command = command(session, &session.toolkit()?.nvcc, Step::Compile)?;
        command.args([NO_DEPRECATION_WARNING, "-lib"]);
        Ok(command)
    };
    run_on_objects(session, &session.line.output_or("a.a"), finish, |_, _| {})
}
