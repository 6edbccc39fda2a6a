//! Run paths (`-rpath`) for the libraries that the loader would otherwise miss, or take from
//! another file.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{Edits, by_folder_and_name, for_linker};
use super::library_order::{Grouping, with_states};
use crate::args::Arg;
use crate::args::linker::{LinkLine, Place, State, takes_value};
use crate::error::{Error, Result};
use crate::inspect::cmake_install::is_padded;
use crate::inspect::rpath::{Indirect, Library, Lookup, Naming, RpathFacts, RpathFolder};
use crate::loader;
use crate::text::{file_name, joined, os, shown};

/// A folder for the run path, and the library that it is there for.
type Entry<'a> = (&'a RpathFolder, &'a Library);

/// Says how the output gets the loader to a library that only another library needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    /// The output names the library too, so that the output's own RUNPATH finds it.
    Named(Naming),
    /// The output's run path is an RPATH, which its libraries inherit.
    Inherited,
}

/// Naming the library is usually milder than RPATH, which LD_LIBRARY_PATH cannot override. But it
/// moves the library ahead of libc, and ties the output to that exact name.
fn reach(indirect: &Indirect, new_dtags: Option<bool>) -> Option<Reach> {
    let can_inherit = indirect.can_inherit && new_dtags != Some(true);
    let prefers_to_inherit = new_dtags == Some(false) || indirect.is_better_unnamed;
    match indirect.naming {
        Some(naming) if !(can_inherit && prefers_to_inherit) => Some(Reach::Named(naming)),
        _ => can_inherit.then_some(Reach::Inherited),
    }
}

/// Adds the run paths to a line. Returns their folders.
pub fn add(
    rpath_facts: &RpathFacts,
    args: &[Arg],
    link: &LinkLine,
    edits: &mut Edits,
) -> Result<Vec<PathBuf>> {
    rewrite_users(rpath_facts, args, edits);
    let mut wanted = Vec::new();
    for library in &rpath_facts.libraries {
        let Some(rpath) = &library.rpath else {
            continue;
        };
        match &library.lookup {
            Lookup::Missed => wanted.push((rpath, library)),
            Lookup::Indirect(indirect) => {
                if let Some(reach) = reach(indirect, link.new_dtags) {
                    add_indirect((rpath, library), indirect, reach, link, edits);
                    wanted.push((rpath, library));
                }
            }
            Lookup::Found | Lookup::UnderUsersRunPath => {}
        }
    }
    let entries = in_order(&wanted, &rpath_facts.libraries);
    if entries.is_empty() {
        edits
            .reasons
            .push("no -rpath is added: the loader needs none to find the libraries".into());
        return Ok(Vec::new());
    }
    let mut spelled = rpath_facts.ld_run_path.clone();
    for &(rpath, library) in &entries {
        let (entry, name) = (spell(rpath, library)?, shown(os(library.needed.name)));
        edits.reasons.push(format!(
            "-rpath {} is added so that the loader finds {name}",
            shown(&entry)
        ));
        spelled.push(entry);
    }
    let mut place = place_before_padded(args, link);
    if rpath_facts.is_installed_with_own_run_path {
        place = args.len();
        spelled.iter_mut().for_each(|entry| keep_apart(entry, link));
    }
    let options = spelled
        .iter()
        .flat_map(|entry| for_linker(&[OsStr::new("-rpath"), entry]));
    edits.insert(place, options.collect());
    Ok(entries
        .iter()
        .map(|(rpath, _)| rpath.folder.clone())
        .collect())
}

/// Orders the wanted folders so that none hides a library of a later one. If they hide each other
/// in a circle, no order is right, and the check of the output reports it.
fn in_order<'a>(wanted: &[Entry<'a>], libraries: &'a [Library]) -> Vec<Entry<'a>> {
    let mut must_follow: FxHashMap<&Path, Vec<Entry>> = FxHashMap::default();
    for library in libraries {
        if let Some(rpath) = &library.rpath
            && !matches!(library.lookup, Lookup::UnderUsersRunPath)
        {
            for folder in &library.shadowed_in {
                must_follow
                    .entry(folder)
                    .or_default()
                    .push((rpath, library));
            }
        }
    }
    let (mut ordered, mut seen) = (Vec::new(), FxHashSet::default());
    let mut waiting: Vec<Entry> = Vec::new();
    for &entry in wanted {
        if seen.insert(&entry.0.folder) {
            waiting.push(entry);
        }
        while let Some(&(rpath, _)) = waiting.last() {
            let earlier = must_follow
                .get(rpath.folder.as_path())
                .into_iter()
                .flatten();
            match earlier
                .copied()
                .find(|(other, _)| seen.insert(&other.folder))
            {
                Some(first) => waiting.push(first),
                None => ordered.extend(waiting.pop()),
            }
        }
    }
    ordered
}

fn spell(rpath: &RpathFolder, library: &Library) -> Result<OsString> {
    let written = rpath.from_output.as_ref().unwrap_or(&rpath.folder);
    let bytes = written.as_os_str().as_bytes();
    let mut after_dollars = bytes.split(|&byte| byte == b'$').skip(1);
    if bytes.contains(&b':') || after_dollars.any(|piece| loader::token(piece).is_some()) {
        return Err(Error::Message(format!(
            "{} needs a run path to {}, but a run path cannot spell a colon, $ORIGIN, $LIB or \
             $PLATFORM in a folder's name\n  help: rename the folder, or pass \
             --cudald-no-run-paths and install the library where the loader looks",
            shown(os(library.needed.name)),
            shown(&rpath.folder)
        )));
    }
    Ok(match &rpath.from_output {
        Some(way) if way.as_os_str().is_empty() => "$ORIGIN".into(),
        Some(way) => Path::new("$ORIGIN").join(way).into(),
        None => rpath.folder.clone().into(),
    })
}

