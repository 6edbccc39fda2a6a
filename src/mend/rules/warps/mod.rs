//! GPU architectures, and the warp scheduling from before Volta.

pub mod architecture;
pub mod lockstep;
pub mod sync_forms;
pub mod volatile_sums;

// The mends share these files.
mod calls;
mod gpus;
mod newer_features;
