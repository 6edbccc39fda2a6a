//! protobuf 3.18 dropped the second parameter of `SetTotalBytesLimit`, which Caffe and its forks pass.

use crate::inspect::messages::Message;
use crate::mend::fix::headers;
use crate::mend::*;

pub struct OldProtobuf;

about!(
    OldProtobuf,
    About {
        name: "old-protobuf",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "The source passes a second argument to protobuf's `SetTotalBytesLimit`, as Caffe \
            and its forks do. protobuf had ignored that argument for years before 3.18 removed \
            it, so cudald drops it.",
        example: "input->SetTotalBytesLimit(limit, 536870912);",
        port: "remove the second argument of SetTotalBytesLimit",
    }
);

impl SourceMend for OldProtobuf {
    fn in_errors(&self, case: &Case) -> Found {
        let is_the_call = |error: &Message| {
            let words = || Case::words_about(error);
            error.may_be_about_arguments() && words().iter().any(|it| it == "SetTotalBytesLimit")
        };
        only_if(
            case.errors().any(is_the_call)
                && case.text().has_read("google/protobuf/io/coded_stream.h"),
        )
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let header = fix.supply(self.name(), headers!["old_protobuf.h"]);
        fix.add(["-include".into(), header.join("cudald/old_protobuf.h")]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["the second argument of protobuf's SetTotalBytesLimit".into()]
    }
}
