//! Plans one attempt at a link: the device link if it needs one, and then the host compiler's line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::dependencies::for_make;
use super::device_link::{DeviceLink, Registration};
use super::edit::{Edits, by_folder_and_name, for_linker, link_input};
use super::host_compile::{self, Host};
use super::job::{Job, Special, Step};
use super::{Policy, additions, library_order, nvcc, rpath, wheel};
use crate::args::linker::LinkLine;
use crate::args::{Arg, Invocation, Role};
use crate::config::Cudart;
use crate::error::Result;
use crate::exec::Scratch;
use crate::inspect::missing_libraries::Addition;
use crate::inspect::packaging::Packaging;
use crate::inspect::rpath::{Needed, RpathFacts};
use crate::inspect::tentative::Tentative;
use crate::inspect::{Location, Selected};
use crate::plan::retired_libraries::Retired;
use crate::text::{file_name, os, shown};

/// Records how a link differs from its first attempt. Repairs change it, on the evidence of an attempt.
#[derive(Clone, Default, PartialEq)]
pub struct Changes {
    /// An earlier attempt's output has shown that this is a CUDA link.
    pub is_cuda: bool,
    /// Symbols that an output left undefined, and that the survey had not foreseen.
    pub undefined: Vec<&'static [u8]>,
    /// Modules in an output that no device link covered.
    pub modules: Vec<Selected>,
    /// Libraries that an output unexpectedly needs, and that the loader misses or takes from the
    /// wrong file.
    pub libraries: Vec<Needed>,
    /// Folders in which the linker is to look for the libraries that other libraries need.
    pub rpath_links: Vec<PathBuf>,
    pub repeats_late_libraries: bool,
    /// The driver's libraries that may be added, as names for `-l`.
    pub drivers: Vec<&'static str>,
    /// The line allows undefined symbols, as with `-z undefs`, and has failed nonetheless.
    pub resolves_undefined: bool,
    /// The device link leaves out the archive members that nothing uses, which nvcc would not.
    pub takes_only_used_members: bool,
    /// The device link gets cudadevrt, although its modules do not seem to need it.
    pub offers_cudadevrt: bool,
    pub omits_cxx_runtime: bool,
    pub merges_c_variables: bool,
}

/// A device-link object of the user's that goes into a shared library.
pub struct UsersDeviceLink {
    pub label: String,
    pub location: Location,
    /// The object's index among the line's requests.
    pub request: usize,
}

/// A shared library that is linked by a relative path and has no SONAME.
pub struct Nameless {
    pub request: usize,
    pub path: PathBuf,
    /// The library's absolute path, if it cannot be named by `-L` and `-l:`.
    pub only_as: Option<PathBuf>,
}

/// Holds what has been found out about a link's inputs.
#[derive(Default)]
pub struct Facts {
    pub device_link: Option<DeviceLink>,
    pub users_device_links: Vec<UsersDeviceLink>,
    /// The `-l` requests that the linker could not satisfy, each with the file that takes its
    /// place.
    pub substituted: Vec<(usize, PathBuf)>,
    /// The `-l` requests that nothing satisfies, and that the link can do without.
    pub retired: Vec<(usize, &'static Retired)>,
    /// A source with an OpenMP parallel region that the compiler ignored.
    pub lacks_openmp_flag: Option<PathBuf>,
    pub tentative: Vec<Tentative>,
    pub nameless: Vec<Nameless>,
    pub late: library_order::Late,
    pub additions: Vec<Addition>,
    /// `None` if the link gets no run paths.
    pub rpath: Option<RpathFacts>,
    /// `None` unless the output goes into a Python wheel.
    pub packaging: Option<Packaging>,
    pub has_shared_runtime: bool,
    /// The temporary objects, each with its source.
    pub objects: Vec<(PathBuf, PathBuf)>,
    /// The path of cudald's executable.
    pub cudald: PathBuf,
}

pub struct Plan {
    pub device_link: Option<Job>,
    pub link: Job,
    /// The folders that cudald has put on the run path.
    pub run_path: Vec<PathBuf>,
}

pub struct Planner<'a> {
    pub line: &'a Invocation,
    pub policy: &'a Policy,
    pub host: &'a Host,
    /// The link's arguments, with objects in place of the sources that have been compiled.
    pub args: &'a [Arg],
    pub link: &'a LinkLine,
    pub output: &'a Path,
    pub scratch: &'a Scratch,
}

