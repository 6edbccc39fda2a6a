//! Holds the inputs of the checks of loading, and the phrases that their findings share.

use std::path::Path;

use crate::loader::{Graph, Loader, Via};
use crate::paths::{folder_of, resolved};
use crate::text::{joined, pasteable};
use crate::toolkit::Toolkit;
use crate::toolkit::libraries::Libraries;

pub struct Check<'a, 'f> {
    pub loader: &'a Loader<'f>,
    /// The libraries that the file was linked against, by the names that it needs them under.
    pub linked_against: &'a [(&'a [u8], &'a Path)],
    pub toolkit: Option<&'a Toolkit>,
    /// The other libraries of this machine. They are searched for a file that is already built,
    /// and not after a link.
    pub libraries: Option<&'a Libraries<'a>>,
}

impl Check<'_, '_> {
    /// Whether the symbols of the system's and the toolkit's libraries are bound too. A link saves
    /// that time.
    pub(super) fn is_thorough(&self) -> bool {
        self.libraries.is_some()
    }

    pub(super) fn at_link_time(&self, name: &[u8]) -> Option<&Path> {
        let mut libraries = self.linked_against.iter();
        libraries.find_map(|&(known, path)| (known == name).then_some(path))
    }

    /// Whether the file is the system's or the toolkit's, which no help may ask to remove.
    pub(super) fn is_installed(&self, path: &Path) -> bool {
        let folder = resolved(folder_of(path));
        let system = self.loader.system.default_folders();
        let toolkit = self.toolkit.map(|toolkit| &toolkit.root);
        (system.iter().chain(toolkit)).any(|top| folder.starts_with(resolved(top)))
    }
}

pub fn how(graph: &Graph, via: Via) -> String {
    match via {
        Via::Rpath(owner) | Via::Runpath(owner) => {
            format!("{} of {}", via.name(), graph.label(owner))
        }
        _ => via.name().to_owned(),
    }
}

pub fn rpath_option(folder: &Path) -> String {
    pasteable(joined("-Wl,-rpath,", resolved(folder)))
}
