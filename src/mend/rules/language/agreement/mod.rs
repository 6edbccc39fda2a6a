//! Records in an object which of its functions depend on a choice that all objects must share.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use bstr::ByteSlice;

use crate::inspect::choices::{self, Choice};
use crate::mend::declarations::Declaration;
use crate::mend::markers::Owner;
use crate::mend::*;
use crate::text::file_name;

pub struct Agreement;

about!(
    Agreement,
    About {
        name: "agreement",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A source gets an older C++ standard or an older Thrust, and one of the project's \
            headers means something else with it. Another source that reads the header without \
            that choice could give a type another layout. cudald records the choice in the \
            object as hidden symbols, and a link that mixes choices stops with the setting that \
            makes them agree.",
        example: "struct Edge { thrust::tuple<int, int, double> data; int id; };",
        port: "give all sources of the program the same standard and the same Thrust",
    }
);

const DIALECT_TESTS: &[&str] = &[
    "__cplusplus >",
    "__cplusplus <",
    "__cplusplus>",
    "__cplusplus<",
    "__cplusplus ==",
    "__GXX_EXPERIMENTAL",
    "__cpp_",
];
/// Words that macros add for newer standards, and that change no layout and no result.
#[rustfmt::skip]
const HARMLESS: &[&str] = &["noexcept", "throw", "(", ")", "constexpr", "const", "inline", "override",
    "final", "explicit", "nullptr", "__null", "0"];

/// The project's own declarations, each with its file and the tokens that another source can depend on.
/// The body of a function in the source itself is nobody else's business.
fn shared<'a>(case: &Case, text: &'a Text) -> Vec<(&'a Path, &'a Declaration, Range<usize>)> {
    let entry = |declaration: &'a Declaration| {
        let (mut tokens, file) = (
            declaration.tokens.clone(),
            text.file_of(declaration.tokens.start),
        );
        if file == case.compiled.source.path && !text.is(tokens.end, ";") {
            tokens.end = tokens
                .clone()
                .find(|&at| text.is(at, "{"))
                .unwrap_or(tokens.end);
        }
        (file, declaration, tokens)
    };
    let own = text
        .declarations()
        .iter()
        .filter(|it| text.owner(it.tokens.start) == Owner::Project);
    own.map(entry).collect()
}

/// The names whose declarations `is_affected` picks, and those that depend on them. A file that does
/// not include an affected header can only have a pointer to its types.
fn dependent_names(
    case: &Case,
    text: &Text,
    is_affected: impl Fn(Range<usize>) -> bool,
) -> BTreeSet<String> {
    let (mut names, mut files) = (BTreeSet::<&[u8]>::new(), BTreeSet::<&Path>::new());
    let mut recorded = BTreeSet::new();
    let includes = |file: &Path, header: &Path| {
        file == header || std::fs::read(file).is_ok_and(|it| it.contains_str(file_name(header)))
    };
    for (file, declaration, tokens) in shared(case, text) {
        let uses_one = tokens.clone().any(|at| names.contains(text.token(at)));
        // Other sources see a header's declaration, and not the definition that the source gives it.
        let is_sure = || match file == case.compiled.source.path {
            true => !is_declared_in_a_header(case, text, declaration),
            false => files.iter().any(|it| includes(file, it)),
        };
        if is_affected(tokens) || uses_one && is_sure() {
            if let Some(name) = declaration.name(text).map(|at| text.token(at)) {
                names.insert(name);
                recorded.insert(choices::name_within(&declaration.namespaces, name));
            }
            files.insert(file);
        }
    }
    recorded
}

fn is_declared_in_a_header(case: &Case, text: &Text, declaration: &Declaration) -> bool {
    let uses = declaration
        .name(text)
        .map_or(&[][..], |at| text.uses(text.token(at)));
    uses.iter()
        .any(|&at| text.file_of(at) != case.compiled.source.path)
}

fn for_thrust(case: &Case) -> BTreeSet<String> {
    let text = case.text();
    let is_opened = text.has(&["namespace", "thrust", ";"]);
    let opened = tables::declared().filter(|([_, scope], _)| is_opened && *scope == "thrust");
    let words = Vec::from_iter(opened.map(|(_, name)| name).chain(["thrust", "cub"]));
    dependent_names(case, &text, |mut tokens| {
        !text.has_at(tokens.start, &["using", "namespace"])
            && tokens.any(|at| text.is_any(at, &words))
    })
}

fn for_dialect(case: &Case, year: u32) -> BTreeSet<String> {
    if !case.text().mentions(DIALECT_TESTS) {
        return BTreeSet::new();
    }
    let [older, usual] =
        [Pass::Dialect(year), Pass::DefaultDialect].map(|it| case.preprocessor.text(it));
    let meaning = |text: &Text, tokens: Range<usize>| {
        let tokens = tokens.filter(|&at| !text.is_any(at, HARMLESS));
        bstr::join(" ", tokens.map(|at| text.token(at)))
    };
    let as_usual = BTreeSet::from_iter(
        shared(case, &usual)
            .into_iter()
            .map(|it| meaning(&usual, it.2)),
    );
    dependent_names(case, &older, |tokens| {
        !as_usual.contains(&meaning(&older, tokens))
    })
}

impl SourceMend for Agreement {
    /// A subject is `thrust` or `dialect`, a blank, and a name.
    fn in_errors(&self, case: &Case) -> Found {
        let (choices, mut found) = (case.choices(), Found::new());
        if choices.thrust.is_some() {
            found.extend(for_thrust(case).iter().map(|name| format!("thrust {name}")));
        }
        if let Some(year) = case.cxx_year().filter(|_| choices.is_older_dialect) {
            found.extend(
                for_dialect(case, year)
                    .iter()
                    .map(|name| format!("dialect {name}")),
            );
        }
        found
    }

    fn likely(&self, case: &Case, _: &Text) -> Found {
        self.in_errors(case)
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let Choices {
            thrust,
            standard,
            is_older_dialect,
            ..
        } = &fix.choices;
        let year = standard.as_deref().and_then(|it| it.strip_prefix("gnu++"));
        let definition = |subject: &String| {
            let (choice, name) = match subject.split_once(' ')? {
                ("thrust", name) => (Choice::Thrust(thrust.as_ref()?.to_string()), name),
                (_, name) => (
                    Choice::Dialect(year.filter(|_| *is_older_dialect)?.into()),
                    name,
                ),
            };
            let symbol = choices::symbol(&choice, name);
            Some(format!(
                "__attribute__((weak, visibility(\"hidden\"))) char {symbol} = 1;\n"
            ))
        };
        let definitions = String::from_iter(subjects.iter().filter_map(definition));
        let text = format!("#pragma GCC system_header\nextern \"C\" {{\n{definitions}}}\n");
        let folder = fix.supply(self.name(), [("choices.h".into(), text.into())]);
        fix.add(["-include".into(), folder.join("choices.h")]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        Vec::new()
    }
}
