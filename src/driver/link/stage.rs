//! A link of objects, as a stage of the retry loop.

use std::path::{Path, PathBuf};

use super::attempt::{Attempt, Prepared};
use super::evidence::Evidence;
use super::files::{Files, Linker};
use super::repairs::{self, End, Scope};
use super::{linker, mends, report};
use crate::args::Language;
use crate::diagnostic::Note;
use crate::driver::context::Context;
use crate::error::Result;
use crate::host::precedence::Origin;
use crate::mend::LinkFix;
use crate::plan::link::Changes;
use crate::retry::{Stage, Verdict, settle_from};

pub struct Link<'a> {
    pub context: Context<'a>,
    /// The objects, each with the index on the line of the source that it was compiled from.
    pub objects: &'a [(usize, PathBuf)],
    pub output: &'a Path,
}

impl<'a> Link<'a> {
    fn prepare(&self, linker: Linker) -> Result<Prepared<'a>> {
        let files = Files::open(self.context, linker, self.objects, self.output)?;
        Prepared::new(&files, &Changes::default())
    }

    /// A CUDA link goes to the compiler that nvcc was told to use, and any other to the usual one.
    pub fn prepare_first(&self) -> Result<Prepared<'a>> {
        let usual = self.context.toolchain.compiler_for_line()?;
        let named = match self.context.toolchain.compiler_named_for_nvcc() {
            Ok(Some((compiler, origin))) if origin != Origin::CcbinOnLine => compiler,
            // A variable that names no compiler must not stop a link without CUDA.
            _ => return self.prepare(Linker::of(usual)),
        };
        if !self.context.line.has_language(Language::Cuda) {
            let prepared = self.prepare(Linker::of(usual.clone()))?;
            if !prepared.survey.is_cuda {
                return Ok(prepared);
            }
        }
        self.prepare(Linker {
            fallback: Some(usual),
            ..Linker::of(named)
        })
    }

    pub fn run(&self, first: Prepared<'a>) -> Result<()> {
        let unchanged = (
            first.files.linker.clone(),
            LinkFix::default(),
            Changes::default(),
        );
        let (attempt, notes) = settle_from(self, first.execute(None)?, unchanged)?;
        if self.context.runner.is_dry_run() {
            self.foretell(&attempt)?;
        }
        self.context.reporter.notes(notes);
        report::conclude(&attempt)
    }

    /// Prints, in a dry run, what a failure would lead to and which other repairs may follow.
    fn foretell(&self, first: &Attempt) -> Result<()> {
        let Context { policy, runner, .. } = self.context;
        let (link, survey) = (&first.files.link, &first.survey);
        let mut changes = Changes::default();
        let failure = Evidence {
            has_failed: true,
            allows_undefined: link.leaves_undefined,
            ..Evidence::default()
        };
        repairs::apply(policy, &failure, &mut changes);
        changes.takes_only_used_members = false;
        let second = Prepared::new(&first.files, &changes)?.plan.link;
        if !second.does_the_same_as(&first.plan.link) {
            runner.foretell("that leaves symbols undefined", &second.to_string())?;
        }
        for (repair, scope) in repairs::TABLE {
            let is_in_scope = match scope {
                Scope::AnyLink => true,
                Scope::Programs => !link.is_shared && !link.is_partial,
                Scope::LinesThatAllowUndefined => link.leaves_undefined,
                Scope::DeviceLinks => survey.facts.device_link.is_some(),
                Scope::AddedCxxRuntime => !survey.cxx_runtime.is_empty(),
            };
            if is_in_scope && (repair.is_on)(policy) {
                runner.foretell(repair.when, repair.then)?;
            }
        }
        if survey.is_cuda && policy.settings.mend.is_on() {
            runner.foretell(
                "it fails for want of MPI, on an input that is not position independent, or on a variable that several C files define",
                "the link again, with the mend mpi, no-pie or common-variables",
            )?;
        }
        Ok(())
    }
}

impl<'a> Stage for Link<'a> {
    type Changes = (Linker, LinkFix, Changes);
    type Attempt = Attempt<'a>;

    fn attempt(
        &self,
        (linker, fix, changes): &Self::Changes,
        last: Option<&Attempt<'a>>,
    ) -> Result<Attempt<'a>> {
        let line = mends::mended_line(self.context.line, fix)?;
        // Each compiler has folders and libraries of its own.
        let last =
            last.filter(|it| it.files.linker == *linker && it.files.context.line.args == line.args);
        let files = match last {
            Some(last) => last.files.clone(),
            None => Files::open(
                Context {
                    line,
                    ..self.context
                },
                linker.clone(),
                self.objects,
                self.output,
            )?,
        };
        for name in &changes.drivers {
            files.drivers.provide(name)?;
        }
        Prepared::new(&files, changes)?.execute(last)
    }

    /// The mends wait until no repair has an answer, unless the link has no CUDA and so gets only one
    /// retry. Another linker is the last resort, and starts again without the repairs.
    fn repair(&self, attempt: &Attempt, (linker, fix, changes): &mut Self::Changes) -> Vec<Note> {
        let (fix_before, before) = (fix.clone(), changes.clone());
        repairs::apply(self.context.policy, &attempt.evidence, changes);
        if (*changes == before || !attempt.survey.is_cuda)
            && let Some(link) = mends::failed_link(attempt)
        {
            link.add_mends(fix);
        }
        if *changes == before
            && *fix == fix_before
            && let Some(better) = linker::better(attempt)
        {
            (*linker, *changes) = (better, Changes::default());
        }
        changes.merges_c_variables = fix.merges_c_variables;
        fix.notes[fix_before.notes.len()..]
            .iter()
            .map(Note::from)
            .collect()
    }

    fn verdict(&self, earlier: &Attempt, later: &Attempt) -> Verdict {
        let end = |attempt: &Attempt| match (attempt.outcome.is_success(), attempt.survey.is_cuda) {
            (true, _) => End::Linked,
            (false, true) => End::FailedWithCuda,
            // A new linker's first attempt does not know yet what the earlier ones have shown.
            (false, false) if earlier.survey.is_cuda => End::FailedWithCuda,
            (false, false) => End::FailedWithoutCuda,
        };
        repairs::verdict(end(earlier), end(later))
    }
}
