//! The mends, and what each adds to a compile.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;

use super::edit::Edit;
use super::macro_clash::MacroClash;
use super::samples;
use super::supplied::{File, Supplied};
use super::tables::{self, Kind, Removed};
use crate::text::list;

/// A macro of this name and more switches on one mend, in the headers and in the editor.
pub const WANTS: &str = "CUDALD_WANTS_";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mend {
    Name(Removed),
    Edit(Edit),
    /// A header that another once brought in.
    Include(&'static str),
    /// A source includes both of cuBLAS's interfaces.
    BothCublas,
    /// A header that no toolkit has under that name.
    Header(&'static samples::Header),
    Standard(Standard),
    HiddenMacro(MacroClash),
    /// glibc declares `cospi` and others differently from the toolkit.
    NewGlibc,
    /// In place of nvcc's default, which lacks a function.
    Architecture(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    Cxx03,
    Cxx14,
    Cxx17,
}

impl Standard {
    pub fn year(self) -> &'static str {
        match self {
            Standard::Cxx03 => "03",
            Standard::Cxx14 => "14",
            Standard::Cxx17 => "17",
        }
    }
}

macro_rules! embedded {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("include/", $name)).into())),*]
    };
}

/// The headers that stand before the runtime's.
fn runtime_headers(data: &Path) -> Supplied {
    let files = embedded![
        "cuda_runtime.h",
        "cuda_runtime_api.h",
        "cuda_gl_interop.h",
        "cudald/runtime.h",
        "cudald/language.h",
        "cudald/removed_functions.h",
        "cudald/runtime_calls.h",
        "cudald/device_functions.h",
        "cudald/device_properties.h",
        "cudald/references.h",
        "cudald/textures.h",
        "cudald/surfaces.h",
        "cudald/warp_calls.h",
    ];
    let names = c_names("cudald/runtime_c_names.h", |it| !it.is_the_drivers());
    Supplied::new(data, "runtime", files.into_iter().chain([names]))
}

/// Apart from the runtime's, since many projects have a cuda.h of their own.
fn driver_headers(data: &Path) -> Supplied {
    let files = embedded!["cuda.h", "cudald/driver_calls.h", "cudald/language.h"];
    let names = c_names("cudald/driver_c_names.h", Removed::is_the_drivers);
    Supplied::new(data, "driver", files.into_iter().chain([names]))
}

