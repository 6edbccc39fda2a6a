//! A failed link of a CUDA project that counted on its author's machine: on an MPI that the compiler
//! links by itself, or on programs that are not position independent.

use std::ffi::OsString;
use std::path::Path;

use super::attempt::Attempt;
use crate::args::{Audience, Invocation, Role};
use crate::error::Result;
use crate::host::Family;
use crate::host::mpi::{Mpi, is_open_mpi};
use crate::inspect::project;
use crate::text::{joined, list};

#[rustfmt::skip]
const MPI_LIBRARIES: &[&str] = &["mpi", "mpich", "mpicxx", "mpi_cxx", "mpichcxx", "mpl", "opa",
    "open-rte", "open-pal"];
/// These take no handle, so they show nothing of the header that a caller was compiled with.
#[rustfmt::skip]
const WITHOUT_HANDLES: &[&str] = &["MPI_Init", "MPI_Init_thread", "MPI_Initialized", "MPI_Finalize",
    "MPI_Finalized", "MPI_Wtime", "MPI_Get_processor_name"];

/// Another line to try, with the notes for it.
pub fn better_line(attempt: &Attempt) -> Result<Option<(Invocation, Vec<String>)>> {
    let (context, link) = (attempt.files.context, &attempt.files.link);
    let policy = context.policy;
    if attempt.outcome.is_success()
        || !attempt.device_link.is_success()
        || !policy.settings.mend.0
        || policy.is_probe
        || link.is_partial
        || link.reads_pipe
    {
        return Ok(None);
    }
    let (mut line, mut added, mut notes) = (context.line.clone(), Vec::new(), Vec::new());
    if let Some((mpi, missing)) = machines_mpi(attempt) {
        // They keep their places, since those of the sources must not change.
        let libraries = line.args.iter_mut().filter(|arg| arg.role == Role::Library);
        for arg in libraries.filter(|arg| missing.contains(&arg.value)) {
            arg.audience = Audience::Nvcc;
        }
        let is_new = |word: &OsString| !line.options().any(|arg| arg.words.contains(word));
        if !missing.is_empty() || mpi.for_links.iter().any(is_new) {
            added.extend(mpi.for_links);
            notes.push(format!("a link gets the MPI libraries of {}", mpi.wrapper));
        }
    }
    let fixed = fixed_in_position(attempt);
    if !fixed.is_empty() {
        added.push("-no-pie".into());
        notes.push(format!(
            "a program is linked with -no-pie, since {} is not position independent",
            list(fixed)
        ));
    }
    let is_cudas =
        || attempt.survey.is_cuda || policy.is_in_a_build && project::has_cuda(Path::new("."));
    if notes.is_empty() || !is_cudas() || project::is_question(context.line) {
        return Ok(None);
    }
    Ok(Some((line.amended(&[], &added)?, notes)))
}

/// The MPI that the objects were compiled against, and the line's names for one that is not here.
fn machines_mpi(attempt: &Attempt) -> Option<(Mpi, Vec<OsString>)> {
    let (files, survey) = (&attempt.files, &attempt.survey);
    let not_found = survey.not_found.iter();
    let names = not_found.filter_map(|&request| files.link.requests[request].name.library());
    let missing = names.filter(|name| MPI_LIBRARIES.iter().any(|it| name == it));
    let mut missing = Vec::from_iter(missing.map(OsString::from));
    let undefined = survey.resolution.undefined().map(|(name, _)| name);
    let undefined = Vec::from_iter(undefined.filter_map(|name| str::from_utf8(name).ok()));
    let has = |start: &str| undefined.iter().any(|name| name.starts_with(start));
    let family = if files.linker.compiler.family == Family::Fortran && has("mpi_") {
        Family::Fortran
    } else if has("_ZN3MPI") || files.linker.compiler.family == Family::Cxx {
        Family::Cxx
    } else {
        Family::C
    };
    if missing.is_empty() && !has("MPI_") && !has("_ZN3MPI") && family != Family::Fortran {
        return None;
    }
    let mpi = Mpi::of_machine(family)?;
    // Those of a `-Wl,` stay, and one of the wrapper's own would only be named again.
    let is_replaced = |name: &OsString| {
        let word = joined("-l", name);
        !mpi.for_links.contains(&word)
            && files
                .args
                .iter()
                .any(|arg| arg.role == Role::Library && arg.value == *name)
    };
    missing.retain(is_replaced);
    let takes_handle = |name: &&str| name.starts_with("MPI_") && !WITHOUT_HANDLES.contains(name);
    let is_same = match is_open_mpi() {
        true => has("ompi_") || !undefined.iter().any(takes_handle),
        false => !has("ompi_"),
    };
    is_same.then_some((mpi, missing))
}

/// The files that keep a program from being position independent, unless the line asks for that.
fn fixed_in_position(attempt: &Attempt) -> Vec<String> {
    let (files, resolution) = (&attempt.files, &attempt.survey.resolution);
    let is_chosen = files.context.line.has(&["-pie", "-static-pie", "-no-pie"]);
    if files.link.is_shared || is_chosen || !attempt.outcome.says("-fPI") {
        return Vec::new();
    }
    let objects = resolution.objects.iter();
    let fixed = objects.filter(|used| used.object.fixed_position_relocation(false).is_some());
    let mut labels = Vec::from_iter(fixed.map(|used| resolution.inputs[used.input].label()));
    labels.dedup();
    labels
}
