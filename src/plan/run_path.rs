//! Run paths for the libraries that the loader would otherwise miss, or take from another file.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::edit::{Edits, for_linker};
use crate::args::Arg;
use crate::args::linker::{LinkLine, Name, Place, takes_value};
use crate::binary::{Linked, Needs};
use crate::error::{Error, Result};
use crate::inspect::Finder;
use crate::loader::{self, Graph, Loader, Node, Via};
use crate::paths::{self, folder_of, resolved, same_file};
use crate::text::{file_name, joined, os, shown};
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit, names};

/// A library that the output will name in a DT_NEEDED entry, and the file that it is linked
/// against.
#[derive(Clone)]
pub struct Needed {
    pub name: &'static [u8],
    pub path: PathBuf,
}

impl Needed {
    pub fn of(path: &Path, library: &Linked<'static>) -> Self {
        Needed {
            name: library
                .soname
                .unwrap_or_else(|| file_name(path).to_vec().leak()),
            path: path.to_owned(),
        }
    }
}

#[derive(Default)]
pub struct RunPaths {
    entries: Vec<OsString>,
    /// Words that make an indirect library a direct one.
    promoted: Vec<OsString>,
    /// Folders of indirect libraries, if only an inherited RPATH can reach them.
    inherited: Vec<PathBuf>,
    reasons: Vec<String>,
}

pub struct Planner<'a> {
    pub args: &'a [Arg],
    pub line: &'a LinkLine,
    pub output: &'a Path,
    pub finder: &'a Finder<'a>,
    pub loader: &'a Loader,
    pub toolkit: Option<&'a Toolkit>,
}

fn is_in_view(folder: &Path) -> bool {
    folder
        .ancestors()
        .skip(1)
        .take(2)
        .any(|root| root.join(REAL_NVCC_IN_VIEW).exists())
}

/// CMake pads the run path of a file that it will install, and replaces that part then.
fn is_padded(run_path: &OsStr) -> bool {
    run_path.as_bytes().ends_with(b":")
}

