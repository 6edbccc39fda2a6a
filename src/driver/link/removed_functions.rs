//! The objects and options that a link gets from the mends of a build.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::files::Files;
use super::survey::Survey;
use crate::driver::context::Context;
use crate::error::Result;
use crate::mend::gate::Request;
use crate::mend::{self, Fix, Link};
use crate::plan::job::Job;
use crate::store;
use crate::text::joined;

/// The options for the wrappers that mended objects hold.
pub fn wrap_options(survey: &Survey) -> Vec<OsString> {
    let objects = survey.resolution.objects.iter().filter(|_| survey.is_cuda);
    let symbols = objects.flat_map(|used| used.object.global_symbols());
    let options = BTreeSet::from_iter(symbols.filter_map(|it| mend::wrap_option(it.name)));
    Vec::from_iter(options)
}

/// Compiles the objects that define what the link misses.
pub fn objects(context: Context, files: &Files, survey: &Survey) -> Result<Vec<OsString>> {
    let undefined = survey.resolution.undefined().map(|(name, _)| name);
    let nvidias = undefined.filter(|name| name.starts_with(b"cu") || name.starts_with(b"npp"));
    let undefined = Vec::from_iter(nvidias.filter_map(|name| str::from_utf8(name).ok()));
    if undefined.is_empty() {
        return Ok(Vec::new());
    }
    let link = Link {
        setup: context.setup(),
        undefined,
        retired_libraries: survey
            .facts
            .retired
            .iter()
            .map(|(_, it)| it.name())
            .collect(),
    };
    let (mut objects, data) = (Vec::new(), store::writable(""));
    for mend in mend::rules::build_mends() {
        let mut fix = Fix::new(data.as_deref().unwrap_or("".as_ref()));
        let is_allowed = |_: &_| Request::of_line(link.setup).decide(mend).is_ok();
        let Some(definitions) = mend.definitions(&link, &mut fix).filter(is_allowed) else {
            continue;
        };
        store::writable("")?;
        let source = definitions.source;
        let object = context.runner.scratch.path(&source, (), "o");
        let mut job = Job::from(files.linker.compiler.command());
        job.before.extend(fix.writes());
        let target = files.args.iter().filter(|arg| arg.picks_target());
        job.command.args(target.flat_map(|arg| &arg.words));
        let folders = context.toolchain.toolkit()?.host_include_dirs();
        job.command
            .args(folders.iter().map(|folder| joined("-I", folder)));
        let language = if source.extension() == Some("c".as_ref()) {
            "c"
        } else {
            "c++"
        };
        job.command
            .args(["-fPIC", "-O2", "-c", "-x", language])
            .args(fix.options);
        job.command
            .arg(source)
            .arg("-o")
            .arg(&object)
            .because(definitions.reason);

        let outcome = context.runner.run(&job)?;
        outcome.replay();
        outcome.check()?;
        context.reporter.mended(definitions.mended, &[]);
        objects.push(object.into());
    }
    Ok(objects)
}
