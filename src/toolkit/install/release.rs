//! The range of CUDA releases that would satisfy a request.

use std::fmt;

use crate::error::{Error, Result};
use crate::gpu_arch::Version;
use crate::text::shown;
use crate::toolkit::gpus::Driver;

/// NVIDIA's wheels of earlier releases have no nvcc.
const FIRST_WITH_WHEELS: Version = Version {
    major: 13,
    minor: 0,
};
/// conda-forge has no nvcc of earlier releases.
const FIRST_ON_OFFER: Version = Version {
    major: 12,
    minor: 0,
};
const OLDEST_GPU_OF_13: u32 = 75;
const OLDEST_GPU_OF_12: u32 = 50;

#[derive(Debug, PartialEq, Eq)]
pub struct Releases {
    from: Version,
    before: Option<Version>,
    /// The exact update, such as 13.2.2, if the request names one and the supplier can select it.
    pub update: Option<String>,
}

fn next_minor(version: Version) -> Version {
    Version {
        minor: version.minor.saturating_add(1),
        ..version
    }
}

fn too_old(what: &str) -> Error {
    Error::Message(format!(
        "{what}, and the compilers on offer are 12.0 and later\n  help: install CUDA 11 from your \
         distribution (Debian 12: `sudo apt install nvidia-cuda-toolkit`) or from NVIDIA's archive"
    ))
}

impl Releases {
    pub fn named(text: &str) -> Result<Self> {
        let from: Version = text.parse().map_err(Error::Message)?;
        let numbers: Vec<_> = text.split('.').map(str::parse::<u32>).collect();
        if numbers.iter().any(|number| number.is_err()) {
            return Err(Error::Message(format!(
                "`{}` is not a CUDA version such as 13.2",
                shown(text)
            )));
        }
        if from < FIRST_ON_OFFER {
            return Err(Error::Message(format!(
                "cannot install CUDA {text}: the versions on offer are 12.0 and later, and only \
                 the runtime libraries of 9.2 to 11.8, apart from 11.4\n  help: `cudald toolkit \
                 install 11.8` serves programs that were built with any CUDA 11; older releases \
                 are in NVIDIA's archive"
            )));
        }
        let before = match numbers.len() {
            1 => Version {
                major: from.major.saturating_add(1),
                minor: 0,
            },
            _ => next_minor(from),
        };
        // conda-forge's packages tell only the minor version.
        let names_update = numbers.len() > 2 && from >= FIRST_WITH_WHEELS;
        Ok(Releases {
            from,
            before: Some(before),
            update: names_update.then(|| text.into()),
        })
    }

    /// Returns the releases that suit the driver and its GPUs. A toolkit that is newer than the
    /// driver writes PTX that the driver cannot compile.
    pub fn that_run_with(driver: Option<&Driver>) -> Result<Self> {
        let Some(driver) = driver else {
            return Ok(Releases {
                from: FIRST_WITH_WHEELS,
                before: None,
                update: None,
            });
        };
        let oldest_gpu = driver
            .gpus
            .iter()
            .map(|gpu| gpu.arch.number)
            .min()
            .unwrap_or(u32::MAX);
        if driver.version < FIRST_ON_OFFER {
            return Err(too_old(&format!(
                "the driver supports CUDA {} at most",
                driver.version
            )));
        }
        if oldest_gpu < OLDEST_GPU_OF_12 {
            return Err(too_old(&format!(
                "no CUDA after 11 builds for this sm_{oldest_gpu} GPU"
            )));
        }
        let mut before = next_minor(driver.version);
        if oldest_gpu < OLDEST_GPU_OF_13 {
            before = before.min(FIRST_WITH_WHEELS);
        }
        let from = if before > FIRST_WITH_WHEELS {
            FIRST_WITH_WHEELS
        } else {
            FIRST_ON_OFFER
        };
        Ok(Releases {
            from,
            before: Some(before),
            update: None,
        })
    }

    pub fn contains(&self, version: Version) -> bool {
        self.from <= version && self.before.is_none_or(|before| version < before)
    }

    pub fn has_wheels(&self) -> bool {
        self.from >= FIRST_WITH_WHEELS
    }

    /// Returns the range in a spelling that both pip and conda accept.
    pub fn range(&self) -> String {
        match self.before {
            Some(before) => format!(">={},<{before}", self.from),
            None => format!(">={}", self.from),
        }
    }
}

impl fmt::Display for Releases {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.update, self.before) {
            (Some(update), _) => write!(f, "CUDA {update}"),
            (None, None) => write!(f, "the newest CUDA"),
            (None, Some(before)) if before == next_minor(self.from) => {
                write!(f, "CUDA {}", self.from)
            }
            (None, Some(before)) => write!(f, "the newest CUDA before {before}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu_arch::Arch;
    use crate::toolkit::gpus::Gpu;

    #[test]
    fn a_version_may_be_shortened_but_not_guessed() {
        let range = |text| Releases::named(text).map(|releases| releases.range()).ok();
        assert_eq!(range("13").unwrap(), ">=13.0,<14.0");
        assert_eq!(range("12.9").unwrap(), ">=12.9,<12.10");
        assert_eq!(Releases::named("13.2.2").unwrap().update.unwrap(), "13.2.2");
        assert_eq!(Releases::named("12.4.0").unwrap().to_string(), "CUDA 12.4");
        for text in ["1", "11.8", "", "13.", "13.0.x"] {
            assert_eq!(range(text), None, "{text}");
        }
    }

    #[test]
    fn the_driver_and_the_oldest_gpu_set_the_limit() {
        let cases: [(&str, &[u32], Option<&str>); 7] = [
            ("13.0", &[90], Some(">=13.0,<13.1")),
            ("13.4", &[], Some(">=13.0,<13.5")),
            ("13.0", &[90, 70], Some(">=12.0,<13.0")),
            ("12.4", &[80], Some(">=12.0,<12.5")),
            ("12.2", &[61], Some(">=12.0,<12.3")),
            ("12.2", &[37], None),
            ("11.4", &[80], None),
        ];
        for (version, gpus, range) in cases {
            let gpu = |&number: &u32| Gpu {
                name: String::new(),
                arch: Arch::portable(number),
            };
            let driver = Driver {
                version: version.parse().unwrap(),
                gpus: gpus.iter().map(gpu).collect(),
            };
            let releases = Releases::that_run_with(Some(&driver)).ok();
            assert_eq!(releases.map(|releases| releases.range()).as_deref(), range);
        }
    }
}
