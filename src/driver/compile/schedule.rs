//! Shares the cores among the compiles of one line.

use std::ffi::OsString;
use std::sync::Mutex;

use super::overlap::{self, Cores};
use crate::args::nvcc::Effect;
use crate::args::{Invocation, Language};
use crate::config::Settings;
use crate::driver::runner::Runner;
use crate::error::Result;
use crate::exec::Outcome;
use crate::exec::jobs::Slots;
use crate::plan::job::{Job, Step};
use crate::plan::overlap::{StepCache, is_ruled_out};
use crate::plan::route::Reader;

pub struct Planned {
    pub job: Job,
    pub reader: Reader,
    /// nvcc compiles the source this many times for a GPU.
    pub passes: usize,
    /// The job makes an object from a CUDA source, so its host and device steps could overlap.
    pub has_chains: bool,
    pub step_cache: Option<StepCache>,
}

/// Returns the outcomes in the order of the jobs. Their messages are not printed yet.
pub fn run(
    runner: &Runner,
    planned: &[&Planned],
    line: &Invocation,
    settings: &Settings,
    launcher: &[OsString],
) -> Result<Vec<Outcome>> {
    // With a cache in front, the command must be the same however busy the machine is.
    let may_spread = launcher.is_empty() && !line.has_nvcc(Effect::Threads);
    let may_overlap = settings.overlap.is_on() && !is_ruled_out(line);
    let overlaps =
        |one: &Planned| may_overlap && one.has_chains && (may_spread || one.step_cache.is_some());
    let more_cores = |one: &&Planned| match one.passes {
        passes if overlaps(one) => passes,
        passes if may_spread => passes.saturating_sub(1),
        _ => 0,
    };
    let wanted: usize = planned.iter().map(more_cores).sum();
    // A Fortran source, or a C++ one with modules, may need the module file of the one before it.
    let is_ordered = line.has_language(Language::Fortran) || line.has_prefix(&["-fmodule"]);
    if is_ordered || (planned.len() == 1 && wanted == 0) {
        return planned.iter().map(|one| runner.run(&one.job)).collect();
    }
    let slots = Slots::detect(settings.jobs, settings.progress);
    let heavy = planned
        .iter()
        .filter(|one| one.reader == Reader::Nvcc)
        .count();
    let spare = slots.spare(heavy, wanted);
    let count = 1 + spare.count / heavy.max(1);
    let spare = Mutex::new(Some(spare));
    let release = || drop(spare.lock().map(|mut spare| spare.take()));

    let run_one = |&index: &usize| {
        let one = planned[index];
        let (mut job, threads) = (one.job.clone(), count.min(one.passes));
        if threads > 1 && may_spread {
            job.command
                .arg(format!("--threads={threads}"))
                .because("--threads gives idle cores to the architectures");
        }
        match overlaps(one) && (count > 1 || one.step_cache.is_some()) {
            true => overlap::run(
                runner,
                &job,
                &one.job.command,
                one.step_cache.as_ref(),
                Cores {
                    count,
                    release: &release,
                },
            ),
            false if overlaps(one) => {
                let folder = overlap::folder(&runner.scratch, &one.job.command);
                job.before.push(Step::write(folder.join("kept"), &[]));
                job.command.args(["--keep", "--keep-dir"]).arg(folder).because(
                    "--keep leaves the preprocessor's output, which shows calls that can only fail",
                );
                runner.run(&job)
            }
            false => runner.run(&job),
        }
    };
    // nvcc's slow jobs start first, so that no core is left waiting for the last of them.
    let mut order: Vec<usize> = (0..planned.len()).collect();
    order.sort_by_key(|&index| planned[index].reader == Reader::Host);
    let outcomes = match runner.is_dry_run() {
        true => order.iter().map(run_one).collect(),
        false => slots.run_all(&order, run_one),
    };
    let mut outcomes: Vec<_> = order.iter().zip(outcomes?).collect();
    outcomes.sort_by_key(|(index, _)| **index);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}
