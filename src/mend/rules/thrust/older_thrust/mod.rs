//! NVIDIA's own older releases of Thrust and CUB, in place of the toolkit's.

use super::releases::{self, is_replaceable, is_theirs, with_name, would_serve};
use super::result_types;
use crate::args::Mode;
use crate::diagnostic::{Finding, Kind};
use crate::inspect::messages::{Fault, Message};
use crate::mend::*;
use crate::text::shown;
use crate::toolkit::old_thrust::OldThrust;
use crate::toolkit::removed::{self, Removed};

pub struct OlderThrust;

about!(
    OlderThrust,
    About {
        name: "older-thrust",
        class: Class::Lenient(Era::EarlierCompilers),
        scope: Scope::Cuda,
        explanation: "The project was written for an earlier Thrust and CUB, which had other names and \
            added up values in other types. cudald gives every source of the project the newest \
            of NVIDIA's releases that fits: 1.15 for a project from before CUDA 12, 2.7 if it \
            uses `unary_function`, and 2.8 for other names that CUDA 13 removed or for a \
            standard before C++17. A source that includes torch keeps the toolkit's release.",
        example: "cub::DeviceReduce::Reduce(space, bytes, in, out, count, cub::Max(), 0);",
        port: "port the code to the toolkit's Thrust and CUB",
    }
);

/// A subject is a release, and the oldest counts. This subject rules out 1.x, which has failed.
const TOO_OLD: &str = "too old";
/// The toolkit's templates refuse the source for a reason that cudald does not know.
const ON_TRIAL: &str = "trial";
/// The setting has chosen the release, so there is nothing to tell.
const FOR_THE_SETTING: &str = "setting";

fn chosen(subjects: &Subjects) -> Option<OldThrust> {
    let is_open = |it: &OldThrust| *it != OldThrust::V1 || !subjects.contains(TOO_OLD);
    let mut releases = OldThrust::ALL.into_iter().filter(is_open);
    releases.find(|it| subjects.contains(&it.to_string()))
}

/// Whether an error arose in Thrust's or CUB's headers, or is about a name of theirs.
fn concerns_them(error: &Message) -> bool {
    let mut file = error.place.iter().flat_map(|(file, _)| file);
    !error.is_from_a_tool
        && (file.any(|it| it == "thrust" || it == "cub")
            || error.mentions("thrust")
            || error.mentions("cub"))
}

/// The first removed name that an error misses, of those that have no stand-in.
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

fn uses_them(text: &Text) -> bool {
    text.uses_thrust() || text.is_cut_short && text.mentions(&["<thrust/", "<cub/"])
}

/// The release that the project or the line's standard calls for, whatever the source holds.
fn without_evidence(case: &Case) -> Option<OldThrust> {
    let has_old_standard = case.cxx_year().is_some_and(|year| year < 17);
    let release = releases::of_project(case).or(has_old_standard.then_some(OldThrust::V2_8));
    release.filter(|&it| is_replaceable(case, it))
}

/// The release that the errors call for.
fn for_errors(case: &Case) -> Option<OldThrust> {
    let header = case.messages().missing_header().filter(|it| is_theirs(it));
    let newest_first = || OldThrust::ALL.into_iter().rev();
    let for_header = header.and_then(|header| newest_first().find(|it| it.has_header(header)));
    let has_stand_in =
        releases::misses_a_name(case).then(|| releases::lacking_names(case, &case.text()));
    let rows = has_stand_in
        .into_iter()
        .flatten()
        .chain(missed_name(case).map(|it| it.2));
    // New code makes this mistake too, so the source must have another reason for an older release.
    let is_for_1 = case.messages().show(Symptom::DeviceLambdaResult)
        && !case.age().is_since(12)
        && without_evidence(case).is_some();
    let for_lambda = is_for_1.then_some(OldThrust::V1);
    rows.map(with_name)
        .chain(for_header)
        .chain(for_lambda)
        .min()
}

/// The subjects for the oldest of the `wanted` releases, if the source can have it.
fn subjects(case: &Case, wanted: impl IntoIterator<Item = OldThrust>) -> Found {
    let wanted = wanted.into_iter().min();
    let forced = releases::forced(case).filter(|_| wanted.is_some());
    let release = forced.or(wanted
        .into_iter()
        .chain(wanted.and_then(|_| without_evidence(case)))
        .min());
    let release = release.filter(|&it| it.folder().is_some() && would_serve(case, it));
    let reason = release.and(forced).map(|_| FOR_THE_SETTING.into());
    release
        .map(|it| it.to_string())
        .into_iter()
        .chain(reason)
        .collect()
}

impl SourceMend for OlderThrust {
    /// A source that happens to compile with the toolkit's release must still get the project's.
    fn is_hinted(&self, case: &Case) -> bool {
        let Setup { line, policy, .. } = case.setup;
        line.mode >= Mode::SyntaxOnly
            && is_replaceable(case, OldThrust::V1)
            && (releases::forced(case).is_some()
                || case.is_in_a_cuda_project(self) && policy.project.uses_thrust())
            && without_evidence(case).is_some()
    }

