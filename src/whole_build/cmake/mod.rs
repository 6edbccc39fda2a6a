//! CMake's configure step under `cudald run`.
//!
//! The interposer sends every CMake that may configure here, also one that make or Ninja starts
//! because a script has changed. The step runs with the mends that the build folder has needed so far.
//! The step runs again only if its errors call for another mend.

mod generated;
mod mends;
mod project;
mod scripts;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::missing::folders;
use super::{SHIMS, assumed_gpu, failures, interposer, named_compilers};
use crate::config::Settings;
use crate::diagnostic::Note;
use crate::error::{Error, Result};
use crate::exec::{Command, Outcome};
use crate::inspect::messages::build_tools::CmakeError;
use crate::paths::{from_variable, list_from_variable};
use crate::retry::{Stage, Verdict, settle};
use crate::text::os;
use crate::verify::failed_build::{Failure, help_for_old_cmake_project};
use crate::{store, variables};
use mends::{Evidence, Mend};
use project::{IF_STALE, Project};
use scripts::Editor;

/// CMake 4 refuses a project that asks for an older CMake than this, unless the variable is set.
pub const OLDEST_POLICIES: (&str, &str) = ("CMAKE_POLICY_VERSION_MINIMUM", "3.5");

/// `find_package` warns of these variables in a project from before CMake 3.12, and finds the toolkit
/// without them.
const PACKAGE_ROOTS: [&str; 2] = ["CUDA_ROOT", "CUDAToolkit_ROOT"];

/// `words` are cmake and its arguments, as the interposer has caught them.
pub fn configure(words: &[OsString]) -> Result<()> {
    let (program, args) = words.split_first().ok_or(Error::Exit(2))?;
    let mut cmake = Command::new(program);
    cmake.env(variables::CMAKE_CONFIGURES, "1");
    let Some(view) = super::current_view() else {
        return Err(cmake.args(args).exec());
    };
    let project = Project::ask(&cmake, args, &view)?;
    let settings = Settings::load(&[])?;
    let step = Step::new(cmake, args, view, project, &settings)?;
    let before = step.project.stamp_of_last_run();
    let (attempt, _) = settle(&step, step.project.mends())?;
    let is_success = attempt.outcome.is_success();
    if attempt.is_retry || !is_success || step.project.stamp_of_last_run() != before {
        step.conclude(&attempt)?;
    }
    attempt.outcome.check()
}

struct Step<'a> {
    /// Holds the program and the environment that every attempt has.
    cmake: Command,
    args: Vec<OsString>,
    view: PathBuf,
    project: Project,
    settings: &'a Settings,
    /// CMake finds the real compilers, and not cudald's shims.
    hides_shims: bool,
}

struct Attempt {
    mends: BTreeSet<Mend>,
    notes: Vec<String>,
    outcome: Outcome,
    errors: Vec<CmakeError>,
    /// The first attempt's output appears as it comes. That of a retry appears only if it counts.
    is_retry: bool,
    /// Holds CMakeCache.txt as this attempt has left it.
    cache: Vec<u8>,
}

impl<'a> Step<'a> {
    fn new(
        mut cmake: Command,
        args: &[OsString],
        view: PathBuf,
        project: Project,
        settings: &'a Settings,
    ) -> Result<Self> {
        for name in PACKAGE_ROOTS {
            let is_cudalds = from_variable(name).is_some_and(|value| value == view);
            if is_cudalds
                && !project
                    .texts()
                    .any(|it| it.contains_str(format!("ENV{{{name}}}")))
            {
                cmake.environment.push((name, None));
            }
        }
        // CMake deletes its cache if `gcc` leads to another file than before. And a folder that
        // records the shims needs this user's view, which a project without CUDA has no use for.
        let hides_shims = !project
            .has_recorded_shims()
            .unwrap_or_else(|| project.may_use_cuda());
        if hides_shims {
            let mut path = list_from_variable("PATH");
            path.retain(|folder| *folder != view.join(SHIMS));
            cmake.env("PATH", std::env::join_paths(path).unwrap_or_default());
            for (name, value) in named_compilers::without_cudald(&view) {
                cmake.env(name, value);
            }
        }
        let mut step = Step {
            cmake,
            args: args.into(),
            view,
            project,
            settings,
            hides_shims,
        };
        step.answer_native()?;
        Ok(step)
    }

