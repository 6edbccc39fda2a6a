//! What all steps of one line share: its settings, its compilers, the toolkit, and the way commands
//! are run.

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::args::nvcc::Effect;
use crate::args::{Dialect, Invocation, Language, Role, response};
use crate::call::Persona;
use crate::config::{Settings, Verify};
use crate::diagnostic::{self, Finding, Severity};
use crate::error::{Error, Result};
use crate::exec::{Command, Outcome, Overflow, Scratch};
use crate::host::{Compiler, Family};
use crate::paths::{FileId, folder_of, from_variable, list_from_variable};
use crate::text::{joined, os, pasteable, shown};
use crate::toolkit::{REAL_NVCC_IN_VIEW, Toolkit, discover};

/// Well below what Linux allows, and below its limit for one word, since wrappers pass lines on
/// through `sh -c`.
const LONGEST_LINE: usize = 100_000;
pub const NVCC_FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

pub struct Session {
    pub persona: Persona,
    pub line: Invocation,
    pub settings: Settings,
    pub is_probe: bool,
    pub scratch: Scratch,
    /// A cache that stood between cudald and the compiler's name.
    named_launcher: Vec<OsString>,
    /// With the path that led to it, or why there is none.
    toolkit: OnceCell<std::result::Result<(Toolkit, PathBuf), String>>,
    notes: RefCell<Vec<String>>,
    has_shown_scratch: Cell<bool>,
}

impl Session {
    pub fn new(
        persona: Persona,
        named_launcher: Vec<OsString>,
        words: Vec<OsString>,
    ) -> Result<Self> {
        let dialect = if matches!(persona, Persona::Nvcc(_)) {
            Dialect::Nvcc
        } else {
            Dialect::Gcc
        };
        let mut line = Invocation::parse(words, dialect)?;
        let settings = if crate::host::depth() == 0 || !matches!(persona, Persona::Host(_)) {
            Settings::load(&line.own)?
        } else {
            Settings::default()
        };
        if dialect == Dialect::Gcc
            && line.has_prefix(&["--cuda-", "--offload-", "-fgpu-rdc", "-nocuda"])
        {
            line.leave_cuda_to_the_host();
        }
        Ok(Session {
            is_probe: line.is_probe(&std::env::current_dir().unwrap_or_default()),
            persona,
            line,
            settings,
            named_launcher,
            scratch: Scratch::default(),
            toolkit: OnceCell::new(),
            notes: RefCell::default(),
            has_shown_scratch: Cell::new(false),
        })
    }

    /// They become part of the line, so that they are repaired like the rest and a compiler cache
    /// sees them.
    pub fn take_nvcc_options_from_environment(&mut self) -> Result<()> {
        for name in NVCC_FLAG_VARIABLES {
            if let Some(flags) = std::env::var_os(name) {
                self.line.add_nvcc_options(
                    response::split(flags.as_encoded_bytes(), Dialect::Nvcc),
                    name.contains("PREPEND"),
                )?;
            }
        }
        Ok(())
    }

    fn find_toolkit(&self) -> &std::result::Result<(Toolkit, PathBuf), String> {
        self.toolkit.get_or_init(|| {
            if let Persona::Nvcc(Some(nvcc)) = &self.persona
                && let Some(toolkit) = Toolkit::of_nvcc(nvcc)
            {
                return Ok((toolkit, nvcc.clone()));
            }
            discover::choose(&self.settings)
                .map(|found| (found.toolkit, found.place.path))
                .map_err(|error| error.to_string())
        })
    }

    pub fn toolkit(&self) -> Result<&Toolkit> {
        self.find_toolkit()
            .as_ref()
            .map(|(toolkit, _)| toolkit)
            .map_err(Error::message)
    }

    /// The real nvcc as it appears in the view that the toolkit was reached through, if it was.
    pub fn nvcc_in_view(&self) -> Option<PathBuf> {
        let (_, reached_by) = self.find_toolkit().as_ref().ok()?;
        let roots = [reached_by, folder_of(folder_of(reached_by))];
        roots
            .into_iter()
            .filter_map(|root| std::path::absolute(root.join(REAL_NVCC_IN_VIEW)).ok())
            .find(|nvcc| nvcc.exists())
    }