    fn in_text(&self, case: &Case, text: &Text) -> Found {
        if !uses_them(text) && result_types::ignored(case, text).is_none() {
            return Found::new();
        }
        let rows = releases::lacking_names(case, text).into_iter();
        let certain = rows
            .filter(|row| text.has(&[row.scope, "::", row.name]))
            .map(with_name);
        let for_functor = result_types::ignored(case, text).map(|_| OldThrust::V2_7);
        subjects(
            case,
            certain.chain(for_functor).chain(without_evidence(case)),
        )
    }

    fn in_output(&self, case: &Case) -> Found {
        subjects(
            case,
            result_types::ignored_in_output(case).map(|_| OldThrust::V2_7),
        )
    }

    fn in_errors(&self, case: &Case) -> Found {
        let is_about_them =
            case.errors().any(concerns_them) || case.messages().show(Symptom::NeedsCxx17);
        let of_project = is_about_them.then(|| without_evidence(case)).flatten();
        let of_project = of_project.filter(|_| uses_them(&case.text()));
        subjects(case, for_errors(case).into_iter().chain(of_project))
    }

    /// A source of an old project may also use something that came after 1.x.
    fn as_last_resort(&self, case: &Case) -> Found {
        let is_unexplained =
            |it: &Message| concerns_them(it) && !matches!(it.fault, Fault::MissingHeader(_));
        let later = OldThrust::V2_7;
        match case.tried.of(self) {
            _ if releases::forced(case).is_some() => Found::new(),
            None if case.errors().any(is_unexplained) && !case.age().is_since(12) => {
                let found = subjects(case, [OldThrust::V1]);
                let reason = found.first().map(|_| ON_TRIAL.into());
                found.into_iter().chain(reason).collect()
            }
            Some(tried)
                if self.is_suspect(case)
                    && chosen(tried) == Some(OldThrust::V1)
                    && !tried.contains(ON_TRIAL)
                    && later.folder().is_some()
                    && would_serve(case, later) =>
            {
                vec![TOO_OLD.into(), later.to_string()]
            }
            _ => Found::new(),
        }
    }

    /// A removed name, an old standard and the setting each date the source. Only a trial does not.
    fn shows_age(&self, case: &Case) -> bool {
        !self.in_errors(case).is_empty() || !self.in_text(case, &case.text()).is_empty()
    }

    fn is_suspect(&self, case: &Case) -> bool {
        let has = |reason| case.tried.of(self).is_some_and(|it| it.contains(reason));
        let misses_header = case.messages().missing_header().is_some_and(is_theirs);
        !has(FOR_THE_SETTING)
            && (has(ON_TRIAL) || misses_header || case.errors().any(concerns_them))
    }

    fn choose(&self, subjects: &Subjects, choices: &mut Choices) {
        choices.thrust = chosen(subjects);
    }

    fn fix(&self, subjects: &Subjects, _: Setup, fix: &mut Fix) {
        fix.first_folders
            .extend(chosen(subjects).and_then(OldThrust::folder));
        let libraries = ["THRUST", "CUB", "CCCL"];
        fix.add(libraries.map(|it| format!("-D{it}_IGNORE_DEPRECATED_CPP_DIALECT")));
        fix.add(releases::WITHOUT_NAMESPACE);
        // The names were not deprecated when the source was written, and `-Werror` must not see them.
        fix.add(libraries.map(|it| format!("-D{it}_IGNORE_DEPRECATED_API")));
    }

    fn tokens(&self, _: &str, text: &Text) -> Vec<usize> {
        let rows = removed::mended_by("thrust").chain(removed::mended_by("thrust1"));
        let is_theirs = |&&at: &&usize| text.is_any(at.wrapping_sub(2), &["thrust", "cub"]);
        rows.flat_map(|row| text.uses(row.name))
            .filter(is_theirs)
            .copied()
            .collect()
    }

    fn note(&self, subjects: &Subjects) -> Vec<String> {
        let release = chosen(subjects).filter(|_| !subjects.contains(FOR_THE_SETTING));
        let note = |it: OldThrust| format!("code for an earlier Thrust (with {})", it.part().title);
        Vec::from_iter(release.map(note))
    }

    fn findings(&self, case: &Case) -> Vec<Finding> {
        // After a `using namespace`, the error alone does not show whose name it is.
        if let Some((error, name, row)) = missed_name(case)
            && !(row.scope.is_empty() || error.misses(row.scope))
        {
            return vec![row.finding(&case.compiled.place_of(error), name)];
        }
        let is_lacking = |&it: &OldThrust| {
            it.folder().is_none()
                && self.is_hinted(case)
                && uses_them(&case.text())
                && would_serve(case, it)
        };
        let finding = |release: OldThrust| {
            let (source, title) = (shown(&case.compiled.source.path), release.part().title);
            let message =
                format!("the setting `thrust` gives {source} {title}, which is not installed");
            Finding::error(Kind::MissingToolkitPart, message)
                .help(format!("run `{}`", release.install_command()))
        };
        Vec::from_iter(releases::forced(case).filter(is_lacking).map(finding))
    }
}
