//! Executes jobs, or in a dry run prints them. For a compiler line, nothing else starts a build
//! step or writes a file.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::steps;
use crate::args::response;
use crate::config::Settings;
use crate::diagnostic::{self, Note};
use crate::error::{IoContext, Result};
use crate::exec::{Command, Outcome, Overflow, Scratch};
use crate::plan::job::{Job, Step};
use crate::text::{joined, pasteable, shown};

/// Well below what Linux allows, and below its limit for one word, since wrappers pass lines on
/// through `sh -c`.
const LONGEST_LINE: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Quiet,
    Verbose,
    DryRun,
}

pub struct Runner {
    pub scratch: Scratch,
    /// The folder of the line's output, if it does not exist and a step that misses it may have it made.
    pub missing_folder: Option<PathBuf>,
    manner: Manner,
    has_printed_preamble: AtomicBool,
}

/// Returns whether the folder exists now.
fn make_folder(folder: &Path) -> bool {
    if !folder.exists() && std::fs::create_dir_all(folder).is_ok() {
        Note::from(format!(
            "the missing output folder {} is made",
            shown(folder)
        ))
        .print_once();
    }
    folder.exists()
}

impl Runner {
    pub fn new(settings: &Settings) -> Self {
        let manner = match settings {
            Settings { dry_run: true, .. } => Manner::DryRun,
            Settings { verbose: true, .. } => Manner::Verbose,
            _ => Manner::Quiet,
        };
        Runner {
            scratch: Scratch::default(),
            missing_folder: None,
            manner,
            has_printed_preamble: AtomicBool::new(false),
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.manner == Manner::DryRun
    }

    /// Keeps what the command prints. In a dry run, every job succeeds and prints nothing.
    pub fn run(&self, job: &Job) -> Result<Outcome> {
        self.run_by(job, Command::capture)
    }

    /// Runs the line's last job and takes its status. With no temporary files to remove, it execs.
    pub fn end_with(&self, job: &Job) -> Result<()> {
        // This job has no second try.
        if let Some(folder) = self.missing_folder.as_ref().filter(|_| !self.is_dry_run()) {
            make_folder(folder);
        }
        let outcome = self.run_by(job, |command| {
            let names_scratch = command.words.iter().any(|it| self.scratch.is_named_in(it));
            match self.uses_scratch(job) || names_scratch {
                true => command.run(),
                false => Err(command.exec()),
            }
        });
        outcome?.check()
    }

    /// `start` runs the job's command.
    pub fn run_by(
        &self,
        job: &Job,
        start: impl Fn(&Command) -> Result<Outcome>,
    ) -> Result<Outcome> {
        if self.uses_scratch(job) {
            self.provide_scratch()?;
        }
        self.show(|| self.as_shown(job).to_string())?;
        if self.is_dry_run() {
            return Ok(Outcome::default());
        }
        for step in &job.before {
            steps::take(step, &mut Vec::new())?;
        }
        let command = self.fitted(&job.command)?;
        let mut outcome = start(&command)?;
        // Another recipe of a parallel build may make the folder, so cudald waits for the failure.
        if let Some(folder) = self
            .missing_folder
            .as_ref()
            .filter(|_| !outcome.is_success())
            && outcome.says(joined(folder, "/").as_encoded_bytes())
            && make_folder(folder)
        {
            outcome = start(&command)?;
        }
        if outcome.is_success() {
            for step in &job.after {
                steps::take(step, &mut outcome.stdout)?;
            }
        }
        Ok(outcome)
    }

    /// A step that belongs to no command.
    pub fn take(&self, step: &Step) -> Result<()> {
        self.provide_scratch()?;
        self.show(|| format!("{step}\n"))?;
        let mut printed = Vec::new();
        if !self.is_dry_run() {
            steps::take(step, &mut printed)?;
        }
        diagnostic::answer(printed)
    }

    /// Prints, in a dry run, what would follow from a result that only a real run has.
    pub fn foretell(&self, condition: &str, consequence: &str) -> Result<()> {
        if !self.is_dry_run() {
            return Ok(());
        }
        let lines: String = consequence
            .lines()
            .map(|line| format!("#   {line}\n"))
            .collect();
        diagnostic::answer(format!("# only if {condition}:\n{lines}"))
    }

    /// A verbose run does not list files that are up to date, such as cudald's own headers.
    fn as_shown(&self, job: &Job) -> Job {
        let is_done = |step: &Step| {
            matches!(step, Step::Write { path, contents }
                if std::fs::read(path).is_ok_and(|present| present == **contents))
        };
        let mut shown = job.clone();
        shown
            .before
            .retain(|step| self.is_dry_run() || !is_done(step));
        shown
    }

    fn uses_scratch(&self, job: &Job) -> bool {
        let values = job.command.environment.iter().flat_map(|(_, value)| value);
        let mut words = job.command.words.iter().chain(values);
        !job.before.is_empty()
            || !job.after.is_empty()
            || words.any(|word| self.scratch.is_named_in(word))
    }

    fn provide_scratch(&self) -> Result<()> {
        if !self.is_dry_run() {
            return self.scratch.create().map(drop);
        }
        if self.has_printed_preamble.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let cudald = pasteable(std::env::current_exe().cannot("find", "cudald's own file")?);
        let folder = pasteable(self.scratch.folder());
        diagnostic::answer(format!(
            "cudald={cudald}\n# a private folder, which is removed at the end\n\
             mkdir -m 700 {folder} && trap \"rm -r {folder}\" EXIT\n"
        ))
    }

    /// Prints the text in a dry run and with `--cudald-verbose`.
    pub fn show(&self, text: impl FnOnce() -> String) -> Result<()> {
        match self.manner {
            Manner::Quiet => {}
            Manner::Verbose => drop(std::io::stderr().write_all(text().as_bytes())),
            Manner::DryRun => diagnostic::answer(text())?,
        }
        Ok(())
    }

    /// The command with its arguments in a response file, if they are too many.
    fn fitted(&self, command: &Command) -> Result<Command> {
        let mut fitted = command.clone();
        let length: usize = command.words.iter().map(|word| word.len() + 1).sum();
        if let Overflow::ResponseFile(first) = command.overflow
            && length > LONGEST_LINE
        {
            let words = fitted.words.split_off(first);
            let file = self.scratch.path("arguments", &words, "rsp");
            self.scratch.create()?;
            std::fs::write(&file, response::join(&words)).cannot("write", &file)?;
            fitted.arg(joined("@", file));
        }
        Ok(fitted)
    }
}
