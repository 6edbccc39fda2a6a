//! Stops a build whose warps could compute something else than their author meant.

use bstr::ByteSlice;

use super::Lockstep;
use super::decision::{Obstacle, Reason, function_in_step, is_from_before_volta, obstacle};
use super::gpus::{Gpus, has_old_scheduling, reads_ptx};
use super::newer_code::has_newer_branches;
use crate::args::{Invocation, Language, Mode};
use crate::config::Warps;
use crate::diagnostic::{Finding, Kind, Severity};
use crate::exec;
use crate::inspect::lanes::readable;
use crate::mend::{Case, Setup};
use crate::plan::architectures::VOLTA;
use crate::text::shown;

const PORT: &str = "write the _sync forms with the mask of the lanes that take part, and \
    __syncwarp() where lanes share memory";
const EITHER: &str = "build with CUDALD_WARPS=lockstep if the source was written for GPUs before \
    Volta, or with CUDALD_WARPS=independent if it was written for later ones";

fn error(case: &Case, predicate: &str) -> Finding {
    let source = shown(&case.compiled.source.path);
    Finding::error(Kind::UnsyncedWarpCall, format!("{source} {predicate}"))
}

pub fn of(case: &Case) -> Option<Finding> {
    if !case.is_cuda() || !case.compiled.is_success {
        None
    } else if case.choices().has_sync_forms {
        Some(with_sync_forms(case))
    } else if !case.allows(&Lockstep) || !reads_ptx(case) {
        None
    } else if !has_old_scheduling(case) {
        without_old_scheduling(case)
    } else if case.choices().is_lockstep.is_some() && Gpus::of(case) != Gpus::Old {
        needs_both(case).or_else(|| has_lost_a_kernel(case))
    } else {
        None
    }
}

/// Says why the source cannot have the old scheduling, and what would give it that.
fn explained(finding: Finding, case: &Case, reason: Reason) -> Finding {
    let accept = "CUDALD_WARPS=independent accepts independent lanes";
    let (why, help) = match obstacle(case, reason) {
        Some(Obstacle::Setting) => (
            "the setting `warps` asks for independent lanes",
            PORT.into(),
        ),
        Some(Obstacle::LinkTimeOptimization) => (
            "link-time optimisation cannot keep the old scheduling",
            format!("build without -dlto, or {PORT}; {accept}"),
        ),
        Some(Obstacle::NewerBranches) => (
            "the old scheduling would drop the code that it has for newer GPUs under `__CUDA_ARCH__`",
            match Gpus::of(case) == Gpus::Unnamed && reason == Reason::InStep {
                true => EITHER.into(),
                false => format!(
                    "CUDALD_FLAGS=-arch=sm_60 builds its code for older GPUs, which today's GPUs \
                     run too; or {PORT}; {accept}"
                ),
            },
        ),
        None if !case.allows(&Lockstep) => (
            "the mend `lockstep` is switched off",
            format!("{PORT}; {accept}"),
        ),
        None => (
            "it does not compile for compute_60",
            format!("{PORT}; {accept}"),
        ),
    };
    finding.because(why).help(help)
}

fn option_against_optimising(line: &Invocation) -> Option<&'static str> {
    let is_ptxas_at_0 = line.options().any(|arg| {
        arg.first_word().contains_str("ptxas") && arg.value.as_encoded_bytes().contains_str("-O0")
    });
    let is_debug = line.has(&["-G", "--device-debug"]);
    is_debug
        .then_some("-G")
        .or(is_ptxas_at_0.then_some("-Xptxas -O0"))
}

/// After a divergent loop, threads may not reconverge, so the `_sync` forms among the active lanes
/// can be wrong. Only the user can accept that.
fn with_sync_forms(case: &Case) -> Finding {
    let what = "uses warp shuffles or votes without _sync";
    let is_accepted = case.setup.policy.settings.warps == Warps::Independent;
    if let Some(option) = option_against_optimising(case.setup.line).filter(|_| is_accepted) {
        return error(case, &format!("{what}, and is compiled with {option}"))
            .because(
                "in unoptimised code, lanes do not reconverge after a branch, and get wrong values",
            )
            .help(format!(
                "use -lineinfo in place of {option}; if no such call follows a branch, \
                 CUDALD_ALLOW=unsynced-warp-call lets it through"
            ));
    }
    let finding = error(
        case,
        &format!("{what}, but its lanes run independently, so results may differ"),
    );
    explained(finding, case, Reason::Calls).severity(match is_accepted {
        true => Severity::Warning,
        false => Severity::Error,
    })
}

