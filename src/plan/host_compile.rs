//! Plans the host compiler's commands.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::dependencies::{inside_preprocessor_option, rest_of_preprocessor_option};
use super::job::Job;
use crate::args::{Arg, Audience, Dialect, Invocation, Language, Mode, Role, Source};
use crate::exec::{Command, Overflow};
use crate::text::{joined, words};

/// The facts about the host compiler that a line or a source gets.
pub struct Host {
    /// The compiler with its environment, and with the flags that the `cc` or `cxx` setting gives
    /// it.
    pub command: Command,
    pub is_clang: bool,
    pub headers: Headers,
}

/// Says how a source finds the toolkit's headers.
#[derive(Default)]
pub struct Headers {
    /// Folders that are searched after all others.
    pub last: Vec<PathBuf>,
    /// Variables that put CUDA's headers before the system's folders, which may hold another
    /// toolkit's headers.
    pub variables: Vec<(&'static str, OsString)>,
    /// Options that keep the paths of cudald's own folders out of the object.
    pub prefix_maps: Vec<OsString>,
}

pub fn add_headers(command: &mut Command, headers: &Headers) {
    for folder in &headers.last {
        command.arg("-idirafter").arg(folder);
        command.because("the toolkit's folders are added, so that sources find CUDA's headers");
    }
    command.args(&headers.prefix_maps);
    for (name, value) in &headers.variables {
        command.env(name, value);
        command.because("the variables put CUDA's headers before any other toolkit's");
    }
}

/// Adds what the sources need that stay on the host compiler's line.
pub fn add_sources_needs(command: &mut Command, line: &Invocation, host: &Host) {
    add_headers(command, &host.headers);
    command.replays_input = line.sources().iter().any(Source::is_standard_input);
}

/// Plans the whole line as the user wrote it.
pub fn as_written(line: &Invocation, host: &Host, launcher: &[OsString]) -> Job {
    let (mut command, words) = (host.command.clone(), line.host_words());
    if words == line.raw {
        // The user's words have already fitted on one command line.
        command.overflow = Overflow::Never;
    }
    add_sources_needs(command.args(words), line, host);
    if line.mode == Mode::Compile {
        command.launch_with(launcher);
    }
    Job::from(command)
}

/// The options for compiling one source, without its mode, output and dependency options.
pub fn options_for(line: &Invocation, source: &Source) -> Vec<OsString> {
    let is_wanted = |arg: &&Arg| match arg.role {
        Role::Output | Role::Mode(_) | Role::Language | Role::Dependency(_) => false,
        // A line with both C and C++ has only one -std, which suits only one of the languages.
        Role::Standard => {
            let is_for_cxx = arg.value.to_string_lossy().contains("++");
            !line.has_language(Language::Cuda) || is_for_cxx != (source.language == Language::C)
        }
        _ => arg.is_for_host() && !arg.is_for_linking(),
    };
    let spelled = |arg: &Arg| match inside_preprocessor_option(arg) {
        Some(inside) => Vec::from_iter(rest_of_preprocessor_option(&inside)),
        None => arg.words.clone(),
    };
    let for_host = line.options().filter(|arg| arg.is_for_host());
    let mut options: Vec<_> = for_host.filter(is_wanted).flat_map(spelled).collect();
    options.extend(
        source
            .named_language
            .iter()
            .filter(|name| *name != "cu")
            .flat_map(|name| ["-x".into(), name.clone()]),
    );
    options
}

/// Whether a compile leaves files that are named after its output. With a temporary object, those
/// files would be lost.
pub fn has_side_outputs(line: &Invocation) -> bool {
    #[rustfmt::skip]
    const PREFIXES: &[&str] = &["--coverage", "-coverage", "-ftest-coverage", "-fprofile-",
        "-fbranch-probabilities",
        "-fauto-profile", "-gsplit-dwarf", "-save-temps", "-fstack-usage", "-fcallgraph-info",
        "-fdump-", "-ftime-trace",
        "-fsave-optimization-record", "-dump"];
    line.dialect == Dialect::Gcc && line.has_prefix(PREFIXES)
}

/// Names the object of a source on a link line so that its side files get the names that gcc would
/// give them, such as `app-main.gcno` for `main.c -o app`.
pub fn name_for_side_outputs(line: &Invocation, source: &Source, output: &Path) -> Option<PathBuf> {
    if !has_side_outputs(line) {
        return None;
    }
    let stem = source.path.file_stem()?;
    let is_default = output.ends_with("a.out") || output == Path::new("/dev/null");
    let base = match is_default {
        true if output.starts_with("/dev") => PathBuf::from("a"),
        true => output.with_file_name("a"),
        false => output.to_owned(),
    };
    let name = match line.inputs().count() == 1 && base.file_stem() == Some(stem) {
        true => base.with_file_name(stem).into(),
        false => joined(joined(base, "-"), stem),
    };
    // The name does not end in `.o`, because the user could have such a file.
    Some(joined(name, format!(".cudald-{}", source.at)).into())
}

/// Returns the arguments of the link. Each of `objects` replaces the source at its index on the
/// line.
pub fn link_args(line: &Invocation, objects: &[(usize, PathBuf)]) -> Vec<Arg> {
    let is_for_compiles = |arg: &Arg| {
        matches!(
            arg.role,
            Role::Language
                | Role::Dependency(_)
                | Role::Define
                | Role::Undefine
                | Role::IncludeDir
                | Role::SystemIncludeDir
                | Role::PreInclude
                | Role::Standard
        )
    };
    let is_split = !objects.is_empty();
    let mut args = Vec::with_capacity(line.args.len());
    let mut objects = objects.iter().peekable();
    for (at, arg) in line.args.iter().enumerate() {
        if let Some((_, object)) = objects.next_if(|(place, _)| *place == at) {
            args.push(Arg::input(object.as_os_str(), Language::None));
        } else if arg.is_for_host() && !(is_split && is_for_compiles(arg)) {
            args.push(arg.clone());
        }
    }
    match line.dialect {
        Dialect::Nvcc => in_nvccs_order(args),
        Dialect::Gcc => args,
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

/// Orders the arguments as nvcc does. It links one group of files, then `-Xlinker` words, then
/// libraries, wherever they stood.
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
