//! Until CUDA 12, a source could include both of cuBLAS's interfaces.

use crate::mend::fix::file;
use crate::mend::*;

pub struct BothCublas;

impl SourceMend for BothCublas {
    fn name(&self) -> &'static str {
        "cublas"
    }

    fn in_errors(&self, case: &Case) -> Found {
        only_if(
            case.messages()
                .say(&["include both cublas.h and cublas_v2.h"]),
        )
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let old = ("cublas.h", include_str!("cublas.h"));
        let new = ("cublas_v2.h", include_str!("cublas_v2.h"));
        fix.put_first(self.name(), [old, new].map(file));
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["cublas.h together with cublas_v2.h".into()]
    }
}
