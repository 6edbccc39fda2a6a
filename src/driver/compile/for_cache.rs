//! Preprocesses a CUDA source for a ccache in front of cudald. ccache takes the output of -E for
//! the whole source, but nvcc prints only one device pass.

use std::ffi::OsString;

use super::job::ARCHITECTURE_ROLES;
use super::schedule::{self, Planned};
use crate::args::Mode;
use crate::config::Settings;
use crate::driver::context::{Context, nvccs_status};
use crate::error::Result;
use crate::plan::compile::Unit;
use crate::plan::dependencies::Dependencies;
use crate::plan::job::Step;
use crate::plan::nvcc::Planner;
use crate::plan::route::Reader;
use crate::plan::targets::NO_DEPRECATION_WARNING;
use crate::text::words;
use crate::toolchain::NvccJob;
use crate::toolkit::old_thrust::OldThrust;

/// Prints the text of every pass.
pub fn preprocess(context: Context, mut unit: Unit) -> Result<()> {
    let Context {
        line,
        policy,
        runner,
        ..
    } = context;
    let nvcc = context.nvcc(NvccJob::Plain)?;
    let output = unit.output.take();
    unit.dependencies = Dependencies::default();

    let targets = context.planner(&nvcc).targets();
    let option = |arch: &crate::gpu_arch::Arch| {
        words([&format!("-arch={}", arch.compute()), NO_DEPRECATION_WARNING])
    };
    let mut passes: Vec<Vec<OsString>> = targets.passes().iter().map(option).collect();
    if passes.is_empty() {
        passes.push(targets.options);
    }
    passes.push([passes[0].clone(), words(["-U__CUDA_ARCH__"])].concat());
    // A source with the old warp scheduling sees this value of the macro.
    let as_pascal = words(["-Xcompiler=-U__CUDA_ARCH__,-D__CUDA_ARCH__=600"]);
    passes.push([passes[0].clone(), as_pascal].concat());
    let mut planned = Vec::new();
    for options in passes {
        let line = &line.amended(&ARCHITECTURE_ROLES, &options)?;
        let job = unit.for_nvcc(
            &Planner {
                line,
                ..context.planner(&nvcc)
            },
            &[],
        )?;
        planned.push(Planned {
            job,
            reader: Reader::Nvcc,
            passes: 0,
            has_chains: false,
            step_cache: None,
        });
    }
    let outcomes = schedule::run(
        runner,
        &Vec::from_iter(&planned),
        line,
        &policy.settings,
        &[],
    )?;
    // A source for newer GPUs may fail in that last pass, which is no error.
    let mut own = outcomes.iter().rev().skip(1).rev();
    if let Some(failed) = own.find(|outcome| !outcome.is_success()) {
        failed.replay();
        return nvccs_status(failed, line.dialect);
    }
    let mut text: Vec<u8> = outcomes
        .into_iter()
        .flat_map(|outcome| outcome.stdout)
        .collect();
    // ccache cannot see cudald's settings. Printing the real command puts them into its hash.
    // Naming a header that cannot exist turns off its direct mode, which would not ask cudald
    // again.
    unit.mode = Mode::Compile;
    let compile = unit.for_nvcc(&context.planner(&nvcc), &[])?.command.line();
    let Settings {
        mend,
        skip_mends,
        warps,
        thrust,
        ..
    } = &policy.settings;
    let installed = OldThrust::ALL.map(OldThrust::folder);
    let mends = format!("{mend:?} {skip_mends:?} {warps:?} {thrust:?} {installed:?}");
    text.extend(format!("# 1 \"/dev/null/cudald\"\n{compile}\n{mends}\n").bytes());
    match output {
        Some(output) => runner.take(&Step::write(output, text)),
        None => crate::diagnostic::answer(text),
    }
}
