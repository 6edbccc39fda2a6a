//! Decides which host compiler CUDA code gets when several are named. docs/toolkits.md explains the
//! order.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use super::{Family, is_wrapper};

/// Says what chose the host compiler, from the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    CcbinOnLine,
    /// The line starts as in `cudald g++-12`, or cudald was called through a symlink of that name.
    NamedOnLine,
    CxxSetting,
    AppendFlags,
    PrependFlags,
    NvccScript,
    CcbinVariable,
    CcSetting,
    NvccsDefault,
    /// cudald picked the compiler, because nvcc cannot use the default one.
    Accepted,
}

impl Origin {
    pub const ALL: [Origin; 10] = [
        Origin::CcbinOnLine,
        Origin::NamedOnLine,
        Origin::CxxSetting,
        Origin::AppendFlags,
        Origin::PrependFlags,
        Origin::NvccScript,
        Origin::CcbinVariable,
        Origin::CcSetting,
        Origin::NvccsDefault,
        Origin::Accepted,
    ];

    /// Whether the compiler was named for nvcc only, so that lines without CUDA ignore it.
    pub fn is_for_nvcc(self) -> bool {
        use Origin::*;
        matches!(
            self,
            CcbinOnLine | AppendFlags | PrependFlags | CcbinVariable
        )
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Origin::CcbinOnLine => "-ccbin on the line",
            Origin::NamedOnLine => "the compiler that the line names",
            Origin::CxxSetting => "the setting cxx",
            Origin::AppendFlags => "-ccbin in NVCC_APPEND_FLAGS",
            Origin::PrependFlags => "-ccbin in NVCC_PREPEND_FLAGS",
            Origin::NvccScript => "-ccbin in a script that runs nvcc",
            Origin::CcbinVariable => "NVCC_CCBIN",
            Origin::CcSetting => "the setting cc",
            Origin::NvccsDefault => "nvcc's own default",
            Origin::Accepted => "an installed compiler that nvcc accepts",
        })
    }
}

/// A compiler that someone has named: a program or a folder, perhaps with flags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub origin: Origin,
    pub words: Vec<OsString>,
}

impl Candidate {
    pub fn new(origin: Origin, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        Candidate {
            origin,
            words: words.collect(),
        }
    }

    /// Whether nvcc could use the candidate. `-ccbin cudald` leaves the choice to cudald, and a
    /// Fortran compiler cannot compile C++.
    pub fn can_serve(&self) -> bool {
        let program = self.words.iter().find(|word| !is_wrapper(word));
        program.is_some_and(|name| Family::of(Path::new(name)) != Some(Family::Fortran))
    }
}

/// Returns the candidate that wins. `None` means that nvcc's default is used.
pub fn strongest(candidates: &[Candidate]) -> Option<&Candidate> {
    candidates
        .iter()
        .filter(|candidate| candidate.can_serve())
        .min_by_key(|candidate| candidate.origin)
}

#[cfg(test)]
mod tests {
    use super::Origin::*;
    use super::*;

    #[test]
    fn the_line_beats_the_settings_and_the_environment() {
        type Case = (&'static [(Origin, &'static str)], Option<Origin>);
        let cases: [Case; 7] = [
            (
                &[(PrependFlags, "g++"), (NamedOnLine, "clang++")],
                Some(NamedOnLine),
            ),
            (
                &[(NamedOnLine, "gcc"), (CcbinOnLine, "/opt/bin")],
                Some(CcbinOnLine),
            ),
            (
                &[(PrependFlags, "g++"), (CxxSetting, "ccache g++-11")],
                Some(CxxSetting),
            ),
            (
                &[(CcSetting, "gcc"), (CcbinVariable, "g++-11")],
                Some(CcbinVariable),
            ),
            (
                &[(CcbinOnLine, "cudald"), (CcSetting, "gcc")],
                Some(CcSetting),
            ),
            (
                &[(NamedOnLine, "gfortran"), (AppendFlags, "g++")],
                Some(AppendFlags),
            ),
            (&[(CxxSetting, ""), (CcSetting, "ccache")], None),
        ];
        for (named, winner) in cases {
            let candidate =
                |&(origin, words): &(_, &str)| Candidate::new(origin, words.split_whitespace());
            let candidates: Vec<_> = named.iter().map(candidate).collect();
            assert_eq!(
                strongest(&candidates).map(|candidate| candidate.origin),
                winner,
                "{named:?}"
            );
        }
    }
}
