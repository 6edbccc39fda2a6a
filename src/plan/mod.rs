//! From a line and the facts about its inputs to commands, each with its reasons. Nothing here runs
//! or writes anything.

pub mod architectures;
pub mod edit;
pub mod host_compile;
pub mod nvcc_options;
pub mod order;
pub mod run_path;
pub mod runtime;
#[cfg(test)]
mod tests;
