//! `cudald fix`: gives built files the run paths and libraries that they lack.

mod replace;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::binary::edit::write_with_needs;
use crate::binary::{Linked, MappedFiles};
use crate::config::Settings;
use crate::diagnostic::{self, Finding, answer};
use crate::error::{Error, IoContext, Result};
use crate::exec::signals;
use crate::loader::{Loader, System};
use crate::paths::resolved;
use crate::text::{os, pasteable, shown};
use crate::toolkit::libraries::Libraries;
use crate::verify::file::predict;
use crate::verify::fix::{Entries, Obstacle, Planner};
use crate::verify::process::Opener;
use replace::NewFile;

#[derive(clap::Args)]
pub struct Arguments {
    /// Programs and shared libraries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show the change, and write nothing
    #[arg(long, short = 'n')]
    dry_run: bool,
    /// Put back the files as they were before `cudald fix`
    #[arg(long, conflicts_with_all = ["from", "host"])]
    undo: bool,
    /// Look for libraries in this folder first; may be repeated
    #[arg(long, value_name = "FOLDER")]
    from: Vec<PathBuf>,
    /// Treat the files as plugins of the program that opens them with dlopen
    #[arg(long, value_name = "PROGRAM")]
    host: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let settings = Settings::load(&[])?;
    for folder in &arguments.from {
        folder.read_dir().cannot("read", folder)?;
    }
    let mut result = Ok(());
    for path in &arguments.files {
        let outcome = match arguments.undo {
            true => undo(path, arguments.dry_run),
            false => fix(path, arguments, &settings),
        };
        signals::check()?;
        if let Err(error) = outcome {
            if !matches!(error, Error::Exit(_)) {
                diagnostic::error(error);
            }
            result = Err(Error::Exit(1));
        }
    }
    result
}

fn undo(path: &Path, is_dry_run: bool) -> Result<()> {
    let original = replace::original_of(path)?;
    if is_dry_run {
        return answer(format!("{}: would be restored\n", shown(path)));
    }
    replace::restore(&original, &resolved(path))?;
    answer(format!("{}: restored\n", shown(path)))
}

fn open<'f>(path: &Path, mapped: &'f MappedFiles) -> Result<Rc<Linked<'f>>> {
    let file = mapped.open(path).cannot("fix", path)?.into_linked();
    let reason = match file {
        Some(file) if file.machine().runs_here() => return Ok(Rc::new(file)),
        Some(_) => "it is built for another kind of machine",
        None => "it is an object or an archive, and not a program or a shared library",
    };
    Err(std::io::Error::other(reason)).cannot("fix", path)
}

fn fix(path: &Path, arguments: &Arguments, settings: &Settings) -> Result<()> {
    let (name, mapped) = (shown(path), MappedFiles::default());
    let file = open(path, &mapped)?;
    let planner = Planner {
        loader: &Loader::new(System::this_machine(file.machine()), &mapped),
        libraries: &Libraries::new(settings, &arguments.from),
        opener: Opener {
            host: arguments.host.as_deref(),
            preload: &[],
            python: settings.python.as_deref(),
        },
    };
    let remaining_errors = || {
        let mut findings = predict(path, settings, &arguments.from, planner.opener);
        findings.retain(Finding::is_error);
        diagnostic::print_findings(&findings);
        if findings.is_empty() {
            Ok(())
        } else {
            Err(Error::Exit(1))
        }
    };
    let new = planner.plan(path, &file).map_err(|obstacle| {
        let _ = remaining_errors();
        let detail = match obstacle {
            Obstacle::Symbol(symbol) => format!(": `{}` would stay undefined", shown(os(&symbol))),
            Obstacle::Other => String::new(),
        };
        Error::Message(format!(
            "{name} is unchanged, because run paths and this machine's libraries would not make it load{detail}"
        ))
    })?;
    let old = Entries::of(&file.needs);
    if new == old {
        answer(format!("{name}: needs no change\n"))?;
        return remaining_errors();
    }
    refuse_if_not_the_users(path, &planner)?;
    let changes = changes(&old, &new);
    let needs = new.applied_to(&file.needs);
    if arguments.dry_run {
        write_with_needs(file.bytes(), &needs, std::io::sink()).cannot("fix", path)?;
        return answer(format!("{name}: would be fixed\n{changes}"));
    }
    let write = |output: &std::fs::File| write_with_needs(file.bytes(), &needs, output);
    let written = NewFile::succeeding(&resolved(path), write).cannot("fix", path)?;
    let reread = open(&written.path, &mapped)?;
    if Entries::of(&reread.needs) != new || planner.plan(path, &reread) != Ok(new) {
        return Err(Error::Message(format!(
            "{name} is unchanged, because its new version would not load"
        )));
    }
    replace::keep_original(file.bytes(), &written)?;
    written.put_in_place()?;
    let undo = format!(
        "`cudald fix --undo {}` puts the original back",
        pasteable(path)
    );
    answer(format!("{name}: fixed; {undo}\n{changes}"))?;
    // LD_LIBRARY_PATH outranks a RUNPATH, so it can still lead to a wrong copy.
    remaining_errors()
}

fn refuse_if_not_the_users(path: &Path, planner: &Planner) -> Result<()> {
    let mode = path.metadata().cannot("fix", path)?.mode();
    let reason = if planner.is_protected(path) {
        "it belongs to the system or to NVIDIA's toolkit"
    } else if mode & (libc::S_ISUID | libc::S_ISGID) != 0 {
        "it is set-user-ID or set-group-ID, and would run those libraries with its rights"
    } else {
        return Ok(());
    };
    Err(Error::Message(format!(
        "{} is unchanged, because {reason}\n  help: fix the program that uses it, or a copy of it",
        shown(path)
    )))
}

fn changes(old: &Entries, new: &Entries) -> String {
    let added = new
        .libraries
        .iter()
        .filter(|it| !old.libraries.contains(it));
    let mut lines =
        Vec::from_iter(added.map(|name| format!("  new library: {}\n", shown(os(name)))));
    if new.run_path != old.run_path {
        let tag = if new.is_rpath { "RPATH" } else { "RUNPATH" };
        for (age, entries) in [("old", old), ("new", new)] {
            let list = shown(os(&entries.run_path.join(&b':')));
            lines.push(format!(
                "  {age} {tag}: {}\n",
                if list.is_empty() { "none" } else { &list }
            ));
        }
    }
    lines.concat()
}
