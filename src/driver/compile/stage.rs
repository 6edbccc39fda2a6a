//! Compiles sources, tries the repairs that they call for, and judges the results.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::evidence::{self, Evidence, Seen};
use super::job::{self, Goal};
use super::overlap;
use super::recipe::Recipe;
use super::repairs::{self, Scope};
use super::schedule::{self, Planned};
use super::users_gpu::{UsersGpu, makes_device_object};
use crate::args::{Dialect, Language, Role};
use crate::diagnostic::{self, Finding, Note};
use crate::driver::context::{Context, nvccs_status};
use crate::error::Result;
use crate::exec::{self, Guard, Outcome};
use crate::inspect::messages::copy_without_warnings;
use crate::plan::compile::Unit;
use crate::plan::route::Reader;
use crate::retry::{Stage, Verdict, settle};
use crate::text::{joined, shown};
use crate::{binary, mend, verify};

pub struct Compile<'a> {
    context: Context<'a>,
    units: Vec<Unit>,
    goal: Goal,
    users_gpu: OnceCell<UsersGpu>,
}

/// The part of an attempt that belongs to one source.
pub struct Compilation {
    recipe: Recipe,
    planned: Planned,
    outcome: Outcome,
    seen: Seen,
}

impl<'a> Compile<'a> {
    pub fn new(context: Context<'a>, units: Vec<Unit>, goal: Goal) -> Self {
        Compile {
            users_gpu: OnceCell::new(),
            context,
            units,
            goal,
        }
    }

    pub fn run(&self) -> Result<()> {
        let Context {
            policy,
            runner,
            reporter,
            ..
        } = self.context;
        let guard = |file: &Option<PathBuf>| file.as_deref().map(exec::guard_output);
        let _first_names: Vec<_> = self
            .units
            .iter()
            .map(|unit| guard(&unit.first_name))
            .collect();
        let guards: Vec<_> = self.units.iter().map(|unit| guard(&unit.output)).collect();

        let first = self.units.iter().map(|unit| {
            let mut recipe = Recipe::default();
            if let Some(gpu) = self.users_gpu(unit, &recipe) {
                gpu.add_to(&mut recipe);
            }
            if self.may_mend(unit) && self.goal != Goal::WholeLine {
                evidence::add_first_mends(self.context, unit, &mut recipe);
            }
            recipe
        });
        let (attempt, mut notes) = settle(self, first.collect())?;
        for (unit, one) in self.units.iter().zip(&attempt) {
            if let Some(gpu) = self.users_gpu(unit, &one.recipe) {
                notes.extend(gpu.notes(&one.recipe).into_iter().map(Note::from));
            }
        }
        for (repair, scope) in repairs::TABLE {
            if runner.is_dry_run() && (repair.is_on)(policy) && self.has_sources_in(*scope) {
                runner.foretell(repair.when, repair.then)?;
            }
        }
        reporter.notes(
            attempt
                .iter()
                .flat_map(|one| &one.planned.job.notes)
                .chain(&notes),
        );
        for (unit, one) in self.units.iter().zip(&attempt) {
            super::for_editor::record(self.context, unit, &one.recipe);
            let mends = &one.recipe.mends;
            reporter.mended(mends.listed(), &mends.places(&unit.source.path));
        }
        for one in &attempt {
            self.replay(&one.outcome, one.planned.reader)?;
        }
        // As with gcc, one source's failure does not undo the others.
        let mut result = Ok(());
        for ((unit, one), guard) in self.units.iter().zip(&attempt).zip(guards) {
            let status = self.conclude(unit, &one.outcome, one.planned.reader, || {
                let mut findings = self.findings(self.evidence(unit, &one.recipe, &one.seen));
                if one.outcome.is_success()
                    && let Some(gpu) = self.users_gpu(unit, &one.recipe)
                {
                    findings.extend(gpu.findings(unit, &one.recipe));
                }
                findings
            });
            if status.is_ok() {
                guard.into_iter().for_each(Guard::keep);
            }
            result = result.and(status);
        }
        result
    }

    /// Whether a source may get a mend before anything has failed, so that the line must be taken apart.
    pub fn may_have_first_mends(&self) -> bool {
        let mut units = self.units.iter().filter(|unit| self.may_mend(unit));
        units.any(|unit| evidence::may_have_first_mends(self.context, unit))
    }

    /// Whether one run of the host compiler over all sources calls for a repair of any.
    pub fn would_repair(&self, outcome: &Outcome) -> bool {
        let first = vec![Recipe::default(); self.units.len()];
        let mut recipes = first.clone();
        let seen = Vec::from_iter(
            self.units
                .iter()
                .map(|unit| self.seen(unit, &first[0], outcome, Reader::Host)),
        );
        let pairs = self.units.iter().zip(&seen);
        let evidence =
            Vec::from_iter(pairs.map(|(unit, seen)| self.evidence(unit, &first[0], seen)));
        self.apply_repairs(&evidence, &mut recipes);
        recipes != first
    }

