//! Holds what cudald may do to one line.

use std::sync::OnceLock;

use crate::args::Invocation;
use crate::config::{Settings, Verify};
use crate::inspect::project::Project;
use crate::inspect::purpose::Purpose;

#[derive(Default)]
pub struct Policy {
    pub settings: Settings,
    /// The line is a feature test of autoconf, CMake or Meson, which cudald knows by its file names.
    /// Such a line gets CUDA's own repairs and no others, and no message.
    pub is_probe: bool,
    /// The line comes from `cudald run`, or from a build folder that it has set up.
    pub is_in_a_build: bool,
    /// cudald is called by its own name. It may then be the build's `CXX`, so it must link the C++
    /// runtime for C++ code.
    pub serves_as_cxx: bool,
    pub project: Project,
    /// Filled by `purpose`, since finding it out can mean reading /proc.
    pub known_purpose: OnceLock<Purpose>,
}

impl Policy {
    pub fn purpose(&self, line: &Invocation) -> Purpose {
        *self.known_purpose.get_or_init(|| Purpose::of(line))
    }

    pub fn verifies(&self) -> bool {
        !self.is_probe && !self.settings.dry_run && self.settings.verify != Verify::Off
    }
}
