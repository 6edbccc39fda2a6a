//! Supplies the calls with which cuDNN 5 to 7 chose algorithms and described convolutions, their
//! precision, and the headers of cuDNN 8.

use crate::diagnostic::Finding;
use crate::inspect::messages::Message;
use crate::mend::fix::{WRAPPERS, file, headers};
use crate::mend::*;

pub struct Cudnn;

/// The subject for a source whose convolutions must not round floats to TF32.
const OLD_PRECISION: &str = "old_precision";

/// These two functions got one more parameter in cuDNN 6.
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
            includes a header of cuDNN 8. cudald forwards those calls to today's cuDNN, and keeps \
            the convolutions of an old project from rounding floats to TF32.",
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

    /// Code for cuDNN 7 may compile as it is. Only the project's age then shows that it knew no TF32.
    fn in_output(&self, case: &Case) -> Found {
        let mut found = case.removed_calls("cudnn");
        let is_a_convolution = |name: &str| name.starts_with("cudnnConvolution");
        if case.compiled.may_call(is_a_convolution)
            && !case.tried.has(self)
            && case.age().is_from(Era::OldCompilers)
        {
            found.push(OLD_PRECISION.into());
        }
        found
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        // The table of removed names cannot know which cuDNN this is. Once an error has called for
        // the mend, the release is known to be a new one.
        match case.mends.has(self) {
            true => case.removed_in(text, "cudnn"),
            false => Found::new(),
        }
    }

    fn fix(&self, subjects: &Subjects, setup: Setup, fix: &mut Fix) {
        let (lost, names): (Vec<_>, Vec<_>) = subjects.iter().partition(|it| it.ends_with(".h"));
        let whole = |header: &String| (header.clone(), "#include <cudnn.h>\n".into());
        let files = headers!["cudnn_calls.h", "cudnn_precision.h"]
            .into_iter()
            .chain([file(WRAPPERS)]);
        let files = files.chain(lost.into_iter().map(whole));
        fix.after(&["cudnn.h"], "CUDNN_MAJOR", self.name(), files);
        fix.without_lto(setup);
        // The lost headers are those of cuDNN 8, which had TF32. Every lost name is older.
        fix.want(names.first().map(|_| OLD_PRECISION));
        fix.want(names.into_iter().filter(|it| *it != OLD_PRECISION));
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        case.mend_has_failed(self)
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["what cuDNN has lost or changed".into()]
    }
}
