//! GPU architectures, and which code runs on which of them.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    Portable,
    /// `sm_100f`: later members of the same major version only.
    Family,
    /// `sm_90a`: exactly this architecture.
    Specific,
}

/// An architecture without its `sm_` or `compute_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch {
    pub number: u32,
    pub variant: Variant,
}

impl Arch {
    pub fn portable(number: u32) -> Self {
        Arch {
            number,
            variant: Variant::Portable,
        }
    }

    pub fn sm(self) -> String {
        format!("sm_{self}")
    }

    pub fn compute(self) -> String {
        format!("compute_{self}")
    }

    fn is_tegra(self) -> bool {
        [32, 53, 62, 72, 87, 88, 101].contains(&self.number)
    }

    /// Whether machine code for `self` runs on `gpu`, whichever toolkit has built it.
    pub fn cubin_runs_on(self, gpu: Arch) -> bool {
        self.cubin_of_release_runs_on(gpu, None)
    }

    /// Like `cubin_runs_on`, for code from a known toolkit. A Jetson runs only its own machine code,
    /// except that Xavier and Orin also run desktop code from CUDA 13.2 on.
    pub fn cubin_of_release_runs_on(self, gpu: Arch, toolkit: Option<Version>) -> bool {
        let runs_desktop_code = match gpu.number {
            32 | 53 | 62 | 101 => false,
            72 | 87 => toolkit.is_some_and(|it| (it.major, it.minor) >= (13, 2)),
            _ => true,
        };
        self.cubin_suits(gpu) && (runs_desktop_code || self.number == gpu.number)
    }

    /// Whether `gpu` has the instructions of machine code for `self`. nvlink asks no more than that.
    pub fn cubin_suits(self, gpu: Arch) -> bool {
        // Code for a Tegra chip runs on no other chip, and such a chip is in no other's family.
        let exact = match self.variant {
            Variant::Portable => self.is_tegra(),
            Variant::Family => self.is_tegra() || gpu.is_tegra(),
            Variant::Specific => true,
        };
        self.number == gpu.number
            || (!exact && self.number / 10 == gpu.number / 10 && self.number < gpu.number)
    }

    /// Whether PTX for `self` can be compiled for `gpu`.
    pub fn ptx_runs_on(self, gpu: Arch) -> bool {
        match self.variant {
            Variant::Portable => self.number <= gpu.number,
            Variant::Family | Variant::Specific => self.cubin_suits(gpu),
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let suffix = match self.variant {
            Variant::Portable => "",
            Variant::Family => "f",
            Variant::Specific => "a",
        };
        write!(f, "{}{suffix}", self.number)
    }
}

impl FromStr for Arch {
    type Err = String;

    /// Takes `sm_90a`, `SM_80`, `compute_80`, `lto_80`, `80` and `8.0`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let prefixes = ["sm_", "sm", "compute_", "lto_"];
        let bare = prefixes
            .iter()
            .find_map(|prefix| lower.strip_prefix(prefix))
            .unwrap_or(&lower);
        let (digits, variant) = match (bare.strip_suffix('a'), bare.strip_suffix('f')) {
            (Some(digits), _) => (digits, Variant::Specific),
            (_, Some(digits)) => (digits, Variant::Family),
            _ => (bare, Variant::Portable),
        };
        let digits = match digits.split_once('.') {
            Some((major, minor)) if minor.len() == 1 => format!("{major}{minor}"),
            _ => digits.to_owned(),
        };
        match digits.parse() {
            Ok(number @ 10..1000) => Ok(Arch { number, variant }),
            _ => Err(format!(
                "`{}` is not a GPU architecture such as sm_80",
                crate::text::shown(text)
            )),
        }
    }
}

/// A version of the toolkit, the driver's API or the PTX language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    /// The PTX language of both CUDA 12.5 and 12.6.
    pub const PTX_OF_TWO_RELEASES: Version = Version { major: 8, minor: 5 };

    /// Reads CUDA's own encoding of a version, in which 12090 is 12.9.
    pub fn from_code(code: u32) -> Self {
        Version {
            major: code / 1000,
            minor: code % 1000 / 10,
        }
    }

    /// The toolkit that introduced a PTX language version, from CUDA 9 on.
    pub fn of_ptx(isa: Version) -> Option<Self> {
        let (major, minor) = match (isa.major, isa.minor) {
            (6, minor @ 0..=2) => (9, minor),
            (6, minor) => (10, minor - 3),
            (8, minor @ 6..) => (12, minor + 1),
            (major @ 7.., minor) => (major + 4, minor),
            _ => return None,
        };
        Some(Version { major, minor })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.split('.').map(|part| part.parse().ok());
        match (numbers.next().flatten(), numbers.next().unwrap_or(Some(0))) {
            (Some(major), Some(minor)) => Ok(Version { major, minor }),
            _ => Err(format!(
                "`{}` is not a CUDA version such as 12.9",
                crate::text::shown(text)
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arch(text: &str) -> Arch {
        text.parse().unwrap()
    }

    #[test]
    fn spellings() {
        for text in ["sm_80", "SM_80", "80", "8.0", "compute_80", " sm80 "] {
            assert_eq!(arch(text), Arch::portable(80));
        }
        for text in ["", "sm_", "8", "sm_80x", "8.00"] {
            assert!(text.parse::<Arch>().is_err(), "{text}");
        }
    }

    #[test]
    fn what_runs_where() {
        let cases = [
            ("80", "86", true, true),
            ("80", "90", false, true),
            ("86", "80", false, false),
            ("87", "89", false, true),
            ("80", "87", false, true),
            ("87", "87", true, true),
            ("50", "53", false, true),
            ("61", "62", false, true),
            ("90a", "90", true, true),
            ("90a", "100", false, false),
            ("100a", "103", false, false),
            ("100f", "103", true, true),
            ("100f", "101", false, false),
            ("100f", "120", false, false),
        ];
        for (code, gpu, cubin, ptx) in cases {
            let found = (
                arch(code).cubin_runs_on(arch(gpu)),
                arch(code).ptx_runs_on(arch(gpu)),
            );
            assert_eq!(found, (cubin, ptx), "{code} on {gpu}");
        }
    }

    #[test]
    fn ptx_versions_name_their_toolkit() {
        for (isa, toolkit) in [
            ("6.5", "10.2"),
            ("7.8", "11.8"),
            ("8.4", "12.4"),
            ("8.8", "12.9"),
            ("9.0", "13.0"),
        ] {
            assert_eq!(Version::of_ptx(isa.parse().unwrap()), toolkit.parse().ok());
        }
    }
}
