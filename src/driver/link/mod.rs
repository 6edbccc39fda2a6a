//! A link line: whether to take its sources apart from it, and the link that follows.

mod drivers;
mod evidence;
mod files;
mod linker;
mod removed_functions;
mod repairs;
mod stage;
mod survey;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::compile::{self, OnLinkLine, Position};
use super::context::Context;
use super::repair::Stage;
use crate::args::{Invocation, Language, Role};
use crate::error::Result;
use crate::exec;
use crate::plan::Policy;
use crate::plan::dependencies::Dependencies;
use crate::plan::host_compile::has_side_outputs;
use crate::plan::link::Changes;
use crate::plan::route::{Reader, reader_of_source};
use linker::Linker;
use stage::Link;

pub fn line(context: Context) -> Result<()> {
    let Context { line, policy, .. } = context;
    let output = line.output_or("a.out");
    let guard = exec::guard_output(&output);
    let sources = line.sources();
    let uses_nvcc = sources
        .iter()
        .any(|source| reader_of_source(line, source.language) == Reader::Nvcc);
    let whole = match uses_nvcc {
        true => Whole::HasCuda,
        false if sources.is_empty() => Whole::Undecided,
        // Most lines with only host sources have no CUDA in them, and those are gcc's own.
        false => {
            let usual = Linker::of(context.toolchain.compiler_for_line()?);
            files::open(context, &usual, &[], &output, |files| {
                try_whole(&Link::new(context, files))
            })?
        }
    };
    let position = match whole {
        Whole::Done => None,
        Whole::HasCuda => Some(Position::for_cuda(line, policy)),
        Whole::Undecided => Some(Position::AsTheLineSays),
    };
    if let Some(position) = position {
        let objects = compile::to_objects(context, &output, position)?;
        link_objects(context, &objects, &output)?;
    }
    guard.keep();
    Ok(())
}

/// A change after which the files of a link have to be opened anew.
enum Restart {
    /// Objects that define the removed functions which the others call.
    Definitions(Vec<OsString>),
    Linker(Linker),
}

fn link_objects(context: Context, objects: &[(usize, PathBuf)], output: &Path) -> Result<()> {
    let mut linker = linker::first(context, objects, output)?;
    let mut with_definitions = None;
    loop {
        let line = with_definitions.as_ref().unwrap_or(context.line);
        let context = Context { line, ..context };
        let restart = files::open(context, &linker, objects, output, |files| {
            let link = Link::new(context, files);
            let prepared = link.prepare(&Changes::default())?;
            if !files.link.is_partial && with_definitions.is_none() {
                let objects = removed_functions::objects(context, files, &prepared.survey)?;
                if !objects.is_empty() {
                    return Ok(Some(Restart::Definitions(objects)));
                }
            }
            let attempt = link.settle(prepared)?;
            if let Some(better) = linker::better(context, &linker, files, &attempt) {
                return Ok(Some(Restart::Linker(better)));
            }
            if attempt.outcome.is_success() {
                context.reporter.notes(&linker.note);
            }
            link.conclude(&attempt).map(|()| None)
        })?;
        match restart {
            Some(Restart::Definitions(objects)) => {
                with_definitions = Some(line.amended(&[], &objects)?)
            }
            Some(Restart::Linker(better)) => linker = better,
            None => return Ok(()),
        }
    }
}

/// What has come of a line with its sources left on it.
enum Whole {
    Done,
    HasCuda,
    /// The sources must be compiled and looked at.
    Undecided,
}

fn try_whole(link: &Link) -> Result<Whole> {
    let context = link.context;
    let first = Changes::default();
    let prepared = link.prepare(&first)?;
    if prepared.survey.is_cuda || !link.files.inputs.substituted.is_empty() {
        return Ok(Whole::HasCuda);
    }
    let is_pipe = |path: &Path| path.exists() && !path.is_file();
    let reads_pipe = context
        .line
        .sources()
        .iter()
        .any(|source| !source.is_standard_input() && is_pipe(&source.path));
    let is_launched = !context.toolchain.launcher().is_empty() && !context.policy.is_probe;
    if reads_pipe
        || link.files.has_archived_modules()
        || gains_by_split(context.line, context.policy, is_launched)
    {
        return Ok(Whole::Undecided);
    }

    let attempt = link.execute(prepared, None)?;
    context.runner.foretell(
        "that fails, or leaves symbols undefined",
        "each source is compiled by itself, and the link is repaired",
    )?;
    let (sources, outcome) = (OnLinkLine::new(context), &attempt.outcome);
    if sources.would_be_repaired(outcome) {
        return Ok(Whole::Undecided);
    }
    if !outcome.is_success() {
        // The names of the programs that link are the same in every language.
        if !outcome.says("collect2") && !outcome.says("linker command failed") {
            return sources.explain(outcome).map(|()| Whole::Done);
        }
        return Ok(
            match link.files.link.is_shared && link.files.has_device_code() {
                true => Whole::HasCuda,
                false => Whole::Undecided,
            },
        );
    }
    let mut changes = first.clone();
    link.repair(&attempt, &mut changes);
    if changes != first {
        let next = link.prepare(&changes)?;
        if next.survey.is_cuda {
            return Ok(Whole::HasCuda);
        } else if !next.plan.link.does_the_same_as(&attempt.plan.link) {
            return Ok(Whole::Undecided);
        }
    }
    link.conclude(&attempt).map(|()| Whole::Done)
}

/// Sources that are compiled one by one can be cached, and compiled in parallel. That is done from
/// the start only if it cannot be told from gcc's own way.
fn gains_by_split(line: &Invocation, policy: &Policy, is_launched: bool) -> bool {
    let names_cxx_runtime = line
        .with_role(Role::Library)
        .any(|arg| arg.value == "stdc++" || arg.value == "c++");
    let lacks_cxx_runtime =
        policy.serves_as_cxx && line.has_language(Language::Cxx) && !names_cxx_runtime;
    (lacks_cxx_runtime || is_launched)
        && !has_side_outputs(line)
        && Dependencies::of(line).write.is_none()
}
