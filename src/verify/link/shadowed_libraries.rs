//! Reports libraries that load from another file than the one that was linked.

use std::path::Path;

use super::facts::Facts;
use crate::args::linker::Linkage;
use crate::binary;
use crate::diagnostic::{Finding, Kind, Severity, Subject};
use crate::loader::{Graph, Via};
use crate::paths::{folder_of, resolved, same_file};
use crate::text::{joined, os, pasteable, shown};

/// Files that the `known` findings are about already are not reported again.
pub fn findings(facts: &Facts, graph: &Graph, known: &[Finding]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for edge in graph.edges_from(0) {
        let Some(node) = graph.target(edge) else {
            continue;
        };
        if !matches!(node.found, Some((0, Via::Rpath(0) | Via::Runpath(0)))) {
            continue;
        }
        let on_the_line = facts.needed.iter().find(|one| one.name == edge.name);
        if on_the_line.is_some_and(|one| same_file(&one.path, &node.path)) {
            continue;
        }
        let is_ours = facts
            .added_run_path
            .contains(&resolved(folder_of(&node.path)));
        let (linked, severity) = match (on_the_line, is_ours) {
            (Some(one), true) => (Some(one.path.clone()), Severity::Error),
            // The user's own run path may be meant to lead to an installed copy.
            (Some(one), false) => (Some(one.path.clone()), Severity::Warning),
            (None, true) => (
                facts
                    .finder
                    .in_compiler_dirs(&joined(":", os(edge.name)), Linkage::PreferShared),
                Severity::Warning,
            ),
            (None, false) => continue,
        };
        let is_told = known.iter().any(|finding| match &finding.subject {
            Some(Subject::LoadedFile(loaded)) => *loaded == node.path,
            Some(Subject::StaleCopy { loaded, .. }) => **loaded == node.path,
            _ => false,
        });
        if let Some(linked) = linked
            && !is_told
            && is_another_library(&linked, &node.path)
        {
            findings.push(
                finding(&graph.nodes[0].path, &linked, &node.path, is_ours).severity(severity),
            );
        }
    }
    findings
}

fn is_another_library(linked: &Path, loaded: &Path) -> bool {
    let real = resolved(linked);
    // Another file is meant to load if the linked one is a stub or libtool's uninstalled library, or
    // if both lie in one folder, where the SONAME's symlink decides.
    let is_meant = folder_of(&real).ends_with(".libs")
        || [linked, &real]
            .iter()
            .any(|path| same_file(folder_of(path), folder_of(loaded)));
    // A newer compiler's C++ runtime brings its own libgcc_s along.
    let is_compilers = loaded.with_file_name("libgcc.a").exists();
    !is_meant
        && !is_compilers
        && !same_file(linked, loaded)
        && !crate::toolkit::stub::is_for_linking_only(linked)
        && binary::load(linked).ok() != binary::load(loaded).ok()
}

fn finding(output: &Path, linked: &Path, loaded: &Path, is_ours: bool) -> Finding {
    let loaded = resolved(folder_of(loaded)).join(loaded.file_name().unwrap_or_default());
    let message = format!(
        "{} was linked against {}, but the loader picks {}",
        shown(output),
        shown(linked),
        shown(&loaded)
    );
    let why = match is_ours {
        true => {
            "its folder is on the run path for another library, and no order of the folders gives \
             each library its own file"
        }
        false => "a run path from the link line itself leads to it, and comes first",
    };
    let (name, real) = (
        pasteable(loaded.file_name().unwrap_or_default()),
        pasteable(resolved(linked)),
    );
    Finding::error(Kind::ShadowedLibrary, message).because(why).help(format!(
        "give it a folder of its own, ahead of all other run paths: mkdir first && ln -s {real} \
         first/{name}, and link with -Wl,-rpath,\"$PWD/first\""
    ))
}
