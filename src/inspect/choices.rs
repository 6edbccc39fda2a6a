//! An object records each choice that all objects of a program must share. Each name that depends on
//! the choice gets a weak, hidden symbol such as `__cudald_thrust_2x8_Edge`.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    /// The release, as the setting `thrust` takes it.
    Thrust(String),
    /// The two digits of the year of a C++ standard.
    Dialect(String),
}

const PREFIX: &str = "__cudald_";

/// Objects are stored, so every later version of cudald must read these symbols.
pub fn symbol(choice: &Choice, name: &str) -> String {
    match choice {
        Choice::Thrust(release) => format!("{PREFIX}thrust_{}_{name}", release.replace('.', "x")),
        Choice::Dialect(year) => format!("{PREFIX}dialect_{year}_{name}"),
    }
}

/// Returns the name to record. A name that one of its own namespaces has too is recorded with the
/// innermost namespace, since it would otherwise stand for everything in that namespace.
pub fn name_within(namespaces: &[Vec<u8>], name: &[u8]) -> String {
    let inner = namespaces.last();
    let inner = inner.filter(|_| namespaces.iter().any(|it| it == name));
    let parts = inner.map(Vec::as_slice).into_iter().chain([name]);
    String::from_utf8_lossy(&bstr::join("__", parts)).into()
}

/// Whether a recorded name is part of a symbol's name, which is given as its `words`.
pub fn is_among(recorded: &str, words: &[&str]) -> bool {
    words.contains(&recorded) || words.windows(2).any(|pair| pair.join("__") == recorded)
}

/// The choice and the name that a symbol records, if it is such a symbol.
pub fn recorded(symbol: &[u8]) -> Option<(Choice, &str)> {
    let rest = str::from_utf8(symbol.strip_prefix(PREFIX.as_bytes())?).ok()?;
    let (kind, rest) = rest.split_once('_')?;
    let (value, name) = rest.split_once('_')?;
    match kind {
        "thrust" => Some((Choice::Thrust(value.replace('x', ".")), name)),
        "dialect" => Some((Choice::Dialect(value.into()), name)),
        _ => None,
    }
}
