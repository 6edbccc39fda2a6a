//! Runs the steps of one nvcc compile side by side. The result is the same as that of one whole run
//! of nvcc.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;

use crate::driver::runner::Runner;
use crate::error::{IoContext, Result};
use crate::exec::{Command, Outcome, Scratch};
use crate::plan::job::Job;
use crate::plan::overlap::{self, Overlap, StepCache, Task};

/// Holds how many processes one compile may run, and a function that releases the cores that it no longer
/// needs.
pub struct Cores<'a> {
    pub count: usize,
    pub release: &'a dyn Fn(),
}

/// Runs the steps of `compile`. If they are not recognised, `job` runs nvcc as a whole.
pub fn run(
    runner: &Runner,
    job: &Job,
    compile: &Command,
    cache: Option<&StepCache>,
    cores: Cores,
) -> Result<Outcome> {
    let outcome = runner.run_by(job, |whole| {
        let steps = list_steps(compile, cache, &runner.scratch)?;
        let outcome = steps
            .map(|steps| run_steps(runner, &steps, &cores))
            .transpose()?;
        // After a crash, nvcc runs as a whole, so that the user sees its own report.
        match outcome.filter(|outcome| {
            outcome
                .status
                .code()
                .is_some_and(|code| !(126..255).contains(&code))
        }) {
            Some(outcome) => Ok(outcome),
            None => whole.capture(),
        }
    })?;
    // A dry run may list the steps, because that builds nothing. It uses another folder than its
    // script.
    if runner.is_dry_run()
        && let Some(steps) = list_steps(compile, cache, &Scratch::default())?
    {
        let chains = steps.chains.iter().map(Task::at_once);
        let dependencies = steps.dependencies.iter().map(|(_, nvcc)| nvcc);
        let text: Vec<_> = chains
            .chain(&steps.tail)
            .chain(dependencies)
            .map(script)
            .collect();
        runner.foretell(
            match cache {
                Some(_) => "nvcc lists the same steps; then they run in its place, through sccache",
                None => "a core is idle; then these steps of nvcc's run in its place, side by side",
            },
            &text.join("\n"),
        )?;
    }
    Ok(outcome)
}

fn script(step: &Command) -> String {
    match &step.words[..] {
        [_shell, option, text] if option == "-c" => crate::text::shown(text),
        _ => step.line(),
    }
}

/// Returns where the steps of a compile keep their files.
pub fn folder(scratch: &Scratch, compile: &Command) -> PathBuf {
    scratch.path("steps", &compile.words, "")
}

fn list_steps(
    compile: &Command,
    cache: Option<&StepCache>,
    scratch: &Scratch,
) -> Result<Option<Overlap>> {
    scratch.create()?;
    let folder = folder(scratch, compile);
    let Some(mut dry_run) = overlap::dry_run(compile, &folder) else {
        return Ok(None);
    };
    fs::create_dir_all(&folder).cannot("create", &folder)?;
    let answer = dry_run.env("TMPDIR", scratch.folder()).capture()?;
    if !answer.is_success() || !answer.stdout.is_empty() {
        return Ok(None);
    }
    Ok(Overlap::read(&answer.stderr, compile, &folder, cache))
}

