//! The processes above and below cudald.
//!
//! Children stay in cudald's process group, so whatever stops the whole job stops them too, even
//! SIGKILL. A signal to cudald alone is passed on to each descendant in that group. A cache's
//! server has left the group, and lives on.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::process::Child;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{getpid, set_child_subreaper};

use crate::text::os;

/// A child may take this long to clean up after itself.
const GRACE: Duration = Duration::from_secs(2);

/// The children that cudald is waiting for.
static CHILDREN: Mutex<Vec<i32>> = Mutex::new(Vec::new());

fn children() -> MutexGuard<'static, Vec<i32>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Process {
    pub id: i32,
    pub name: String,
    has_ended: bool,
    parent: i32,
    group: i32,
    /// When the process started, in clock ticks since the machine did.
    start_time: u64,
}

impl Process {
    fn read(id: i32) -> Option<Self> {
        // Every compile reads this file for each of its ancestors. The system gives it whole in one read.
        let mut stat = [0; 1024];
        let length = File::open(format!("/proc/{id}/stat"))
            .ok()?
            .read(&mut stat)
            .ok()?;
        let stat = String::from_utf8_lossy(&stat[..length]);
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = rest.split_whitespace();
        Some(Process {
            id,
            name: name.to_owned(),
            has_ended: fields.next()? == "Z",
            parent: fields.next()?.parse().ok()?,
            group: fields.next()?.parse().ok()?,
            start_time: fields.nth(16)?.parse().ok()?,
        })
    }

    pub fn arguments(&self) -> Vec<OsString> {
        let line = fs::read(format!("/proc/{}/cmdline", self.id)).unwrap_or_default();
        Vec::from_iter(line.split(|&byte| byte == 0).map(|word| os(word).into()))
    }

    /// The folder that the process works in, as a symlink.
    pub fn folder(&self) -> PathBuf {
        format!("/proc/{}/cwd", self.id).into()
    }
}

/// The processes that led to this one, nearest first.
pub fn ancestors() -> impl Iterator<Item = &'static Process> {
    static ANCESTORS: LazyLock<Vec<Process>> = LazyLock::new(|| {
        let parent = Process::read(std::os::unix::process::parent_id().cast_signed());
        std::iter::successors(parent, |process| Process::read(process.parent)).collect()
    });
    ANCESTORS.iter()
}

/// A text that identifies the outermost run of make or ninja that led to this process.
pub fn build_tool() -> Option<String> {
    let is_build_tool = |it: &&Process| matches!(it.name.as_str(), "make" | "gmake" | "ninja");
    let outermost = ancestors().filter(is_build_tool).last()?;
    Some(format!("{} {}", outermost.id, outermost.start_time))
}

/// Returns the current folder of the nearest ancestor that works in another folder than this
/// process.
pub fn outer_folder() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let folders = ancestors().map(|process| fs::read_link(process.folder()));
    folders.map_while(Result::ok).find(|folder| *folder != here)
}

/// Makes cudald the parent of whatever a dead child leaves running, so that those processes can
/// still be found.
pub(super) fn adopt_orphans() {
    let _ = set_child_subreaper(Some(getpid()));
}

/// Undoes `adopt_orphans`, whose effect would otherwise outlive an exec.
pub(super) fn stop_adopting_orphans() {
    let _ = set_child_subreaper(None);
}

pub(super) fn start(process: &mut std::process::Command) -> io::Result<Child> {
    // The lock is held while the child starts, or the child could be taken for an orphan.
    let mut children = children();
    let child = process.spawn()?;
    children.push(child.id().cast_signed());
    Ok(child)
}

pub(super) fn forget(child: &Child) {
    children().retain(|&id| id != child.id().cast_signed());
}

/// The living descendants in cudald's group, apart from those of `spared` children.
fn descendants(spared: &[i32]) -> Vec<i32> {
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    // In a container, the group's leader may be out of sight. The number is then 0, which rustix
    // cannot return.
    // SAFETY: getpgrp takes no arguments.
    let group = unsafe { libc::getpgrp() };
    let mut others: Vec<_> = ids
        .filter_map(Process::read)
        .filter(|one| one.group == group && !one.has_ended && !spared.contains(&one.id))
        .collect();
    let mut found = vec![getpid().as_raw_pid()];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let of_parent = others.extract_if(.., |one| one.parent == parent);
        found.extend(of_parent.map(|one| one.id));
        next += 1;
    }
    found.split_off(1)
}

/// Sends `signal` to each process that `find` lists, and SIGKILL to those that do not end in time.
fn stop(signal: i32, find: impl Fn() -> Vec<i32>) {
    let (start, mut told) = (Instant::now(), Vec::new());
    loop {
        let living = find();
        if living.is_empty() || start.elapsed() > 2 * GRACE {
            return;
        }
        let is_late = start.elapsed() > GRACE;
        for &id in living.iter().filter(|id| is_late || !told.contains(*id)) {
            // SAFETY: kill takes no pointers.
            unsafe { libc::kill(id, if is_late { libc::SIGKILL } else { signal }) };
        }
        told = living;
        thread::sleep(Duration::from_millis(10));
    }
}

pub(super) fn stop_all(signal: i32) {
    stop(signal, || descendants(&[]));
}

/// Stops whatever a killed child has started, so that nothing writes a file after the clean-up.
pub(super) fn stop_orphans() {
    stop(libc::SIGTERM, || descendants(&children()));
}
