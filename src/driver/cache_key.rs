//! A cache in front of cudald, as in `ccache cudald`, sees the line and the output of -E. It does not
//! see the settings or the compiler behind cudald, so they are added to that output.

use std::path::PathBuf;

use super::context::Context;
use crate::args::{Language, Mode, Role};
use crate::error::Result;
use crate::plan::job::Step;
use crate::store;

/// Does nothing unless the line is a cache's run of the preprocessor.
pub fn append(context: Context) -> Result<()> {
    let Context {
        line,
        policy,
        toolchain,
        runner,
        ..
    } = context;
    let is_cache = |parent: crate::exec::Process| crate::host::is_cache(parent.name.as_ref());
    if line.mode != Mode::Preprocess || !crate::exec::ancestors().next().is_some_and(is_cache) {
        return Ok(());
    }
    let compiler = match line.has_language(Language::Cuda) {
        true => toolchain.compiler_for(Language::Cuda)?,
        false => toolchain.compiler_for_line()?,
    };
    let toolkit = toolchain.toolkit().ok();
    let nvcc = toolkit.into_iter().flat_map(|it| [&it.nvcc, it.compiler()]);
    let programs = nvcc.chain([compiler.program.as_path()]);
    let files = programs.flat_map(std::fs::metadata);
    let mut facts = Vec::from_iter(files.map(|it| format!("{} {:?}", it.len(), it.modified())));
    let settings = policy.settings.origins.iter();
    facts.extend(settings.map(|(key, (value, _))| format!("{key}={value}")));
    // A header that cannot exist turns off the direct mode, which would not ask cudald again.
    let key = store::name("settings", facts);
    let key = format!("\n# 1 \"/dev/null/cudald\"\n/* {key} */\n");
    match line.value(Role::Output).filter(|output| *output != "-") {
        None => crate::diagnostic::answer(key),
        Some(output) if PathBuf::from(output).is_file() => {
            let part = runner.scratch.path("key", (), "i");
            runner.take(&Step::write(part.clone(), key.into_bytes()))?;
            runner.take(&Step::Join {
                parts: vec![output.into(), part],
                to: Some(output.into()),
            })
        }
        Some(_) => Ok(()),
    }
}