fn run_steps(runner: &Runner, steps: &Overlap, cores: &Cores) -> Result<Outcome> {
    let tasks = &steps.chains;
    let mut outcomes: Vec<Option<Outcome>> = vec![None; tasks.len()];
    let needs: Vec<&[usize]> = tasks.iter().map(|task| &task.needs[..]).collect();
    let at_once = tasks.iter().map(Task::at_once);
    run_graph(
        runner,
        &at_once.collect::<Vec<_>>(),
        &needs,
        cores.count,
        &mut outcomes,
    )?;

    // The module id comes from the source's first external symbol. If the source has none, or has
    // another one in the device pass, cicc makes a different id. That chain then runs again with
    // nvcc's own commands.
    let module_id = fs::read(&steps.module_id).ok();
    let mut is_stale = vec![false; tasks.len()];
    for (index, task) in tasks.iter().enumerate() {
        let has_other_id = |(_, own_id): &(_, _)| fs::read(own_id).ok() != module_id;
        let has_worked = outcomes[index].as_ref().is_some_and(Outcome::is_success);
        is_stale[index] = (has_worked && task.on_its_own.as_ref().is_some_and(has_other_id))
            || task.needs.iter().any(|&need| is_stale[need]);
        if is_stale[index] {
            outcomes[index] = None;
        }
    }
    run_graph(
        runner,
        &tasks.iter().map(|task| &task.command).collect::<Vec<_>>(),
        &needs,
        cores.count,
        &mut outcomes,
    )?;

    let failure = first_failure(&outcomes);
    let reached = failure.unwrap_or(tasks.len());
    let dependencies = steps
        .dependencies
        .as_ref()
        .filter(|(after, _)| *after <= reached);
    if dependencies.is_none() {
        (cores.release)();
    }
    let mut whole = Outcome::default();
    whole.stderr = steps.messages.clone().into();
    outcomes
        .into_iter()
        .take(reached + 1)
        .flatten()
        .for_each(|outcome| whole.append(outcome));
    let tail = if failure.is_none() {
        &steps.tail[..]
    } else {
        &[]
    };
    finish(runner, tail, dependencies.map(|(_, nvcc)| nvcc), whole)
}

/// Runs the last steps. The host compile leaves a core idle, on which nvcc writes the dependency
/// file.
fn finish(
    runner: &Runner,
    tail: &[Command],
    dependencies: Option<&Command>,
    mut whole: Outcome,
) -> Result<Outcome> {
    let commands: Vec<_> = dependencies.into_iter().chain(tail).collect();
    let needs: &[&[usize]] = match dependencies {
        Some(_) => &[&[], &[], &[1]],
        None => &[&[], &[0]],
    };
    let mut outcomes = vec![None; commands.len()];
    run_graph(runner, &commands, needs, 2, &mut outcomes)?;
    // The preprocessor's warnings from this run have already been printed by the compile's own
    // passes.
    if dependencies.is_some() {
        outcomes[0].take_if(|outcome| outcome.is_success());
    }
    for outcome in outcomes.into_iter().flatten() {
        if whole.is_success() {
            whole.append(outcome);
        }
    }
    Ok(whole)
}

fn first_failure(outcomes: &[Option<Outcome>]) -> Option<usize> {
    outcomes
        .iter()
        .position(|outcome| outcome.as_ref().is_some_and(|one| !one.is_success()))
}

/// Runs the commands that have no outcome yet, each after those that it `needs`, and at most
/// `width` at once. nvcc would stop at a failure, so every later command is given up after one.
fn run_graph(
    runner: &Runner,
    commands: &[&Command],
    needs: &[&[usize]],
    width: usize,
    outcomes: &mut [Option<Outcome>],
) -> Result<()> {
    let is_given_up: Vec<_> = commands.iter().map(|_| AtomicBool::new(false)).collect();
    let (sender, finished) = mpsc::channel();
    let mut running: Vec<usize> = Vec::new();
    thread::scope(|scope| {
        loop {
            let end = first_failure(outcomes).unwrap_or(commands.len());
            is_given_up[end..]
                .iter()
                .for_each(|flag| flag.store(true, Ordering::Relaxed));
            for index in 0..end {
                let is_ready = outcomes[index].is_none()
                    && needs[index].iter().all(|&need| outcomes[need].is_some());
                if is_ready && running.len() < width && !running.contains(&index) {
                    let (command, flag, sender) =
                        (commands[index], &is_given_up[index], sender.clone());
                    runner.show(|| format!("# side by side: {}\n", script(command)))?;
                    let work = move || drop(sender.send((index, command.capture_unless(flag))));
                    thread::Builder::new()
                        .spawn_scoped(scope, work)
                        .cannot("start", "a thread")?;
                    running.push(index);
                }
            }
            if running.is_empty() {
                return Ok(());
            }
            if let Ok((index, outcome)) = finished.recv() {
                running.retain(|&other| other != index);
                let outcome = outcome?;
                if index < end {
                    outcomes[index] = Some(outcome);
                }
            }
        }
    })
}
