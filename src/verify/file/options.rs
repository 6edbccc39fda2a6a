//! What a file is checked against.

use std::path::Path;

use crate::python::Requirements;
use crate::toolkit::Toolkit;
use crate::toolkit::libraries::Libraries;
use crate::verify::gpu::Machine;
use crate::verify::process::Opener;

pub struct Options<'a> {
    pub opener: Opener<'a>,
    /// The requirements of the wheel that the file comes from, if any.
    pub wheel_requires: Option<&'a Requirements>,
    pub sysroot: Option<&'a Path>,
    /// Returns the GPUs. It is called only if there is device code, because finding them takes
    /// time.
    pub machines: &'a dyn Fn() -> &'a [Machine],
    pub toolkit: Option<&'a Toolkit>,
    pub libraries: &'a Libraries<'a>,
    /// The reader may have built the file, and can then use advice about its link.
    pub may_be_builder: bool,
}
