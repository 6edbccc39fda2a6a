//! The commonest mends, where a `.cu` file's text leaves no doubt that it would fail without them.
//! That saves the failed compile. Everything less plain waits for the compiler's errors.

use std::collections::BTreeSet;

use super::code::Code;
use super::edit::Edit;
use super::mend::Mend;
use super::project::Project;
use super::tables::{self, Kind};
use crate::text::contains;

/// A quick test, before anything is parsed.
pub fn has_sign(text: &[u8]) -> bool {
    let signs = ["cudaThread", "cudaSetDouble", "texture", "surface"];
    signs.iter().any(|sign| contains(text, sign))
}

/// `project` must be all that the source includes, apart from the system's and the toolkit's.
pub fn certain_mends(project: &Project, toolkit: u32) -> BTreeSet<Mend> {
    let mut mends = BTreeSet::new();
    for removed in tables::removed().filter(|removed| removed.since <= toolkit) {
        let name = removed.name;
        let (mend, is_use): (_, fn(&Code, usize) -> bool) = match (removed.kind, name) {
            (Kind::Function, _) => (Mend::Name(removed), is_call),
            (_, "texture") => (Mend::Edit(Edit::Textures), is_declaration),
            (_, "surface") => (Mend::Edit(Edit::Surfaces), is_declaration),
            _ => continue,
        };
        let may_be_own = [
            "define",
            "struct",
            "class",
            "using",
            "cudaError_t",
            "cudaError",
            "int",
            "void",
        ]
        .iter()
        .any(|word| project.has(&[word, name]));
        if !may_be_own
            && !project.gives_references_to_the_driver()
            && project.has_for_certain(name, is_use)
        {
            mends.insert(mend);
        }
    }
    mends
}

/// As a statement of its own, since a macro may discard its argument.
fn is_call(code: &Code, name: usize) -> bool {
    matches!(code.before(name), b";" | b"{" | b"}") && code.is(name + 1, "(")
}

fn is_declaration(code: &Code, name: usize) -> bool {
    let declares = |end: usize| code.is_name(end + 1) && code.is(end + 2, ";");
    matches!(code.before(name), b"" | b";" | b"}" | b"static")
        && code.is(name + 1, "<")
        && code.closing_angle(name + 1).is_some_and(declares)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_compile_is_foreseen() {
        for (source, count) in [
            ("texture<int, 1> t; void f() { cudaThreadExit(); }", 2),
            (
                "#ifndef A_H\n#define A_H\nstatic surface<void, 2> s;\n#endif",
                1,
            ),
            ("#if OLD\ntexture<int> t;\n#endif", 0),
            ("#ifndef NEW\n#define OLD\ntexture<int> t;\n#endif", 0),
            ("#ifndef A\n#define A\n#else\ntexture<int> t;\n#endif", 0),
            (
                "#ifndef A\n#define A\n#endif\n#if OLD\ntexture<int> t;\n#endif",
                0,
            ),
            ("template <class T> struct texture {}; texture<int> t;", 0),
            ("void f() { DEBUG(cudaThreadExit()); }", 0),
            (
                "#define cudaThreadExit cudaDeviceReset\nvoid f() { cudaThreadExit(); }",
                0,
            ),
        ] {
            let mends = certain_mends(&Project::of_text(source), 13);
            assert_eq!(mends.len(), count, "{source}");
        }
    }
}
