//! The job for one source with its recipe: a compile, or a run of its preprocessor.

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::cicc;
use super::recipe::Recipe;
use super::schedule::Planned;
use crate::args::architectures::{Code, Target};
use crate::args::nvcc::Effect;
use crate::args::{Invocation, Language, Mode, Role};
use crate::driver::context::Context;
use crate::error::{IoContext, Result};
use crate::host::identity::Vendor;
use crate::inspect::messages::plain;
use crate::mend::{Fix, Pass};
use crate::plan::architectures::{options_for, scheduled};
use crate::plan::compile::Unit;
use crate::plan::dependencies::Dependencies;
use crate::plan::job::{Job, Step};
use crate::plan::nvcc::Planner;
use crate::plan::overlap::StepCache;
use crate::plan::route::{Reader, reader_of_source};
use crate::plan::targets::NO_DEPRECATION_WARNING;
use crate::plan::{host_compile, prefix_maps};
use crate::store;
use crate::text::{joined, words};
use crate::toolchain::NvccJob;
use crate::variables;

pub const ARCHITECTURE_ROLES: [Role; 3] = [
    Role::Nvcc(Effect::Architecture),
    Role::Nvcc(Effect::Code),
    Role::Nvcc(Effect::GenerateCode),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The line has one source, and the host compiler gets the user's own words.
    AsWritten,
    Compile,
    /// nvcc does the whole line, which is a build system's test of the compiler.
    WholeLine,
    /// The source's text, with its macros' definitions, on standard output.
    Preprocess(Pass),
    /// The compile again, with messages in English and in the plain format, and with no result.
    PlainMessages,
    /// The compile as an editor can read it, without the mends that no option expresses.
    ForEditor,
    /// Optimised PTX for the newest architecture, which goes to the unit's output.
    Ptx,
}

