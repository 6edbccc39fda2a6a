//! Supplies NPP's calls without a context, and those that take a size in an `int`. The toolkit's own
//! headers say which functions exist, and what parameters they take.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::args::Language;
use crate::diagnostic::Finding;
use crate::mend::editor::Editor;
use crate::mend::fix::{LANGUAGE, file};
use crate::mend::lexer::Code;
use crate::mend::markers::Owner;
use crate::mend::supplied::File;
use crate::mend::*;
use crate::paths;
use crate::text::{file_name, shown};

pub struct Npp;

/// A subject is the name of a function. After this prefix, it means the form with an `int` for the size.
const WITH_INT: &str = "int ";
/// The subject for a C source with sizes, whose calls need an edit.
const IN_C: &str = "int in C";
/// The subject for a source that really passes an `int`. It only adds to the note.
const HAS_AN_INT: &str = "an int for a size";

struct Parameter {
    declaration: String,
    name: String,
    is_size: bool,
}

type Prototypes = BTreeMap<String, Vec<Parameter>>;

fn prototypes_in(code: &Code) -> impl Iterator<Item = (String, Vec<Parameter>)> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let parameter = move |tokens: std::ops::Range<usize>| {
        let end = tokens.clone().find(|&at| code.is(at, "["));
        Parameter {
            name: text(code.before(end.unwrap_or(tokens.end))),
            is_size: code.has_at(tokens.start, &["size_t", "*"]),
            declaration: text(&code.spelled(tokens)),
        }
    };
    let is_function = |&at: &usize| code.before(at) == b"NppStatus" && code.is(at + 1, "(");
    code.all().filter(is_function).map(move |at| {
        let parameters = code.arguments(at + 1).into_iter().map(parameter);
        (text(code.token(at)), parameters.collect())
    })
}

fn headers(setup: Setup) -> Vec<PathBuf> {
    let main = setup.toolkit.and_then(|it| it.header("npp.h"));
    let mut all = main
        .and_then(|it| Some(paths::entries(it.parent()?)))
        .unwrap_or_default();
    all.retain(|it| file_name(it).starts_with(b"npp") && file_name(it).ends_with(b".h"));
    all
}

/// Reads the headers only once, since they have ten megabytes and a process has one toolkit.
fn prototypes(setup: Setup) -> &'static Prototypes {
    static READ: OnceLock<Prototypes> = OnceLock::new();
    READ.get_or_init(|| {
        let texts = headers(setup)
            .into_iter()
            .filter_map(|it| fs::read(it).ok());
        let each = texts.map(|text| Vec::from_iter(prototypes_in(&Code::new(text))));
        each.flatten().collect()
    })
}

/// The parameters of a function, as declared or as those of its form with a context.
fn parameters<'a>(all: &'a Prototypes, name: &str) -> Option<&'a [Parameter]> {
    let without_context = || Some(all.get(&format!("{name}_Ctx"))?.split_last()?.1);
    all.get(name).map(Vec::as_slice).or_else(without_context)
}

fn is_undeclared(setup: Setup, name: &str) -> bool {
    name.starts_with("npp")
        && (setup.has_lost(name, "npp") || {
            let all = prototypes(setup);
            !all.contains_key(name) && parameters(all, name).is_some()
        })
}

fn definition(all: &Prototypes, subject: &str) -> Option<String> {
    let name = subject.trim_start_matches(WITH_INT);
    let parameters = parameters(all, name)?;
    let listed =
        |each: fn(&Parameter) -> String| Vec::from_iter(parameters.iter().map(each)).join(", ");
    let names = listed(|it| it.name.clone());
    if name == subject {
        let declared = listed(|it| it.declaration.clone());
        return Some(format!(
            "CUDALD_WITH_CONTEXT({name}, ({declared}), ({names}))\n"
        ));
    }
    let size = &parameters.iter().find(|it| it.is_size)?.name;
    let declared = listed(|it| match it.is_size {
        true => format!("int *{}", it.name),
        false => it.declaration.clone(),
    });
    let passed = listed(|it| if it.is_size { "&wide" } else { &it.name }.into());
    Some(format!(
        "CUDALD_WITH_INT({name}, ({declared}), ({passed}), {size})\n"
    ))
}

