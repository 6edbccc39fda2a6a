//! Decides when a link needs another compiler, or another compiler's C++ runtime. That happens only
//! where the CUDA code has a different host compiler from the rest of the build.

use std::path::PathBuf;

use super::attempt::Attempt;
use super::files::{Linker, cxx_library};
use crate::args::linker::Linkage;
use crate::binary;
use crate::host::Compiler;
use crate::inspect::Referrer;
use crate::paths::{folder_of, resolved, same_file};
use crate::text::shown;

/// Returns the linker for another attempt, if this attempt has shown that one is needed.
pub fn better(attempt: &Attempt) -> Option<Linker> {
    let (context, linker) = (attempt.files.context, &attempt.files.linker);
    if !attempt.survey.is_cuda || !attempt.device_link.is_success() {
        return None;
    }
    if linker.cxx_runtime.is_none()
        && context.policy.settings.add_libraries.is_on()
        && let Some(folder) = newer_cxx_runtime(attempt)
    {
        return Some(Linker {
            cxx_runtime: Some(folder),
            ..linker.clone()
        });
    }
    if attempt.outcome.is_success() {
        return None;
    }
    if let Some(compiler) = context.toolchain.stand_in_for_cxx()
        && compiler.program != linker.compiler.program
    {
        return Some(Linker::of(compiler));
    }
    // conda's compiler sees neither the system's libraries nor its newer C library.
    let fallback = linker.fallback.clone()?;
    let processor = |compiler: &Compiler| Some(compiler.triplet()?.split('-').next()?.to_owned());
    if processor(&fallback) != processor(&linker.compiler) {
        return None;
    }
    let note = format!(
        "{}, which compiles the CUDA code, cannot do this link; {} did it",
        shown(&linker.compiler.program),
        shown(&fallback.program)
    );
    Some(Linker {
        note: Some(note),
        ..Linker::of(fallback)
    })
}

fn is_spelled_like_the_runtimes(symbol: &[u8]) -> bool {
    #[rustfmt::skip]
    const STARTS: &[&str] = &["__cxa_", "__gxx_", "_ZSt", "_ZNSt", "_ZNKSt", "_ZTISt", "_ZTVSt",
        "_ZTINSt", "_ZTVNSt", "_ZTTNSt", "_ZN9__gnu_cxx"];
    STARTS
        .iter()
        .any(|start| symbol.starts_with(start.as_bytes()))
}

/// Finds the folder of a C++ runtime that defines the symbols which the linking compiler's runtime
/// lacks.
fn newer_cxx_runtime(attempt: &Attempt) -> Option<PathBuf> {
    let (files, context) = (&attempt.files, attempt.files.context);
    let mut missed = Vec::new();
    for (symbol, by) in attempt.survey.resolution.undefined() {
        if matches!(by, Referrer::Object(_))
            && is_spelled_like_the_runtimes(symbol)
            && files.finder.implicit_provider(symbol).is_none()
        {
            missed.push(symbol);
        }
    }
    if missed.is_empty() || !files.link.has_default_libraries {
        return None;
    }
    let name = cxx_library(context.line);
    let own = files.finder.find(name.as_ref(), Linkage::PreferShared);
    if let Some(file) = own.as_deref().and_then(binary::open_linked) {
        missed.retain(|symbol| !file.defines(symbol));
    }
    if missed.is_empty() {
        return None;
    }
    let mut best: Option<(usize, PathBuf)> = None;
    for compiler in context.toolchain.all_compilers() {
        let Some(path) = compiler.own_library(&format!("lib{name}.so")) else {
            continue;
        };
        let is_another = own.as_ref().is_none_or(|own| !same_file(own, &path));
        if is_another
            && files.finder.suits(&path)
            && let Some(file) = binary::open_linked(&path)
            && let count = missed.iter().filter(|symbol| file.defines(symbol)).count()
            && count > best.as_ref().map_or(0, |(most, _)| *most)
        {
            best = Some((count, path));
        }
    }
    best.map(|(_, path)| resolved(folder_of(&path)))
}
