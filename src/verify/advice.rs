//! Rewrites the help of findings for someone who runs a file and did not build it. Such a person can
//! install packages, run `cudald fix` and set variables, but has no link line to change.

mod downloads;
mod pip;

use std::cell::{LazyCell, OnceCell};
use std::path::{Path, PathBuf};

use super::fix::{Entries, Obstacle, Planner};
use super::versions;
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Kind, Subject};
use crate::loader::{Edge, Graph, Node, Via};
use crate::paths::{entries, folder_of, resolved, same_file};
use crate::python::{Environment, Packages, Torch, site_of};
use crate::text::{file_name, list, os, pasteable, shown};
use crate::toolkit::libraries::Libraries;
use crate::toolkit::names;
use pip::Pip;

/// The kinds whose cause lies in the file's source or its link, and that a run path cannot mend.
#[rustfmt::skip]
const BUILT_WRONGLY: [Kind; 17] = [Kind::MissingExternC, Kind::CallerMissingExternC,
    Kind::SignatureMismatch, Kind::FortranName, Kind::CxxAbiMismatch, Kind::MixedThrust,
    Kind::HiddenDefinition, Kind::NotExported, Kind::MissingDeviceLink,
    Kind::DeviceLinkWithoutModules, Kind::ForgottenInput, Kind::UndefinedSymbol,
    Kind::UndefinedCudaSymbol, Kind::SuspiciousCudaName, Kind::DriverNotLinked,
    Kind::RemovedCudaApi, Kind::NoCodeForGpu];

pub struct Adviser<'a, 'f> {
    planner: &'a Planner<'a, 'f>,
    graph: &'a Graph<'f>,
    /// The reader may have built the file, so advice about its link is kept as a second choice.
    may_be_builder: bool,
    packages: OnceCell<Option<Packages>>,
    plan: OnceCell<Result<Entries, Obstacle>>,
}

impl<'a, 'f> Adviser<'a, 'f> {
    pub fn new(planner: &'a Planner<'a, 'f>, graph: &'a Graph<'f>, may_be_builder: bool) -> Self {
        let is_installed = site_of(&graph.root_node().origin).is_some();
        Adviser {
            planner,
            graph,
            may_be_builder: may_be_builder && !is_installed,
            packages: OnceCell::new(),
            plan: OnceCell::new(),
        }
    }

    fn file(&self) -> &Path {
        &self.graph.root_node().path
    }

