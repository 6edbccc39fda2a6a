//! Handles signals. A signal first stops the children. cudald then unwinds as it does after an
//! error, which cleans up, and dies of the same signal. If the main thread is too busy to notice,
//! the signal's thread cleans up.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Once, mpsc};
use std::thread;
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::{family, leftovers};
use crate::error::{Error, Result};

/// cudald may take this long to unwind once its children are gone.
const TIME_TO_UNWIND: Duration = Duration::from_millis(300);

static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// `nohup` and background jobs rely on an ignored signal staying ignored.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Starts to handle signals. Call this before there is anything to clean up.
pub fn watch() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        family::adopt_orphans();
        let (sender, receiver) = mpsc::channel::<Signals>();
        let listener = thread::Builder::new().spawn(move || {
            let Ok(mut signals) = receiver.recv() else {
                return;
            };
            // Ignoring SIGXFSZ turns a write past the file size limit into an error that cudald can
            // report.
            if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
                end_by(signal);
            }
        });
        let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXFSZ];
        let wanted = wanted.into_iter().filter(|&signal| !is_ignored(signal));
        // If the thread cannot be started, the signals keep their default actions.
        if let Ok(signals) = listener.and_then(|_| Signals::new(wanted)) {
            let _ = sender.send(signals);
        }
    });
}

fn end_by(signal: i32) {
    RECEIVED.store(signal, Ordering::SeqCst);
    family::stop_all(signal);
    thread::sleep(TIME_TO_UNWIND);
    leftovers::remove_all();
    die_of(signal);
}

pub fn check() -> Result<()> {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => Ok(()),
        signal => Err(Error::Signal(signal)),
    }
}

pub fn die_of(signal: i32) {
    let _ = emulate_default_handler(signal);
}
