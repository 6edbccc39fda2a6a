//! Plans device links: the one that cudald adds before a link, and the user's own `-dlink` line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::architectures::{device_link_option, for_device_link};
use super::job::{Job, Special, Step};
use super::nvcc::{Nvcc, ObjectFile, Planner};
use super::nvcc_options::{Purpose, for_host, is_safe_for_nvcc};
use super::targets::NO_DEPRECATION_WARNING;
use crate::args::architectures::Code;
use crate::args::nvcc::Effect;
use crate::args::{Invocation, Role, response};
use crate::binary::fatbin::{Fatbin, Kind};
use crate::binary::{Machine, write};
use crate::error::{Error, Result};
use crate::gpu_arch::Arch;
use crate::inspect::{Location, Selected};
use crate::text::{joined, list, shown};

/// nvcc passes its inputs on in one shell command, whose length is limited.
const MOST_INPUTS_ON_THE_LINE: usize = 200;
const MOST_NAMED: usize = 5;

/// The facts about the device link that must precede a link.
pub struct DeviceLink {
    pub nvcc: Nvcc,
    pub modules: Vec<Selected>,
    /// Relocatable objects that a dry run has not built.
    pub unbuilt: Vec<PathBuf>,
    pub uses_lto: bool,
    pub machine: Machine,
    /// The link has code outside the modules, which may launch their kernels.
    pub has_other_code: bool,
    pub may_need_cudadevrt: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Registration {
    /// A shared library registers its own kernels, even if another holds the same modules.
    Private,
    Exported,
}

pub fn has_lto<'a>(fatbins: impl IntoIterator<Item = &'a Fatbin<'a>>) -> bool {
    fatbins
        .into_iter()
        .any(|fatbin| fatbin.of_kind(Kind::Lto).next().is_some())
}

/// Whether the user's `-dlink` line is, or has to be, one with link-time optimization.
pub fn users_line_needs_lto(line: &Invocation, fatbins: &[&Fatbin]) -> bool {
    let has_only_lto = |fatbin: &&Fatbin| {
        !fatbin.images.is_empty() && fatbin.images.iter().all(|image| image.kind == Kind::Lto)
    };
    line.has_nvcc(Effect::LinkTimeOptimization) || fatbins.iter().any(has_only_lto)
}

/// Gives the job the architectures that suit the modules.
fn add_architectures(planner: &Planner, job: &mut Job, fatbins: &[&Fatbin]) {
    let targets = planner.targets();
    job.add_notes(targets.notes);
    let asked = targets.known.iter().map(|target| target.code);
    let asked: Vec<Arch> = asked
        .filter(|code| !matches!(code, Code::Ptx(_)))
        .map(Code::arch)
        .collect();
    let chosen = for_device_link(fatbins, &asked, planner.nvcc.oldest_architecture);
    if chosen.is_empty() {
        job.command.args(targets.options);
        return;
    }
    let names = list(chosen.iter().map(|arch| arch.sm()));
    let is_refused = |arch: &&Arch| chosen.iter().all(|one| one.number != arch.number);
    let refused = list(asked.iter().filter(is_refused).map(|arch| arch.sm()));
    if !refused.is_empty() {
        job.add_note(format!(
            "the objects have no code for {refused}, so the device link is for {names}"
        ));
    }
    job.command
        .args(chosen.into_iter().map(device_link_option))
        .arg(NO_DEPRECATION_WARNING);
    job.command
        .because(format!("the objects have code for {names}"));
}

/// Plans the user's own `-dlink` line.
pub fn users_line(
    planner: &Planner,
    objects: &[ObjectFile],
    fatbins: &[&Fatbin],
    output: &Path,
) -> Result<Job> {
    let line = planner.line;
    let mut job = planner.job(Purpose::DeviceLink)?;
    add_architectures(planner, &mut job, fatbins);
    if users_line_needs_lto(line, fatbins) && !line.has_nvcc(Effect::LinkTimeOptimization) {
        job.command
            .arg("-dlto")
            .because("-dlto is added: some objects hold code for nothing else");
    }
    if planner.policy.settings.pic.is_on() {
        job.command
            .args(for_host("-fPIC"))
            .because("-fPIC is added, so that the object can also go into a shared library");
    }
    job.command.arg("-dlink");
    planner.add_objects(&mut job, objects);
    planner.add_output(&mut job, output);
    Ok(job)
}

