//! Plans what all nvcc commands have in common, and the lines that are left to nvcc as a whole.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Policy;
use super::dependencies::Dependencies;
use super::edit::for_linker;
use super::job::{Job, Special, Step};
use super::nvcc_options::{Purpose, Translation, for_host, is_safe_for_nvcc};
use super::targets::{NO_DEPRECATION_WARNING, Targets};
use crate::args::nvcc::Effect;
use crate::args::{Invocation, Role};
use crate::error::{Error, Result};
use crate::exec::{Command, Scratch};
use crate::gpu_arch::Arch;
use crate::text::{joined, shown};

/// The facts about the nvcc that a line gets.
#[derive(Clone)]
pub struct Nvcc {
    /// The program with its environment, without any arguments yet.
    pub command: Command,
    /// The real nvcc and a folder, if the program lies in a view of its toolkit that must be made
    /// in that folder first.
    pub view_to_make: Option<(PathBuf, PathBuf)>,
    pub host_compiler: PathBuf,
    /// The host compiler that a script in front of nvcc names. nvcc warns about a second `-ccbin`.
    pub scripts_host_compiler: Option<PathBuf>,
    pub host_flags: Vec<OsString>,
    /// The year of the newest C++ standard that nvcc supports with that host compiler.
    pub newest_standard: u32,
    /// The toolkit's header folders that nvcc does not find by itself.
    pub header_folders: Vec<PathBuf>,
    /// These header folders must be searched before the one that nvcc names.
    pub leading_headers: Vec<(HeaderRank, PathBuf)>,
    pub library_folders: Vec<PathBuf>,
    /// `None` if the line does not need to know the oldest architecture.
    pub oldest_architecture: Option<Arch>,
    /// All architectures that nvcc builds for. The list is empty if none is to be replaced.
    pub architectures: Vec<Arch>,
    /// The input files whose names nvcc would misread, each with the path to include it by.
    pub awkward_files: Vec<(PathBuf, PathBuf)>,
    /// A compiler cache runs nvcc.
    pub is_launched: bool,
}

/// Says where a header folder stands among those that the line names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HeaderRank {
    /// The folder follows the line's `-I` folders.
    Plain,
    /// The folder comes before the line's `-isystem` folders.
    FirstSystem,
    /// The folder follows the line's `-isystem` folders.
    LastSystem,
}

/// A file that goes into a device link or an archive.
pub struct ObjectFile {
    pub path: PathBuf,
    /// If nvcc would refuse or misread the file's name, this is the extension for a copy of it.
    pub needs_copy: Option<&'static str>,
}

pub struct Planner<'a> {
    pub line: &'a Invocation,
    pub policy: &'a Policy,
    pub nvcc: &'a Nvcc,
    pub scratch: &'a Scratch,
}

