//! Shares the cores among the compiles of one line.

use std::ffi::OsString;

use crate::args::nvcc::Effect;
use crate::args::{Invocation, Language};
use crate::config::Settings;
use crate::driver::runner::Runner;
use crate::error::Result;
use crate::exec::Outcome;
use crate::exec::jobs::Slots;
use crate::plan::job::Job;
use crate::plan::route::Reader;

pub struct Planned {
    pub job: Job,
    pub reader: Reader,
    /// How many times nvcc compiles the source for a GPU.
    pub passes: usize,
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
    let may_use_threads = launcher.is_empty() && !line.has_nvcc(Effect::Threads);
    let more_passes: usize = planned.iter().map(|one| one.passes.saturating_sub(1)).sum();
    let wanted = if may_use_threads { more_passes } else { 0 };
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
    let threads = 1 + spare.count / heavy.max(1);

    // The slow ones start first, so that no core waits for the last of them.
    let mut order: Vec<usize> = (0..planned.len()).collect();
    order.sort_by_key(|&index| planned[index].reader == Reader::Host);
    let run_one = |&index: &usize| {
        let mut job = planned[index].job.clone();
        if planned[index].passes > 1 && threads > 1 {
            job.command
                .arg(format!("--threads={threads}"))
                .because("--threads gives idle cores to the architectures");
        }
        runner.run(&job)
    };
    let outcomes = match runner.is_dry_run() {
        true => order.iter().map(run_one).collect(),
        false => slots.run_all(&order, run_one),
    };
    let mut outcomes: Vec<_> = order.iter().zip(outcomes?).collect();
    outcomes.sort_by_key(|(index, _)| **index);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}
