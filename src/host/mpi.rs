//! The machine's MPI, as its compiler wrappers describe it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::{Family, compiler_command, find_real};
use crate::args::linker::LinkLine;
use crate::args::{Dialect, Invocation};
use crate::paths::resolved;
use crate::text::{joined, os, shell_split};

/// The options that MPI's wrapper adds to a command line.
pub struct Mpi {
    pub wrapper: &'static str,
    pub for_compiles: Vec<OsString>,
    pub for_links: Vec<OsString>,
}

/// Returns the wrapper for this language, if PATH has exactly one MPI. Choosing between two would
/// be a guess.
pub fn only_wrapper(family: Family) -> Option<(&'static str, PathBuf)> {
    let names = ["mpicc", "mpicc.mpich", "mpicc.openmpi"];
    let all = names.into_iter().flat_map(which::which_all).flatten();
    let name = match family {
        Family::C => "mpicc",
        Family::Cxx => "mpicxx",
        Family::Fortran => "mpif90",
    };
    let is_alone = BTreeSet::from_iter(all.map(|it| resolved(&it))).len() == 1;
    Some((name, find_real(name.as_ref()).ok().filter(|_| is_alone)?))
}

impl Mpi {
    pub fn of_machine(family: Family) -> Option<Self> {
        let (wrapper, program) = only_wrapper(family)?;
        let answer = compiler_command(&program).arg("-show").capture().ok()?;
        let words = shell_split(os(answer.stdout.trim_ascii())).filter(|_| answer.is_success())?;
        let starting = |starts: &[&str]| {
            let is_one = |it: &&OsString| {
                starts
                    .iter()
                    .any(|s| it.as_bytes().starts_with(s.as_bytes()))
            };
            Vec::from_iter(words.iter().filter(is_one).cloned())
        };
        let mut for_links = starting(&["-L", "-l", "-pthread"]);
        // Each MPI spells its run path in another way, so the parser of link lines reads it.
        let line = Invocation::parse(words.get(1..)?.to_vec(), Dialect::Gcc).ok()?;
        for (folder, _) in LinkLine::read(&line.args).run_paths {
            for_links.extend(["-Xlinker".into(), joined("-rpath=", folder)]);
        }
        Some(Mpi {
            wrapper,
            for_compiles: starting(&["-I", "-D"]),
            for_links,
        })
    }
}

/// Whether the machine's MPI is Open MPI or derives from it. Its handles are then symbols named
/// `ompi_...`, while those of MPICH and its kin are numbers. The header says so whatever the
/// wrapper is called, and whichever script stands in front of it.
pub fn is_open_mpi() -> bool {
    only_wrapper(Family::C).is_some_and(|(_, program)| {
        let query = ["-E", "-dM", "-include", "mpi.h", "-xc", "/dev/null"];
        let answer = compiler_command(program).args(query).capture();
        answer.is_ok_and(|macros| macros.stdout.contains_str("#define OPEN_MPI "))
    })
}
