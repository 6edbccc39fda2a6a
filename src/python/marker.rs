//! The condition after the semicolon of a Python requirement, such as
//! `sys_platform == 'linux' and extra == 'cublas'`. PEP 508 calls it an environment marker.

use pep440_rs::{Version, VersionSpecifier};

/// Real markers nest two or three parentheses, and each level costs stack.
const MOST_DEPTH: usize = 32;

/// The installation that a marker is evaluated for. It is on this machine's processor.
pub struct Installation<'a> {
    /// Python's version, such as 3.11.
    pub python: &'a str,
    pub extra: Option<&'a str>,
}

/// Returns the name of a package or an extra as pip compares it: `NVIDIA_cuda` is `nvidia-cuda`.
pub fn normalized(name: &str) -> String {
    let parts = name.trim().split(['-', '_', '.']);
    let parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
    parts.join("-").to_ascii_lowercase()
}

impl<'a> Installation<'a> {
    /// A marker that cannot be read does not hold.
    pub fn meets(&self, marker: &'a str) -> bool {
        let mut reader = Reader {
            rest: marker,
            installation: self,
        };
        reader.alternatives(0) == Some(true) && reader.rest.trim().is_empty()
    }

    fn variable(&self, name: &str) -> Option<&'a str> {
        Some(match name {
            "extra" => self.extra.unwrap_or_default(),
            "implementation_name" => "cpython",
            "implementation_version" | "python_full_version" | "python_version" => self.python,
            "os_name" => "posix",
            "platform_machine" => std::env::consts::ARCH,
            "platform_python_implementation" => "CPython",
            "platform_release" | "platform_version" => "",
            "platform_system" => "Linux",
            "sys_platform" => "linux",
            _ => return None,
        })
    }
}

/// Evaluates a marker while it reads it. Each method returns `None` for bad syntax.
struct Reader<'a, 'i> {
    rest: &'a str,
    installation: &'i Installation<'a>,
}

impl<'a> Reader<'a, '_> {
    fn takes(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        after.inspect(|after| self.rest = after).is_some()
    }

    fn alternatives(&mut self, depth: usize) -> Option<bool> {
        let mut holds = self.conjunction(depth)?;
        while self.takes("or") {
            holds |= self.conjunction(depth)?;
        }
        Some(holds)
    }

    fn conjunction(&mut self, depth: usize) -> Option<bool> {
        let mut holds = self.term(depth)?;
        while self.takes("and") {
            holds &= self.term(depth)?;
        }
        Some(holds)
    }

    fn term(&mut self, depth: usize) -> Option<bool> {
        if depth < MOST_DEPTH && self.takes("(") {
            let holds = self.alternatives(depth + 1)?;
            return self.takes(")").then_some(holds);
        }
        let (left, left_is_extra) = self.value()?;
        let operators = ["===", "==", "!=", "<=", ">=", "~=", "<", ">", "in", "not"];
        let operator = operators.into_iter().find(|one| self.takes(one))?;
        if operator == "not" && !self.takes("in") {
            return None;
        }
        let (right, right_is_extra) = self.value()?;
        Some(match left_is_extra || right_is_extra {
            true => compare(&normalized(left), operator, &normalized(right)),
            false => compare(left, operator, right),
        })
    }

    /// Reads a quoted string or a variable, and says whether it is the variable `extra`.
    fn value(&mut self) -> Option<(&'a str, bool)> {
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.takes(quote)) {
            let text;
            (text, self.rest) = self.rest.split_once(quote)?;
            return Some((text, false));
        }
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_ascii_lowercase() && c != '_');
        let name;
        (name, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some((self.installation.variable(name)?, name == "extra"))
    }
}

/// Compares versions as versions, so that 3.9 comes before 3.11, and all else as text.
fn compare(left: &str, operator: &str, right: &str) -> bool {
    let limit = format!("{operator}{right}").parse::<VersionSpecifier>();
    if let (Ok(version), Ok(limit)) = (left.parse::<Version>(), limit) {
        return limit.contains(&version);
    }
    match operator {
        "==" | "===" => left == right,
        "!=" => left != right,
        "in" => right.contains(left),
        "not" => !right.contains(left),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_hold_as_they_do_for_pip() {
        let installation = Installation {
            python: "3.11",
            extra: Some("cuda-rt"),
        };
        #[rustfmt::skip]
        let cases = [
            ("python_version >= '3.9'", true),
            ("'3.9' > python_version", false),
            ("python_version == \"3.*\"", true),
            ("extra == 'CUDA_rt'", true),
            ("os_name == 'posix' or os_name == 'nt' and extra == 'x'", true),
            ("(os_name == 'posix' or os_name == 'nt') and extra == 'x'", false),
            ("'linux' in sys_platform and platform_system not in 'Windows Darwin'", true),
            ("os_name == 'posix' and", false),
            ("(os_name == 'posix'", false),
            ("os_name == 'posix')", false),
            ("unknown != 'x'", false),
        ];
        for (marker, holds) in cases {
            assert_eq!(installation.meets(marker), holds, "{marker}");
        }
    }
}
