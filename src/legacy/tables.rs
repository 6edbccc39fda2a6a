//! The tables of names, which are data files.

/// How a name went away, and so what mends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Function,
    /// A function's versioned name, such as `cuCtxCreate_v2`.
    Version,
    Parameters,
    /// With the new name.
    Renamed(&'static str),
    Macro,
    Device,
    Field,
    Texture,
    Surface,
    Warp,
    Library,
    Header,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Removed {
    pub kind: Kind,
    pub name: &'static str,
    /// The first major version without it.
    pub since: u32,
}

impl Removed {
    /// Without its namespace.
    pub fn last_name(&self) -> &'static str {
        self.name.rsplit(':').next().unwrap_or(self.name)
    }

    pub fn is_the_drivers(&self) -> bool {
        self.name.starts_with("cu") && !self.name.starts_with("cuda")
    }
}

/// A name that a header declares.
pub struct Declared {
    pub header: &'static str,
    pub namespace: &'static str,
    pub name: &'static str,
}

/// Each word of a table after the first `N` of its line, with those.
fn entries<const N: usize>(
    table: &'static str,
) -> impl Iterator<Item = ([&'static str; N], &'static str)> {
    let lines = table.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| {
        let mut words = line.split_whitespace();
        let keys = [(); N].map(|()| words.next().unwrap_or_default());
        words.map(move |word| (keys, word))
    })
}

pub fn removed() -> impl Iterator<Item = Removed> {
    entries(include_str!("tables/names.txt")).filter_map(|([kind, since], word)| {
        let (name, new_name) = word.split_once('=').unwrap_or((word, ""));
        let kind = match kind {
            "function" => Kind::Function,
            "version" => Kind::Version,
            "parameters" => Kind::Parameters,
            "renamed" => Kind::Renamed(new_name),
            "macro" => Kind::Macro,
            "device" => Kind::Device,
            "field" => Kind::Field,
            "texture" => Kind::Texture,
            "surface" => Kind::Surface,
            "warp" => Kind::Warp,
            "library" => Kind::Library,
            "header" => Kind::Header,
            _ => return None,
        };
        let since = since.parse().ok()?;
        Some(Removed { kind, name, since })
    })
}

pub fn of_kind(kind: Kind) -> impl Iterator<Item = Removed> {
    removed().filter(move |removed| removed.kind == kind)
}

pub fn declared() -> impl Iterator<Item = Declared> {
    entries(include_str!("tables/includes.txt")).map(|([header, namespace], name)| Declared {
        header,
        namespace,
        name,
    })
}

/// The system's headers that others once brought in, each with a name that it declares.
pub fn of_the_system() -> impl Iterator<Item = (&'static str, &'static str)> {
    entries(include_str!("tables/system.txt")).map(|([header], name)| (header, name))
}

/// Device functions, each with the first architecture that has it.
pub fn architectures() -> impl Iterator<Item = (&'static str, u32)> {
    entries(include_str!("tables/architectures.txt"))
        .filter_map(|([number], name)| Some((name, number.parse().ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_of_a_table_is_lost() {
        let names = entries::<2>(include_str!("tables/names.txt"));
        assert_eq!(removed().count(), names.count());
        let functions = entries::<1>(include_str!("tables/architectures.txt"));
        assert_eq!(architectures().count(), functions.count());
    }
}