    /// Prints the messages and findings of one run of the host compiler over all sources.
    pub fn conclude_as_one(&self, outcome: &Outcome) -> Result<()> {
        self.replay(outcome, Reader::Host)?;
        let is_named = |unit: &&Unit| outcome.says(unit.source.path.as_os_str().as_encoded_bytes());
        let unit = self.units.iter().find(is_named).unwrap_or(&self.units[0]);
        self.conclude(unit, outcome, Reader::Host, || {
            let seen = self.seen(unit, &Recipe::default(), outcome, Reader::Host);
            self.findings(self.evidence(unit, &Recipe::default(), &seen))
        })
    }

    fn evidence<'e>(&'e self, unit: &'e Unit, recipe: &'e Recipe, seen: &'e Seen) -> Evidence<'e> {
        let context = self.context;
        Evidence {
            context,
            unit,
            recipe,
            seen,
        }
    }

    fn seen(&self, unit: &Unit, recipe: &Recipe, outcome: &Outcome, reader: Reader) -> Seen {
        let seen = Seen::of(outcome, reader, unit.output.as_deref());
        let plain = self
            .evidence(unit, recipe, &seen)
            .with_plain_messages(outcome);
        plain.unwrap_or(seen)
    }

    fn users_gpu(&self, unit: &Unit, recipe: &Recipe) -> Option<&UsersGpu> {
        let gather = || UsersGpu::gather(self.context);
        makes_device_object(unit, recipe).then(|| self.users_gpu.get_or_init(gather))
    }

    fn may_mend(&self, unit: &Unit) -> bool {
        let Context { line, policy, .. } = self.context;
        policy.settings.mend.is_on() && Scope::EachSource.covers(line, &unit.source)
    }

    fn apply_repairs(&self, evidence: &[Evidence], recipes: &mut [Recipe]) -> Vec<Note> {
        if self.context.runner.is_dry_run() {
            return Vec::new();
        }
        let cases = Vec::from_iter(evidence.iter().map(Evidence::case));
        let notes = repairs::apply(self.context.policy, &cases, recipes);
        for (
            (
                Evidence {
                    unit,
                    recipe: tried,
                    ..
                },
                case,
            ),
            recipe,
        ) in evidence.iter().zip(&cases).zip(recipes)
        {
            if recipe.mends != tried.mends && case.messages().missing_header().is_some() {
                evidence::look_ahead(self.context, unit, recipe, true);
            }
            match (self.users_gpu(unit, tried), self.users_gpu(unit, recipe)) {
                // A mend has made a C++ file CUDA.
                (None, Some(gpu)) => gpu.add_to(recipe),
                (Some(gpu), _) if recipe == *tried => gpu.take_back(&case.compiled, recipe),
                _ => {}
            }
            if recipe == *tried && !case.compiled.is_success && self.may_mend(unit) {
                recipe.mends.give_way(case);
            }
        }
        notes
    }

    fn has_sources_in(&self, scope: Scope) -> bool {
        self.units
            .iter()
            .any(|unit| scope.covers(self.context.line, &unit.source))
    }

    fn replay(&self, outcome: &Outcome, reader: Reader) -> Result<()> {
        // With -E and -M, standard output is the result itself, so an error in writing it fails
        // the line.
        diagnostic::answer(&outcome.stdout)?;
        // nvcc is not given gcc's -w, which would hide the warnings that show a need for -rdc.
        let line = self.context.line;
        if reader == Reader::Nvcc && line.dialect == Dialect::Gcc && line.has(&["-w"]) {
            let _ = copy_without_warnings(outcome.stderr.reader(), &mut std::io::stderr().lock());
        } else {
            outcome.replay_messages();
        }
        Ok(())
    }

    fn findings(&self, evidence: Evidence) -> Vec<Finding> {
        let (case, toolchain) = (evidence.case(), self.context.toolchain);
        let compiler = || toolchain.compiler_for(evidence.unit.source.language).ok();
        let mut findings = verify::compile::findings(&case.compiled, &compiler);
        if Scope::EachSource.covers(self.context.line, &evidence.unit.source) {
            findings.extend(mend::findings(&case));
            if !case.compiled.is_success {
                let has_cause = findings.iter().any(Finding::is_error);
                findings.extend(case.mends.withheld(&case, has_cause));
            }
        }
        findings
    }

    fn conclude(
        &self,
        unit: &Unit,
        outcome: &Outcome,
        reader: Reader,
        findings: impl FnOnce() -> Vec<Finding>,
    ) -> Result<()> {
        if outcome.is_success() {
            return self.context.reporter.judge(findings);
        }
        self.context.reporter.explain(findings);
        let what = format!("the compile of {}", shown(&unit.source.path));
        self.context.reporter.failed(&what, outcome);
        match reader {
            Reader::Host => outcome.check(),
            Reader::Nvcc => nvccs_status(outcome, self.context.line.dialect),
        }
    }

