//! `using namespace thrust;` at file scope. Thrust has a `cub` and a `cuda` of its own, and the
//! launch code that nvcc appends to the source names the global ones without `::`.

use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::{Fault, Message, words};
use crate::mend::editor::Editor;
use crate::mend::*;
use crate::text::{file_name, shown};

pub struct UsingThrust;

const NAMESPACES: [&str; 2] = ["cub", "cuda"];
const DIRECTIVE: [&str; 4] = ["using", "namespace", "thrust", ";"];

fn is_ambiguity(error: &&Message) -> bool {
    error.fault == Fault::Clash && words(&error.text).any(|word| NAMESPACES.contains(&word))
}

fn is_in_the_stub(error: &Message) -> bool {
    let mut files = error.place.iter().map(|(file, _)| file_name(file));
    files.any(|name| name.ends_with(b".cudafe1.stub.c"))
}

about!(
    UsingThrust,
    About {
        name: "using-thrust",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "`using namespace thrust;` makes the names `cub` and `cuda` ambiguous in the launch \
            code that nvcc appends to the source. cudald qualifies them there.",
        example: "using namespace thrust;",
        port: "write thrust:: before Thrust's names",
    }
);

impl SourceMend for UsingThrust {
    fn in_errors(&self, case: &Case) -> Found {
        only_if(case.errors().filter(is_ambiguity).any(is_in_the_stub))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, subjects);
    }

    fn edited_file(&self) -> EditedFile {
        EditedFile::Stub
    }

    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for at in NAMESPACES.map(|name| text.uses(name)).concat() {
            if text.is(at + 1, "::") && text.before(at) != b"::" {
                editor.insert_before(at, " ::");
            }
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["`using namespace thrust;` beside nvcc's launch code".into()]
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        let Some(error) = case.errors().find(is_ambiguity) else {
            return Vec::new();
        };
        let text = case.text();
        let mut directives = text
            .uses("using")
            .iter()
            .filter(|&&at| text.has_at(at, &DIRECTIVE));
        let finding = |&at: &usize| {
            let (file, line) = text.place(at);
            let message = format!(
                "{}:{line}: `using namespace thrust;` gives `cub` and `cuda` a second meaning",
                shown(file)
            );
            Finding::error(Kind::AmbiguousNamespace, message)
                .evidence([format!("first at {}", case.compiled.place_of(error))])
                .help("put it after every #include, and after it write ::cub:: and ::cuda::")
        };
        Vec::from_iter(directives.next().map(finding))
    }
}
