//! Prints the tools' messages from the attempt that is kept, and cudald's findings.

use super::attempt::Attempt;
use super::survey::leaves_device_link;
use crate::diagnostic::{Finding, Kind};
use crate::driver::context::nvccs_status;
use crate::error::Result;
use crate::inspect::messages::without_colours;
use crate::text::shown;
use crate::{exec, verify};

/// Each of these options makes clang run its linker wrapper.
const CLANGS_DEVICE_LINK: [&str; 3] = [
    "--offload-link",
    "--offload-new-driver",
    "-fopenmp-targets=",
];

pub fn conclude(attempt: &Attempt) -> Result<()> {
    let (files, survey, outcome) = (&attempt.files, &attempt.survey, &attempt.outcome);
    let (line, reporter) = (files.context.line, files.context.reporter);
    if outcome.is_success() {
        reporter.notes(&files.linker.note);
    }
    if survey.is_cuda {
        reporter.notes(files.context.toolchain.note_on_toolkit());
    }
    reporter.notes(attempt.plan.device_link.iter().flat_map(|job| &job.notes));
    attempt.device_link.replay();
    if !attempt.device_link.is_success() {
        // A failed linker would have removed the output, and make must not take it for a result.
        exec::guard_output(files.output).discard();
        reporter.explain(|| why_device_link_failed(attempt).unwrap_or_default());
        reporter.failed(
            &format!("the device link of {}", shown(files.output)),
            &attempt.device_link,
        );
        return nvccs_status(&attempt.device_link, line.dialect);
    }
    outcome.replay();
    if !outcome.is_success() {
        if !files.link.is_partial {
            reporter.explain(|| match verify::unmended::cuda_for_32_bits(line) {
                Some(finding) if survey.is_cuda => vec![finding],
                _ => {
                    let mut findings = facts(attempt).after_failure(outcome);
                    if let Some(link) = super::mends::failed_link(attempt) {
                        if let Some(withheld) = link.withheld_from_a_source() {
                            // A C++ function of the same name is then a coincidence.
                            findings.retain(|it| it.kind != Kind::MissingExternC);
                            findings.push(withheld);
                        }
                        findings.extend(link.withheld());
                    }
                    findings
                }
            });
        }
        reporter.failed(&format!("the link of {}", shown(files.output)), outcome);
        return outcome.check();
    }
    reporter.notes(&attempt.plan.link.notes);
    match &attempt.graph {
        Some(graph) => reporter.judge(|| facts(attempt).after_success(graph)),
        None => Ok(()),
    }
}

fn why_device_link_failed(attempt: &Attempt) -> Option<Vec<Finding>> {
    let files = &attempt.files;
    let selected = attempt.survey.facts.device_link.as_ref()?.modules.iter();
    let inputs = files.inputs.files.iter();
    let facts = verify::device_link::Facts {
        modules: Vec::from_iter(selected.map(|it| (it.label.clone(), it.module.clone()))),
        files: inputs.map(|it| (it.label(), it.path.clone())).collect(),
        toolkit: files.context.toolchain.toolkit().ok()?,
        is_library: files.link.is_shared,
    };
    Some(facts.after_failure(&without_colours(&attempt.device_link.stderr)))
}

fn facts<'a>(attempt: &'a Attempt) -> verify::link::Facts<'a> {
    let (files, survey, context) = (&attempt.files, &attempt.survey, attempt.files.context);
    verify::link::Facts {
        link: &files.link,
        not_found: &survey.not_found,
        resolution: &survey.resolution,
        needed: &survey.needed,
        added_run_path: &attempt.plan.run_path,
        finder: &files.finder,
        loader: &files.loader,
        output: files.output,
        is_cuda: survey.is_cuda,
        omits_run_paths: survey.is_cuda
            && (!context.policy.settings.run_paths.is_on() || survey.facts.packaging.is_some()),
        leaves_device_link: leaves_device_link(context),
        links_clangs_code: context.line.has_prefix(&CLANGS_DEVICE_LINK),
        toolkit: context.toolchain.toolkit().ok(),
    }
}
