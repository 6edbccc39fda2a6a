//! `cudald bundle`: copies programs and libraries, with the libraries that they need, into a folder
//! that works wherever it is put. docs/shipping.md describes the result.

mod contents;
mod folder;
mod requirements;
mod system_libraries;

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::binary::{self, MappedFiles, edit};
use crate::config::Settings;
use crate::diagnostic::{self, Finding};
use crate::error::{Error, IoContext, Result};
use crate::exec::signals;
use crate::text::{file_name, os, shown};
use crate::toolkit::libraries::Libraries;
use crate::toolkit::{Toolkit, discover};
use crate::verify::file;
use crate::verify::process::Opener;
use contents::{Contents, Member};
use folder::Folder;
use requirements::Requirements;

/// Writes the bundle, and returns a description of it for the user.
pub fn make(files: &[PathBuf], output: &Path, settings: &Settings) -> Result<String> {
    let toolkit = discover::choose(settings).ok().map(|found| found.toolkit);
    let libraries = Libraries::new(settings, &[]);
    let contents = Contents::gather(files, &libraries)?;
    let folder = Folder::open(output)?;
    for member in &contents.members {
        signals::check()?;
        write(member, &folder.staging())?;
    }
    folder.stage_earlier_files()?;

    let is_given_library = |path: &PathBuf| {
        let mut given = contents.members.iter().filter(|member| member.is_given);
        given.any(|member| path.ends_with(member.place()))
    };
    let staged = folder.staged_files();
    let is_program = |path: &PathBuf| binary::open_linked(path).is_some_and(|it| it.is_program);
    let entry_points = staged
        .iter()
        .filter(|it| is_program(it) || is_given_library(it));
    let mut findings = Vec::new();
    for path in entry_points {
        findings.extend(verify(path, &folder, toolkit.as_ref(), &libraries)?);
    }
    findings.retain(|finding| !settings.allow.contains(&finding.kind));
    diagnostic::print_findings(&findings);
    if findings.iter().any(Finding::is_error) {
        return Err(Error::message(
            "the bundle would not load, so nothing was written",
        ));
    }

    let requirements = Requirements::of(&staged, &MappedFiles::default())?;
    signals::check()?;
    folder.publish()?;
    Ok(format!("{}: {requirements}", shown(output)))
}

/// Writes one file of the bundle under `top`, with a symlink for each of its other names.
fn write(member: &Member, top: &Path) -> Result<()> {
    let path = top.join(member.place());
    let copy = || {
        let original = binary::load(&member.source)?;
        let mut copy = File::create_new(&path)?;
        match member.new_needs() {
            Some(needs) => edit::write_with_needs(original, &needs, &mut copy)?,
            None => copy.write_all(original)?,
        }
        // The bundle is for other users, whatever the original's permissions were.
        copy.set_permissions(Permissions::from_mode(0o755))?;
        let mut aliases = member.names[1..].iter();
        aliases.try_for_each(|name| symlink(os(member.names[0]), path.with_file_name(os(name))))
    };
    fs::create_dir_all(crate::paths::folder_of(&path))
        .and_then(|()| copy())
        .cannot("bundle", &member.source)
}

/// Checks a staged file as `cudald check` would, and makes sure that it loads no library from this
/// machine that the other machine may lack.
fn verify(
    path: &Path,
    folder: &Folder,
    toolkit: Option<&Toolkit>,
    libraries: &Libraries,
) -> Result<Vec<Finding>> {
    let options = file::Options {
        opener: Opener::default(),
        wheel_requires: None,
        sysroot: None,
        machines: &|| &[],
        toolkit,
        libraries,
        may_be_builder: true,
    };
    let mut report = file::check(path, &options)?;
    let staging = shown(folder.staging());
    for dependency in report.dependencies.iter().flatten() {
        let name = file_name(Path::new(&dependency.name));
        if let Some(found) = &dependency.path
            && dependency.needed_by.starts_with(&staging)
            && !found.starts_with(&staging)
            && system_libraries::provider(name).is_none()
        {
            return Err(Error::Message(format!(
                "the bundle would still load {found}, so nothing was written"
            )));
        }
    }
    for finding in &mut report.findings {
        let texts = [&mut finding.message, &mut finding.help].into_iter();
        for text in texts.chain(&mut finding.evidence) {
            *text = text.replace(&staging, &shown(folder.path));
        }
    }
    Ok(report.findings)
}