/// C has no overloads, so macros lead the calls of a changed function to its old form.
fn c_names(file: &'static str, belongs: fn(&Removed) -> bool) -> File<&'static str> {
    let mut text = String::from("#ifndef __cplusplus\n");
    for Removed { name, .. } in tables::of_kind(Kind::Parameters).filter(belongs) {
        let _ = writeln!(
            text,
            "#ifdef CUDALD_WANTS_{name}\n#undef {name}\n#define {name} cudald_old_{name}\n#endif"
        );
    }
    (file, (text + "#endif\n").into())
}

/// A C source that defines the removed functions which `WANTS` options name.
pub fn removed_functions(data: &Path) -> Supplied {
    let files = embedded![
        "removed_functions.c",
        "cudald/language.h",
        "cudald/removed_functions.h",
        "cudald/references.h"
    ];
    Supplied::new(data, "functions", files)
}

/// What a mend adds to a compile, apart from a `-std`.
#[derive(Default)]
pub struct Additions {
    /// To be searched before every other folder.
    pub headers: Option<Supplied>,
    /// Each holds options that belong together.
    pub options: Vec<Vec<OsString>>,
}

impl Mend {
    /// `data` is the user's data folder.
    pub fn additions(&self, data: &Path) -> Additions {
        let wants = |name: &str| vec![format!("-D{WANTS}{}", name.replace("::", "_")).into()];
        let include = |header: &str| vec!["-include".into(), header.into()];
        let (headers, options) = match *self {
            Mend::Edit(edit @ (Edit::OldSyntax | Edit::DeviceKernels)) => {
                (None, vec![wants(edit.name())])
            }
            Mend::Edit(edit) => (Some(runtime_headers(data)), vec![wants(edit.name())]),
            Mend::Include(header) => (None, vec![include(header)]),
            // Last of all folders, so that any header of the project's wins.
            Mend::Header(header) => {
                let (files, folder) = header.supplied(data);
                (Some(files), vec![vec!["-idirafter".into(), folder.into()]])
            }
            Mend::Standard(_) => (None, Vec::new()),
            Mend::HiddenMacro(ref clash) => (Some(clash.supplied(data)), Vec::new()),
            Mend::Architecture(number) => (None, vec![vec![format!("-arch=sm_{number}").into()]]),
            Mend::BothCublas => {
                let headers = Supplied::new(data, "cublas", embedded!["cublas.h", "cublas_v2.h"]);
                (Some(headers), Vec::new())
            }
            Mend::NewGlibc => {
                let headers = Supplied::new(data, "glibc", embedded!["bits/mathcalls.h"]);
                (Some(headers), Vec::new())
            }
            Mend::Name(removed @ Removed { name, kind, .. }) => match kind {
                Kind::Renamed(new) => (None, vec![vec![format!("-D{name}={new}").into()]]),
                Kind::Header => {
                    let empty = (name, "/* What this held is now elsewhere. */\n".into());
                    (Some(Supplied::new(data, "header", [empty])), Vec::new())
                }
                Kind::Library => {
                    let headers = Supplied::new(data, "cccl", embedded!["cudald/libraries.h"]);
                    (
                        Some(headers),
                        vec![wants(name), include("cudald/libraries.h")],
                    )
                }
                _ if removed.is_the_drivers() => (Some(driver_headers(data)), vec![wants(name)]),
                _ => (Some(runtime_headers(data)), vec![wants(name)]),
            },
        };
        Additions { headers, options }
    }

    pub fn architecture(&self) -> Option<u32> {
        match *self {
            Mend::Architecture(number) => Some(number),
            _ => None,
        }
    }

    fn subject(&self) -> String {
        let subject = match self {
            Mend::Name(removed) => removed.name,
            Mend::Header(header) => return format!("a missing {}", header.name),
            Mend::Edit(Edit::Textures) => "texture references",
            Mend::Edit(Edit::Surfaces) => "surface references",
            Mend::Edit(Edit::DeviceProperties) => "removed fields of cudaDeviceProp",
            Mend::Edit(Edit::WarpCalls) => "warp calls without _sync",
            Mend::Edit(Edit::OwnAtomics) => "an atomic function that the toolkit now has too",
            Mend::Edit(Edit::StringSymbols) => {
                "symbols named by a string, as in cudaMemcpyToSymbol"
            }
            Mend::Edit(Edit::OldSyntax) => "`register` or `throw(...)`, which C++17 dropped",
            Mend::Edit(Edit::DeviceKernels) => "kernels that are also declared __device__",
            Mend::Include(_) => "headers that others no longer bring in",
            Mend::BothCublas => "cublas.h together with cublas_v2.h",
            Mend::Standard(Standard::Cxx17) => "a dialect that is too old for Thrust (now C++17)",
            Mend::Standard(standard) => {
                return format!("an older dialect (compiled as C++{})", standard.year());
            }
            Mend::Architecture(number) => {
                return format!("a function that nvcc's default lacks (now -arch=sm_{number})");
            }
            Mend::HiddenMacro(clash) => {
                return format!(
                    "its macro {} (hidden from the toolkit's headers)",
                    clash.name
                );
            }
            Mend::NewGlibc => "glibc's cospi and its kin, which clash with the toolkit's",
        };
        subject.into()
    }
}

pub const NOTE_OPENING: &str = "old CUDA code is mended, with no change to its source: ";

/// It names no source, so that a build with many of one kind tells it once.
pub fn note(mends: &BTreeSet<Mend>) -> String {
    let has_changed = |mend: &&Mend| matches!(mend, Mend::Name(it) if it.kind == Kind::Parameters);
    let (changed, others): (Vec<&Mend>, Vec<&Mend>) = mends.iter().partition(has_changed);
    let mut subjects: Vec<_> = others.into_iter().map(Mend::subject).collect();
    subjects.dedup();
    if !changed.is_empty() {
        let functions = list(changed.into_iter().map(Mend::subject));
        subjects.push(format!("the old parameters of {functions}"));
    }
    format!("{NOTE_OPENING}{}", list(subjects))
}
