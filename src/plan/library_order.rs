//! Moves or repeats the libraries that stand before the objects that need them.

use std::ffi::OsString;

use super::edit::{Edits, for_linker, link_input};
use crate::args::linker::{LinkLine, Linkage, Name, State};
use crate::args::{Arg, Role};

use crate::text::{joined, list, shown};

/// The linker flags that turn one state into another.
fn flags_between(from: State, to: State) -> Vec<&'static str> {
    let choose =
        |differs: bool, is_on: bool, on, off| differs.then_some(if is_on { on } else { off });
    let flags = [
        choose(
            from.linkage != to.linkage,
            to.linkage == Linkage::Static,
            "-Bstatic",
            "-Bdynamic",
        ),
        choose(
            from.whole_archive != to.whole_archive,
            to.whole_archive,
            "--whole-archive",
            "--no-whole-archive",
        ),
        to.as_needed.and_then(|is_on| {
            choose(
                from.as_needed != to.as_needed,
                is_on,
                "--as-needed",
                "--no-as-needed",
            )
        }),
    ];
    flags.into_iter().flatten().collect()
}

/// Whether the linker searches the inputs repeatedly, as one group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Apart,
    Together,
}

/// Spells inputs so that each keeps its own state, such as `-Bstatic`, at a point of the line where
/// the state is `around`.
pub fn with_states(
    inputs: Vec<(Vec<OsString>, State)>,
    around: State,
    grouping: Grouping,
) -> Vec<OsString> {
    let as_group = grouping == Grouping::Together && around.group.is_none();
    let mut words = if as_group {
        for_linker(&["--start-group"])
    } else {
        Vec::new()
    };
    for run in inputs.chunk_by(|a, b| flags_between(around, a.1) == flags_between(around, b.1)) {
        let flags = flags_between(around, run[0].1);
        if !flags.is_empty() {
            words.extend(for_linker(&[&["--push-state"], &flags[..]].concat()));
        }
        words.extend(run.iter().flat_map(|(input, _)| input.clone()));
        if !flags.is_empty() {
            words.extend(for_linker(&["--pop-state"]));
        }
    }
    words.extend(if as_group {
        for_linker(&["--end-group"])
    } else {
        Vec::new()
    });
    words
}

/// Moves every `-l` after the last file, for `order = "always"`. Returns `None` if they are all
/// there already.
pub fn with_libraries_moved(args: &[Arg]) -> Option<Vec<OsString>> {
    let link = LinkLine::read(args);
    let after = args
        .iter()
        .rposition(|arg| matches!(arg.role, Role::Input(_)))?
        + 1;
    let mut edits = Edits::default();
    let mut moved = Vec::new();
    for request in link
        .requests
        .iter()
        .filter(|request| request.place.arg().is_some_and(|at| at < after))
    {
        if let Name::Library(name) = &request.name {
            edits.replace(&request.place, Vec::new());
            moved.push((vec![joined("-l", name)], request.state));
        }
    }
    let is_changed = !moved.is_empty();
    let grouping = match moved.iter().any(|(_, state)| state.group.is_some()) {
        true => Grouping::Together,
        false => Grouping::Apart,
    };
    edits.insert(
        after,
        with_states(moved, LinkLine::read(&args[..after]).state, grouping),
    );
    is_changed.then(|| edits.apply(args))
}

/// The early libraries, named a second time at the end of the line. Moving them could change which
/// definition wins, but repeating them cannot.
pub struct Repetition {
    pub words: Vec<OsString>,
    pub note: String,
}

/// Libraries that stand before the code that needs them.
#[derive(Default)]
pub struct Late {
    pub requests: Vec<usize>,
    /// The compiler's own libraries that must come before the repeated ones, which would otherwise
    /// take over one of their symbols.
    pub guards: Vec<&'static str>,
}

/// Plans the repetition. `respelled` holds the new words of those libraries that cudald writes
/// differently.
pub fn repetition(
    args: &[Arg],
    link: &LinkLine,
    late: &Late,
    respelled: &[(usize, Vec<OsString>)],
) -> Option<Repetition> {
    let (verb, pronoun, grouping) = match late.requests.len() {
        0 => return None,
        1 => ("stands", "it", Grouping::Apart),
        _ => ("stand", "them", Grouping::Together),
    };
    let as_written = |&request: &usize| match &link.requests[request].name {
        Name::Library(name) => vec![joined("-l", name)],
        Name::Path(path) => link_input(args, path),
    };
    let guard_state = State {
        linkage: link.linkage(),
        ..State::default()
    };
    let mut inputs: Vec<_> = late
        .guards
        .iter()
        .map(|name| (vec![joined("-l", name)], guard_state))
        .collect();
    for request in &late.requests {
        let changed = respelled.iter().find(|(other, _)| other == request);
        let words = changed.map_or_else(|| as_written(request), |(_, words)| words.clone());
        inputs.push((
            words,
            State {
                whole_archive: false,
                ..link.requests[*request].state
            },
        ));
    }
    let names = list(late.requests.iter().flat_map(as_written).map(shown));
    Some(Repetition {
        words: with_states(inputs, link.state, grouping),
        note: format!(
            "{names} {verb} before the code that needs {pronoun}, so cudald named {pronoun} again \
             at the end of the line"
        ),
    })
}
