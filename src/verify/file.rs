//! `cudald check`: finds everything that can be told about a file without running it.

mod device_code;
mod options;
mod python_advice;
mod report;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::advice::Adviser;
use super::fix::Planner;
use super::gpu::{Code, empty_device_link};
use super::loaded::Loaded;
use super::loading::{self, Check};
use super::mangling::readable;
use super::process::{Opener, Process};
use super::undefined_symbols::{self, Need, UndefinedSymbols};
use super::{extension, objects, versions};
use crate::binary::{self, Binary, DeviceCode, Linked, MappedFiles, REGISTER_PREFIX};
use crate::config::Settings;
use crate::diagnostic::{Finding, Kind, Severity};
use crate::error::{Error, IoContext, Result};
use crate::loader::{self, Graph, Loader, Node, System};
use crate::python::site_of;
use crate::text::{file_name, os, shown};
use crate::toolkit::libraries::Libraries;
use crate::toolkit::{discover, names};
use device_code::{check_gpus, summarize};
pub use options::Options;
use python_advice::Package;
use report::ALREADY_LOADED;
pub use report::{Dependency, FileKind, Report};

pub fn check(path: &Path, options: &Options) -> Result<Report> {
    let report = examine(path, &MappedFiles::default(), options);
    match binary::take_file_too_large() {
        Some(file) => Err(Error::Message(format!(
            "cannot check {}: there is not enough memory to read {}\n  help: raise the limit that \
             `ulimit -v` shows",
            shown(path),
            shown(file)
        ))),
        None => report,
    }
}

/// Returns what would stop `path` from loading, with help for someone who did not build it. The
/// libraries in `folders` count as being on this machine.
pub fn predict(
    path: &Path,
    settings: &Settings,
    folders: &[PathBuf],
    opener: Opener,
) -> Vec<Finding> {
    let toolkit = discover::choose(settings).ok().map(|found| found.toolkit);
    let options = Options {
        opener,
        wheel_requires: None,
        sysroot: None,
        machines: &|| &[],
        toolkit: toolkit.as_ref(),
        libraries: &Libraries::new(settings, folders),
        may_be_builder: false,
    };
    let mut findings = check(path, &options).map_or(Vec::new(), |report| report.findings);
    findings.retain(|finding| !settings.allow.contains(&finding.kind));
    findings
}

fn examine(path: &Path, mapped: &MappedFiles, options: &Options) -> Result<Report> {
    let mut report = Report {
        path: shown(path),
        ..Report::default()
    };
    let file = mapped.open(path).cannot("check", path)?;
    report.kind = match file {
        Binary::Linked(file) => return linked(path, Rc::new(file), mapped, options, report),
        Binary::Archive(archive) if archive.is_cut_short() => {
            return Err(std::io::Error::other("it is a damaged archive")).cannot("check", path);
        }
        Binary::Archive(_) => FileKind::Archive,
        Binary::Object(_) => FileKind::Object,
    };
    let mut devices = Vec::new();
    for (label, object) in file.objects(path, &report.path) {
        report
            .findings
            .extend(objects::emptied_by_host_lto(&object, || label.clone()));
        devices.push(object.device);
    }
    let covered: BTreeSet<_> = devices.iter().flat_map(DeviceCode::covered).collect();
    let mut modules = devices.iter().flat_map(DeviceCode::modules);
    let needs_device_link = modules.any(|module| !covered.contains(module.id));
    let code = Code::of(&devices);
    summarize(&code, needs_device_link, &mut report);
    check_gpus(vec![(shown(path), code)], options, &mut report);
    Ok(report)
}

fn linked<'f>(
    path: &Path,
    file: Rc<Linked<'f>>,
    mapped: &'f MappedFiles,
    options: &Options,
    mut report: Report,
) -> Result<Report> {
    report.kind = match file.is_program {
        true => FileKind::Program,
        false if extension::is_extension(path, &file) => FileKind::PythonExtension,
        false => FileKind::Library,
    };
    let machine = file.machine();
    let system = match options.sysroot {
        Some(sysroot) => Some(System::target(machine, sysroot, Vec::new())),
        None => machine.runs_here().then(|| System::this_machine(machine)),
    };
    let mut codes = vec![(shown(path), Code::of(&[file.device()]))];
    let mut loaded = None;
    let loader = system.map(|system| Loader::new(system, mapped));
    if let Some(loader) = &loader {
        let root = Node::root(path, file.clone());
        let process = Process::new(&root, loader, options.opener)?;
        let graph = match for_another_machine(&process, path, &file) {
            Some(finding) => {
                report.findings.push(finding);
                loader.load(root, &[])
            }
            None => loading_findings(&root, &process, loader, options, &mut report),
        };
        report.dependencies = Some(dependencies(&graph));
        for (index, library) in graph.files().filter(|&(index, _)| index > graph.root) {
            if !names::is_cuda_library(file_name(&graph.nodes[index].path)) {
                codes.push((graph.label(index), Code::of(&[library.device()])));
            }
        }
        loaded = Some((graph, process.torch));
    }

    let needs_device_link = file
        .imports()
        .any(|it| it.name.starts_with(REGISTER_PREFIX));
    let toolkits = summarize(&codes[0].1, needs_device_link, &mut report);
    let mut needed = file.needs.libraries.iter();
    if let Some((name, major)) = needed.find_map(|it| Some((it, names::cudart_major(it)?))) {
        let label = format!("device code in {}", report.path);
        let made_by = toolkits.into_iter().map(|version| (label.clone(), version));
        let finding = versions::code_against_runtime(made_by, &shown(os(name)), major);
        report.findings.extend(finding);
    }
    report
        .findings
        .extend(empty_device_link(&file.device(), &report.path));
    check_gpus(codes, options, &mut report);

    let (Some(loader), Some((graph, torch))) = (&loader, loaded) else {
        return Ok(report);
    };
    let is_for_python = report.kind == FileKind::PythonExtension
        || torch.is_some()
        || extension::registers_operators(&file)
        || site_of(&graph.root_node().origin).is_some()
        || options.wheel_requires.is_some();
    let package = is_for_python.then_some(Package {
        graph: &graph,
        torch: torch.as_ref(),
        requires: options.wheel_requires,
    });
    if let Some(package) = &package {
        package.advise(&mut report.findings);
    }
    // The files of a wheel or of another system cannot be fixed where they are.
    if options.wheel_requires.is_none() && options.sysroot.is_none() {
        let planner = Planner {
            loader,
            libraries: options.libraries,
            opener: options.opener,
        };
        Adviser::new(&planner, &graph, options.may_be_builder).advise(&mut report.findings);
    }
    Ok(report)
}

