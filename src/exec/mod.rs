//! Runs commands: alone or in parallel, with signals passed on and nothing left behind.

mod command;
mod family;
pub mod jobs;
mod leftovers;
mod process;
mod progress;
mod scratch;
pub mod signals;
mod supervise;
mod transcript;

use std::path::Path;

pub use command::{Command, Overflow};
pub use family::{Process, ancestors, build_tool, outer_folder};
pub use leftovers::Guard;
pub use process::Outcome;
pub use scratch::Scratch;
pub use transcript::Transcript;

/// Removes `folder` and all that it holds when the guard is dropped, or a signal ends cudald.
pub fn guard_folder(folder: &Path) -> Guard {
    signals::watch();
    Guard::for_folder(folder)
}

/// Removes `output` unless the guard is kept, if a step has touched it by then.
pub fn guard_output(output: &Path) -> Guard {
    signals::watch();
    Guard::for_output(output)
}
