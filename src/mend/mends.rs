//! The mends of one source, and how they follow from what each compile shows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::rules::source_mends;
use super::{Case, Class, Fix, Found, Setup, SourceMend, Subjects, Text, places};
use crate::args::Language;
use crate::diagnostic::{Finding, MendedPlace};
use crate::inspect::compiled::Compiled;
use crate::inspect::messages::{Fault, Messages, Place};
use crate::text::list;
use crate::toolkit::old_thrust::OldThrust;

/// Holds what the mends have chosen so far. A mend reads this to learn of the others, and never imports one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    /// A value for `-std`, in place of the line's.
    pub standard: Option<String>,
    /// The standard is older than the compiler's default, which the other sources get.
    pub is_older_dialect: bool,
    pub language: Option<Language>,
    /// The release of Thrust and CUB that stands before the toolkit's.
    pub thrust: Option<OldThrust>,
    /// The source keeps the project's own copy of CUB.
    pub has_own_cub: bool,
    /// Texture and surface references are supplied.
    pub has_references: bool,
    /// The number of the architecture that takes the place of nvcc's default.
    pub architecture: Option<u32>,
    /// Whether the lanes of a warp move in step. `None` leaves that to nvcc.
    pub is_lockstep: Option<bool>,
    /// Shuffles and votes without `_sync` are turned into their `_sync` forms.
    pub has_sync_forms: bool,
}

type Detector<'a> = &'a dyn Fn(&dyn SourceMend, &Case) -> Found;
/// A mend's name, and one of its subjects.
type Item = (&'static str, String);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mends {
    applied: BTreeMap<&'static str, Subjects>,
    /// The subjects that the text has suggested, and that no compile has asked for.
    guessed: Vec<Item>,
    places: BTreeMap<Item, BTreeSet<Place>>,
    withdrawn: BTreeSet<&'static str>,
    has_guessed_wrong: bool,
}

impl Mends {
    pub fn is_empty(&self) -> bool {
        self.applied.is_empty()
    }

    pub fn of(&self, mend: &dyn SourceMend) -> Option<&Subjects> {
        self.applied.get(mend.name())
    }

    pub fn has(&self, mend: &dyn SourceMend) -> bool {
        self.of(mend).is_some()
    }

    pub fn has_withdrawn(&self, mend: &dyn SourceMend) -> bool {
        self.withdrawn.contains(mend.name())
    }

    pub fn has_withdrawn_more_than(&self, earlier: &Mends) -> bool {
        self.withdrawn.len() > earlier.withdrawn.len()
    }

    fn each(&self) -> impl Iterator<Item = (&'static dyn SourceMend, &Subjects)> {
        source_mends().filter_map(|mend| Some((mend, self.of(mend)?)))
    }

    pub fn choices(&self) -> Choices {
        let mut choices = Choices::default();
        self.each()
            .for_each(|(mend, subjects)| mend.choose(subjects, &mut choices));
        choices
    }

    /// Whether the next compile must be judged by its warnings even if it works.
    pub fn need_warnings(&self) -> bool {
        self.each().any(|(mend, _)| mend.needs_warnings())
    }

    /// Asks each mend in turn, lets the gate decide, and returns what is new.
    fn learn(&mut self, case: &Case, detect: Detector) -> Vec<Item> {
        let mut new = Vec::new();
        for mend in case.source_mends() {
            if self.has_withdrawn(mend) {
                continue;
            }
            let before = Case {
                mends: self,
                ..*case
            };
            let mut found = Subjects::from_iter(detect(mend, &before));
            found.retain(|subject| !self.has_subject(mend, subject));
            if !found.is_empty() && before.allows(mend) {
                new.extend(found.iter().map(|it| (mend.name(), it.clone())));
                self.applied.entry(mend.name()).or_default().extend(found);
            }
        }
        new
    }

