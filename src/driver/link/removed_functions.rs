//! Definitions for objects that call a removed function, which C compiles with only a warning.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::files::Files;
use crate::driver::context::Context;
use crate::error::Result;
use crate::inspect::Resolution;
use crate::legacy::edit::Edit;
use crate::legacy::mend::{self, Mend};
use crate::legacy::tables::{self, Kind, Removed};
use crate::paths;
use crate::plan::job::{Job, Step};
use crate::text::joined;

/// The functions that nothing on the line defines, and that this toolkit no longer has.
pub fn missing(context: Context, resolution: &Resolution) -> BTreeSet<Mend> {
    let undefined = resolution.undefined().map(|(name, _)| name);
    let candidates: Vec<_> = undefined.filter(|it| it.starts_with(b"cuda")).collect();
    if candidates.is_empty() || !context.policy.settings.mend.0 {
        return BTreeSet::new();
    }
    let toolkit = context.toolchain.toolkit().ok();
    let is_gone = |since| {
        toolkit
            .and_then(|it| it.version())
            .is_some_and(|it| it.major >= since)
    };
    let is_missing = |it: &Removed| candidates.contains(&it.name.as_bytes()) && is_gone(it.since);
    let mend = |removed: Removed| match removed.kind {
        Kind::Function => Some(Mend::Name(removed)),
        // A probe only asks for the name. An object that calls it has the old struct in mind.
        Kind::Texture | Kind::Surface if context.policy.is_probe => {
            Some(Mend::Edit(Edit::Textures))
        }
        _ => None,
    };
    tables::removed()
        .filter(is_missing)
        .filter_map(mend)
        .collect()
}

/// Returns an object that defines them.
pub fn compile(context: Context, files: &Files, functions: &BTreeSet<Mend>) -> Result<PathBuf> {
    let data = paths::user_data()?;
    let supplied = mend::removed_functions(&data);
    let source = supplied.folder().join("removed_functions.c");
    let object = context.runner.scratch.path(&source, (), "o");

    let mut job = Job::from(files.compiler.command());
    let writes = supplied.files();
    job.before
        .extend(writes.map(|(path, text)| Step::write(path, text.to_vec())));
    let target = files.args.iter().filter(|arg| arg.picks_target());
    job.command.args(target.flat_map(|arg| &arg.words));
    for function in functions {
        job.command.args(function.additions(&data).options.concat());
    }
    let folders = context.toolchain.toolkit()?.host_include_dirs();
    job.command
        .args(folders.iter().map(|folder| joined("-I", folder)));
    job.command
        .args(["-fPIC", "-O2", "-c", "-x", "c"])
        .arg(&source);
    let note = mend::note(functions);
    job.command.arg("-o").arg(&object).because(&note);

    let outcome = context.runner.run(&job)?;
    outcome.replay();
    outcome.check()?;
    context.reporter.notes([note]);
    Ok(object)
}
