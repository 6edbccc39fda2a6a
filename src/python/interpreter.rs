//! Starts Python. Only cudald's own commands do this, because it is too slow for a compile.

use std::path::{Path, PathBuf};

use crate::exec::Command;
use crate::text::os;

/// Python puts the current folder first on its path, where a project's pip.py or random.py would
/// be run in place of the real one. `os` and `sys` are loaded by then.
const LEAVE_CURRENT_FOLDER: &str = "import os, sys
path = [os.path.abspath(entry) for entry in sys.path if entry]
sys.path[:] = [entry for entry in path if entry != os.getcwd()]
";

/// This script prints the import path and the place of torch, without importing it. An editable
/// install may supply torch through an import hook.
const PRINT_PATH: &str = r#"import importlib.util
sys.path[:] = path
torch = importlib.util.find_spec("torch")
if torch and torch.origin:
    path.insert(0, os.path.dirname(os.path.dirname(torch.origin)))
sys.stdout.buffer.write(os.fsencode("\0".join(["", *path, ""])))"#;

/// Runs `code` with nothing imported from the current folder.
pub fn script(python: &Path, code: &str) -> Command {
    let mut command = Command::new(python);
    command.args(["-u", "-c", &[LEAVE_CURRENT_FOLDER, code].concat()]);
    command
}

/// Returns the folders that `python` imports from, or `None` if it does not run.
pub(super) fn import_path(python: &Path) -> Option<Vec<PathBuf>> {
    let outcome = script(python, PRINT_PATH).capture().ok()?;
    // A sitecustomize.py may print before the first NUL.
    let entries = outcome.stdout.split(|&byte| byte == 0).skip(1);
    let folders = entries.flat_map(|entry| std::fs::canonicalize(os(entry)));
    outcome.is_success().then(|| folders.collect())
}