impl Planner<'_> {
    /// The linker obeys LD_RUN_PATH only when there is no -rpath.
    fn ld_run_path(&self) -> Vec<OsString> {
        let folders = paths::list_from_variable("LD_RUN_PATH")
            .into_iter()
            .filter(|_| self.line.run_paths.is_empty());
        folders
            .map(OsString::from)
            .filter(|folder| !folder.is_empty())
            .collect()
    }

    /// The user's entries that will go on working: not those that depend on the current folder or
    /// on a view.
    fn users_entries(&self, padded: bool) -> Vec<OsString> {
        let lists = self
            .line
            .run_paths
            .iter()
            .map(|(list, _)| list.clone())
            .chain(self.ld_run_path());
        let entries = lists
            .filter(|list| is_padded(list) == padded)
            .flat_map(|list| std::env::split_paths(&list).collect::<Vec<_>>());
        let lasts = |entry: &PathBuf| {
            (entry.is_absolute() && !is_in_view(entry))
                || entry.as_os_str().as_bytes().starts_with(b"$")
        };
        entries.filter(lasts).map(OsString::from).collect()
    }

    fn simulate(&self, needed: &[Needed], plan: &RunPaths) -> Graph {
        let list = [
            self.users_entries(false),
            plan.entries.clone(),
            self.users_entries(true),
        ]
        .concat()
        .join(OsStr::new(":"));
        let list = Some(&*list.into_encoded_bytes().leak());
        let is_rpath = self.line.new_dtags == Some(false) || !plan.inherited.is_empty();
        let (rpath, runpath) = if is_rpath { (list, None) } else { (None, list) };
        let needs = Needs {
            libraries: needed.iter().map(|one| one.name).collect(),
            rpath,
            runpath,
            ..Needs::default()
        };
        self.loader.load(Node::planned(self.output, needs), &[])
    }

    pub fn plan(&self, mut needed: Vec<Needed>) -> Result<RunPaths> {
        needed.retain(|one| !names::is_driver_library(one.name) && !one.name.contains(&b'/'));
        let mut plan = RunPaths::default();
        let mut tried: Vec<&[u8]> = Vec::new();
        // Each change can alter what the loader finds next, so the graph is made again after it.
        'changed: loop {
            let graph = self.simulate(&needed, &plan);
            for one in needed.iter().filter(|one| !self.is_found(&graph, one)) {
                if self.add_entry(&mut plan, one)? {
                    continue 'changed;
                }
            }
            let Some((indirect, from)) = self
                .unreachable(&graph)
                .find(|(one, _)| !tried.contains(&one.name))
            else {
                return Ok(plan);
            };
            tried.push(indirect.name);
            self.reach(&mut plan, &mut needed, indirect, &graph.nodes[from])?;
        }
    }

    fn is_found(&self, graph: &Graph, needed: &Needed) -> bool {
        // A library further down may find it, but the loader has given up by then.
        let own_entry = graph
            .edges
            .iter()
            .find(|edge| edge.from == 0 && edge.name == needed.name);
        let Some(node) = own_entry
            .and_then(|edge| edge.to)
            .map(|index| &graph.nodes[index])
        else {
            return false;
        };
        let is_under = |padded| {
            let folders = self.loader.run_path(
                Some(self.users_entries(padded).join(OsStr::new(":")).as_bytes()),
                &graph.nodes[0],
            );
            matches!(node.found, Some((_, Via::Rpath(0) | Via::Runpath(0))))
                && folders.iter().any(|folder| folder == folder_of(&node.path))
        };
        match is_under(true) {
            true => !names::is_toolkit_library(needed.name),
            false => is_under(false) || same_file(&node.path, &needed.path),
        }
    }

    /// False if no new folder can help.
    fn add_entry(&self, plan: &mut RunPaths, needed: &Needed) -> Result<bool> {
        let Some(folder) = self.folder_for(needed) else {
            return Ok(false);
        };
        let entry = self.spell(&folder, needed)?;
        let is_new = !plan.entries.contains(&entry);
        if is_new {
            plan.reasons.push(format!(
                "-rpath {} is added so that the loader finds {}",
                shown(&entry),
                shown(os(needed.name))
            ));
            plan.entries.push(entry);
        }
        Ok(is_new)
    }

    fn folder_for(&self, needed: &Needed) -> Option<PathBuf> {
        let (named, real) = (folder_of(&needed.path), resolved(&needed.path));
        let is_stub = folder_of(&real).ends_with("stubs");
        let candidates = if is_stub {
            vec![folder_of(folder_of(&real))]
        } else {
            vec![named, folder_of(&real)]
        };
        let toolkits = self
            .toolkit
            .iter()
            .filter(|_| is_stub)
            .flat_map(|toolkit| &toolkit.library_dirs)
            .map(PathBuf::as_path);
        let is_forbidden = |folder: &Path| {
            let is_conda_lib =
                folder.ends_with("lib") && folder_of(folder).join("conda-meta").is_dir();
            let is_system = self
                .loader
                .system
                .default_folders()
                .iter()
                .any(|system| same_file(system, folder));
            is_system || is_conda_lib || folder.ends_with(".libs") || is_in_view(folder)
        };
        let suits = |folder: &&Path| {
            folder.join(os(needed.name)).is_file() && !is_forbidden(&resolved(folder))
        };
        candidates
            .into_iter()
            .chain(toolkits)
            .find(suits)
            .map(Path::to_owned)
    }

    fn spell(&self, folder: &Path, needed: &Needed) -> Result<OsString> {
        let real = resolved(folder);
        let is_local = folder.is_relative()
            || std::env::current_dir()
                .is_ok_and(|current| current.parent().is_some() && real.starts_with(current));
        // The toolkit stays where it is when the output moves, even if it lies in the project's
        // folder.
        let relative = pathdiff::diff_paths(&real, resolved(folder_of(self.output)))
            .filter(|_| is_local && !names::is_toolkit_library(needed.name));
        let written = relative.as_ref().unwrap_or(&real).as_os_str().as_bytes();
        if written.contains(&b':')
            || written
                .split(|&byte| byte == b'$')
                .skip(1)
                .any(|piece| loader::token(piece).is_some())
        {
            return Err(Error::Message(format!(
                "{} needs a run path to {}, but a run path cannot spell a colon, $ORIGIN, $LIB or \
                 $PLATFORM in a folder's name\n  \
                 help: rename the folder, or pass --cudald-no-run-paths and install the library \
                 where the loader looks",
                shown(os(needed.name)),
                shown(&real)
            )));
        }
        Ok(match relative {
            Some(relative) if relative.as_os_str().is_empty() => "$ORIGIN".into(),
            Some(relative) => Path::new("$ORIGIN").join(relative).into(),
            None => real.into(),
        })
    }

    /// Libraries that another library needs or opens and will not find, each with the node of that
    /// library.
    fn unreachable<'g>(&'g self, graph: &'g Graph) -> impl Iterator<Item = (Needed, usize)> + 'g {
        let missing = graph
            .missing()
            .filter(|edge| edge.from != 0 && !names::is_driver_library(edge.name))
            .filter_map(|edge| {
                let beside = [folder_of(&graph.nodes[edge.from].path).to_owned()];
                let toolkits = self
                    .toolkit
                    .map_or(&[][..], |toolkit| &toolkit.library_dirs);
                let folders = [
                    &self.line.rpath_links[..],
                    &self.line.library_dirs,
                    &self.line.linker_dirs,
                    &beside,
                    toolkits,
                ]
                .concat();
                Some((
                    Needed {
                        name: edge.name,
                        path: self
                            .finder
                            .search(&folders, &joined(":", os(edge.name)), false)?,
                    },
                    edge.from,
                ))
            });
        // NVRTC opens its builtins by name, and pip's copy has no run path to find them with.
        let nvrtc = graph.files().filter(|(_, file)| {
            file.soname
                .is_some_and(|name| names::stem(name) == b"nvrtc")
        });
        let builtins = nvrtc.filter_map(move |(index, _)| {
            let siblings = paths::entries(folder_of(&graph.nodes[index].path));
            let path = siblings
                .into_iter()
                .find(|path| file_name(path).starts_with(b"libnvrtc-builtins.so."))?;
            let builtins = Needed::of(&path, &crate::binary::open_linked(&path)?);
            let is_reached = self
                .loader
                .search(graph, index, builtins.name)
                .any(|result| result.is_ok());
            (!is_reached).then_some((builtins, index))
        });
        missing.chain(builtins)
    }

    /// Naming the library in the output too is milder than RPATH, which LD_LIBRARY_PATH cannot
    /// override. But it moves the library ahead of libc, so it will not do for one that replaces
    /// libc's functions.
    fn reach(
        &self,
        plan: &mut RunPaths,
        needed: &mut Vec<Needed>,
        indirect: Needed,
        from: &Node,
    ) -> Result<()> {
        let (Some(folder), Ok(library)) = (
            self.folder_for(&indirect),
            self.loader.try_file(indirect.path.clone(), Via::Path),
        ) else {
            return Ok(());
        };
        let (name, by) = (shown(os(indirect.name)), shown(os(file_name(&from.path))));
        let words = if library.file.soname == Some(indirect.name) {
            Some(for_linker(&[&indirect.path]))
        } else {
            self.by_name(&indirect.path)
        };
        let can_inherit = from.needs.runpath.is_none() && self.line.new_dtags != Some(true);
        match words.filter(|_| {
            !(can_inherit
                && (self.line.new_dtags == Some(false) || self.replaces_libc(&library.file)))
        }) {
            Some(words) => {
                plan.reasons.push(format!(
                    "{name} is added: {by} needs it and has no run path that finds it"
                ));
                plan.promoted.extend(words);
                needed.push(indirect);
            }
            None if can_inherit => {
                plan.reasons.push(format!(
                    "the run path is an RPATH, so that {by} inherits it and finds {name}"
                ));
                plan.inherited.push(resolved(&folder));
                self.add_entry(plan, &indirect)?;
            }
            None => {}
        }
        Ok(())
    }

    fn replaces_libc(&self, library: &Rc<Linked<'static>>) -> bool {
        let mut libc = self
            .loader
            .system
            .cached(b"libc.so.6")
            .into_iter()
            .filter_map(|path| self.loader.try_file(path, Via::Cache).ok());
        libc.next().is_some_and(|libc| {
            library
                .exports()
                .any(|symbol| symbol.is_function && libc.file.defines(symbol.name))
        })
    }

    /// Words that link a library without a SONAME under its bare name.
    /// `None` if the extra `-L` would find another file, or change what another `-l` finds.
    pub fn by_name(&self, library: &Path) -> Option<Vec<OsString>> {
        let (name, folder) = (
            joined(":", os(file_name(library))),
            [folder_of(library).to_owned()],
        );
        let on_line = self.line.requests.iter().filter_map(|request| {
            if let Name::Library(name) = &request.name {
                Some(&**name)
            } else {
                None
            }
        });
        let mut others = on_line.chain(["c", "m", "stdc++", "gcc", "gcc_s"].map(OsStr::new));
        let is_captured = |other| {
            self.finder
                .search(&folder, other, false)
                .is_some_and(|new| {
                    self.finder
                        .find(other, false)
                        .is_none_or(|old| !same_file(&old, &new))
                })
        };
        let is_shadowed = self
            .finder
            .in_line_dirs(&name, false)
            .is_some_and(|found| !same_file(&found, library));
        (!is_shadowed && !others.any(is_captured))
            .then(|| vec![joined("-L", &folder[0]), joined("-l", name)])
    }

    /// Returns the words that name the promoted libraries.
    pub fn apply(&self, plan: RunPaths, edits: &mut Edits) -> Vec<OsString> {
        self.replace_views(edits);
        edits.reasons.extend(plan.reasons);
        if plan.entries.is_empty() {
            edits
                .reasons
                .push("no -rpath is added: the loader needs none to find the libraries".into());
        } else {
            let entries = [self.ld_run_path(), plan.entries].concat();
            let words = entries
                .iter()
                .flat_map(|entry| for_linker(&[OsStr::new("-rpath"), entry]))
                .collect();
            // After the padding, `cmake --install` would leave an empty entry in front of ours.
            let padded = self
                .line
                .run_paths
                .iter()
                .find(|(list, _)| is_padded(list))
                .and_then(|(_, place)| place.arg());
            let option_start = |at: usize| {
                at - usize::from(
                    at > 0
                        && self.args[at - 1]
                            .linker_words()
                            .last()
                            .is_some_and(|word| takes_value(word.as_bytes())),
                )
            };
            edits.insert(padded.map_or(self.args.len(), option_start), words);
        }
        for folder in &plan.inherited {
            edits.appended.extend(for_linker(&[
                OsStr::new("--disable-new-dtags"),
                OsStr::new("-rpath-link"),
                folder.as_os_str(),
            ]));
        }
        plan.promoted
    }

    /// A build under `cudald run` asks for run paths into the view, and outputs must outlive that.
    fn replace_views(&self, edits: &mut Edits) {
        for (list, place) in self
            .line
            .run_paths
            .iter()
            .filter(|(list, _)| !is_padded(list))
        {
            let real = |entry: PathBuf| {
                let toolkit = Some(&entry)
                    .filter(|entry| is_in_view(entry))
                    .and_then(|entry| entry.ancestors().skip(1).find_map(Toolkit::at));
                toolkit.map_or(entry.into(), |toolkit| {
                    toolkit.library_dirs[0].clone().into()
                })
            };
            let new = std::env::split_paths(list)
                .map(real)
                .collect::<Vec<OsString>>()
                .join(OsStr::new(":"));
            let word = match place {
                Place::Words(at, range) if new != *list => {
                    self.args[*at].linker_words().swap_remove(range.start)
                }
                _ => continue,
            };
            let option = &word.as_bytes()[..word.len() - list.len()];
            edits.replace(place, for_linker(&[joined(os(option), &new)]));
            edits.reasons.push(format!(
                "the run path {} names the toolkit itself instead of its view",
                shown(&new)
            ));
        }
    }
}
