//! Compilers that a build names and this machine lacks.

use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::diagnostic::{Finding, Kind};
use crate::host::find_real;
use crate::text::{file_name, shown};

/// How the names of cross toolchains, and of their folders, begin.
#[rustfmt::skip]
const MACHINES: &[&str] = &["aarch64", "arm", "android", "avr", "i386", "i486", "i586", "i686",
    "mingw", "mips", "powerpc", "ppc", "riscv", "s390", "x86_64"];

pub struct Replacement {
    /// A bare name, such as `g++`.
    pub compiler: &'static str,
    pub note: String,
}

#[derive(Debug, PartialEq, Eq)]
enum Sort {
    /// With the name that it has on most machines.
    Native(&'static str),
    Cross,
    Mpi,
    Unknown,
}

/// This machine's compiler of the same sort, or why none can take its place.
pub fn replacement(missing: &Path, settings: &Settings) -> Result<Replacement, Finding> {
    let name = shown(missing);
    let (what, help) = match sort_of(missing) {
        Sort::Native(compiler) if find_real(compiler.as_ref()).is_err() => {
            ("compiler", format!("install {compiler}"))
        }
        Sort::Native(compiler) if settings.replace_compilers.0 => {
            let note = format!("{name} is not on this machine; using {compiler}");
            return Ok(Replacement { compiler, note });
        }
        Sort::Native(compiler) => (
            "compiler",
            format!("set CUDALD_REPLACE_COMPILERS=true, and {compiler} takes its place"),
        ),
        Sort::Cross => (
            "cross compiler",
            "install it; this machine's own compiler would build for another target".into(),
        ),
        Sort::Mpi => ("MPI wrapper", help_for_mpi(missing)),
        Sort::Unknown => (
            "compiler",
            format!("install it, or write g++ in place of {name}"),
        ),
    };
    let message = format!("the build uses the {what} {name}, which is not on this machine");
    Err(Finding::error(Kind::MissingCompiler, message).help(help))
}

pub fn is_cross(compiler: &Path) -> bool {
    sort_of(compiler) == Sort::Cross
}

fn help_for_mpi(missing: &Path) -> String {
    match find_real(missing.file_name().unwrap_or_default()) {
        Ok(other) => format!(
            "if that MPI will do, give the build {} instead",
            shown(other)
        ),
        Err(_) => "install MPICH or Open MPI, or load its module".into(),
    }
}

fn sort_of(compiler: &Path) -> Sort {
    // `-ccbin` also takes a folder.
    let compiler: PathBuf = match program_of(compiler) {
        None if compiler.is_absolute() && is_folder_name(compiler) => compiler.join("g++"),
        _ => compiler.into(),
    };
    if file_name(&compiler).starts_with(b"mpi") {
        return Sort::Mpi;
    }
    let Some((target, program)) = program_of(&compiler) else {
        return Sort::Unknown;
    };
    let here = std::env::consts::ARCH;
    let is_for_here = |target: &str| {
        let is_glibc = !["musl", "android", "mingw"]
            .iter()
            .any(|other| target.contains(other));
        target.starts_with(here) && (target == here || target.contains("linux")) && is_glibc
    };
    let is_cross_folder = |folder: &std::ffi::OsStr| {
        let folder = folder.to_string_lossy();
        let folder = folder.trim_start_matches("gcc-");
        MACHINES.iter().any(|machine| folder.starts_with(machine)) && !is_for_here(folder)
    };
    if is_for_here(&target) || (target.is_empty() && !compiler.iter().any(is_cross_folder)) {
        Sort::Native(program)
    } else {
        Sort::Cross
    }
}

fn is_folder_name(path: &Path) -> bool {
    path.ends_with("bin") || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// The target in front, and the program, as in aarch64-linux-gnu-g++-12 or g++44.
fn program_of(compiler: &Path) -> Option<(String, &'static str)> {
    let name = str::from_utf8(file_name(compiler)).ok()?;
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    let (target, program) = name.rsplit_once('-').unwrap_or(("", name));
    let known = ["gcc", "cc", "g++", "c++", "clang", "clang++", "gfortran"];
    Some((
        target.into(),
        known.into_iter().find(|known| *known == program)?,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compiler_for_this_machine_has_a_replacement() {
        let native = format!("{}-redhat-linux-gcc-4.4", std::env::consts::ARCH);
        let musl = format!("{}-linux-musl-gcc", std::env::consts::ARCH);
        for (name, sort) in [
            ("g++-4.8", Sort::Native("g++")),
            ("gcc44", Sort::Native("gcc")),
            ("/opt/gcc-4.4/bin/gfortran", Sort::Native("gfortran")),
            ("/opt/gcc-4.4/bin", Sort::Native("g++")),
            (&native, Sort::Native("gcc")),
            (&musl, Sort::Cross),
            ("arm-none-eabi-gcc", Sort::Cross),
            ("/opt/riscv/bin/gcc", Sort::Cross),
            ("/opt/openmpi/bin/mpicxx", Sort::Mpi),
            ("/opt/intel/bin/icpc", Sort::Unknown),
        ] {
            assert_eq!(sort_of(Path::new(name)), sort, "{name}");
        }
    }
}
