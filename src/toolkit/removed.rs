//! The table of the names and headers that CUDA has removed, which compiles, links and `check`
//! share. The format is explained at the top of removed.txt.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use wildmatch::WildMatch;

use super::Toolkit;
use crate::diagnostic::{Finding, Kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Removed {
    /// The removed name, or a pattern if the row stands for many names.
    pub name: &'static str,
    /// The class or namespace that the name belonged to. It is empty for a global name.
    pub scope: &'static str,
    /// The name that has replaced it unchanged. It is empty if there is none.
    pub successor: &'static str,
    /// The first major version of CUDA that lacks the name.
    pub since: u32,
    /// The word by which a mend asks for its rows, or `-`.
    pub mend: &'static str,
    pub advice: &'static str,
}

struct Table {
    rows: Vec<Removed>,
    by_name: FxHashMap<&'static str, Vec<usize>>,
    patterns: Vec<(WildMatch, usize)>,
}

fn rows_of(paragraph: &'static str) -> Option<impl Iterator<Item = Removed>> {
    let mut lines = paragraph.lines().filter(|line| !line.starts_with('#'));
    let (heading, advice) = lines.next()?.split_once(": ")?;
    let (since, mend) = heading.split_once(' ')?;
    let since = since.parse().ok()?;
    Some(lines.flat_map(str::split_whitespace).map(move |word| {
        let (name, successor) = word.split_once('=').unwrap_or((word, ""));
        let (scope, name) = name.rsplit_once("::").unwrap_or(("", name));
        Removed {
            name,
            scope,
            successor,
            since,
            mend,
            advice,
        }
    }))
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let paragraphs = include_str!("removed.txt").split("\n\n");
    let rows: Vec<_> = paragraphs.filter_map(rows_of).flatten().collect();
    let (mut by_name, mut patterns) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    for (index, row) in rows.iter().enumerate() {
        match row.name.contains(['?', '*']) {
            true => patterns.push((WildMatch::new(row.name), index)),
            false => by_name.entry(row.name).or_default().push(index),
        }
    }
    Table {
        rows,
        by_name,
        patterns,
    }
});

/// Returns the rows that match a name without its scope. Exact rows come before patterns.
pub fn named(name: &str) -> impl Iterator<Item = &'static Removed> {
    let exact = TABLE.by_name.get(name).into_iter().flatten();
    let matching = TABLE
        .patterns
        .iter()
        .filter(move |(it, _)| it.matches(name));
    let indices = exact.chain(matching.map(|(_, index)| index));
    indices.map(|&index| &TABLE.rows[index])
}

pub fn mended_by(mend: &str) -> impl Iterator<Item = &'static Removed> {
    TABLE.rows.iter().filter(move |row| row.mend == mend)
}

pub fn may_be_nvidias(name: &str) -> bool {
    #[rustfmt::skip]
    const STARTS: &[&str] = &["cu", "CU", "__cuda", "npp", "Npp", "NPP", "nv", "NV", "csr", "PFN_",
        "THRUST_"];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether the name is cuDNN's. cuDNN's version numbers are lower than any toolkit's, so its rows
/// always apply.
pub fn is_cudnns(name: &str) -> bool {
    name.starts_with("cudnn") || name.starts_with("CUDNN")
}

/// Returns the row for a name that this toolkit has lost, if its spelling alone shows that it is
/// NVIDIA's. Without a toolkit only the runtime's names count, since a library may just not be
/// installed.
pub fn lost(name: &[u8], toolkit: Option<&Toolkit>) -> Option<&'static Removed> {
    let name = str::from_utf8(name).ok()?;
    let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_gone = |row: &&Removed| match toolkit.and_then(Toolkit::version) {
        Some(version) => row.since <= version.major,
        None => starts_with(&["cuda", "__cuda"]),
    };
    if !may_be_nvidias(name) {
        return None;
    }
    // NPP removed thousands of calls together with the global stream that they ran in.
    if toolkit.is_some_and(|it| it.has_only_with_context(name)) {
        return named("nppSetStream").next();
    }
    let is_a_name = |row: &&Removed| {
        row.scope.is_empty() && row.mend != "parameters" && row.library().is_none()
    };
    let row = named(name).filter(is_a_name).find(is_gone)?;
    let exporter = toolkit.and_then(|toolkit| toolkit.exporter(name.as_bytes()));
    exporter.is_none().then_some(row)
}

