//! Handles a link line: decides whether its sources are compiled separately, and then links.

mod attempt;
mod driver_libraries;
mod evidence;
mod files;
mod linker;
mod mends;
mod removed_functions;
mod repairs;
mod report;
mod stage;
mod survey;

use std::path::{Path, PathBuf};

use super::compile::{self, OnLinkLine, Position};
use super::context::Context;
use crate::args::{Invocation, Language, Role};
use crate::error::Result;
use crate::exec;
use crate::plan::Policy;
use crate::plan::dependencies::Dependencies;
use crate::plan::host_compile::has_side_outputs;
use crate::plan::link::Changes;
use crate::plan::route::{Reader, reader_of_source};
use attempt::Prepared;
use files::{Files, Linker};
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
        // Most lines with only host sources have no CUDA in them, and must give exactly what gcc
        // gives.
        false => try_whole(context, &output)?,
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

fn link_objects(context: Context, objects: &[(usize, PathBuf)], output: &Path) -> Result<()> {
    let link = Link {
        context,
        objects,
        output,
    };
    let first = link.prepare_first()?;
    let definitions = match first.files.link.is_partial {
        true => Vec::new(),
        false => [
            removed_functions::objects(context, &first.files, &first.survey)?,
            removed_functions::wrap_options(&first.survey),
        ]
        .concat(),
    };
    if definitions.is_empty() {
        return link.run(first);
    }
    let line = &context.line.amended(&[], &definitions)?;
    let context = Context { line, ..context };
    let link = Link { context, ..link };
    link.run(link.prepare_first()?)
}

/// The result of running a line with its sources left on it.
enum Whole {
    Done,
    HasCuda,
    /// The sources must be compiled separately, so that their objects can be inspected.
    Undecided,
}

fn try_whole(context: Context, output: &Path) -> Result<Whole> {
    let Context { line, policy, .. } = context;
    let linker = Linker::of(context.toolchain.compiler_for_line()?);
    let files = Files::open(context, linker, &[], output)?;
    let first = Changes::default();
    let prepared = Prepared::new(&files, &first)?;
    if prepared.survey.is_cuda || !files.inputs.substituted.is_empty() {
        return Ok(Whole::HasCuda);
    }
    let is_pipe = |path: &Path| path.exists() && !path.is_file();
    let reads_pipe = line
        .sources()
        .iter()
        .any(|source| !source.is_standard_input() && is_pipe(&source.path));
    let is_launched = !context.toolchain.launcher().is_empty() && !policy.is_probe;
    let sources = OnLinkLine::new(context);
    if reads_pipe
        || files.has_archived_modules()
        || sources.may_have_first_mends()
        || gains_by_split(line, policy, is_launched)
    {
        return Ok(Whole::Undecided);
    }

    let attempt = prepared.execute(None)?;
    context.runner.foretell(
        "that fails, or leaves symbols undefined",
        "each source is compiled by itself, and the link is repaired",
    )?;
    let outcome = &attempt.outcome;
    if sources.would_be_repaired(outcome) {
        return Ok(Whole::Undecided);
    }
    if !outcome.is_success() {
        // The names of the programs that link are the same in every language.
        if !outcome.says("collect2") && !outcome.says("linker command failed") {
            return sources.explain(outcome).map(|()| Whole::Done);
        }
        return Ok(match files.link.is_shared && files.has_device_code() {
            true => Whole::HasCuda,
            false => Whole::Undecided,
        });
    }
    let mut changes = first.clone();
    repairs::apply(policy, &attempt.evidence, &mut changes);
    if changes != first {
        let next = Prepared::new(&files, &changes)?;
        if next.survey.is_cuda {
            return Ok(Whole::HasCuda);
        } else if !next.plan.link.does_the_same_as(&attempt.plan.link) {
            return Ok(Whole::Undecided);
        }
    }
    report::conclude(&attempt).map(|()| Whole::Done)
}

/// Whether to compile the sources separately from the start, which lets them be cached and compiled
/// in parallel. That is done only if the result cannot be told from gcc's own.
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
