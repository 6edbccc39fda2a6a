//! Until CUDA 12, a source could include both of cuBLAS's interfaces.

use crate::mend::fix::file;
use crate::mend::*;

pub struct BothCublas;

about!(
    BothCublas,
    About {
        name: "both-cublas",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source includes both interfaces of cuBLAS, which was allowed until CUDA 12. \
            cudald lets both headers through.",
        example: "#include <cublas.h>\n#include <cublas_v2.h>",
        port: "include only cublas_v2.h",
    }
);

impl SourceMend for BothCublas {
    fn in_errors(&self, case: &Case) -> Found {
        only_if(case.messages().show(Symptom::BothCublasHeaders))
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
