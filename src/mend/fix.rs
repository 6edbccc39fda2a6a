//! Collects the changes that the mends of a source make to its compile.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::supplied::{File, Supplied};
use super::{Choices, Setup, SourceMend, Subjects};
use crate::plan::architectures::Schedule;
use crate::plan::job::Step;

/// A macro with this prefix and a name makes a supplied header define that one name, so a project
/// keeps its own definitions of the others.
pub const WANTS: &str = "CUDALD_WANTS_";
/// A macro with this prefix and a mend's name asks cudald for that mend's edit. The macro's value
/// lists the subjects.
pub const EDITS: &str = "CUDALD_EDITS_";

pub const LANGUAGE: (&str, &str) = ("cudald/language.h", include_str!("language.h"));
/// The header with which a mend wraps a library function for a whole link.
pub const WRAPPERS: (&str, &str) = ("cudald/wrappers.h", include_str!("wrappers.h"));

#[derive(Default)]
pub struct Fix {
    /// The user's data folder.
    pub data: PathBuf,
    /// These options go at the end of the line.
    pub options: Vec<OsString>,
    files: Vec<Supplied>,
    /// The compiler searches these folders before all others.
    pub first_folders: Vec<PathBuf>,
    pub choices: Choices,
    /// Options that only gcc takes, and those that clang takes in their place.
    pub for_gcc: Vec<&'static str>,
    pub for_clang: Vec<&'static str>,
    pub schedule: Option<Schedule>,
    /// These options go to every run of the host compiler. If there are any, cudald wraps that
    /// compiler and edits what it reads.
    pub edits: Vec<OsString>,
    /// cudald has to stand in for cicc, and give its PTX this `.target`.
    pub ptx_target: Option<u32>,
}

/// The files beside a mend's own, as they are named within `cudald/`.
macro_rules! headers {
    ($($name:literal),*) => {
        [$($crate::mend::fix::file((concat!("cudald/", $name), include_str!($name)))),*]
    };
}
pub(super) use headers;

impl Fix {
    pub fn new(data: &Path) -> Self {
        let data = data.to_owned();
        Fix {
            data,
            ..Fix::default()
        }
    }

    pub fn add<const N: usize>(&mut self, options: [impl Into<OsString>; N]) {
        self.options.extend(options.map(Into::into));
    }

    pub fn want(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) {
        for name in names {
            self.add([format!("-D{WANTS}{}", name.as_ref().replace("::", "_"))]);
        }
    }

    pub fn edit(&mut self, mend: &dyn SourceMend, subjects: &Subjects) {
        let subjects = Vec::from_iter(subjects.iter().map(String::as_str)).join(".");
        self.edits
            .push(format!("-D{EDITS}{}={subjects}", identifier(mend.name())).into());
    }

    /// Makes the compile write an ordinary object, whose local symbols cudald can read and whose
    /// wrappers the linker keeps.
    pub fn without_lto(&mut self, setup: Setup) {
        if setup.line.has_prefix(&["-flto"]) {
            self.add(["-fno-lto"]);
        }
    }

    /// Returns what has to be written before the compile.
    pub fn writes(&self) -> impl Iterator<Item = Step> {
        let files = self.files.iter().flat_map(Supplied::files);
        files.map(|(path, text)| Step::write(path, text.to_vec()))
    }

    /// Returns the folder that the files lie in.
    pub fn supply(&mut self, label: &str, files: impl IntoIterator<Item = File>) -> PathBuf {
        let supplied = Supplied::new(&self.data, label, files);
        let folder = supplied.folder().to_owned();
        self.files.push(supplied);
        folder
    }

    /// Files that stand before the toolkit's headers of the same names.
    pub fn put_first(&mut self, label: &str, files: impl IntoIterator<Item = File>) {
        let folder = self.supply(label, files);
        self.first_folders.push(folder);
    }

    /// Makes the compiler read the first of `files` once, after the runtime's declarations.
    pub fn after_runtime(&mut self, label: &str, files: impl IntoIterator<Item = File>) {
        let wrapped = ["cuda_runtime.h", "cuda_runtime_api.h", "cuda_gl_interop.h"];
        self.after(&wrapped, "__CUDA_RUNTIME_API_H__", label, files);
    }

    /// Makes the compiler read the first of `files` once, after any of the `wrapped` headers.
    /// `guard` is a macro that those headers define, which tells them from a project's header of
    /// the same name.
    pub fn after(
        &mut self,
        wrapped: &[&str],
        guard: &str,
        label: &str,
        files: impl IntoIterator<Item = File>,
    ) {
        let mut files = Vec::from_iter(files);
        let first = files
            .first()
            .map(|(name, _)| name.clone())
            .unwrap_or_default();
        files.push(file(LANGUAGE));
        let name = identifier(label);
        files.extend(wrapped.iter().map(|&header| {
            let text = format!(
                "#pragma GCC system_header\n#include_next <{header}>\n\
                 #if defined {guard} && !defined CUDALD_HAS_{name}\n#define CUDALD_HAS_{name}\n\
                 #include \"{}\"\nCUDALD_BEGIN\n#include \"{first}\"\nCUDALD_END\n#endif\n",
                LANGUAGE.0
            );
            (header.into(), text.into())
        }));
        self.put_first(label, files);
    }
}

/// A mend's name as part of a macro's name.
pub fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

pub fn file((name, text): (&str, &'static str)) -> File {
    (name.into(), text.into())
}