impl Planner<'_> {
    /// Starts an nvcc command with the host compiler, and with nothing from the line yet.
    pub fn bare_job(&self) -> Job {
        let mut job = Job::from(self.nvcc.command.clone());
        if let Some((nvcc, view)) = &self.nvcc.view_to_make {
            job.before
                .push(Step::special(Special::LayOutToolkit, &[nvcc, view]));
            job.command
                .because("nvlink finds its library for -dlto only in NVIDIA's layout");
        }
        if self.nvcc.scripts_host_compiler.as_ref() != Some(&self.nvcc.host_compiler) {
            job.command.arg("-ccbin").arg(&self.nvcc.host_compiler);
        }
        job.command
            .args(self.nvcc.host_flags.iter().flat_map(for_host));
        // An interrupted nvcc leaves its temporary files behind, so they go into cudald's folder.
        // That does not work with a cache, whose server would go on using the folder after it is
        // gone.
        if !self.nvcc.is_launched {
            job.command.env("TMPDIR", self.scratch.folder());
        }
        job
    }

    fn header_options(&self, rank: HeaderRank) -> Vec<OsString> {
        let option = if rank == HeaderRank::Plain {
            "-I"
        } else {
            "-isystem"
        };
        let folders = self.nvcc.leading_headers.iter().filter(|it| it.0 == rank);
        let words = |(_, folder): &(_, PathBuf)| match is_safe_for_nvcc(folder) {
            true => vec![option.into(), folder.into()],
            false => [for_host(option), for_host(folder)].concat(),
        };
        folders.flat_map(words).collect()
    }

    /// Like `bare_job`, but with the line's options, except those that `Translation` leaves to the
    /// caller.
    pub fn job(&self, purpose: Purpose) -> Result<Job> {
        let line = self.line;
        let mut job = self.bare_job();
        let translation = Translation::of(
            line,
            purpose,
            self.policy.settings.retired,
            self.nvcc.newest_standard,
        );
        job.command
            .args(self.header_options(HeaderRank::FirstSystem));
        job.command.args(translation.words);
        job.command.reasons.extend(translation.reasons);
        job.add_notes(translation.notes);
        for header in translation.pre_includes {
            let header = self.readable_name(&mut job, Path::new(&header), "h")?;
            job.command.arg("-include").arg(header);
        }
        if line.has_nvcc(Effect::Unknown)
            && !line.has_nvcc(Effect::ForwardUnknown)
            && !self.policy.is_probe
        {
            job.command
                .arg("-forward-unknown-to-host-compiler")
                .because("options that nvcc does not know go to the host compiler");
        }
        for rank in [HeaderRank::Plain, HeaderRank::LastSystem] {
            job.command.args(self.header_options(rank));
        }
        for folder in &self.nvcc.header_folders {
            job.command
                .args(for_host("-idirafter"))
                .args(for_host(folder));
        }
        if purpose != Purpose::Compile {
            job.command.args(self.library_options());
        }
        Ok(job)
    }

    pub fn library_options(&self) -> impl Iterator<Item = OsString> {
        self.nvcc
            .library_folders
            .iter()
            .map(|folder| joined("-L", folder))
    }

    pub fn targets(&self) -> Targets {
        let mut targets = Targets::of(
            self.line,
            &self.policy.settings,
            self.nvcc.oldest_architecture,
        );
        targets.lower_to(&self.nvcc.architectures, self.line);
        targets
    }

    /// Returns `path`, or a file that includes it if nvcc would misread the name. A symlink would
    /// not help, because nvcc resolves it.
    pub fn readable_name(&self, job: &mut Job, path: &Path, extension: &str) -> Result<PathBuf> {
        let awkward = self.nvcc.awkward_files.iter().find(|(own, _)| own == path);
        let Some((_, included_as)) = awkward else {
            return Ok(path.to_owned());
        };
        let name = included_as.as_os_str().as_bytes();
        let (open, close) = if name.contains(&b'"') {
            ("<", ">")
        } else {
            ("\"", "\"")
        };
        if name.contains_str(close) || name.contains(&b'\n') || name.contains(&b'\r') {
            return Err(Error::Message(format!(
                "nvcc cannot be given {}: its path holds a line break, or both `\"` and `>`\n  \
                 help: rename it",
                shown(included_as)
            )));
        }
        let includer = self.scratch.path(path, "includer", extension);
        let text = [b"#include ", open.as_bytes(), name, close.as_bytes(), b"\n"].concat();
        job.before.push(Step::write(includer.clone(), text));
        job.command
            .because("a temporary file includes one whose name nvcc's shell would misread");
        Ok(includer)
    }

    /// Adds `-o`, by way of a temporary file if nvcc would misread the name.
    pub fn add_output(&self, job: &mut Job, output: &Path) {
        if is_safe_for_nvcc(output) {
            job.command.arg("-o").arg(output);
        } else {
            let temporary = self.scratch.path(output, "output", "o");
            job.command.arg("-o").arg(&temporary);
            job.command.because(
                "the output gets its name afterwards, since nvcc's shell would misread it",
            );
            job.after.push(Step::copy(temporary, output));
        }
    }

    pub fn add_objects(&self, job: &mut Job, objects: &[ObjectFile]) {
        for ObjectFile { path, needs_copy } in objects {
            if let Some(extension) = needs_copy {
                let copy = self.scratch.path(path, "copy", extension);
                job.command.arg(&copy);
                job.before.push(Step::copy(path, copy));
            } else {
                job.command.arg(path);
            }
        }
    }

    /// Plans a `-lib` line.
    pub fn archive(&self, objects: &[ObjectFile], output: &Path) -> Result<Job> {
        let mut job = self.job(Purpose::Compile)?;
        job.command.args([NO_DEPRECATION_WARNING, "-lib"]);
        self.add_objects(&mut job, objects);
        self.add_output(&mut job, output);
        Ok(job)
    }

    /// Plans a line that is left to nvcc as a whole, with its options repaired.
    pub fn whole_line(&self) -> Result<Job> {
        let line = self.line;
        let mut job = self.job(Purpose::WholeLine)?;
        let targets = self.targets();
        job.add_notes(targets.notes);
        let command = &mut job.command;
        // The commands that `-dryrun` prints and the program of `--run` must not use a folder that
        // is about to be removed.
        if line.has_nvcc(Effect::WholeLine) || line.has_nvcc(Effect::Run) {
            command.environment.retain(|(name, _)| *name != "TMPDIR");
        }
        command.because("cudald does not take this line apart; nvcc does all of it");
        command
            .args(targets.options)
            .args(Dependencies::of(line).options());
        for arg in line.args.iter().filter(|arg| arg.is_for_nvcc()) {
            match arg.role {
                Role::Output => command.arg("-o").arg(&arg.value),
                Role::Language => command.arg("-x").arg(&arg.value),
                Role::Input(_) | Role::Mode(_) | Role::Nvcc(Effect::Relocatable) => {
                    command.args(&arg.words)
                }
                _ => continue,
            };
        }
        if line.has_nvcc(Effect::Run) {
            for folder in &self.nvcc.library_folders {
                let run_path = for_linker(&[OsStr::new("-rpath"), folder.as_os_str()]);
                command.args(run_path.iter().flat_map(for_host));
            }
        }
        Ok(job)
    }
}
