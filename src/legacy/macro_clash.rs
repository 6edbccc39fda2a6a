//! A project's macro, such as `N`, that the toolkit's headers have come to use as a name.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::messages::{Error, words};
use super::project::Project;
use super::supplied::Supplied;
use super::tables;

/// How the headers start whose templates have ordinary words as parameters.
#[rustfmt::skip]
const TEMPLATE_HEADERS: &[&str] = &["thrust/", "cub/", "cuda/", "cooperative_groups", "curand_",
    "cuda_fp", "cuda_bf", "mma.h"];
/// How the macros start that are meant for those headers.
const SETTINGS: &[&str] = &[
    "_",
    "THRUST",
    "CUB_",
    "CCCL",
    "CUDA",
    "LIBCUDACXX",
    "NDEBUG",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MacroClash {
    pub name: String,
    /// The toolkit's headers that the compile includes.
    headers: BTreeSet<String>,
}

impl MacroClash {
    /// The project's macros that stand in the lines of other headers where the errors are.
    pub fn shown_by(errors: &[Error], project: &Project) -> Vec<Self> {
        let headers = template_headers(project);
        if headers.is_empty() {
            return Vec::new();
        }
        let lines = refused_lines(errors, project);
        let refused: BTreeSet<&str> = lines.iter().flat_map(|line| words(line)).collect();
        let mut macros = project.macros();
        macros.retain(|name| !SETTINGS.iter().any(|start| name.starts_with(start)));
        if !macros.iter().any(|name| refused.contains(name.as_str())) {
            return Vec::new();
        }
        // A compiler stops after some errors, and one letter is never a setting.
        macros.retain(|name| name.len() == 1 || refused.contains(name.as_str()));
        let clash = |name| MacroClash {
            name,
            headers: headers.clone(),
        };
        macros.into_iter().map(clash).collect()
    }

    /// Each stands before the toolkit's header of its name, and hides the macro while that is read.
    pub fn supplied(&self, data: &Path) -> Supplied {
        let name = &self.name;
        let wrapper = |header: &String| {
            let text = format!(
                "#pragma GCC system_header\n#pragma push_macro(\"{name}\")\n#undef {name}\n\
                 #include_next <{header}>\n#pragma pop_macro(\"{name}\")\n"
            );
            (header.clone(), text.into())
        };
        Supplied::new(data, "macro", self.headers.iter().map(wrapper))
    }
}

/// Those that the project includes, and those that another mend may include for it.
fn template_headers(project: &Project) -> BTreeSet<String> {
    let included = project.other_headers.iter().filter_map(|it| it.to_str());
    let used = tables::declared().filter(|it| project.has(&[it.namespace, "::", it.name]));
    let is_templates = |header: &&str| TEMPLATE_HEADERS.iter().any(|it| header.starts_with(it));
    included
        .chain(used.map(|it| it.header))
        // A wrapper is written under its header's name, which must stay within the folder.
        .filter(|header| is_templates(header) && !header.contains(".."))
        .map(String::from)
        .collect()
}

/// The lines outside the project that could not be parsed.
fn refused_lines(errors: &[Error], project: &Project) -> Vec<String> {
    let mut numbers: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    let while_parsing = errors.iter().filter(|it| !it.is_in_an_instantiation());
    for (file, number) in while_parsing.flat_map(Error::places) {
        numbers.entry(file).or_default().push(number);
    }
    let mut lines = Vec::new();
    for (file, numbers) in numbers {
        if file.is_file() && project.file_at(&file).is_none() {
            let text = fs::read_to_string(file).unwrap_or_default();
            let refused = (1..).zip(text.lines()).filter(|it| numbers.contains(&it.0));
            lines.extend(refused.map(|(_, line)| line.to_owned()));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::legacy::messages;

    #[test]
    fn settings_and_macros_that_no_error_shows_stay_visible() {
        let header = tempfile::NamedTempFile::new().unwrap();
        fs::write(&header, "template <int SIZE, int CUB_STDERR>\nint WIDTH;\n").unwrap();
        let project = Project::of_text(
            "#define SIZE 1\n#define WIDTH 2\n#define N 3\n#define CUB_STDERR\n\
             #include <cub/cub.cuh>\n",
        );
        let hidden = |details: &str| -> Vec<String> {
            let printed = format!("{}(1): error: expected\n{details}", header.path().display());
            let clashes = MacroClash::shown_by(&messages::errors(&printed), &project);
            clashes.into_iter().map(|clash| clash.name).collect()
        };
        assert_eq!(hidden(""), ["N", "SIZE"]);
        assert!(hidden("  detected during instantiation").is_empty());
    }
}
