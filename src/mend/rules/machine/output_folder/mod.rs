//! Output folders that a checkout lacks, because git keeps no empty folders.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::inspect::project;
use crate::mend::gate::Request;
use crate::mend::*;
use crate::paths::{folder_of, resolved};

pub struct OutputFolder;

about!(
    OutputFolder,
    About {
        name: "output-folder",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "A compile or a link under `cudald run` fails because the folder of its output does \
            not exist. git keeps no empty folders, so a checkout often lacks them. cudald makes \
            the folder if it lies inside the project, and runs the step again.",
        example: "gcc -c a.c -o obj/a.o",
        port: "let the Makefile make the folder",
    }
);

/// The folder that cudald may make if a step fails for want of it.
pub fn missing(setup: Setup) -> Option<PathBuf> {
    let output = setup
        .policy
        .is_in_a_build
        .then(|| setup.line.output_or("a.out"))?;
    let folder = folder_of(&output);
    if folder.exists() || output.as_os_str().as_bytes().ends_with(b"/") {
        return None;
    }
    let here = Path::new(".");
    let existing = folder.ancestors().find(|it| it.exists()).unwrap_or(here);
    let mut tops = resolved(here)
        .ancestors()
        .find(|it| it.join(".git").exists())
        .map(PathBuf::from)
        .into_iter()
        .chain(project::root(here));
    let is_inside = tops.any(|top| resolved(existing).starts_with(top))
        || resolved(existing).starts_with(resolved(here));
    (is_inside && Request::of_line(setup).decide(&OutputFolder).is_ok()).then(|| folder.into())
}
