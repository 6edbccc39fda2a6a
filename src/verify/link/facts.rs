//! What is known about a link when its checks run.

use std::path::{Path, PathBuf};

use crate::args::linker::LinkLine;
use crate::inspect::rpath::Needed;
use crate::inspect::{Finder, Resolution};
use crate::loader::Loader;
use crate::paths::same_file;
use crate::toolkit::Toolkit;

pub struct Facts<'a> {
    pub link: &'a LinkLine,
    /// The requests for `-l` that the linker got, and that nothing satisfies.
    pub not_found: &'a [usize],
    pub resolution: &'a Resolution,
    /// The libraries that the output is expected to name.
    pub needed: &'a [Needed],
    /// The folders that cudald has put on the run path.
    pub added_run_path: &'a [PathBuf],
    pub finder: &'a Finder,
    pub loader: &'a Loader<'static>,
    pub output: &'a Path,
    pub is_cuda: bool,
    pub leaves_device_link: bool,
    /// The output is not meant to find its libraries where it lies: run paths are off, or lead to
    /// where a wheel is installed.
    pub omits_run_paths: bool,
    /// The line has clang link its own device code.
    pub links_clangs_code: bool,
    pub toolkit: Option<&'a Toolkit>,
}

impl Facts<'_> {
    pub(super) fn is_system_folder(&self, folder: &Path) -> bool {
        let mut systems = self.loader.system.default_folders().iter();
        systems.any(|system| same_file(system, folder))
    }
}
