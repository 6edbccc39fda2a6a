//! Reads the small tables that mends keep in text files.

/// Each word of a table after the first `N` of its line, together with those.
pub fn table<const N: usize>(
    text: &'static str,
) -> impl Iterator<Item = ([&'static str; N], &'static str)> {
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| {
        let mut words = line.split_whitespace();
        let keys = [(); N].map(|()| words.next().unwrap_or_default());
        words.map(move |word| (keys, word))
    })
}

/// The names of Thrust, CUB and the C++ library, each after its header and its namespace.
pub fn declared() -> impl Iterator<Item = ([&'static str; 2], &'static str)> {
    table(include_str!("includes.txt"))
}