pub fn plan(context: Context, unit: &Unit, recipe: &Recipe, goal: Goal) -> Result<Planned> {
    // A plain compile has no time to look up the data folder.
    let mut fix = match recipe.mends.is_empty() {
        true => Fix::default(),
        false => recipe.mends.fix(context.setup(), &store::writable("")?),
    };
    let (mut unit, mut launcher) = (unit.clone(), context.toolchain.launcher());
    unit.source.language = fix.choices.language.unwrap_or(unit.source.language);
    if goal == Goal::ForEditor {
        (unit.first_name, unit.dependencies, launcher) = (None, Dependencies::default(), &[]);
        (fix.edits, fix.ptx_target) = (Vec::new(), None);
        // The entry must suit gcc and clangd alike.
        fix.for_gcc.retain(|it| fix.for_clang.contains(it));
    }
    if matches!(goal, Goal::Preprocess(_)) {
        // Only gcc's messages need to know which macro a token came from, and that takes a sixth of its time.
        fix.for_gcc.push("-ftrack-macro-expansion=0");
        // Without this option, gcc spends thousands of system calls on the symlinks in headers' paths.
        fix.for_gcc.push("-fno-canonical-system-headers");
    }
    let mut added = [&recipe.added[..], &fix.options].concat();
    let stored = fix.options.iter().cloned().chain(first_options(&fix));
    added.extend(prefix_maps::for_stored_folders(context.line, stored));
    if !fix.for_gcc.is_empty() {
        let compiler = context.toolchain.compiler_for(unit.source.language)?;
        // These options undo what gcc has done since version 6, and an earlier gcc lacks some of them.
        let options = match compiler.identity().ok().filter(|it| !it.is_imitation) {
            Some(it) if it.vendor == Vendor::Clang => &fix.for_clang[..],
            Some(it) if it.major >= 6 => &fix.for_gcc,
            _ => &[],
        };
        added.extend(options.iter().map(OsString::from));
    }
    let standard = match goal {
        Goal::Preprocess(Pass::DefaultDialect) => None,
        Goal::Preprocess(Pass::Dialect(year)) => Some(format!("gnu++{year:02}")),
        _ => fix.choices.standard.clone(),
    };
    added.extend(standard.iter().map(|it| joined("-std=", it)));
    let mut dropped = Vec::from_iter(standard.map(|_| Role::Standard));
    if goal == Goal::PlainMessages {
        let extension = unit
            .output
            .as_deref()
            .and_then(Path::extension)
            .unwrap_or_default();
        let output =
            context
                .runner
                .scratch
                .path("plain", &unit.source.path, &extension.to_string_lossy());
        unit.mode = unit.mode.min(Mode::Compile);
        unit.output = (unit.mode > Mode::SyntaxOnly).then_some(output);
        (unit.first_name, unit.dependencies, launcher) = (None, Dependencies::default(), &[]);
    }
    if goal == Goal::Ptx {
        (unit.mode, unit.first_name) = (Mode::DeviceOutput, None);
        (unit.dependencies, launcher) = (Dependencies::default(), &[]);
        added.push("-ptx".into());
        dropped.extend([
            Role::Mode(Mode::DeviceOutput),
            Role::Nvcc(Effect::LinkTimeOptimization),
        ]);
    }
    if let Goal::Preprocess(_) = goal {
        (unit.mode, unit.output, unit.first_name) = (Mode::Preprocess, None, None);
        (unit.dependencies, launcher) = (Dependencies::default(), &[]);
        (fix.edits, fix.schedule, fix.ptx_target) = (Vec::new(), None, None);
        added.extend(words(["-E", "-dD"]));
        dropped.push(Role::Nvcc(Effect::LinkTimeOptimization));
    }
    let step_cache = step_cache(launcher, &fix);
    if step_cache.is_some() {
        launcher = &[];
    }
    added.extend(
        fix.ptx_target
            .map(|number| format!("-DCUDALD_ARCH={number}0").into()),
    );
    let is_for_evidence = matches!(goal, Goal::PlainMessages | Goal::Preprocess(_));
    let mut line = Cow::Borrowed(context.line);
    if is_for_evidence && plain::has_options(&line) {
        line = Cow::Owned(plain::line(&line)?);
    }
    if !added.is_empty() {
        line = Cow::Owned(line.amended(&dropped, &added)?);
    }
    if goal == Goal::Ptx {
        line.to_mut()
            .args
            .retain(|arg| !arg.is("-G") && !arg.is("--device-debug"));
    }

    let reader = reader_of_source(context.line, unit.source.language);
    let (mut job, passes) = match reader {
        Reader::Host => (for_host(context, &unit, &line, &fix, goal, launcher)?, 0),
        Reader::Nvcc => for_nvcc(context, &unit, &line, &fix, goal, launcher)?,
    };
    if let Some(cache) = step_cache
        .as_ref()
        .filter(|_| unit.source.language != Language::Cuda)
    {
        job.command
            .env(variables::EDITED_TOOLS_CACHE, &cache.sccache);
    }
    job.before.splice(..0, fix.writes());
    for (name, value) in &recipe.environment {
        job.command.env(name, value);
    }
    if is_for_evidence && plain::is_translated() {
        job.command.env("LC_ALL", "C");
    }
    if goal == Goal::PlainMessages {
        job.command
            .because("this run only shows the messages in a form that cudald can read");
    }
    if let Some(reason) = recipe.mends.reason(context.setup()) {
        job.command.because(reason);
    }
    unit.survive_deleted_headers(&mut job);
    let has_chains = goal != Goal::WholeLine
        && unit.mode == Mode::Compile
        && unit.source.language == Language::Cuda;
    Ok(Planned {
        job,
        reader,
        passes,
        has_chains,
        step_cache,
    })
}

fn step_cache(launcher: &[OsString], fix: &Fix) -> Option<StepCache> {
    let sccache = launcher
        .iter()
        .find(|it| Path::new(it).ends_with("sccache"))?;
    let (is_cicc_wrapped, is_host_compiler_wrapped) =
        (fix.ptx_target.is_some(), !fix.edits.is_empty());
    (is_cicc_wrapped || is_host_compiler_wrapped).then(|| StepCache {
        // Some steps run in another folder.
        sccache: which::which(sccache).map_or(sccache.clone(), Into::into),
        is_cicc_wrapped,
        is_host_compiler_wrapped,
    })
}

pub fn own_file() -> Result<PathBuf> {
    env::current_exe().cannot("find", "cudald")
}

