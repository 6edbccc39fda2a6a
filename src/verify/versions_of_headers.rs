//! Explains a compile that fails because its headers are older than the source, or belong to
//! another toolkit.

use std::path::{Path, PathBuf};

use crate::args::Role;
use crate::diagnostic::{Finding, Kind};
use crate::gpu_arch::Version;
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::{Fault, Message};
use crate::text::{file_name, shown};
use crate::toolkit::{self, added, removed};

fn named_folders<'a>(compiled: &Compiled<'a>) -> impl Iterator<Item = &'a Path> {
    let roles = [Role::IncludeDir, Role::SystemIncludeDir].into_iter();
    let line = compiled.line;
    roles.flat_map(move |role| line.with_role(role).map(|arg| Path::new(&arg.value)))
}

fn cudnn_version(compiled: &Compiled) -> Option<Version> {
    let named = named_folders(compiled).map(|it| it.join("cudnn.h"));
    let others = [
        compiled.toolkit?.header("cudnn.h"),
        Some("/usr/include/cudnn.h".into()),
    ];
    let main: PathBuf = named
        .chain(others.into_iter().flatten())
        .find(|it| it.is_file())?;
    let in_header = |header: PathBuf| {
        let number = |name| toolkit::number_in(&header, &format!("#define CUDNN_{name}"));
        Some(Version {
            major: number("MAJOR")?,
            minor: number("MINOR")?,
        })
    };
    in_header(main.with_file_name("cudnn_version.h")).or_else(|| in_header(main))
}

/// Returns the names that an error may be about, spelled as in the lists of added names.
fn candidates(error: &Message) -> Vec<String> {
    if let Fault::MissingHeader(header) = &error.fault {
        return vec![format!("<{header}>")];
    }
    let scopes = ["thrust", "cub", "cooperative_groups"].into_iter();
    let scopes = Vec::from_iter(
        scopes
            .filter(|it| error.misses(it))
            .map(|it| format!("{it}::")),
    );
    let spelled = |name| {
        scopes
            .iter()
            .map(String::as_str)
            .chain([""])
            .map(move |it| format!("{it}{name}"))
    };
    error.names().flat_map(spelled).collect()
}

pub fn needs_newer(compiled: &Compiled) -> Option<Finding> {
    let errors = compiled
        .messages
        .errors
        .iter()
        .filter(|_| !compiled.is_success);
    let missed = errors.flat_map(|error| candidates(error).into_iter().map(move |it| (error, it)));
    let too_new = missed.filter_map(|(error, name)| {
        let needed = added::first_with(&name)?;
        let (product, present) = match removed::is_cudnns(name.trim_start_matches('<')) {
            true => ("cuDNN", cudnn_version(compiled)?),
            false => ("CUDA", compiled.toolkit?.version()?),
        };
        (needed > present).then_some((needed, error, name, product, present))
    });
    let (needed, error, name, product, present) = too_new.rev().max_by_key(|it| it.0)?;
    let place = compiled.place_of(error);
    let message = format!("{place} uses `{name}`, which {product} {present} does not have yet");
    let is_of_cccl = ["cub", "thrust", "cuda/"]
        .iter()
        .any(|it| name.contains(it) && name.contains([':', '/']));
    let help = match product {
        "CUDA" if is_of_cccl => format!(
            "it comes from a newer CCCL, such as that of CUDA {needed}; `cudald toolkit install {needed}` \
             gets that toolkit, and CUDA_HOME picks it"
        ),
        "CUDA" => format!(
            "CUDA {needed} has it; `cudald toolkit install {needed}` gets that, and CUDA_HOME picks it"
        ),
        _ => format!(
            "cuDNN {needed} has it; install that or a later one, and name its folders with -I and -L"
        ),
    };
    Some(Finding::error(Kind::NeedsNewerCuda, message).help(help))
}

/// Reports headers of another toolkit. The code that nvcc generates needs the headers of its own
/// release.
pub fn of_another_toolkit(compiled: &Compiled) -> Option<Finding> {
    let toolkit = compiled
        .toolkit
        .filter(|_| !compiled.is_success && compiled.is_by_nvcc)?;
    let mut folders = named_folders(compiled);
    let (folder, version) = folders.find_map(|it| Some((it, toolkit::version_in(it)?)))?;
    let is_theirs = |file: &Path| {
        file.starts_with(folder)
            || file.starts_with(&toolkit.root)
            || file_name(file).ends_with(b".cudafe1.stub.c")
    };
    let mut places = compiled
        .messages
        .errors
        .iter()
        .filter_map(|it| it.place.as_ref());
    (version != toolkit.version()? && places.any(|(file, _)| is_theirs(file))).then(|| {
        let (folder, title) = (shown(folder), toolkit.title());
        let message = format!("the line names the headers of CUDA {version}, but is compiled with {title}");
        Finding::error(Kind::MixedToolkits, message)
            .evidence([format!("their folder: {folder}")])
            .help("leave that folder out, since nvcc finds its own; or set CUDA_HOME to the toolkit that it belongs to")
    })
}
