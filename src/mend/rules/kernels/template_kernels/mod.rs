//! Lets one file launch a kernel template that another file instantiates. Since CUDA 13, each file keeps
//! its instances to itself, and the compile of that file cannot see that another one needs them.

use std::fs;

use crate::args::Mode;
use crate::inspect::messages::{Fault, Need, words};
use crate::mend::*;

pub struct TemplateKernels;

const OPTION: &str = "-static-global-template-stub";
/// The subject for the source that launches the kernel. Other sources get the option silently.
const LAUNCH: &str = "a launch";

fn keeps_instances_private(case: &Case) -> bool {
    let line = case.setup.line;
    case.is_cuda()
        && case.setup.version() >= 13
        && line.mode >= Mode::Compile
        && line.relocatable() != Some(true)
        && !line.has_prefix(&[OPTION, &format!("-{OPTION}")])
}

/// Whether the source has `template __global__`, even in a macro. Such an explicit instantiation can
/// only be meant for another file.
fn instantiates_a_kernel(case: &Case) -> bool {
    let source = Some(&case.compiled.source.path).filter(|it| it.is_file());
    let bytes = source.and_then(|it| fs::read(it).ok()).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.split("template").skip(1).any(|rest| {
        let rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == '\\');
        rest.starts_with(['_', 'v']) && words(rest).take(2).any(|it| it == "__global__")
    })
}

/// On a link line, the repair that adds `-rdc` reaches both files.
fn launches_a_foreign_instance(case: &Case) -> bool {
    let mut messages = case.messages().all();
    case.setup.line.mode != Mode::Link
        && messages.any(|it| it.fault == Fault::NeedsRdc(Need::KernelTemplate))
}

about!(
    TemplateKernels,
    About {
        name: "template-kernels",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::Cuda,
        explanation: "One file launches a kernel template that another file instantiates, which CUDA 13 \
            no longer links. cudald passes `-static-global-template-stub=false` to a source that \
            instantiates a kernel explicitly, and to every source of a project from before CUDA 13.",
        example: "template __global__ void fill<int>(int *);",
        port: "launch the kernel in the file that defines it, or compile both files with -dc",
    }
);

impl SourceMend for TemplateKernels {
    fn in_line(&self, case: &Case) -> Found {
        only_if(keeps_instances_private(case))
    }

    /// nvcc only warns of the launch, unless warnings are errors.
    fn in_errors(&self, case: &Case) -> Found {
        let applies = keeps_instances_private(case) && launches_a_foreign_instance(case);
        Found::from_iter(applies.then(|| LAUNCH.into()))
    }

    fn in_output(&self, case: &Case) -> Found {
        self.in_errors(case)
    }

    fn shows_age(&self, case: &Case) -> bool {
        launches_a_foreign_instance(case) || instantiates_a_kernel(case) || case.age().is_before(13)
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.add([format!("{OPTION}=false")]);
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let note = |_| "a kernel template that another file instantiates".into();
        Vec::from_iter(subjects.get(LAUNCH).map(note))
    }
}
