//! Supplies texture and surface references, which nvcc and the driver still implement. references.h
//! says how.

use std::ops::Range;

use bstr::ByteSlice;

use crate::args::Mode;
use crate::diagnostic::{Finding, Kind};
use crate::mend::fix::{LANGUAGE, WRAPPERS, file, headers};
use crate::mend::markers::Owner;
use crate::mend::supplied::File;
use crate::mend::*;

pub struct References;

/// Each word is the name of a template, and also marks that template's rows in the table of removed
/// names.
const KINDS: [&str; 2] = ["texture", "surface"];

/// The subject for references that must stay although no C++ code uses them. nvcc drops those now,
/// but inline PTX may name one, and a program may ask the driver for one.
const KEPT: &str = "kept";

fn files() -> impl Iterator<Item = File> {
    let own = headers![
        "references.h",
        "binding.h",
        "driver.h",
        "last_error.h",
        "registration.h",
        "surfaces.h",
        "textures.h"
    ];
    own.into_iter().chain([file(WRAPPERS)])
}

fn kinds_where(test: impl Fn(&str) -> bool) -> Found {
    KINDS
        .into_iter()
        .filter(|kind| test(kind))
        .map(String::from)
        .collect()
}

/// Whether a declaration starts with this template, and the source has none of its own.
fn declares_one(text: &Text, template: &str) -> bool {
    let uses = text.uses(template);
    let is_a_type = |&at: &usize| {
        text.is(at + 1, "<")
            && matches!(
                text.before(at),
                b"" | b";" | b"}" | b"{" | b"static" | b"typedef"
            )
    };
    let starts_one = |&at: &usize| {
        text.closing_angle(at + 1)
            .is_some_and(|end| text.is_name(end + 1))
    };
    let is_own = |&at: &usize| {
        text.is_any(at + 1, &["{", ":", "final"])
            || matches!(
                text.before(at),
                b"struct" | b"class" | b"union" | b"using" | b"::"
            ) && !text.is(at + 1, "<")
    };
    uses.iter().filter(|at| is_a_type(at)).any(starts_one) && !uses.iter().any(is_own)
}

/// `texture` is an ordinary word too, so only its use as a template counts.
fn misses_template(case: &Case, template: &str) -> bool {
    case.is_cuda()
        && case.setup.has_lost(template, template)
        && case.messages().miss(template)
        && case.text().has(&[template, "<"])
}

about!(
    References,
    About {
        name: "texture-references",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source uses texture or surface references, which CUDA 12 removed. nvcc still \
            compiles them and the driver still binds them, so cudald supplies only the \
            templates and the runtime's thin layer.",
        example: "texture<float, 2> image;",
        port: "create texture and surface objects with cudaCreateTextureObject",
    }
);

impl SourceMend for References {
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        kinds_where(|kind| {
            let mut functions = case
                .setup
                .removed(kind)
                .filter(|it| it.name.starts_with("cuda"));
            functions.any(|it| text.may_need(it.name))
                || declares_one(text, kind) && case.is_cuda() && case.setup.has_lost(kind, kind)
        })
    }

    fn in_errors(&self, case: &Case) -> Found {
        kinds_where(|kind| {
            case.missed(kind).iter().any(|name| name != kind) || misses_template(case, kind)
        })
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let instructions = ["tex.", "tld4.", "txq.", "suld.", "sust.", "sured.", "suq."];
        let has_one = |ptx: &[u8]| instructions.iter().any(|it| ptx.contains_str(it));
        let has_references = case.mends.has(self) || !self.in_text(case, text).is_empty();
        let is_named_elsewhere = case.setup.line.mode == Mode::DeviceOutput
            || text.has(&["cuModuleGetTexRef"])
            || text.has(&["cuModuleGetSurfRef"])
            || text
                .own_tokens()
                .any(|at| text.string(at).is_some_and(has_one));
        Found::from_iter(
            (case.is_cuda() && has_references && is_named_elsewhere).then(|| KEPT.into()),
        )
    }

    fn choose(&self, _: &Subjects, choices: &mut Choices) {
        choices.has_references = true;
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix) {
        fix.after_runtime(self.name(), files());
        fix.want(subjects.iter().filter(|it| *it != KEPT));
        if setup.line.mode == Mode::DeviceOutput && !setup.line.has(&["-cuda", "--cuda"]) {
            fix.want(["device_code_alone"]);
        }
        if subjects.contains(KEPT) {
            fix.edit(self, &Subjects::new());
        }
    }

    /// A typedef may hide a reference's type, and the attribute does no harm to the host's variables.
    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        #[rustfmt::skip]
        const OTHERS: &[&str] = &["typedef", "template", "using", "struct", "class", "union", "enum",
            "extern", "namespace", "static_assert", "asm", "__asm__", "__attribute__", "__extension__",
            "[", ";"];
        let text = editor.text;
        for Range { start, end } in text.declarations().iter().map(|it| it.tokens.clone()) {
            let first = start + usize::from(text.is(start, "static"));
            if text.owner(start) == Owner::Project
                && text.is(end, ";")
                && !text.is_any(first, OTHERS)
            {
                editor.insert_before(start, "__attribute__((used)) ");
            }
        }
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let kinds = KINDS.iter().filter(|kind| subjects.contains(**kind));
        kinds.map(|kind| format!("{kind} references")).collect()
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        let missed = kinds_where(|kind| !case.tried.has(self) && misses_template(case, kind));
        let finding = |kind| {
            let source = crate::text::shown(&case.compiled.source.path);
            let message = format!("{source} uses `{kind}`, which was removed in CUDA 12");
            Finding::error(Kind::RemovedCudaApi, message).help(
                "switch on the setting `mend`, which needs a data folder that can be written to; \
                 or port the source to cudaCreateTextureObject, or set CUDA_HOME to a toolkit \
                 older than CUDA 12",
            )
        };
        missed.into_iter().map(finding).collect()
    }
}

/// Serves only feature tests, which merely ask whether a function exists. Any other object that calls
/// one of these functions was compiled for CUDA 11's runtime.
impl BuildMend for References {
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions> {
        let mended = KINDS.into_iter().find_map(|kind| link.missing(kind));
        let mended = mended.filter(|_| link.setup.policy.is_probe)?;
        let [source] = headers!["definitions.c"];
        let folder = fix.supply(self.name(), files().chain([source, file(LANGUAGE)]));
        Some(Definitions {
            source: folder.join("cudald/definitions.c"),
            reason: "a probe asks for a function that a source of the build would get",
            mended,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cudas_template_is_taken_for_a_reference() {
        for (source, is_cudas) in [
            ("texture<int, 1> t;", true),
            ("namespace n { typedef texture<float> T; }", true),
            (
                "template <class T> struct alignas(16) texture { T t; }; texture<int> t;",
                false,
            ),
            (
                "template <class T> using texture = T; texture<int> t;",
                false,
            ),
            ("using gl::texture; texture<int> t;", false),
            ("gl::texture<int> t;", false),
            ("void f(int texture) { texture < 3; }", false),
        ] {
            assert_eq!(
                declares_one(&Text::example("", source), "texture"),
                is_cudas,
                "{source}"
            );
        }
    }
}
