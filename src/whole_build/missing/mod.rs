//! Replaces the toolkit folders and compilers that a build names and that this machine lacks.

pub mod compilers;
pub mod folders;

pub mod line;
