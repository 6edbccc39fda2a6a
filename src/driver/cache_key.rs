//! Keeps a cache in front of cudald, as in `ccache cudald`, from returning stale objects.
//!
//! Such a cache sees the command line and the preprocessor's output, but not cudald's settings or the
//! compiler behind cudald. So cudald adds a digest of those to the preprocessor's output.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode as Permissions, Timespec, Timestamps};

use super::context::Context;
use crate::args::{Language, Mode, Role};
use crate::error::{IoContext, Result};
use crate::exec::{self, Command};
use crate::mend::gate::Request;
use crate::plan::dependencies::{Dependencies, for_make};
use crate::plan::job::Step;
use crate::store;

/// Follows a line that has succeeded, and does nothing unless a cache has started that line.
pub fn append(context: Context) -> Result<()> {
    match context.line.mode {
        Mode::Preprocess => add_settings_to_output(context),
        Mode::Compile => keep_out_of_depend_mode(context),
        _ => Ok(()),
    }
}

/// In its depend mode, ccache never runs the preprocessor, so a hit could not notice a change of
/// settings. ccache remembers no result whose dependency file lists something that it cannot hash.
fn keep_out_of_depend_mode(context: Context) -> Result<()> {
    let Context { line, runner, .. } = context;
    let asked = Dependencies::of(line);
    if asked.write.is_none() || runner.is_dry_run() || !is_started_in_depend_mode() {
        return Ok(());
    }
    let source = line.inputs().next().and_then(Path::file_name);
    let named_after_output = || {
        line.output_or(source.unwrap_or_default())
            .with_extension("d")
    };
    let file = asked.file.map_or_else(named_after_output, PathBuf::from);
    let Ok(listing) = fs::read(&file) else {
        return Ok(());
    };
    let Some(colon) = listing.windows(2).position(|it| it == b": ") else {
        return Ok(());
    };
    let name = for_make(unhashable_file()?.as_os_str()).into_encoded_bytes();
    let (target, prerequisites) = listing.split_at(colon + 1);
    // The name comes last, since make takes the first prerequisite for the source.
    let mut previous = b' ';
    let is_end = |&byte: &u8| std::mem::replace(&mut previous, byte) != b'\\' && byte == b'\n';
    let end = prerequisites.iter().position(is_end);
    let (first_rule, rest) = prerequisites.split_at(end.unwrap_or(prerequisites.len()));
    let text = [target, first_rule, b" ", &name, rest, b"\n", &name, b":\n"].concat();
    fs::write(&file, text).cannot("write", &file)?;
    context.reporter.notes([
        "in its depend mode, ccache cannot see cudald's settings, so it is kept from reusing objects; \
         use CUDALD_LAUNCHER=ccache in place of `ccache cudald`",
    ]);
    Ok(())
}

fn is_started_in_depend_mode() -> bool {
    let ccache = exec::ancestors().next().filter(|it| it.name == "ccache");
    let program = ccache.and_then(|it| fs::read_link(format!("/proc/{}/exe", it.id)).ok());
    let ask = |program| Command::new(program).args(["-k", "depend_mode"]).capture();
    program.is_some_and(|it| ask(it).is_ok_and(|answer| answer.stdout == b"true\n"))
}

/// Makes a socket that nothing listens on. It is dated long ago, so it never causes a rebuild.
fn unhashable_file() -> Result<PathBuf> {
    let folder = store::writable("")?;
    let path = folder.join("not-for-ccache");
    fs::create_dir_all(&folder).cannot("create", &folder)?;
    // Another compile may have made it, and setting its time fails if none has.
    let _ = rustix::fs::mknodat(CWD, &path, FileType::Socket, Permissions::RUSR, 0);
    let long_ago = Timespec {
        tv_sec: 86_400,
        tv_nsec: 0,
    };
    let times = Timestamps {
        last_access: long_ago,
        last_modification: long_ago,
    };
    rustix::fs::utimensat(CWD, &path, &times, AtFlags::empty())
        .map_err(std::io::Error::from)
        .cannot("create", &path)?;
    Ok(path)
}

fn add_settings_to_output(context: Context) -> Result<()> {
    let Context {
        line,
        policy,
        toolchain,
        runner,
        ..
    } = context;
    let is_cache = |parent: &exec::Process| crate::host::is_cache(parent.name.as_ref());
    if !exec::ancestors().next().is_some_and(is_cache) {
        return Ok(());
    }
    let compiler = match line.has_language(Language::Cuda) {
        true => toolchain.compiler_for(Language::Cuda)?,
        false => toolchain.compiler_for_line()?,
    };
    let toolkit = toolchain.toolkit().ok();
    let nvcc = toolkit.into_iter().flat_map(|it| [&it.nvcc, it.compiler()]);
    let programs = nvcc.chain([compiler.program.as_path()]);
    let files = programs.flat_map(fs::metadata);
    let mut facts = Vec::from_iter(files.map(|it| format!("{} {:?}", it.len(), it.modified())));
    let settings = policy.settings.origins.iter();
    facts.extend(settings.map(|(key, (value, _))| format!("{key}={value}")));
    // The project's age decides some mends, and no file of this compile need show it.
    if Request::of_line(context.setup()).is_in_a_cuda_project() {
        facts.push(policy.project.fingerprint());
    }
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
