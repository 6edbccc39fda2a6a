//! A project's own old CUB in a source that uses the toolkit's Thrust, which is built on the
//! toolkit's CUB. That takes the copy's place.

use std::path::Path;

use super::own_cub::{OwnCub, is_in_a_copy, meets_thrust};
use crate::mend::editor::Editor;
use crate::mend::supplied::File;
use crate::mend::*;
use crate::paths;

pub struct ToolkitsCub;

/// A header for each of the toolkit's goes first on the path.
const FIRST_ON_THE_PATH: &str = "path";
/// No option redirects `#include "../cub/cub.cuh"`, so the copy's text is taken out afterwards.
const TAKEN_OUT: &str = "text";

/// gcc ignores a `-I` that names a system folder, and the toolkit's holds more than CUB.
fn leading_to(folder: &Path, name: &str) -> Vec<File> {
    let each = |path: &Path| {
        let name = format!("{name}/{}", path.file_name()?.to_str()?);
        let text = format!(
            "#pragma GCC system_header\n#include \"{}\"\n",
            path.to_str()?
        );
        Some(match path.is_dir() {
            true => leading_to(path, &name),
            false => vec![(name, text.into())],
        })
    };
    let entries = paths::entries(folder);
    entries.iter().filter_map(|it| each(it)).flatten().collect()
}

impl SourceMend for ToolkitsCub {
    fn name(&self) -> &'static str {
        "toolkits_cub"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let subject = match case.tried.has(self) {
            true => TAKEN_OUT,
            false => FIRST_ON_THE_PATH,
        };
        Found::from_iter((!case.mends.has(&OwnCub) && meets_thrust(case)).then(|| subject.into()))
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix) {
        if let Some(folder) = setup.toolkit.and_then(|it| it.header("cub")) {
            fix.put_first(self.name(), leading_to(&folder, "cub"));
        }
        if subjects.contains(TAKEN_OUT) {
            fix.add(["-include", "cub/cub.cuh"]);
            fix.edit(self, subjects);
        }
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        for bytes in editor.text.stretches_of(is_in_a_copy) {
            editor.remove_lines(bytes);
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["the project's own CUB (the toolkit's takes its place)".into()]
    }
}
