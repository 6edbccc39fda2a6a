//! The warp scheduling from before Volta, in which the lanes of a warp move in step.
//!
//! ptxas and the driver take the scheduling from the PTX's `.target`, whatever GPU they compile for.
//! So the source is compiled through compute_60. Where nvcc no longer has that architecture,
//! lockstep.h gives the source its macros, and ptx.rs changes the target of cicc's output.

mod decision;
pub mod findings;
mod newer_code;
pub mod ptx;

use bstr::ByteSlice;

use super::{calls, gpus, newer_features};
use crate::args::Mode;
use crate::config::Warps;
use crate::diagnostic::Finding;
use crate::mend::fix::file;
use crate::mend::*;
use crate::plan::architectures::{Schedule, VOLTA};
use decision::{Reason, function_in_step, is_from_before_volta, is_lockstep, obstacle};
use gpus::{Gpus, has_old_code, has_old_scheduling, reads_ptx};
use newer_code::uses_voltas_calls;

pub struct Lockstep;

/// Since CUDA 12, this pass of cicc's moves a lock's critical section out of the loop that takes the
/// lock. The lane that has won then waits for the others, which wait for the lock.
const NO_JUMP_THREADING: &str = "-disable-JumpThreadingPass";

about!(
    Lockstep,
    About {
        name: "lockstep",
        class: Class::Lenient(Era::OldCompilers),
        scope: Scope::Cuda,
        explanation: "The source counts on the lanes of a warp moving in step, as they did before Volta. \
            Today's GPUs still do so for PTX whose target is sm_60, so cudald gives the source \
            that target.",
        example: "sum += __shfl_down(sum, 16);",
        port: "write the _sync forms, and call __syncwarp() where lanes share memory",
    }
);

/// Returns the reason as a subject, if the source can have the old scheduling and does not get it
/// from nvcc.
fn because(case: &Case, reason: Reason) -> Found {
    let can_be_had = case.is_cuda()
        && case.setup.line.mode >= Mode::SyntaxOnly
        && (case.choices().is_lockstep == Some(true)
            || !has_old_scheduling(case) && obstacle(case, reason).is_none());
    Found::from_iter(can_be_had.then(|| reason.subject()))
}

/// Whether the source can only have been tested with the old scheduling.
fn is_from_that_time(case: &Case, gpus: Gpus) -> bool {
    gpus != Gpus::New
        && !has_old_scheduling(case)
        && is_from_before_volta(case.age())
        && !uses_voltas_calls(&case.text())
}

impl SourceMend for Lockstep {
    fn in_line(&self, case: &Case) -> Found {
        let policy = case.setup.policy;
        if !case.is_cuda() || case.setup.line.mode < Mode::SyntaxOnly {
            return Found::new();
        }
        match (policy.settings.warps, Gpus::of(case)) {
            (Warps::Independent, _) if has_old_code(case) => vec![Reason::Independent.subject()],
            // A build system reads nvcc's own variables from what its probe prints.
            _ if policy.is_probe => Found::new(),
            (Warps::Lockstep, _) | (Warps::Auto, Gpus::Old) => because(case, Reason::Asked),
            (Warps::Auto, gpus) if is_from_that_time(case, gpus) => because(case, Reason::Age),
            _ => Found::new(),
        }
    }

