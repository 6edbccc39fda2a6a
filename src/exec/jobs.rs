//! Runs compiles in parallel, within what make's jobserver or the machine allows.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use jobserver::{Acquired, Client};

use super::progress::Progress;
use super::{Outcome, signals};
use crate::config::Switch;
use crate::error::{IoContext, Result};

pub struct Slots {
    /// The most cores to keep busy. With a jobserver, all but one of them also need a token.
    limit: usize,
    /// The limit is only the number of cores, so the last job may start early and need not run
    /// alone.
    may_overlap: bool,
    jobserver: Option<Client>,
    progress: Switch,
}

/// Slots that none of cudald's jobs needs. They are held so that one job can use more cores.
pub struct Spare {
    pub count: usize,
    _tokens: Vec<Acquired>,
}

enum Event {
    Token(std::io::Result<Acquired>),
    Done(usize, Result<Outcome>),
}

/// Whether other jobs may be running that no jobserver accounts for.
fn is_in_parallel_build() -> bool {
    let flags = std::env::var_os("MAKEFLAGS").unwrap_or_default();
    let is_parallel_make = flags
        .to_string_lossy()
        .split(' ')
        .take_while(|flag| *flag != "--")
        .any(|flag| flag.starts_with("-j") || flag.starts_with("--jobserver"));
    is_parallel_make
        || super::ancestors().any(|it| ["ninja", "ninja-build", "samu"].contains(&it.name.as_str()))
}

impl Slots {
    /// Finds out how many jobs may run. `wanted` is the user's limit, or 0 for none.
    pub fn detect(wanted: usize, progress: Switch) -> Self {
        // SAFETY: cudald has no pipe open now, so descriptors that pass the pipe check are make's.
        let jobserver = unsafe { Client::from_env_ext(true) }.client.ok();
        let (limit, may_overlap) = match (wanted, &jobserver) {
            (1.., _) => (wanted, false),
            (0, Some(_)) => (usize::MAX, false),
            (0, None) if is_in_parallel_build() => (1, false),
            (0, None) => (thread::available_parallelism().map_or(1, usize::from), true),
        };
        Slots {
            limit,
            may_overlap,
            jobserver,
            progress,
        }
    }

    /// Takes up to `wanted` slots that are idle now, beyond those that `jobs` jobs need.
    pub fn spare(&self, jobs: usize, wanted: usize) -> Spare {
        let idle = self.limit.saturating_sub(jobs);
        // Running one process more than there are cores is faster than running the last one alone.
        let wanted = wanted.min(idle.saturating_add(usize::from(self.may_overlap && idle > 0)));
        let Some(jobserver) = &self.jobserver else {
            return Spare {
                count: wanted,
                _tokens: Vec::new(),
            };
        };
        // With several jobs, the jobs themselves may need the tokens.
        let wanted = if jobs == 1 { wanted } else { 0 };
        let tokens: Vec<_> = std::iter::from_fn(|| jobserver.try_acquire().ok().flatten())
            .take(wanted)
            .collect();
        Spare {
            count: tokens.len(),
            _tokens: tokens,
        }
    }

    /// Does `work` for each job, and returns the outcomes in the same order.
    pub fn run_all<Job: Sync>(
        &self,
        jobs: &[Job],
        work: impl Fn(&Job) -> Result<Outcome> + Sync,
    ) -> Result<Vec<Outcome>> {
        if let [only] = jobs {
            return Ok(vec![work(only)?]);
        }
        let (sender, events) = mpsc::channel();
        let for_tokens = sender.clone();
        let jobserver = self.jobserver.clone();
        let helper = jobserver.map(|client| {
            client.into_helper_thread(move |token| drop(for_tokens.send(Event::Token(token))))
        });
        let helper = helper.transpose().cannot("use", "make's jobserver")?;
        if let Some(helper) = &helper {
            (1..jobs.len().min(self.limit)).for_each(|_| helper.request_token());
        }

        let mut progress = Progress::new(jobs.len(), self.progress);
        let (mut tokens, mut started, mut done) = (Vec::new(), 0, Vec::new());
        thread::scope(|scope| {
            loop {
                let cores = if helper.is_some() {
                    1 + tokens.len()
                } else {
                    self.limit
                };
                let room =
                    |next: usize| cores + usize::from(self.may_overlap && next + 1 == jobs.len());
                while started < jobs.len()
                    && started - done.len() < room(started)
                    && signals::check().is_ok()
                {
                    let (index, sender) = (started, sender.clone());
                    let work = &work;
                    let job = move || drop(sender.send(Event::Done(index, work(&jobs[index]))));
                    thread::Builder::new()
                        .spawn_scoped(scope, job)
                        .cannot("start", "a thread")?;
                    started += 1;
                }
                let running = started - done.len();
                tokens.truncate(running.saturating_sub(1));
                if running == 0 {
                    return signals::check();
                }
                match events.recv_timeout(Duration::from_millis(250)) {
                    Ok(Event::Done(index, outcome)) => done.push((index, outcome)),
                    Ok(Event::Token(token)) => tokens.extend(token),
                    Err(_) => {}
                }
                progress.draw(done.len());
            }
        })?;
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
