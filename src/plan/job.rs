//! A plan is made of these values. The runner executes them, and the dry run prints them.

use std::borrow::Cow;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;

use crate::config::STEP_OPTION;
use crate::diagnostic::Note;
use crate::exec::Command;
use crate::paths::folder_of;
use crate::text::pasteable;

/// A command, with the files that it needs and those that are made from its results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub before: Vec<Step>,
    pub command: Command,
    /// Steps that are taken only if the command succeeds.
    pub after: Vec<Step>,
    /// Notes on what the job overrides of the user's words. They are printed only if this job's
    /// result is the one that is kept.
    pub notes: Vec<Note>,
}

/// A file that cudald writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Writes a file atomically. A file that already has these contents keeps its modification
    /// time.
    Write {
        path: PathBuf,
        contents: Cow<'static, [u8]>,
    },
    /// Copies part of a file, such as a member of an archive.
    Excerpt {
        from: PathBuf,
        start: usize,
        length: usize,
        to: PathBuf,
    },
    /// Concatenates files. Without `to`, they go to standard output.
    Join {
        parts: Vec<PathBuf>,
        to: Option<PathBuf>,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// Makes a symlink atomically.
    Link {
        target: PathBuf,
        path: PathBuf,
    },
    Special(Special, Vec<OsString>),
}

/// The steps that no shell command can express, so that a dry run's script calls cudald for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Special {
    /// Takes the arguments OBJECT COPY.
    HideRegistration,
    /// Takes the arguments OBJECT COPY NAME...
    MakeCommon,
    /// Takes the argument FILE.
    EscapeDependencies,
    /// Takes the argument FILE, or `-` for the command's standard output.
    PhonyHeaders,
    /// Takes the arguments FILE OLD NEW.
    Replace,
    /// Takes the arguments NVCC FOLDER.
    LayOutToolkit,
}

impl Step {
    pub fn write(path: PathBuf, contents: impl Into<Cow<'static, [u8]>>) -> Self {
        let contents = contents.into();
        Step::Write { path, contents }
    }

    pub fn copy(from: impl Into<PathBuf>, to: impl Into<PathBuf>) -> Self {
        let (parts, to) = (vec![from.into()], Some(to.into()));
        Step::Join { parts, to }
    }

    pub fn special(kind: Special, args: &[&dyn AsRef<std::ffi::OsStr>]) -> Self {
        Step::Special(kind, args.iter().map(|arg| arg.as_ref().into()).collect())
    }
}

impl From<Command> for Job {
    fn from(command: Command) -> Self {
        Job {
            before: Vec::new(),
            command,
            after: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl Job {
    pub fn add_notes(&mut self, notes: impl IntoIterator<Item = impl Into<Note>>) {
        self.notes.extend(notes.into_iter().map(Into::into));
    }

    pub fn add_note(&mut self, note: impl Into<Note>) {
        self.notes.push(note.into());
    }

    /// Whether both jobs have the same effect, so that only one needs to run.
    pub fn does_the_same_as(&self, other: &Job) -> bool {
        self.command.words == other.command.words
            && self.command.environment == other.command.environment
            && (&self.before, &self.after) == (&other.before, &other.after)
    }
}

fn for_printf(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte {
        b'\n' => r"\n".to_owned(),
        b' '..=b'~' if !br"'\%-".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    bytes.iter().map(spell).collect()
}

/// Prints the step as a line of a shell script, in which `$cudald` is cudald itself.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Step::Write { path, contents } => {
                let (folder, text) = (pasteable(folder_of(path)), for_printf(contents));
                write!(
                    f,
                    "mkdir -p {folder} && printf '{text}' >{}",
                    pasteable(path)
                )
            }
            Step::Excerpt {
                from,
                start,
                length,
                to,
            } => {
                let (from, end, to) = (pasteable(from), start + length, pasteable(to));
                write!(f, "head -c {end} <{from} | tail -c {length} >{to}")
            }
            Step::Join { parts, to } => {
                f.write_str("cat --")?;
                parts
                    .iter()
                    .try_for_each(|part| write!(f, " {}", pasteable(part)))?;
                to.iter()
                    .try_for_each(|to| write!(f, " >{}", pasteable(to)))
            }
            Step::Move { from, to } => write!(f, "mv -- {} {}", pasteable(from), pasteable(to)),
            Step::Link { target, path } => {
                let (folder, target) = (pasteable(folder_of(path)), pasteable(target));
                write!(
                    f,
                    "mkdir -p {folder} && ln -sf {target} {}",
                    pasteable(path)
                )
            }
            Step::Special(kind, args) => {
                let name = clap::ValueEnum::to_possible_value(kind).ok_or(fmt::Error)?;
                write!(f, "\"$cudald\" {STEP_OPTION} {}", name.get_name())?;
                args.iter()
                    .try_for_each(|arg| write!(f, " {}", pasteable(arg)))
            }
        }
    }
}

/// Prints the job as lines of a shell script, with the reasons as comments.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for reason in &self.command.reasons {
            writeln!(f, "# {reason}")?;
        }
        self.before
            .iter()
            .try_for_each(|step| writeln!(f, "{step}"))?;
        writeln!(f, "{}", self.command.line())?;
        self.after.iter().try_for_each(|step| writeln!(f, "{step}"))
    }
}