    /// CMake learns what `native` means by running a program on the GPU. If that program fails, the
    /// variable keeps the value that it has been given.
    fn answer_native(&mut self) -> Result<()> {
        use assumed_gpu::CMAKE_VARIABLE as VARIABLE;
        let architectures = assumed_gpu::architectures(self.settings);
        let is_regeneration = self.args.iter().any(|it| it == IF_STALE);
        if architectures.is_empty() || is_regeneration || !self.project.asks_for_native() {
            return Ok(());
        }
        let value = Vec::from_iter(architectures.iter().map(|it| format!("{it}-real"))).join(";");
        let text = format!("set({VARIABLE} \"{value}\" CACHE INTERNAL \"\")\n");
        let script = self
            .view
            .join("share")
            .join(store::name("native", [&text]) + ".cmake");
        store::write(&script, text.as_bytes())?;
        self.args.extend(["-C".into(), script.into()]);
        // An earlier run has recorded its own answer, which would beat the cache.
        let start = format!("set({VARIABLE} ");
        for (file, text) in self.project.compiler_records(&["CUDA"]) {
            if let Some(line) = text.lines().find(|it| it.starts_with(start.as_bytes())) {
                store::write(&file, &text.replace(line, format!("{start}\"{value}\")")))?;
            }
        }
        Note::from(assumed_gpu::note("`native`", &architectures)).print_once();
        Ok(())
    }

