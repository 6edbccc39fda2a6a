//! The warp scheduling from before Volta, in which the lanes of a warp move in step.
//!
//! ptxas and the driver take it from the PTX's `.target`, whatever GPU they compile for. So the
//! source goes through compute_60. Where nvcc no longer has that, lockstep.h gives the source its
//! macros, and ptx.rs gives its target to the PTX of the oldest that nvcc does have.

use bstr::ByteSlice;

pub mod ptx;

use super::architecture::{self, Architecture};
use super::sync_forms::SyncForms;
use crate::args::architectures::{Code, is_architecture_option};
use crate::args::nvcc::Effect;
use crate::args::{Language, Mode};
use crate::config::Warps;
use crate::diagnostic::{Finding, Kind};
use crate::exec;
use crate::inspect::messages::{Fault, Message};
use crate::mend::fix::file;
use crate::mend::*;
use crate::plan::architectures::{Schedule, VOLTA};
use crate::text::shown;

pub struct Lockstep;

pub const SHUFFLES: [&str; 4] = ["__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"];
pub const VOTES: [&str; 3] = ["__any", "__all", "__ballot"];

/// The subjects say why. A number among them is an architecture that the source needs.
const FOR_THE_LINE: &str = "line";
const FOR_WARP_CALLS: &str = "calls";
const FOR_OLD_CODE: &str = "old";
/// The setting asks for the other schedule.
const INDEPENDENT: &str = "independent";

/// The oldest and the newest virtual architecture that the line names, or a mend has chosen.
fn named(case: &Case) -> Option<(u32, u32)> {
    let targets = case.setup.named_targets();
    let raised = case.mends.of(&Architecture).and_then(architecture::raised);
    let numbers = targets
        .iter()
        .map(|target| target.through.number)
        .chain(raised);
    numbers.clone().min().zip(numbers.max())
}

fn names_only_old(case: &Case) -> bool {
    named(case).is_some_and(|(_, newest)| newest < VOLTA)
}

/// Whether the next compile has the old scheduling, by this mend or by itself.
pub fn is_in_effect(case: &Case) -> bool {
    let is_old =
        named(case).is_none() && !case.setup.names_an_architecture() || names_only_old(case);
    match case.mends.of(&Lockstep) {
        Some(reasons) => !reasons.contains(INDEPENDENT),
        None => is_old && case.setup.oldest() < VOLTA,
    }
}

/// Whether a compile has failed on warp calls or PTX without `.sync`.
pub fn misses_warp_calls(case: &Case) -> bool {
    let is_unsynced = |it: &Message| matches!(it.fault, Fault::UnsyncedInstruction(_));
    // A source's own overloads hide that the toolkit's are gone.
    let is_shuffle = |word: &str| SHUFFLES.contains(&word);
    case.is_cuda()
        && (case
            .errors()
            .any(|error| is_unsynced(error) || error.names().any(is_shuffle))
            || case
                .words_of_refused_calls()
                .iter()
                .any(|word| is_shuffle(word)))
}

/// Only ptxas refuses a vote without `.sync`. Where it does not run, the driver will.
pub fn has_vote_that_cannot_load(case: &Case) -> bool {
    let is_ptx = || case.setup.line.has(&["-ptx", "--ptx"]) && case.compiled.output.is_some();
    case.messages()
        .all()
        .any(|it| matches!(it.fault, Fault::UnsyncedInstruction(_)))
        && (is_ptx() || case.compiled.has_only_ptx())
}

pub fn has_warp_calls(text: &Text) -> bool {
    SHUFFLES
        .iter()
        .chain(&VOTES)
        .any(|name| text.calls(name).next().is_some())
}

fn uses_voltas(text: &Text) -> bool {
    let is_voltas = |word: &str| {
        word.starts_with("__") && word.ends_with("_sync")
            || matches!(
                word,
                "__syncwarp" | "__activemask" | "__nanosleep" | "cooperative_groups"
            )
    };
    text.words()
        .any(|word| is_voltas(word) && text.has(&[word]))
        || text.includes_under("cooperative_groups")
        || text.includes_under("cuda/")
}

