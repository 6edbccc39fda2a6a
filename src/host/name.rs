//! Tells from a program's name whether it is a compiler, and of which kind. The interposer is
//! compiled with these lists too.

use std::path::Path;

use crate::text::file_name;

/// The drivers of GCC and clang, which have shims and can take the place of a missing version.
pub const USUAL: &[&str] = &["gcc", "cc", "g++", "c++", "clang", "clang++", "gfortran"];
#[rustfmt::skip]
pub const MPI: &[&str] = &["mpicc", "mpicxx", "mpic++", "mpiCC", "mpifort", "mpif77", "mpif90",
    "CC", "ftn"];
/// Cray's wrappers, whose MPI is that of the machine.
pub const CRAY: &[&str] = &["CC", "ftn"];
const OTHERS: &[&str] = &["icx", "icpx", "f77", "f95"];
/// A digit right after one of these names makes it another program, as in cc1 and c++11.
pub const GENERIC: &[&str] = &["cc", "c++"];
/// The processors that target triplets begin with.
#[rustfmt::skip]
pub const MACHINES: &[&str] = &["aarch64", "arm", "android", "avr", "i386", "i486", "i586", "i686",
    "loongarch", "mingw", "mips", "powerpc", "ppc", "riscv", "s390", "sparc", "x86_64"];

/// The language whose runtime libraries a compiler links by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    C,
    Cxx,
    Fortran,
}

impl Family {
    /// Returns `None` for a program that is not a compiler with gcc's options.
    pub fn of(program: &Path) -> Option<Family> {
        Some(match CompilerName::of(program)?.driver {
            "gcc" | "cc" | "clang" | "icx" | "mpicc" => Family::C,
            "g++" | "c++" | "clang++" | "icpx" | "mpicxx" | "mpic++" | "mpiCC" | "CC" => {
                Family::Cxx
            }
            _ => Family::Fortran,
        })
    }
}

/// A name of the form `[TARGET-]DRIVER[VERSION]`, such as aarch64-linux-gnu-g++-12 or g++44.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompilerName<'a> {
    pub target: &'a str,
    pub driver: &'static str,
}

impl<'a> CompilerName<'a> {
    pub fn of(program: &'a Path) -> Option<Self> {
        let name = str::from_utf8(file_name(program)).ok()?;
        let name = name.trim_end_matches(".mpich").trim_end_matches(".openmpi");
        let mut drivers = USUAL.iter().chain(MPI).chain(OTHERS);
        drivers.find_map(|&driver| {
            let (target, version) = name.rsplit_once(driver)?;
            let is_version = version.chars().all(|c| "0123456789.-".contains(c))
                && !version.starts_with('.')
                && !(GENERIC.contains(&driver) && version.starts_with(char::is_numeric));
            let target = target
                .strip_suffix('-')
                .or(target.is_empty().then_some(""))?;
            (is_version && !name.starts_with(['-', '@'])).then_some(CompilerName { target, driver })
        })
    }
}

pub fn is_triplet(name: &str) -> bool {
    MACHINES.iter().any(|machine| name.starts_with(machine))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_a_target_a_driver_and_a_version() {
        for (name, parts) in [
            ("/opt/bin/g++44", Some(("", Family::Cxx))),
            ("clang++-15", Some(("", Family::Cxx))),
            ("arm-none-eabi-gcc-4.8", Some(("arm-none-eabi", Family::C))),
            ("mpif90.mpich", Some(("", Family::Fortran))),
            ("f77", Some(("", Family::Fortran))),
            ("cc1", None),
            ("c++11", None),
            ("gcc.1", None),
            ("gcc-ar", None),
            ("xgcc", None),
            ("-static-gcc", None),
        ] {
            let path = Path::new(name);
            let target = CompilerName::of(path).map(|name| name.target);
            assert_eq!(target.zip(Family::of(path)), parts, "{name}");
        }
    }
}
