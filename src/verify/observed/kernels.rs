//! Judges the driver that a process has used, and whether the kernels that it loaded can run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};

use super::replay::Replay;
use crate::binary::MappedFiles;
use crate::diagnostic::{Finding, Kind, Severity};
use crate::gpu_arch::Version;
use crate::loader::Graph;
use crate::loader::trace::{List, Load, Request, Stage};
use crate::paths::{FileId, entries, folder_of};
use crate::python::site_of;
use crate::text::{file_name, shown};
use crate::toolkit::gpus::{self, Answer};
use crate::toolkit::names;
use crate::verify::driver;
use crate::verify::gpu::{self, Code, Machine};

fn is_driver(request: &Request) -> bool {
    names::stem(file_name(&request.path)) == b"cuda"
}

pub fn uses_cuda(load: &Load) -> bool {
    load.requests.iter().any(is_driver)
}

pub fn uses_toolkit(load: &Load) -> bool {
    let mut paths = load.requests.iter().map(|request| &request.path);
    paths.any(|path| names::is_toolkit_library(file_name(path)))
}

/// A driver that a process has loaded.
pub struct InUse {
    path: PathBuf,
    is_from_library_path: bool,
}

/// Returns the driver if the program has asked for it. cuBLAS opens the driver as soon as it is
/// loaded itself, which does not mean that the program wants a GPU.
pub fn driver_in_use(replay: &Replay) -> Option<InUse> {
    let loaded = || {
        replay
            .run
            .loads
            .iter()
            .filter(|it| it.stage != Stage::Mapping)
    };
    loaded().find(|load| !load.is_optional && uses_cuda(load))?;
    let mut requests = loaded().flat_map(|load| &load.requests);
    let request = requests.find(|it| it.is_mapped && is_driver(it))?;
    Some(InUse {
        path: replay.locate(&request.path)?,
        is_from_library_path: request.list == List::LdLibraryPath,
    })
}

/// Remembers what has been asked and judged, because many processes may load the same files.
#[derive(Default)]
pub struct Gpus {
    answers: FxHashMap<PathBuf, Option<Answer>>,
    judged: FxHashSet<Option<FileId>>,
}

impl Gpus {
    /// Returns the findings, each after the node of `graph` that it is about.
    pub fn judge(
        &mut self,
        used: InUse,
        graph: &Graph,
        named_files: &[PathBuf],
    ) -> Vec<(usize, Finding)> {
        let answer = self.answers.entry(used.path.clone());
        let Some(answer) = answer.or_insert_with(|| gpus::ask(used.path.as_os_str())) else {
            return Vec::new();
        };
        if let Some(failure) = &answer.failure {
            let finding = driver::not_starting(&used.path, failure, used.is_from_library_path);
            return Vec::from_iter(finding.map(|finding| (0, finding)));
        }
        let Some(driver) = &answer.driver else {
            return Vec::new();
        };
        if let Some(finding) = runtime_too_new(graph, driver.version) {
            return vec![(0, finding)];
        }
        let machine = |gpu| Machine {
            gpu,
            driver: Some(driver.version),
            doubt: Severity::Warning,
        };
        let present = BTreeSet::from_iter(driver.gpus.iter().map(|gpu| gpu.arch));
        let machines = Vec::from_iter(present.into_iter().map(machine));
        let mut findings = Vec::new();
        for (index, file) in graph.files() {
            let node = &graph.nodes[index];
            let name = file_name(&node.path);
            let is_nvidias =
                names::is_toolkit_library_or_copy(name) || names::is_driver_library(name);
            if is_nvidias || !self.judged.insert(node.id) {
                continue;
            }
            let (code, label) = (Code::of(&[file.device()]), graph.label(index));
            // Packages such as vLLM hold kernels that they launch only on certain GPUs.
            let may_choose = site_of(&node.origin).is_some();
            if may_choose && machines.iter().any(|&it| code.runs_in_part_on(it)) {
                continue;
            }
            let of_file = on_every(&machines, |it| code.runs_on(it, &label)?.1);
            findings.extend(of_file.filter(Finding::is_error).map(|it| (index, it)));
        }
        for path in ptx_files(graph, named_files) {
            let text = std::fs::read(&path).unwrap_or_default();
            let finding = on_every(&machines, |it| gpu::ptx_file(&text, it, &shown(&path)));
            findings.extend(finding.map(|finding| (0, finding)));
        }
        findings
    }
}

/// Returns a finding only if every kind of GPU has one, since the program may use any of them.
fn on_every(machines: &[Machine], judge: impl Fn(Machine) -> Option<Finding>) -> Option<Finding> {
    let all: Option<Vec<_>> = machines.iter().map(|&machine| judge(machine)).collect();
    all?.into_iter().next()
}

fn runtime_too_new(graph: &Graph, driver: Version) -> Option<Finding> {
    let major_of = |index: usize| names::cudart_major(graph.nodes[index].file.as_ref()?.soname?);
    let runtimes = (0..graph.nodes.len()).filter_map(|index| Some((major_of(index)?, index)));
    let (major, index) = runtimes.min().filter(|(major, _)| *major > driver.major)?;
    let user = graph.label(graph.nodes[index].found?.0);
    let message =
        format!("{user} needs CUDA {major}, but the driver supports CUDA {driver} at most");
    let help = format!(
        "update the driver, or get a build for CUDA {}",
        driver.major
    );
    let finding = Finding::error(Kind::DriverTooOld, message)
        .because(format!("{} fails with CUDA error 35", graph.label(index)));
    Some(finding.help(help))
}

/// Returns the .ptx files that the process has probably read, which the loader does not see: those on
/// the command line, and those nearby whose names stand in the program or in its script.
fn ptx_files(graph: &Graph, named_files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let is_ptx = |path: &PathBuf| path.extension().is_some_and(|end| end == "ptx");
    let mut files = BTreeSet::from_iter(named_files.iter().filter(|it| is_ptx(it)).cloned());
    let mapped = MappedFiles::default();
    for user in named_files.iter().chain([&graph.nodes[0].path]) {
        let tops = [Path::new("."), folder_of(user)];
        let near = tops.into_iter().flat_map(entries);
        let near = near.flat_map(|entry| entries(&entry).into_iter().chain([entry]));
        let is_named = |path: &PathBuf| {
            mapped
                .load(user)
                .is_ok_and(|it| it.contains_str(file_name(path)))
        };
        files.extend(near.filter(is_ptx).filter(is_named));
    }
    let mut seen = FxHashSet::default();
    files.retain(|path| seen.insert(FileId::of(path)));
    files
}
