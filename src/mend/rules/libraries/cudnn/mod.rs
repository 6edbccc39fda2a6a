//! How cuDNN 5 to 7 chose algorithms and described convolutions, and the headers of cuDNN 8.

use crate::inspect::messages::Message;
use crate::mend::fix::headers;
use crate::mend::*;

pub struct Cudnn;

/// These got one more parameter in cuDNN 6.
const CHANGED: [&str; 2] = [
    "cudnnSetConvolution2dDescriptor",
    "cudnnGetConvolution2dDescriptor",
];

about!(
    Cudnn,
    About {
        name: "old-cudnn",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source chooses algorithms or describes convolutions as cuDNN 5 to 7 did, or \
            includes a header of cuDNN 8. cudald forwards those calls to today's cuDNN.",
        example: "cudnnGetConvolutionForwardAlgorithm(handle, x, w, conv, y, preference, 0, \
            &algorithm);",
        port: "call today's functions of cuDNN, and include only cudnn.h",
    }
);

impl SourceMend for Cudnn {
    fn in_errors(&self, case: &Case) -> Found {
        let mut found = case.missed("cudnn");
        // nvcc does not say which call it has refused.
        let is_refusal = |error: &Message| {
            error.shows(Symptom::TooFewArguments) || CHANGED.iter().any(|it| error.mentions(it))
        };
        if case.errors().any(is_refusal) {
            let text = case.text();
            let is_old = |name| text.calls(name).any(|at| text.arguments(at + 1).len() == 8);
            found.extend(
                CHANGED
                    .into_iter()
                    .filter(|it| is_old(it))
                    .map(String::from),
            );
        }
        let header = case.messages().missing_header();
        let is_lost = |header: &&str| case.setup.has_lost(header, "cudnn");
        found.extend(header.filter(is_lost).map(String::from));
        found
    }

    /// C compiles a call of an unknown function with only a warning.
    fn in_output(&self, case: &Case) -> Found {
        case.missed("cudnn")
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        // The table cannot know which cuDNN this is, but an error has shown that.
        match case.mends.has(self) {
            true => case.removed_in(text, "cudnn"),
            false => Found::new(),
        }
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let (lost, names): (Vec<_>, Vec<_>) = subjects.iter().partition(|it| it.ends_with(".h"));
        let whole = |header: &String| (header.clone(), "#include <cudnn.h>\n".into());
        let files = headers!["cudnn_calls.h"].into_iter();
        let files = files.chain(lost.into_iter().map(whole));
        fix.after(&["cudnn.h"], "CUDNN_MAJOR", self.name(), files);
        fix.want(names);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["what cuDNN has lost or changed".into()]
    }
}
