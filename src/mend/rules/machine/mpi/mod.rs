//! Code that counts on a compiler which knows MPI by itself, as the compilers of a Cray do.

use std::ffi::OsString;

use crate::args::Role;
use crate::host::Family;
use crate::host::mpi::{Mpi, is_open_mpi};
use crate::mend::*;
use crate::text::joined;

pub struct MachinesMpi;

about!(
    MachinesMpi,
    About {
        name: "mpi",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::CudaProject,
        explanation: "The code uses MPI, but its line does not go through one of MPI's compiler wrappers. \
            If PATH has just one MPI, cudald adds the wrapper's folders and libraries, unless \
            the objects were compiled against the other kind of MPI. A source for nvcc and a \
            CUDA link need no sign of age, because nvcc has no wrapper.",
        example: "g++ -c uses_mpi.cpp",
        port: "compile and link with mpicc, mpicxx or mpif90",
    }
);

#[rustfmt::skip]
const MPI_LIBRARIES: &[&str] = &["mpi", "mpich", "mpicxx", "mpi_cxx", "mpichcxx", "mpl", "opa",
    "open-rte", "open-pal"];
/// These functions take no handle, so they show nothing of the header that a caller was compiled with.
#[rustfmt::skip]
const WITHOUT_HANDLES: &[&str] = &["MPI_Init", "MPI_Init_thread", "MPI_Initialized", "MPI_Finalize",
    "MPI_Finalized", "MPI_Wtime", "MPI_Get_processor_name"];

impl SourceMend for MachinesMpi {
    fn is_for_fortran(&self) -> bool {
        true
    }

    /// A subject has the wrapper's name and then its options, each on a line.
    fn in_errors(&self, case: &Case) -> Found {
        let is_fortrans = |name| case.errors().any(|it| it.mentions(name));
        let family = match case.is_fortran() {
            true => ["mpif", "mpi", "mpi_f08"]
                .into_iter()
                .any(is_fortrans)
                .then_some(Family::Fortran),
            false => (case.messages().missing_header() == Some("mpi.h")).then_some(Family::C),
        };
        let subject = |mpi: Mpi| {
            let options = mpi.for_compiles.iter().map(|it| it.to_str());
            Some(
                Option::<Vec<_>>::from_iter([Some(mpi.wrapper)].into_iter().chain(options))?
                    .join("\n"),
            )
        };
        Found::from_iter(family.and_then(Mpi::of_machine).and_then(subject))
    }

    fn shows_age(&self, case: &Case) -> bool {
        case.compiled.is_by_nvcc
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let options = subjects.iter().flat_map(|it| it.lines().skip(1));
        fix.options.extend(options.map(OsString::from));
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let wrappers = subjects.iter().filter_map(|it| it.lines().next());
        wrappers
            .map(|it| format!("MPI without its wrapper (gets the folders of {it})"))
            .collect()
    }
}

impl LinkMend for MachinesMpi {
    fn mend(&self, link: &FailedLink, fix: &mut LinkFix) {
        let line = link.setup.line;
        let Some((mpi, missing)) = wanted_by(link) else {
            return;
        };
        let is_new = |word: &OsString| !line.options().any(|arg| arg.words.contains(word));
        if !missing.is_empty() || mpi.for_links.iter().any(is_new) {
            fix.dropped_libraries.extend(missing);
            fix.added.extend(mpi.for_links);
            fix.notes
                .push(format!("a link gets the MPI libraries of {}", mpi.wrapper));
        }
    }

    fn needs_no_age(&self, link: &FailedLink) -> bool {
        link.is_cuda
    }
}

/// The MPI that the objects were compiled against, and the line's names for an MPI that is not here.
fn wanted_by(link: &FailedLink) -> Option<(Mpi, Vec<OsString>)> {
    let mut missing = link.missing_libraries.clone();
    missing.retain(|name| MPI_LIBRARIES.iter().any(|it| name == it));
    let has = |start: &str| link.undefined.iter().any(|name| name.starts_with(start));
    let family = if link.family == Family::Fortran && has("mpi_") {
        Family::Fortran
    } else if has("_ZN3MPI") || link.family == Family::Cxx {
        Family::Cxx
    } else {
        Family::C
    };
    if missing.is_empty() && !has("MPI_") && !has("_ZN3MPI") && family != Family::Fortran {
        return None;
    }
    let mpi = Mpi::of_machine(family)?;
    // A library inside `-Wl,` stays, and one of the wrapper's own would only be named again.
    missing.retain(|name| {
        let mut named = link
            .setup
            .line
            .with_role(Role::Library)
            .filter(|it| it.is_for_host());
        !mpi.for_links.contains(&joined("-l", name)) && named.any(|arg| arg.value == *name)
    });
    let takes_handle = |name: &&str| name.starts_with("MPI_") && !WITHOUT_HANDLES.contains(name);
    let is_same = match is_open_mpi() {
        true => has("ompi_") || !link.undefined.iter().any(takes_handle),
        false => !has("ompi_"),
    };
    is_same.then_some((mpi, missing))
}
