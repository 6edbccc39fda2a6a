//! Installs the parts that belong to no toolkit. A part's folder appears only once it is complete.

use std::fs;

use super::fetch::Pip;
use super::{Staging, announce};
use crate::diagnostic::note;
use crate::error::{Error, IoContext, Result};
use crate::paths::folder_of;
use crate::toolkit::old_thrust::OldThrust;
use crate::toolkit::standalone::Standalone;

pub fn install(part: &Standalone) -> Result<()> {
    fetch(part, false)
}

/// Installs the older releases of Thrust. Nobody asked for them by name, so a failure is only a note.
pub fn install_default() -> Result<()> {
    for (done, release) in OldThrust::ALL.into_iter().enumerate() {
        match fetch(release.part(), true) {
            Err(error @ (Error::Message(_) | Error::Io { .. })) => {
                let left = OldThrust::ALL[done..].iter().map(|it| it.part().name);
                note(format!(
                    "{}, which only old sources need, could not be fetched: {}\n  \
                     help: `cudald toolkit install {}` tries again",
                    release.part().title,
                    error.to_string().lines().next().unwrap_or_default(),
                    Vec::from_iter(left).join(" ")
                ));
                return Ok(());
            }
            other => other?,
        }
    }
    Ok(())
}

fn fetch(part: &Standalone, is_quiet: bool) -> Result<()> {
    if part.root().is_some() {
        return Ok(());
    }
    let place = part.place()?;
    let staging = Staging::in_folder(folder_of(&place))?;
    // Another install may have held the lock.
    if part.root().is_some() {
        return Ok(());
    }
    announce(part.title);
    let work = staging.path();
    let packages = Pip { work, is_quiet }.install(part.wheels)?;
    let staged = work.join("part");
    for folder in part.folders {
        let from = packages.join("nvidia").join(folder.in_wheel);
        if !from.join(folder.file).is_file() {
            return Err(Error::Message(format!(
                "the packages do not hold all of {}",
                part.title
            )));
        }
        let to = staged.join(folder.installed);
        fs::create_dir_all(folder_of(&to))
            .and_then(|()| fs::rename(&from, &to))
            .cannot("create", &to)?;
    }
    staging.publish(&staged, &place)
}
