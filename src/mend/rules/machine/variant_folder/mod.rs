//! Libraries that Debian builds in several variants and keeps out of the usual folders, as it
//! does HDF5.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::mend::*;
use crate::paths::{entries, list_from_variable};
use crate::text::{file_name, joined};

pub struct VariantFolder;

about!(
    VariantFolder,
    About {
        name: "variant-folder",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "Debian and Ubuntu keep `hdf5.h` and `-lhdf5` in a folder for each variant, such as \
            `hdf5/serial` or `hdf5/openmpi`. cudald adds that folder to a compile or a link that \
            misses the file, if the system's folders, `CPATH` and `LIBRARY_PATH` hold just one \
            variant of it.",
        example: "#include <hdf5.h>",
        port: "name the folder with -I and -L, or ask pkg-config for it",
    }
);

const VARIANTS: &[&str] = &["serial", "openmpi", "mpich"];

/// Returns the variant's folder that holds one of `files`, if just one under `tops` does.
fn only_folder(tops: &[PathBuf], files: &[OsString]) -> Option<PathBuf> {
    // The folder of an architecture is no library. Its `mpich` and `openmpi` hold MPI itself.
    let is_library = |folder: &PathBuf| !file_name(folder).contains_str("-linux-");
    let libraries = tops.iter().flat_map(|top| entries(top)).filter(is_library);
    let mut folders = libraries
        .flat_map(|library| VARIANTS.iter().map(move |variant| library.join(variant)))
        .filter(|folder| files.iter().any(|file| folder.join(file).is_file()));
    folders.next().filter(|_| folders.next().is_none())
}

impl SourceMend for VariantFolder {
    fn in_errors(&self, case: &Case) -> Found {
        let header = case.messages().missing_header();
        let header = header.filter(|it| !it.starts_with(['/', '.']));
        let mut tops = list_from_variable("CPATH");
        tops.push("/usr/include".into());
        let folder = header.and_then(|header| only_folder(&tops, &[header.into()]));
        Found::from_iter(folder.as_deref().and_then(Path::to_str).map(String::from))
    }

    fn fix(&self, folders: &Subjects, _: Setup, fix: &mut Fix) {
        for folder in folders {
            fix.add([format!("-I{folder}")]);
        }
    }

    fn port(&self, folder: &str) -> String {
        format!("compile with -I{folder}")
    }

    fn note(&self, folders: &Subjects) -> Vec<String> {
        let note = |folder| format!("headers that have moved to {folder}");
        folders.iter().map(note).collect()
    }
}

impl LinkMend for VariantFolder {
    fn mend(&self, link: &FailedLink, fix: &mut LinkFix) {
        let mut tops = list_from_variable("LIBRARY_PATH");
        tops.push(format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH).into());
        for name in &link.missing_libraries {
            let files = [".so", ".a"].map(|ending| joined(joined("lib", name), ending));
            let Some(folder) = only_folder(&tops, &files) else {
                continue;
            };
            let option = joined("-L", &folder);
            if !fix.added.contains(&option) {
                fix.added.push(option);
                let note = format!(
                    "a link gets libraries that have moved to {}",
                    folder.display()
                );
                fix.notes.push(note);
            }
        }
    }
}
