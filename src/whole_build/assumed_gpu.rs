//! Answers a build that asks for the GPU's architecture on a machine without a GPU, when the `arch`
//! setting has the answer.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::args::architectures::{self, is_architecture_option};
use crate::args::{Arg, Dialect, Invocation};
use crate::config::Settings;
use crate::diagnostic::build_log::{self, Topic};
use crate::error::{Error, IoContext, Result};
use crate::exec::Command;
use crate::gpu_arch::Arch;
use crate::host::find_real;
use crate::paths::entries;
use crate::text::{file_name, list, shown};
use crate::{diagnostic, store};

/// The programs that builds ask for the architecture.
pub const PROGRAMS: [&str; 2] = ["nvidia-smi", "__nvcc_device_query"];

/// CMake keeps the architectures of this machine's GPUs in this variable.
pub const CMAKE_VARIABLE: &str = "CMAKE_CUDA_ARCHITECTURES_NATIVE";

/// Looks at the device files, because starting the driver can take seconds. WSL has /dev/dxg, and
/// Jetson boards have /dev/nvgpu or /dev/nvhost-gpu.
pub fn has_real_gpu() -> bool {
    entries("/dev".as_ref())
        .iter()
        .map(|it| file_name(it))
        .any(|name| {
            let number = name.strip_prefix(b"nvidia").and_then(<[u8]>::first);
            number.is_some_and(u8::is_ascii_digit)
                || matches!(name, b"dxg" | b"nvgpu" | b"nvhost-gpu")
        })
}

/// Returns the architectures to assume, oldest first. There are none on a machine with a GPU.
pub fn architectures(settings: &Settings) -> Vec<Arch> {
    let line = Invocation::parse(settings.arch_options.clone(), Dialect::Nvcc).ok();
    let targets = line
        .and_then(|line| architectures::requested(&line))
        .unwrap_or_default();
    if targets.is_empty() || !settings.assume_gpu.is_on() || has_real_gpu() {
        return Vec::new();
    }
    Vec::from_iter(BTreeSet::from_iter(targets.iter().map(|it| it.code.arch())))
}

pub fn note(query: &str, architectures: &[Arch]) -> String {
    let names = list(architectures.iter().map(|it| it.sm()));
    format!("this machine has no GPU, so {query} gives {names}, from the `arch` setting")
}

/// Returns a folder for PATH that holds cudald under the names of [`PROGRAMS`]. Other builds share the
/// view, so these symlinks cannot stand among its shims.
pub fn folder_for_path(view: &Path, settings: &Settings) -> Result<Option<PathBuf>> {
    if architectures(settings).is_empty() {
        return Ok(None);
    }
    let cudald = std::env::current_exe().cannot("find", "cudald's own file")?;
    let folder = view.join("share/assumed-gpu");
    for name in PROGRAMS {
        store::link(&cudald, &folder.join(name))?;
    }
    Ok(Some(folder))
}

/// Stands in for one of [`PROGRAMS`]. Any other query goes to the real program.
pub fn answer(program: &OsStr, args: &[OsString]) -> Result<()> {
    // Builds expect one line, and the PTX for the oldest architecture serves the others.
    let oldest = architectures(&Settings::load(&[])?).into_iter().next();
    let text = oldest.and_then(|arch| match program == PROGRAMS[0] {
        true => table(args, arch),
        false => Some(arch.number.to_string()),
    });
    if let Some(text) = text {
        // The note goes only into the summary, because builds often read both output streams.
        build_log::record(Topic::Note, &note(&shown(program), oldest.as_slice()));
        return diagnostic::answer(text);
    }
    let Ok(real) = find_real(program) else {
        diagnostic::error(format!(
            "{} is not installed, and this machine has no GPU",
            shown(program)
        ));
        return Err(Error::Exit(127));
    };
    Err(Command::new(real).args(args).exec())
}

/// Answers `nvidia-smi --query-gpu=compute_cap --format=csv`. No size or count is made up.
fn table(args: &[OsString], arch: Arch) -> Option<String> {
    let line = Vec::from_iter(args.iter().map(shown)).join(" ");
    let (_, query) = line.split_once("--query-gpu")?;
    let fields = Vec::from_iter(
        query
            .trim_start_matches(['=', ' '])
            .split(' ')
            .next()?
            .split(','),
    );
    let value = |field: &&str| match *field {
        "compute_cap" => Some(format!("{}.{}", arch.number / 10, arch.number % 10)),
        "name" | "gpu_name" => Some(format!("assumed GPU ({})", arch.sm())),
        "index" => Some("0".into()),
        _ => None,
    };
    let values = list(fields.iter().map(value).collect::<Option<Vec<_>>>()?);
    fields
        .contains(&"compute_cap")
        .then(|| match line.contains("noheader") {
            true => format!("{values}\n"),
            false => format!("{}\n{values}\n", list(&fields)),
        })
}

/// Returns the options that replace `-arch=native`, and the note, unless nvcc can ask a GPU.
pub fn in_place_of_native(settings: &Settings) -> Option<(Vec<OsString>, Option<String>)> {
    let assumed = architectures(settings);
    if !assumed.is_empty() {
        // A line that names no architecture gets those of the setting.
        return Some((Vec::new(), Some(note("`native`", &assumed))));
    }
    // A build folder keeps the answer that its configure step got, also without the setting.
    let here = std::env::current_dir()
        .ok()
        .filter(|_| settings.assume_gpu.is_on() && !has_real_gpu())?;
    let cache = here
        .ancestors()
        .find_map(|it| std::fs::read(it.join("CMakeCache.txt")).ok())?;
    let entry = format!("{CMAKE_VARIABLE}:INTERNAL=");
    let value = cache
        .lines()
        .find_map(|it| it.to_str().ok()?.strip_prefix(&entry))?;
    let numbers = value.split(';').map(|it| it.trim_end_matches("-real"));
    let options =
        numbers.map(|it| format!("-gencode=arch=compute_{it},code=[sm_{it},compute_{it}]").into());
    Some((options.collect(), None))
}

pub fn is_native(arg: &Arg) -> bool {
    is_architecture_option(arg) && arg.value == "native"
}
