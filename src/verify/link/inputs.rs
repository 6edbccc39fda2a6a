//! Searches a link's inputs for the cause of an undefined symbol.

use std::path::{Path, PathBuf};

use super::facts::Facts;
use crate::args::linker::Name;
use crate::binary::Linked;
use crate::inspect::Content;
use crate::paths::folder_of;
use crate::verify::forgotten_inputs::UnusedFiles;
use crate::verify::missing::Missing;
use crate::verify::similar_symbols::SimilarSymbols;
use crate::verify::undefined_symbols::{Files, Need};

const OFTEN_FORGOTTEN: [&str; 8] = [
    "m", "stdc++", "gomp", "gfortran", "pthread", "dl", "rt", "z",
];

impl Files for Facts<'_> {
    fn similar(&self, missing: &[Missing], need: Need) -> SimilarSymbols<'_> {
        let resolution = self.resolution;
        let mut similar = SimilarSymbols::new(missing);
        for used in &resolution.objects {
            similar.add_object(&used.object, || resolution.label(used));
        }
        for (index, input) in resolution.inputs.iter().enumerate() {
            let is_unused = |offset| !resolution.is_pulled(index, offset);
            match &input.content {
                _ if !input.is_users() => {}
                Content::Archive(archive) => {
                    similar.add_archive(archive, &input.path, need == Need::Linking, is_unused)
                }
                Content::Shared(library) => similar.add_linked(library, &input.path),
                Content::Object(_) | Content::OptionalObject(..) | Content::Opaque => {}
            }
        }
        similar
    }

    fn unused_files(&self, missing: &[Missing]) -> UnusedFiles {
        let mut folders = vec![Path::new(".")];
        folders.extend(self.link.library_dirs.iter().map(PathBuf::as_path));
        for request in &self.link.requests {
            if let Name::Path(path) = &request.name {
                folders.push(folder_of(path));
            }
        }
        folders.dedup();
        folders.retain(|folder| !self.is_system_folder(folder));
        let inputs = self.resolution.inputs.iter().map(|input| &*input.path);
        UnusedFiles::in_folders(folders.into_iter(), inputs.chain([self.output]), missing)
    }

    fn is_used(&self, symbol: &[u8]) -> bool {
        self.resolution.is_referenced(symbol)
    }

    fn libraries(&self) -> Vec<(&Linked<'_>, &Path)> {
        let inputs = self.resolution.inputs.iter();
        Vec::from_iter(inputs.filter_map(|it| Some((&**it.shared()?, &*it.path))))
    }

    fn system_library_with(&self, symbol: &[u8]) -> Option<&'static str> {
        self.finder.provider(&OFTEN_FORGOTTEN, symbol)
    }
}
