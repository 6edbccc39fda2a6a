//! Holds what the compile and link stages of one line share.

use super::reporter::Reporter;
use super::runner::Runner;
use crate::args::{Dialect, Invocation};
use crate::error::{Error, Result};
use crate::exec::Outcome;
use crate::mend::Setup;
use crate::plan::Policy;
use crate::plan::nvcc::{Nvcc, Planner};
use crate::toolchain::{NvccJob, Toolchain};
use crate::verify;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub line: &'a Invocation,
    pub policy: &'a Policy,
    pub toolchain: &'a Toolchain<'a>,
    pub runner: &'a Runner,
    pub reporter: &'a Reporter<'a>,
}

impl<'a> Context<'a> {
    pub fn nvcc(self, job: NvccJob) -> Result<Nvcc> {
        self.reporter.notes(self.toolchain.note_on_toolkit());
        let (toolkit, host) = (self.toolchain.toolkit()?, self.toolchain.cuda_host()?);
        self.reporter.notes(&host.note);
        // cudald execs nvcc for such a probe, and cannot explain the failure afterwards.
        if self.policy.is_probe
            && job == NvccJob::WholeLine
            && !self.toolchain.allows_any_compiler()
            && let Some(finding) = verify::toolkit::unsupported_host(toolkit, &host.compiler)
        {
            self.reporter.despite_probe(finding);
        }
        self.toolchain.nvcc(job, self.policy, &self.runner.scratch)
    }

    pub fn setup(self) -> Setup<'a> {
        let Context { line, policy, .. } = self;
        let toolkit = self.toolchain.toolkit().ok();
        Setup {
            line,
            policy,
            toolkit,
        }
    }

    pub fn planner(self, nvcc: &'a Nvcc) -> Planner<'a> {
        Planner {
            line: self.line,
            policy: self.policy,
            nvcc,
            scratch: &self.runner.scratch,
        }
    }
}

/// A failed nvcc step exits 1, unless cudald stands in for nvcc.
pub fn nvccs_status(outcome: &Outcome, dialect: Dialect) -> Result<()> {
    match outcome.check() {
        Err(Error::Exit(_)) if dialect == Dialect::Gcc => Err(Error::Exit(1)),
        other => other,
    }
}
