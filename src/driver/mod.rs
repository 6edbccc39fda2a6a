//! Takes a compiler line through the pipeline: read, gather facts, plan, run, judge.

mod cache_key;
mod compile;
mod context;
mod link;
mod objects;
mod reporter;
mod runner;
pub mod steps;
mod whole_line;

use std::ffi::OsString;
use std::path::Path;

use crate::args::architectures::is_architecture_option;
use crate::args::{Dialect, Invocation, Mode, Role, response};
use crate::call::Persona;
use crate::config::Settings;
use crate::diagnostic;
use crate::error::{Error, Result};
use crate::host::{self, compiler_command};
use crate::inspect::project::Project;
use crate::mend::gate::Request;
use crate::mend::rules::machine::output_folder;
use crate::mend::{self, Setup, WrittenLine};
use crate::paths::same_file;
use crate::plan::route::{self, Reader, Route};
use crate::plan::{Policy, host_compile};
use crate::text::shown;
use crate::toolchain::{NVCC_FLAG_VARIABLES, Toolchain};
use crate::whole_build;
use crate::whole_build::missing::{self, line::Adapted};
use context::Context;
use reporter::Reporter;
use runner::Runner;

pub fn run(persona: Persona, launcher: Vec<OsString>, words: Vec<OsString>) -> Result<()> {
    let Reading {
        line,
        policy,
        route,
        notes,
    } = read(&persona, words)?;
    let toolchain = Toolchain::new(&persona, launcher, &line, &policy.settings);
    let mut runner = Runner::new(&policy.settings);
    if !matches!(route, Route::Unchanged(_)) {
        runner.missing_folder = output_folder::missing(without_toolkit(&line, &policy));
    }
    let context = Context {
        line: &line,
        policy: &policy,
        toolchain: &toolchain,
        runner: &runner,
        reporter: &Reporter::new(&policy, &line),
    };
    // Builds parse the output of queries such as `--version`, often with stderr merged in.
    if !matches!(route, Route::Unchanged(_)) {
        context.reporter.notes(notes);
    }
    if !matches!(route, Route::Unchanged(_)) && line.mode >= Mode::Assembly && !policy.is_probe {
        policy.settings.warn_of_ignored_files_once();
    }
    if line.raw == ["--version"] && matches!(persona, Persona::Itself | Persona::ItselfForCxx) {
        return print_versions(&toolchain);
    }
    if !matches!(route, Route::Unchanged(_) | Route::HostCompile) {
        refuse_to_overwrite_an_input(&line)?;
    }
    if !matches!(route, Route::Unchanged(_)) {
        compile::for_editor::record_line(context);
    }
    let result = match route {
        Route::Unchanged(Reader::Host) => become_host_compiler(context),
        Route::Unchanged(Reader::Nvcc) => become_nvcc(context),
        Route::WholeToNvcc => whole_line::run(context),
        Route::HostCompile => {
            compile::as_written(context).and_then(|()| cache_key::append(context))
        }
        Route::Compile => compile::line(context).and_then(|()| cache_key::append(context)),
        Route::DeviceLink => objects::device_link(context),
        Route::Archive => objects::archive(context),
        Route::Link => link::line(context),
    };
    if let Err(Error::Message(message)) = &result {
        context.reporter.refused(message);
    }
    result
}

struct Reading {
    line: Invocation,
    policy: Policy,
    route: Route,
    /// These notes tell of what has been changed in the line while it was read.
    notes: Vec<String>,
}

fn read(persona: &Persona, words: Vec<OsString>) -> Result<Reading> {
    let dialect = match persona {
        Persona::Nvcc(_) => Dialect::Nvcc,
        _ => Dialect::Gcc,
    };
    let mut line = Invocation::parse(words, dialect)?;
    // An outer cudald has already processed this line, and its compiler led back here.
    let is_nested = host::depth() > 0;
    let settings = match persona {
        Persona::Host(_) if is_nested => Settings::default(),
        _ => Settings::load(&line.own)?,
    };
    let mut notes = Vec::new();
    if !is_nested && let Some(adapted) = adapt(&line, persona, &settings)? {
        (line, notes) = (Invocation::parse(adapted.words, dialect)?, adapted.notes);
    }
    mend::manual::check_names(&settings)?;
    let policy = Policy {
        is_probe: line.is_probe(&std::env::current_dir().unwrap_or_default()),
        is_in_a_build: whole_build::is_in_a_build(),
        serves_as_cxx: *persona == Persona::Itself,
        project: Project::around(&line, settings.written_for),
        known_purpose: Default::default(),
        settings,
    };
    let settings = &policy.settings;
    for mend in mend::rules::line_mends().filter(|_| !is_nested) {
        let written = WrittenLine {
            line: &line,
            builds_for_arm: &|| {
                Toolchain::new(persona, Vec::new(), &line, settings).builds_for_arm()
            },
        };
        if let Some((words, note)) = mend.rewritten(&written)
            && Request::of_line(without_toolkit(&line, &policy))
                .decide(mend)
                .is_ok()
        {
            line = Invocation::parse(words, dialect)?;
            notes.push(note);
        }
    }
    if !is_nested {
        let toolchain = Toolchain::new(persona, Vec::new(), &line, settings);
        line = toolchain.line_with_learned_options()?.unwrap_or(line);
    }
    if dialect == Dialect::Gcc
        && line.has_prefix(&["--cuda-", "--offload-", "-fgpu-rdc", "-nocuda"])
    {
        line.leave_cuda_to_the_host();
    }
    let route = match (route::reader_of_query(&line), dialect) {
        (Some(reader), _) => Route::Unchanged(reader),
        (None, Dialect::Gcc) if is_nested => Route::Unchanged(Reader::Host),
        (None, Dialect::Nvcc) if is_nested => Route::Unchanged(Reader::Nvcc),
        (None, _) => {
            if route::reader_of(&line) == Reader::Nvcc {
                take_nvcc_options_from_environment(&mut line)?;
            }
            if !policy.settings.flags.is_empty() {
                line = with_flags(&line, &policy.settings.flags)?;
            }
            route::of(&line, &policy)
        }
    };
    Ok(Reading {
        line,
        policy,
        route,
        notes,
    })
}