impl Removed {
    /// Returns the error for a source or an object that uses `name`.
    pub fn finding(&self, by: &str, name: &str) -> Finding {
        let Removed { since, advice, .. } = self;
        // cuDNN 8 has these calls under other names, and a mend forwards to those.
        let serves_with_8 = *since == 9 || name.ends_with("RNNDescriptor");
        let (product, otherwise) = match (is_cudnns(name), serves_with_8) {
            (true, true) => (
                "cuDNN",
                "run `cudald toolkit install cudnn8`, and build with CUDALD_CUDNN8=1".into(),
            ),
            (true, _) => ("cuDNN", format!("use a cuDNN older than {since}")),
            (false, _) => (
                "CUDA",
                format!("set CUDA_HOME to a toolkit older than CUDA {since}"),
            ),
        };
        let message = format!("{by} uses `{name}`, which was removed in {product} {since}");
        Finding::error(Kind::RemovedCudaApi, message).help(format!(
            "{advice}; to keep the source as it is, {otherwise}"
        ))
    }

    /// Returns the library as it is written after `-l`, if the whole library was removed with the
    /// name.
    pub fn library(&self) -> Option<&'static str> {
        self.mend.strip_prefix("-l")
    }

    pub fn qualified(&self) -> String {
        match self.scope {
            "" => self.name.into(),
            scope => format!("{scope}::{}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_paragraph_after_the_comment_has_rows() {
        for paragraph in include_str!("removed.txt").split("\n\n").skip(1) {
            assert!(
                rows_of(paragraph).is_some_and(|it| it.count() > 0),
                "{paragraph}"
            );
        }
    }

    #[test]
    fn successors_and_neighbours_are_not_taken_for_removed() {
        let since = |name| named(name).next().map(|removed| removed.since);
        assert_eq!(since("cusparseDcsr2hyb"), Some(11));
        assert_eq!(since("cusparseScsrsv2_solve"), Some(12));
        for name in [
            "cusparseSgtsv2",
            "cusparseCsr2cscEx2",
            "nppiFilterBox_8u_C1R_Ctx",
        ] {
            assert_eq!(since(name), None);
        }
    }

    /// tests/names/compare.py has made the lists from the real releases.
    #[test]
    fn whatever_a_release_has_lost_has_a_row() {
        let lists = [
            include_str!("../../tests/names/cuda.txt"),
            include_str!("../../tests/names/cudnn.txt"),
        ];
        let mut without = Vec::new();
        for line in lists.iter().flat_map(|list| list.lines().skip(1)) {
            let (version, names) = line.split_once(' ').unwrap();
            let major: u32 = version.split('.').next().unwrap().parse().unwrap();
            for listed in names.split(' ') {
                let whole = listed.trim_matches(['<', '>']);
                let (scope, name) = whole.rsplit_once("::").unwrap_or(("", whole));
                // An ordinary word without a scope is never taken for NVIDIA's, so it needs a mend.
                let can_be_told = whole != listed || !scope.is_empty() || may_be_nvidias(name);
                let fits = |row: &Removed| {
                    row.scope == scope && row.since <= major && (can_be_told || row.mend != "-")
                };
                without.extend((!named(name).any(fits)).then_some(listed));
            }
        }
        assert!(without.is_empty(), "no row has {}", without.join(" "));
    }

    #[test]
    fn an_ordinary_word_is_not_nvidias_by_itself() {
        assert!(lost(b"cudaThreadExit", None).is_some());
        for name in ["saturate", "clockRate", "cudaMemAdvise", "cutFree"] {
            assert!(named(name).next().is_some() && lost(name.as_bytes(), None).is_none());
        }
    }
}
