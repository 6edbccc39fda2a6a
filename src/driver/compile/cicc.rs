//! Puts cudald in the place of cicc, nvcc's compiler of device code.

use std::env;
use std::path::{Path, PathBuf};

use super::job::own_file;
use crate::args::Invocation;
use crate::error::Result;
use crate::exec::Scratch;
use crate::mend::Fix;
use crate::plan::nvcc::Nvcc;
use crate::plan::overlap;
use crate::{store, variables};

pub fn folder(fix: &Fix) -> Result<PathBuf> {
    Ok(fix
        .data
        .join("supplied")
        .join(store::name("cicc", [own_file()?])))
}

/// nvcc's profile says where cicc is, and beats the environment. So nvcc is asked what its profile
/// sets, and gets that as variables in its place. It stays one command, which ccache can run.
pub fn stand_in(nvcc: &mut Nvcc, line: &Invocation, folder: &Path, number: u32) {
    // If nvcc fails here, it fails in the compile too, and says why there.
    let listed = listed_steps(nvcc, line).unwrap_or_default();
    for (name, value) in overlap::variables(&listed) {
        match name {
            "CICC_PATH" => nvcc
                .command
                .env(variables::EDITED_CICC, Path::new(value).join("cicc")),
            _ if name.starts_with('_') => continue,
            _ => nvcc.command.env(name, value),
        };
    }
    nvcc.command
        .env("CICC_PATH", folder)
        .env(variables::PTX_TARGET, number.to_string());
    nvcc.command.arg("--dont-use-profile").because(format!(
        "cudald stands in for cicc, and gives the PTX the target sm_{number}, whose warps move in step"
    ));
}

/// Returns nvcc's dry run of an empty source, which starts with the variables of its profile. The
/// answer serves every source of a build, as long as the profile and the environment stay the same.
fn listed_steps(nvcc: &Nvcc, line: &Invocation) -> Result<Vec<u8>> {
    let mut dry_run = nvcc.command.clone();
    dry_run.arg("-ccbin").arg(&nvcc.host_compiler);
    let for_target = line
        .options()
        .filter(|arg| arg.is("-target-dir") || arg.is("--target-directory"));
    dry_run.args(for_target.flat_map(|arg| &arg.words));
    dry_run.args(["--dryrun", "-E", "-x", "cu", "/dev/null"]);
    let ask = || {
        let (mut dry_run, scratch) = (dry_run.clone(), Scratch::default());
        let answer = dry_run.env("TMPDIR", scratch.create()?).capture()?;
        answer.check().map(|()| answer.stderr.to_vec())
    };
    // A script in nvcc's place has no profile beside it, and may choose another nvcc next time.
    let program = Path::new(&dry_run.words[0]);
    let Some(profile) = store::stamp(&program.with_file_name("nvcc.profile")) else {
        return ask();
    };
    // nvcc chooses the folder of its headers from those under `targets`.
    let targets = program.with_file_name("../targets");
    let files = [&nvcc.host_compiler, &targets].map(|it| store::stamp(it));
    let environment = Vec::from_iter(env::vars_os());
    let conditions = store::digest(format!("{dry_run:?} {profile} {files:?} {environment:?}"));
    store::remembered("profile", program, &conditions, ask)
}
