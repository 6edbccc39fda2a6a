//! Implements `cudald run`. cudald starts itself again under two names: `cudald-start` runs the
//! command, and `cudald-for` takes a compiler that the interposer has caught.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

use crate::args::{Dialect, Invocation};
use crate::call::START_NAME;
use crate::config::Settings;
use crate::diagnostic;
use crate::error::{Error, Result};
use crate::exec::Command;
use crate::host::is_cache;
use crate::inspect::purpose::Purpose;
use crate::paths::{from_variable, same_file};
use crate::text::{file_name, joined};
use crate::whole_build::missing::{compilers, folders};
use crate::whole_build::{self, View};

/// A shell exits with these statuses when it cannot start a command.
const NOT_FOUND: u8 = 127;
const CANNOT_RUN: u8 = 126;

/// Starts cudald again with the build's environment, so that the interposer also sees the start of
/// the command itself.
pub fn run(settings: &Settings, mut words: Vec<OsString>) -> Result<()> {
    let view = &match View::open(settings) {
        Err(error @ Error::Io { .. }) => {
            diagnostic::warning(format!(
                "{error}\n  the build runs without cudald\n  help: set XDG_DATA_HOME to a folder \
                 that you can write to"
            ));
            return start(words);
        }
        opened => opened?,
    };
    let mut command = Command::new(view.shim("cudald"));
    // make goes through the shim, even if it is named `gmake` or by a path.
    if matches!(file_name(Path::new(&words[0])), b"make" | b"gmake") && words[0] != "make" {
        let mut make = std::mem::replace(&mut words[0], view.shim("make").into());
        // Sub-makes look for the program from other folders.
        if make.as_encoded_bytes().contains(&b'/') {
            make = std::path::absolute(&make).map_or(make, Into::into);
        }
        command.env(crate::variables::MAKE_PROGRAM, make);
    }
    whole_build::meson::add_machine_file(view, &mut words)?;
    // bear starts its command in a way that the interposer does not see.
    if file_name(Path::new(&words[0])) == b"bear"
        && let Some(at) = words.iter().position(|word| word == "--")
    {
        words.splice(at + 1..at + 1, [view.shim("cudald").into(), "run".into()]);
    }
    let mut path = view.path_prefix();
    if let Some(folder) = whole_build::assumed_gpu::folder_for_path(&view.root, settings)? {
        path.push(joined(":", folder));
    }
    let rest = from_variable("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    command
        .args(words)
        .env("PATH", joined(path, joined(":", rest)));
    let for_python = whole_build::python::startup(settings, view)?;
    for (name, value) in view.variables.iter().chain(&for_python) {
        command.env(name, value);
    }
    whole_build::intercept(&mut command, &view.root, settings, &[], &[]);
    Err(command.exec_as(START_NAME.as_ref()))
}

pub fn start(words: Vec<OsString>) -> Result<()> {
    let (program, args) = words.split_first().ok_or(Error::Exit(2))?;
    let mut command = Command::new(program);
    command.args(args);
    whole_build::run_and_summarize(command, program).map_err(|error| {
        let Error::Io { source, .. } = &error else {
            return error;
        };
        diagnostic::error(format!(
            "{error}\n  help: install the program, or give the path of a file that can be executed"
        ));
        Error::Exit(match source.kind() {
            ErrorKind::NotFound => NOT_FOUND,
            _ => CANNOT_RUN,
        })
    })
}

/// Takes `[CACHE] COMPILER ARGUMENTS`, as the interposer has caught them. If the compiler is
/// missing, it is replaced with one that this machine has.
pub fn with_present_compiler(mut words: Vec<OsString>) -> Result<Vec<OsString>> {
    let at = words
        .iter()
        .take_while(|word| is_cache(Path::new(word)))
        .count();
    let named = Path::new(words.get(at).ok_or(Error::Exit(2))?);
    if named.is_absolute() && named.exists() || which::which(named).is_ok() {
        return Ok(words);
    }
    let settings = Settings::load(&[])?;
    let is_nvcc = named.ends_with("nvcc");
    let dialect = if is_nvcc { Dialect::Nvcc } else { Dialect::Gcc };
    let line = Invocation::parse(words[at + 1..].to_vec(), dialect)?;
    let is_query = Purpose::of(&line) == Purpose::Query;
    // A build that hides the answer only wants to know whether the compiler is installed.
    let is_looking = is_query && same_file("/proc/self/fd/2".as_ref(), "/dev/null".as_ref());
    let stays_missing = if is_nvcc {
        !settings.make_variables.is_on()
    } else {
        is_looking
    };
    if stays_missing {
        diagnostic::error(Command::new(named).exec());
        return Err(Error::Exit(NOT_FOUND));
    }
    let is_probe = line.is_probe(&std::env::current_dir().unwrap_or_default());
    let (compiler, note) = if is_nvcc {
        (
            whole_build::nvcc(),
            folders::note_for(folders::missing_part_of(named)),
        )
    } else {
        let replacement = compilers::replacement(named, &settings).map_err(|finding| {
            if is_probe {
                diagnostic::keep_for_summary(&finding.in_short());
            } else {
                diagnostic::print_findings(&[finding]);
            }
            Error::Exit(NOT_FOUND)
        })?;
        (replacement.compiler.into(), replacement.note)
    };
    // The answer to a query is often read together with the messages.
    if !(is_query || is_probe || is_nvcc && whole_build::lacks_a_toolkit()) {
        diagnostic::Note::from(&note).print_once();
    }
    words[at] = compiler.into();
    Ok(words)
}
