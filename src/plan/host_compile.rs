//! What the host compiler gets when cudald takes a line apart.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::args::{Arg, Audience, Dialect, Invocation, Language, Role, Source};
use crate::text::words;

/// The options for compiling one source, without its mode, output and dependency options.
pub fn options_for(line: &Invocation, source: &Source) -> Vec<OsString> {
    let is_wanted = |arg: &&Arg| match arg.role {
        Role::Output | Role::Mode(_) | Role::Language | Role::Dependency(_) => false,
        // One -std has to serve a line with both C and C++.
        Role::Standard => {
            let is_for_cxx = arg.value.to_string_lossy().contains("++");
            !line.has_language(Language::Cuda) || is_for_cxx != (source.language == Language::C)
        }
        _ => arg.is_for_host() && !arg.is_for_linking(),
    };
    let mut options: Vec<_> = line
        .options()
        .filter(|arg| arg.is_for_host())
        .filter(is_wanted)
        .flat_map(|arg| arg.words.clone())
        .collect();
    options.extend(
        source
            .named_language
            .iter()
            .filter(|name| *name != "cu")
            .flat_map(|name| ["-x".into(), name.clone()]),
    );
    options
}

/// Whether a compile leaves files that are named after its output, which a temporary object would
/// take with it.
pub fn has_side_outputs(line: &Invocation) -> bool {
    #[rustfmt::skip]
    const PREFIXES: &[&str] = &["--coverage", "-coverage", "-ftest-coverage", "-fprofile-",
        "-fbranch-probabilities",
        "-fauto-profile", "-gsplit-dwarf", "-save-temps", "-fstack-usage", "-fcallgraph-info",
        "-fdump-", "-ftime-trace",
        "-fsave-optimization-record", "-dump"];
    line.dialect == Dialect::Gcc && line.has_prefix(PREFIXES)
}

/// The arguments of the link, with `objects` in place of the sources that they were compiled from.
pub fn link_args(
    line: &Invocation,
    objects: &[(&Source, PathBuf)],
    keeps_compile_options: bool,
) -> Vec<Arg> {
    let is_split = !objects.is_empty();
    let mut args = Vec::with_capacity(line.args.len());
    let mut objects = objects.iter().peekable();
    for (at, arg) in line
        .args
        .iter()
        .enumerate()
        .filter(|(_, arg)| arg.is_for_host())
    {
        match (objects.next_if(|(source, _)| source.at == at), arg.role) {
            (Some((_, object)), _) => args.push(Arg::input(object.as_os_str(), Language::None)),
            (_, Role::Language | Role::Dependency(_)) if is_split => {}
            (
                _,
                Role::Define
                | Role::Undefine
                | Role::IncludeDir
                | Role::SystemIncludeDir
                | Role::PreInclude
                | Role::Standard,
            ) if is_split && !keeps_compile_options => {}
            _ => args.push(arg.clone()),
        }
    }
    if line.dialect == Dialect::Nvcc {
        in_nvccs_order(args)
    } else {
        args
    }
}

fn linker_flag(flag: &str) -> Arg {
    Arg {
        words: words([&format!("-Wl,{flag}")]),
        role: Role::Linker,
        value: flag.into(),
        audience: Audience::Both,
    }
}

/// nvcc links one group: files, then `-Xlinker` words, then libraries, wherever they stood.
fn in_nvccs_order(mut args: Vec<Arg>) -> Vec<Arg> {
    let rank = |arg: &Arg| match arg.role {
        Role::Input(_) => 1,
        Role::Linker if arg.is("-Xlinker") => 2,
        Role::Library => 3,
        _ => 0,
    };
    args.sort_by_key(rank);
    args.insert(
        args.partition_point(|arg| rank(arg) == 0),
        linker_flag("--start-group"),
    );
    args.push(linker_flag("--end-group"));
    args
}
