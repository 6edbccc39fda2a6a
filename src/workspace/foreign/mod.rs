//! What a build names from the machine that it was written on: toolkit folders and compilers.

pub mod compilers;
pub mod folders;
#[allow(dead_code)]
pub mod line;