fn calls<'a>(setup: Setup, subjects: impl IntoIterator<Item = &'a String>) -> [File; 2] {
    let mut subjects = Vec::from_iter(subjects);
    // A form with an `int` calls the form with a `size_t`, so it must come later.
    subjects.sort_by_key(|it| it.starts_with(WITH_INT));
    let made = subjects
        .iter()
        .filter_map(|it| definition(prototypes(setup), it));
    let made = String::from_iter(made);
    let text = format!(
        "{}CUDALD_BEGIN\n{made}CUDALD_END\n",
        include_str!("npp_calls.h")
    );
    [("cudald/npp_calls.h".into(), text.into()), file(LANGUAGE)]
}

/// A source may include any one of NPP's headers, and the forwarders need them all.
fn wrapper(header: String) -> File {
    let text = format!(
        "#pragma GCC system_header\n#ifndef CUDALD_HAS_npp\n#define CUDALD_HAS_npp\n\
         #include_next <npp.h>\n#include \"cudald/npp_calls.h\"\n#endif\n#include_next <{header}>\n"
    );
    (header, text.into())
}

/// The forms with an `int` of the functions that the source uses.
fn forms_with_int(case: &Case) -> Found {
    let text = case.text();
    let used = text.words().filter(|word| word.starts_with("npp"));
    let forms = used.map(|name| format!("{WITH_INT}{name}"));
    let mut forms =
        Vec::from_iter(forms.filter(|it| definition(prototypes(case.setup), it).is_some()));
    forms.extend((case.language() == Language::C).then(|| IN_C.into()));
    forms
}

fn takes_a_size(setup: Setup, name: &str) -> bool {
    name.starts_with("npp")
        && parameters(prototypes(setup), name).is_some_and(|all| all.iter().any(|it| it.is_size))
}

about!(
    Npp,
    About {
        name: "old-npp",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The code calls NPP without a stream context, or gives it an `int` where a size is \
            now a `size_t`. cudald makes forwarders from the prototypes in the toolkit's own \
            headers.",
        example: "nppiFilterBox_8u_C1R(from, step, to, step, size, mask, anchor);",
        port: "call the form that ends in _Ctx, and keep sizes in a size_t",
    }
);

impl SourceMend for Npp {
    fn in_errors(&self, case: &Case) -> Found {
        let missed = case.messages().unknown_names().map(|(_, name)| name);
        let missed = missed.filter(|name| is_undeclared(case.setup, name));
        let mut found = Found::from_iter(missed.map(String::from));
        let refused = case.words_of_refused_calls();
        if refused.iter().any(|name| takes_a_size(case.setup, name)) {
            found.extend(forms_with_int(case));
            found.push(HAS_AN_INT.into());
        }
        found
    }

    /// C compiles a call of an unknown function, and passes its floats as doubles. It also lets NPP
    /// write a `size_t` into an `int`. Only the compiler knows the type of a size, so a C source gets
    /// both forms, and its object then shows which one it has used.
    fn in_output(&self, case: &Case) -> Found {
        let is_missing = |name: &str| is_undeclared(case.setup, name);
        let mut found = case.undeclared_calls(is_missing);
        let has_a_size = |name: &str| takes_a_size(case.setup, name);
        if case.language() == Language::C && case.compiled.may_call(has_a_size) {
            found.extend(forms_with_int(case));
        }
        if case.tried.has(self)
            && case
                .compiled
                .has_symbol(|it| it.starts_with(b"cudald_old_npp"))
        {
            found.push(HAS_AN_INT.into());
        }
        found
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let is_needed = |name: &&str| is_undeclared(case.setup, name) && !text.may_declare(name);
        text.words().filter(is_needed).map(String::from).collect()
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix) {
        let names = headers(setup)
            .into_iter()
            .filter_map(|it| it.file_name().map(shown));
        fix.put_first(
            self.name(),
            names.map(wrapper).chain(calls(setup, subjects)),
        );
        fix.want(subjects.iter().filter(|it| setup.has_lost(it, "npp")));
        let size_of = |subject: &String| {
            let name = subject.strip_prefix(WITH_INT)?;
            let index = parameters(prototypes(setup), name)?
                .iter()
                .position(|it| it.is_size)?;
            Some(format!("{name}_{index}"))
        };
        if subjects.contains(IN_C) {
            fix.edit(self, &subjects.iter().filter_map(size_of).collect());
        }
    }

