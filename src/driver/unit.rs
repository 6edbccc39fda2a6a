//! The command that compiles one source, and what has to be put right after it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::nvcc;
use super::session::Session;
use crate::args::{Dialect, Language, Mode, Role, Source};
use crate::error::{IoContext, Result};
use crate::exec::{Command, is_safe_for_nvcc};
use crate::paths::resolved;
use crate::plan::host_compile;
use crate::plan::nvcc_options::{Dependencies, Step, for_host, for_make};
use crate::text::{file_name, replaced, words};

/// What holds for all sources of a line.
pub struct Recipe {
    pub mode: Mode,
    pub relocatable: bool,
    pub position_independent: bool,
    pub architectures: Vec<OsString>,
}

pub struct Unit {
    pub command: Command,
    pub by_nvcc: bool,
    /// The temporary output that stands in for a name which nvcc cannot take, and that name.
    detour: Option<(PathBuf, PathBuf)>,
    /// The same for the source.
    stand_in: Option<(PathBuf, PathBuf)>,
    dependency_file: Option<PathBuf>,
}

pub fn goes_to_nvcc(session: &Session, source: &Source) -> bool {
    let is_c_or_cxx = matches!(source.language, Language::C | Language::Cxx);
    matches!(source.language, Language::Cuda | Language::Device)
        || (session.line.dialect == Dialect::Nvcc && is_c_or_cxx)
}

impl Unit {
    /// Without an `output`, it goes to standard output.
    pub fn new(
        session: &Session,
        recipe: &Recipe,
        source: &Source,
        output: Option<&Path>,
        dependencies: Dependencies,
    ) -> Result<Self> {
        let mut unit = match goes_to_nvcc(session, source) {
            true => Unit::for_nvcc(session, recipe, source, output, dependencies)?,
            false => Unit::for_host(session, recipe, source, output, dependencies)?,
        };
        if recipe.mode == Mode::Compile {
            unit.command.launch_with(&session.launcher());
        }
        Ok(unit)
    }

    fn for_host(
        session: &Session,
        recipe: &Recipe,
        source: &Source,
        output: Option<&Path>,
        dependencies: Dependencies,
    ) -> Result<Self> {
        let compiler = session.compiler_for(source.language)?;
        let mut command = compiler.command();
        command
            .args(host_compile::options_for(&session.line, source))
            .args(dependencies.options());
        command.args(compiler.is_clang().then_some("-Qunused-arguments"));
        if recipe.position_independent {
            command
                .arg("-fPIC")
                .because("-fPIC is added: the code is bound for a shared library");
        }
        if source.language.may_include_cuda_headers() {
            session.add_toolkit_headers(&mut command);
        }
        match session
            .line
            .with_role(Role::Mode(recipe.mode))
            .rfind(|arg| arg.is_for_host())
        {
            Some(mode) => command.args(&mode.words),
            None => command.arg("-c"),
        };
        command
            .arg(&source.path)
            .args(output.iter().flat_map(|output| [Path::new("-o"), output]));
        Ok(Unit {
            command,
            by_nvcc: false,
            detour: None,
            stand_in: None,
            dependency_file: None,
        })
    }

