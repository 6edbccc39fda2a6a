//! The checks. Each works from symbol tables and the loader's model, so it holds for any linker in
//! any locale. `link`, `compile` and `file` put them together for a link, a compile and `cudald
//! check`.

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
