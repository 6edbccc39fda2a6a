//! Lets a source include NVTX 2 before CUB. Today's CUB includes NVTX 3, which refuses to follow it.

use std::path::Path;

use crate::mend::*;

pub struct OldNvtx;

about!(
    OldNvtx,
    About {
        name: "old-nvtx",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source includes NVTX 2 before CUB or Thrust, which now include NVTX 3 and fail. \
            cudald turns off their own profiler ranges, which older releases did not have.",
        example: "#include <nvToolsExt.h>\n#include <cub/cub.cuh>",
        port: "include <nvtx3/nvToolsExt.h>",
    }
);

impl SourceMend for OldNvtx {
    fn in_errors(&self, case: &Case) -> Found {
        let is_version_3 = |file: &Path| file.ends_with("nvtx3/nvToolsExt.h");
        let mut places = case.errors().flat_map(|error| &error.place);
        only_if(
            places.any(|(file, _)| is_version_3(file)) && {
                let text = case.text();
                let mut headers = text.files().filter(|it| it.ends_with("nvToolsExt.h"));
                headers.next().is_some_and(|first| !is_version_3(first))
            },
        )
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.add(["-DCCCL_DISABLE_NVTX"]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["NVTX 2 before CUB".into()]
    }
}