fn for_another_machine(process: &Process, path: &Path, file: &Linked) -> Option<Finding> {
    process.earlier_files().iter().find_map(|earlier| {
        let machine = earlier.file.as_ref()?.machine();
        let message = format!(
            "{} is built for {}, but {} for {}",
            shown(path),
            file.machine().name(),
            shown(&earlier.path),
            machine.name()
        );
        let finding = Finding::error(Kind::UnloadableLibrary, message);
        (machine != file.machine()).then(|| finding.help("build both for the same machine"))
    })
}

fn dependencies(graph: &Graph) -> Vec<Dependency> {
    let mut shown_before = BTreeSet::from_iter(0..=graph.root);
    let describe = |edge: &loader::Edge| Dependency {
        name: shown(os(edge.name)),
        needed_by: graph.label(edge.from),
        path: edge.to.map(|index| graph.label(index)),
        found_by: edge.to.map(|index| match graph.nodes[index].found {
            Some((_, via)) if shown_before.insert(index) => via.name(),
            _ => ALREADY_LOADED,
        }),
    };
    let edges = graph.edges.iter().filter(|edge| edge.from >= graph.root);
    edges.map(describe).collect()
}

/// Adds the findings about loading to the report, and returns the graph under the present
/// LD_LIBRARY_PATH.
fn loading_findings<'f>(
    root: &Node<'f>,
    process: &Process<'f>,
    loader: &Loader<'f>,
    options: &Options,
    report: &mut Report,
) -> Graph<'f> {
    let load = |library_path: &[PathBuf]| process.load(loader, root, library_path);
    let check = Check {
        loader,
        linked_against: &[],
        toolkit: options.toolkit,
        libraries: Some(options.libraries),
    };
    let mut library_path = loader::library_path_from_environment();
    library_path.retain(|_| loader.system.is_this_machine());
    let graph = load(&library_path);
    let problems = check.problems(&graph);
    if !library_path.is_empty() && !problems.stops_loading() {
        let without = load(&[]);
        if check.problems(&without).stops_loading() {
            report
                .findings
                .push(loading::needs_library_path(&graph, &without));
        }
    }
    report.findings.extend(problems.findings);

    let mut missing: Vec<_> = problems.unbound.into_iter().map(|(_, it)| it).collect();
    let (torch, file) = (process.torch.as_ref(), root.file.as_deref());
    let is_for_python = report.kind == FileKind::PythonExtension
        || (torch.is_some() && file.is_some_and(extension::registers_operators));
    let (need, severity) = match options.opener.host {
        Some(host) => (Need::LoadingInto(host), Severity::Error),
        None if is_for_python || report.kind == FileKind::Program => {
            (Need::Loading, Severity::Error)
        }
        // A symbol of torch's that the installed torch lacks cannot come from a host either.
        None if torch.is_some() => (Need::Unknown, Severity::Error),
        None => (Need::Unknown, Severity::Warning),
    };
    let mut left_to_host = Vec::new();
    if is_for_python && options.opener.host.is_none() {
        let pythons = extension::take_pythons(&mut missing, &graph, loader);
        left_to_host.extend(pythons.iter().map(|one| one.name));
    }
    let files = &Loaded {
        graph: &graph,
        need,
        torch,
    };
    let answer = undefined_symbols::explain(&UndefinedSymbols {
        missing: &missing,
        files,
        toolkit: options.toolkit,
        need,
        severity,
    });
    report.findings.extend(answer.findings);
    left_to_host.extend(answer.unexplained);
    report.host_symbols = left_to_host.into_iter().map(readable).collect();
    graph
}