impl Planner<'_> {
    pub fn plan(&self, facts: &Facts, changes: &Changes) -> Result<Plan> {
        let mut job = Job::from(self.host.command.clone());
        let mut edits = Edits::default();
        let device_link = match &facts.device_link {
            Some(device_link) => Some(self.add_device_link(device_link, &mut edits)?),
            None => None,
        };
        for users in &facts.users_device_links {
            self.make_private(users, &mut job, &mut edits);
        }
        self.merge_variables(&facts.tentative, &mut job, &mut edits);
        for (request, retired) in &facts.retired {
            let instead = retired.instead.iter().map(OsString::from).collect();
            let note = format!("lib{} is left out: {}", retired.name(), retired.reason);
            edits.replace(&self.link.requests[*request].place, instead);
            edits.reasons.push(note.clone());
            job.add_note(note);
        }
        job.add_notes(facts.lacks_openmp_flag.iter().map(|source| {
            format!(
                "{} was compiled without -fopenmp, so its parallel regions run on one thread",
                shown(source)
            )
        }));
        job.add_notes(facts.substituted.iter().filter_map(|(request, path)| {
            let name = shown(self.link.requests[*request].name.library()?);
            let is_shared = path.extension() != Some("a".as_ref());
            (name.ends_with("_static") && is_shared).then(|| {
                format!("this toolkit has no lib{name}.a; linking the shared library in its place")
            })
        }));
        let respelled = self.respell(facts, &mut edits);
        if changes.repeats_late_libraries
            && let Some(repetition) =
                library_order::repetition(self.args, self.link, &facts.late, &respelled)
        {
            edits.appended.extend(repetition.words);
            edits.reasons.push(repetition.note.clone());
            job.add_note(repetition.note);
        }
        edits
            .appended
            .extend(additions::words(self.args, self.link, &facts.additions));
        edits.reasons.extend(
            facts
                .additions
                .iter()
                .map(|addition| addition.reason.clone()),
        );
        for folder in &changes.rpath_links {
            let words = for_linker(&["-rpath-link".as_ref(), folder.as_os_str()]);
            edits.appended.extend(words);
            edits.reasons.push(format!(
                "-rpath-link {} is added: the linker did not follow a library's run path there",
                shown(folder)
            ));
        }
        let run_path = match &facts.rpath {
            Some(rpath_facts) => rpath::add(rpath_facts, self.args, self.link, &mut edits)?,
            None => Vec::new(),
        };
        if let Some(packaging) = &facts.packaging {
            wheel::finish(packaging, &run_path, &mut job);
        }
        if facts.has_shared_runtime && self.policy.settings.cudart == Cudart::Static {
            job.add_note(
                "the setting cudart = \"static\" has no effect here: it is for lines that name no \
                 runtime, and this one links the shared one",
            );
        }

        job.command.args(edits.apply(self.args));
        edits.reasons.dedup();
        job.command.reasons.extend(edits.reasons);
        if self.line.value(Role::Output).is_none() && self.output != Path::new("a.out") {
            job.command.arg("-o").arg(self.output);
        }
        if facts.objects.is_empty() {
            host_compile::add_sources_needs(&mut job.command, self.line, self.host);
        }
        self.forget_temporary_files(facts, &mut job);
        Ok(Plan {
            device_link,
            link: job,
            run_path,
        })
    }

    fn first_input(&self) -> usize {
        let is_input =
            |arg: &Arg| matches!(arg.role, Role::Input(_) | Role::Library | Role::Linker);
        self.args.iter().position(is_input).unwrap_or(0)
    }

    fn add_device_link(&self, device_link: &DeviceLink, edits: &mut Edits) -> Result<Job> {
        let planner = nvcc::Planner {
            line: self.line,
            policy: self.policy,
            nvcc: &device_link.nvcc,
            scratch: self.scratch,
        };
        let registration = match self.link.is_shared && self.policy.settings.private_kernels.is_on()
        {
            true => Registration::Private,
            false => Registration::Exported,
        };
        let (job, object) = device_link.plan(&planner, registration)?;
        // The object goes first, so that the archives after it supply the members that only the
        // device link refers to.
        edits.insert(self.first_input(), link_input(self.args, &object));
        edits
            .reasons
            .push("the device-link object goes before the archives".into());
        Ok(job)
    }

    /// Links a copy in place of an object. `step` makes it from the original.
    fn use_copy(
        &self,
        (label, location, request): (&str, &Location, usize),
        step: impl Fn(&Path, &Path) -> Step,
        job: &mut Job,
        edits: &mut Edits,
    ) {
        let copy = self.scratch.path("copy", (label, request), "o");
        let words = link_input(self.args, &copy);
        let original = match location.clone() {
            Location::File(path) => path,
            Location::Member {
                archive,
                start,
                length,
            } => {
                job.before.push(Step::Excerpt {
                    from: archive,
                    start,
                    length,
                    to: copy.clone(),
                });
                copy.clone()
            }
            Location::AmongOthers => return,
        };
        job.before.push(step(&original, &copy));
        let request = &self.link.requests[request];
        if request.name.is_path(&original) {
            edits.replace(&request.place, words);
        } else {
            // The copy stands before the archive, so the linker never pulls in the original member.
            edits.insert(self.first_input(), words);
        }
    }

    fn merge_variables(&self, files: &[Tentative], job: &mut Job, edits: &mut Edits) {
        for file in files {
            let copy = self.scratch.path("common", &file.path, "o");
            let names = file.names.iter().map(|name| os(name).into());
            let args = [(&file.path).into(), (&copy).into()]
                .into_iter()
                .chain(names);
            job.before
                .push(Step::Special(Special::MakeCommon, args.collect()));
            for &request in &file.requests {
                let place = &self.link.requests[request].place;
                edits.replace(place, link_input(self.args, &copy));
            }
        }
        if let Some(name) = files.first().and_then(|file| file.names.first()) {
            let note = format!(
                "C variables that several sources define, such as `{}`, are merged as before gcc 10",
                shown(os(name))
            );
            edits.reasons.push(note.clone());
            job.add_note(note);
        }
    }

    fn make_private(&self, users: &UsersDeviceLink, job: &mut Job, edits: &mut Edits) {
        let step = |original: &Path, copy: &Path| {
            Step::special(Special::HideRegistration, &[&original, &copy])
        };
        self.use_copy(
            (&users.label, &users.location, users.request),
            step,
            job,
            edits,
        );
        edits.reasons.push(format!(
            "a copy of {} hides its symbols, so that the library registers its own kernels",
            users.label
        ));
    }

    /// Changes how some libraries are written. Returns the new words, each with the index of its
    /// request.
    fn respell(&self, facts: &Facts, edits: &mut Edits) -> Vec<(usize, Vec<OsString>)> {
        let mut respelled = Vec::new();
        for (request, path) in &facts.substituted {
            let name = shown(os(file_name(path)));
            edits.reasons.push(format!(
                "{name} is named by its path, since the line's folders lack the toolkit's"
            ));
            respelled.push((*request, link_input(self.args, path)));
        }
        for Nameless {
            request,
            path,
            only_as,
        } in &facts.nameless
        {
            edits.reasons.push(format!(
                "{} has no SONAME, so its path would tie the output to this folder",
                shown(path)
            ));
            respelled.push((
                *request,
                match only_as {
                    Some(absolute) => link_input(self.args, absolute),
                    None => by_folder_and_name(path),
                },
            ));
        }
        for (request, words) in &respelled {
            edits.replace(&self.link.requests[*request].place, words.clone());
        }
        respelled
    }

    /// Removes temporary files from the linker's dependency file, since a build tool would relink
    /// forever if it named files that are gone. Each is replaced by the source that it was made
    /// from, or else by cudald.
    fn forget_temporary_files(&self, facts: &Facts, job: &mut Job) {
        let Some(listing) = &self.link.dependency_file else {
            return;
        };
        for word in job
            .command
            .words
            .iter()
            .filter(|word| self.scratch.is_named_in(word))
        {
            let temporary = self.scratch.folder().join(os(file_name(Path::new(word))));
            let source = facts
                .objects
                .iter()
                .find(|(object, source)| *object == temporary && source != Path::new("-"));
            let origin = for_make(
                source
                    .map_or(&facts.cudald, |(_, source)| source)
                    .as_os_str(),
            );
            job.after.push(Step::special(
                Special::Replace,
                &[listing, &temporary, &origin],
            ));
        }
    }
}
