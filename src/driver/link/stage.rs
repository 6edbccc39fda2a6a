//! One link from its facts to its verdict: survey, plan, device link, link, evidence, findings.

use super::evidence::{Evidence, Witness};
use super::files::Files;
use super::repairs::{self, End, Scope};
use super::survey::{Survey, Surveyor, leaves_device_link};
use crate::binary::{self, Linked};
use crate::diagnostic::Finding;
use crate::driver::context::{Context, nvccs_status};
use crate::driver::repair::{Stage, Verdict, settle_from};
use crate::error::Result;
use crate::exec::{self, Outcome};
use crate::inspect::compiled::messages_of;
use crate::loader::Graph;
use crate::plan::job::Job;
use crate::plan::link::{Changes, Plan, Planner};
use crate::verify;

/// Each of these makes clang run its linker wrapper.
const CLANGS_DEVICE_LINK: [&str; 3] = [
    "--offload-link",
    "--offload-new-driver",
    "-fopenmp-targets=",
];

pub struct Link<'a> {
    pub context: Context<'a>,
    pub files: &'a Files<'a>,
}

pub struct Prepared {
    pub survey: Survey,
    pub plan: Plan,
}

pub struct Attempt {
    pub survey: Survey,
    pub plan: Plan,
    /// A success, if there is no device link.
    pub device_link: Outcome,
    /// That of the device link, if that has failed.
    pub outcome: Outcome,
    graph: Option<Graph>,
    evidence: Evidence,
}

impl<'a> Link<'a> {
    pub fn new(context: Context<'a>, files: &'a Files<'a>) -> Self {
        Link { context, files }
    }

    /// `first` is prepared with no changes.
    pub fn settle(&self, first: Prepared) -> Result<Attempt> {
        let (attempt, _) = settle_from(self, self.execute(first, None)?, Changes::default())?;
        if self.context.runner.is_dry_run() {
            self.foretell(&attempt)?;
        }
        Ok(attempt)
    }

    pub fn prepare(&self, changes: &Changes) -> Result<Prepared> {
        let (
            Context {
                line,
                policy,
                toolchain,
                runner,
                ..
            },
            files,
        ) = (self.context, self.files);
        let scratch = &runner.scratch;
        let survey = Surveyor {
            line,
            policy,
            toolchain,
            scratch,
            files,
            changes,
        }
        .survey()?;
        let planner = Planner {
            line,
            policy,
            host: &files.host,
            args: files.args,
            link: files.link,
            output: files.output,
            scratch,
        };
        let plan = planner.plan(&survey.facts, changes)?;
        Ok(Prepared { survey, plan })
    }

    pub fn execute(
        &self,
        Prepared { survey, plan }: Prepared,
        last: Option<&Attempt>,
    ) -> Result<Attempt> {
        let runner = self.context.runner;
        let last_device_link =
            last.and_then(|last| Some((last.plan.device_link.as_ref()?, &last.device_link)));
        let mut is_new = false;
        let mut run = |job: &Job, earlier: Option<(&Job, &Outcome)>| match earlier {
            Some((same, outcome)) if !is_new && same.does_the_same_as(job) => Ok(outcome.clone()),
            _ => {
                is_new = true;
                runner.run(job)
            }
        };
        let device_link = match &plan.device_link {
            Some(job) => run(job, last_device_link)?,
            None => Outcome::default(),
        };
        let outcome = match device_link.is_success() {
            true => run(
                &plan.link,
                last.filter(|last| last.device_link.is_success())
                    .map(|last| (&last.plan.link, &last.outcome)),
            )?,
            false => device_link.clone(),
        };

        let witness = Witness {
            files: self.files,
            survey: &survey,
            toolchain: self.context.toolchain,
        };
        let has_output =
            outcome.is_success() && !runner.is_dry_run() && !self.files.link.is_partial;
        let graph = if has_output {
            self.files.load_output()
        } else {
            None
        };
        let mut evidence = match &graph {
            Some(graph) => witness.after_success(graph),
            None if outcome.is_success() || outcome.status.code().is_none() => Evidence::default(),
            None if is_new
                && device_link.is_success()
                && !last.is_some_and(Attempt::has_failed) =>
            {
                witness.after_failure(self.forgive(&survey, &plan, &outcome)?.as_ref())
            }
            None => witness.after_failure(None),
        };
        evidence.has_failed_in_device_link = !device_link.is_success();
        Ok(Attempt {
            survey,
            plan,
            device_link,
            outcome,
            graph,
            evidence,
        })
    }

