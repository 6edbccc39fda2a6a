//! Supplies headers that old sources include and that no toolkit has: those of NVIDIA's sample kits,
//! and NVTX's under their old names.

use std::path::Path;

use crate::args::Language;
use crate::diagnostic::{Finding, Kind, without_editing};
use crate::inspect::messages::words;
use crate::mend::fix::file;
use crate::mend::*;
use crate::paths::folder_of;
use crate::plan::retired_libraries::Origin;
use crate::text::{list, shown};
use crate::toolkit::removed;

pub struct SampleKits;

/// This subject lets helper_string.h leave out the C++ library's streams.
const NO_STREAMS: &str = "no_streams";

/// A header that cudald can stand in for.
struct Header {
    name: &'static str,
    origin: Origin,
    /// This file lies alone in its folder and only includes the real text, so a compile sees only the
    /// headers that it has missed.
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
    Header {
        name: "cuPrintf.cu",
        origin: Origin::SampleKit,
        file: "cudald/cuPrintf/cuPrintf.cu",
        text: "#include \"../parts/kernel_printf.h\"\n",
    },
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
    "kernel_printf.h",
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
    "cutil_inline_drvapi.h", "cutil_inline_bankchecker.h", "sdkHelper.h", "cuPrintf.cuh",
];

/// The kits' names start with one of these prefixes and a capital letter.
#[rustfmt::skip]
const PREFIXES: &[&str] = &["cut", "cutil", "__cutil", "CUT_", "sdk", "shr", "getCmdLine",
    "checkCmdLine", "StopWatch", "checkCuda", "findCuda", "_Convert", "__cudaSafe", "__getLast",
    "cudaPrintf"];

/// Whether a name is spelled like those of the sample kits.
fn is_kits_name(name: &str) -> bool {
    let mut rests = PREFIXES
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix));
    rests.any(|rest| rest.starts_with(|first: char| first.is_ascii_uppercase()))
}

/// Whether a source uses a function or a macro that cudald's stand-ins have.
fn uses_kits_names(text: &Text) -> bool {
    let supplied = PARTS.iter().flat_map(|(_, part)| words(part));
    let supplied = Subjects::from_iter(supplied.filter(|it| is_kits_name(it)).map(String::from));
    text.mentions(&Vec::from_iter(supplied.iter().map(String::as_str)))
}

/// Code without CUDA may have a cutil.h or a helper_string.h of quite another kind. The preprocessor
/// has stopped at the header, so only the text as written can tell.
fn may_use_a_kit(case: &Case) -> bool {
    let signs = ["cuda", "CUDA", "make_float", "float3", "float4"];
    case.language() == Language::Cuda
        || case.text().mentions(&signs)
        || uses_kits_names(&case.text())
}

/// Whether a header, by any path, is one of a kit's.
fn is_kits_header(header: &Path) -> bool {
    let is_it = |name: &str| header.ends_with(name);
    let mut supplied = HEADERS.iter().filter(|it| it.origin == Origin::SampleKit);
    supplied.any(|it| is_it(it.name)) || LEFT_OUT_HEADERS.iter().copied().any(is_it)
}

fn may_have(header: &Header, case: &Case) -> bool {
    match header.origin {
        // Without NVTX, a finding says how to install it.
        Origin::Toolkit => {
            let mut folders = case.setup.toolkit.iter().flat_map(|it| &it.include_dirs);
            folders.any(|folder| folder.join("nvtx3").join(header.name).is_file())
        }
        // Makefiles probe with a source on standard input.
        Origin::SampleKit => {
            !case.setup.policy.is_probe
                && !case.compiled.source.is_standard_input()
                && may_use_a_kit(case)
        }
    }
}

/// A subject is a header's name, or else a folder in which the project has kit headers of its own.
/// cudald's headers include each other, and must then find the project's.
fn headers(subjects: &Subjects) -> impl Iterator<Item = &'static Header> {
    HEADERS
        .iter()
        .filter(|header| subjects.contains(header.name))
}

fn supply_all(fix: &mut Fix) -> std::path::PathBuf {
    let files = HEADERS.iter().map(|header| (header.file, header.text));
    fix.supply("samples", files.chain(PARTS.iter().copied()).map(file))
}

fn get_the_kit() -> String {
    format!(
        "name the folder of the real headers with -I (helper_*.h are in Common/ of NVIDIA's \
         cuda-samples, and cutil*.h and shr*.h in the GPU Computing SDK up to 4.2); {}",
        without_editing("-IFOLDER")
    )
}

