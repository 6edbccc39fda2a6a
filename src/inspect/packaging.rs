//! Works out where the libraries of a Python wheel's module will lie once pip has installed all
//! packages.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::rpath::{Library, Lookup, Needed, RpathFolder};
use crate::config::Settings;
use crate::paths::{folder_of, resolved};
use crate::python::nvidia::Wheel;
use crate::python::{is_temporary, site_of};
use crate::text::{file_name, os, shown};
use crate::toolkit::{Toolkit, names};

/// A module usually lies one folder deep in its wheel, as in `package/module.so`.
const USUAL_DEPTH: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Setting,
    /// No run path may lead to a folder that is deleted after the build.
    TemporaryEnvironment,
}

#[derive(Clone, Debug)]
pub struct Packaging {
    pub cause: Cause,
    output_folder: PathBuf,
    /// This many folders lie above the output in the wheel.
    depth: usize,
    /// The folder whose files go into the wheel as they lie.
    own_tree: PathBuf,
    cuda_major: Option<u32>,
    /// The packages that hold its libraries.
    pub requirements: BTreeSet<String>,
    /// The libraries that neither a package nor the system has.
    pub without_rpath: Vec<String>,
}

impl Packaging {
    /// `None` for an ordinary link.
    pub fn of(
        settings: &Settings,
        output: &Path,
        needed: &[Needed],
        toolkit: Option<&Toolkit>,
    ) -> Option<Self> {
        let cause = if settings.wheel {
            Cause::Setting
        } else if needed.iter().any(|one| is_temporary(&resolved(&one.path)))
            || toolkit.is_some_and(|toolkit| is_temporary(&toolkit.root))
        {
            Cause::TemporaryEnvironment
        } else {
            return None;
        };
        let output_folder = resolved(folder_of(output));
        let top = output_folder
            .ancestors()
            .enumerate()
            .find(|(_, folder)| is_top_of_build(folder));
        let of_runtime = needed.iter().find_map(|one| names::cudart_major(one.name));
        Some(Packaging {
            cause,
            depth: settings
                .wheel_depth
                .or(top.map(|(depth, _)| depth))
                .unwrap_or(USUAL_DEPTH),
            own_tree: top
                .map_or(output_folder.as_path(), |(_, folder)| folder)
                .to_owned(),
            output_folder,
            cuda_major: of_runtime.or_else(|| Some(toolkit?.version()?.major)),
            requirements: BTreeSet::new(),
            without_rpath: Vec::new(),
        })
    }

    /// Gives a library the rpath folder that it will have once everything is installed.
    pub fn relocate(&mut self, library: &mut Library) {
        if matches!(library.lookup, Lookup::UnderUsersRunPath) {
            return;
        }
        library.shadowed_in.clear();
        let present = library.rpath.take();
        let way = match self.package_of(&library.needed) {
            Some((requirement, folder)) => {
                self.requirements.insert(requirement);
                match &mut library.lookup {
                    // This library's name holds a minor version, and the installed wheel may have
                    // another.
                    Lookup::Indirect(indirect)
                        if names::stem(library.needed.name) == b"nvrtc-builtins" =>
                    {
                        indirect.naming = None
                    }
                    Lookup::Indirect(_) => {}
                    // The library is in a system folder on this machine, but the user's machine
                    // may lack it.
                    lookup => *lookup = Lookup::Missed,
                }
                Some(Path::new(&"../".repeat(self.depth)).join(folder))
            }
            None => present
                .filter(|rpath| rpath.folder.starts_with(&self.own_tree))
                .and_then(|rpath| pathdiff::diff_paths(rpath.folder, &self.output_folder)),
        };
        if way.is_none() && !matches!(library.lookup, Lookup::Found) {
            self.without_rpath.push(shown(os(library.needed.name)));
        }
        library.rpath = way.map(|way| RpathFolder {
            folder: self.output_folder.join(&way),
            from_output: Some(way),
        });
    }

    /// Returns what to require of pip, and where the library then lies among the packages.
    fn package_of(&self, needed: &Needed) -> Option<(String, PathBuf)> {
        let file = resolved(&needed.path);
        let folder =
            site_of(folder_of(&file)).and_then(|site| folder_of(&file).strip_prefix(site).ok());
        if let Some(wheel) = self
            .cuda_major
            .and_then(|major| Wheel::with_library(needed.name, major))
        {
            // NVIDIA has moved libraries between folders, so an installed wheel knows best.
            let installed = folder.filter(|folder| folder.starts_with("nvidia"));
            let folder = installed.map_or_else(|| wheel.library_dir(), Path::to_owned);
            return Some((wheel.requirement(), folder));
        }
        let folder = folder?;
        let package = shown(folder.iter().next()?);
        // auditwheel puts a package's libraries beside it.
        Some((
            package.trim_end_matches(".libs").to_owned(),
            folder.to_owned(),
        ))
    }
}

/// setuptools lays a wheel out under build/lib.PLATFORM, and an editable one under X.build-lib.
fn is_top_of_build(folder: &Path) -> bool {
    let name = file_name(folder);
    name.starts_with(b"lib.linux") || name.ends_with(b".build-lib") || folder.ends_with("build/lib")
}
