//! A test is a few shell lines in a fresh folder, and assertions about what they print.

mod project;
mod python;
mod run;
mod tools;

pub use project::Project;
pub use run::Run;
pub use tools::{
    Toolkit, has, has_header, has_system_header, is_present, newer_gcc, system_lacks, tools_folder,
};

/// Runs `test` once for each toolkit, in a project of its own.
pub fn with_each_toolkit(test: impl Fn(&Project)) {
    Toolkit::all()
        .into_iter()
        .for_each(|toolkit| test(&Project::new(Some(toolkit))));
}
