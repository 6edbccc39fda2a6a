//! Shows a line of progress on the terminal while several sources take long to compile.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use crate::config::Switch;

const QUIET_TIME: Duration = Duration::from_secs(2);

pub struct Progress {
    total: usize,
    /// `None` if nothing is to be shown.
    start: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(total: usize, is_wanted: Switch) -> Self {
        let can_redraw = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Progress {
            total,
            start: (is_wanted.0 && total > 1 && can_redraw).then(Instant::now),
            is_drawn: false,
        }
    }

    pub fn draw(&mut self, done: usize) {
        if let Some(elapsed) = self
            .start
            .map(|start| start.elapsed())
            .filter(|&elapsed| elapsed > QUIET_TIME)
        {
            let line = format!(
                "\r\x1b[Kcudald: compiled {done} of {} sources, {} s",
                self.total,
                elapsed.as_secs()
            );
            self.is_drawn = io::stderr().write_all(line.as_bytes()).is_ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            let _ = io::stderr().write_all(b"\r\x1b[K");
        }
    }
}
