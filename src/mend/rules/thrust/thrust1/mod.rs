//! NVIDIA's own Thrust and CUB 1.x, for a source that today's refuse for something that those had.

pub mod result_types;

use super::thrust_stand_ins::{is_missed, used_names};
use crate::args::{Language, Mode};
use crate::config::Thrust;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::{Fault, Message};
use crate::mend::rules::language::dialect::NEEDS_CXX17;
use crate::mend::*;
use crate::text::shown;
use crate::toolkit::removed::{self, Removed};
use crate::toolkit::thrust1::{self, INSTALL_COMMAND};

pub struct Thrust1;

/// The subjects say why.
const FOR_WHAT_IT_HAD: &str = "had";
const FOR_THE_SETTING: &str = "setting";
/// Today's templates refuse the source for a reason that cudald does not know.
const ON_TRIAL: &str = "trial";

fn is_theirs(header: &str) -> bool {
    header.starts_with("thrust/") || header.starts_with("cub/")
}

pub fn is_used(text: &Text) -> bool {
    text.includes.keys().any(|header| is_theirs(header))
}

pub fn has_header(header: &str) -> bool {
    is_theirs(header) && thrust1::folder().is_some_and(|folder| folder.join(header).is_file())
}

/// torch's own code is built with the toolkit's Thrust, and a project's own copy is its own affair.
fn may_change(text: &Text) -> bool {
    let mut theirs = text.includes.iter().filter(|(header, _)| is_theirs(header));
    theirs.all(|(_, folder)| folder.join("nv/target").exists() || folder.iter().any(|it| it == "supplied"))
        && !text.own_files().any(|file| file.iter().any(|it| it == "ATen" || it == "c10"))
        // The preprocessor may have stopped before it got there.
        && !text.mentions(&["<torch/", "\"torch/", "<ATen/", "\"ATen/", "<THC/"])
}

/// Whether it may have them, once they are installed.
pub fn would_serve(case: &Case) -> bool {
    case.setup.policy.settings.thrust != Thrust::Toolkit
        && case.setup.version() >= 12
        && case.language() != Language::C
        && may_change(&case.text())
}

pub fn can_serve(case: &Case) -> bool {
    thrust1::folder().is_some() && !case.mends.has_withdrawn(&Thrust1) && would_serve(case)
}

/// Whether an error arose in Thrust's or CUB's headers, or is about a name of theirs.
fn concerns_them(error: &Message) -> bool {
    let file = error.place.iter().flat_map(|(file, _)| file);
    let is_one = |word: &str| matches!(word, "thrust" | "cub");
    !error.is_from_a_tool
        && (file.filter_map(|it| it.to_str()).any(is_one)
            || crate::inspect::messages::words(&error.text).any(is_one))
}

/// The first removed name that an error misses, of those that only these headers can supply.
fn missed_name<'a>(case: &Case<'a>) -> Option<(&'a Message, &'a str, &'static Removed)> {
    case.messages().unknown_names().find_map(|(error, name)| {
        let is_meant = |row: &&Removed| {
            let Removed {
                scope, since, mend, ..
            } = **row;
            (mend == "thrust1" && since <= case.setup.version())
                && (scope.is_empty()
                    || error.misses(scope)
                    || case.text().has(&["namespace", scope, ";"]))
        };
        Some((error, name, removed::named(name).find(is_meant)?))
    })
}

fn because(case: &Case, reason: &str, applies: bool) -> Found {
    Found::from_iter(
        (applies && !case.tried.has(&Thrust1) && can_serve(case)).then(|| reason.into()),
    )
}

fn is_forced(case: &Case) -> bool {
    case.setup.policy.settings.thrust == Thrust::One
        && case.setup.line.mode >= Mode::SyntaxOnly
        && case.language() != Language::C
        && (is_used(&case.text()) || case.text().mentions(&["<thrust/", "<cub/"]))
}

impl SourceMend for Thrust1 {
    fn name(&self) -> &'static str {
        "thrust1"
    }

    fn in_line(&self, case: &Case) -> Found {
        because(case, FOR_THE_SETTING, is_forced(case))
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        let is_qualified = |name: &String| {
            name.split_once("::")
                .is_some_and(|(scope, name)| text.has(&[scope, "::", name]))
        };
        because(
            case,
            FOR_WHAT_IT_HAD,
            used_names(case, text).iter().any(is_qualified)
                || result_types::ignored(case, text).is_some(),
        )
    }

    fn in_output(&self, case: &Case) -> Found {
        let is_changed = result_types::ignored_in_output(case).is_some();
        because(case, FOR_WHAT_IT_HAD, is_changed)
    }

    fn in_errors(&self, case: &Case) -> Found {
        let misses_header = case.messages().missing_header().is_some_and(has_header);
        let needs_cxx17 = case.messages().say(NEEDS_CXX17) && is_used(&case.text());
        because(
            case,
            FOR_WHAT_IT_HAD,
            misses_header || needs_cxx17 || is_missed(case) || missed_name(case).is_some(),
        )
    }

    fn as_last_resort(&self, case: &Case) -> Found {
        let is_a_mistake = |it: &Message| matches!(it.fault, Fault::MissingHeader(_));
        because(
            case,
            ON_TRIAL,
            case.errors()
                .any(|it| concerns_them(it) && !is_a_mistake(it)),
        )
    }

    /// The source may also use something that came later.
    fn is_suspect(&self, case: &Case) -> bool {
        let has = |reason| case.tried.of(self).is_some_and(|it| it.contains(reason));
        let misses_header = case.messages().missing_header().is_some_and(is_theirs);
        !has(FOR_THE_SETTING)
            && (has(ON_TRIAL) || misses_header || case.errors().any(concerns_them))
    }

    fn shows_old_cuda(&self, reasons: &Subjects) -> bool {
        reasons.contains(FOR_WHAT_IT_HAD)
    }

    fn fix(&self, _: &Subjects, _: Setup, fix: &mut Fix) {
        fix.first_folders.extend(thrust1::folder());
        fix.add([
            "-DTHRUST_IGNORE_DEPRECATED_CPP_DIALECT",
            "-DCUB_IGNORE_DEPRECATED_CPP_DIALECT",
        ]);
    }

    fn note(&self, reasons: &Subjects) -> Vec<String> {
        let note = "what Thrust and CUB have lost (with their 1.x headers)";
        Vec::from_iter((!reasons.contains(FOR_THE_SETTING)).then(|| note.into()))
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        // After a `using namespace`, the error alone does not show whose name it is.
        if let Some((error, name, row)) = missed_name(case)
            && !(row.scope.is_empty() || error.misses(row.scope))
        {
            return vec![row.finding(&case.compiled.place_of(error), name)];
        }
        let is_lacking = is_forced(case) && thrust1::folder().is_none() && would_serve(case);
        let source = shown(&case.compiled.source.path);
        let finding = || {
            let message =
                format!("the setting `thrust` gives {source} Thrust 1.x, which is not installed");
            Finding::error(Kind::MissingToolkitPart, message)
                .help(format!("run `{INSTALL_COMMAND}`"))
        };
        Vec::from_iter(is_lacking.then(finding))
    }
}
