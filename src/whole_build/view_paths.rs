//! Warns of files that a build has made and that name the view. Such files break when the view is
//! deleted or moves.

use std::path::Path;

use bstr::ByteSlice;

use crate::config::{Settings, Verify};
use crate::diagnostic::Kind;
use crate::diagnostic::build_log::{Record, Topic};
use crate::text::{list, shown};

/// Adds a warning to `records` if a symlink or a package file that the build has made names the
/// view.
pub fn warn(records: &mut Vec<Record>) {
    let Some(view) = super::current_view() else {
        return;
    };
    let names_view = |file: &&str| match std::fs::read_link(file) {
        Ok(target) => target.starts_with(&view),
        Err(_) => {
            let text = Path::new(file).is_file().then(|| std::fs::read(file).ok());
            text.flatten()
                .unwrap_or_default()
                .contains_str(view.as_os_str().as_encoded_bytes())
        }
    };
    let made = records.iter().filter(|it| it.topic == Topic::MadeFile);
    let files = std::collections::BTreeSet::from_iter(made.map(|it| it.text.as_str()));
    let files = list(files.into_iter().filter(names_view).map(shown));
    let is_wanted = |it: Settings| it.verify != Verify::Off && !it.allow.contains(&Kind::ViewPath);
    if files.is_empty() || !Settings::load(&[]).is_ok_and(is_wanted) {
        return;
    }
    let (name, view) = (Kind::ViewPath.name(), shown(&view));
    let text = format!(
        "warning[{name}]: the path of cudald's view, {view}, is recorded in {files}\n  help: for \
         other users and machines, put a toolkit's own folder in its place; here, `cudald env` makes \
         the view again if it is deleted"
    );
    records.push(Record::new(Topic::Warning, &text));
}
