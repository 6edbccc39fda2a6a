//! Supplies the runtime's functions that were older names for others, such as
//! `cudaThreadSynchronize`.

use crate::mend::fix::{LANGUAGE, file, headers};
use crate::mend::*;

pub struct RemovedFunctions;

about!(
    RemovedFunctions,
    About {
        name: "removed-functions",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The code calls a function of the runtime that was only an older name for another. \
            cudald forwards the call. C compiles such a call with only a warning, and then the \
            link gets the definition.",
        example: "cudaThreadSynchronize();",
        port: "call the function that has cudaDevice in place of cudaThread",
    }
);

impl SourceMend for RemovedFunctions {
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        case.removed_where("function", |name| text.may_need(name))
    }

    fn in_errors(&self, case: &Case) -> Found {
        case.missed("function")
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        fix.after_runtime(self.name(), headers!["removed_functions.h"]);
        fix.want(names);
    }
}

/// C compiles a call of an unknown function with only a warning.
impl BuildMend for RemovedFunctions {
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions> {
        let mended = link.missing("function")?;
        fix.want(&mended);
        let files = headers!["definitions.c", "removed_functions.h"];
        let folder = fix.supply(self.name(), files.into_iter().chain([file(LANGUAGE)]));
        Some(Definitions {
            source: folder.join("cudald/definitions.c"),
            reason: "an object calls a function that the runtime has lost",
            mended,
        })
    }
}
