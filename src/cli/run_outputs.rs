//! `cudald run --report FILE` and `--compile-commands`: the build, and then the files that describe it.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use crate::diagnostic::report;
use crate::error::{Error, IoContext, Result};
use crate::exec::Command;
use crate::paths::{folder_of, from_variable, resolved};
use crate::variables;
use crate::whole_build::compile_commands;

/// A file that `run` writes when the build ends.
pub struct Output<'a> {
    file: &'a Path,
    /// This variable tells the build's compiles where to append their part.
    variable: &'static str,
    /// This function makes the file, its second argument, from the collected parts.
    write: fn(&Path, &Path) -> Result<()>,
}

/// Returns the files that are asked for, apart from those that an outer `run` already collects.
pub fn wanted(report: Option<&Path>, has_compile_commands: bool) -> Result<Vec<Output<'_>>> {
    let mut outputs = Vec::from_iter(report.map(|file| Output {
        file,
        variable: variables::PLACES,
        write: report::write,
    }));
    if has_compile_commands {
        let file = Path::new(compile_commands::FILE_NAME);
        compile_commands::read(file)?;
        outputs.push(Output {
            file,
            variable: variables::COMPILE_COMMANDS,
            write: compile_commands::update,
        });
    }
    outputs.retain(|it| from_variable(it.variable).is_none());
    Ok(outputs)
}

/// Runs cudald's own command line again, with a file that collects each output. The outputs are written
/// even if the build fails, since they tell how far the build got.
pub fn run(outputs: &[Output]) -> Result<()> {
    let mut build = Command::new(std::env::current_exe().cannot("find", "cudald")?);
    build.args(std::env::args_os().skip(1));
    let mut collected = Vec::new();
    for Output { file, variable, .. } in outputs {
        // A file that cannot be written should stop the build before it starts.
        drop(tempfile::tempfile_in(folder_of(&resolved(file))).cannot("write", file)?);
        let parts = tempfile::NamedTempFile::new().cannot("create", "a temporary file")?;
        build.env(variable, parts.path());
        collected.push(parts);
    }
    let status = build.supervise("cudald".as_ref())?;
    for (output, parts) in outputs.iter().zip(&collected) {
        (output.write)(parts.path(), output.file)?;
    }
    match (status.code(), status.signal()) {
        (_, Some(signal)) => Err(Error::Signal(signal)),
        (Some(code @ 1..), _) => Err(Error::Exit(code as u8)),
        _ => Ok(()),
    }
}
