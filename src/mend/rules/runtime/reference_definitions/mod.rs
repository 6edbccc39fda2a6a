//! Mends references that are declared before they are defined, with `extern` or as a static member.
//! Without -rdc, nvcc writes `static` before each declaration, which the host compiler refuses.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::inspect::messages::Message;
use crate::mend::editor::Editor;
use crate::mend::*;

pub struct ReferenceDefinitions;

/// Returns the name of each variable in `static TYPE a, b(1);`, with the tokens from that name on.
fn variables(text: &Text, tokens: Range<usize>) -> Option<Vec<(usize, Range<usize>)>> {
    let mut found = Vec::new();
    for part in text.split(tokens) {
        let mut end = part.start;
        while end < part.end && !text.is_any(end, &["(", "=", "{", "["]) {
            end = if text.is(end, "<") {
                text.closing_angle(end)?
            } else {
                end
            } + 1;
        }
        let name = end.checked_sub(1).filter(|&name| text.is_name(name))?;
        found.push((name, name..part.end));
    }
    Some(found)
}

about!(
    ReferenceDefinitions,
    About {
        name: "declared-references",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "A texture or surface reference is declared before it is defined, with `extern` or \
            as a static member. nvcc's generated host code then does not compile, and cudald \
            corrects that code.",
        example: "extern texture<float> table;\ntexture<float> table;",
        port: "port the reference to a texture object",
    }
);

impl SourceMend for ReferenceDefinitions {
    fn in_errors(&self, case: &Case) -> Found {
        let is_it = |error: &Message| {
            error.shows(Symptom::RepeatedStatic) || error.shows(Symptom::Redefinition)
        };
        let has_references = case.tried.choices().has_references || case.setup.version() < 12;
        only_if(case.is_cuda() && has_references && case.errors().any(is_it))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.edit(self, subjects);
    }

    fn edited_file(&self) -> EditedFile {
        EditedFile::Generated
    }

    /// nvcc's front end has accepted the source, so only a reference can be defined twice or be a
    /// repeated static member here.
    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        let mut declared: BTreeMap<Vec<u8>, usize> = BTreeMap::new();
        for declaration in text.declarations() {
            let Range { start, end } = declaration.tokens;
            let is_a_variable = text.is(start, "static") && text.is(end, ";");
            let variables = is_a_variable.then(|| variables(text, start + 1..end));
            for (name, tokens) in variables.flatten().unwrap_or_default() {
                let qualified = declaration.qualified(text.token(name));
                if text.before(name) == b"::" {
                    editor.remove(start..start + 1);
                } else if let Some(&first) = declared.get(&qualified) {
                    // The first declaration becomes the definition, and this one becomes an unused
                    // variable.
                    editor.replace(first, text.spelled(tokens));
                    editor.replace(name, format!("cudald_unused_{name}"));
                } else if tokens.len() == 1 {
                    declared.insert(qualified, name);
                }
            }
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["references that are declared before they are defined".into()]
    }
}
