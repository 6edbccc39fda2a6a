//! Turns shuffles and votes without `_sync` into their `_sync` forms among the active lanes, where the
//! old scheduling cannot be had. That can be wrong after a divergent loop, so the lockstep mend then
//! stops the build unless the user has accepted independent lanes.

use bstr::ByteSlice;

use super::calls::{self, VOTES};
use super::gpus::has_old_scheduling;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::Fault;
use crate::mend::editor::Editor;
use crate::mend::fix::{file, headers};
use crate::mend::markers::Owner;
use crate::mend::*;
use crate::text::{list, shown};

pub struct SyncForms;

/// Names the inline PTX that ptxas refuses. The calls in C++ are already mended at this point.
fn unsynced_ptx(case: &Case) -> Option<Finding> {
    let refused = Subjects::from_iter(case.errors().filter_map(|error| match &error.fault {
        Fault::UnsyncedInstruction(name) if name == "shfl" || name == "vote" => Some(name.clone()),
        _ => None,
    }));
    refused.first()?;
    let text = case.text().with_toolkit();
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

/// The toolkit's `any`, `all` and `ballot` count as warp calls too.
fn is_called_for(case: &Case) -> bool {
    !has_old_scheduling(case) && {
        let text = case.text();
        calls::are_in(&text)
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
            scheduling. cudald turns the calls into their `_sync` forms among the active lanes. That can be \
            wrong after a divergent loop, so the build stops unless the setting `warps` is `independent`.",
        example: "int first = __shfl(value, 0);",
        port: "write the _sync forms, with the mask of the lanes that take part",
    }
);

impl SourceMend for SyncForms {
    fn in_errors(&self, case: &Case) -> Found {
        only_if(calls::are_missed(case) && is_called_for(case))
    }

    fn in_output(&self, case: &Case) -> Found {
        only_if(calls::have_slipped_through(case) && is_called_for(case))
    }

    fn likely(&self, case: &Case, text: &Text) -> Found {
        let has_lost_lockstep = case.tried.choices().is_lockstep == Some(true);
        let is_needed = calls::are_needed_by(text) || has_lost_lockstep && calls::are_in(text);
        only_if(case.is_cuda() && is_needed && !has_old_scheduling(case))
    }

    fn choose(&self, _: &Subjects, choices: &mut Choices) {
        choices.has_sync_forms = true;
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        let [calls] = headers!["warp_calls.h"];
        let runtime = file(("cuda_runtime.h", include_str!("cuda_runtime.h")));
        fix.put_first(self.name(), [calls, runtime]);
        fix.edit(self, subjects);
    }

    /// Renames the calls of votes. A macro cannot do that, because the C++ library has its own `__any`.
    fn edit(&self, _: &Subjects, editor: &mut Editor) {
        editor.with_toolkit(|editor| {
            let text = editor.text;
            for at in text
                .all()
                .filter(|&at| text.is_any(at, &VOTES) && text.start_of_call(at).is_some())
            {
                // The toolkit's any(), all() and ballot() cast their argument.
                if text.owner(at) != Owner::Toolkit || text.has_at(at + 1, &["(", "(", "int", ")"])
                {
                    editor.insert_before(at, "cudald");
                }
            }
        });
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["warp calls without _sync (as their _sync forms)".into()]
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        Vec::from_iter(unsynced_ptx(case))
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