    /// Whether the device code of the new objects and of the line's other inputs could supply all
    /// that the new objects need.
    fn is_device_code_complete(&self) -> bool {
        let line = self.context.line;
        let inputs = line.with_role(Role::Input(Language::None));
        let mut others: Vec<_> = inputs.map(|arg| PathBuf::from(&arg.value)).collect();
        for folder in line.with_role(Role::LibraryDir) {
            let archives = line
                .with_role(Role::Library)
                .map(|name| joined(joined("lib", &name.value), ".a"));
            others.extend(archives.map(|name| Path::new(&folder.value).join(name)));
        }
        let modules_of = |path: &PathBuf| {
            binary::modules_in(path)
                .into_iter()
                .map(|(_, module)| module)
        };
        let own: Vec<_> = self
            .units
            .iter()
            .flat_map(|unit| &unit.output)
            .flat_map(modules_of)
            .collect();
        let providers: Vec<_> = others.iter().flat_map(modules_of).collect();
        verify::device_link::unresolved(&own, &providers).is_empty()
    }
}

impl Stage for Compile<'_> {
    type Changes = Vec<Recipe>;
    type Attempt = Vec<Compilation>;

    fn attempt(
        &self,
        recipes: &Vec<Recipe>,
        last: Option<&Vec<Compilation>>,
    ) -> Result<Vec<Compilation>> {
        let (mut attempt, mut changed) = (Vec::new(), Vec::new());
        for (index, (unit, recipe)) in self.units.iter().zip(recipes).enumerate() {
            let planned = job::plan(self.context, unit, recipe, self.goal)?;
            let same = last
                .map(|last| &last[index])
                .filter(|last| last.planned.job.does_the_same_as(&planned.job));
            if same.is_none() {
                changed.push(index);
            }
            let outcome = same.map(|same| same.outcome.clone()).unwrap_or_default();
            attempt.push(Compilation {
                seen: same.map(|same| same.seen.clone()).unwrap_or_default(),
                recipe: recipe.clone(),
                planned,
                outcome,
            });
        }
        let jobs: Vec<_> = changed
            .iter()
            .map(|&index| &attempt[index].planned)
            .collect();
        let Context {
            line,
            policy,
            toolchain,
            runner,
            ..
        } = self.context;
        let outcomes = schedule::run(runner, &jobs, line, &policy.settings, toolchain.launcher())?;
        for (index, outcome) in changed.into_iter().zip(outcomes) {
            let one = &mut attempt[index];
            one.seen = self.seen(
                &self.units[index],
                &one.recipe,
                &outcome,
                one.planned.reader,
            );
            if one.planned.has_chains {
                one.seen.kept = Some(overlap::folder(&runner.scratch, &one.planned.job.command));
            }
            one.outcome = outcome;
        }
        Ok(attempt)
    }

    fn repair(&self, attempt: &Vec<Compilation>, recipes: &mut Vec<Recipe>) -> Vec<Note> {
        if self.goal == Goal::WholeLine && attempt.iter().all(|one| one.outcome.is_success()) {
            return Vec::new();
        }
        let pairs = self.units.iter().zip(attempt);
        let evidence = pairs.map(|(unit, one)| self.evidence(unit, &one.recipe, &one.seen));
        self.apply_repairs(&Vec::from_iter(evidence), recipes)
    }

    fn verdict(&self, earlier: &Vec<Compilation>, later: &Vec<Compilation>) -> Verdict {
        let has_worked =
            |attempt: &[Compilation]| attempt.iter().all(|one| one.outcome.is_success());
        let is_relocatable = |attempt: &[Compilation]| {
            attempt
                .iter()
                .any(|one| repairs::made_relocatable(&one.recipe))
        };
        // A variable that is defined nowhere links only as a private copy, as it did before.
        let will_link =
            || is_relocatable(earlier) || !is_relocatable(later) || self.is_device_code_complete();
        // A mend that has let a mistake through is withdrawn, and the mistake is an error again.
        let mut pairs = earlier.iter().zip(later);
        let has_withdrawn =
            pairs.any(|(old, new)| new.recipe.mends.has_withdrawn_more_than(&old.recipe.mends));
        // The old warp scheduling answers its own failures: it raises its target, or is withdrawn.
        let is_lockstep = |one: &Compilation| one.recipe.mends.choices().is_lockstep == Some(true);
        let mut pairs = earlier.iter().zip(later);
        let has_new_warps = pairs.any(|(old, new)| is_lockstep(old) != is_lockstep(new));
        let may_fail = has_withdrawn || has_new_warps || !has_worked(earlier);
        match may_fail || has_worked(later) && will_link() {
            true => Verdict::Adopt,
            false => Verdict::Undo,
        }
    }
}
