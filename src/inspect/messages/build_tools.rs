//! Every phrase of make, CMake and autoconf that cudald recognises, and the phrases by which a build's
//! summary sorts the first error of a compile or a link.

use std::path::PathBuf;

use super::{Place, without_colours};

/// The kind of problem that the error of a failed step describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The system has stopped a program, or has refused it memory.
    Killed,
    NeedsOlderCmake,
    NeedsNewerCmake,
    MissingProgram,
    MissingMakefile,
    /// make or CMake lacks a file or a folder of the project.
    MissingFile,
    ExactVersion,
    /// The build wants a GPU architecture, and has none.
    UnknownArchitecture,
    MissingPythonHeaders,
    /// CMake or the linker does not find a package or a library.
    MissingPackage,
    MissingHeader,
    ImplicitDeclaration,
    MacosOption,
    UndefinedSymbol,
    WarningAsError,
}

/// The first row that matches counts.
#[rustfmt::skip]
const PROBLEMS: &[(Problem, &[&str])] = &[
    (Problem::Killed, &["signal terminated program", "died due to signal 9", "died due to signal 24",
        "terminated with signal 9", "unable to execute command: Killed", "] Killed", "] Error 137",
        "CPU time limit exceeded", "virtual memory exhausted", "out of memory", "std::bad_alloc",
        "Memory allocation failure", "Cannot allocate memory"]),
    (Problem::NeedsOlderCmake, &[DROPPED_POLICY, "Compatibility with CMake <", "should not be called",
        "LOCATION property may not be read"]),
    (Problem::NeedsNewerCmake, &["or higher is required"]),
    (Problem::MissingProgram, &["] Error 127"]),
    (Problem::MissingMakefile, &["no makefile found"]),
    (Problem::MissingFile, &["No rule to make target", "does not contain a CMakeLists.txt",
        "not an existing directory", "Cannot find source file", "could not find requested file"]),
    (Problem::ExactVersion, &["required is exact version"]),
    (Problem::UnknownArchitecture, &["CUDA_ARCHITECTURES", "gpu architecture 'compute_'",
        "gpu architecture 'sm_'"]),
    (Problem::MissingPythonHeaders, &[" Python.h: No such", "/Python.h: No such", "Python.h' file not",
        "pyconfig.h: No such", "Could NOT find PythonLibs", "Python_INCLUDE_DIRS",
        "Python3_INCLUDE_DIRS"]),
    (Problem::MissingPackage, &["Could NOT find", "Could not find", "By not providing", "NOTFOUND",
        "cannot find -l", "unable to find library"]),
    (Problem::MissingHeader, &["No such file or directory", "file not found",
        "Cannot open included file"]),
    (Problem::ImplicitDeclaration, &["implicit declaration"]),
    (Problem::MacosOption, &["-framework", "-f may not be used without -shared"]),
    (Problem::UndefinedSymbol, &["undefined reference", "undefined symbol"]),
    (Problem::WarningAsError, &["[-Werror"]),
];

const DROPPED_POLICY: &str = "may not be set to OLD";

/// Projects and their tools use these words, in any case, to say that something is absent.
#[rustfmt::skip]
const ABSENCE: &[&str] = &["not found", "notfound", "not find", "n't find", "to find", "be found",
    "missing", "not exist", "no such", "specify", "is required", "are required", "requires", "no rule",
    "not a full path", "no cuda", "no nvcc"];

impl Problem {
    pub fn of(error: &str) -> Option<Self> {
        let matches = |phrases: &[&str]| phrases.iter().any(|it| error.contains(it));
        let row = PROBLEMS.iter().find(|(_, phrases)| matches(phrases));
        row.map(|(problem, _)| *problem)
    }
}

/// Returns the line in which a compiler says that one of its programs was killed. The shell that
/// nvcc runs them with prints only the signal's name.
pub fn line_about_kill(printed: &str) -> Option<&str> {
    let is_it = |line: &&str| {
        let is_quoted_source = line.starts_with(' ') || line.contains(": note: ");
        *line == "Killed" || !is_quoted_source && Problem::of(line) == Some(Problem::Killed)
    };
    printed.lines().find(is_it)
}

/// Returns whether a build tool's error says that CUDA is absent. A path that merely has `cuda` in it
/// does not count.
pub fn misses_cuda(error: &str) -> bool {
    let error = error.to_lowercase();
    let names_cuda = |word: &str| match word.contains(['/', '.']) {
        true => word.contains("/nvcc") || word.contains("/local/cuda") || word.ends_with("cuda."),
        false => word.contains("cuda") || word.contains("nvcc"),
    };
    error.split_whitespace().any(names_cuda) && ABSENCE.iter().any(|it| error.contains(it))
}

/// Returns the header that a compiler does not find.
pub fn missing_header(error: &str) -> Option<&str> {
    let start = error
        .split_once(": No such file")
        .or(error.split_once("' file not found"))?;
    start.0.rsplit([' ', '\'']).next()
}

