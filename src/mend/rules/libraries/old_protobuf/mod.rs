//! protobuf 3.18 dropped the second parameter of `SetTotalBytesLimit`, which Caffe and its forks pass.

use crate::inspect::messages::Message;
use crate::mend::fix::headers;
use crate::mend::*;

pub struct OldProtobuf;

impl SourceMend for OldProtobuf {
    fn name(&self) -> &'static str {
        "protobuf"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let is_the_call = |error: &Message| {
            let words = || Case::words_about(error);
            error.may_be_about_arguments() && words().iter().any(|it| it == "SetTotalBytesLimit")
        };
        only_if(
            case.errors().any(is_the_call)
                && case.text().has_read("google/protobuf/io/coded_stream.h")
                && case.may_be_mended(),
        )
    }

    fn shows_old_cuda(&self, _: &Subjects) -> bool {
        false
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        let header = fix.supply(self.name(), headers!["old_protobuf.h"]);
        fix.add(["-include".into(), header.join("cudald/old_protobuf.h")]);
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["the second argument of protobuf's SetTotalBytesLimit".into()]
    }
}