    fn editor<'e>(&'e self, mends: &'e BTreeSet<Mend>) -> Editor<'e> {
        Editor {
            view: &self.view,
            settings: self.settings,
            mends,
            hides_shims: self.hides_shims,
            replaced: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Returns the command with these mends, and their notes.
    fn command(&self, mends: &BTreeSet<Mend>, is_retry: bool) -> Result<(Command, Vec<String>)> {
        let (mut cmake, mut editor) = (self.cmake.clone(), self.editor(mends));
        if self.project.has_failed_to_detect_architectures() {
            cmake.arg("-UCMAKE_CUDA_ARCHITECTURES");
        }
        // After the first attempt, the build system is no longer stale.
        let args = self
            .args
            .iter()
            .take_while(|it| !is_retry || *it != IF_STALE);
        cmake.args(args.map(|word| editor.argument(word)));
        let mut mappings = Vec::new();
        for (file, edited) in editor.edited_scripts(&self.project) {
            let copy = self
                .view
                .join("share")
                .join(store::name("script", [os(&edited)]));
            store::write(&copy, &edited)?;
            mappings.extend([file, copy]);
        }
        let inherited = self.inherited_mappings();
        mappings.extend(inherited.into_iter().flat_map(<[_; 2]>::from));
        let is_under_make = from_variable("MAKELEVEL").is_some();
        if (is_under_make || !mappings.is_empty())
            && let Some((name, library)) = interposer::preload(&self.view)
        {
            cmake.env(name, library);
            cmake.env(
                variables::MAPPINGS,
                std::env::join_paths(mappings).unwrap_or_default(),
            );
        }
        let mut notes = editor.notes;
        if mends.contains(&Mend::StandIns) {
            let mut folders = list_from_variable("CMAKE_LIBRARY_PATH");
            folders.extend(mends::make_stand_ins(&self.view, self.settings)?);
            cmake.env(
                "CMAKE_LIBRARY_PATH",
                std::env::join_paths(folders).unwrap_or_default(),
            );
            notes.push(mends::STAND_INS_NOTE.into());
        }
        Ok((cmake, notes))
    }

    /// A CMake that a Makefile starts sees that Makefile's missing toolkits, as the other tools do. Any
    /// other CMake must not, because it would record those paths for builds that run without cudald.
    fn inherited_mappings(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut mappings = folders::inherited();
        mappings.retain(|_| from_variable("MAKELEVEL").is_some());
        // CMake's own Makefiles start it too. It must then see only what its first run has seen.
        if self.args.iter().any(|it| it == IF_STALE) {
            let cache = fs::read(self.project.cache_file()).unwrap_or_default();
            mappings.retain(|(from, _)| cache.contains_str(from.as_os_str().as_encoded_bytes()));
        }
        mappings
    }

    /// Returns the missing paths and compilers that `mend` would replace in the project.
    fn replaced_by(&self, mend: Mend) -> Vec<PathBuf> {
        let mends = BTreeSet::from([mend]);
        let mut editor = self.editor(&mends);
        self.args
            .iter()
            .for_each(|word| drop(editor.argument(word)));
        editor.edited_scripts(&self.project);
        editor.replaced
    }

    fn conclude(&self, attempt: &Attempt) -> Result<()> {
        attempt
            .notes
            .iter()
            .for_each(|it| Note::from(it).print_once());
        if attempt.is_retry {
            attempt.outcome.replay();
        }
        self.project.keep_mends(&attempt.mends)?;
        if attempt.outcome.is_success() {
            // A folder without CUDA must not depend on this user's view.
            if !attempt.mends.is_empty() && self.project.may_use_cuda() {
                generated::regenerate_through_cudald(&self.project.build, &self.view)?;
            }
            return generated::name_the_toolkit(&self.project.build, &self.view);
        }
        let otherwise = match self.project.is_too_old_for_its_cmake() {
            true => help_for_old_cmake_project(),
            false => {
                "see whether the project's instructions name an option for this, and configure \
                      again in an empty build folder"
                    .into()
            }
        };
        let failure = Failure {
            step: "CMake's configure step".into(),
            error: attempt.errors.first().map_or("", |it| &it.text),
            line: None,
            folder: &self.project.source,
            settings: self.settings,
        };
        failures::record(&failure.finding(&otherwise));
        Ok(())
    }
}

impl Stage for Step<'_> {
    type Changes = BTreeSet<Mend>;
    type Attempt = Attempt;

    fn attempt(&self, mends: &BTreeSet<Mend>, last: Option<&Attempt>) -> Result<Attempt> {
        let is_retry = last.is_some();
        let (cmake, notes) = self.command(mends, is_retry)?;
        if !mends.contains(&Mend::Toolkits) && !self.replaced_by(Mend::Toolkits).is_empty() {
            self.project.ask_for_link_lines();
        }
        let outcome = match is_retry {
            true => cmake.capture()?,
            false => cmake.run_and_echo_messages()?,
        };
        Ok(Attempt {
            mends: mends.clone(),
            notes,
            errors: CmakeError::all(&outcome.stderr),
            outcome,
            is_retry,
            cache: fs::read(self.project.cache_file()).unwrap_or_default(),
        })
    }

    /// The notes come from the attempt that counts, because they depend on what it has edited.
    fn repair(&self, attempt: &Attempt, mends: &mut BTreeSet<Mend>) -> Vec<Note> {
        let evidence = Evidence {
            project: &self.project,
            view: &self.view,
            settings: self.settings,
            errors: &attempt.errors,
            cache: &attempt.cache,
            replaced_by: &|mend| self.replaced_by(mend),
        };
        mends.extend(evidence.next_mends(&attempt.mends, attempt.outcome.is_success()));
        Vec::new()
    }

    fn verdict(&self, earlier: &Attempt, later: &Attempt) -> Verdict {
        if later.outcome.is_success() || later.errors.first() != earlier.errors.first() {
            return Verdict::Adopt;
        }
        // Once the real cause is put right, the project must not keep what the retry has found.
        if !earlier.cache.is_empty() {
            let _ = store::write(&self.project.cache_file(), &earlier.cache);
        }
        Verdict::Ignore
    }
}

fn has_nvcc(view: &Path) -> bool {
    view.join("bin/nvcc").exists()
}
