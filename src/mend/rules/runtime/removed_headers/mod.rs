//! Headers whose contents are now elsewhere, or in another mend. An empty file stands for each.

use crate::mend::rules::thrust::thrust1::{Thrust1, has_header};
use crate::mend::*;

pub struct RemovedHeaders;

impl SourceMend for RemovedHeaders {
    fn name(&self) -> &'static str {
        "header"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let is_gone = |header: &&str| {
            case.setup.has_lost(header, "header")
                && !(case.mends.has(&Thrust1) && has_header(header))
                && (case.is_cuda() || case.text().mentions(&["cuda", "<thrust/", "<cub/"]))
        };
        Found::from_iter(
            case.messages()
                .missing_header()
                .filter(is_gone)
                .map(String::from),
        )
    }

    fn fix(&self, headers: &Subjects, _: Setup, fix: &mut Fix) {
        let empty = |name: &String| {
            (
                name.clone(),
                "/* What this held is now elsewhere. */\n".into(),
            )
        };
        fix.put_first(self.name(), headers.iter().map(empty));
    }
}
