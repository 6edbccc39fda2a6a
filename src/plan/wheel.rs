//! Works out what a link for a Python wheel needs beyond its run paths.

use std::path::PathBuf;

use super::job::Job;
use crate::inspect::packaging::{Cause, Packaging};
use crate::text::list;

/// Keeps LD_RUN_PATH out of the output, and says why the link differs. `run_path` holds the folders
/// that cudald has added to the line.
pub fn finish(packaging: &Packaging, run_path: &[PathBuf], job: &mut Job) {
    // The linker uses LD_RUN_PATH on a line that has no `-rpath`.
    if run_path.is_empty() {
        job.command.environment.push(("LD_RUN_PATH", None));
    }
    let why = match packaging.cause {
        Cause::Setting => "linking for a wheel",
        Cause::TemporaryEnvironment => {
            "linking for a wheel, since the build's environment is temporary"
        }
    };
    if !packaging.requirements.is_empty() {
        let requirements = list(&packaging.requirements);
        job.add_note(format!("{why}: the package must depend on {requirements}"));
    }
    if !packaging.without_rpath.is_empty() {
        job.add_note(format!(
            "{why}: no run path leads to {}, which no Python package holds; `auditwheel repair` \
             copies such libraries into the wheel, from the folders on LD_LIBRARY_PATH",
            list(&packaging.without_rpath)
        ));
    }
}