    /// Like `learn`, and also records the places of the errors that call for the new subjects.
    fn learn_from_errors(&mut self, case: &Case, detect: Detector) -> bool {
        let new = self.learn(case, detect);
        for mend in source_mends().filter(|mend| new.iter().any(|it| it.0 == mend.name())) {
            for (subject, place) in places::in_errors(case, |one| detect(mend, one)) {
                self.places
                    .entry((mend.name(), subject))
                    .or_default()
                    .insert(place);
            }
        }
        !new.is_empty()
    }

    fn has_subject(&self, mend: &dyn SourceMend, subject: &String) -> bool {
        self.of(mend).is_some_and(|it| it.contains(subject))
    }

    /// Adds what the text shows, so that one more compile is enough however many mends it takes.
    fn guess(&mut self, case: &Case, is_known_to_be_old: bool) {
        if self.has_guessed_wrong || case.is_fortran() || case.messages().missing_header().is_some()
        {
            return;
        }
        let text = case.text();
        if is_known_to_be_old || self.would_fail(case, &text) {
            let guessed = self.learn(case, &|mend, case| {
                [mend.in_text(case, &text), mend.likely(case, &text)].concat()
            });
            self.guessed.extend(guessed);
        }
        // The text has every use of a name, where a compiler reports only the first.
        for mend in source_mends() {
            for subject in self.of(mend).cloned().unwrap_or_default() {
                let places = places::in_text(mend, &subject, &text);
                if !places.is_empty() {
                    self.places.insert((mend.name(), subject), places);
                }
            }
        }
    }

    /// Whether the text shows for certain that the source needs a mend that it does not have yet.
    pub fn would_fail(&self, case: &Case, text: &Text) -> bool {
        case.source_mends().any(|mend| {
            let found = mend.in_text(case, text);
            found.iter().any(|it| !self.has_subject(mend, it)) && case.allows(mend)
        })
    }

    /// Returns what a source's first compile gets from its line and its project's age.
    pub fn for_line(case: &Case) -> Self {
        let mut mends = Mends::default();
        mends.learn(case, &|mend, case| mend.in_line(case));
        mends
    }

    /// Adds the headers that a source may miss, for a run of the preprocessor alone, and returns them.
    pub fn offer(&mut self, case: &Case, written: &Text) -> Subjects {
        let new = self.learn(case, &|mend, case| mend.offers(case, written));
        new.into_iter().map(|(_, subject)| subject).collect()
    }

    /// Adds the offered headers that the preprocessor has taken, as if it had stopped at each.
    pub fn after_offer(&mut self, case: &Case, written: &Text, offered: &Subjects) {
        let is_taken =
            |name: &String| offered.contains(name) && case.text().has_been_supplied(name);
        for (header, line) in written.written_includes.iter().filter(|it| is_taken(&it.0)) {
            let place = (case.compiled.source.path.clone(), *line);
            let compiled = Compiled {
                is_success: false,
                messages: &Messages::of_missing_header(header, place),
                ..case.compiled
            };
            self.learn_from_errors(&Case { compiled, ..*case }, &|mend, case| {
                mend.in_errors(case)
            });
        }
    }

    /// Adds what a compile calls for, or a run of the preprocessor alone.
    pub fn after(&mut self, case: &Case) {
        let is_success = case.compiled.is_success;
        let has_withdrawn = self.withdraw(case, |mend, case| {
            (!case.compiled.is_success || mend.needs_warnings()) && mend.is_to_blame(case)
        });
        let has_new = self.learn_from_errors(case, &|mend, case| match is_success {
            true => mend.in_output(case),
            false => mend.in_errors(case),
        });
        if has_withdrawn || has_new {
            self.guess(case, true);
        }
    }

    /// Adds what the preprocessor's output shows, before any compile.
    pub fn after_preprocessing(&mut self, case: &Case, is_known_to_be_old: bool) {
        self.after(case);
        self.guess(case, is_known_to_be_old);
    }

