//! NVIDIA's older releases of Thrust and CUB, for the projects that were written for them.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::standalone::{Standalone, THRUST1, THRUST2_7, THRUST2_8};
use crate::gpu_arch::Version;

/// The releases in the order of their age, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum OldThrust {
    V1,
    /// The last release that believes the `result_type` of a functor's base class.
    V2_7,
    V2_8,
}

impl OldThrust {
    pub const ALL: [OldThrust; 3] = [OldThrust::V1, OldThrust::V2_7, OldThrust::V2_8];

    pub fn part(self) -> &'static Standalone {
        match self {
            OldThrust::V1 => &THRUST1,
            OldThrust::V2_7 => &THRUST2_7,
            OldThrust::V2_8 => &THRUST2_8,
        }
    }

    /// Whether this toolkit's own release is a later one.
    pub fn is_older_than(self, toolkit: Version) -> bool {
        let first_with_a_later_one = match self {
            OldThrust::V1 => (12, 0),
            OldThrust::V2_7 => (12, 9),
            OldThrust::V2_8 => (13, 0),
        };
        (toolkit.major, toolkit.minor) >= first_with_a_later_one
    }

    /// The include folder, if the release is installed.
    pub fn folder(self) -> Option<PathBuf> {
        Some(self.part().root()?.join("include"))
    }

    pub fn has_header(self, header: &str) -> bool {
        self.folder()
            .is_some_and(|folder| folder.join(header).is_file())
    }

    pub fn install_command(self) -> String {
        format!("cudald toolkit install {}", self.part().name)
    }
}

/// The release as the setting `thrust` takes it.
impl fmt::Display for OldThrust {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.part().name.trim_start_matches("thrust"))
    }
}