fn without_toolkit<'a>(line: &'a Invocation, policy: &'a Policy) -> Setup<'a> {
    let toolkit = None;
    Setup {
        line,
        policy,
        toolkit,
    }
}

fn adapt(line: &Invocation, persona: &Persona, settings: &Settings) -> Result<Option<Adapted>> {
    let nvcc = match persona {
        Persona::Nvcc(path) => path.as_deref(),
        _ => None,
    };
    missing::line::adapt(line, nvcc, settings).map_err(|finding| {
        diagnostic::print_findings(&[finding]);
        Error::Exit(1)
    })
}

/// Appends the `flags` setting. An architecture in it replaces the line's own, so that a user can
/// override one that fails.
fn with_flags(line: &Invocation, flags: &[OsString]) -> Result<Invocation> {
    let added = Invocation::parse(flags.to_vec(), Dialect::Gcc)?;
    let own = line.options().filter(|arg| is_architecture_option(arg));
    let dropped: Vec<Role> = match added.options().any(is_architecture_option) {
        true => own.map(|arg| arg.role).collect(),
        false => Vec::new(),
    };
    line.amended(&dropped, flags)
}

/// Moves NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS onto the line, so that repairs and caches see them.
fn take_nvcc_options_from_environment(line: &mut Invocation) -> Result<()> {
    for name in NVCC_FLAG_VARIABLES {
        if let Some(flags) = std::env::var_os(name) {
            let words = response::split(flags.as_encoded_bytes(), Dialect::Nvcc);
            let at = if name.contains("PREPEND") {
                0
            } else {
                line.args.len()
            };
            line.add_nvcc_options(words, at)?;
        }
    }
    Ok(())
}

fn become_host_compiler(context: Context) -> Result<()> {
    let Context {
        line,
        toolchain,
        runner,
        ..
    } = context;
    let mut host = toolchain.host(&toolchain.compiler_for_line()?);
    let mut launcher = toolchain.launcher();
    if host::depth() > 0 {
        (host.headers, launcher) = (Default::default(), &[]);
    }
    runner.end_with(&host_compile::as_written(line, &host, launcher))
}

fn become_nvcc(context: Context) -> Result<()> {
    let Context {
        line,
        toolchain,
        runner,
        ..
    } = context;
    let mut command = match toolchain.nvcc_in_view() {
        Some(in_view) => compiler_command(in_view),
        None => compiler_command(toolchain.toolkit()?.compiler()),
    };
    command.args(line.raw.iter().filter(|word| !line.own.contains(word)));
    runner.end_with(&command.into())
}

fn print_versions(toolchain: &Toolchain) -> Result<()> {
    let host = toolchain
        .compiler_for_line()
        .and_then(|compiler| compiler.command().arg("--version").run());
    diagnostic::answer(concat!("cudald ", env!("VERSION_AND_COMMIT"), "\n"))?;
    host?.check()
}

/// gcc refuses this too, but once cudald splits the line, no one command has both names.
fn refuse_to_overwrite_an_input(line: &Invocation) -> Result<()> {
    let Some(output) = line
        .value(Role::Output)
        .map(Path::new)
        .filter(|output| output.is_file())
    else {
        return Ok(());
    };
    for arg in &line.args {
        let Role::Input(language) = arg.role else {
            continue;
        };
        let input = Path::new(&arg.value);
        // A line may have very many objects, so only those of the same name are looked at.
        if (language.is_source() || input.file_name() == output.file_name())
            && same_file(input, output)
        {
            return Err(Error::Message(format!(
                "the input {} is also the output",
                shown(input)
            )));
        }
    }
    Ok(())
}