fn missing_header(case: &Case) -> Option<Finding> {
    let header = case.messages().missing_header()?;
    if !is_kits_header(Path::new(header)) || !may_use_a_kit(case) {
        return None;
    }
    let message = format!(
        "{} includes {}, which belongs to NVIDIA's samples and not to the toolkit",
        shown(&case.compiled.source.path),
        shown(header)
    );
    Some(
        Finding::error(Kind::SampleKit, message).help(match header.contains('/') {
            true => "put the header there, or include it by its name alone".into(),
            false => get_the_kit(),
        }),
    )
}

fn left_out(case: &Case) -> Option<Finding> {
    let supplied = headers(case.tried.of(&SampleKits)?).filter(|it| it.origin == Origin::SampleKit);
    let supplied = Some(list(supplied.map(|it| it.name))).filter(|it| !it.is_empty())?;
    case.messages().unknown_names().next()?;
    if let Some((error, name)) = case
        .messages()
        .unknown_names()
        .find(|it| is_kits_name(it.1))
    {
        let place = case.compiled.place_of(error);
        let message = format!("{place}: `{name}` is not in cudald's stand-in for {supplied}");
        return Some(Finding::error(Kind::SampleKit, message).help(get_the_kit()));
    }
    // Projects give such names to headers of their own, too.
    (!uses_kits_names(&case.text())).then(|| {
        let message =
            format!("{supplied} was not found, and was taken for that of NVIDIA's samples");
        Finding::warning(Kind::SampleKit, message)
            .help("if it is the project's own, name its folder with -I")
    })
}

about!(
    SampleKits,
    About {
        name: "sample-kits",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source includes a header of NVIDIA's samples or of the old GPU Computing SDK, \
            which no toolkit has. cudald supplies its own version, searched after every other \
            folder. The old names of NVTX's headers lead to the toolkit's `nvtx3`.",
        example: "#include <helper_cuda.h>",
        port: "replace the header's calls, or copy it into the project from NVIDIA's samples or SDK",
    }
);

impl SourceMend for SampleKits {
    fn offers(&self, case: &Case, written: &Text) -> Found {
        let is_included = |it: &&Header| {
            written
                .written_includes
                .iter()
                .any(|(name, _)| name == it.name)
        };
        let headers = HEADERS
            .iter()
            .filter(is_included)
            .filter(|it| may_have(it, case));
        let mut found = Found::from_iter(headers.map(|it| it.name.into()));
        if !found.is_empty() && written.uses("std").is_empty() {
            found.push(NO_STREAMS.into());
        }
        found
    }

    fn in_errors(&self, case: &Case) -> Found {
        let missed = case.messages().missing_header();
        let Some(header) = HEADERS
            .iter()
            .find(|it| Some(it.name) == missed && may_have(it, case))
        else {
            return Found::new();
        };
        let text = case.text();
        let own = text.own_files().filter(|file| is_kits_header(file));
        let folders = own.filter_map(|file| Some(format!("{}/", folder_of(file).to_str()?)));
        folders.chain([header.name.into()]).collect()
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let spares_streams = case.mends.has(self)
            && text.has_read("parts/helper_string.h")
            && !text.mentions(&["std::", "std ::", "namespace std"]);
        Found::from_iter(spares_streams.then(|| NO_STREAMS.into()))
    }

    /// The folders are searched last, so that any header of the project's wins.
    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let all = supply_all(fix);
        fix.want(subjects.get(NO_STREAMS));
        for own in subjects.iter().filter(|it| it.ends_with('/')) {
            fix.add(["-idirafter", own]);
        }
        for header in headers(subjects) {
            fix.add([Path::new("-idirafter"), folder_of(&all.join(header.file))]);
        }
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        headers(subjects)
            .map(|header| format!("a missing {}", header.name))
            .collect()
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        missing_header(case)
            .into_iter()
            .chain(left_out(case))
            .collect()
    }
}

/// Defines libcutil's functions for an object that was compiled with the real cutil.h.
impl BuildMend for SampleKits {
    fn definitions(&self, link: &Link, fix: &mut Fix) -> Option<Definitions> {
        let is_cutils = |name: &&str| removed::named(name).any(|it| it.library() == Some("cutil"));
        let is_needed =
            link.retired_libraries.contains(&"cutil") && link.undefined.iter().any(is_cutils);
        is_needed.then(|| Definitions {
            source: supply_all(fix).join("cudald/parts/libcutil.cpp"),
            reason: "the line's libcutil does not exist",
            mended: Vec::new(),
        })
    }
}
