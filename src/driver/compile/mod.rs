//! The lines and parts of lines that compile sources.

mod cicc;
mod evidence;
mod for_cache;
pub mod for_editor;
mod job;
mod overlap;
mod ptx;
mod recipe;
mod repairs;
mod schedule;
mod stage;
mod users_gpu;

use std::path::{Path, PathBuf};

use super::context::Context;
use crate::args::{Invocation, Language, Mode, Role};
use crate::error::{Error, Result};
use crate::exec::{self, Outcome};
use crate::plan::compile::{Unit, join_dependency_files};
use crate::plan::{Policy, host_compile};
use job::Goal;
use stage::Compile;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    AsTheLineSays,
    Independent,
}

impl Position {
    /// Decides for the sources of a line with CUDA, which get `-fPIC` if they go into a shared
    /// library.
    pub fn for_cuda(line: &Invocation, policy: &Policy) -> Self {
        let is_lacking = line.has(&["-shared", "--shared"]) && !line.has(&["-fPIC", "-fpic"]);
        match is_lacking && policy.settings.pic.is_on() {
            true => Position::Independent,
            false => Position::AsTheLineSays,
        }
    }
}

fn units_of_line(context: Context) -> Vec<Unit> {
    let sources = context.line.sources().into_iter();
    sources
        .map(|source| Unit::of_line(context.line, source))
        .collect()
}

/// Runs a line that only the host compiler reads. A line with several sources is taken apart only
/// if one of them needs a mend.
pub fn as_written(context: Context) -> Result<()> {
    let Context {
        line,
        toolchain,
        runner,
        ..
    } = context;
    let units = units_of_line(context);
    if units.len() == 1 {
        return Compile::new(context, units, Goal::AsWritten).run();
    }
    let compile = Compile::new(context, units, Goal::Compile);
    if line.value(Role::Output).is_none() && compile.may_have_first_mends() {
        return compile.run();
    }
    let host = toolchain.host(&toolchain.compiler_for_line()?);
    let outcome = runner.run(&host_compile::as_written(line, &host, toolchain.launcher()))?;
    match compile.would_repair(&outcome) {
        true => compile.run(),
        false => compile.conclude_as_one(&outcome),
    }
}

/// A line that ends before the link.
pub fn line(context: Context) -> Result<()> {
    let (line, mut units) = (context.line, units_of_line(context));
    if units.len() > 1 && line.value(Role::Output).is_some() {
        return Err(Error::Message(format!(
            "-o names one file, but the line compiles {} sources without linking",
            units.len()
        )));
    }
    let is_for_ccache = || {
        exec::ancestors()
            .next()
            .is_some_and(|parent| parent.name.ends_with("ccache"))
    };
    if line.mode == Mode::Preprocess && line.has_language(Language::Cuda) && is_for_ccache() {
        return for_cache::preprocess(context, units.swap_remove(0));
    }
    Compile::new(context, units, Goal::Compile).run()
}

/// CMake reads the toolkit's facts from what `nvcc -v` prints, so nvcc must do such a test whole. The
/// test's one source is mended only if it fails, as it does with a glibc that the toolkit does not know.
pub fn compiler_test(context: Context) -> Result<()> {
    let mut units = units_of_line(context);
    for unit in &mut units {
        (unit.mode, unit.output) = (Mode::Link, None);
        unit.dependencies = Default::default();
    }
    Compile::new(context, units, Goal::WholeLine).run()
}

/// Compiles the sources of a line that goes on to make `output`. Returns their temporary objects,
/// each with its source's place on the line.
pub fn to_objects(
    context: Context,
    output: &Path,
    position: Position,
) -> Result<Vec<(usize, PathBuf)>> {
    let Context { line, runner, .. } = context;
    let (mut units, mut objects) = (Vec::new(), Vec::new());
    for source in line.sources() {
        let mut unit = Unit::for_later_step(line, source, output, &runner.scratch);
        unit.is_position_independent = position == Position::Independent;
        if let Some(object) = &unit.output {
            objects.push((unit.source.at, object.clone()));
        }
        units.push(unit);
    }
    if !units.is_empty() {
        let listing = join_dependency_files(line, &units, output);
        Compile::new(context, units, Goal::Compile).run()?;
        listing.iter().try_for_each(|step| runner.take(step))?;
    }
    Ok(objects)
}

/// The sources of a link line that the host compiler has taken whole.
pub struct OnLinkLine<'a>(Compile<'a>);

impl<'a> OnLinkLine<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let mut units = units_of_line(context);
        for unit in &mut units {
            (unit.mode, unit.output) = (Mode::Compile, None);
        }
        OnLinkLine(Compile::new(context, units, Goal::Compile))
    }

    pub fn may_have_first_mends(&self) -> bool {
        self.0.may_have_first_mends()
    }

    pub fn would_be_repaired(&self, outcome: &Outcome) -> bool {
        self.0.would_repair(outcome)
    }

    /// Prints the messages and the findings of a line that has failed before it reached the linker.
    pub fn explain(&self, outcome: &Outcome) -> Result<()> {
        self.0.conclude_as_one(outcome)
    }
}
