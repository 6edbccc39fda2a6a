//! GPU architectures, and the warp scheduling from before Volta.

pub mod architecture;
pub mod lockstep;
pub mod sync_forms;

// The three mends share these files.
mod calls;
mod gpus;
mod newer_features;