/// Code under `#if __CUDA_ARCH__ >= 700` must never vanish.
fn changes_with_architecture(case: &Case) -> bool {
    let text = case.text();
    if text.is_cut_short {
        return true;
    }
    let on_line = case
        .setup
        .line
        .options()
        .any(|arg| arg.value.as_encoded_bytes().contains_str("ARCH"));
    if !on_line && !text.mentions(&["ARCH", "NV_IF", "NV_DISPATCH"]) {
        return false;
    }
    let own = |number| {
        let text = case.preprocessor.text(Pass::DeviceAs(number));
        Vec::from_iter(text.own_tokens().map(|at| text.token(at).to_vec()))
    };
    let old = own(60);
    let mut newer = Vec::from_iter(
        case.setup
            .named_targets()
            .iter()
            .map(|it| it.through.number),
    );
    if newer.is_empty() {
        return Vec::from_iter(text.own_tokens().map(|at| text.token(at))) != old;
    }
    newer.dedup();
    newer
        .into_iter()
        .any(|number| number >= VOLTA && own(number) != old)
}

/// `reason`, if the source can and may have it.
fn because(case: &Case, reason: &str) -> Found {
    let Setup { line, policy, .. } = case.setup;
    // Such code gets its target at the link.
    let is_for_lto = line.has_nvcc(Effect::LinkTimeOptimization)
        || case
            .setup
            .named_targets()
            .iter()
            .any(|it| matches!(it.code, Code::Lto(_)));
    let names_newer = case.setup.names_an_architecture() && !names_only_old(case);
    let can_be_had = case.is_cuda()
        && line.mode >= Mode::SyntaxOnly
        && policy.settings.warps != Warps::Independent
        && !is_for_lto
        && (case.mends.has(&Lockstep)
            || !(is_in_effect(case) || names_newer && changes_with_architecture(case)));
    Found::from_iter(can_be_had.then(|| reason.into()))
}

/// Whether the line or the setting asks for it, where nvcc would not give it.
fn is_asked_for(case: &Case) -> bool {
    // A build system reads nvcc's own variables from what its probe prints.
    case.is_cuda()
        && !case.setup.policy.is_probe
        && match case.setup.policy.settings.warps {
            Warps::Auto => names_only_old(case),
            Warps::Lockstep => true,
            Warps::Independent => false,
        }
}

/// Until CUDA 13, nvcc's default had the old scheduling. The `arch` setting names the user's GPUs,
/// and says nothing about the source.
fn meant_the_old_default(case: &Case, text: &Text) -> bool {
    case.is_cuda() && !case.setup.line.options().any(is_architecture_option) && !uses_voltas(text)
}

fn is_refused_to_old_code(case: &Case) -> bool {
    case.age().is_before(12)
        && case.setup.policy.settings.warps == Warps::Auto
        && !case.setup.line.options().any(is_architecture_option)
        && !case.tried.has(&Lockstep)
        && (case.setup.names_an_architecture()
            || case.setup.line.has_nvcc(Effect::LinkTimeOptimization))
        && meant_the_old_default(case, &case.text())
}

/// For a line that nvcc does whole, such as one with `--run`, where cudald can mend nothing.
pub fn on_whole_line(setup: Setup) -> Option<Finding> {
    let targets = setup.named_targets();
    let is_old = targets.iter().map(|it| it.through.number).max()? < VOLTA;
    let is_wanted = is_old && setup.policy.settings.warps != Warps::Independent;
    if !is_wanted || !setup.line.has_language(Language::Cuda) || setup.oldest() < VOLTA {
        return None;
    }
    let message = |cause| {
        format!(
            "the line is for GPUs whose warps move in step, but {cause}, so its lanes run \
             independently and results may differ"
        )
    };
    if !setup.line.has(&["-dryrun", "--dryrun"]) {
        let finding = Finding::warning(Kind::UnsyncedWarpCall, message("nvcc does it whole"));
        return Some(finding.help("compile the CUDA sources with -c, in a step of their own"));
    }
    // sccache runs the steps that the dry run lists, and would show no warning.
    let message = message("sccache runs nvcc's steps by itself");
    (exec::ancestors().next()?.name == "sccache").then(|| {
        Finding::error(Kind::UnsyncedWarpCall, message)
            .help("take sccache off the line and set CUDALD_LAUNCHER=sccache, or use `cudald run`")
    })
}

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

impl SourceMend for Lockstep {
    fn in_line(&self, case: &Case) -> Found {
        if case.is_cuda() && case.setup.policy.settings.warps == Warps::Independent {
            let has_old = named(case).is_none_or(|(oldest, _)| oldest < VOLTA);
            let is_needed = has_old && case.setup.oldest() < VOLTA;
            return Found::from_iter(is_needed.then(|| INDEPENDENT.into()));
        }
        match is_asked_for(case) {
            true => because(case, FOR_THE_LINE),
            false => Found::new(),
        }
    }

