//! An attempt at a link surveys the inputs, plans, runs the device link and the link, and gathers
//! evidence.

use std::rc::Rc;

use super::evidence::{self, Evidence};
use super::files::Files;
use super::survey::{Survey, Surveyor};
use crate::binary::{self, Linked};
use crate::error::Result;
use crate::exec::Outcome;
use crate::loader::Graph;
use crate::plan::job::Job;
use crate::plan::link::{Changes, Plan, Planner};

/// An attempt that has not run yet.
pub struct Prepared<'a> {
    pub files: Rc<Files<'a>>,
    pub survey: Survey,
    pub plan: Plan,
}

pub struct Attempt<'a> {
    pub files: Rc<Files<'a>>,
    pub survey: Survey,
    pub plan: Plan,
    /// The outcome of the device link, which is a success if none was needed.
    pub device_link: Outcome,
    /// The outcome of the link, or of the device link if that has failed.
    pub outcome: Outcome,
    /// The output as the loader would load it.
    pub graph: Option<Graph<'static>>,
    pub evidence: Evidence,
}

impl<'a> Prepared<'a> {
    pub fn new(files: &Rc<Files<'a>>, changes: &Changes) -> Result<Self> {
        let survey = Surveyor::new(files, changes).survey()?;
        let planner = Planner {
            line: files.context.line,
            policy: files.context.policy,
            host: &files.host,
            args: &files.args,
            link: &files.link,
            output: files.output,
            scratch: &files.context.runner.scratch,
        };
        Ok(Prepared {
            plan: planner.plan(&survey.facts, changes)?,
            files: files.clone(),
            survey,
        })
    }

    /// Runs the jobs. A job is skipped if `last` ran the same job after the same earlier jobs.
    pub fn execute(self, last: Option<&Attempt>) -> Result<Attempt<'a>> {
        let (files, survey, plan) = (&self.files, &self.survey, &self.plan);
        let runner = files.context.runner;
        let mut is_new = false;
        let mut run = |job: &Job, earlier: Option<(&Job, &Outcome)>| match earlier {
            Some((same, outcome)) if !is_new && same.does_the_same_as(job) => Ok(outcome.clone()),
            _ => {
                is_new = true;
                runner.run(job)
            }
        };
        let earlier = last.and_then(|it| Some((it.plan.device_link.as_ref()?, &it.device_link)));
        let device_link = match &plan.device_link {
            Some(job) => run(job, earlier)?,
            None => Outcome::default(),
        };
        let earlier = last.filter(|it| it.device_link.is_success());
        let outcome = match device_link.is_success() {
            true => run(&plan.link, earlier.map(|it| (&it.plan.link, &it.outcome)))?,
            false => device_link.clone(),
        };

        let has_output = outcome.is_success() && !runner.is_dry_run() && !files.link.is_partial;
        let graph = has_output.then(|| files.load_output()).flatten();
        let is_first_failure =
            is_new && device_link.is_success() && last.is_none_or(|it| it.outcome.is_success());
        let mut evidence = match &graph {
            Some(graph) => evidence::after_success(files, survey, graph),
            None if outcome.is_success() || outcome.status.code().is_none() => Evidence::default(),
            None if is_first_failure && self.hides_undefined_symbols(&outcome) => {
                evidence::after_failure(files, survey, self.link_ignoring_undefined()?.as_ref())
            }
            None => evidence::after_failure(files, survey, None),
        };
        evidence.has_failed_in_device_link = !device_link.is_success();
        // A GNU ld with a sysroot, such as conda's, follows a library's run path only inside that
        // sysroot. Its message then names this option, in every language.
        if evidence.has_failed && outcome.says("-rpath-link") {
            evidence.rpath_links = files.folders_of_indirect_libraries();
        }
        Ok(Attempt {
            files: self.files,
            survey: self.survey,
            plan: self.plan,
            device_link,
            outcome,
            graph,
            evidence,
        })
    }

    /// Whether the link may have failed for symbols that the survey could not see.
    fn hides_undefined_symbols(&self, failure: &Outcome) -> bool {
        let is_unclear = self.survey.resolution.is_uncertain
            || self.plan.device_link.is_some()
            || self.survey.misses_cuda_in(failure);
        is_unclear && !self.files.has_sources() && self.survey.not_found.is_empty()
    }

    /// Links again with undefined symbols ignored, so that the output's symbol table lists them.
    fn link_ignoring_undefined(&self) -> Result<Option<Linked<'static>>> {
        let runner = self.files.context.runner;
        let output = runner.scratch.path("undefined", (), "");
        let mut job = self.plan.link.clone();
        job.after.clear();
        job.command.words.retain(|word| word != "-s");
        job.command.arg("-Wl,--unresolved-symbols=ignore-all");
        job.command.arg("-o").arg(&output);
        // GNU ld leaves undefined symbols out of a program's symbol table, unless relocations that
        // name them are kept.
        if !self.files.link.looks_back {
            job.command.arg("-Wl,--emit-relocs");
        }
        job.command.reasons = vec!["this link finds out what the inputs need".into()];
        runner.run(&job)?;
        Ok(binary::open_linked(&output))
    }
}