    /// C has no overloads, so `_Generic` picks the form by the type of the size. A macro could not find
    /// that argument after a literal such as `(NppiSize){640, 480}`. Each subject is a function's name
    /// and the index of its size.
    fn edit(&self, subjects: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for (name, index) in subjects.iter().filter_map(|it| it.rsplit_once('_')) {
            for at in text
                .calls(name)
                .filter(|&at| text.owner(at) == Owner::Project)
            {
                let size = index
                    .parse()
                    .ok()
                    .and_then(|it| text.arguments(at + 1).into_iter().nth(it));
                let Some(size) = size else { continue };
                let choices = format!(
                    "), int *: cudald_old_{name}, unsigned *: cudald_old_{name}, default: {name})"
                );
                editor.replace(
                    at,
                    [
                        b"__extension__ _Generic((",
                        &text.spelled(size)[..],
                        choices.as_bytes(),
                    ]
                    .concat(),
                );
            }
        }
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        case.mend_has_failed(self)
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let shown = subjects.iter().filter(|it| !it.starts_with(WITH_INT));
        let notes = shown.map(|it| match it == HAS_AN_INT {
            true => "NPP's sizes in an int".into(),
            false => "NPP's calls without a context".into(),
        });
        Vec::from_iter(Subjects::from_iter(notes))
    }
}

/// NPP 13 declares thousands of calls that it does not export. A call that NPP does not declare is
/// left to a finding, because its caller had no prototype and may have passed the wrong types.
impl BuildMend for Npp {
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions> {
        let is_needed = |name: &&&str| {
            link.setup
                .toolkit
                .is_some_and(|it| it.has_only_with_context(name))
                && prototypes(link.setup).contains_key(**name)
        };
        let mended = Vec::from_iter(
            link.undefined
                .iter()
                .filter(is_needed)
                .map(|it| it.to_string()),
        );
        mended.first()?;
        let source = "#include <npp.h>\n\
            #define CUDALD_FUNCTION __attribute__((weak, visibility(\"hidden\")))\n\
            #include \"cudald/npp_calls.h\"\n";
        let files = calls(link.setup, &mended).into_iter();
        let folder = fix.supply(self.name(), files.chain([file(("definitions.c", source))]));
        Some(Definitions {
            source: folder.join("definitions.c"),
            reason: "an object calls NPP without a context",
            mended: vec!["NPP's calls without a context".into()],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarder_has_the_parameters_of_the_form_with_a_context() {
        let header = "/** NppStatus nppiOther_Ctx(int a, NppStreamContext c); */ NppStatus\n\
            nppiSize_Ctx(const Npp8u * pSrc[3] /* planes */, size_t * hpSize, NppStreamContext c);";
        let all = Prototypes::from_iter(prototypes_in(&Code::new(header.into())));
        assert_eq!(
            definition(&all, "nppiSize").unwrap(),
            "CUDALD_WITH_CONTEXT(nppiSize, (const Npp8u * pSrc[3], size_t * hpSize), (pSrc, hpSize))\n"
        );
        let with_int = definition(&all, "int nppiSize_Ctx").unwrap();
        assert!(with_int.contains("int *hpSize, NppStreamContext c), (pSrc, &wide, c), hpSize)"));
        assert_eq!(definition(&all, "nppiOther"), None);
    }
}