    fn for_nvcc(
        session: &Session,
        recipe: &Recipe,
        source: &Source,
        output: Option<&Path>,
        mut dependencies: Dependencies,
    ) -> Result<Self> {
        let line = &session.line;
        let mut command = nvcc::command(session, &session.toolkit()?.nvcc, Step::Compile)?;
        command
            .args(&recipe.architectures)
            .args(recipe.relocatable.then_some("-rdc=true"));
        if recipe.position_independent {
            command
                .args(for_host("-fPIC"))
                .because("-fPIC is added: the code is bound for a shared library");
        }
        command.args(mode_words(session, recipe.mode));
        // nvcc copies standard input to a temporary file, whose includes would start from there.
        if source.path == Path::new("-") {
            command.args(for_host("-iquote."));
        }

        let is_plain = source.path == Path::new("-")
            || (is_safe_for_nvcc(&source.path) && is_safe_for_nvcc(resolved(&source.path)));
        let language = match source.language {
            Language::Cuda => Some(("cu", "cu")),
            Language::C => Some(("c", "c")),
            Language::Cxx => Some(("c++", "cpp")),
            _ => None,
        };
        let stand_in = match language {
            Some((_, extension)) if !is_plain => Some((
                nvcc::stand_in(session, &source.path, extension)?,
                source.path.clone(),
            )),
            _ => None,
        };
        if let Some((name, _)) =
            language.filter(|_| Language::of_file(&source.path) != source.language)
        {
            command.args(["-x", name]);
        }
        let detour = match output {
            Some(output) if !is_safe_for_nvcc(output) => {
                Some((session.scratch.path(output, "o")?, output.to_owned()))
            }
            _ => None,
        };

        // In its default mode ccache sees only nvcc's device pass, and would miss a change to a
        // header of the host pass.
        if recipe.mode == Mode::Compile
            && session
                .launcher()
                .first()
                .is_some_and(|cache| file_name(Path::new(cache)) == b"ccache")
        {
            command
                .env("CCACHE_DEPEND", "1")
                .because("CCACHE_DEPEND makes ccache watch the headers of every pass");
            if dependencies.write.is_none() {
                let file = Some(session.scratch.path(&source.path, "d")?.into());
                dependencies = Dependencies {
                    write: Some("-MD"),
                    file,
                    targets: words(["object"]),
                    phony_targets: false,
                };
            } else if dependencies.write.replace("-MD") != Some("-MD") {
                command.because(
                    "-MD replaces -MMD: ccache watches only the headers that the \
                     dependency file lists",
                );
            }
        }
        let is_listing = recipe.mode == Mode::Dependencies;
        if dependencies.write.is_some() || is_listing {
            let object = Path::new(source.path.file_name().unwrap_or_default()).with_extension("o");
            let object = output
                .filter(|_| !is_listing && recipe.mode != Mode::SyntaxOnly)
                .unwrap_or(&object);
            // nvcc would not escape the target, or would name the stand-in.
            if dependencies.targets.is_empty()
                && (line.dialect == Dialect::Gcc || stand_in.is_some() || !is_listing)
            {
                dependencies.targets.push(for_make(object.as_os_str()));
            }
            if !is_listing {
                dependencies
                    .file
                    .get_or_insert_with(|| object.with_extension("d").into());
            }
            command.args(dependencies.options());
        }

        command.arg(
            stand_in
                .as_ref()
                .map_or(&source.path, |(stand_in, _)| stand_in),
        );
        if let Some(output) = detour
            .as_ref()
            .map(|(detour, _)| detour.as_path())
            .or(output)
        {
            command.arg("-o").arg(output);
        }
        if stand_in.is_some() || detour.is_some() {
            command
                .because("a temporary file stands in for a name that nvcc's shell would misread");
        }
        let dependency_file = dependencies
            .file
            .map(PathBuf::from)
            .or(output.filter(|_| is_listing).map(Path::to_owned));
        Ok(Unit {
            command,
            by_nvcc: true,
            detour,
            stand_in,
            dependency_file,
        })
    }

    /// Gives the results their real names. `stdout` is what the command printed.
    pub fn finish(&self, stdout: &mut Vec<u8>) -> Result<()> {
        if let Some((detour, output)) = &self.detour {
            fs::copy(detour, output).cannot("write", output)?;
        }
        let Some((stand_in, source)) = &self.stand_in else {
            return Ok(());
        };
        *stdout = replaced(stdout, stand_in.as_os_str(), &for_make(source.as_os_str()));
        if let Some(file) = self.dependency_file.as_ref().filter(|file| file.is_file()) {
            let text = fs::read(file).cannot("read", file)?;
            fs::write(
                file,
                replaced(&text, stand_in.as_os_str(), &for_make(source.as_os_str())),
            )
            .cannot("write", file)?;
        }
        Ok(())
    }
}

fn mode_words(session: &Session, mode: Mode) -> Vec<OsString> {
    let written = || session.line.with_role(Role::Mode(mode));
    match mode {
        Mode::Dependencies
            if written().any(|arg| arg.is("-MM") || arg.is("--user-dependencies")) =>
        {
            words(["-MM"])
        }
        Mode::Dependencies => words(["-M"]),
        Mode::Preprocess => words(["-E"]),
        Mode::DeviceOutput => written().flat_map(|arg| arg.words.clone()).collect(),
        // nvcc has no -S, but its last step is a host compile.
        Mode::Assembly => words(["-c", "-Xcompiler", "-S"]),
        _ => words(["-c"]),
    }
}
