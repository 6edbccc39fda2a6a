//! Supplies an empty file for a removed header whose contents are now in another header or another
//! mend.

use crate::mend::*;

pub struct RemovedHeaders;

about!(
    RemovedHeaders,
    About {
        name: "removed-headers",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source includes a header of the toolkit whose contents have moved elsewhere. \
            cudald supplies an empty file of that name. Plain C and C++ also get an empty \
            device_functions.h, which had nothing for them and has not compiled there since CUDA 12.",
        example: "#include <sm_11_atomic_functions.h>",
        port: "leave out the #include",
    }
);

impl SourceMend for RemovedHeaders {
    fn in_errors(&self, case: &Case) -> Found {
        let is_gone = |header: &&str| {
            case.setup.has_lost(header, "header")
                && !case
                    .choices()
                    .thrust
                    .is_some_and(|it| it.has_header(header))
                && (case.is_cuda() || case.text().mentions(&["cuda", "<thrust/", "<cub/"]))
        };
        let missing = case.messages().missing_header().filter(is_gone);
        let mut places = case.errors().filter_map(|it| it.place.as_ref());
        let is_refused =
            !case.is_cuda() && places.any(|(file, _)| file.ends_with("crt/device_functions.hpp"));
        let refused = is_refused.then_some("device_functions.h");
        missing
            .into_iter()
            .chain(refused)
            .map(String::from)
            .collect()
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
