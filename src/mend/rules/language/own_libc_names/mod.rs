//! Keeps a project's own function or integer type when the C library's headers declare the same name.

use crate::inspect::messages::Fault;
use crate::mend::editor::Editor;
use crate::mend::markers::Owner;
use crate::mend::*;

pub struct OwnLibcNames;

about!(
    OwnLibcNames,
    About {
        name: "own-libc-names",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::CudaProject,
        explanation: "The project defines a function that glibc has since gained, such as `gettid`, or its \
            own `uint64_t` or `int64_t`, which agreed with the system's only on 32 bits. cudald \
            gives the two different names in this source, so the source keeps its own.",
        example: "static pid_t gettid(void) { return syscall(SYS_gettid); }",
        port: "remove the project's own definition, or rename it",
    }
);

/// Functions that programs had to write for themselves before glibc declared them.
#[rustfmt::skip]
const GAINED_FUNCTIONS: &[&str] = &["getline", "getdelim", "gettid", "tgkill", "getcpu", "getrandom",
    "getentropy", "memfd_create", "mlock2", "renameat2", "statx", "copy_file_range", "closefrom",
    "close_range", "reallocarray", "explicit_bzero", "strlcpy", "strlcat", "arc4random",
    "sched_setattr", "sched_getattr", "canonicalize", "roundeven", "nextup", "nextdown", "fadd",
    "fsub", "fmul", "fdiv", "ffma", "fsqrt"];
const INTEGER_TYPES: &[&str] = &["int64_t", "uint64_t"];

/// The token at which the project defines this function or type, outside any class.
fn own_definition(text: &Text, name: &str) -> Option<usize> {
    let is_definition = |at: usize| {
        let start = text.declaration_around(at).map_or(at, |it| it.tokens.start);
        let is_at_the_top = start < at && !(start..at).any(|it| text.is_any(it, &["{", "="]));
        is_at_the_top
            && match INTEGER_TYPES.contains(&name) {
                true => text.is(start, "typedef") && text.is(at + 1, ";"),
                false => text.is(at + 1, "(") && text.is(text.closing(at + 1) + 1, "{"),
            }
    };
    let mut uses = text.uses(name).iter().copied();
    uses.find(|&at| text.owner(at) == Owner::Project && is_definition(at))
}

fn uses_in_libc(text: &Text, name: &str) -> impl Iterator<Item = usize> {
    let uses = text.uses(name).iter().copied();
    uses.filter(|&at| text.owner(at) == Owner::System)
}

impl SourceMend for OwnLibcNames {
    fn in_errors(&self, case: &Case) -> Found {
        let is_refused = |name: &str| {
            let mut errors = case.errors().filter(|it| it.fault != Fault::UnknownName);
            errors.any(|it| it.mentions(name))
        };
        let is_in_both = |name: &str| {
            let text = case.text();
            own_definition(&text, name).is_some() && uses_in_libc(&text, name).next().is_some()
        };
        let names = GAINED_FUNCTIONS.iter().chain(INTEGER_TYPES);
        let clashing = names.filter(|it| is_refused(it) && is_in_both(it));
        clashing.map(|it| it.to_string()).collect()
    }

    /// Only a glibc from before the function could compile such a source.
    fn shows_age(&self, case: &Case) -> bool {
        let names = self.in_errors(case);
        !names.is_empty() && names.iter().all(|it| GAINED_FUNCTIONS.contains(&&it[..]))
    }

    fn is_suspect(&self, case: &Case) -> bool {
        case.errors_mention_a_subject_of(self)
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, names);
    }

    /// Other sources may call the project's function, so glibc's is the one to be renamed. The
    /// toolkit's headers need the system's type, so there the project's is renamed.
    fn edit(&self, names: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for name in names {
            if !INTEGER_TYPES.contains(&&name[..]) {
                uses_in_libc(text, name).for_each(|at| editor.insert_before(at, "cudald_libcs_"));
            } else if let Some(definition) = own_definition(text, name) {
                let is_own = |&at: &usize| {
                    at >= definition && text.owner(at) == Owner::Project && text.before(at) != b"::"
                };
                let uses = text.uses(name).iter().copied().filter(is_own);
                uses.for_each(|at| editor.insert_before(at, "cudald_own_"));
            }
        }
    }

    fn has_names_as_subjects(&self) -> bool {
        true
    }

    fn note(&self, names: &Subjects) -> Vec<String> {
        let note = |name| format!("the project's own {name}, which the C library has too");
        names.iter().map(note).collect()
    }
}
