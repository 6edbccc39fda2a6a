//! Runs a whole build and passes signals on to it, so that the caller sees no difference from
//! running the build directly.

use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libc::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};

use super::Command;
use crate::error::{IoContext, Result};

/// A signal to the whole process group has reached the build already, and a second one would stop
/// make before it has deleted its half-made targets.
const TIME_TO_END_BY_ITSELF: Duration = Duration::from_millis(500);

impl Command {
    /// Runs the command and waits for it. Signals stay blocked afterwards, so that nothing cuts
    /// short what cudald prints last. The process must have no other thread.
    pub fn supervise(&self, name: &OsStr) -> Result<ExitStatus> {
        let mut process = self.process();
        // SAFETY: the sets are initialised before use, and the closure only makes system calls.
        let watched = unsafe {
            let (mut watched, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigemptyset(&mut watched);
            for signal in [SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2] {
                libc::sigaddset(&mut watched, signal);
            }
            libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &watched, &mut before);
            process.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
                Ok(set_parent_process_death_signal(Some(Signal::KILL))?)
            });
            watched
        };
        let mut child = process.arg0(name).spawn().cannot("run", &self.words[0])?;
        let mut to_pass_on: Option<(Signal, Instant)> = None;
        loop {
            if let Some(status) = child.try_wait().cannot("wait for", &self.words[0])? {
                return Ok(status);
            }
            if let Some((signal, _)) = to_pass_on.take_if(|(_, due)| *due <= Instant::now()) {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
            let patience = if to_pass_on.is_some() { 20 } else { 60_000 };
            if let Some(signal) = next_signal_from_a_process(&watched, patience) {
                to_pass_on.get_or_insert((signal, Instant::now() + TIME_TO_END_BY_ITSELF));
            }
        }
    }
}

/// Waits for a signal that another process has sent. Signals from the terminal are ignored, because
/// the build gets those as well.
fn next_signal_from_a_process(watched: &libc::sigset_t, milliseconds: i32) -> Option<Signal> {
    let limit = libc::timespec {
        tv_sec: (milliseconds / 1000).into(),
        tv_nsec: (milliseconds % 1000 * 1_000_000).into(),
    };
    let mut details = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: all three point to live values, and zeroes are a valid `siginfo_t`.
    let (signal, details) = unsafe {
        let signal = libc::sigtimedwait(watched, details.as_mut_ptr(), &limit);
        (signal, details.assume_init())
    };
    let is_from_keyboard = details.si_code == libc::SI_KERNEL && signal != SIGHUP;
    if signal == SIGCHLD || is_from_keyboard {
        return None;
    }
    Signal::from_named_raw(signal)
}
