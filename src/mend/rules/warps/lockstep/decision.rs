//! Why a source wants the old warp scheduling, and what can stand in the way.

use super::gpus::{Gpus, reads_ptx};
use super::newer_code::has_newer_branches;
use crate::args::architectures::{Code, Target};
use crate::args::nvcc::Effect;
use crate::config::Warps;
use crate::inspect::project::Age;
use crate::mend::{Case, Subjects};

/// The subjects of the mend. Any other subject is the number of an architecture that the source needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The line names only old GPUs, or the setting asks for the old scheduling.
    Asked,
    /// The project is from the time when all GPUs had that scheduling.
    Age,
    /// The source has shuffles or votes without `_sync`.
    Calls,
    /// The PTX shows lanes that share memory with no barrier.
    InStep,
    /// The PTX shows a lane that waits for another. That outweighs the project's age.
    Waits,
    /// nvcc gives the source the old scheduling by itself, and the PTX has a lock.
    Lock,
    /// The setting asks for independent lanes, where nvcc would not give them.
    Independent,
}

impl Reason {
    pub fn subject(self) -> String {
        let name = match self {
            Reason::Asked => "asked",
            Reason::Age => "age",
            Reason::Calls => "calls",
            Reason::InStep => "in step",
            Reason::Waits => "waits",
            Reason::Lock => "lock",
            Reason::Independent => "independent",
        };
        name.into()
    }

    pub fn is_in(self, subjects: &Subjects) -> bool {
        subjects.contains(&self.subject())
    }
}

/// Whether a project is old and knows nothing of Volta. nvcc's default had the old scheduling until
/// CUDA 13, but `clockRate` and the other things that CUDA 13 removed are no sign of it.
pub fn is_from_before_volta(age: &Age) -> bool {
    age.is_before(9) || age.is_before(12) && !age.is_since(9)
}

pub fn is_lockstep(subjects: &Subjects) -> bool {
    let has = |reason: Reason| reason.is_in(subjects);
    has(Reason::Asked)
        || has(Reason::Calls)
        || has(Reason::InStep)
        || has(Reason::Age) && !has(Reason::Waits)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Setting,
    /// Such code gets its target only at the link.
    LinkTimeOptimization,
    /// The old scheduling would drop code that is meant to run.
    NewerBranches,
}

pub fn obstacle(case: &Case, reason: Reason) -> Option<Obstacle> {
    let (line, setting) = (case.setup.line, case.setup.policy.settings.warps);
    let is_lto = |it: &Target| matches!(it.code, Code::Lto(_));
    // A source's branch for old GPUs is a complete program if the build was ever meant to take it.
    // Calls without `_sync` prove that, since they never compiled for a new GPU.
    let may_take_old_branches = || match (Gpus::of(case), reason) {
        (Gpus::Old, _)
        | (Gpus::OldAndNew, Reason::Calls | Reason::InStep)
        | (Gpus::Unnamed, Reason::Calls) => true,
        (Gpus::Unnamed, Reason::InStep) => setting == Warps::Lockstep || case.age().is_before(9),
        _ => false,
    };
    if setting == Warps::Independent {
        Some(Obstacle::Setting)
    } else if line.has_nvcc(Effect::LinkTimeOptimization)
        || case.setup.named_targets().iter().any(is_lto)
    {
        Some(Obstacle::LinkTimeOptimization)
    } else {
        (!may_take_old_branches() && has_newer_branches(case)).then_some(Obstacle::NewerBranches)
    }
}

/// The function that counts on lanes moving in step. A source with code for the tensor cores was
/// tested on the GPUs that have them, and its host code may choose that code at run time.
pub fn function_in_step(case: &Case) -> Option<String> {
    let lanes = reads_ptx(case).then(|| case.preprocessor.lanes())?;
    lanes
        .in_step
        .clone()
        .filter(|_| lanes.for_new_gpus.is_none())
}
