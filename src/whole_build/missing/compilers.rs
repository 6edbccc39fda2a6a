//! Finds a replacement for a compiler that a build names and that this machine lacks.

use std::path::{Path, PathBuf};

use crate::config::Settings;
use crate::diagnostic::{Finding, Kind};
use crate::host::name::{CRAY, CompilerName, MPI, USUAL, is_triplet};
use crate::host::{Family, find_real, mpi};
use crate::text::shown;

pub struct Replacement {
    /// Holds a bare name, such as `g++`.
    pub compiler: &'static str,
    pub note: String,
}

#[derive(Debug, PartialEq, Eq)]
enum Class {
    /// The compiler builds for this machine. The field is its usual name, such as `g++`.
    Native(&'static str),
    Cross,
    Mpi,
    Unknown,
}

/// Returns this machine's compiler of the same kind, or a finding that says why none can take its
/// place.
pub fn replacement(missing: &Path, settings: &Settings) -> Result<Replacement, Finding> {
    let name = shown(missing);
    if settings.replace_compilers.is_on()
        && CRAY.iter().any(|it| missing.ends_with(it))
        && let Some((compiler, _)) = Family::of(missing).and_then(mpi::only_wrapper)
    {
        let note = format!("Cray's {name} is not on this machine; using {compiler}");
        return Ok(Replacement { compiler, note });
    }
    let (what, help) = match classify(missing) {
        Class::Native(compiler) if find_real(compiler.as_ref()).is_err() => {
            ("compiler", format!("install {compiler}"))
        }
        Class::Native(compiler) if settings.replace_compilers.is_on() => {
            let note = format!("{name} is not on this machine; using {compiler}");
            return Ok(Replacement { compiler, note });
        }
        Class::Native(compiler) => (
            "compiler",
            format!("set CUDALD_REPLACE_COMPILERS=true, and {compiler} takes its place"),
        ),
        Class::Cross => (
            "cross compiler",
            "install it; this machine's own compiler would build for another target".into(),
        ),
        Class::Mpi => ("MPI wrapper", help_for_mpi(missing)),
        Class::Unknown => (
            "compiler",
            format!("install it, or write g++ in place of {name}"),
        ),
    };
    let message = format!("the build uses the {what} {name}, which is not on this machine");
    Err(Finding::error(Kind::MissingCompiler, message).help(help))
}

pub fn is_cross(compiler: &Path) -> bool {
    classify(compiler) == Class::Cross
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

fn classify(compiler: &Path) -> Class {
    // `-ccbin` also takes a folder.
    let compiler: PathBuf = match CompilerName::of(compiler) {
        None if compiler.is_absolute() && is_folder_name(compiler) => compiler.join("g++"),
        _ => compiler.into(),
    };
    let CompilerName { target, driver } = match CompilerName::of(&compiler) {
        Some(name) if MPI.contains(&name.driver) => return Class::Mpi,
        Some(name) if USUAL.contains(&name.driver) => name,
        _ => return Class::Unknown,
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
        is_triplet(folder) && !is_for_here(folder)
    };
    if is_for_here(target) || (target.is_empty() && !compiler.iter().any(is_cross_folder)) {
        Class::Native(driver)
    } else {
        Class::Cross
    }
}

fn is_folder_name(path: &Path) -> bool {
    path.ends_with("bin") || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_compiler_for_this_machine_has_a_replacement() {
        let native = format!("{}-redhat-linux-gcc-4.4", std::env::consts::ARCH);
        let musl = format!("{}-linux-musl-gcc", std::env::consts::ARCH);
        for (name, class) in [
            ("g++-4.8", Class::Native("g++")),
            ("gcc44", Class::Native("gcc")),
            ("/opt/gcc-4.4/bin/gfortran", Class::Native("gfortran")),
            ("/opt/gcc-4.4/bin", Class::Native("g++")),
            (&native, Class::Native("gcc")),
            (&musl, Class::Cross),
            ("arm-none-eabi-gcc", Class::Cross),
            ("/opt/riscv/bin/gcc", Class::Cross),
            ("/opt/openmpi/bin/mpicxx", Class::Mpi),
            ("/opt/intel/bin/icpc", Class::Unknown),
        ] {
            assert_eq!(classify(Path::new(name)), class, "{name}");
        }
    }
}