/// Returns the name after `-l` that a linker does not find.
pub fn missing_library(error: &str) -> Option<&str> {
    error.split_once(" -l")?.1.split([':', ' ']).next()
}

/// Returns the function that a linker misses, without its namespace and its parameters.
pub fn undefined_function(error: &str) -> Option<&str> {
    let (_, rest) = error
        .split_once("undefined reference to ")
        .or(error.split_once("symbol: "))?;
    super::words(rest.split(['(', '<', '[', '@']).next()?).last()
}

/// Returns the namespace or class, and the member of it, that a compiler does not know.
pub fn unknown_member(error: &str) -> Option<(&str, &str)> {
    let mut quoted = error.split(['"', '\'', '‘', '’']).skip(1).step_by(2);
    let (first, second) = (quoted.next()?, quoted.next()?);
    let says = |phrases: &[&str]| phrases.iter().any(|it| error.contains(it));
    if says(&[" has no member "]) {
        Some((first, second))
    } else {
        says(&[" is not a member of ", " in namespace ", "no member named "])
            .then_some((second, first))
    }
}

/// Returns the error that ends autoconf's config.log.
pub fn autoconf_error(log: &str) -> Option<&str> {
    let mut errors = log.lines().filter(|it| it.starts_with("configure:"));
    let last = errors.rfind(|it| it.contains(": error: ") && !it.contains(": error: in "))?;
    Some(last.split_once(": error: ")?.1)
}

/// Picks the last error that make has not merely passed on from a sub-make, whose status is 2.
pub fn make_error<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let errors = lines.iter().map(|it| it.trim());
    let mut errors = errors.filter(|it| it.contains("*** [") || it.ends_with("Stop."));
    let own = errors.clone().rfind(|it| !it.ends_with(" 2"));
    own.or_else(|| errors.next())
}

/// An error of CMake's configure step.
#[derive(Debug, PartialEq, Eq)]
pub struct CmakeError {
    /// The script's path is relative to the project's folder, unless the script lies outside.
    pub place: Option<Place>,
    /// The message on one line, without the calls that led to it.
    pub text: String,
}

impl CmakeError {
    pub fn all(printed: &[u8]) -> Vec<Self> {
        let printed = format!("\n{}", without_colours(printed));
        printed
            .split("\nCMake Error")
            .skip(1)
            .map(Self::read)
            .collect()
    }

    fn read(block: &str) -> Self {
        let (heading, rest) = block.split_once('\n').unwrap_or((block, ""));
        let place = || {
            let (file, line) = heading
                .strip_prefix(" at ")?
                .rsplit_once(" (")?
                .0
                .rsplit_once(':')?;
            Some((PathBuf::from(file), line.parse().ok()?))
        };
        // A place in one of CMake's own modules tells the user nothing.
        let is_in_module = heading.starts_with(" at /") && heading.contains("/Modules/");
        let heading = (!is_in_module).then(|| format!("CMake Error{heading}"));
        let ends = |line: &&str| {
            ["CMake ", "Call Stack", "-- "]
                .iter()
                .any(|it| line.starts_with(it))
        };
        let lines = heading
            .as_deref()
            .into_iter()
            .chain(rest.lines().take_while(|it| !ends(it)));
        CmakeError {
            place: place(),
            text: Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" "),
        }
    }

    pub fn refuses_old_policy(&self) -> bool {
        self.text.contains(DROPPED_POLICY)
    }

    pub fn lacks_minimum_version(&self) -> bool {
        self.text.contains("No cmake_minimum_required")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cmakes_errors_are_read_without_its_warnings_and_call_stacks() {
        let errors = CmakeError::all(
            b"CMake Warning:\n  unused\n\nCMake Error at sub/CMakeLists.txt:4 (message):\n  choose a\n  \
              back end\nCall Stack (most recent call first):\n  a.cmake:1\n\
              CMake Error at /usr/share/cmake/Modules/FindA.cmake:9 (message):\n  Could NOT find A\n",
        );
        assert_eq!(errors[0].place, Some(("sub/CMakeLists.txt".into(), 4)));
        let texts = Vec::from_iter(errors.iter().map(|it| it.text.as_str()));
        let first = "CMake Error at sub/CMakeLists.txt:4 (message): choose a back end";
        assert_eq!(texts, [first, "Could NOT find A"]);
    }

    #[test]
    fn an_error_misses_cuda_only_if_it_says_so() {
        for (error, misses) in [
            ("No CMAKE_CUDA_COMPILER could be found. Specify it", true),
            ("Could not find nvcc, please set CUDAToolkit_ROOT.", true),
            (
                "No rule to make target '/usr/local/cuda/include/cuda.h'",
                true,
            ),
            (
                "CMake Error at /src/cuda-fft/a.cmake:3 (message): zlib not found",
                false,
            ),
            ("choose CUDA or HIP", false),
        ] {
            assert_eq!(misses_cuda(error), misses, "{error}");
        }
    }
}
