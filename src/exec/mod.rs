//! Runs commands: alone or in parallel, with signals passed on and nothing left behind.

mod command;
pub mod jobs;
mod output;
mod process;
mod progress;
mod scratch;
pub mod signals;
mod supervise;

pub use command::{Command, Overflow};
pub use output::OutputGuard;
pub use process::Outcome;
pub use scratch::{Scratch, is_safe_for_nvcc};

/// Set for the compilers that cudald starts, so that a cudald which they reach in turn steps aside.
pub const DEPTH_VARIABLE: &str = "CUDALD_DEPTH";

/// The names of the processes that led to this one, nearest first.
pub fn ancestors() -> impl Iterator<Item = String> {
    let mut id = std::os::unix::process::parent_id().to_string();
    std::iter::from_fn(move || {
        let stat = std::fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        id = rest.split_whitespace().nth(1)?.to_owned();
        Some(name.to_owned())
    })
}