    pub fn compiler_for(&self, language: Language) -> Result<Compiler> {
        let cxx = || Compiler::from_setting(&self.settings.cxx, ["g++", "c++"]);
        let from_variable =
            || from_variable("NVCC_CCBIN").filter(|_| self.line.dialect == Dialect::Nvcc);
        let bindir = self
            .line
            .nvcc_value(Effect::HostCompiler)
            .map(PathBuf::from)
            .or_else(from_variable);
        let compiler = match (&self.persona, bindir) {
            (Persona::Host(name), bindir) if bindir.is_none() || language != Language::Cuda => {
                Compiler::named(name)?
            }
            (Persona::Itself, _) if language == Language::C => {
                Compiler::from_setting(&self.settings.cc, ["gcc", "cc"])?
            }
            (_, Some(folder)) if folder.is_dir() => Compiler::named(folder.join("g++"))
                .or_else(|_| Compiler::named(folder.join("gcc")))?,
            (_, Some(program)) if !crate::text::file_name(&program).starts_with(b"cudald") => {
                Compiler::named(program)?
            }
            (Persona::Itself, _)
                if self.settings.cxx.is_empty()
                    || !matches!(language, Language::Cxx | Language::Cuda) =>
            {
                Compiler::from_setting(&self.settings.cc, ["gcc", "cc"])?
            }
            _ => cxx()?,
        };
        if language == Language::Cuda && compiler.family == Family::Fortran {
            cxx()
        } else {
            Ok(compiler)
        }
    }

    /// The compiler that takes the whole line, or links it.
    pub fn compiler_for_line(&self) -> Result<Compiler> {
        let has = |language| self.line.has_language(language);
        let is_cxx = has(Language::Cuda) || (has(Language::Cxx) && !has(Language::C));
        self.compiler_for(if is_cxx {
            Language::Cxx
        } else {
            Language::None
        })
    }

    pub fn launcher(&self) -> Vec<OsString> {
        let in_setting = |words: &[OsString]| {
            words
                .iter()
                .take_while(|word| crate::host::is_cache(Path::new(word)))
                .cloned()
                .collect()
        };
        let choices = [
            self.named_launcher.clone(),
            self.settings.launcher.clone(),
            in_setting(&self.settings.cc),
            in_setting(&self.settings.cxx),
        ];
        choices
            .into_iter()
            .find(|words: &Vec<_>| !words.is_empty())
            .unwrap_or_default()
    }

    /// Lets the line's C and C++ sources find CUDA's headers, after all others.
    pub fn add_toolkit_headers(&self, command: &mut Command) {
        let has_source = self.line.args.iter().any(|arg| match arg.role {
            Role::Input(language) => language.may_include_cuda_headers() || arg.value == "-",
            _ => false,
        });
        if !has_source || !self.settings.headers.0 || self.line.has(&["-nostdinc"]) {
            return;
        }
        for folder in self.not_on_the_line(
            self.toolkit()
                .map(Toolkit::host_include_dirs)
                .unwrap_or_default(),
        ) {
            command
                .arg("-idirafter")
                .arg(folder)
                .because("-idirafter lets the source find CUDA's headers, after all others");
        }
    }

    /// gcc drops a `-I` that is also a system folder, so naming one of the user's again would send
    /// it to the back.
    pub fn not_on_the_line(&self, mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
        let written =
            self.line.args.iter().filter(|arg| {
                arg.role == Role::IncludeDir || arg.first_word().starts_with(b"-iquote")
            });
        let in_settings = self
            .settings
            .cc
            .iter()
            .chain(&self.settings.cxx)
            .filter_map(|word| word.as_bytes().strip_prefix(b"-I"));
        let named = written
            .map(|arg| PathBuf::from(&arg.value))
            .chain(in_settings.map(|folder| os(folder).into()));
        let named: Vec<_> = named
            .chain(list_from_variable("CPATH"))
            .filter_map(|folder| FileId::of(&folder))
            .collect();
        folders.retain(|folder| {
            named.is_empty() || FileId::of(folder).is_none_or(|id| !named.contains(&id))
        });
        folders
    }

