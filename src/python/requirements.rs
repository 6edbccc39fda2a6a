//! Reads what a package requires, which pip would install together with it.

use pep440_rs::{VersionSpecifiers, release_specifiers_to_ranges};

use super::marker::{Installation, normalized};
use super::nvidia::Wheel;
use crate::catalogue::Part;

/// The names in a requirement are normalized.
struct Requirement {
    name: String,
    extras: Vec<String>,
    limits: VersionSpecifiers,
}

impl Requirement {
    /// Reads `NAME[EXTRAS] LIMITS`.
    fn parse(text: &str) -> Option<Self> {
        let end_of_name = text.find(['[', '(', '<', '>', '=', '!', '~', '@']);
        let (name, rest) = text.split_at(end_of_name.unwrap_or(text.len()));
        let extras = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (extras, rest) = extras.unwrap_or(("", rest));
        let limits = rest.split('@').next()?.trim_matches([' ', '(', ')']);
        Some(Requirement {
            name: normalized(name),
            extras: extras.split_terminator(',').map(normalized).collect(),
            limits: limits.parse().ok()?,
        })
    }
}

/// NVIDIA's longest lines have half as many bytes.
const LONGEST_LINE: usize = 600;
const MOST_DIGITS: usize = 18;

/// The parser of versions may panic on other text than ASCII, and on huge numbers.
fn is_safe_to_parse(line: &&str) -> bool {
    let mut numbers = line.split(|c: char| !c.is_ascii_digit());
    line.len() <= LONGEST_LINE && line.is_ascii() && numbers.all(|one| one.len() <= MOST_DIGITS)
}

/// The Python to assume where its version is not known, or makes no difference.
pub const USUAL_PYTHON: &str = "3.12";

/// The requirements of a wheel whose markers hold on this machine.
pub struct Requirements(Vec<Requirement>);

impl Requirements {
    /// Reads the text of a METADATA file, for a version of Python such as 3.11.
    pub fn parse(metadata: &str, python: &str, extra: Option<&str>) -> Self {
        let installation = Installation { python, extra };
        let if_it_holds = |line| {
            let line = str::strip_prefix(line, "Requires-Dist:")?;
            match line.split_once(';') {
                Some((_, marker)) if !installation.meets(marker) => None,
                Some((requirement, _)) => Requirement::parse(requirement),
                None => Requirement::parse(line),
            }
        };
        // The description follows the first empty line.
        let fields = metadata.lines().take_while(|line| !line.is_empty());
        Requirements(
            fields
                .filter(is_safe_to_parse)
                .filter_map(if_it_holds)
                .collect(),
        )
    }

    fn named(&self, package: &str) -> impl Iterator<Item = &Requirement> {
        self.0.iter().filter(move |one| one.name == package)
    }

    /// Returns each required package with its limits, as in `("nvidia-cublas", "==13.1.*")`.
    pub fn pins(&self) -> impl Iterator<Item = (&str, String)> {
        self.0
            .iter()
            .map(|one| (one.name.as_str(), one.limits.to_string()))
    }

    pub fn limits(&self) -> impl Iterator<Item = (&str, &VersionSpecifiers)> {
        self.0.iter().map(|one| (one.name.as_str(), &one.limits))
    }

    /// Returns each extra that is required, after the name of its package.
    pub fn extras(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.0.iter();
        all.flat_map(|one| one.extras.iter().map(|extra| (&*one.name, &**extra)))
    }

    pub fn has(&self, package: &str) -> bool {
        self.named(package).next().is_some()
    }

    /// Returns the required package that brings `wheel`, in a version that has its library.
    pub fn provider_of(&self, wheel: Wheel) -> Option<String> {
        let package = wheel.package();
        // pip takes the newest version that is allowed.
        let is_right = |number| {
            let is_pinned = !self.allows(&package, &format!(">={}", number + 1));
            self.allows(&package, &format!("=={number}.*")) && (is_pinned || !wheel.is_superseded())
        };
        if self.has(&package) && wheel.number().map(u64::from).is_none_or(is_right) {
            return Some(package);
        }
        let brings_it = |extra: &str| {
            let mut parts = Part::named(extra).into_iter().flat_map(Part::with_needs);
            extra == "all" || extra == wheel.part.name || parts.any(|part| part == wheel.part)
        };
        let toolkit = "cuda-toolkit";
        let mut extras = self.named(toolkit).flat_map(|one| &one.extras);
        (wheel.is_part_of_toolkit()
            && extras.any(|extra| brings_it(extra))
            && self.allows(toolkit, &format!("=={}.*", wheel.cuda_major)))
        .then(|| toolkit.to_owned())
    }

    /// Whether any version of `package` that `versions` describes may be installed.
    fn allows(&self, package: &str, versions: &str) -> bool {
        let limits = self
            .named(package)
            .flat_map(|one| one.limits.iter().cloned());
        let wanted = versions.parse().into_iter();
        let all: VersionSpecifiers = limits.chain(wanted).collect();
        !release_specifiers_to_ranges(all).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_requirement_counts_only_if_pip_would_install_the_library() {
        let (runtime, old_cudnn) = ("libcudart.so.13", "libcudnn.so.8");
        let deep = format!("nvidia-cuda-runtime; {}", "(".repeat(LONGEST_LINE - 40));
        #[rustfmt::skip]
        let cases = [
            ("NVIDIA_cuda.runtime (>=13)", runtime, true),
            ("nvidia-cuda-runtime; sys_platform != 'win32' and python_version >= '3.9'", runtime, true),
            ("nvidia-cuda-runtime; extra == 'x' or os_name == 'posix'", runtime, true),
            ("nvidia-cuda-runtime; extra==\"x\"", runtime, false),
            ("nvidia-cuda-runtime; 'x' == extra", runtime, false),
            ("nvidia-cuda-runtime; sys_platform == 'win32'", runtime, false),
            ("nvidia-cuda-runtime; python_version < '3.9'", runtime, false),
            ("nvidia-cuda-runtime @ file:///runtime.whl", runtime, true),
            ("nvidia-cuda-runtime<13", runtime, false),
            ("nvidia-cuda-runtime-cu12", runtime, false),
            ("other\n\nRequires-Dist: nvidia-cuda-runtime", runtime, false),
            ("nvidia-cuda-runtime==18446744073709551615.*", runtime, false),
            ("nvidia-cuda-runtime; os_name == 'é' andé", runtime, false),
            (&deep, runtime, false),
            ("cuda-toolkit[cudart]==13.0.2", runtime, true),
            ("cuda-toolkit[all]", runtime, true),
            ("cuda-toolkit[cusolver]", "libcublas.so.13", true),
            ("cuda-toolkit[cublas]", runtime, false),
            ("cuda-toolkit[cudart]==12.*", runtime, false),
            ("nvidia-cudnn-cu12>=8.9,<9", old_cudnn, true),
            ("nvidia-cudnn-cu12>=8.9", old_cudnn, false),
            ("nvidia-cudnn-cu13", "libcudnn.so.9", true),
        ];
        for (line, library, counts) in cases {
            let requirements =
                Requirements::parse(&format!("Requires-Dist: {line}\n"), "3.11", None);
            let wheel = Wheel::with_library(library.as_bytes(), 13).unwrap();
            assert_eq!(requirements.provider_of(wheel).is_some(), counts, "{line}");
        }
    }
}
