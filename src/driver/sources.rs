//! A link line that has sources on it: whether to take it apart, and what becomes of the sources if
//! so.

use std::path::{Path, PathBuf};

use super::compile::Batch;
use super::link::{self, Stay, Trial};
use super::session::Session;
use super::unit::goes_to_nvcc;
use super::{device_link, hand_to_host};
use crate::args::{Language, Mode, Role, Source};
use crate::call::Persona;
use crate::error::Result;
use crate::exec::OutputGuard;
use crate::plan::host_compile::{has_side_outputs, link_args};
use crate::plan::nvcc_options::Dependencies;

pub fn link(session: &Session) -> Result<()> {
    let output = session.line.output_or("a.out");
    let guard = OutputGuard::new(&output);
    link_to(session, &output)?;
    guard.keep();
    Ok(())
}

fn link_to(session: &Session, output: &Path) -> Result<()> {
    let sources = session.line.sources();
    let uses_nvcc = sources.iter().any(|source| goes_to_nvcc(session, source));
    if sources.is_empty() || uses_nvcc {
        return split(session, &sources, uses_nvcc, output);
    }
    // Most lines with only host sources have no CUDA in them, and those must reach the compiler
    // whole.
    let can_read_twice = sources.iter().all(|source| source.path.is_file());
    match link::try_whole(
        session,
        output,
        can_read_twice && !is_quicker_split(session),
    )? {
        Trial::Done => Ok(()),
        Trial::HasCuda => split(session, &sources, true, output),
        // Whoever asks reads the compiler's account of this very line.
        Trial::Undecided if !can_read_twice && session.line.has(&["-v", "--verbose"]) => {
            hand_to_host(session)
        }
        Trial::Undecided => split(session, &sources, false, output),
    }
}

/// Whether taking the line apart at once saves a compile, and cannot be told from gcc's own way.
fn is_quicker_split(session: &Session) -> bool {
    let line = &session.line;
    let names_cxx_runtime = line
        .with_role(Role::Library)
        .any(|arg| arg.value == "stdc++" || arg.value == "c++");
    let will_fail_whole = session.persona == Persona::Itself
        && line.has_language(Language::Cxx)
        && !names_cxx_runtime;
    let can_cache = !session.launcher().is_empty() && !session.is_probe;
    (will_fail_whole || can_cache)
        && !has_side_outputs(line)
        && Dependencies::of(line).write.is_none()
        && session.scratch.folder().is_ok()
}

fn split(session: &Session, sources: &[Source], is_cuda: bool, output: &Path) -> Result<()> {
    let line = &session.line;
    // Files such as coverage notes are named after the final output only if the source stays on the
    // link line.
    let hosts_again = has_side_outputs(line) && sources.iter().all(|source| source.path.is_file());
    let batch = Batch::new(session, sources, is_cuda)?;
    let position_independent = batch.is_position_independent();
    let objects = if sources.is_empty() {
        Vec::new()
    } else {
        batch.compile(hosts_again)?
    };
    let compiled: Vec<_> = sources.iter().zip(objects).collect();

    let from_cuda = compiled
        .iter()
        .filter(|(source, _)| source.language == Language::Cuda);
    let from_cuda: Vec<PathBuf> = from_cuda.map(|(_, object)| object.clone()).collect();
    if session.settings.dry_run && !from_cuda.is_empty() && line.mode == Mode::Link {
        device_link::show_for_new_objects(session, &from_cuda)?;
    }
    let staying = compiled
        .iter()
        .filter(|(source, _)| hosts_again && !goes_to_nvcc(session, source));
    let stay = Stay {
        sources: staying
            .map(|(source, object)| (*source, object.as_path()))
            .collect(),
        position_independent,
    };
    link::objects(
        session,
        link_args(line, &compiled, hosts_again),
        &stay,
        output,
    )
}
