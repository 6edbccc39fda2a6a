//! Facts about a line's files: what a link will do with its inputs, worked out from their symbol
//! tables before it runs, and what a compile has shown.

pub mod choices;
pub mod cmake_install;
pub mod compiled;
mod inputs;
pub mod lanes;
pub mod lexer;
pub mod messages;
pub mod missing_libraries;
mod modules;
pub mod openmp;
pub mod packaging;
pub mod project;
pub mod purpose;
mod resolve;
pub mod rpath;
pub mod tentative;
#[cfg(test)]
mod tests;

pub use inputs::{Content, Finder, Input, Inputs};
pub use modules::{
    Location, Selected, are_self_contained, select_modules, unused_wrappers, wrapper_of,
};
pub use resolve::{Referrer, Resolution, UnusedLibraries, Used};
