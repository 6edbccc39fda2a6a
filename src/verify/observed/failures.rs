//! Finds the cause of one failure that the loader has logged.

use std::path::Path;

use super::replay::Replay;
use crate::catalogue::Part;
use crate::diagnostic::{Finding, Kind, Severity, Subject};
use crate::loader::trace::{Load, Lookup};
use crate::loader::{Graph, Via};
use crate::paths::resolved;
use crate::python::{Torch, site_of};
use crate::text::{file_name, list, os, pasteable, shown};
use crate::toolkit::{Toolkit, names};
use crate::verify::fix::Planner;
use crate::verify::loaded::Loaded;
use crate::verify::loading::Check;
use crate::verify::missing::Missing;
use crate::verify::similar_symbols::{SimilarSymbols, is_fortran_file};
use crate::verify::undefined_symbols::{self, Need, UndefinedSymbols};
use crate::verify::{driver, process};

/// Whether the root of `graph` holds device code, or needs CUDA's or torch's libraries.
pub fn involves_cuda(graph: &Graph) -> bool {
    let mut edges = graph.edges.iter().filter(|edge| edge.from >= graph.root);
    let root = graph.root_node().file.as_ref();
    edges.any(|edge| names::is_cuda_library(edge.name) || Torch::is_library(edge.name))
        || root.is_some_and(|file| file.device().is_present())
}

/// Whether libraries are missing, and all of them are add-ons. The driver does not count. Another
/// project's library, such as FFmpeg for torchaudio, is an add-on to a package's file without kernels.
pub fn lacks_only_add_ons<'f>(graph: &Graph<'f>, planner: &Planner<'_, 'f>) -> bool {
    let root = graph.root_node();
    let has_kernels = root
        .file
        .as_ref()
        .is_some_and(|it| it.device().is_present());
    let is_add_on = |name: &[u8]| match Part::with_file(name) {
        Some(part) => part.is_add_on(),
        None if has_kernels || Torch::is_library(name) => false,
        None => site_of(&root.origin).is_some() && planner.copies(graph, name).is_empty(),
    };
    let missing = graph.missing().map(|edge| edge.name);
    let missing = Vec::from_iter(missing.filter(|name| !names::is_driver_soname(name)));
    !missing.is_empty() && missing.into_iter().all(is_add_on)
}

fn errors_in<'f>(
    graph: &Graph<'f>,
    planner: &Planner<'_, 'f>,
    toolkit: Option<&Toolkit>,
) -> Vec<Finding> {
    let check = Check {
        loader: planner.loader,
        linked_against: &[],
        toolkit,
        libraries: Some(planner.libraries),
    };
    let findings = check.problems(graph).findings.into_iter();
    findings.filter(Finding::is_error).collect()
}

/// Explains a failed `load`, which the model has repeated as `graph`.
pub fn of_load<'f>(
    load: &Load,
    graph: &Graph<'f>,
    replay: &Replay,
    planner: &Planner<'_, 'f>,
    toolkit: Option<&Toolkit>,
) -> Vec<Finding> {
    if let Some(lookup) = &load.failed_lookup {
        return of_symbol(lookup, graph, replay, planner, toolkit);
    }
    let is_missing = |it: &Finding| matches!(it.subject, Some(Subject::MissingLibrary(_)));
    let (missing, mut findings): (Vec<_>, Vec<_>) = errors_in(graph, planner, toolkit)
        .into_iter()
        .partition(is_missing);
    // The real loader stops at the first missing library, and the model goes on to find the others.
    if let Some(first) = missing.into_iter().next() {
        let others = graph.missing().map(|edge| edge.name).filter(|name| {
            !names::is_driver_soname(name)
                && first.subject != Some(Subject::MissingLibrary(name.to_vec()))
        });
        let others = list(others.map(|name| shown(os(name))));
        findings =
            vec![first.evidence((!others.is_empty()).then(|| format!("also not found: {others}")))];
    }
    if let Some(edge) = graph.missing().find(|it| names::is_driver_soname(it.name)) {
        findings.push(driver::absent(&graph.label(edge.from)));
    }
    findings
}

/// Returns the node of the file that has looked for the symbol, if it imports that symbol.
/// Otherwise the lookup was a call of dlsym, which the log does not tell apart.
pub fn importer(lookup: &Lookup, graph: &Graph, replay: &Replay) -> Option<usize> {
    let index = replay.node_of(graph, &lookup.file)?;
    let mut imports = graph.nodes[index].file.as_ref()?.imports();
    imports.any(|it| it.name == lookup.symbol).then_some(index)
}

