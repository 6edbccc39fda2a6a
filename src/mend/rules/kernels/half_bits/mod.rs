//! Until CUDA 9, `half` was a plain struct with its bits in `x`, and projects wrote its arithmetic.

use crate::inspect::messages::Message;
use crate::mend::fix::headers;
use crate::mend::*;

pub struct HalfBits;

about!(
    HalfBits,
    About {
        name: "half-bits",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source reads the bits of a `half` from its member `x`, as before CUDA 9. cudald \
            gives it that plain struct again, with no conversions or operators. A source that \
            uses `half2` is not mended, because the `x` of a `half2` has changed its meaning.",
        example: "unsigned short bits = value.x;",
        port: "convert the value to `__half_raw`, which has the bits in `x`",
    }
);

impl SourceMend for HalfBits {
    /// Leaves alone a source that uses `half2`. Its `x` once held both numbers and now holds only the
    /// first, and no error would show that.
    fn in_errors(&self, case: &Case) -> Found {
        let is_missed =
            |error: &Message| (error.misses("__half") || error.misses("half")) && error.misses("x");
        let has_pairs = || ["half2", "__half2"].iter().any(|it| case.text().has(&[it]));
        only_if(case.errors().any(is_missed) && case.uses_cuda() && !has_pairs())
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let header = fix.supply(self.name(), headers!["half_bits.h"]);
        fix.add(["-include".into(), header.join("cudald/half_bits.h")]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["the bits of a half in `x`".into()]
    }
}
