//! Takes a compiler line through its steps: read, compile, inspect, device-link, link, verify.

mod compile;
mod device_link;
mod evidence;
mod link;
mod link_plan;
mod nvcc;
mod session;
mod sources;
mod unit;

use std::ffi::OsString;
use std::path::Path;

use crate::args::linker::LinkLine;
use crate::args::nvcc::Effect;
use crate::args::{Audience, Dialect, Language, Mode, Role, is_binary_name};
use crate::call::Persona;
use crate::diagnostic;
use crate::error::{Error, Result};
use crate::exec::Overflow;
use crate::paths::same_file;
use crate::text::shown;
use session::Session;

pub fn run(persona: Persona, launcher: Vec<OsString>, words: Vec<OsString>) -> Result<()> {
    let mut session = Session::new(persona, launcher, words)?;
    let line = &session.line;
    let is_for_nvcc = line.dialect == Dialect::Nvcc
        || line.has_language(Language::Cuda)
        || matches!(
            line.mode,
            Mode::DeviceOutput | Mode::DeviceLink | Mode::Archive
        );
    let question = line.with_role(Role::Query).next();
    let has_inputs =
        line.inputs().next().is_some() || !LinkLine::read(&line.args).requests.is_empty();
    let is_question = question.is_some() || !has_inputs;

    if (line.dialect == Dialect::Nvcc && (is_question || crate::host::depth() > 0))
        || question.is_some_and(|arg| arg.audience == Audience::Nvcc)
    {
        return nvcc::hand_over_unchanged(&session);
    }
    if line.raw == ["--version"]
        && matches!(session.persona, Persona::Itself | Persona::ItselfForCxx)
    {
        return print_versions(&session);
    }
    let links = line.mode == Mode::Link
        && (line
            .sources()
            .iter()
            .all(|source| source.language != Language::Header));
    if is_question || crate::host::depth() > 0 || !(is_for_nvcc || links) {
        return hand_to_host(&session);
    }

    refuse_to_overwrite_an_input(&session)?;
    if is_for_nvcc {
        session.take_nvcc_options_from_environment()?;
    }
    match session.line.mode {
        _ if is_for_nvcc && is_beyond_cudald(&session) => nvcc::hand_over(&session),
        Mode::Link | Mode::PartialLink => sources::link(&session),
        Mode::DeviceLink => device_link::users_line(&session),
        Mode::Archive => nvcc::archive(&session),
        _ => compile::line(&session),
    }
}

/// The plain compile: cudald becomes the host compiler.
fn hand_to_host(session: &Session) -> Result<()> {
    let line = &session.line;
    let mut command = session.compiler_for_line()?.command();
    command.args(line.host_words());
    if line.host_words() == line.raw {
        // They have fitted on one command line already.
        command.overflow = Overflow::Never;
    }
    if crate::host::depth() == 0 {
        session.add_toolkit_headers(&mut command);
        if line.mode == Mode::Compile {
            command.launch_with(&session.launcher());
        }
    }
    session.become_command(command)
}

fn print_versions(session: &Session) -> Result<()> {
    let host = session
        .compiler_for_line()
        .and_then(|compiler| compiler.command().arg("--version").run());
    diagnostic::answer(concat!("cudald ", env!("CARGO_PKG_VERSION"), "\n"))?;
    host?.check()
}

/// Lines that cannot be taken apart safely, which nvcc therefore gets whole.
fn is_beyond_cudald(session: &Session) -> bool {
    let line = &session.line;
    let compiles_only = line.mode <= Mode::Compile;
    let is_strange = |path: &Path| !is_binary_name(path) && !Language::of_file(path).is_source();
    let has_strange_input = line
        .with_role(Role::Input(Language::None))
        .any(|arg| is_strange(Path::new(&arg.value)));
    let may_be_gccs = |word: &[u8]| {
        matches!(
            word,
            [b'-', b'f' | b'W' | b'm' | b'p' | b'g', ..] | b"--coverage"
        )
    };
    let has_unknown_option = line
        .with_role(Role::Nvcc(Effect::Unknown))
        .any(|arg| !may_be_gccs(arg.first_word()));
    line.has_nvcc(Effect::WholeLine)
        || line.has_nvcc(Effect::Run)
        || (line.has_language(Language::Device) && !compiles_only)
        || (line.mode == Mode::DeviceOutput && line.value(Role::Mode(Mode::DeviceLink)).is_some())
        || (compiles_only && line.sources().is_empty())
        || (has_unknown_option && !compiles_only)
        || (line.dialect == Dialect::Nvcc && has_strange_input)
        // CMake learns about the toolkit from the commands that `nvcc -v` prints.
        || (line.has_nvcc(Effect::Verbose) && session.is_probe)
}

/// The compiler would refuse too, but it may never see the two names together.
fn refuse_to_overwrite_an_input(session: &Session) -> Result<()> {
    let output = session
        .line
        .value(Role::Output)
        .map(Path::new)
        .filter(|output| output.is_file());
    let is_output = |input: &&Path| {
        output.is_some_and(|output| {
            input.file_name() == output.file_name() && same_file(input, output)
        })
    };
    let mut sources = session.line.sources().into_iter().map(|source| source.path);
    let source = sources.find(|source| output.is_some_and(|output| same_file(source, output)));
    match source
        .as_deref()
        .or_else(|| session.line.inputs().find(is_output))
    {
        Some(input) => Err(Error::Message(format!(
            "the input {} is also the output",
            shown(input)
        ))),
        None => Ok(()),
    }
}
