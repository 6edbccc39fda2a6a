//! The repair that supplies the headers of NVIDIA's sample kits, and NVTX's under their old names.

use std::ffi::OsStr;

use crate::inspect::compiled::Compiled;
use crate::legacy::mend::Mend;
use crate::legacy::project::Project;
use crate::legacy::retired_libraries::Origin;
use crate::legacy::samples::{self, Header};
use crate::plan::compile::Recipe;

/// The job gives the note, together with the other mends.
pub fn supply(compiled: &Compiled, recipe: &mut Recipe) -> Option<String> {
    let missed = compiled.missed_header()?;
    let project = Project::of(compiled.line, compiled.source);
    let mut headers = samples::wanted(&missed, &project);
    headers.retain(|header| may_have(header, compiled, &project));
    if headers.iter().all(|header| header.name != missed) {
        return None;
    }
    for folder in samples::folders_with_own(&project) {
        recipe.add(&[OsStr::new("-idirafter"), folder.as_os_str()]);
    }
    recipe.mends.extend(headers.into_iter().map(Mend::Header));
    None
}

fn may_have(header: &Header, compiled: &Compiled, project: &Project) -> bool {
    match header.origin {
        // Without NVTX, a finding says how to install it.
        Origin::Toolkit => {
            let mut folders = compiled.toolkit.iter().flat_map(|it| &it.include_dirs);
            folders.any(|folder| folder.join("nvtx3").join(header.name).is_file())
        }
        // Makefiles probe with a source on standard input.
        Origin::SampleKit => {
            !compiled.is_probe
                && !project.files.is_empty()
                && samples::may_use_a_kit(project, compiled.source.language)
        }
    }
}
