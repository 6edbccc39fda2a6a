//! Builds and preloads the interposer. The interposer is compiled on the machine that uses it, so
//! that cudald stays a single file and the library suits that machine's C library.

use std::ffi::{CStr, OsString};
use std::path::{Path, PathBuf};

use super::layout::{build_library, is_whole};
use crate::error::{Error, Result};
use crate::host::{Compiler, name};
use crate::text::{joined, shown};
use crate::{store, variables};

#[cfg(test)]
mod tests;

fn source() -> String {
    let lists = [
        ("USUAL_COMPILERS", name::USUAL),
        ("MPI_WRAPPERS", name::MPI),
        ("GENERIC_COMPILERS", name::GENERIC),
        ("MACHINES", name::MACHINES),
    ];
    let macros = lists.map(|(name, words)| format!("#define {name} \"{}\"\n", words.join(" ")));
    let variables = [
        ("DEPTH", variables::DEPTH),
        ("LOG", variables::LOG),
        ("HIDDEN_LOG", variables::HIDDEN_LOG),
        ("MAPPINGS", variables::MAPPINGS),
        ("OLD_SDK", variables::OLD_SDK),
        ("CMAKE_CONFIGURES", variables::CMAKE_CONFIGURES),
    ];
    let prefixes = variables.map(|(name, variable)| format!("#define {name} \"{variable}=\"\n"));
    macros.concat()
        + &prefixes.concat()
        + include_str!("common.c")
        + include_str!("programs.c")
        + include_str!("lookups.c")
        + include_str!("launches.c")
}

/// The name has the processor and the glibc version in it, because the machines of a cluster share
/// a home folder but may differ in both.
fn path_in(root: &Path) -> PathBuf {
    // SAFETY: glibc returns a static string.
    let glibc = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy();
    let (machine, source) = (std::env::consts::ARCH, &store::digest(source())[..8]);
    root.join(format!("share/interposer-{machine}-{glibc}-{source}.so"))
}

/// Builds the library, unless it exists already or there is no C compiler.
pub fn build(root: &Path) -> Result<()> {
    let library = path_in(root);
    // LD_PRELOAD has no way to quote a space or a dollar sign.
    if is_whole(&library) || shown(root).contains([' ', '$']) {
        return Ok(());
    }
    // The `cc` setting may name a compiler for another machine.
    let Ok(compiler) = Compiler::from_setting(&[], ["gcc", "cc"]) else {
        return Ok(());
    };
    build_library(&library, &source(), |source, output| {
        let mut command = compiler.command();
        command.args(["-std=gnu99", "-w", "-shared", "-fPIC", "-o"]);
        command.args([output, source]).arg("-ldl");
        command
    })?;
    // The folder may be mounted `noexec`. Loading the library now gives one error, and not one for
    // every program of the build.
    // SAFETY: the library's constructor does nothing unless LD_PRELOAD names it.
    unsafe { libloading::Library::new(&library) }
        .map(drop)
        .map_err(|error| {
            let _ = std::fs::remove_file(&library);
            Error::Message(error.to_string())
        })
}

/// Returns the variable to set. The library goes after the user's own, because a sanitizer's runtime
/// must be first.
pub fn preload(root: &Path) -> Option<(&'static str, OsString)> {
    let library = path_in(root);
    let others = std::env::var_os("LD_PRELOAD").map(|others| joined(others, ":"));
    is_whole(&library).then(|| ("LD_PRELOAD", joined(others.unwrap_or_default(), &library)))
}
