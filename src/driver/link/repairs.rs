//! The repairs of a link that could change one that works, and therefore wait for evidence.

use super::evidence::Evidence;
use crate::config::Order;
use crate::plan::Policy;
use crate::plan::link::Changes;
use crate::retry::{Repair, Verdict};

/// A change that overrides the user's words gets its note from the plan, which knows the names of
/// the files.
type Apply = fn(&Evidence, &mut Changes);

/// The links for which a dry run lists a repair. A real run goes by the evidence alone.
#[derive(Clone, Copy)]
pub enum Scope {
    AnyLink,
    Programs,
    LinesThatAllowUndefined,
    DeviceLinks,
    AddedCxxRuntime,
}

pub static TABLE: &[(Repair<Apply>, Scope)] = &[
    (
        Repair {
            when: "the result holds code that cudald could not foresee",
            then: "the link again, with the device link, libraries and run paths that it needs",
            is_on: |_| true,
            apply: |evidence, changes| {
                changes.is_cuda |= evidence.has_unforeseen_cuda;
                add_new(&mut changes.undefined, &evidence.undefined);
                add_new(&mut changes.modules, &evidence.modules);
                add_new(&mut changes.libraries, &evidence.libraries);
            },
        },
        Scope::AnyLink,
    ),
    (
        Repair {
            when: "that leaves symbols undefined which an earlier library defines",
            then: "the link again, with that library named once more at the end",
            is_on: |policy| policy.settings.order == Order::Auto && !policy.is_probe,
            apply: |evidence, changes| {
                changes.repeats_late_libraries |=
                    (evidence.has_failed || evidence.has_late_symbol) && !evidence.allows_undefined;
            },
        },
        Scope::AnyLink,
    ),
    (
        Repair {
            when: "a program fails to link for want of the driver's functions",
            then: "the link again, with libcuda or libnvidia-ml",
            is_on: |policy| policy.settings.add_libraries.is_on(),
            apply: |evidence, changes| {
                if evidence.has_failed && !evidence.is_shared {
                    add_new(&mut changes.drivers, &evidence.drivers);
                }
            },
        },
        Scope::Programs,
    ),
    (
        Repair {
            when: "the linker does not follow a library's run path to CUDA",
            then: "the link again, with -rpath-link",
            is_on: |policy| policy.settings.run_paths.is_on(),
            apply: |evidence, changes| add_new(&mut changes.rpath_links, &evidence.rpath_links),
        },
        Scope::Programs,
    ),
    (
        Repair {
            when: "a line fails although it allows undefined symbols",
            then: "the link again, with the libraries that any other line would get",
            is_on: |_| true,
            apply: |evidence, changes| {
                changes.resolves_undefined |= evidence.has_failed && evidence.allows_undefined
            },
        },
        Scope::LinesThatAllowUndefined,
    ),
    (
        Repair {
            when: "a device link of archive members that nothing uses fails",
            then: "the device link and the link again, without them",
            is_on: |policy| policy.settings.device_link.is_on(),
            apply: |evidence, changes| changes.takes_only_used_members |= evidence.has_failed,
        },
        Scope::DeviceLinks,
    ),
    (
        Repair {
            when: "a device link fails without the device runtime",
            then: "the device link and the link again, with it",
            is_on: |policy| policy.settings.device_link.is_on(),
            apply: |evidence, changes| {
                changes.offers_cudadevrt |= evidence.has_failed_in_device_link
            },
        },
        Scope::DeviceLinks,
    ),
    (
        Repair {
            when: "a link without CUDA uses nothing of the C++ runtime that cudald added",
            then: "the link again, as gcc does it",
            is_on: |policy| policy.serves_as_cxx && !policy.is_probe,
            apply: |evidence, changes| {
                changes.omits_cxx_runtime |= evidence.has_needless_cxx_runtime
            },
        },
        Scope::AddedCxxRuntime,
    ),
];

fn add_new<T: Clone + PartialEq>(known: &mut Vec<T>, found: &[T]) {
    let new: Vec<T> = found
        .iter()
        .filter(|one| !known.contains(one))
        .cloned()
        .collect();
    known.extend(new);
}