    /// Handles a failure that no repair has an answer to. A mend must not cost a compile that would
    /// have worked, and must not leave the user with errors of its own making.
    pub fn give_way(&mut self, case: &Case) {
        if !self.guessed.is_empty() && case.errors().any(|it| it.fault == Fault::Clash) {
            self.has_guessed_wrong = true;
            for (name, subject) in self.guessed.drain(..) {
                self.applied.get_mut(name).map(|it| it.remove(&subject));
            }
            self.applied.retain(|_, subjects| !subjects.is_empty());
            self.learn(case, &|mend, case| mend.in_errors(case));
        } else if self.learn_from_errors(case, &|mend, case| mend.as_last_resort(case))
            || self.withdraw(case, |mend, case| mend.is_suspect(case))
        {
            self.guess(case, true);
        }
    }

    /// Withdraws the first mend that passes the test.
    fn withdraw(&mut self, case: &Case, test: fn(&dyn SourceMend, &Case) -> bool) -> bool {
        let found = case.tried.each().find(|(mend, _)| test(*mend, case));
        found.is_some_and(|(mend, _)| {
            self.applied.remove(mend.name());
            self.withdrawn.insert(mend.name())
        })
    }

    /// The finding for the first mend that a failed compile calls for and the gate withholds. A
    /// mend that would only be a last resort is not worth telling of if the failure has a known cause.
    pub fn withheld(&self, case: &Case, has_cause: bool) -> Option<Finding> {
        let mut open = case
            .source_mends()
            .filter(|mend| !self.has_withdrawn(*mend));
        open.find_map(|mend| {
            let mut found = mend.in_errors(case);
            if !has_cause {
                found.extend(mend.as_last_resort(case));
            }
            let is_called_for = found.iter().any(|it| !self.has_subject(mend, it));
            is_called_for.then(|| case.request(mend, |it| it.withheld(mend)))?
        })
    }

    /// Returns what a source in that language is compiled as.
    pub fn language_of(&self, written: Language) -> Language {
        self.choices().language.unwrap_or(written)
    }

    /// `data` is the user's data folder.
    pub fn fix(&self, setup: Setup, data: &Path) -> Fix {
        let mut fix = Fix::new(data);
        fix.choices = self.choices();
        self.each()
            .for_each(|(mend, subjects)| mend.fix(subjects, setup, &mut fix));
        fix
    }

    /// Says which mends the compile has and why, for `--cudald-verbose` and the dry run.
    pub fn reason(&self, setup: Setup) -> Option<String> {
        let names = list(self.each().map(|(mend, _)| mend.name()));
        let is_for_its_age = |(mend, _): (&dyn SourceMend, _)| matches!(mend.about().class, Class::Lenient(era) if setup.age().is_from(era));
        (!self.is_empty()).then(|| match self.each().any(is_for_its_age) {
            true => format!("the source gets the mends {names}; {}", setup.age()),
            false => format!("the source gets the mends {names}"),
        })
    }

    /// Returns what the note lists.
    pub fn listed(&self) -> Vec<String> {
        Vec::from_iter(self.each().flat_map(|(mend, subjects)| mend.note(subjects)))
    }

    /// Returns where the mends that the note lists are needed. A mend that knows no line stands for `source`.
    pub fn places(&self, source: &Path) -> Vec<MendedPlace> {
        let mut all = Vec::new();
        for (mend, subjects) in self.each().filter(|(mend, it)| !mend.note(it).is_empty()) {
            let first = all.len();
            let entry = |file: &Path, line, subject| MendedPlace {
                file: file.into(),
                line,
                mend: mend.name(),
                advice: places::advice(mend, subject),
            };
            for subject in subjects {
                let places = self.places.get(&(mend.name(), subject.clone()));
                let places = places.into_iter().flatten();
                all.extend(places.map(|(file, line)| entry(file, Some(*line), subject)));
            }
            if all.len() == first {
                all.extend(subjects.first().map(|subject| entry(source, None, subject)));
            }
        }
        all.dedup();
        all
    }
}
