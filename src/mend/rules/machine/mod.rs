//! These mends supply what a project expects of the machine on which it was written.

pub mod angle_includes;
pub mod empty_architecture;
pub mod mpi;
pub mod msvc_options;
pub mod no_pie;
pub mod output_folder;
pub mod stray_options;
pub mod variant_folder;
pub mod versioned_folder;
pub mod windows_includes;
pub mod x86_options;