    /// A source's own template for `__shfl` would compile, and call itself.
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        let has_shuffle = calls::SHUFFLES
            .iter()
            .any(|name| text.calls(name).next().is_some());
        let is_certain = calls::SHUFFLES.iter().any(|name| text.needs(name))
            || has_shuffle && Gpus::of(case) == Gpus::Unnamed && !uses_voltas_calls(text);
        match is_certain && !has_old_scheduling(case) {
            true => because(case, Reason::Calls),
            false => Found::new(),
        }
    }

    fn in_errors(&self, case: &Case) -> Found {
        match newer_features::needed(case) {
            Some((number @ 61..VOLTA, _)) if case.tried.has(self) => vec![number.to_string()],
            _ if calls::are_missed(case) => because(case, Reason::Calls),
            _ if case.mends.has(self) => Found::new(),
            // A C++ file may only now have become CUDA.
            _ => self.in_line(case),
        }
    }

    fn in_output(&self, case: &Case) -> Found {
        if !case.is_cuda() {
            return Found::new();
        }
        let is_for_age_alone = case.tried.of(self).is_some_and(|it| {
            Reason::Age.is_in(it) && !Reason::Calls.is_in(it) && !Reason::InStep.is_in(it)
        });
        let has_lock = || reads_ptx(case) && case.preprocessor.lanes().waiting.is_some();
        if !has_old_scheduling(case) && calls::have_slipped_through(case) {
            because(case, Reason::Calls)
        } else if is_for_age_alone && has_lock() {
            let reason = match function_in_step(case) {
                _ if calls::are_in(&case.text()) => Reason::Calls,
                Some(_) => Reason::InStep,
                None => Reason::Waits,
            };
            vec![reason.subject()]
        } else if !has_old_scheduling(case) && function_in_step(case).is_some() {
            because(case, Reason::InStep)
        } else if has_old_code(case) && case.setup.version() >= 12 && has_lock() {
            vec![Reason::Lock.subject()]
        } else {
            Found::new()
        }
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        if case.mends.has(self) {
            return Found::new();
        }
        let found = self.in_line(case);
        match found.is_empty() && calls::are_needed_by(text) {
            true => because(case, Reason::Calls),
            false => found,
        }
    }

    /// Each reason dates the source by itself, or follows from the project's age.
    fn shows_age(&self, _: &Case) -> bool {
        true
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        has_old_scheduling(case)
            && newer_features::needed(case).is_some_and(|(number, _)| number >= VOLTA)
    }

    fn is_suspect(&self, case: &Case) -> bool {
        has_old_scheduling(case)
    }

    fn choose(&self, reasons: &Subjects, choices: &mut Choices) {
        if is_lockstep(reasons) || Reason::Independent.is_in(reasons) {
            choices.is_lockstep = Some(is_lockstep(reasons));
        }
    }

    fn fix(&self, reasons: &Subjects, setup: Setup, fix: &mut Fix) {
        if Reason::Independent.is_in(reasons) {
            fix.schedule = Some(Schedule::Independent);
            return;
        }
        let mut values = setup.line.options().map(|arg| arg.value.as_encoded_bytes());
        if (is_lockstep(reasons) || Reason::Lock.is_in(reasons))
            && setup.version() >= 12
            && !values.any(|it| it.contains_str(NO_JUMP_THREADING))
        {
            fix.add([format!("-Xcicc=--Xopt,{NO_JUMP_THREADING}")]);
        }
        if !is_lockstep(reasons) {
            return;
        }
        let targets = setup.named_targets();
        let named = targets.iter().map(|target| target.through.number);
        let numbers = named.chain(newer_features::largest_number(reasons));
        // Today's CUB has no code for architectures before sm_60.
        let number = numbers
            .filter(|it| (60..VOLTA).contains(it))
            .max()
            .unwrap_or(60);
        fix.schedule = Some(Schedule::Lockstep(number.max(setup.oldest())));
        if setup.oldest() >= VOLTA || (targets.is_empty() && setup.names_an_architecture()) {
            fix.ptx_target = Some(number);
            fix.put_first(
                self.name(),
                [file(("cuda_runtime.h", include_str!("lockstep.h")))],
            );
        }
    }

    /// Keeping what the line has asked for overrides nothing, so that gets no note.
    fn note(&self, reasons: &Subjects) -> Vec<String> {
        let note = if !is_lockstep(reasons) || Reason::Asked.is_in(reasons) {
            return Vec::new();
        } else if Reason::Calls.is_in(reasons) {
            "warp calls without _sync (with the warp scheduling from before Volta)"
        } else if Reason::InStep.is_in(reasons) {
            "lanes that share memory with no barrier (with the warp scheduling from before Volta)"
        } else {
            "the warp scheduling from before Volta"
        };
        vec![note.into()]
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        Vec::from_iter(findings::of(case))
    }
}