    /// Tells of something that overrides the user's words, once.
    pub fn note(&self, text: String) {
        if !self.is_probe && !self.notes.borrow().contains(&text) {
            diagnostic::note(&text);
            self.notes.borrow_mut().push(text);
        }
    }

    pub fn verifies(&self) -> bool {
        !self.is_probe && !self.settings.dry_run && self.settings.verify != Verify::Off
    }

    /// Prints findings about a step that succeeded, at the user's level. Fails if any is then an
    /// error.
    pub fn judge(&self, findings: Vec<Finding>) -> Result<()> {
        let at_level = |finding: Finding| match self.settings.verify {
            Verify::Strict => finding.severity(Severity::Error),
            Verify::Warn => finding.severity(Severity::Warning),
            Verify::Error | Verify::Off => finding,
        };
        let printed = self.explain(findings.into_iter().map(at_level).collect());
        if printed.iter().any(Finding::is_error) {
            Err(Error::Exit(1))
        } else {
            Ok(())
        }
    }

    /// Prints the findings that the user has not allowed, and returns them.
    pub fn explain(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| self.verifies() && !self.settings.allow.contains(&finding.kind));
        // Users know their sources, not the temporary objects made from them.
        if let Some(scratch) = self.scratch.folder_if_made() {
            let names = self.scratch.stand_ins();
            let folder = format!("{}/", shown(scratch));
            let rename = |text: &mut String| {
                if text.contains(&folder) {
                    *text = names.iter().fold(text.clone(), |text, (file, source)| {
                        text.replace(&shown(file), &shown(source))
                    });
                }
            };
            for finding in &mut findings {
                finding
                    .evidence
                    .iter_mut()
                    .chain([&mut finding.message, &mut finding.help])
                    .for_each(rename);
            }
        }
        diagnostic::print_findings(&findings);
        findings
    }

    /// Prints a step for `--cudald-dry-run` or `--cudald-verbose`.
    pub fn show(&self, step: impl FnOnce() -> String) -> Result<()> {
        if self.settings.dry_run {
            if let Some(scratch) = self
                .scratch
                .folder_if_made()
                .filter(|_| !self.has_shown_scratch.replace(true))
            {
                diagnostic::answer(format!(
                    "# a private folder, which is removed at the end\nmkdir -m 700 {}\n",
                    pasteable(scratch)
                ))?;
            }
            diagnostic::answer(step())?;
        } else if self.settings.verbose {
            let _ = std::io::stderr().write_all(step().as_bytes());
        }
        Ok(())
    }

    /// Prints, in a dry run, a step that depends on the result of an earlier one.
    pub fn show_conditional(&self, condition: &str, command: &Command) -> Result<()> {
        if self.settings.dry_run {
            self.show(|| format!("# only if {condition}:\n#   {}\n", command.line()))
        } else {
            Ok(())
        }
    }

    /// Shows a command and makes it fit on a command line. `None` in a dry run.
    pub fn prepare(&self, command: &Command) -> Result<Option<Command>> {
        self.show(|| command.to_string())?;
        let mut ready = command.clone();
        if let Overflow::ResponseFile(first) = command.overflow
            && command
                .words
                .iter()
                .map(|word| word.len() + 1)
                .sum::<usize>()
                > LONGEST_LINE
        {
            let file = self.scratch.write(
                OsStr::new("arguments"),
                "rsp",
                &response::join(&ready.words.split_off(first)),
            )?;
            ready.arg(joined("@", file));
        }
        Ok((!self.settings.dry_run).then_some(ready))
    }

    /// In a dry run, every command succeeds and prints nothing.
    pub fn capture(&self, command: &Command) -> Result<Outcome> {
        self.prepare(command)?
            .map_or_else(|| Ok(Outcome::default()), |ready| ready.capture())
    }

    /// Ends as the command does.
    pub fn become_command(&self, command: Command) -> Result<()> {
        match self.prepare(&command)? {
            Some(ready) if self.scratch.folder_if_made().is_some() => ready.run()?.check(),
            Some(ready) => Err(ready.exec()),
            None => Ok(()),
        }
    }
}
