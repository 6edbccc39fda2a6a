//! What an attempt at a link has shown. Repairs that could change a working link wait for it.

use std::ffi::OsStr;
use std::path::Path;

use super::link_plan::{Link, Plan};
use crate::binary::{self, REGISTER_PREFIX, WRAPPER_PREFIX};
use crate::error::Result;
use crate::loader::Graph;
use crate::paths::same_file;
use crate::plan::run_path::Needed;
use crate::text::{joined, os};

type Name = &'static [u8];

#[derive(Clone, Default)]
pub struct Evidence {
    pub has_failed: bool,
    /// What an output was seen to leave undefined.
    pub undefined: Vec<Name>,
    /// Libraries that the output names, unforeseen, and that the loader does not find as it should.
    pub unforeseen: Vec<Needed>,
}

impl Evidence {
    /// Objects that cannot be read may have pulled a module out of an archive; its registration
    /// gives it away.
    pub fn wrappers(&self) -> Vec<Name> {
        let ids = self
            .undefined
            .iter()
            .filter_map(|name| name.strip_prefix(REGISTER_PREFIX));
        ids.map(|id| &*[WRAPPER_PREFIX, id].concat().leak())
            .collect()
    }

    /// False if the failure shows nothing new.
    pub fn learn_from_failure(&mut self, link: &Link, plan: &Plan) -> Result<bool> {
        if std::mem::replace(&mut self.has_failed, true) {
            return Ok(false);
        }
        // Bitcode hides what it needs, so a link that forgives undefined symbols is made to list
        // them.
        if plan.resolution.is_uncertain && link.inputs.not_found.is_empty() {
            let probe = link.session.scratch.path("undefined", "")?;
            let mut command = plan.command.clone();
            command.words.retain(|word| word != "-s");
            command
                .arg("-Wl,--unresolved-symbols=ignore-all")
                .arg("-o")
                .arg(&probe);
            command.reasons =
                vec!["some inputs cannot be read, so this link finds out what they need".into()];
            link.session.capture(&command)?;
            let symbols = binary::open_linked(&probe)
                .into_iter()
                .flat_map(|file| file.all_symbols());
            self.undefined.extend(
                symbols
                    .filter(|symbol| symbol.is_required() && !symbol.name.contains(&b'@'))
                    .map(|symbol| symbol.name),
            );
        }
        Ok(true)
    }

    /// False if the output shows nothing new.
    pub fn learn_from_output(&mut self, link: &Link, plan: &Plan, graph: &Graph) -> bool {
        let before = self.undefined.len() + self.unforeseen.len();
        if link.line.is_shared && plan.awaits_evidence && self.undefined.is_empty() {
            self.undefined = left_undefined(link, graph);
        }
        if plan.is_cuda && self.unforeseen.is_empty() {
            self.unforeseen = misplaced(link, graph)
                .filter(|new| plan.needed.iter().all(|known| known.name != new.name))
                .collect();
        }
        self.undefined.len() + self.unforeseen.len() > before
    }
}

fn linked_against(link: &Link, name: &[u8]) -> Option<Needed> {
    link.inputs
        .files
        .iter()
        .filter_map(|input| Some(Needed::of(&input.path, input.shared()?)))
        .find(|needed| needed.name == name)
}

/// The symbols that no library which the output names has, whether or not the loader can find that
/// library yet.
pub fn left_undefined(link: &Link, graph: &Graph) -> Vec<Name> {
    let named = graph.nodes[0]
        .needs
        .libraries
        .iter()
        .filter_map(|name| linked_against(link, crate::text::file_name(Path::new(os(name)))));
    let named: Vec<_> = named
        .filter_map(|needed| binary::open_linked(&needed.path))
        .collect();
    let unbound = graph
        .unbound(0)
        .into_iter()
        .filter(|import| import.version.is_none());
    unbound
        .map(|import| import.name)
        .filter(|name| !named.iter().any(|library| library.defines(name)))
        .collect()
}

fn misplaced<'a>(link: &'a Link, graph: &'a Graph) -> impl Iterator<Item = Needed> + 'a {
    graph
        .edges
        .iter()
        .filter(|edge| edge.from == 0)
        .filter_map(move |edge| {
            let found = edge.to.map(|index| &graph.nodes[index]);
            if let Some(needed) = linked_against(link, edge.name) {
                return found
                    .is_none_or(|node| !same_file(&node.path, &needed.path))
                    .then_some(needed);
            }
            // One of the compiler's own libraries. The system's copy will do, unless it is too old.
            let mut versions = graph.nodes[0]
                .file
                .iter()
                .flat_map(|file| &file.needed_versions)
                .filter(|version| version.library == edge.name);
            let will_do = found
                .and_then(|node| node.file.as_ref())
                .is_some_and(|file| versions.all(|version| file.defines_version(version.name)));
            let path = if will_do {
                None
            } else {
                link.finder
                    .find(&joined(OsStr::new(":"), os(edge.name)), false)
            };
            path.map(|path| Needed {
                name: edge.name,
                path,
            })
        })
}
