//! Plans the job that compiles one source.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::dependencies::{Dependencies, Headers, for_make};
use super::host_compile::{self, Host};
use super::job::{Job, Special, Step};
use super::nvcc::Planner;
use super::nvcc_options::{Purpose, for_host};
use crate::args::{Dialect, Invocation, Language, Mode, Role, Source};
use crate::diagnostic::Note;
use crate::error::Result;
use crate::exec::Scratch;
use crate::store;
use crate::text::{file_name, joined, shown, words};

const BOUND_FOR_A_LIBRARY: &str = "-fPIC is added: the code is bound for a shared library";

/// A source, and what is to be made of it.
#[derive(Clone)]
pub struct Unit {
    pub source: Source,
    pub mode: Mode,
    /// `None` means standard output.
    pub output: Option<PathBuf>,
    /// The name that the compiler first writes the output under, when it names other files after
    /// its output.
    pub first_name: Option<PathBuf>,
    pub dependencies: Dependencies,
    pub is_position_independent: bool,
}

impl Unit {
    /// Makes the unit for a line that stops before the link.
    pub fn of_line(line: &Invocation, source: Source) -> Self {
        Unit {
            output: output_of(line, &source),
            source,
            mode: line.mode,
            first_name: None,
            dependencies: Dependencies::of(line),
            is_position_independent: false,
        }
    }

    /// Makes a unit whose object is temporary. A later step of the same line makes `output` from
    /// it.
    pub fn for_later_step(
        line: &Invocation,
        source: Source,
        output: &Path,
        scratch: &Scratch,
    ) -> Self {
        let object = scratch.path(&source.path, source.at, "o");
        let mut dependencies = Dependencies::of(line);
        if dependencies.write.is_some() {
            dependencies.file = Some(object.with_extension("d").into());
            if dependencies.targets.is_empty() {
                dependencies.targets.push(for_make(output.as_os_str()));
            }
        }
        Unit {
            first_name: host_compile::name_for_side_outputs(line, &source, output),
            source,
            mode: Mode::Compile,
            output: Some(object),
            dependencies,
            is_position_independent: false,
        }
    }

    fn written_to(&self) -> Option<&Path> {
        self.first_name.as_deref().or(self.output.as_deref())
    }

    fn finish(&self, job: &mut Job, launcher: &[OsString]) {
        if self.mode == Mode::Compile {
            job.command.launch_with(launcher);
        }
        job.command.replays_input = self.source.is_standard_input();
        if let Some((from, to)) = self.first_name.clone().zip(self.output.clone()) {
            job.command.because(
                "the object is made beside the output, since other files take their names from it",
            );
            job.after.push(Step::Move { from, to });
        }
    }

    pub fn for_host(&self, line: &Invocation, host: &Host, launcher: &[OsString]) -> Job {
        let mut command = host.command.clone();
        command.args(host_compile::options_for(line, &self.source));
        command.args(self.dependencies.options());
        if host.is_clang {
            command.arg("-Qunused-arguments");
        }
        if self.is_position_independent {
            command.arg("-fPIC").because(BOUND_FOR_A_LIBRARY);
        }
        if self.source.language.may_include_cuda_headers() {
            host_compile::add_headers(&mut command, &host.headers);
        }
        match line
            .with_role(Role::Mode(self.mode))
            .rfind(|arg| arg.is_for_host())
        {
            Some(mode) => command.args(&mode.words),
            None => command.arg("-c"),
        };
        command.arg(&self.source.path);
        if let Some(output) = self.written_to() {
            command.arg("-o").arg(output);
        }
        let mut job = Job::from(command);
        self.finish(&mut job, launcher);
        job
    }

    pub fn for_nvcc(&self, planner: &Planner, launcher: &[OsString]) -> Result<Job> {
        let (line, targets) = (planner.line, planner.targets());
        let mut job = planner.job(Purpose::Compile)?;
        job.command.args(targets.options);
        // Architectures mean nothing to a host source, which gets no code for the user's GPU either.
        if matches!(self.source.language, Language::Cuda | Language::Device) {
            job.add_notes(targets.notes);
        }
        if line.relocatable() == Some(true) {
            job.command.arg("-rdc=true");
        }
        if self.is_position_independent {
            job.command
                .args(for_host("-fPIC"))
                .because(BOUND_FOR_A_LIBRARY);
        }
        job.command.args(mode_for_nvcc(line, self.mode));
        let source = self.name_source(planner, &mut job)?;

        let mut dependencies = self.dependencies.clone();
        let is_ccache = |cache: &OsString| file_name(Path::new(cache)) == b"ccache";
        if self.mode == Mode::Compile && launcher.first().is_some_and(is_ccache) {
            self.let_ccache_watch_headers(&mut job, &mut dependencies, planner.scratch);
        }
        if self.mode == Mode::Dependencies {
            // When cudald acts as nvcc, the rule keeps nvcc's own target, unless that would name
            // the temporary file that includes the source.
            if line.dialect == Dialect::Gcc || source != self.source.path {
                self.give_default_target(&mut dependencies);
            }
            let destination = dependencies
                .file
                .take()
                .map(PathBuf::from)
                .or(self.output.clone());
            let listing = self.list_dependencies(planner, &mut job, destination, &source);
            job.command.args(dependencies.options()).arg(&source);
            job.command
                .args(listing.iter().flat_map(|file| [Path::new("-o"), file]));
        } else {
            self.add_dependency_file(planner, &mut job, dependencies, &source);
            job.command.arg(&source);
            if let Some(output) = self.written_to() {
                planner.add_output(&mut job, output);
            }
        }
        self.finish(&mut job, launcher);
        Ok(job)
    }

