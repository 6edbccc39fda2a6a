//! Which compiler links a line, and with whose C++ runtime. Both matter only where CUDA code has
//! another host compiler than the rest of the build.

use std::path::{Path, PathBuf};

use super::files::{self, Files, cxx_library};
use super::stage::{Attempt, Link};
use crate::args::Language;
use crate::args::linker::Linkage;
use crate::binary;
use crate::driver::context::Context;
use crate::error::Result;
use crate::host::Compiler;
use crate::host::order::Origin;
use crate::inspect::Referrer;
use crate::paths::{folder_of, resolved, same_file};
use crate::plan::link::Changes;
use crate::text::shown;

#[derive(Clone)]
pub struct Linker {
    pub compiler: Compiler,
    /// The folder of another compiler's C++ runtime, which is to be searched first.
    pub cxx_runtime: Option<PathBuf>,
    /// The one to try if this one fails.
    fallback: Option<Compiler>,
    /// For a link that it completes.
    pub note: Option<String>,
}

impl Linker {
    pub fn of(compiler: Compiler) -> Self {
        Linker {
            compiler,
            cxx_runtime: None,
            fallback: None,
            note: None,
        }
    }
}

pub fn first(context: Context, objects: &[(usize, PathBuf)], output: &Path) -> Result<Linker> {
    let usual = Linker::of(context.toolchain.compiler_for_line()?);
    // A variable that names no compiler is nvcc's to complain of, and must not stop other links.
    let Ok(Some((compiler, origin))) = context.toolchain.compiler_named_for_nvcc() else {
        return Ok(usual);
    };
    let is_cuda = |files: &Files| {
        Ok(Link::new(context, files)
            .prepare(&Changes::default())?
            .survey
            .is_cuda)
    };
    if origin == Origin::CcbinOnLine
        || !(context.line.has_language(Language::Cuda)
            || files::open(context, &usual, objects, output, is_cuda)?)
    {
        return Ok(usual);
    }
    Ok(Linker {
        fallback: Some(usual.compiler),
        ..Linker::of(compiler)
    })
}

/// The linker for another attempt, if this one has shown the need for it.
pub fn better(
    context: Context,
    linker: &Linker,
    files: &Files,
    attempt: &Attempt,
) -> Option<Linker> {
    if !attempt.survey.is_cuda || !attempt.device_link.is_success() {
        return None;
    }
    if linker.cxx_runtime.is_none()
        && context.policy.settings.add_libraries.0
        && let Some(folder) = newer_cxx_runtime(context, files, attempt)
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

/// The folder of a C++ runtime that has what the objects miss in the linking compiler's.
fn newer_cxx_runtime(context: Context, files: &Files, attempt: &Attempt) -> Option<PathBuf> {
    let undefined = attempt.survey.resolution.undefined();
    let missed: Vec<_> = undefined
        .filter(|(name, by)| {
            matches!(by, Referrer::Object(_)) && is_spelled_like_the_runtimes(name)
        })
        .map(|(name, _)| name)
        .filter(|name| files.implicit.provider(name).is_none())
        .collect();
    if missed.is_empty() || !files.link.has_default_libraries {
        return None;
    }
    let name = cxx_library(context.line);
    let own = files.finder.find(name.as_ref(), Linkage::PreferShared);
    let own_file = own.as_deref().and_then(binary::open_linked);
    let is_new = |symbol: &[u8]| own_file.as_ref().is_none_or(|file| !file.defines(symbol));
    let missed: Vec<_> = missed.into_iter().filter(|symbol| is_new(symbol)).collect();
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
