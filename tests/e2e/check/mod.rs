//! `cudald check` and `cudald doctor`.

mod doctor;
mod gpu;
mod memory;
mod packages;
mod plugins;
mod report;
mod torch;

pub use doctor::DRIVER;

use serde_json::Value;

use crate::support::Project;

/// The `--json` report on one file.
#[track_caller]
pub fn report(project: &Project, arguments: &str) -> Value {
    let run = project.try_sh(&format!("cudald check --json {arguments}"));
    serde_json::from_str::<Value>(&run.is_silent().stdout).unwrap()["files"][0].take()
}