fn without_old_scheduling(case: &Case) -> Option<Finding> {
    let is_asked_for = case.setup.policy.settings.warps == Warps::Lockstep;
    let Some(function) = function_in_step(case) else {
        let finding = error(
            case,
            "does not get the old warp scheduling that the setting `warps` asks for",
        );
        return is_asked_for
            .then(|| explained(finding, case, Reason::Asked).severity(Severity::Warning));
    };
    // A source that needs a newer GPU never had the old scheduling that nvcc's default once gave.
    let is_new = || Gpus::of(case) == Gpus::Unnamed && case.tried.has_withdrawn(&Lockstep);
    let finding = error(
        case,
        "counts on the lanes of a warp moving in step, but they run independently",
    )
    .because(format!(
        "in {}, lanes share memory with no barrier",
        readable(&function)
    ));
    (is_asked_for || !is_new()).then(|| explained(finding, case, Reason::InStep))
}

/// The scheduling is chosen for a whole source, so no choice suits one that needs both.
fn needs_both(case: &Case) -> Option<Finding> {
    let lanes = case.preprocessor.lanes();
    let waiting = lanes.waiting.as_deref()?;
    // Calls without `_sync` show that the program ran with the old scheduling, if the line could give it.
    let has_calls = super::calls::are_in(&case.text());
    // So does a line without an architecture in an old project, for which nvcc chose that scheduling.
    let has_run_in_step = has_calls && Gpus::of(case) != Gpus::New
        || case.age().is_before(9)
        || Gpus::of(case) == Gpus::Unnamed && is_from_before_volta(case.age());
    if case.setup.policy.settings.warps != Warps::Auto || has_run_in_step {
        return None;
    }
    let old = match &lanes.in_step {
        Some(function) => format!(
            "in {}, lanes share memory with no barrier",
            readable(function)
        ),
        None => "it uses warp shuffles or votes without _sync".into(),
    };
    let new = format!(
        "in {}, a lane waits for a thread that may be in its own warp",
        readable(waiting)
    );
    let finding = error(
        case,
        "seems to need both lanes that move in step and independent ones",
    );
    Some(finding.evidence([old, new]).help(EITHER))
}

/// Host code may launch a kernel whose whole body stands under `#if __CUDA_ARCH__ >= 700`.
fn has_lost_a_kernel(case: &Case) -> Option<Finding> {
    let lanes = case.preprocessor.lanes();
    let kernel = lanes.idle.as_deref().filter(|_| has_newer_branches(case))?;
    let finding = error(
        case,
        "needs the warp scheduling from before Volta, and has other code for newer GPUs",
    )
    .because(format!(
        "in its code for older GPUs, the kernel {} does nothing",
        readable(kernel)
    ));
    Some(match case.setup.policy.settings.warps {
        Warps::Lockstep => finding.severity(Severity::Warning).help(PORT),
        _ => finding.help(format!(
            "if the program never launches that kernel, build with CUDALD_WARPS=lockstep; otherwise \
             {PORT}; CUDALD_WARPS=independent accepts independent lanes"
        )),
    })
}

/// Refuses a line for old GPUs whose sources nvcc compiles by itself, since they would lose the old
/// scheduling. sccache asks for a line's steps with `--dryrun`, and then runs them without cudald.
pub fn on_whole_line(setup: Setup) -> Option<Finding> {
    let Setup { line, policy, .. } = setup;
    let newest = setup
        .named_targets()
        .iter()
        .map(|it| it.through.number)
        .max()?;
    let is_lost = newest < VOLTA
        && setup.oldest() >= VOLTA
        && policy.settings.warps != Warps::Independent
        && line.has_language(Language::Cuda)
        && line.mode >= Mode::Assembly
        && !line.has(&[
            "-clean",
            "--clean-targets",
            "-fdevice-syntax-only",
            "--fdevice-syntax-only",
        ]);
    let (cause, help) = if !is_lost {
        return None;
    } else if !line.has(&["-dryrun", "--dryrun"]) {
        (
            "cudald cannot take it apart",
            "compile the CUDA sources with a plain -c, in a step of their own; \
             CUDALD_WARPS=independent accepts independent lanes",
        )
    } else if exec::ancestors().next()?.name == "sccache" {
        (
            "sccache runs nvcc's steps by itself",
            "take sccache off the line and set CUDALD_LAUNCHER=sccache, or use `cudald run`",
        )
    } else {
        return None;
    };
    let message = format!(
        "the line is for GPUs whose warps move in step, but {cause}, so its lanes would run independently"
    );
    Some(Finding::error(Kind::UnsyncedWarpCall, message).help(help))
}
