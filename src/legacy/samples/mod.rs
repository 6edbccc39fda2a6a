//! Headers that old sources include and that no toolkit has: those of NVIDIA's sample kits, and
//! NVTX's under their old names.

use std::path::{Path, PathBuf};

use super::messages::words;
use super::project::Project;
use super::retired_libraries::Origin;
use super::supplied::Supplied;
use crate::args::Language;
use crate::paths::folder_of;

/// A header that cudald can stand in for.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Header {
    pub name: &'static str,
    pub origin: Origin,
    /// It lies alone in its folder and only includes the real text, so a compile sees no header
    /// but those that it has missed.
    file: &'static str,
    text: &'static str,
}

macro_rules! header {
    ($origin:ident, $stem:literal, $included:expr) => {
        Header {
            name: concat!($stem, ".h"),
            origin: Origin::$origin,
            file: concat!("cudald/", $stem, "/", $stem, ".h"),
            text: concat!("#include ", $included, "\n"),
        }
    };
}

macro_rules! kit {
    ($stem:literal) => {
        kit!($stem, $stem)
    };
    ($stem:literal, $part:literal) => {
        header!(SampleKit, $stem, concat!("\"../parts/", $part, ".h\""))
    };
}

macro_rules! nvtx {
    ($stem:literal) => {
        header!(Toolkit, $stem, concat!("<nvtx3/", $stem, ".h>"))
    };
}

macro_rules! parts {
    ($($name:literal),*) => {
        &[$((concat!("cudald/parts/", $name), include_str!(concat!("include/", $name)))),*]
    };
}

static HEADERS: &[Header] = &[
    kit!("cutil"),
    kit!("cutil_inline"),
    kit!("cutil_inline_runtime", "cutil_inline"),
    kit!("cutil_math", "helper_math"),
    kit!("helper_cuda"),
    kit!("helper_functions"),
    kit!("helper_image"),
    kit!("helper_math"),
    kit!("helper_string"),
    kit!("helper_timer"),
    kit!("multithreading"),
    kit!("shrQATest"),
    kit!("shrUtils"),
    nvtx!("nvToolsExt"),
    nvtx!("nvToolsExtCuda"),
    nvtx!("nvToolsExtCudaRt"),
    nvtx!("nvToolsExtOpenCL"),
    nvtx!("nvToolsExtSync"),
];

static PARTS: &[(&str, &str)] = parts![
    "base.h",
    "cutil.h",
    "cutil_data.h",
    "cutil_inline.h",
    "data.h",
    "device.h",
    "helper_cuda.h",
    "helper_functions.h",
    "helper_image.h",
    "helper_math.h",
    "helper_string.h",
    "helper_timer.h",
    "libcutil.cpp",
    "multithreading.h",
    "shrQATest.h",
    "shrUtils.h",
    "stopwatch.h"
];

/// The kits' other headers, which cudald does not stand in for.
#[rustfmt::skip]
const LEFT_OUT_HEADERS: &[&str] = &[
    "helper_cuda_drvapi.h", "helper_cuda_gl.h", "helper_gl.h", "helper_cusolver.h",
    "helper_multiprocess.h", "helper_nvJPEG.hxx", "nvrtc_helper.h", "drvapi_error_string.h",
    "rendercheck_gl.h", "paramgl.h", "cutil_gl_error.h", "cutil_gl_inline.h",
    "cutil_inline_drvapi.h", "cutil_inline_bankchecker.h", "sdkHelper.h",
];

/// How the kits' names start, before a capital letter.
#[rustfmt::skip]
const PREFIXES: &[&str] = &["cut", "cutil", "__cutil", "CUT_", "sdk", "shr", "getCmdLine",
    "checkCmdLine", "StopWatch", "checkCuda", "findCuda", "_Convert", "__cudaSafe", "__getLast"];

/// Whether a name is spelled like those of the sample kits.
pub fn is_kits_name(name: &str) -> bool {
    let mut rests = PREFIXES
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix));
    rests.any(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()))
}

/// Whether a project uses a function or a macro that cudald's stand-ins have.
pub fn uses_kits_names(project: &Project) -> bool {
    let is_supplied = |name: &str| {
        PARTS
            .iter()
            .any(|(_, text)| words(text).any(|it| it == name))
    };
    project.files.iter().any(|file| {
        let text = String::from_utf8_lossy(&file.text);
        words(&text).any(|word| is_kits_name(word) && is_supplied(word))
    })
}

/// Code without CUDA may have a cutil.h or a helper_string.h of quite another kind.
pub fn may_use_a_kit(project: &Project, language: Language) -> bool {
    let signs = ["cuda", "CUDA", "make_float", "float3", "float4"];
    language == Language::Cuda
        || signs.iter().any(|sign| project.mentions(sign))
        || uses_kits_names(project)
}

/// Whether a header, by any path, is one of a kit's.
pub fn is_kits_header(header: &Path) -> bool {
    let is_it = |name: &str| header.ends_with(name);
    let mut supplied = HEADERS.iter().filter(|it| it.origin == Origin::SampleKit);
    supplied.any(|it| is_it(it.name)) || LEFT_OUT_HEADERS.iter().copied().any(is_it)
}

/// The folders in which the project has kit headers of its own. cudald's include each other, and
/// must take those.
pub fn folders_with_own(project: &Project) -> impl Iterator<Item = &Path> {
    let own = project
        .files
        .iter()
        .filter(|file| is_kits_header(&file.path));
    own.map(|file| folder_of(&file.path))
}

/// `missed` and the others that the project includes, so that one more compile is enough. A project
/// that asks which headers exist gets them one at a time.
pub fn wanted(missed: &str, project: &Project) -> Vec<&'static Header> {
    if HEADERS.iter().all(|header| header.name != missed) {
        return Vec::new();
    }
    let may_foresee = !project.mentions("__has_include");
    let is_included = |name: &str| project.other_headers.contains(Path::new(name));
    let is_wanted = |it: &&Header| it.name == missed || (may_foresee && is_included(it.name));
    HEADERS.iter().filter(is_wanted).collect()
}

fn all_files(data: &Path) -> Supplied {
    let files = HEADERS.iter().map(|header| (header.file, header.text));
    let files = files.chain(PARTS.iter().copied());
    Supplied::new(
        data,
        "samples",
        files.map(|(name, text)| (name, text.into())),
    )
}

/// The files, and among them the C++ source that defines libcutil's functions.
pub fn library(data: &Path) -> (Supplied, PathBuf) {
    let supplied = all_files(data);
    let source = supplied.folder().join("cudald/parts/libcutil.cpp");
    (supplied, source)
}

impl Header {
    /// The files of all headers, and the folder in which a compiler finds this one.
    pub fn supplied(&self, data: &Path) -> (Supplied, PathBuf) {
        let supplied = all_files(data);
        let folder = folder_of(&supplied.folder().join(self.file)).to_owned();
        (supplied, folder)
    }
}
