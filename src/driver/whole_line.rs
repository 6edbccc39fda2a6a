//! Lines that only nvcc can finish, such as those with `--run`. cudald compiles their sources first
//! where it can, so that the sources are mended as on any other line.

use std::path::{Path, PathBuf};

use super::compile::{self, Position};
use super::context::Context;
use crate::args::nvcc::Effect;
use crate::args::{Invocation, Language, Mode, Role, is_binary_name};
use crate::error::Result;
use crate::mend::rules::warps::lockstep;
use crate::toolchain::NvccJob;

/// With these options, nvcc makes no object of a source, or makes it with other tools.
#[rustfmt::skip]
const WITHOUT_PLAIN_COMPILE: &[&str] = &["-dryrun", "--dryrun", "-clean", "--clean-targets",
    "-noprof", "--dont-use-profile", "-fdevice-syntax-only", "--fdevice-syntax-only"];

pub fn run(context: Context) -> Result<()> {
    let Context { line, policy, .. } = context;
    // An input of an unknown kind may be the value of an unknown option.
    let mut other_inputs = line.with_role(Role::Input(Language::None));
    let can_compile_first = line.has_language(Language::Cuda)
        && policy.settings.mend.is_on()
        && !policy.is_probe
        && !line.has(WITHOUT_PLAIN_COMPILE)
        && other_inputs.all(|arg| is_binary_name(Path::new(&arg.value)));
    let is_compiler_test = policy.is_probe
        && line.has_nvcc(Effect::Verbose)
        && !line.has_nvcc(Effect::WholeLine)
        && !line.has_nvcc(Effect::LinkTimeOptimization)
        && matches!(&line.sources()[..], [only] if only.language == Language::Cuda);
    match line.mode {
        _ if is_compiler_test => compile::compiler_test(context),
        Mode::Compile | Mode::DeviceOutput if can_compile_first => compile::line(context),
        Mode::Link if can_compile_first => {
            let line = &with_objects_for_sources(context)?;
            leave_to_nvcc(Context { line, ..context })
        }
        _ => leave_to_nvcc(context),
    }
}

/// Compiles the C, C++ and CUDA sources, and returns the line with their objects in their places.
fn with_objects_for_sources(context: Context) -> Result<Invocation> {
    let mut compiles = context.line.clone();
    for arg in &mut compiles.args {
        if arg.role == Role::Input(Language::Device) {
            arg.role = Role::Input(Language::None);
        }
    }
    let objects: Vec<(usize, PathBuf)> = compile::to_objects(
        Context {
            line: &compiles,
            ..context
        },
        &context.line.output_or("a.out"),
        Position::AsTheLineSays,
    )?;
    let mut link = context.line.clone();
    for (at, object) in objects {
        let arg = &mut link.args[at];
        (arg.role, arg.value) = (Role::Input(Language::None), object.into());
        arg.words = vec![arg.value.clone()];
    }
    link.args
        .retain(|arg| !matches!(arg.role, Role::Language | Role::Dependency(_)));
    Ok(link)
}

fn leave_to_nvcc(context: Context) -> Result<()> {
    let uses_lto = context.line.has_nvcc(Effect::LinkTimeOptimization);
    let nvcc = context.nvcc(match context.toolchain.nvcc_in_view() {
        None if uses_lto => NvccJob::LinkTimeOptimization,
        _ => NvccJob::WholeLine,
    })?;
    let job = context.planner(&nvcc).whole_line()?;
    context.reporter.notes(&job.notes);
    if context.policy.settings.mend.is_on() {
        let lost = || Vec::from_iter(lockstep::findings::on_whole_line(context.setup()));
        context.reporter.judge(lost)?;
    }
    context.runner.end_with(&job)
}
