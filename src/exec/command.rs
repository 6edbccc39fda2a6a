//! A command that is yet to run, with the reasons for the ways in which it differs from the user's
//! line.

use std::ffi::{OsStr, OsString};
use std::fmt;

use crate::text::pasteable;
use crate::variables;

const GLIBC_TUNABLES: &str = "GLIBC_TUNABLES";

/// Says how a program takes more arguments than the system allows on a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Never,
    /// `@FILE` may replace the words from this one on.
    ResponseFile(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The program, followed by its arguments.
    pub words: Vec<OsString>,
    /// The variables to set. A value of `None` removes the variable.
    pub environment: Vec<(&'static str, Option<OsString>)>,
    pub reasons: Vec<String>,
    pub overflow: Overflow,
    /// The command reads standard input. cudald keeps a copy, so that another command can read it
    /// again.
    pub replays_input: bool,
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Command {
            words: vec![program.as_ref().into()],
            environment: Vec::new(),
            reasons: Vec::new(),
            overflow: Overflow::Never,
            replays_input: false,
        }
    }

    pub fn arg(&mut self, word: impl AsRef<OsStr>) -> &mut Self {
        self.words.push(word.as_ref().into());
        self
    }

    pub fn args(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.words
            .extend(words.into_iter().map(|word| word.as_ref().into()));
        self
    }

    pub fn env(&mut self, name: &'static str, value: impl AsRef<OsStr>) -> &mut Self {
        self.environment.push((name, Some(value.as_ref().into())));
        self
    }

    pub fn because(&mut self, reason: impl Into<String>) -> &mut Self {
        let reason = reason.into();
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
        self
    }

    /// Asks glibc's malloc for huge pages, in this program and those that it starts. NVIDIA's compilers
    /// then lose less time to page faults and TLB misses. A user who has set glibc's tunables keeps
    /// those.
    pub fn use_huge_pages(&mut self) {
        if std::env::var_os(GLIBC_TUNABLES).is_none() {
            self.env(GLIBC_TUNABLES, "glibc.malloc.hugetlb=1");
        }
    }

    /// Puts a program such as ccache in front.
    pub fn launch_with(&mut self, launcher: &[OsString]) {
        self.words.splice(..0, launcher.iter().cloned());
        if let Overflow::ResponseFile(first) = &mut self.overflow {
            *first += launcher.len();
        }
    }

    /// Returns the command as a line for a shell, without the reasons and the variables that cannot
    /// change its result.
    pub fn line(&self) -> String {
        let is_shown = |name: &str| ![variables::DEPTH, "TMPDIR", GLIBC_TUNABLES].contains(&name);
        let settings = self.environment.iter().filter(|(name, _)| is_shown(name));
        let settings = settings.map(|(name, value)| {
            format!("{name}={}", pasteable(value.as_deref().unwrap_or_default()))
        });
        settings
            .chain(self.words.iter().map(pasteable))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// Prints the command as lines of a shell script, with the reasons as comments.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.reasons
            .iter()
            .try_for_each(|reason| writeln!(f, "# {reason}"))?;
        writeln!(f, "{}", self.line())
    }
}
