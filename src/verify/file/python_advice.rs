//! Adjusts the findings for a Python package's file to what torch brings and to what a wheel
//! requires.

use crate::diagnostic::{Finding, Kind, Severity, Subject};
use crate::loader::{Edge, Graph};
use crate::paths::{folder_of, resolved};
use crate::python::nvidia::Wheel;
use crate::python::{Requirements, Torch, site_of, torch_name};
use crate::text::{file_name, os, pasteable, shown};
use crate::toolkit::names;
use crate::verify::extension::REBUILD;
use crate::verify::process::is_loaded_before;
use crate::verify::versions;

pub struct Package<'a> {
    pub graph: &'a Graph<'a>,
    pub torch: Option<&'a Torch>,
    /// The requirements of the wheel that the file comes from, if any.
    pub requires: Option<&'a Requirements>,
}

impl Package<'_> {
    pub fn advise(&self, findings: &mut Vec<Finding>) {
        let major = versions::cuda_major(self.graph);
        if self.graph.missing().any(|it| Torch::is_library(it.name)) {
            self.explain_absent_torch(findings);
        }
        for edge in self.graph.missing() {
            let wheel = major.and_then(|major| Wheel::with_library(edge.name, major));
            let finding = findings.iter_mut().find(|one| is_about(one, edge));
            if let Some((wheel, finding)) = wheel.zip(finding) {
                self.explain_absent_wheel(wheel, edge, finding);
            }
        }
        if let Some(torch) = self.torch {
            self.advise_for_torch(torch, findings);
        }
        if !findings.iter().any(|one| one.kind == Kind::MixedCudart) {
            findings.extend(self.second_copy_of_runtime());
        }
    }

    /// Replaces the findings for torch's libraries, and for NVIDIA's that torch brings, with a
    /// single one.
    fn explain_absent_torch(&self, findings: &mut Vec<Finding>) {
        let comes_with_torch =
            |edge: &&Edge| Torch::is_library(edge.name) || names::is_toolkit_library(edge.name);
        let absent: Vec<_> = self.graph.missing().filter(comes_with_torch).collect();
        findings.retain(|finding| !absent.iter().any(|edge| is_about(finding, edge)));
        let file = self.graph.label(self.graph.root);
        let finding = match self.torch {
            Some(torch) => {
                let message = format!("{file} needs libraries that {} lacks", torch.title());
                let help =
                    format!("install a build of torch with CUDA; or, for this one, {REBUILD}");
                Finding::error(Kind::TorchMismatch, message).help(help)
            }
            None => {
                let message = format!("{file} needs torch, which this Python environment lacks");
                let help = "pip install torch, or activate the environment that has it";
                Finding::error(Kind::LibraryNotFound, message).help(help)
            }
        };
        let names = crate::text::list(absent.iter().map(|edge| shown(os(edge.name))));
        let mut finding = finding.because(format!("not found: {names}"));
        if self.torch.is_none() && self.requires.is_some_and(|all| all.has("torch")) {
            excuse(&mut finding, "torch");
        }
        findings.push(finding);
    }

    fn explain_absent_wheel(&self, wheel: Wheel, edge: &Edge, finding: &mut Finding) {
        let install = format!("pip install {}", pasteable(wheel.requirement()));
        let mut places = edge.attempts.iter().map(|attempt| folder_of(&attempt.path));
        if !places.any(|folder| folder.ends_with(wheel.library_dir())) {
            finding.help = match self.torch.and_then(Torch::cuda) {
                Some(cuda) if names::cudart_major(edge.name).is_some() => {
                    format!("torch has CUDA {cuda}, which `cudald toolkit install` gets; {REBUILD}")
                }
                _ => format!(
                    "{install}, and build the package again with cudald, which gives it a run \
                     path there; for a wheel, set CUDALD_WHEEL=1"
                ),
            };
            return;
        }
        if self.requires.is_none() && site_of(&self.graph.root_node().origin).is_none() {
            finding.help = format!(
                "it is linked for a wheel, and loads only among the installed packages: check the \
                 wheel, or install it and {install}"
            );
            // No other advice applies to a file that is not meant to load where it lies.
            finding.subject = None;
            return;
        }
        finding.help = install;
        match self.requires.map(|all| all.provider_of(wheel)) {
            Some(Some(package)) => excuse(finding, &package),
            Some(None) => finding.help += ", and make the wheel require that on this platform",
            None => {}
        }
    }

    /// Reports a second copy of the runtime. auditwheel renames the copy that it bundles, so the
    /// loader does not see that a runtime is loaded already.
    fn second_copy_of_runtime(&self) -> Option<Finding> {
        let nodes = &self.graph.nodes;
        let mut runtimes = nodes
            .iter()
            .filter(|node| node.id.is_some() && file_name(&node.path).starts_with(b"libcudart"));
        let (first, second) = (runtimes.next()?, runtimes.next()?);
        let message = format!(
            "{} puts a second copy of the CUDA runtime into the process",
            shown(&nodes[self.graph.root].path)
        );
        let finding = Finding::warning(Kind::MixedCudart, message)
            .about(Subject::BundledRuntime)
            .evidence([first, second].map(|node| format!("loaded: {}", shown(&node.path))))
            .help(
                "each keeps its own last error and kernels; to share one, build the wheel with \
                 CUDALD_WHEEL=1, and give auditwheel --exclude 'libcudart.so.*'",
            );
        Some(finding)
    }

    fn advise_for_torch(&self, torch: &Torch, findings: &mut [Finding]) {
        let file = resolved(&self.graph.root_node().path);
        if file.starts_with(resolved(folder_of(&torch.library_dir()))) {
            return self.advise_for_torch_itself(findings);
        }
        for finding in findings {
            let cause = match (finding.kind, &finding.subject, torch.cuda()) {
                (_, Some(Subject::Gpu(gpu)), _) => {
                    format!("with TORCH_CUDA_ARCH_LIST={},", torch_name(*gpu))
                }
                (Kind::StaleLibrary, Some(Subject::StaleCopy { loaded: path, .. }), _)
                    if path.starts_with(torch.library_dir()) =>
                {
                    "it was built for another torch;".to_owned()
                }
                (Kind::MixedCudart, _, Some(cuda)) => {
                    format!("torch has CUDA {cuda}, which `cudald toolkit install` gets;")
                }
                _ => continue,
            };
            finding.help = format!("{cause} {REBUILD}");
        }
    }

    fn advise_for_torch_itself(&self, findings: &mut [Finding]) {
        let graph = self.graph;
        for finding in findings {
            let is_for_this_part = |edge: &Edge| edge.from >= graph.root && is_about(finding, edge);
            if let Some(Subject::Gpu(_)) = finding.subject {
                finding.help = "install a build of torch for this GPU and driver".into();
            } else if !is_loaded_before(graph) && graph.missing().any(is_for_this_part) {
                finding.severity = Severity::Warning;
                finding.subject = Some(Subject::OptionalPart);
                finding.evidence = vec!["`import torch` does not load this part".into()];
                finding.help = "install that library only if you use this part of torch".into();
            }
        }
    }
}

fn is_about(finding: &Finding, edge: &Edge) -> bool {
    matches!(&finding.subject, Some(Subject::MissingLibrary(name)) if name == edge.name)
}

/// Turns the finding into a warning, because pip will install `package` together with the wheel.
fn excuse(finding: &mut Finding, package: &str) {
    finding.severity = Severity::Warning;
    finding.evidence = vec![format!(
        "the wheel requires {package}, which is not installed here, so its symbols were not checked"
    )];
}
