//! Functions and types that NVIDIA's libraries have lost. The table is removed_calls.txt.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Removed {
    /// The first major version of CUDA without them.
    pub since: u32,
    pub advice: &'static str,
}

/// In `pattern`, `?` stands for one character and `*` for any number of them.
pub fn matches(pattern: &str, name: &str) -> bool {
    wildmatch::WildMatch::new(pattern).matches(name)
}

/// Each entry, with the patterns of its names.
fn entries() -> impl Iterator<Item = (Removed, &'static str)> {
    let entry = |paragraph: &'static str| {
        let (heading, patterns) = paragraph.split_once('\n')?;
        let (since, advice) = heading.split_once(": ")?;
        let since = since.parse().ok()?;
        Some((Removed { since, advice }, patterns))
    };
    include_str!("removed_calls.txt")
        .split("\n\n")
        .filter_map(entry)
}

pub fn lookup(name: &str) -> Option<Removed> {
    let has_it = |patterns: &str| patterns.split_whitespace().any(|one| matches(one, name));
    entries()
        .find(|(_, patterns)| has_it(patterns))
        .map(|(removed, _)| removed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_paragraph_after_the_comment_is_an_entry() {
        let paragraphs = include_str!("removed_calls.txt").split("\n\n").count();
        assert_eq!(entries().count(), paragraphs - 1);
    }

    #[test]
    fn successors_and_neighbours_are_not_taken_for_removed() {
        let since = |name| lookup(name).map(|removed| removed.since);
        assert_eq!(since("cusparseDcsr2hyb"), Some(11));
        assert_eq!(since("cusparseScsrsv2_solve"), Some(12));
        assert_eq!(since("nppiFilterBox_8u_C1R"), Some(13));
        for name in [
            "cusparseSgtsv2",
            "cusparseCsr2cscEx2",
            "nppiFilterBox_8u_C1R_Ctx",
        ] {
            assert_eq!(since(name), None);
        }
    }
}
