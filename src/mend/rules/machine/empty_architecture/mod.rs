//! `-arch=sm_`, which is what a script leaves when it has asked a machine without a GPU.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::args::architectures::is_architecture_option;
use crate::args::{Arg, Audience};
use crate::config::Settings;
use crate::mend::*;

pub struct EmptyArchitecture;

impl Mend for EmptyArchitecture {
    fn about(&self) -> &'static About {
        &About {
            name: "empty-architecture",
            class: Class::Safe,
            scope: Scope::CudaProject,
            explanation: "The line names an architecture without a number, because a script has asked a \
            machine that has no GPU. cudald leaves the option out, so the line gets the `arch` \
            setting or nvcc's default, with PTX.",
            example: "nvcc -arch=sm_ -c a.cu",
            port: "name the architecture, for example with CUDAARCHS=80",
        }
    }

    fn is_switched_on(&self, settings: &Settings) -> bool {
        settings.retired.is_on()
    }
}

fn is_empty(arg: &Arg) -> bool {
    let mut names = arg.value.as_bytes().split(|it| b"=,\"[]".contains(it));
    is_architecture_option(arg)
        && (arg.value.is_empty() || names.any(|it| it == b"sm_" || it == b"compute_"))
}

impl LineMend for EmptyArchitecture {
    fn rewritten(&self, WrittenLine { line, .. }: &WrittenLine) -> Option<(Vec<OsString>, String)> {
        line.args.iter().find(|arg| is_empty(arg))?;
        let kept = line
            .args
            .iter()
            .filter(|it| it.audience != Audience::Host && !is_empty(it));
        let words = line.own.iter().chain(kept.flat_map(|it| &it.words));
        let note = "an architecture without a number is left out, as the build has found no GPU; \
                    CUDAARCHS=80 would name one";
        Some((words.cloned().collect(), note.into()))
    }
}
