//! The finding that ends a failed build when no closer check has explained the failure.
//!
//! The other checks work from symbol tables and parsed messages. These checks have only the first
//! error of the step that failed, which may be a compile, a link, a recipe or a configure step.

mod failure;
mod newer_cccl;
mod sources;
mod submodules;

use std::path::Path;

use crate::catalogue::Part;
use crate::config::Settings;
use crate::diagnostic::{Finding, Kind};
use crate::exec::Command;
use crate::inspect::messages::build_tools::{self, Problem};
use crate::text::{file_name, os, pasteable, shown};
use crate::toolkit::discover;
pub use failure::Failure;

const OLDER_CMAKE: &str = "run `pip install 'cmake<4'`, and configure with that CMake in an empty \
                           build folder";

pub const NAME_THE_GPU: &str = "name the GPU that the build is for, as with CUDALD_ARCH=80; CMake \
                                also takes -DCMAKE_CUDA_ARCHITECTURES=80";

/// The first check that fits explains the failure.
static CAUSES: &[fn(&Failure) -> Option<Finding>] = &[
    killed,
    missing_toolkit,
    submodules::not_fetched,
    missing_python_headers,
    newer_cccl::unknown_name,
    sources::left_out,
];

impl Failure<'_> {
    /// Returns the cause, if there is evidence for one beyond the wording of the error.
    pub fn cause(&self) -> Option<Finding> {
        CAUSES.iter().find_map(|check| check(self))
    }

    /// Returns the cause, or else the usual advice for this kind of error, or else `otherwise`.
    pub fn finding(&self, otherwise: &str) -> Finding {
        self.cause().unwrap_or_else(|| {
            let advice = self.problem().and_then(usual_advice);
            let (kind, help) = advice.unwrap_or((Kind::FailedStep, otherwise.into()));
            self.error(kind).help(help + &submodules::hint(self))
        })
    }
}

/// Returns the help for a project whose configure step fails for no known reason under CMake 4.
pub fn help_for_old_cmake_project() -> String {
    format!(
        "the project may need an option, or the older CMake that it is written for: {OLDER_CMAKE}"
    )
}

fn usual_advice(problem: Problem) -> Option<(Kind, String)> {
    let (kind, help) = match problem {
        Problem::Killed | Problem::MissingPythonHeaders => return None,
        Problem::NeedsOlderCmake => {
            let help = format!("the project needs a CMake before 4: {OLDER_CMAKE}");
            return Some((Kind::CmakeVersion, help));
        }
        Problem::NeedsNewerCmake => (
            Kind::CmakeVersion,
            "get a newer CMake, as with `pip install cmake`",
        ),
        Problem::MissingProgram => (
            Kind::MissingDependency,
            "install the program that is reported as not found just above make's error",
        ),
        Problem::ExactVersion => (
            Kind::MissingDependency,
            "install that version, or take EXACT out of the project's find_package",
        ),
        Problem::MissingPackage => (
            Kind::MissingDependency,
            "install the development package that has it, or name its folder",
        ),
        Problem::MissingMakefile => (
            Kind::MissingFile,
            "go to the folder with the Makefile, or run the configure step first",
        ),
        Problem::MissingFile => (
            Kind::MissingFile,
            "the build lacks that file; see whether the project's instructions name a path to set \
             or a step to run first",
        ),
        Problem::MissingHeader => (
            Kind::MissingFile,
            "if the file belongs to another library, install its development package; if it \
             belongs to the project, look for a submodule or a step that makes it",
        ),
        Problem::UnknownArchitecture => (Kind::UnknownGpu, NAME_THE_GPU),
        Problem::UndefinedSymbol => (
            Kind::UndefinedSymbol,
            "add the object or library that defines it; CUDALD_FLAGS=-lNAME adds a library to \
             every link",
        ),
        Problem::ImplicitDeclaration => (
            Kind::FailedStep,
            "declare the function, or include its header, before that line; if it returns an int or \
             nothing, CUDALD_FLAGS=-Wno-error=implicit-function-declaration will do",
        ),
        Problem::MacosOption => (
            Kind::FailedStep,
            "the line is for macOS; in place of `-framework NAME`, name this system's library with -l",
        ),
        Problem::WarningAsError => (
            Kind::FailedStep,
            "the project turns warnings into errors; CUDALD_FLAGS=-w switches the warnings off",
        ),
    };
    Some((kind, help.into()))
}

fn killed(failure: &Failure) -> Option<Finding> {
    build_tools::line_about_kill(failure.error)?;
    Some(failure.error(Kind::CompilerKilled).help(
        "the system has stopped the program, most often for lack of memory; run fewer jobs at \
         once, as with `make -j2` or, for pip and torch, MAX_JOBS=2; `ulimit -a` shows any limits",
    ))
}

fn missing_toolkit(failure: &Failure) -> Option<Finding> {
    let error = failure.error;
    let is_cudas =
        |name: &str| name.starts_with("cuda") || Part::with_header(name.as_bytes()).is_some();
    let library = || Part::with_library(build_tools::missing_library(error)?.as_bytes());
    let needs_one = match failure.line {
        Some(_) => build_tools::missing_header(error).is_some_and(is_cudas) || library().is_some(),
        None => build_tools::misses_cuda(error),
    };
    needs_one.then(|| no_toolkit(failure.message(), failure.settings))?
}

/// Returns the finding for a build that needs a toolkit, unless this machine has one.
pub fn no_toolkit(message: String, settings: &Settings) -> Option<Finding> {
    let reason = discover::choose(settings).err()?.to_string();
    let (_, help) = reason.rsplit_once("help: ")?;
    let message = format!("{message}; the build needs a CUDA toolkit, and none is found");
    Some(Finding::error(Kind::MissingToolkit, message).help(help))
}

fn missing_python_headers(failure: &Failure) -> Option<Finding> {
    if failure.problem() != Some(Problem::MissingPythonHeaders) {
        return None;
    }
    let install = |python: &str| {
        format!(
            "install Python's headers, which are in the package {python}-dev on Debian and Ubuntu, \
             and in {python}-devel on RHEL and Fedora"
        )
    };
    let mut folders = failure.include_folders().map(file_name);
    let help = match folders.find(|name| name.starts_with(b"python")) {
        Some(python) => install(&shown(os(python))),
        None => match failure.line.and_then(|_| headers_of_python3()) {
            Some(option) => format!(
                "the line does not name the folder of Python's headers; CUDALD_FLAGS={option} names \
                 that of python3, and a package such as python3-dev has those of another Python"
            ),
            None => install("python3"),
        },
    };
    Some(failure.error(Kind::MissingPythonHeaders).help(help))
}

/// Returns the `-I` option for the headers of the `python3` on PATH, if they are installed.
fn headers_of_python3() -> Option<String> {
    let script = "import sysconfig; print(sysconfig.get_path('include'))";
    let answer = Command::new("python3")
        .args(["-Ic", script])
        .capture()
        .ok()?
        .stdout;
    let folder = Path::new(os(answer.trim_ascii()));
    let option = pasteable(crate::text::joined("-I", folder));
    folder.join("Python.h").is_file().then_some(option)
}