    /// If a link has failed for needs that cudald cannot see, one that forgives undefined symbols
    /// is made to list them.
    fn forgive(
        &self,
        survey: &Survey,
        plan: &Plan,
        failure: &Outcome,
    ) -> Result<Option<Linked<'static>>> {
        let hides_needs = survey.resolution.is_uncertain
            || plan.device_link.is_some()
            || survey.misses_cuda_in(failure);
        if !hides_needs || self.files.has_sources() || !survey.not_found(self.files).is_empty() {
            return Ok(None);
        }
        let output = self.context.runner.scratch.path("undefined", (), "");
        let mut job = Job {
            after: Vec::new(),
            ..plan.link.clone()
        };
        job.command.words.retain(|word| word != "-s");
        job.command
            .arg("-Wl,--unresolved-symbols=ignore-all")
            .arg("-o")
            .arg(&output);
        // Without relocations that name them, GNU ld leaves them out of a program's symbol table.
        if !self.files.link.looks_back {
            job.command.arg("-Wl,--emit-relocs");
        }
        job.command.reasons = vec!["this link finds out what the inputs need".into()];
        self.context.runner.run(&job)?;
        Ok(binary::open_linked(&output))
    }

    /// In a dry run: what a failure would lead to, and the other repairs.
    fn foretell(&self, first: &Attempt) -> Result<()> {
        let Context { policy, runner, .. } = self.context;
        let mut changes = Changes::default();
        let failure = Evidence {
            has_failed: true,
            is_forgiving: self.files.link.leaves_undefined,
            ..Evidence::default()
        };
        repairs::apply(policy, &failure, &mut changes);
        changes.takes_only_used_members = false;
        let second = self.prepare(&changes)?.plan.link;
        if !second.does_the_same_as(&first.plan.link) {
            runner.foretell("that leaves symbols undefined", &second.to_string())?;
        }
        for (repair, scope) in repairs::TABLE {
            if (repair.is_on)(policy) && self.is_in(*scope, &first.survey) {
                runner.foretell(repair.when, repair.then)?;
            }
        }
        Ok(())
    }

    fn is_in(&self, scope: Scope, survey: &Survey) -> bool {
        let link = self.files.link;
        match scope {
            Scope::AnyLink => true,
            Scope::CudaLinks => survey.is_cuda,
            Scope::Programs => !link.is_shared && !link.is_partial,
            Scope::ForgivingLines => link.leaves_undefined,
            Scope::DeviceLinks => survey.facts.device_link.is_some(),
            Scope::AddedCxxRuntime => !survey.cxx_runtime.is_empty(),
        }
    }

    /// Prints what the tools said and what cudald finds.
    pub fn conclude(&self, attempt: &Attempt) -> Result<()> {
        let Context {
            line,
            toolchain,
            reporter,
            ..
        } = self.context;
        if attempt.survey.is_cuda {
            reporter.notes(toolchain.note_on_toolkit());
        }
        reporter.notes(attempt.plan.device_link.iter().flat_map(|job| &job.notes));
        attempt.device_link.replay();
        if !attempt.device_link.is_success() {
            // The linker would have removed it, and make must not take it for the result.
            exec::guard_output(self.files.output).discard();
            reporter.explain(|| self.why_device_link_failed(attempt));
            return nvccs_status(&attempt.device_link, line.dialect);
        }
        attempt.outcome.replay();
        if !attempt.outcome.is_success() {
            if !self.files.link.is_partial {
                reporter.explain(|| match verify::unmended::cuda_for_32_bits(line) {
                    Some(finding) if attempt.survey.is_cuda => vec![finding],
                    _ => verify::link::after_failure(&self.facts(attempt), &attempt.outcome),
                });
            }
            return attempt.outcome.check();
        }
        reporter.notes(&attempt.plan.link.notes);
        let Some(graph) = &attempt.graph else {
            return Ok(());
        };
        reporter.judge(|| {
            let mut findings = verify::link::after_success(&self.facts(attempt), graph);
            if attempt.survey.is_cuda {
                let (needed, added) = (&attempt.survey.needed, &attempt.plan.run_path);
                let namesakes =
                    verify::namesakes::findings(graph, needed, added, self.files.finder, &findings);
                findings.extend(namesakes);
            }
            findings
        })
    }

    fn why_device_link_failed(&self, attempt: &Attempt) -> Vec<Finding> {
        let Ok(toolkit) = self.context.toolchain.toolkit() else {
            return Vec::new();
        };
        let selected = attempt
            .survey
            .facts
            .device_link
            .iter()
            .flat_map(|link| &link.modules);
        let modules: Vec<_> = selected
            .map(|one| (one.label.clone(), one.module.clone()))
            .collect();
        let files: Vec<_> = self
            .files
            .inputs
            .files
            .iter()
            .map(|input| input.path.clone())
            .collect();
        let messages = messages_of(&attempt.device_link);
        let is_library = self.files.link.is_shared;
        verify::device_link::after_failure(&modules, &files, toolkit, is_library, &messages)
    }

    fn facts<'f>(&'f self, attempt: &'f Attempt) -> verify::link::Facts<'f> {
        let files = self.files;
        verify::link::Facts {
            link: files.link,
            not_found: attempt.survey.not_found(files),
            resolution: &attempt.survey.resolution,
            finder: files.finder,
            implicit: &files.implicit,
            loader: &files.loader,
            output: files.output,
            is_cuda: attempt.survey.is_cuda,
            omits_run_paths: attempt.survey.is_cuda
                && (!self.context.policy.settings.run_paths.0
                    || attempt.survey.facts.packaging.is_some()),
            leaves_device_link: leaves_device_link(self.context.line, self.context.policy),
            links_clangs_code: self.context.line.has_prefix(&CLANGS_DEVICE_LINK),
            toolkit: self.context.toolchain.toolkit().ok(),
        }
    }
}

impl Attempt {
    fn has_failed(&self) -> bool {
        !self.outcome.is_success()
    }

    fn end(&self) -> End {
        match (self.has_failed(), self.survey.is_cuda) {
            (false, _) => End::Linked,
            (true, true) => End::FailedWithCuda,
            (true, false) => End::FailedWithoutCuda,
        }
    }
}

impl Stage for Link<'_> {
    type Changes = Changes;
    type Attempt = Attempt;

    fn attempt(&self, changes: &Changes, last: Option<&Attempt>) -> Result<Attempt> {
        for name in &changes.drivers {
            self.files.drivers.provide(name)?;
        }
        self.execute(self.prepare(changes)?, last)
    }

    fn repair(&self, attempt: &Attempt, changes: &mut Changes) -> Vec<String> {
        repairs::apply(self.context.policy, &attempt.evidence, changes);
        Vec::new()
    }

    fn verdict(&self, earlier: &Attempt, later: &Attempt) -> Verdict {
        repairs::verdict(earlier.end(), later.end())
    }
}
