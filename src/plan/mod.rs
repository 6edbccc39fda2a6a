//! Pure functions that plan jobs, each with its reasons. They take a line, the settings, facts, and
//! what earlier attempts have shown. Nothing here reads the environment, starts a process, or reads
//! or writes a file.

pub mod additions;
pub mod architectures;
pub mod compile;
pub mod dependencies;
pub mod device_link;
pub mod edit;
pub mod host_compile;
pub mod job;
pub mod library_order;
pub mod link;
mod newer_architectures;
pub mod nvcc;
pub mod nvcc_options;
pub mod overlap;
mod policy;
pub mod prefix_maps;
pub mod retired_libraries;
pub mod route;
pub mod rpath;
pub mod targets;
#[cfg(test)]
mod tests;
pub mod users_gpu;

pub use policy::Policy;
mod wheel;