impl DeviceLink {
    /// Returns the job and the path of the object that it makes.
    pub fn plan(&self, planner: &Planner, registration: Registration) -> Result<(Job, PathBuf)> {
        let mut job = self.start(planner);
        let fatbins: Vec<_> = self.modules.iter().map(|one| &one.module.fatbin).collect();
        add_architectures(planner, &mut job, &fatbins);
        let mut files = self.files(planner, &mut job)?;
        if files.len() > MOST_INPUTS_ON_THE_LINE {
            let listing = planner.scratch.path("modules", (), "txt");
            job.command.arg("-Xnvlink").arg(joined("-optf=", &listing));
            job.before
                .push(Step::write(listing, response::join(&files.split_off(1))));
        }
        // The object's name depends on its inputs, so that a changed device link also changes the
        // link's command.
        let object = planner.scratch.path("device-link", &files, "o");
        job.command.args(files).arg("-o").arg(&object);
        if registration == Registration::Exported {
            return Ok((job, object));
        }
        let private = planner
            .scratch
            .path("device-link", (&object, "private"), "o");
        job.after.push(Step::special(
            Special::HideRegistration,
            &[&object, &private],
        ));
        job.command.because(
            "a copy of the result hides its symbols, so that the library registers its own kernels",
        );
        Ok((job, private))
    }

    /// Starts an nvcc command with those options of the link line that affect a device link.
    fn start(&self, planner: &Planner) -> Job {
        let mut job = planner.bare_job();
        let labels = self.modules.iter().map(|one| one.label.clone());
        let labels: Vec<_> = labels.chain(self.unbuilt.iter().map(shown)).collect();
        let mut names = list(labels.iter().take(MOST_NAMED));
        if labels.len() > MOST_NAMED {
            names += &format!(" and {} more", labels.len() - MOST_NAMED);
        }
        job.command.because(format!(
            "no device link covers the relocatable device code of {names}"
        ));
        for arg in planner.line.options() {
            if let Role::Nvcc(
                Effect::Passed | Effect::Cudadevrt | Effect::Verbose | Effect::Threads,
            ) = arg.role
            {
                job.command.args(&arg.words);
            } else if arg.picks_target() {
                job.command.args(arg.words.iter().flat_map(for_host));
            }
        }
        if !self.may_need_cudadevrt && !planner.line.has_nvcc(Effect::Cudadevrt) {
            job.command
                .arg("-cudadevrt=none")
                .because("nothing calls the device runtime, which nvlink would take time to read");
        }
        job.command.args(planner.library_options());
        if self.uses_lto {
            job.command.arg("-dlto");
        }
        job.command.args(for_host("-fPIC")).arg("-dlink");
        job
    }

    fn files(&self, planner: &Planner, job: &mut Job) -> Result<Vec<OsString>> {
        let mut files = Vec::new();
        for module in &self.modules {
            files.push(self.file_for(module, planner, job)?.into());
        }
        files.extend(self.unbuilt.iter().map(OsString::from));
        // nvlink sees only nvcc's objects, and would take them for the whole program.
        if self.has_other_code {
            let empty = planner.scratch.path("other-code", (), "o");
            let bytes = write::empty_object(self.machine)
                .ok_or_else(|| Error::message("cannot make an empty object"))?;
            job.before.push(Step::write(empty.clone(), bytes));
            job.command.because(
                "an empty object stands for the other code, or nvlink would drop \
                kernels that only it launches",
            );
            files.push(empty.into());
        }
        Ok(files)
    }

    /// Returns a file that gives nvlink exactly this module.
    fn file_for(&self, selected: &Selected, planner: &Planner, job: &mut Job) -> Result<PathBuf> {
        let to = planner
            .scratch
            .path(&selected.file_name, selected.module.id, "o");
        let step = match selected.location.clone() {
            Location::File(path)
                if is_safe_for_nvcc(&path) && path.extension() == Some("o".as_ref()) =>
            {
                return Ok(path);
            }
            Location::File(path) => Step::copy(path, &to),
            Location::Member {
                archive,
                start,
                length,
            } => {
                job.command.because(
                    "the modules that are used are copied out of their libraries, \
                    since nvlink would take every member",
                );
                Step::Excerpt {
                    from: archive,
                    start,
                    length,
                    to: to.clone(),
                }
            }
            Location::AmongOthers => {
                job.command.because(
                    "a module that shares its file gets an object of its own, or \
                    nvlink would not see it",
                );
                let bytes = write::module_object(&selected.module, self.machine);
                Step::write(
                    to.clone(),
                    bytes.ok_or_else(|| Error::message("cannot repack a device module"))?,
                )
            }
        };
        job.before.push(step);
        Ok(to)
    }
}
