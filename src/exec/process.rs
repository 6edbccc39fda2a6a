//! Starts one command and waits for it.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;
use rustix::pty::{self, OpenptFlags};
use rustix::termios;

use super::{Command, Transcript, family, signals};
use crate::error::{Error, IoContext, Result};
use crate::text::shown;

/// Records how a command ended, and what it printed if that was captured.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Transcript,
    program: String,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        self.status.success()
    }

    pub fn says(&self, text: impl AsRef<[u8]>) -> bool {
        self.stderr.contains_str(text.as_ref()) || self.stdout.contains_str(text)
    }

    /// Prints what was captured. A reader that has gone away does not fail the build.
    pub fn replay(&self) {
        let _ = crate::diagnostic::answer(&self.stdout);
        self.replay_messages();
    }

    pub fn replay_messages(&self) {
        let _ = io::copy(&mut self.stderr.reader(), &mut io::stderr());
    }

    /// Appends the outcome of a later command, whose status replaces this one's.
    pub fn append(&mut self, later: Outcome) {
        self.stdout.extend(later.stdout);
        self.stderr.append(later.stderr);
        (self.status, self.program) = (later.status, later.program);
    }

    pub fn check(&self) -> Result<()> {
        match (self.status.code(), self.status.signal()) {
            (Some(0), _) => Ok(()),
            (Some(code), _) => Err(Error::Exit(code as u8)),
            (None, Some(libc::SIGPIPE)) => Err(Error::Signal(libc::SIGPIPE)),
            (None, signal) => {
                let name = signal
                    .and_then(signal_hook::low_level::signal_name)
                    .unwrap_or("a signal");
                let hint = if signal == Some(libc::SIGKILL) {
                    "; the machine may have run out of memory"
                } else {
                    ""
                };
                Err(Error::Message(format!(
                    "{} was killed by {name}{hint}",
                    self.program
                )))
            }
        }
    }
}

