//! `cudald run --report FILE`: the build, and then the list of the places that needed a mend.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use crate::diagnostic::report;
use crate::error::{Error, IoContext, Result};
use crate::exec::Command;
use crate::paths::{folder_of, from_variable};
use crate::variables;

/// Whether this process is the build that `run` has started.
pub fn is_collected() -> bool {
    from_variable(variables::PLACES).is_some()
}

/// Runs cudald's own command line again, with a file that collects the places. The report is written
/// even if the build fails, since it tells how far the build got.
pub fn run(file: &Path) -> Result<()> {
    // A report that cannot be written should stop the build before it starts.
    drop(tempfile::tempfile_in(folder_of(file)).cannot("write", file)?);
    let collected = tempfile::NamedTempFile::new().cannot("create", "a temporary file")?;
    let mut build = Command::new(std::env::current_exe().cannot("find", "cudald")?);
    build
        .args(std::env::args_os().skip(1))
        .env(variables::PLACES, collected.path());
    let status = build.supervise("cudald".as_ref())?;
    report::write(collected.path(), file)?;
    match (status.code(), status.signal()) {
        (_, Some(signal)) => Err(Error::Signal(signal)),
        (Some(code @ 1..), _) => Err(Error::Exit(code as u8)),
        _ => Ok(()),
    }
}
