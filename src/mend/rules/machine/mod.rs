//! What a project expects of the machine on which it was written.

pub mod windows_includes;
