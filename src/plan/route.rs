//! Decides which way a line takes through cudald.

use std::path::Path;

use super::Policy;
use crate::args::linker::LinkLine;
use crate::args::nvcc::Effect;
use crate::args::{Audience, Dialect, Invocation, Language, Mode, Role, is_binary_name};

/// Says which compiler a line is meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Host,
    Nvcc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// cudald has nothing to repair, and replaces itself with the compiler.
    Unchanged(Reader),
    /// The line cannot be taken apart safely. nvcc does all of it, with its options repaired.
    WholeToNvcc,
    /// The host compiler gets the line as it is written, and a failure may be mended.
    HostCompile,
    /// Each source gets its own compiler process, and nothing is linked.
    Compile,
    /// The line has `-dlink`.
    DeviceLink,
    /// The line has `-lib`.
    Archive,
    Link,
}

pub fn reader_of(line: &Invocation) -> Reader {
    let is_nvccs_mode = matches!(
        line.mode,
        Mode::DeviceOutput | Mode::DeviceLink | Mode::Archive
    );
    if line.dialect == Dialect::Nvcc || line.has_language(Language::Cuda) || is_nvccs_mode {
        Reader::Nvcc
    } else {
        Reader::Host
    }
}

/// Returns the compiler that answers the line, if the line only asks for information such as a
/// version.
pub fn reader_of_query(line: &Invocation) -> Option<Reader> {
    let query = line.with_role(Role::Query).next();
    let has_inputs =
        line.inputs().next().is_some() || !LinkLine::read(&line.args).requests.is_empty();
    match query {
        None if has_inputs => None,
        Some(query) if query.audience == Audience::Nvcc => Some(Reader::Nvcc),
        _ if line.dialect == Dialect::Nvcc => Some(Reader::Nvcc),
        _ => Some(Reader::Host),
    }
}

/// Chooses the route of a line that builds something.
pub fn of(line: &Invocation, policy: &Policy) -> Route {
    let links = line.mode == Mode::Link && !line.has_language(Language::Header);
    match (reader_of(line), line.mode) {
        (Reader::Nvcc, _) if only_nvcc_understands(line, policy) => Route::WholeToNvcc,
        (Reader::Nvcc, Mode::Link | Mode::PartialLink) => Route::Link,
        (Reader::Nvcc, Mode::DeviceLink) => Route::DeviceLink,
        (Reader::Nvcc, Mode::Archive) => Route::Archive,
        (Reader::Nvcc, _) => Route::Compile,
        (Reader::Host, _) if links => Route::Link,
        // A partial link with no library to look up is left to the host compiler.
        (Reader::Host, Mode::PartialLink) if line.value(Role::Library).is_some() => Route::Link,
        (Reader::Host, Mode::Link | Mode::PartialLink) => Route::Unchanged(Reader::Host),
        (Reader::Host, _) if line.has_language(Language::C) || line.has_language(Language::Cxx) => {
            Route::HostCompile
        }
        (Reader::Host, _) if policy.is_in_a_build && line.has_language(Language::Fortran) => {
            Route::HostCompile
        }
        (Reader::Host, _) => Route::Unchanged(Reader::Host),
    }
}

fn only_nvcc_understands(line: &Invocation, policy: &Policy) -> bool {
    let compiles_only = line.mode <= Mode::Compile;
    let is_strange = |path: &Path| !is_binary_name(path) && !Language::of_file(path).is_source();
    let has_strange_input = line
        .with_role(Role::Input(Language::None))
        .any(|arg| is_strange(Path::new(&arg.value)));
    let may_be_gccs = |word: &[u8]| {
        matches!(
            word,
            [b'-', b'f' | b'W' | b'm' | b'p' | b'g', ..] | b"--coverage"
        )
    };
    let has_unknown_option = line
        .with_role(Role::Nvcc(Effect::Unknown))
        .any(|arg| !may_be_gccs(arg.first_word()));
    line.has_nvcc(Effect::WholeLine)
        || line.has_nvcc(Effect::Run)
        || (line.has_language(Language::Device) && !compiles_only)
        || (line.mode == Mode::DeviceOutput && line.value(Role::Mode(Mode::DeviceLink)).is_some())
        || (compiles_only && line.sources().is_empty())
        || (has_unknown_option && !compiles_only)
        || (line.dialect == Dialect::Nvcc && has_strange_input)
        // CMake learns about the toolkit from the commands that `nvcc -v` prints.
        || (line.has_nvcc(Effect::Verbose) && policy.is_probe)
}

/// The compiler that one source of a line goes to.
pub fn reader_of_source(line: &Invocation, language: Language) -> Reader {
    match language {
        Language::Cuda | Language::Device => Reader::Nvcc,
        Language::C | Language::Cxx if line.dialect == Dialect::Nvcc => Reader::Nvcc,
        _ if line.mode == Mode::DeviceOutput => Reader::Nvcc,
        _ => Reader::Host,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{line, nvcc_line};

    #[test]
    fn each_kind_of_line_takes_its_route() {
        for (line, wanted) in [
            (line("-c a.c"), Route::HostCompile),
            (line("-c a.S"), Route::Unchanged(Reader::Host)),
            (line("a.h"), Route::Unchanged(Reader::Host)),
            (line("-r a.o"), Route::Unchanged(Reader::Host)),
            (line("-r a.o -lcudart"), Route::Link),
            (line("a.c b.o"), Route::Link),
            (line("-c a.cu"), Route::Compile),
            (line("-ptx a.c"), Route::Compile),
            (line("-dlink a.o"), Route::DeviceLink),
            (line("-lib a.o"), Route::Archive),
            (line("--run a.cu"), Route::WholeToNvcc),
            (nvcc_line("-c a.c"), Route::Compile),
            (nvcc_line("a.o notes.txt"), Route::WholeToNvcc),
        ] {
            assert_eq!(of(&line, &Policy::default()), wanted, "{:?}", line.raw);
        }
    }

    #[test]
    fn a_query_goes_to_the_compiler_that_knows_it() {
        assert_eq!(reader_of_query(&line("--version")), Some(Reader::Host));
        assert_eq!(
            reader_of_query(&line("--list-gpu-code")),
            Some(Reader::Nvcc)
        );
        assert_eq!(reader_of_query(&nvcc_line("--version")), Some(Reader::Nvcc));
        assert_eq!(reader_of_query(&line("-lmain")), None);
    }
}