pub fn apply(policy: &Policy, evidence: &Evidence, changes: &mut Changes) {
    for (repair, _) in TABLE.iter().filter(|(repair, _)| (repair.is_on)(policy)) {
        (repair.apply)(evidence, changes);
    }
}

/// Says how an attempt has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Linked,
    FailedWithCuda,
    FailedWithoutCuda,
}

pub fn verdict(earlier: End, later: End) -> Verdict {
    match (earlier, later) {
        (_, End::Linked) => Verdict::Adopt,
        (End::Linked, _) => Verdict::Undo,
        // The user must see gcc's own failure.
        (_, End::FailedWithoutCuda) => Verdict::Ignore,
        (_, End::FailedWithCuda) => Verdict::Adopt,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names of the changes that the evidence calls for.
    fn changed(evidence: &Evidence, policy: &Policy) -> String {
        let mut changes = Changes::default();
        apply(policy, evidence, &mut changes);
        let flags = [
            ("cuda", changes.is_cuda),
            ("symbols", !changes.undefined.is_empty()),
            ("repeat", changes.repeats_late_libraries),
            ("driver", !changes.drivers.is_empty()),
            ("overrule", changes.resolves_undefined),
            ("used-members", changes.takes_only_used_members),
            ("cudadevrt", changes.offers_cudadevrt),
            ("no-runtime", changes.omits_cxx_runtime),
        ];
        let set = flags.iter().filter(|(_, is_set)| *is_set);
        set.map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn which_evidence_calls_for_which_change() {
        let linked = Evidence::default;
        let failed = || Evidence {
            has_failed: true,
            drivers: vec!["cuda"],
            ..linked()
        };
        let mut policy = Policy {
            serves_as_cxx: true,
            ..Policy::default()
        };
        for (evidence, wanted) in [
            (linked(), ""),
            (failed(), "repeat driver used-members"),
            (
                Evidence {
                    has_failed_in_device_link: true,
                    ..failed()
                },
                "repeat driver used-members cudadevrt",
            ),
            (
                Evidence {
                    is_shared: true,
                    ..failed()
                },
                "repeat used-members",
            ),
            (
                Evidence {
                    allows_undefined: true,
                    ..failed()
                },
                "driver overrule used-members",
            ),
            (
                Evidence {
                    has_late_symbol: true,
                    ..linked()
                },
                "repeat",
            ),
            (
                Evidence {
                    has_late_symbol: true,
                    allows_undefined: true,
                    ..linked()
                },
                "",
            ),
            (
                Evidence {
                    has_unforeseen_cuda: true,
                    undefined: vec![b"cudaFree"],
                    ..linked()
                },
                "cuda symbols",
            ),
            (
                Evidence {
                    has_needless_cxx_runtime: true,
                    ..linked()
                },
                "no-runtime",
            ),
        ] {
            assert_eq!(changed(&evidence, &policy), wanted);
        }
        policy.is_probe = true;
        assert_eq!(changed(&failed(), &policy), "driver used-members");
        policy = Policy::default();
        policy.settings.order = Order::Never;
        policy.settings.add_libraries.0 = false;
        assert_eq!(changed(&failed(), &policy), "used-members");
    }

    #[test]
    fn a_retry_never_costs_a_link_that_worked() {
        use End::*;
        for (earlier, later, wanted) in [
            (Linked, Linked, Verdict::Adopt),
            (Linked, FailedWithCuda, Verdict::Undo),
            (Linked, FailedWithoutCuda, Verdict::Undo),
            (FailedWithoutCuda, Linked, Verdict::Adopt),
            (FailedWithoutCuda, FailedWithoutCuda, Verdict::Ignore),
            (FailedWithoutCuda, FailedWithCuda, Verdict::Adopt),
            (FailedWithCuda, FailedWithCuda, Verdict::Adopt),
        ] {
            assert_eq!(
                verdict(earlier, later),
                wanted,
                "{earlier:?}, then {later:?}"
            );
        }
    }
}