impl Command {
    pub(super) fn process(&self) -> std::process::Command {
        let mut process = std::process::Command::new(&self.words[0]);
        process.args(&self.words[1..]);
        for (name, value) in &self.environment {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        process
    }

    /// Replaces this process with the command. Returns only if that fails.
    pub fn exec(&self) -> Error {
        self.exec_as(&self.words[0])
    }

    /// Like `exec`, but with another `argv[0]`.
    pub fn exec_as(&self, name: &std::ffi::OsStr) -> Error {
        family::stop_adopting_orphans();
        Error::Io {
            action: format!("run {}", shown(&self.words[0])),
            source: self.process().arg0(name).exec(),
        }
    }

    /// Runs the command on cudald's own standard streams.
    pub fn run(&self) -> Result<Outcome> {
        self.wait(self.process(), |_| Transcript::default())
    }

    /// Like `run`, but keeps the command's messages, and prints them when it ends.
    pub fn run_and_keep_messages(&self) -> Result<Outcome> {
        let (reader, writer) = error_channel().cannot("capture the output of", &self.words[0])?;
        let mut process = self.process();
        process.stderr(writer);
        let never = AtomicBool::new(false);
        let outcome = self.wait(process, |child| {
            read_until_exit(reader, child, &never, io::sink())
        })?;
        outcome.replay_messages();
        Ok(outcome)
    }

    /// Like `run`, but keeps the command's messages, and prints them as they come.
    pub fn run_and_echo_messages(&self) -> Result<Outcome> {
        let (reader, writer) = error_channel().cannot("capture the output of", &self.words[0])?;
        let mut process = self.process();
        process.stderr(writer);
        let never = AtomicBool::new(false);
        self.wait(process, |child| {
            read_until_exit(reader, child, &never, io::stderr())
        })
    }

    /// Runs the command and keeps what it prints.
    pub fn capture(&self) -> Result<Outcome> {
        self.capture_unless(&AtomicBool::new(false))
    }

    /// Like `capture`, but kills the command soon after `is_given_up` is set.
    pub fn capture_unless(&self, is_given_up: &AtomicBool) -> Result<Outcome> {
        let streams = || {
            let stdout = file_in_memory()?;
            Ok((stdout.try_clone()?, stdout, error_channel()?))
        };
        let (for_child, mut stdout, (reader, writer)) =
            streams().cannot("capture the output of", &self.words[0])?;
        let mut process = self.process();
        process.stdout(for_child).stderr(Stdio::from(writer));
        if self.replays_input {
            process.stdin(copy_of_input().cannot("read", "standard input")?);
        }
        let mut outcome = self.wait(process, |child| {
            read_until_exit(reader, child, is_given_up, io::sink())
        })?;
        let read = stdout
            .rewind()
            .and_then(|()| stdout.read_to_end(&mut outcome.stdout));
        read.cannot("read the output of", &self.words[0])?;
        Ok(outcome)
    }

    fn wait(
        &self,
        mut process: std::process::Command,
        read_errors: impl FnOnce(&mut Child) -> Transcript,
    ) -> Result<Outcome> {
        signals::watch();
        signals::check()?;
        let mut child = family::start(&mut process).cannot("run", &self.words[0])?;
        drop(process);
        let stderr = read_errors(&mut child);
        let status = child.wait().cannot("wait for", &self.words[0])?;
        family::forget(&child);
        if status.signal().is_some() || signals::check().is_err() {
            family::stop_orphans();
        }
        signals::check()?;
        Ok(Outcome {
            status,
            stdout: Vec::new(),
            stderr,
            program: shown(&self.words[0]),
        })
    }
}

fn file_in_memory() -> io::Result<File> {
    Ok(rustix::fs::memfd_create("cudald", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

/// Opens all of standard input from its start, however often it is called.
fn copy_of_input() -> io::Result<File> {
    static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    let mut input = INPUT.lock().unwrap_or_else(PoisonError::into_inner);
    if input.is_empty() {
        io::stdin().read_to_end(&mut input)?;
    }
    let mut copy = file_in_memory()?;
    copy.write_all(&input)?;
    copy.rewind()?;
    Ok(copy)
}

/// Reads the child's messages until it exits. Waiting for the end of the stream could hang, because
/// a daemon that the child starts may keep it open.
fn read_until_exit(
    mut errors: File,
    child: &mut Child,
    is_given_up: &AtomicBool,
    mut echo: impl Write,
) -> Transcript {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let (mut text, mut buffer) = (Transcript::default(), [0; 65536]);
    loop {
        if is_given_up.load(Ordering::Relaxed) {
            let _ = child.kill();
            return text;
        }
        match poll(
            &mut [PollFd::new(&errors, PollFlags::IN)],
            Some(&Timespec {
                tv_sec: 0,
                tv_nsec: 50_000_000,
            }),
        ) {
            Ok(0) if matches!(child.try_wait(), Ok(None)) => {}
            Err(rustix::io::Errno::INTR) => {}
            Ok(1..) => match errors.read(&mut buffer) {
                Ok(count @ 1..) => {
                    let _ = echo.write_all(&buffer[..count]);
                    text.push(&buffer[..count]);
                }
                _ => return text,
            },
            _ => return text,
        }
    }
}

/// Opens a channel for a child's messages. If they are bound for a terminal, it is a
/// pseudo-terminal, so that compilers still colour them.
fn error_channel() -> io::Result<(File, OwnedFd)> {
    match io::stderr().is_terminal().then(pseudo_terminal) {
        Some(Ok(channel)) => Ok(channel),
        _ => io::pipe().map(|(reader, writer)| (OwnedFd::from(reader).into(), writer.into())),
    }
}

fn pseudo_terminal() -> io::Result<(File, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let reader = pty::openpt(flags)?;
    pty::unlockpt(&reader)?;
    let writer = pty::ioctl_tiocgptpeer(&reader, flags)?;
    let mut modes = termios::tcgetattr(&writer)?;
    modes.make_raw();
    termios::tcsetattr(&writer, termios::OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&writer, termios::tcgetwinsize(io::stderr())?)?;
    Ok((reader.into(), writer))
}