    /// Lets make go on when the headers that cudald has stored for `job` are deleted. make then
    /// compiles the source again, which brings the headers back.
    pub fn survive_deleted_headers(&self, job: &mut Job) {
        let (asked, output) = (&self.dependencies, self.output.as_deref());
        let listing = match (&asked.file, self.mode) {
            (_, mode) if mode != Mode::Dependencies && asked.write.is_none() => return,
            (Some(file), _) => file.into(),
            (None, Mode::Dependencies) => output.unwrap_or("-".as_ref()).into(),
            (None, _) => {
                let source = self.source.path.file_name().unwrap_or_default();
                output.unwrap_or(source.as_ref()).with_extension("d")
            }
        };
        let values = job.command.environment.iter().flat_map(|(_, value)| value);
        let mut words = job.command.words.iter().chain(values);
        if words.any(|word| store::names_headers(word.as_bytes())) {
            job.after
                .push(Step::special(Special::PhonyHeaders, &[&listing]));
        }
    }

    /// Returns the file name that nvcc gets for the source.
    fn name_source(&self, planner: &Planner, job: &mut Job) -> Result<PathBuf> {
        let Source { path, language, .. } = &self.source;
        // nvcc copies standard input to a temporary file, and would look for quoted includes beside
        // that file.
        if path == Path::new("-") {
            job.command.args(for_host("-iquote."));
        }
        if self.mode == Mode::DeviceOutput && matches!(language, Language::C | Language::Cxx) {
            let predicate = "is not a CUDA source, so nvcc makes nothing of it; -x cu makes it one";
            job.add_note(Note::on_source(path, predicate));
        }
        let (language_name, extension) = match language {
            Language::Cuda => ("cu", "cu"),
            Language::C => ("c", "c"),
            Language::Cxx => ("c++", "cpp"),
            _ => return Ok(path.clone()),
        };
        if Language::of_file(path) != *language {
            job.command.args(["-x", language_name]);
        }
        let name = planner.readable_name(job, path, extension)?;
        let awkward = &planner.nvcc.awkward_files;
        if let Some((_, whole)) = awkward
            .iter()
            .find(|(own, whole)| own == path && whole != path)
            && let Some(folder) = whole
                .as_os_str()
                .as_bytes()
                .strip_suffix(path.as_os_str().as_bytes())
        {
            let map = joined(joined("-fmacro-prefix-map=", crate::text::os(folder)), "=");
            job.command
                .args(for_host(map))
                .because("-fmacro-prefix-map keeps __FILE__ as it would have been");
        }
        Ok(name)
    }

    /// In its default mode ccache sees only nvcc's device pass, and would miss a change to a header
    /// of the host pass.
    fn let_ccache_watch_headers(
        &self,
        job: &mut Job,
        dependencies: &mut Dependencies,
        scratch: &Scratch,
    ) {
        job.command
            .env("CCACHE_DEPEND", "1")
            .because("CCACHE_DEPEND makes ccache watch the headers of every pass");
        match dependencies.write.replace(Headers::All) {
            Some(Headers::All) => {}
            Some(Headers::NotTheSystems) => {
                job.command.because(
                    "-MD replaces -MMD: ccache watches only the headers that the \
                    dependency file lists",
                );
            }
            None => {
                let file = scratch.path(&self.source.path, (self.source.at, "ccache"), "d");
                dependencies.file = Some(file.into());
                dependencies.targets = words(["object"]);
            }
        }
    }

    /// Names the object as the rule's target, as gcc would. nvcc would not escape the name.
    fn give_default_target(&self, dependencies: &mut Dependencies) {
        if dependencies.targets.is_empty() {
            let object = match &self.output {
                Some(output) if self.mode >= Mode::Assembly => output.clone(),
                _ => named_after(&self.source, "o"),
            };
            dependencies.targets.push(for_make(object.as_os_str()));
        }
    }