fn add_indirect(
    (rpath, library): Entry,
    indirect: &Indirect,
    reach: Reach,
    link: &LinkLine,
    edits: &mut Edits,
) {
    let (name, by) = (
        shown(os(library.needed.name)),
        shown(os(file_name(&indirect.needed_by))),
    );
    let path = &library.needed.path;
    match reach {
        Reach::Named(naming) => {
            let words = match naming {
                Naming::ByPath => for_linker(&[path]),
                Naming::ByFolderAndName => by_folder_and_name(path),
            };
            let state = State {
                as_needed: Some(false),
                ..State::default()
            };
            edits.appended.extend(with_states(
                vec![(words, state)],
                link.state,
                Grouping::Apart,
            ));
            edits.reasons.push(format!(
                "{name} is added: {by} needs it and has no run path that finds it"
            ));
        }
        Reach::Inherited => {
            edits.appended.extend(for_linker(&[
                "--disable-new-dtags".as_ref(),
                "-rpath-link".as_ref(),
                rpath.folder.as_os_str(),
            ]));
            edits.reasons.push(format!(
                "the run path is an RPATH, so that {by} inherits it and finds {name}"
            ));
        }
    }
}

/// GNU ld drops an entry that an earlier run path holds, though `cmake --install` will remove that
/// one. A slash at the end makes the entry differ, and the loader ignores it.
fn keep_apart(entry: &mut OsString, link: &LinkLine) {
    let lists = link.run_paths.iter().map(|(list, _)| list);
    if lists
        .flat_map(std::env::split_paths)
        .any(|it| it.as_os_str() == entry)
    {
        entry.push("/");
    }
}

/// Returns the place before CMake's padded run path, or the end of a line that has none.
fn place_before_padded(args: &[Arg], link: &LinkLine) -> usize {
    let padded = link.run_paths.iter().find(|(list, _)| is_padded(list));
    let Some(at) = padded.and_then(|(_, place)| place.arg()) else {
        return args.len();
    };
    let word_before = args[..at].last().and_then(|arg| arg.linker_words().pop());
    match word_before {
        Some(option) if takes_value(option.as_bytes()) => at - 1,
        _ => at,
    }
}

fn rewrite_users(rpath_facts: &RpathFacts, args: &[Arg], edits: &mut Edits) {
    for (place, old, new) in &rpath_facts.rewritten {
        let Place::Words(at, range) = place else {
            continue;
        };
        let word = args[*at].linker_words().swap_remove(range.start);
        let option = &word.as_bytes()[..word.len() - old.len()];
        edits.replace(place, for_linker(&[joined(os(option), new)]));
        edits.reasons.push(format!(
            "the run path {} replaces one that leads into cudald's view or out of the wheel",
            shown(new)
        ));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inspect::rpath::Needed;

    fn library(rpath: &str, lookup: Lookup, shadowed_in: &str) -> Library {
        Library {
            needed: Needed {
                name: b"libx.so",
                path: PathBuf::new(),
            },
            lookup,
            rpath: Some(RpathFolder {
                folder: rpath.into(),
                from_output: None,
            }),
            shadowed_in: shadowed_in.split_whitespace().map(PathBuf::from).collect(),
        }
    }

    fn run_path(libraries: Vec<Library>) -> String {
        let rpath_facts = RpathFacts {
            libraries,
            ..RpathFacts::default()
        };
        let folders = add(
            &rpath_facts,
            &[],
            &LinkLine::default(),
            &mut Edits::default(),
        );
        crate::text::list(folders.unwrap().iter().map(shown))
    }

    #[test]
    fn a_folder_follows_those_of_the_libraries_that_it_would_shadow() {
        use Lookup::{Found, Missed, UnderUsersRunPath};
        let old = || library("old", Missed, "");
        assert_eq!(
            run_path(vec![old(), library("new", Missed, "")]),
            "old, new"
        );
        assert_eq!(
            run_path(vec![old(), library("new", Missed, "old")]),
            "new, old"
        );
        assert_eq!(run_path(vec![old(), library("cached", Found, "")]), "old");
        assert_eq!(
            run_path(vec![old(), library("cached", Found, "old")]),
            "cached, old"
        );
        assert_eq!(
            run_path(vec![old(), library("own", UnderUsersRunPath, "old")]),
            "old"
        );
        let chain = vec![
            old(),
            library("b", Missed, "old"),
            library("a", Missed, "b"),
        ];
        assert_eq!(run_path(chain), "a, b, old");
        let circle = vec![library("a", Missed, "b"), library("b", Missed, "a")];
        assert_eq!(run_path(circle), "b, a");
    }

    #[test]
    fn an_indirect_library_is_reached_in_the_mildest_way() {
        let named = Some(Reach::Named(Naming::ByPath));
        for (can_inherit, is_better_unnamed, new_dtags, wanted) in [
            (true, false, None, named),
            (true, true, None, Some(Reach::Inherited)),
            (true, true, Some(true), named),
            (true, false, Some(false), Some(Reach::Inherited)),
            (false, true, Some(false), named),
        ] {
            let indirect = Indirect {
                needed_by: PathBuf::new(),
                can_inherit,
                is_better_unnamed,
                naming: Some(Naming::ByPath),
            };
            assert_eq!(
                reach(&indirect, new_dtags),
                wanted,
                "{indirect:?} {new_dtags:?}"
            );
        }
    }
}
