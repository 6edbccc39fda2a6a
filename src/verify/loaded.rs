//! Searches the loaded files for the cause of a missing symbol.

use std::path::Path;

use super::forgotten_inputs::UnusedFiles;
use super::missing::Missing;
use super::similar_symbols::SimilarSymbols;
use super::undefined_symbols::{Files, Need};
use crate::binary::Linked;
use crate::loader::Graph;
use crate::paths::folder_of;
use crate::python::Torch;
use crate::text::file_name;
use crate::toolkit::names;

pub struct Loaded<'a> {
    pub graph: &'a Graph<'a>,
    pub need: Need<'a>,
    pub torch: Option<&'a Torch>,
}

impl Files for Loaded<'_> {
    fn similar(&self, missing: &[Missing], _: Need) -> SimilarSymbols<'_> {
        let mut similar = SimilarSymbols::new(missing);
        for (index, file) in self.graph.files() {
            let node = &self.graph.nodes[index];
            let is_systems = node.found.is_some_and(|(_, via)| via.is_system());
            if !is_systems && !names::is_cuda_library(file_name(&node.path)) {
                similar.add_linked(file, &node.path);
            }
        }
        similar
    }

    fn unused_files(&self, missing: &[Missing]) -> UnusedFiles {
        let (graph, torchs) = (self.graph, self.torch.map(Torch::library_dir));
        let folders = [folder_of(&graph.root_node().path)].into_iter();
        let loaded = graph.files().map(|(index, _)| &*graph.nodes[index].path);
        UnusedFiles::in_folders(folders.chain(torchs.as_deref()), loaded, missing)
    }

    fn is_used(&self, symbol: &[u8]) -> bool {
        self.graph.files().any(|(index, file)| {
            // Without a host, the library's own overloads are taken to be in use.
            let is_its_own =
                self.need == Need::Unknown && index == self.graph.root && file.defines(symbol);
            is_its_own || file.imports().any(|import| import.name == symbol)
        })
    }

    fn libraries(&self) -> Vec<(&Linked<'_>, &Path)> {
        let graph = self.graph;
        let others = graph.files().filter(|(index, _)| *index != graph.root);
        others
            .map(|(index, file)| (&**file, graph.nodes[index].path.as_path()))
            .collect()
    }

    fn torch(&self) -> Option<&Torch> {
        self.torch
    }
}
