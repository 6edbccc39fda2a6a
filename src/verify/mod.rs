//! The checks, which return findings. They work from symbol tables and from the model of the
//! loader, so they hold for any linker in any locale. `link`, `compile`, `file` and `observed`
//! combine them for a link, a compile, `cudald check` and `cudald why`.

mod advice;
mod choices;
pub mod compile;
mod cuda_symbols;
pub mod device_link;
mod device_link_objects;
pub mod driver;
mod duplicates;
pub mod environment;
mod extension;
pub mod failed_build;
pub mod failed_command;
pub mod file;
pub mod fix;
mod forgotten_inputs;
pub mod gpu;
pub mod link;
mod loaded;
mod loading;
mod mangling;
mod missing;
mod objects;
pub mod observed;
mod openmp;
pub mod parts;
pub mod process;
mod removed;
mod similar_symbols;
#[cfg(test)]
mod tests;
mod thrust;
pub mod toolkit;
mod undefined_symbols;
pub mod unmended;
mod versions;
mod versions_of_headers;