/// The folders must come before a `-I` that names the toolkit.
fn first_options(fix: &Fix) -> impl Iterator<Item = OsString> {
    let folders = fix.first_folders.iter().map(|folder| joined("-I", folder));
    folders.chain(fix.edits.iter().cloned())
}

fn for_host(
    context: Context,
    unit: &Unit,
    line: &Invocation,
    fix: &Fix,
    goal: Goal,
    launcher: &[OsString],
) -> Result<Job> {
    let toolchain = context.toolchain;
    let mut host = toolchain.host(&match goal {
        Goal::AsWritten => toolchain.compiler_for_line()?,
        _ => toolchain.compiler_for(unit.source.language)?,
    });
    if !fix.edits.is_empty() {
        let real = std::mem::replace(&mut host.command.words[0], own_file()?.into());
        host.command.env(variables::EDITED_COMPILER, real);
    }
    host.command.args(first_options(fix));
    Ok(match goal {
        Goal::AsWritten => host_compile::as_written(line, &host, launcher),
        _ => unit.for_host(line, &host, launcher),
    })
}

/// Returns the job, and how many times nvcc compiles the source for a GPU.
fn for_nvcc(
    context: Context,
    unit: &Unit,
    line: &Invocation,
    fix: &Fix,
    goal: Goal,
    launcher: &[OsString],
) -> Result<(Job, usize)> {
    let mut nvcc = context.nvcc(match goal {
        Goal::WholeLine => NvccJob::WholeLine,
        _ => NvccJob::Plain,
    })?;
    if let Some(number) = fix.ptx_target {
        cicc::stand_in(&mut nvcc, line, &cicc::folder(fix)?, number);
    }
    if !fix.edits.is_empty() {
        let real = std::mem::replace(&mut nvcc.host_compiler, own_file()?);
        nvcc.command.env(variables::EDITED_COMPILER, real);
    }
    nvcc.host_flags.splice(..0, first_options(fix));

    let planner = |line| Planner {
        line,
        ..context.planner(&nvcc)
    };
    if goal == Goal::WholeLine {
        return Ok((planner(line).whole_line()?, 0));
    }
    let targets = planner(line).targets();
    let (replacement, macros) = match goal {
        Goal::Preprocess(pass) => {
            let newest = targets
                .passes()
                .pop()
                .map(|it| vec![joined("-arch=", it.compute())]);
            let macros = match pass {
                Pass::Device => Vec::new(),
                Pass::Host | Pass::DefaultDialect | Pass::Dialect(_) => words(["-U__CUDA_ARCH__"]),
                Pass::DeviceAs(number) => words([
                    "-Xcompiler=-U__CUDA_ARCH__",
                    &format!("-Xcompiler=-D__CUDA_ARCH__={number}0"),
                ]),
            };
            (newest, macros)
        }
        Goal::Ptx if !targets.known.is_empty() => {
            let options = fix
                .schedule
                .and_then(|it| scheduled(&targets.known, it, line));
            (
                options.or_else(|| Some(options_for(&targets.known, line))),
                Vec::new(),
            )
        }
        _ => (
            fix.schedule
                .and_then(|it| scheduled(&targets.known, it, line)),
            Vec::new(),
        ),
    };
    let (line, notes) = match replacement {
        Some(mut options) => {
            options.push(NO_DEPRECATION_WARNING.into());
            (&line.amended(&ARCHITECTURE_ROLES, &options)?, targets.notes)
        }
        None => (line, Vec::new()),
    };
    let mut job = unit.for_nvcc(&planner(line), launcher)?;
    job.command.args(macros).use_huge_pages();
    job.add_notes(notes);
    if fix.ptx_target.is_some() {
        let (target, path) = (own_file()?, cicc::folder(fix)?.join("cicc"));
        job.before.push(Step::Link { target, path });
        let is_cubin = |it: &Target| matches!(it.code, Code::Cubin(_));
        if unit.mode == Mode::Compile && targets.known.iter().any(is_cubin) {
            job.command.env(variables::PTX_IS_ASSEMBLED, "1");
        }
    }
    let passes = planner(line).targets().passes().len().max(1);
    Ok((
        job,
        if unit.mode >= Mode::DeviceOutput {
            passes
        } else {
            0
        },
    ))
}
