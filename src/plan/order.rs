//! Libraries that stand before the objects that need them.

use std::ffi::OsString;

use super::edit::{Edits, for_linker, link_input};
use crate::args::linker::{LinkLine, Name, State};
use crate::args::{Arg, Role};
use crate::inspect::Resolution;
use crate::text::{joined, list, shown};

/// The linker flags that turn one state into another.
fn flags_between(from: State, to: State) -> Vec<&'static str> {
    let choose =
        |differs: bool, is_on: bool, on, off| differs.then_some(if is_on { on } else { off });
    let flags = [
        choose(
            from.is_static != to.is_static,
            to.is_static,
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

/// Inputs that each keep their own state, at a point of the line where `around` holds.
pub fn with_states(
    inputs: Vec<(Vec<OsString>, State)>,
    around: State,
    as_group: bool,
) -> Vec<OsString> {
    let as_group = as_group && around.group.is_none();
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

/// For `order = "always"`: the line with every `-l` after the last file. `None` if they are there
/// already.
pub fn with_libraries_moved(args: &[Arg]) -> Option<Vec<OsString>> {
    let line = LinkLine::read(args);
    let after = args
        .iter()
        .rposition(|arg| matches!(arg.role, Role::Input(_)))?
        + 1;
    let mut edits = Edits::default();
    let mut moved = Vec::new();
    for request in line
        .requests
        .iter()
        .filter(|request| request.place.arg().is_some_and(|at| at < after))
    {
        if let Name::Library(name) = &request.name {
            edits.replace(&request.place, Vec::new());
            moved.push((vec![joined("-l", name)], request.state));
        }
    }
    let (is_changed, was_grouped) = (
        !moved.is_empty(),
        moved.iter().any(|(_, state)| state.group.is_some()),
    );
    edits.insert(
        after,
        with_states(moved, LinkLine::read(&args[..after]).state, was_grouped),
    );
    is_changed.then(|| edits.apply(args))
}

/// Second copies of the late libraries. Moving them could change which definition wins; a copy at
/// the end cannot.
pub struct Repetition {
    pub words: Vec<OsString>,
    pub note: String,
}

/// `written` gives the words that a request has on the final line, if cudald has replaced it.
pub fn repetition(
    args: &[Arg],
    line: &LinkLine,
    resolution: &Resolution,
    written: impl Fn(usize) -> Option<Vec<OsString>>,
) -> Option<Repetition> {
    let late = resolution
        .late
        .iter()
        .map(|&index| &resolution.inputs[index]);
    // The toolkit's libraries are appended in any case.
    let mut requests: Vec<usize> = late
        .filter(|input| !input.is_toolkit_library())
        .filter_map(|input| input.request)
        .collect();
    requests.dedup();
    let spelled = |&index: &usize| match &line.requests[index].name {
        Name::Library(name) => vec![joined("-l", name)],
        Name::Path(path) => link_input(args, path),
    };
    let names = list(requests.iter().flat_map(spelled).map(shown));
    let guards = resolution.guards.iter().map(|name| {
        (
            vec![joined("-l", name)],
            State {
                is_static: line.is_static,
                ..State::default()
            },
        )
    });
    let copies = requests.iter().map(|index| {
        (
            written(*index).unwrap_or_else(|| spelled(index)),
            State {
                whole_archive: false,
                ..line.requests[*index].state
            },
        )
    });
    let (verb, pronoun) = if requests.len() == 1 {
        ("stands", "it")
    } else {
        ("stand", "them")
    };
    (!requests.is_empty()).then(|| Repetition {
        words: with_states(
            guards.chain(copies).collect(),
            line.state,
            requests.len() > 1,
        ),
        note: format!(
            "{names} {verb} before the code that needs {pronoun}, so cudald named \
             {pronoun} again at the end of the line"
        ),
    })
}