/// Explains a symbol that the loader could not bind.
pub fn of_symbol<'f>(
    lookup: &Lookup,
    graph: &Graph<'f>,
    replay: &Replay,
    planner: &Planner<'_, 'f>,
    toolkit: Option<&Toolkit>,
) -> Vec<Finding> {
    let index = replay.node_of(graph, &lookup.file);
    let user = index.and_then(|index| graph.nodes[index].file.as_ref());
    let missing = Missing {
        name: &lookup.symbol,
        by: index.map_or_else(|| shown(&lookup.file), |index| graph.label(index)),
        by_fortran: user.is_some_and(|file| is_fortran_file(file)),
    };
    // The lookup has failed, so any file that has the symbol was out of its reach.
    let (mut in_reach, mut out_of_reach) = (graph.clone(), None);
    let needed = process::needed_by_root(graph);
    for (index, file) in graph
        .files()
        .filter(|(index, _)| (1..graph.root).contains(index))
    {
        if file.defines(&lookup.symbol) && !needed.contains(&index) {
            in_reach.nodes[index].file = None;
            out_of_reach = Some(&graph.nodes[index].path);
        }
    }
    let stale = errors_in(&in_reach, planner, toolkit);
    if !stale.is_empty() {
        return stale;
    }
    let mut paths = graph.nodes.iter().map(|node| &node.path);
    let torch = paths.find(|path| Torch::is_library(file_name(path)));
    let torch = torch.and_then(|path| Torch::of_library(&resolved(path)));
    let need = Need::Loading;
    let files = &Loaded {
        graph: &in_reach,
        need,
        torch: torch.as_ref(),
    };
    let answer = undefined_symbols::explain(&UndefinedSymbols {
        missing: std::slice::from_ref(&missing),
        files,
        toolkit,
        need,
        severity: Severity::Error,
    });
    let is_vague = |finding: &Finding| finding.kind == Kind::UndefinedSymbol;
    match out_of_reach {
        Some(library) if answer.findings.iter().all(is_vague) => {
            vec![opened_locally(&missing, library)]
        }
        _ => answer.findings,
    }
}

fn opened_locally(missing: &Missing, library: &Path) -> Finding {
    let rest = format!("which {} defines, but that is not linked", shown(library));
    let path = pasteable(resolved(library));
    missing
        .error(Kind::ForgottenInput, rest)
        .because("the process has loaded it, but without RTLD_GLOBAL, so other files cannot use it")
        .help(format!(
            "add {path} to the link; until then, LD_PRELOAD={path} supplies it"
        ))
}

/// Explains a name that dlsym did not find, if the library has it in another form. Programs often
/// ask for optional functions, so a name that is simply absent is no finding.
pub fn of_dlsym(lookup: &Lookup, graph: &Graph, replay: &Replay) -> Option<Finding> {
    let library = &graph.nodes[replay.node_of(graph, &lookup.file)?];
    let missing = [Missing {
        name: &lookup.symbol,
        by: shown(&replay.run.program),
        by_fortran: false,
    }];
    let mut similar = SimilarSymbols::new(&missing);
    similar.add_linked(library.file.as_ref()?, &library.path);
    similar.explain(&missing[0], &|_| false)
}

/// Explains the last failure of a process from the log alone, because the file that was to be loaded
/// is absent, is no library, or cannot be located.
pub fn without_the_file(
    load: &Load,
    is_start: bool,
    planner: &Planner,
    hints: &mut Vec<String>,
) -> Option<Finding> {
    let request = load.requests.last()?;
    let (name, user) = (shown(os(&request.name)), shown(&request.by));
    let next_step =
        format!("go to the folder where the command finds {user}, and run `cudald check` on it");
    if let Some(lookup) = &load.failed_lookup {
        let missing = Missing {
            name: &lookup.symbol,
            by: shown(&lookup.file),
            by_fortran: false,
        };
        let finding = missing.error(
            Kind::UndefinedSymbol,
            "and nothing that is loaded defines it",
        );
        return Some(finding.help(next_step));
    }
    if request.is_mapped {
        return None;
    }
    match planner.loader.try_file(request.path.clone(), Via::Path) {
        Ok(_) => None,
        Err(attempt) if request.path.is_file() => {
            let message = format!(
                "the loader cannot use {}: {}",
                shown(&request.path),
                attempt.miss
            );
            let help = "install or download that file again, in its version for this machine";
            Some(Finding::error(Kind::UnloadableLibrary, message).help(help))
        }
        Err(_) if is_start || load.requests.len() > 1 => {
            let message = format!("{user} needs {name}, which the loader does not find");
            Some(Finding::error(Kind::LibraryNotFound, message).help(next_step))
        }
        // pyenv's scripts, for example, try to open a .dylib.
        Err(_) if !name.contains(".so") => None,
        Err(_) => {
            hints.push(format!(
                "the last library that the loader did not find is {name}, which may be optional"
            ));
            None
        }
    }
}
