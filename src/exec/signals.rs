//! A signal stops the children first. cudald then unwinds as after an error, which cleans up, and
//! dies of the same signal.

use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

use libc::{SIGCONT, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::error::{Error, Result};

/// How long a child may take to clean up after itself.
const GRACE: Duration = Duration::from_secs(2);

static RECEIVED: AtomicI32 = AtomicI32::new(0);
static CHILDREN: Mutex<Vec<i32>> = Mutex::new(Vec::new());

fn children() -> MutexGuard<'static, Vec<i32>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn send_to_group(child: i32, signal: i32) -> bool {
    // SAFETY: kill takes no pointers.
    unsafe { libc::kill(-child, signal) == 0 }
}

fn send_to_all(signal: i32) {
    for &child in children()
        .iter()
        .filter(|&&child| !send_to_group(child, signal))
    {
        // SAFETY: as above. This child shares cudald's group.
        unsafe { libc::kill(child, signal) };
    }
}

/// `nohup` and background jobs rely on an ignored signal staying ignored.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: with no new action, sigaction only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// To be called before there is anything to clean up.
pub fn watch() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        // Handled, this makes a write past the file size limit an error that can be reported.
        let wanted = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, libc::SIGXFSZ]
            .into_iter()
            .filter(|&signal| !is_ignored(signal));
        let (sender, receiver) = std::sync::mpsc::channel::<Signals>();
        let forwarder = thread::Builder::new().spawn(move || {
            receiver
                .iter()
                .for_each(|mut signals| signals.forever().for_each(pass_on))
        });
        // Without the thread, the signals are better left to their default actions.
        if let Ok(signals) = forwarder.and_then(|_| Signals::new(wanted)) {
            let _ = sender.send(signals);
        }
    });
}

fn pass_on(signal: i32) {
    match signal {
        libc::SIGXFSZ => {}
        SIGTSTP => {
            send_to_all(SIGTSTP);
            let _ = emulate_default_handler(SIGTSTP);
            send_to_all(SIGCONT);
        }
        _ => {
            RECEIVED.store(signal, Ordering::SeqCst);
            send_to_all(signal);
            thread::sleep(GRACE);
            send_to_all(SIGKILL);
        }
    }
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

/// A running child, to which signals are passed on.
pub struct Registration(i32);

pub fn register(child: u32) -> Registration {
    let child = child.cast_signed();
    children().push(child);
    if let Err(Error::Signal(signal)) = check() {
        send_to_group(child, signal);
    }
    Registration(child)
}

impl Registration {
    /// Makes sure that nothing which a stopped child started writes a file after the clean-up.
    pub fn finish(self, was_killed: bool) {
        children().retain(|&child| child != self.0);
        if (was_killed || check().is_err()) && send_to_group(self.0, SIGTERM) {
            thread::sleep(Duration::from_millis(50));
            send_to_group(self.0, SIGKILL);
        }
    }
}
