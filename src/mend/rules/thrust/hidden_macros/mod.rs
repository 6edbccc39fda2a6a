//! A project's macro, such as `N`, that the toolkit's headers have come to use as a name. It is
//! hidden while those are read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use crate::inspect::messages::{Message, words};
use crate::mend::markers::toolkit_folder;
use crate::mend::tables::declared;
use crate::mend::*;

pub struct HiddenMacros;

/// Headers with these prefixes have templates with ordinary words as parameters.
#[rustfmt::skip]
const TEMPLATE_HEADERS: &[&str] = &["thrust/", "cub/", "cuda/", "cooperative_groups", "curand_",
    "cuda_fp", "cuda_bf", "mma.h"];
/// Macros with these prefixes are meant for those headers.
const SETTINGS: &[&str] = &[
    "_",
    "THRUST",
    "CUB_",
    "CCCL",
    "CUDA",
    "LIBCUDACXX",
    "NDEBUG",
];

/// A subject is a macro, or a header that it is hidden from.
fn is_a_header(subject: &&String) -> bool {
    subject.contains(['.', '/'])
}

/// The words of the lines of the toolkit and the C++ library that could not be parsed.
fn refused_words<'a>(errors: impl Iterator<Item = &'a Message>) -> BTreeSet<String> {
    let mut numbers: BTreeMap<PathBuf, Vec<usize>> = BTreeMap::new();
    let while_parsing = errors.filter(|it| !it.is_in_an_instantiation());
    for (file, number) in while_parsing.flat_map(Message::places) {
        numbers.entry(file).or_default().push(number);
    }
    let mut refused = BTreeSet::new();
    for (file, numbers) in numbers {
        let is_the_librarys = file.to_string_lossy().contains("/include/c++/");
        if file.is_file() && (is_the_librarys || toolkit_folder(&file).is_some()) {
            let text = fs::read_to_string(file).unwrap_or_default();
            let lines = (1..).zip(text.lines()).filter(|it| numbers.contains(&it.0));
            refused.extend(lines.flat_map(|(_, line)| words(line)).map(String::from));
        }
    }
    refused
}

fn clashing(text: &Text, refused: &BTreeSet<String>) -> Found {
    let macros = text.macros().iter();
    let macros = macros.filter(|name| !SETTINGS.iter().any(|start| name.starts_with(start)));
    let has_clash = macros.clone().any(|name| refused.contains(name));
    // A compiler stops after some errors, and one letter is never a setting.
    let hidden = macros.filter(|name| has_clash && (name.len() == 1 || refused.contains(*name)));
    hidden.cloned().collect()
}

about!(
    HiddenMacros,
    About {
        name: "hidden-macros",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A macro of the project has a name that the toolkit's templates now use. cudald \
            hides the macro while those headers are read.",
        example: "#define N 100\n#include <thrust/sort.h>",
        port: "rename the macro, or define it after the includes",
    }
);

impl SourceMend for HiddenMacros {
    fn in_errors(&self, case: &Case) -> Found {
        let refused = refused_words(case.errors());
        if refused.is_empty() {
            return Found::new();
        }
        let text = case.text();
        // The macros are hidden from the headers that the project includes, and from those that
        // another mend may include for it.
        let used = declared().filter(|([_, scope], name)| text.has(&[scope, "::", name]));
        let headers = text.includes().keys().map(String::as_str);
        let headers = headers.chain(used.map(|([header, _], _)| header));
        // A wrapper is written under its header's name, which must stay within the folder.
        let headers = headers.filter(|header| {
            TEMPLATE_HEADERS.iter().any(|it| header.starts_with(it)) && !header.contains("..")
        });
        match (
            clashing(&text, &refused),
            Found::from_iter(headers.map(String::from)),
        ) {
            (macros, headers) if !macros.is_empty() && !headers.is_empty() => {
                [macros, headers].concat()
            }
            _ => Found::new(),
        }
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let (headers, macros): (Vec<_>, Vec<_>) = subjects.iter().partition(is_a_header);
        let each =
            |line: fn(&String) -> String| macros.iter().copied().map(line).collect::<String>();
        let hide = each(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n"));
        let show = each(|name| format!("#pragma pop_macro(\"{name}\")\n"));
        let wrapper = |header: &String| {
            let text = format!("#pragma GCC system_header\n{hide}#include_next <{header}>\n{show}");
            (header.clone(), text.into())
        };
        // The wrappers also stand before an older Thrust.
        let folder = fix.supply(self.name(), headers.into_iter().map(wrapper));
        fix.first_folders.insert(0, folder);
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let macros = subjects.iter().filter(|it| !is_a_header(it));
        macros
            .map(|name| format!("its macro {name} (hidden from the toolkit's headers)"))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_and_macros_that_no_error_shows_stay_visible() {
        let defines = "#define SIZE 1\n#define WIDTH 2\n#define N 3\n#define CUB_STDERR";
        let hidden = |words: [&str; 2]| {
            clashing(&Text::example("", defines), &words.map(String::from).into())
        };
        assert_eq!(hidden(["SIZE", "CUB_STDERR"]), ["N", "SIZE"]);
        assert!(hidden(["int", "CUB_STDERR"]).is_empty());
    }
}
