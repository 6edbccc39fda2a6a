//! The private folder into which the loader writes one log for each process of a command.

use std::fs::{self, Permissions};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use crate::error::{IoContext, Result};
use crate::exec::Command;
use crate::loader::trace::{self, Run};
use crate::paths::{entries, resolved};
use crate::verify::observed;

/// The loader's log gets a descriptor above this one.
const LAST_RESERVED_DESCRIPTOR: i32 = 31;

/// Removes the folder `$1` once no process has it in its environment.
const REMOVE_LATER: &str =
    r#"(while grep -qsF "$1" /proc/[0-9]*/environ; do sleep 2; done; rm -rf "$1") <&- >&- 2>&- &"#;

pub struct Logs {
    folder: TempDir,
    _reserved: Vec<OwnedFd>,
}

impl Logs {
    /// Makes the folder, and has the loader log into it for `command` and its children.
    pub fn attach(command: &mut Command) -> Result<Self> {
        let parent = resolved(&std::env::temp_dir());
        let folder = tempfile::Builder::new()
            .prefix("cudald-why-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&parent)
            .cannot("create a temporary folder (TMPDIR) in", &parent)?;
        command.env("LD_DEBUG", trace::TOPICS);
        command.env("LD_DEBUG_OUTPUT", folder.path().join("log"));
        Ok(Logs {
            folder,
            _reserved: reserve_descriptors(),
        })
    }

    /// Returns the runs that need a closer look, each once, and removes the logs.
    pub fn into_runs(self) -> Vec<Run> {
        let (mut runs, mut seen) = (Vec::new(), FxHashSet::default());
        for log in entries(self.folder.path()) {
            let parsed = trace::parse(&fs::read(&log).unwrap_or_default()).into_iter();
            runs.extend(
                parsed.filter(|run| observed::is_eventful(run) && seen.insert(run.clone())),
            );
            let _ = fs::remove_file(log);
        }
        // A loader that cannot create its log writes to standard output, so the folder has to stay
        // for as long as a background process of the command might start another program.
        if is_in_use(self.folder.path()) {
            let mut remover = Command::new("/bin/sh");
            remover
                .args(["-c", REMOVE_LATER, "sh"])
                .arg(self.folder.keep());
            let _ = remover.supervise("sh".as_ref());
        }
        runs
    }
}

/// The loader opens its log with the lowest free descriptor, and keeps writing to that number. After
/// `exec 3>file`, a shell script would get the log in its file. The command therefore inherits the low
/// numbers as descriptors that can be neither read nor written.
fn reserve_descriptors() -> Vec<OwnedFd> {
    let open = || rustix::fs::open("/dev/null", OFlags::PATH, Mode::empty()).ok();
    let all = std::iter::from_fn(open);
    all.take_while(|it| it.as_raw_fd() <= LAST_RESERVED_DESCRIPTOR)
        .collect()
}

fn is_in_use(folder: &Path) -> bool {
    let has_it = |text: Vec<u8>| text.contains_str(folder.as_os_str().as_bytes());
    let processes = entries(Path::new("/proc"));
    processes
        .iter()
        .any(|process| fs::read(process.join("environ")).is_ok_and(has_it))
}
