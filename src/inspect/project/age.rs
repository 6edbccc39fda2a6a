//! The range of CUDA releases that a project can have been written for.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::gpu_arch::Version;
use crate::toolkit::old_thrust::OldThrust;

/// Records what some files or a command line show of their age. Each text says where the sign was seen, as
/// in "Makefile:3 names sm_20". Releases are CUDA's major versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signs {
    /// The latest release that something arrived with.
    arrived: Option<(u32, String)>,
    /// Each release that has dropped something which the files use.
    dropped: BTreeMap<u32, String>,
    /// A feature that C++ or the build tools have dropped. Such a sign names no release of CUDA.
    outdated: Option<String>,
    /// The oldest Thrust that the sources need for a name that later ones lack.
    pub thrust: Option<OldThrust>,
    pub has_cuda: bool,
    pub uses_thrust: bool,
    /// The functions that a C file or a header makes `inline` without `static` or `extern`.
    pub plain_inline: BTreeSet<String>,
    /// A file declares a function such as `beta`, whose name `<cmath>` has since gained.
    pub has_own_special_function: bool,
}

impl Signs {
    pub fn arrived_with(&mut self, release: u32, sign: impl FnOnce() -> String) {
        if self.arrived.as_ref().is_none_or(|it| it.0 < release) {
            self.arrived = Some((release, sign()));
        }
    }

    pub fn dropped_by(&mut self, release: u32, sign: impl FnOnce() -> String) {
        self.dropped.entry(release).or_insert_with(sign);
    }

    pub fn outdated(&mut self, sign: impl FnOnce() -> String) {
        self.outdated.get_or_insert_with(sign);
    }

    pub fn needs_thrust(&mut self, release: OldThrust) {
        self.thrust = Some(self.thrust.map_or(release, |it| it.min(release)));
    }

    pub fn add(&mut self, other: Signs) {
        if let Some((release, sign)) = other.arrived {
            self.arrived_with(release, || sign);
        }
        for (release, sign) in other.dropped {
            self.dropped_by(release, || sign);
        }
        self.outdated = self.outdated.take().or(other.outdated);
        self.thrust = self.thrust.into_iter().chain(other.thrust).min();
        self.has_cuda |= other.has_cuda;
        self.uses_thrust |= other.uses_thrust;
        self.plain_inline.extend(other.plain_inline);
        self.has_own_special_function |= other.has_own_special_function;
    }

    /// Adds the signs of a command line. A user who builds an old project names today's GPU, and
    /// torch and CMake add their own `-std`. So a line cannot make old files new, unless it asks for
    /// C++20.
    pub fn add_line(&mut self, mut line: Signs, asks_for_cxx20: bool) {
        let before = Age::from(self.clone()).before;
        if let Some((before, _)) = before.filter(|_| !asks_for_cxx20) {
            line.arrived.take_if(|(release, _)| *release >= before);
        }
        self.add(line);
    }
}

/// The times that a lenient mend can belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// The project is from before CUDA 12, and shows nothing of CUDA 11 or later. Its compilers
    /// were those before gcc 10.
    OldCompilers,
    /// The project is from before CUDA 13, and shows nothing of CUDA 12 or later. Its compilers were
    /// those before gcc 13.
    EarlierCompilers,
}

/// A project is from the release `since` or a later one, and from one earlier than `before`. Either
/// bound may be unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Age {
    since: Option<(u32, String)>,
    before: Option<(u32, String)>,
    outdated: Option<String>,
    thrust: Option<OldThrust>,
    is_stated: bool,
}

