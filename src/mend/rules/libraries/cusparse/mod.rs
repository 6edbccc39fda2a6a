//! The calls that cuSPARSE lost in CUDA 11 and 12, forwarded to today's.

use crate::mend::fix::{LANGUAGE, headers};
use crate::mend::supplied::File;
use crate::mend::*;

pub struct Cusparse;

fn files() -> [File; 3] {
    headers!["sparse.h", "sparse_matrix.h", "sparse_typed.h"]
}

impl SourceMend for Cusparse {
    fn name(&self) -> &'static str {
        "cusparse"
    }

    fn in_errors(&self, case: &Case) -> Found {
        case.missed(self.name())
    }

    /// C compiles a call of an unknown function with only a warning.
    fn in_output(&self, case: &Case) -> Found {
        self.in_errors(case)
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        case.removed_in(text, self.name())
    }

    fn fix(&self, names: &Subjects, _: Setup, fix: &mut Fix) {
        let wrapped = ["cusparse.h", "cusparse_v2.h", "cusolverSp.h"];
        fix.after(&wrapped, "CUSPARSE_H_", self.name(), files());
        fix.want(names);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["calls that cuSPARSE has lost".into()]
    }
}

impl BuildMend for Cusparse {
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions> {
        let mended = link.missing(self.name())?;
        link.setup.toolkit?.header("cusparse.h")?;
        fix.want(&mended);
        let own = headers!["definitions.c"].into_iter().chain(files());
        let folder = fix.supply(self.name(), own.chain([fix::file(LANGUAGE)]));
        Some(Definitions {
            source: folder.join("cudald/definitions.c"),
            reason: "an object calls a function that cuSPARSE has lost",
            mended,
        })
    }
}
