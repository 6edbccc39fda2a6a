//! Shuffles and votes without `_sync`, where the old scheduling cannot be had. They become the
//! `_sync` forms among the lanes that are active, which are fewer than before after an uneven loop.

use bstr::ByteSlice;

use super::lockstep::{self, SHUFFLES, VOTES};
use crate::args::Invocation;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::Fault;
use crate::mend::editor::Editor;
use crate::mend::fix::{file, headers};
use crate::mend::text::Owner;
use crate::mend::*;
use crate::text::{list, shown};

pub struct SyncForms;

fn option_against_optimising(line: &Invocation) -> Option<&'static str> {
    let is_ptxas_at_0 = line.options().any(|arg| {
        arg.first_word().contains_str("ptxas") && arg.value.as_encoded_bytes().contains_str("-O0")
    });
    let is_debug = line.has(&["-G", "--device-debug"]);
    is_debug
        .then_some("-G")
        .or(is_ptxas_at_0.then_some("-Xptxas -O0"))
}

fn may_differ(case: &Case) -> Finding {
    let what = "uses warp shuffles or votes without _sync";
    let Some(option) = option_against_optimising(case.setup.line) else {
        return lockstep::lost(case, what);
    };
    let source = shown(&case.compiled.source.path);
    let message = format!("{source} {what}, and is compiled with {option}");
    let evidence = "unoptimised, lanes that a branch has parted stay apart, and get wrong values";
    Finding::error(Kind::UnsyncedWarpCall, message)
        .evidence(
            lockstep::lost(case, what)
                .evidence
                .into_iter()
                .chain([evidence.into()]),
        )
        .help(format!(
            "use -lineinfo in place of {option}; if no such call follows a branch, \
             CUDALD_ALLOW=unsynced-warp-call lets it through"
        ))
}

/// The calls are mended, so what ptxas still refuses was written as PTX.
fn unsynced_ptx(case: &Case) -> Option<Finding> {
    let refused = Subjects::from_iter(case.errors().filter_map(|error| match &error.fault {
        Fault::UnsyncedInstruction(name) if name == "shfl" || name == "vote" => Some(name.clone()),
        _ => None,
    }));
    refused.first()?;
    let text = case.text();
    let is_unsynced = |ptx: &[u8]| {
        refused
            .iter()
            .any(|name| ptx.contains_str(format!("{name}.")))
            && !ptx.contains_str(".sync")
    };
    let strings = text
        .all()
        .filter(|&at| text.string(at).is_some_and(is_unsynced));
    let mut places = Vec::from_iter(strings.map(|at| text.place(at)));
    places.dedup_by(|later, first| later.0 == first.0);
    let message = format!(
        "{} has PTX for {} without .sync, which sm_70 and later lack",
        shown(&case.compiled.source.path),
        list(&refused)
    );
    let help = "add .sync, and the mask of the threads that take part as a last operand: \
        `shfl.sync.up.b32 d, a, b, c, 0xffffffff;` or `vote.sync.ballot.b32 d, p, 0xffffffff;`";
    let first = |(file, line): &(_, _)| format!("first at {}:{line}", shown(file));
    Some(
        Finding::error(Kind::UnsyncedPtx, message)
            .evidence(places.iter().map(first))
            .help(help),
    )
}

/// The toolkit's `any` and `all` count too.
fn is_called_for(case: &Case) -> bool {
    !lockstep::is_in_effect(case) && {
        let text = case.text();
        lockstep::has_warp_calls(&text)
            || ["any", "all", "ballot"]
                .iter()
                .any(|it| text.has(&[it, "("]))
    }
}

about!(
    SyncForms,
    About {
        name: "sync-forms",
        class: Class::Safe,
        scope: Scope::Cuda,
        explanation: "The source calls shuffles or votes without `_sync`, and cannot have the old warp \
            scheduling. cudald turns the calls into their `_sync` forms among the active lanes.",
        example: "int first = __shfl(value, 0);",
        port: "write the _sync forms, with the mask of the lanes that take part",
    }
);

impl SourceMend for SyncForms {
    fn in_errors(&self, case: &Case) -> Found {
        only_if(lockstep::misses_warp_calls(case) && is_called_for(case))
    }

    fn in_output(&self, case: &Case) -> Found {
        only_if(lockstep::has_vote_that_cannot_load(case) && is_called_for(case))
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let is_needed = SHUFFLES.iter().chain(&VOTES).any(|name| text.needs(name))
            || case.mends.has_withdrawn(&lockstep::Lockstep) && lockstep::has_warp_calls(text);
        only_if(case.is_cuda() && is_needed && !lockstep::is_in_effect(case))
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let [calls] = headers!["warp_calls.h"];
        let runtime = file(("cuda_runtime.h", include_str!("cuda_runtime.h")));
        fix.put_first(self.name(), [calls, runtime]);
        fix.edit(self, subjects);
    }

    /// A macro would not do for the votes, since the C++ library uses these words for its own.
    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        let text = editor.text;
        for at in text
            .all()
            .filter(|&at| text.is_any(at, &VOTES) && text.start_of_call(at).is_some())
        {
            // The toolkit's any(), all() and ballot() cast their argument.
            if text.owner(at) != Owner::Toolkit || text.has_at(at + 1, &["(", "(", "int", ")"]) {
                editor.insert_before(at, "cudald");
            }
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["warp calls without _sync (as their _sync forms)".into()]
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        match case.compiled.is_success {
            true => Vec::from_iter(case.tried.has(self).then(|| may_differ(case))),
            false => Vec::from_iter(unsynced_ptx(case)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn votes_are_told_from_other_things_of_the_same_name() {
        let toolkit = "int __any(int); Pair() : __all(x) {}";
        let text = editor::edited(&SyncForms, toolkit, "return ::__any(a) + b.__all(c);");
        assert_eq!(
            text,
            format!("{toolkit} return ::cudald__any(a) + b.__all(c);")
        );
    }
}
