//! The entry of one source in compile_commands.json.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::job::{self, Goal};
use super::recipe::Recipe;
use crate::args::{Arg, Dialect, Invocation, Language, Mode, Role, architectures};
use crate::driver::context::Context;
use crate::error::{IoContext, Result};
use crate::exec::Command;
use crate::inspect::purpose::Purpose;
use crate::plan::compile::Unit;
use crate::plan::host_compile;
use crate::plan::route::Reader;
use crate::text::{joined, pasteable, words};
use crate::toolkit::Toolkit;
use crate::whole_build::compile_commands::{self, Entry};
use crate::{store, whole_build};

/// clang includes these headers by itself. CUDA 13 has removed the first, and the second comes with
/// cuRAND, so empty files stand in for them.
const EXPECTED_BY_CLANG: [&str; 2] = ["texture_fetch_functions.h", "curand_mtgp32_kernel.h"];

/// clangd refuses a whole entry that names an architecture which it does not know. clangd 14 knows
/// this one and those before it.
const NEWEST_FOR_CLANG: u32 = 86;

/// Records each source of the line as it would compile without any mend. A source that gets a compile
/// of its own is recorded again afterwards.
pub fn record_line(context: Context) {
    if compile_commands::is_collected() {
        for source in context.line.sources() {
            record(
                context,
                &Unit::of_line(context.line, source),
                &Recipe::default(),
            );
        }
    }
}

pub fn record(context: Context, unit: &Unit, recipe: &Recipe) {
    let Context { line, policy, .. } = context;
    let is_wanted = compile_commands::is_collected()
        && line.mode >= Mode::Assembly
        && unit.source.language != Language::Device
        && policy.purpose(line) == Purpose::BuildStep;
    // If the line cannot be planned, the compile itself says why.
    if is_wanted && let Ok(entry) = entry(context, unit, recipe) {
        compile_commands::record(&entry);
    }
}

fn entry(context: Context, unit: &Unit, recipe: &Recipe) -> Result<Entry> {
    let mut unit = unit.clone();
    if context.line.mode > Mode::Compile {
        // The real object is a temporary file.
        let name = Path::new(unit.source.path.file_name().unwrap_or_default());
        (unit.mode, unit.output) = (Mode::Compile, Some(name.with_extension("o")));
    }
    let planned = job::plan(context, &unit, recipe, Goal::ForEditor)?;
    let command = &planned.job.command;
    let (arguments, nvcc_line) = match planned.reader {
        Reader::Host => (with_search_variables(command), None),
        Reader::Nvcc => {
            let quoted = Vec::from_iter(command.words.iter().map(pasteable));
            (
                in_clangs_spelling(context, command, &unit)?,
                Some(quoted.join(" ")),
            )
        }
    };
    let directory = std::env::current_dir().cannot("find", "the current folder")?;
    Ok(Entry {
        file: directory.join(&unit.source.path).components().collect(),
        directory,
        arguments: Some(
            arguments
                .iter()
                .map(|it| it.to_string_lossy().into())
                .collect(),
        ),
        command: nvcc_line,
        output: unit.output,
    })
}

/// An entry has no environment, so the header folders in it become options.
fn with_search_variables(command: &Command) -> Vec<OsString> {
    let mut words = command.words.clone();
    let variables = command
        .environment
        .iter()
        .filter(|(name, _)| *name == "CPLUS_INCLUDE_PATH");
    for folder in variables
        .flat_map(|(_, value)| value)
        .flat_map(std::env::split_paths)
    {
        words.push(joined("-isystem", folder));
    }
    words
}

/// clangd reports each of nvcc's own options as an error, and finds CUDA only by `--cuda-path`.
fn in_clangs_spelling(context: Context, nvcc: &Command, unit: &Unit) -> Result<Vec<OsString>> {
    let line = Invocation::parse(nvcc.words[1..].to_vec(), Dialect::Nvcc)?;
    let Some(source) = line.sources().pop() else {
        return Ok(nvcc.words.clone());
    };
    let toolkit = context.toolchain.toolkit()?;
    let mut arguments = Vec::new();
    if source.language == Language::Cuda {
        arguments.extend(words([
            "clang++",
            "-xcuda",
            "--cuda-host-only",
            "-nocudalib",
        ]));
        arguments.extend(options_to_read_cuda(&line, toolkit)?);
        let is_for_reading = |arg: &&Arg| match arg.role {
            Role::Define | Role::Undefine | Role::PreInclude | Role::Standard => true,
            Role::IncludeDir | Role::SystemIncludeDir => true,
            _ => ["-idirafter", "-iquote", "-Wno-"]
                .iter()
                .any(|it| arg.first_word().starts_with(it.as_bytes())),
        };
        let options = line
            .options()
            .filter(|arg| arg.is_for_host())
            .filter(is_for_reading);
        arguments.extend(options.flat_map(|arg| arg.words.clone()));
    } else {
        arguments.push(
            context
                .toolchain
                .compiler_for(source.language)?
                .program
                .into(),
        );
        arguments.push("-D__NVCC__".into());
        arguments.extend(host_compile::options_for(&line, &source));
    }
    arguments.extend(
        toolkit
            .host_include_dirs()
            .iter()
            .map(|it| joined("-isystem", it)),
    );
    arguments.extend(["-c".into(), unit.source.path.clone().into()]);
    Ok(arguments)
}

fn options_to_read_cuda(line: &Invocation, toolkit: &Toolkit) -> Result<Vec<OsString>> {
    let is_its_view = |view: &PathBuf| Toolkit::at(view).is_some_and(|it| it.nvcc == toolkit.nvcc);
    let root = whole_build::current_view()
        .filter(is_its_view)
        .unwrap_or(toolkit.root.clone());
    let stand_ins = store::writable("supplied/for-clang")?;
    for name in EXPECTED_BY_CLANG {
        store::write(&stand_ins.join(name), b"")?;
    }
    let mut options = vec![
        joined("--cuda-path=", root),
        joined("-idirafter", stand_ins),
    ];
    // The texture functions of clang 15 and earlier need a template that CUDA 12 has removed.
    options.extend(words([
        "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__",
        "-Wno-unknown-cuda-version",
    ]));
    let targets = architectures::requested(line).unwrap_or_default();
    let oldest = targets.iter().map(|it| it.code.arch()).min();
    let known = oldest.filter(|it| it.number <= NEWEST_FOR_CLANG);
    options.extend(known.map(|it| joined("--cuda-gpu-arch=", it.sm())));
    if line.value(Role::Standard).is_none() {
        // This is nvcc's default, and older releases of clang take C++14.
        options.push("-std=gnu++17".into());
    }
    Ok(options)
}
