//! Installs the runtime libraries of an old release. Each gets its folder whole or not at all.

use std::fs;

use super::{Staging, announce, conda};
use crate::error::{Error, IoContext, Result};
use crate::paths::{entries, folder_of};
use crate::toolkit::runtimes::Runtime;

pub fn install(runtime: Runtime) -> Result<()> {
    if runtime.library_dir().is_some() {
        return Ok(());
    }
    let place = runtime.place()?;
    let staging = Staging::in_folder(folder_of(&place))?;
    // Another process may have installed it while this one waited for the lock.
    if runtime.library_dir().is_some() {
        return Ok(());
    }
    announce(&runtime.to_string());
    let package = match runtime {
        Runtime::Cuda(version) => format!("cudatoolkit={version}"),
        Runtime::Cudnn7 => "cudnn=7".into(),
    };
    let prefix = staging.path().join("packages");
    let is_fetched = conda::install_alone(&package, &prefix)?;
    if !is_fetched || !prefix.join("lib").join(runtime.main_library()).is_file() {
        return Err(Error::Message(format!(
            "conda-forge does not have {runtime} for this machine, and nothing was installed"
        )));
    }
    // Without conda's records and the headers, nothing takes the folder for a toolkit.
    for entry in entries(&prefix) {
        if entry.is_dir() && !entry.ends_with("lib") {
            fs::remove_dir_all(&entry).cannot("remove", &entry)?;
        }
    }
    staging.publish(&prefix, &place)
}