impl From<Signs> for Age {
    /// A project that has something newer beside a dropped thing was kept up, so the dropped thing
    /// does not date it. If all that is newer is from before Ampere, the upkeep ended long ago.
    fn from(signs: Signs) -> Self {
        let since = signs.arrived.as_ref().map_or(0, |it| it.0);
        let (kept_up, dating): (Vec<_>, Vec<_>) =
            signs.dropped.into_iter().partition(|it| it.0 <= since);
        let abandoned = kept_up.into_iter().next().filter(|_| since < 11);
        let bounds = dating.into_iter().chain(abandoned.map(|it| (12, it.1)));
        Age {
            since: signs.arrived,
            before: bounds.min_by_key(|it| it.0),
            outdated: signs.outdated,
            thrust: signs.thrust,
            is_stated: false,
        }
    }
}

impl Age {
    /// The age that the setting `written-for` states.
    pub fn stated(release: Version) -> Self {
        let sign = format!("the setting `written-for` is {release}");
        Age {
            since: Some((release.major, sign.clone())),
            before: Some((release.major.saturating_add(1), sign)),
            outdated: None,
            thrust: match (release.major, release.minor) {
                (12, ..9) => Some(OldThrust::V2_7),
                (12, _) => Some(OldThrust::V2_8),
                _ => None,
            },
            is_stated: true,
        }
    }

    /// Whether the project is known to be older than this major release.
    pub fn is_before(&self, release: u32) -> bool {
        self.before.as_ref().is_some_and(|it| it.0 <= release)
    }

    /// Whether the project is known to be from this major release or a later one.
    pub fn is_since(&self, release: u32) -> bool {
        self.since.as_ref().is_some_and(|it| it.0 >= release)
    }

    pub fn is_from(&self, era: Era) -> bool {
        let last = match era {
            Era::OldCompilers => 11,
            Era::EarlierCompilers => 12,
        };
        match self.is_stated {
            true => self.is_before(12),
            false => !self.is_since(last) && (self.is_before(last + 1) || self.outdated.is_some()),
        }
    }

    /// The newest Thrust that fits the project, if that is not the newest of all.
    pub fn thrust(&self) -> Option<OldThrust> {
        self.is_before(12).then_some(OldThrust::V1).or(self.thrust)
    }
}

/// A clause that says what is known, and why.
impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_old = self.is_from(Era::OldCompilers);
        match (&self.since, &self.before, &self.outdated) {
            (Some((_, sign)), ..) if self.is_stated => f.write_str(sign),
            (Some((release @ 11.., sign)), ..) => {
                write!(
                    f,
                    "the project is from CUDA {release} or later, since {sign}"
                )
            }
            (_, Some((release, sign)), _) if *release <= 12 || !is_old => {
                write!(f, "the project is from before CUDA {release}, since {sign}")
            }
            (.., Some(sign)) => write!(f, "the project is old, since {sign}"),
            _ => f.write_str("nothing shows that the project is old"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signs(arrived: u32, dropped: &[u32]) -> Signs {
        let mut signs = Signs::default();
        signs.arrived_with(arrived, String::new);
        dropped
            .iter()
            .for_each(|&it| signs.dropped_by(it, String::new));
        signs
    }

    #[test]
    fn something_newer_outweighs_something_dropped() {
        for (arrived, dropped, before, is_old) in [
            (0, &[][..], None, false),
            (0, &[9, 13], Some(9), true),
            (0, &[13], Some(13), false),
            (9, &[9], Some(12), true),
            (11, &[11], None, false),
            (11, &[12], Some(12), false),
            (12, &[12, 13], Some(13), false),
        ] {
            let age = Age::from(signs(arrived, dropped));
            let found = (
                age.before.clone().map(|it| it.0),
                age.is_from(Era::OldCompilers),
            );
            assert_eq!(found, (before, is_old), "{arrived} {dropped:?}");
        }
    }

    #[test]
    fn a_new_gpu_on_the_line_leaves_old_files_old() {
        let is_old = |dropped, asks_for_cxx20| {
            let mut files = signs(0, &[dropped]);
            files.add_line(signs(12, &[]), asks_for_cxx20);
            Age::from(files).is_from(Era::EarlierCompilers)
        };
        assert!(is_old(9, false) && !is_old(9, true) && !is_old(13, false));
    }
}