    /// Returns the Python environment that holds the file, or that torch was loaded from.
    fn pip(&self) -> Option<Pip<'_>> {
        let read = || {
            let mut paths = self.graph.nodes.iter().map(|node| &*node.path);
            let of_torch = paths.find(|path| Torch::is_library(file_name(path)));
            let is_installed = |path: &&Path| site_of(&resolved(folder_of(path))).is_some();
            let file = [self.file()]
                .into_iter()
                .chain(of_torch)
                .find(is_installed)?;
            Environment::of_file(file, self.planner.opener.python).map(Packages::of)
        };
        let packages = self.packages.get_or_init(read).as_ref()?;
        Some(Pip::new(packages, self.file()))
    }

    pub fn advise(&self, findings: &mut [Finding]) {
        let fix = LazyCell::new(|| self.fix_command());
        let for_missing = LazyCell::new(|| self.for_missing_libraries(fix.as_deref()));
        let left_out = LazyCell::new(|| self.for_left_out_library());
        for finding in findings {
            let help = match (finding.kind, &finding.subject) {
                (_, Some(Subject::MissingLibrary(_))) => for_missing.clone(),
                (_, Some(Subject::StaleCopy { loaded, good })) => {
                    self.for_stale_copy(finding, loaded, good.as_deref(), &fix)
                }
                (Kind::TorchMismatch, _) => self.pip().and_then(|pip| pip.for_another_torch()),
                (Kind::NeedsLdLibraryPath, _) => fix.clone(),
                (Kind::DriverStub, _) if self.has_stub_on_run_path() => fix.clone(),
                (
                    Kind::UndefinedCudaSymbol
                    | Kind::UndefinedSymbol
                    | Kind::SuspiciousCudaName
                    | Kind::DriverNotLinked
                    | Kind::ForgottenInput,
                    _,
                ) => fix.clone().or_else(|| left_out.clone()),
                _ => None,
            };
            finding.help = match help {
                Some(help) if self.may_be_builder && finding.kind != Kind::TorchMismatch => {
                    format!("{help}; if you build the file yourself, {}", finding.help)
                }
                Some(help) => help,
                None if !self.may_be_builder && BUILT_WRONGLY.contains(&finding.kind) => {
                    self.for_wrong_build(finding)
                }
                None => continue,
            };
        }
    }

    fn needs_torch(&self) -> bool {
        let mut own = self.graph.edges_from(self.graph.root);
        own.any(|edge| Torch::is_library(edge.name))
    }

    fn has_stub_on_run_path(&self) -> bool {
        let mut nodes = self.graph.nodes.iter();
        let driver = nodes.find(|node| names::is_driver_library(file_name(&node.path)));
        driver.is_some_and(|it| it.found.is_some_and(|(_, via)| via.is_run_path()))
    }

    /// Returns what `cudald fix` would make of the file, if the file can be read.
    fn plan(&self) -> Option<&Result<Entries, Obstacle>> {
        let file = self.graph.root_node().file.as_ref()?;
        Some(
            self.plan
                .get_or_init(|| self.planner.plan(self.file(), file)),
        )
    }

    /// Returns the advice to run `cudald fix`, if that would change the file and make it load.
    fn fix_command(&self) -> Option<String> {
        let file = self.graph.root_node().file.as_ref()?;
        let entries = self.plan()?.as_ref().ok()?;
        let is_useful = *entries != Entries::of(&file.needs);
        (is_useful && !self.planner.is_protected(self.file()))
            .then(|| format!("run `cudald fix {}`", pasteable(self.file())))
    }

    /// Returns the advice for a file that uses one of NVIDIA's libraries without linking it, if this
    /// machine lacks that library.
    fn for_left_out_library(&self) -> Option<String> {
        let Err(Obstacle::Symbol(symbol)) = self.plan()? else {
            return None;
        };
        let (part, major) = (
            Part::with_symbol(symbol)?,
            versions::cuda_major(self.graph)?,
        );
        let is_its = |name: &[u8]| Part::with_file(name) == Some(part);
        let folders = self.planner.libraries.folders_for(self.file());
        let mut present = folders.iter().flat_map(|folder| entries(folder));
        if self.planner.is_protected(self.file())
            || self.graph.edges.iter().any(|edge| is_its(edge.name))
            || present.any(|it| is_its(file_name(&it)) && Libraries::serves(file_name(&it), major))
        {
            return None;
        }
        let library = format!("lib{}.so", part.libraries.first()?);
        let by_pip = || {
            self.pip()?
                .install_wheels(&[library.as_bytes()], Some(major))
        };
        Some(format!(
            "the file uses `{}`, but does not link {}; {}, and then `cudald fix {}`",
            shown(os(symbol)),
            part.title,
            by_pip().or_else(|| downloads::for_part(part, major))?,
            pasteable(self.file())
        ))
    }

    fn for_missing_libraries(&self, fix: Option<&str>) -> Option<String> {
        let names = self.graph.missing().map(|edge| edge.name);
        let names = Vec::from_iter(names.filter(|name| !names::is_driver_soname(name)));
        if let Some(help) = self
            .pip()
            .and_then(|pip| pip.repair(&names, self.needs_torch()))
        {
            return Some(help);
        }
        if let Some(fix) = fix {
            return Some(format!("this machine has what is missing; {fix}"));
        }
        let (present, absent) = self.locate(&names);
        let file = pasteable(self.file());
        let is_fixable = !self.planner.is_protected(self.file());
        if absent.is_empty() {
            return Some(match self.for_left_out_library() {
                Some(help) => {
                    format!("this machine has that library, but there is a second fault: {help}")
                }
                None => with_library_path(&present),
            });
        }
        Some(match self.download(&absent) {
            Some(download) if is_fixable => format!("{download}, and then `cudald fix {file}`"),
            Some(download) => format!("{download}, and then this command again for the next step"),
            None if is_fixable => format!(
                "install the package that has {}; if a folder on this machine has it, run `cudald \
                 fix --from FOLDER {file}`",
                list(absent.iter().map(|name| shown(os(name))))
            ),
            None => "install the package that has it, or add its folder to LD_LIBRARY_PATH".into(),
        })
    }

    /// Returns the help for CUDA libraries that a program has opened by name and not found. No
    /// DT_NEEDED entry names them, so `cudald fix` would not know what to add.
    pub fn for_opened_libraries(&self, names: &[&[u8]]) -> String {
        if let Some(help) = self.pip().and_then(|pip| pip.repair(names, false)) {
            return help;
        }
        match self.locate(names) {
            (present, absent) if absent.is_empty() => with_library_path(&present),
            (_, absent) => match self.download(&absent) {
                Some(download) => {
                    format!(
                        "{download}; if the command still fails, `cudald why` has the next step"
                    )
                }
                None => "install it, and add its folder to LD_LIBRARY_PATH".into(),
            },
        }
    }

    /// Whether the file's package has an extra that brings this version of NVIDIA's library.
    pub fn is_offered_by_package(&self, library: &[u8]) -> bool {
        self.pip().is_some_and(|pip| pip.offers(library))
    }

    /// Returns a remark for each of NVIDIA's libraries that is loaded in place of the copy that the
    /// Python environment's packages require.
    pub fn on_wrong_copies(&self) -> Vec<String> {
        let nodes = self.graph.nodes.iter();
        let nvidias = nodes.filter(|node| names::is_toolkit_library(file_name(&node.path)));
        let pip = LazyCell::new(|| self.pip());
        let remark = |node: &Node| {
            let (pip, title) = (pip.as_ref()?, Part::with_file(file_name(&node.path))?.title);
            let folder = shown(resolved(folder_of(&node.path)));
            let help = match pip.own_copy(file_name(&node.path))? {
                own if same_file(&own, &node.path) => pip.replace_stale(&own, true)?,
                _ if node.found?.1 == Via::LdLibraryPath => format!(
                    "that is not the environment's own copy; take {folder} out of LD_LIBRARY_PATH"
                ),
                _ => return None,
            };
            Some(format!(
                "the cause may be the {title} that the command has loaded from {folder}\n  help: {help}"
            ))
        };
        nvidias.filter_map(remark).collect()
    }

    /// Returns the folders on this machine that have some of `names`, and the other names.
    fn locate<'n>(&self, names: &[&'n [u8]]) -> (Vec<PathBuf>, Vec<&'n [u8]>) {
        let (mut folders, mut absent) = (Vec::new(), Vec::new());
        let major = self.major(names);
        for &name in names {
            let copies = self.planner.copies_for(self.graph, name, major);
            match copies.first().map(|copy| folder_of(&copy.path).to_owned()) {
                Some(folder) if folders.contains(&folder) => {}
                Some(folder) => folders.push(folder),
                None => absent.push(name),
            }
        }
        (folders, absent)
    }

    /// Returns the major version of CUDA for which the libraries `names` are wanted.
    fn major(&self, names: &[&[u8]]) -> Option<u32> {
        versions::major_of_libraries(names).or_else(|| versions::cuda_major(self.graph))
    }

    fn download(&self, names: &[&[u8]]) -> Option<String> {
        let major = self.major(names);
        let by_pip = |names: &[&[u8]]| self.pip()?.install_wheels(names, major);
        let (in_wheels, others): (Vec<_>, Vec<_>) =
            names.iter().partition(|&&it| by_pip(&[it]).is_some());
        match (in_wheels.is_empty(), others.is_empty()) {
            (true, _) => downloads::advice(names, major),
            (false, true) => by_pip(names),
            (false, false) => Some(format!(
                "{}, {}",
                downloads::advice(&others, major)?,
                by_pip(&in_wheels)?
            )),
        }
    }

    fn for_stale_copy(
        &self,
        finding: &Finding,
        loaded: &Path,
        good: Option<&Path>,
        fix: &LazyCell<Option<String>, impl FnOnce() -> Option<String>>,
    ) -> Option<String> {
        let index = self.graph.nodes.iter().position(|it| it.path == loaded)?;
        let (_, via) = self.graph.nodes[index].found?;
        let is_from_library_path = via == Via::LdLibraryPath;
        let pip = self.pip();
        let by_pip = || pip.as_ref()?.replace_stale(loaded, good.is_some());
        let Some(good) = good else {
            let take_out = format!("take {} out of LD_LIBRARY_PATH", shown(folder_of(loaded)));
            return match (by_pip(), is_from_library_path) {
                (Some(help), true) => Some(format!("{take_out}, and {help}")),
                (Some(help), false) => Some(help),
                (None, _) => downloads::for_outdated(loaded, finding.kind),
            };
        };
        let in_reach = |edge: &Edge| {
            let mut found = self
                .planner
                .loader
                .search(self.graph, edge.from, edge.name)
                .flatten();
            edge.to == Some(index) && found.any(|it| it.path == good)
        };
        if is_from_library_path && self.graph.edges.iter().any(in_reach) {
            return None;
        }
        let preload = || {
            format!(
                "start the command with LD_PRELOAD={}",
                pasteable(resolved(good))
            )
        };
        let can_be_fixed = index > self.graph.root && !is_from_library_path;
        let by_fix = || can_be_fixed.then(|| (*fix).clone())?;
        if self.may_be_builder {
            return by_pip().or_else(by_fix);
        }
        by_pip().or_else(by_fix).or_else(|| Some(preload()))
    }

    fn for_wrong_build(&self, finding: &Finding) -> String {
        let pip = self.pip();
        if finding.kind == Kind::NoCodeForGpu
            && let Some(Subject::Gpu(gpu)) = finding.subject
            && let Some(help) = pip.as_ref().and_then(|pip| pip.for_gpu(gpu))
        {
            return help;
        }
        // torch has changed its C++ ABI and its functions' parameters between releases.
        let is_about_torch = matches!(finding.kind, Kind::CxxAbiMismatch | Kind::SignatureMismatch);
        if is_about_torch
            && self.needs_torch()
            && let Some(help) = pip.as_ref().and_then(Pip::for_another_torch)
        {
            return help;
        }
        let what = pip.as_ref().and_then(Pip::owner);
        let what = what.map_or_else(|| shown(self.file()), |package| package.title());
        format!(
            "get another build of {what}, or pass this on to whoever builds it: {}",
            finding.help
        )
    }
}

fn with_library_path(folders: &[PathBuf]) -> String {
    let folders = Vec::from_iter(folders.iter().map(pasteable)).join(":");
    format!(
        "this machine has what is missing; run `export \
         LD_LIBRARY_PATH={folders}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}`"
    )
}