    /// A source's own template for `__shfl` would compile, and call itself.
    fn in_text(&self, case: &Case, text: &Text) -> Found {
        let has_shuffle = SHUFFLES
            .iter()
            .any(|name| text.calls(name).next().is_some());
        let is_certain = SHUFFLES.iter().any(|name| text.needs(name))
            || has_shuffle && meant_the_old_default(case, text);
        match is_certain && !case.mends.has(self) {
            true => because(case, FOR_WARP_CALLS),
            false => Found::new(),
        }
    }

    fn in_errors(&self, case: &Case) -> Found {
        match architecture::needed(case) {
            Some((number @ 61..VOLTA, _)) if case.tried.has(self) => vec![number.to_string()],
            _ if misses_warp_calls(case) => because(case, FOR_WARP_CALLS),
            // A C++ file may only now have become CUDA.
            _ if case.mends.has(self) => Found::new(),
            _ => self.in_line(case),
        }
    }

    fn in_output(&self, case: &Case) -> Found {
        match !case.tried.has(self) && has_vote_that_cannot_load(case) {
            true => because(case, FOR_WARP_CALLS),
            false => Found::new(),
        }
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        if case.mends.has(self) {
            Found::new()
        } else if is_asked_for(case) {
            self.in_line(case)
        } else if VOTES.iter().chain(&SHUFFLES).any(|name| text.needs(name)) {
            because(case, FOR_WARP_CALLS)
        } else if case.age().is_before(12) && meant_the_old_default(case, text) {
            because(case, FOR_OLD_CODE)
        } else {
            Found::new()
        }
    }

    /// A retired architecture or a warp call without `_sync` dates this source, whatever the others are.
    fn shows_age(&self, _: &Case) -> bool {
        true
    }

    fn is_to_blame(&self, case: &Case) -> bool {
        is_in_effect(case) && architecture::needed(case).is_some_and(|(number, _)| number >= VOLTA)
    }

    fn is_suspect(&self, case: &Case) -> bool {
        is_in_effect(case)
    }

    fn fix(&self, reasons: &Subjects, setup: Setup, fix: &mut Fix) {
        if reasons.contains(INDEPENDENT) {
            fix.schedule = Some(Schedule::Independent);
            return;
        }
        let targets = setup.named_targets();
        let named = targets.iter().map(|target| target.through.number);
        let numbers = named.chain(architecture::raised(reasons));
        // Today's CUB has no code for older ones.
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

    /// Keeping what the line has asked for overrides nothing.
    fn note(&self, reasons: &Subjects) -> Vec<String> {
        let note = if reasons.contains(FOR_THE_LINE) {
            None
        } else if reasons.contains(FOR_WARP_CALLS) {
            Some("warp calls without _sync (with the warp scheduling from before Volta)")
        } else {
            reasons
                .contains(FOR_OLD_CODE)
                .then_some("the warp scheduling from before Volta")
        };
        Vec::from_iter(note.map(String::from))
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        let is_lost = case.compiled.is_success
            && case.setup.policy.settings.mend.0
            && case.setup.line.mode >= Mode::DeviceOutput
            && !case.tried.has(&SyncForms)
            && (case.tried.has_withdrawn(self)
                || is_asked_for(case)
                || is_refused_to_old_code(case))
            && !is_in_effect(case);
        Vec::from_iter(is_lost.then(|| lost(case, "is for GPUs whose warps move in step")))
    }
}

/// The warning for a source that does not get the scheduling that it was written for.
pub fn lost(case: &Case, what: &str) -> Finding {
    let why = if case.setup.policy.settings.warps == Warps::Independent {
        "the setting `warps` asks for that"
    } else if case.tried.has_withdrawn(&Lockstep) {
        "it does not compile for compute_60"
    } else if case.setup.line.has_nvcc(Effect::LinkTimeOptimization) {
        "link-time optimisation cannot keep the old scheduling"
    } else if case.setup.names_an_architecture() && !names_only_old(case) {
        "its code for the line's architecture differs from its code for compute_60"
    } else {
        "cudald cannot write to its data folder"
    };
    let source = shown(&case.compiled.source.path);
    let message =
        format!("{source} {what}, but its lanes run independently, so results may differ");
    Finding::warning(Kind::UnsyncedWarpCall, message).evidence([why.into()]).help(
        "write the _sync forms with the mask of the lanes that take part, and __syncwarp() where \
         lanes share memory; once it has them, build it for sm_70 or later",
    )
}