    /// Adds the options for `-MD` or `-MMD`.
    fn add_dependency_file(
        &self,
        planner: &Planner,
        job: &mut Job,
        mut dependencies: Dependencies,
        source: &Path,
    ) {
        if dependencies.write.is_none() {
            return;
        }
        self.give_default_target(&mut dependencies);
        let file = match (dependencies.file.take(), &self.output) {
            (Some(file), _) => PathBuf::from(file),
            (None, Some(output)) if self.mode != Mode::SyntaxOnly => output.with_extension("d"),
            (None, _) => named_after(&self.source, "d"),
        };
        if self.mode == Mode::Preprocess {
            // nvcc refuses -MD together with -E. It only runs the host's preprocessor for -E, so
            // that gets the options.
            dependencies.file = Some(file.into());
            job.command
                .args(dependencies.options().iter().flat_map(for_host));
        } else {
            let listing = self.list_dependencies(planner, job, Some(file), source);
            dependencies.file = listing.map(OsString::from);
            job.command.args(dependencies.options());
        }
    }

    /// Arranges for a list of dependencies that make can read to end up in `destination`, or on
    /// standard output. Returns the file that nvcc must write the list to.
    fn list_dependencies(
        &self,
        planner: &Planner,
        job: &mut Job,
        destination: Option<PathBuf>,
        source: &Path,
    ) -> Option<PathBuf> {
        let is_included = source != self.source.path;
        let has_special = |word: &OsStr| word.as_bytes().iter().any(|byte| b"#$".contains(byte));
        let mut named = planner
            .line
            .args
            .iter()
            .filter(|arg| arg.role != Role::Define);
        let needs_care = is_included || named.any(|arg| has_special(&arg.value));
        let destination = match destination {
            Some(file) if file == Path::new("-") => None,
            Some(file) => Some(file),
            None if needs_care => None,
            None => return None,
        };
        let listing = destination.clone().unwrap_or_else(|| {
            planner
                .scratch
                .path(&self.source.path, (self.source.at, "listing"), "d")
        });
        if needs_care {
            job.after
                .push(Step::special(Special::EscapeDependencies, &[&listing]));
        }
        if is_included {
            let real = for_make(self.source.path.as_os_str());
            job.after
                .push(Step::special(Special::Replace, &[&listing, &source, &real]));
        }
        if destination.is_none() {
            job.after.push(Step::Join {
                parts: vec![listing.clone()],
                to: None,
            });
        }
        Some(listing)
    }
}

/// Joins the dependency files of a link line's sources into one, which is named as gcc would name
/// it.
pub fn join_dependency_files(line: &Invocation, units: &[Unit], output: &Path) -> Option<Step> {
    let asked = Dependencies::of(line);
    asked.write?;
    let parts = units.iter().flat_map(|unit| &unit.dependencies.file);
    let file = asked
        .file
        .map_or_else(|| output.with_extension("d"), PathBuf::from);
    Some(Step::Join {
        parts: parts.map(PathBuf::from).collect(),
        to: (file != Path::new("-")).then_some(file),
    })
}

fn named_after(source: &Source, extension: &str) -> PathBuf {
    Path::new(source.path.file_name().unwrap_or_default()).with_extension(extension)
}

fn output_of(line: &Invocation, source: &Source) -> Option<PathBuf> {
    let extension = match line.mode {
        // nvcc has no -fsyntax-only, so it compiles and the object is thrown away.
        Mode::SyntaxOnly
            if super::route::reader_of_source(line, source.language)
                == super::route::Reader::Nvcc =>
        {
            return Some("/dev/null".into());
        }
        Mode::SyntaxOnly => return None,
        Mode::Dependencies | Mode::Preprocess => {
            return line
                .value(Role::Output)
                .filter(|output| *output != "-")
                .map(PathBuf::from);
        }
        Mode::Assembly => "s".to_owned(),
        Mode::DeviceOutput => {
            match shown(&line.with_role(Role::Mode(line.mode)).next()?.words[0]).replace('-', "") {
                name if name == "cuda" => "cu.cpp.ii".to_owned(),
                name => name,
            }
        }
        _ => "o".to_owned(),
    };
    Some(line.output_or(named_after(source, &extension)))
}

fn mode_for_nvcc(line: &Invocation, mode: Mode) -> Vec<OsString> {
    let mut written = line.with_role(Role::Mode(mode));
    match mode {
        Mode::Dependencies if written.any(|arg| arg.is("-MM") || arg.is("--user-dependencies")) => {
            words(["-MM"])
        }
        Mode::Dependencies => words(["-M"]),
        Mode::Preprocess => words(["-E"]),
        Mode::DeviceOutput => written.flat_map(|arg| arg.words.clone()).collect(),
        // nvcc has no -S, but its last step is a host compile.
        Mode::Assembly => words(["-c", "-Xcompiler", "-S"]),
        _ => words(["-c"]),
    }
}
