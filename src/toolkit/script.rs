//! An `nvcc` that is a shell script outside its toolkit, as clusters and Nix have. Only nvcc itself
//! can say where the script leads.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Toolkit;
use crate::error::{Error, Result};
use crate::host::{self, compiler_command};
use crate::store::{self, remembered};
use crate::text::{os, shell_split};

/// A view's symlink to the script that its toolkit was found through.
pub const SCRIPT_IN_VIEW: &str = "bin/nvcc.script";

/// Compiles go through the script, so that the options and variables which it adds still hold.
#[derive(Clone)]
pub struct Script {
    pub path: PathBuf,
    /// The host compiler that the script names with `-ccbin`.
    pub host_compiler: Option<OsString>,
}

/// Returns the lines of `nvcc -dryrun`, which start with its variables and end with one command.
fn dry_run(script: &Path) -> Result<String> {
    let mut command = compiler_command(script);
    command.args(["-dryrun", "-E", "-x", "cu", "/dev/null"]);
    let users = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"];
    command.environment.extend(users.map(|name| (name, None)));
    let outcome = command.capture()?;
    let said = [&outcome.stdout[..], &outcome.stderr].concat();
    let lines = said.lines().filter_map(|line| line.strip_prefix(b"#$ "));
    let lines = Vec::from_iter(lines.map(String::from_utf8_lossy));
    match lines.is_empty() {
        true => Err(Error::message("the script does not run nvcc")),
        false => Ok(lines.join("\n")),
    }
}

/// Returns the name under which the answer is cached. A script may choose its toolkit by a variable
/// such as CUDA_VERSION, so such variables are part of the name.
fn topic() -> String {
    let may_decide = |name: &[u8]| {
        name == b"PATH" || (name.contains_str("CUDA") && !name.contains_str("CUDALD"))
    };
    let variables = std::env::vars_os().filter(|(name, _)| may_decide(name.as_bytes()));
    let mut variables = Vec::from_iter(variables);
    variables.sort();
    store::name("script", variables.into_iter().flat_map(<[_; 2]>::from))
}

fn toolkit_in(dry_run: &str, script: &Path) -> Option<Toolkit> {
    let mut lines = dry_run.lines();
    let folder = lines.find_map(|line| line.strip_prefix("_HERE_="))?;
    let mut toolkit = Toolkit::by_shape(&Path::new(folder).join("nvcc"))?;
    let command = lines
        .next_back()
        .and_then(|line| shell_split(os(line.as_bytes())));
    let program = command.and_then(|words| words.into_iter().next());
    toolkit.script = Some(Script {
        path: std::path::absolute(script).ok()?,
        host_compiler: program.filter(|program| program != "gcc"),
    });
    Some(toolkit)
}

/// Returns the toolkit whose nvcc `script` runs. The answer is kept, so that plain compiles, which
/// only want the headers, start no process.
pub fn toolkit_behind(script: &Path) -> Option<Toolkit> {
    // A script that runs cudald must not be asked again by that cudald.
    if host::depth() > 0 || !host::is_script(script) {
        return None;
    }
    let ask = || dry_run(script).map(String::into_bytes);
    let kept = remembered(&topic(), script, "", ask).ok()?;
    toolkit_in(&String::from_utf8_lossy(&kept), script)
        .or_else(|| toolkit_in(&dry_run(script).ok()?, script))
}
