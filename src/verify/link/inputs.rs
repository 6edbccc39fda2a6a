//! A link's inputs, as the place to look for the cause of a missing symbol.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Facts;
use crate::args::linker::Linkage;
use crate::args::linker::{Name, State};
use crate::binary::Linked;
use crate::inspect::{Content, Input};
use crate::paths::{folder_of, same_file};
use crate::verify::Missing;
use crate::verify::nearby::Neighbours;
use crate::verify::symbols::{Files, Need};
use crate::verify::twins::Twins;

const OFTEN_FORGOTTEN: [&str; 8] = [
    "m", "stdc++", "gomp", "gfortran", "pthread", "dl", "rt", "z",
];

pub struct LinkInputs<'a> {
    facts: &'a Facts<'a>,
    need: Need<'a>,
    system_libraries: OnceCell<Vec<(&'static str, Vec<Input>)>>,
}

impl<'a> LinkInputs<'a> {
    pub fn new(facts: &'a Facts<'a>, need: Need<'a>) -> Self {
        LinkInputs {
            facts,
            need,
            system_libraries: OnceCell::new(),
        }
    }
}

impl Files for LinkInputs<'_> {
    fn twins(&self, missing: &[Missing]) -> Twins {
        let resolution = self.facts.resolution;
        let mut twins = Twins::new(missing);
        resolution
            .objects
            .iter()
            .for_each(|used| twins.add_object(&used.object, || resolution.label(used)));
        for (index, input) in resolution
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.request.is_some() && !input.is_toolkit_library())
        {
            match &input.content {
                Content::Archive(archive) => {
                    twins.add_archive(archive, &input.path, self.need == Need::Linking, |offset| {
                        !resolution.is_pulled(index, offset)
                    })
                }
                Content::Shared(library) => twins.add_linked(library, &input.path),
                Content::Object(_) | Content::OptionalObject(..) | Content::Opaque => {}
            }
        }
        twins
    }

    fn neighbours(&self) -> Neighbours {
        let facts = self.facts;
        let is_own = |folder: &&Path| {
            !facts
                .loader
                .system
                .default_folders()
                .iter()
                .any(|system| same_file(system, folder))
        };
        let named_by_path = facts.link.requests.iter().filter_map(|request| {
            if let Name::Path(path) = &request.name {
                Some(folder_of(path))
            } else {
                None
            }
        });
        let mut folders: Vec<_> = [Path::new(".")]
            .into_iter()
            .chain(facts.link.library_dirs.iter().map(PathBuf::as_path))
            .chain(named_by_path)
            .collect();
        folders.dedup();
        let used = facts
            .resolution
            .inputs
            .iter()
            .map(|input| input.path.as_path())
            .chain([facts.output]);
        Neighbours::in_folders(folders.into_iter().filter(is_own), used)
    }

    fn is_used(&self, symbol: &[u8]) -> bool {
        self.facts.resolution.is_referenced(symbol)
    }

    fn libraries(&self) -> Vec<(&Linked<'static>, &Path)> {
        let inputs = self.facts.resolution.inputs.iter();
        inputs
            .filter_map(|input| Some((&**input.shared()?, input.path.as_path())))
            .collect()
    }

    fn system_library_with(&self, symbol: &[u8]) -> Option<&'static str> {
        let finder = self.facts.finder;
        let open = |name| {
            let path = finder.find(OsStr::new(name), Linkage::PreferShared)?;
            Some((name, finder.open(&path, State::default(), None)))
        };
        self.system_libraries
            .get_or_init(|| OFTEN_FORGOTTEN.into_iter().filter_map(open).collect())
            .iter()
            .find(|(_, files)| files.iter().any(|file| file.defines(symbol)))
            .map(|(name, _)| *name)
    }
}
