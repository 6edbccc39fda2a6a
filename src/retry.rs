//! The one loop that tries repairs, for compiles, links and CMake's configure step.

use crate::diagnostic::Note;
use crate::error::Result;
use crate::plan::Policy;

/// Each repair makes its change once, so this is a guard that no line should reach.
const MOST_ROUNDS: usize = 32;

/// An entry in a stage's table of repairs.
pub struct Repair<Apply> {
    /// A dry run has no evidence, so it prints "only if `when`: `then`".
    pub when: &'static str,
    pub then: &'static str,
    /// Reads the setting that turns the repair off.
    pub is_on: fn(&Policy) -> bool,
    /// Looks at the evidence and, if that calls for it, changes how the next attempt is planned.
    pub apply: Apply,
}

/// Says what to make of an attempt that followed a repair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Adopt,
    /// Both failed, and the earlier failure is the one to show.
    Ignore,
    /// A repair must never cost a build that worked. The earlier attempt is made again.
    Undo,
}

pub trait Stage {
    /// Records how an attempt differs from the first.
    type Changes: Clone + PartialEq;
    type Attempt;

    /// Gathers facts, plans and runs. A job that `last` ran just so is not run again.
    fn attempt(
        &self,
        changes: &Self::Changes,
        last: Option<&Self::Attempt>,
    ) -> Result<Self::Attempt>;

    /// Applies every repair that the attempt calls for, and returns their notes.
    fn repair(&self, attempt: &Self::Attempt, changes: &mut Self::Changes) -> Vec<Note>;

    fn verdict(&self, earlier: &Self::Attempt, later: &Self::Attempt) -> Verdict;
}

/// Returns the attempt that counts, and the notes of the repairs in it.
pub fn settle<S: Stage>(stage: &S, changes: S::Changes) -> Result<(S::Attempt, Vec<Note>)> {
    settle_from(stage, stage.attempt(&changes, None)?, changes)
}

/// Like `settle`, but starts from a first attempt that the caller has made with these changes.
pub fn settle_from<S: Stage>(
    stage: &S,
    mut attempt: S::Attempt,
    mut changes: S::Changes,
) -> Result<(S::Attempt, Vec<Note>)> {
    let mut notes = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let mut next = changes.clone();
        let new_notes = stage.repair(&attempt, &mut next);
        if next == changes {
            break;
        }
        let retry = stage.attempt(&next, Some(&attempt))?;
        match stage.verdict(&attempt, &retry) {
            Verdict::Adopt => (attempt, changes) = (retry, next),
            Verdict::Ignore => break,
            Verdict::Undo => return Ok((stage.attempt(&changes, Some(&retry))?, notes)),
        }
        notes.extend(new_notes);
    }
    Ok((attempt, notes))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Calls for one more change for each verdict that it has.
    struct Scripted {
        verdicts: &'static [Verdict],
        attempts: RefCell<Vec<usize>>,
    }

    impl Stage for Scripted {
        type Changes = usize;
        type Attempt = usize;

        fn attempt(&self, changes: &usize, _: Option<&usize>) -> Result<usize> {
            self.attempts.borrow_mut().push(*changes);
            Ok(*changes)
        }

        fn repair(&self, _: &usize, changes: &mut usize) -> Vec<Note> {
            *changes = self.verdicts.len().min(*changes + 1);
            vec![changes.to_string().into()]
        }

        fn verdict(&self, earlier: &usize, _: &usize) -> Verdict {
            self.verdicts[*earlier]
        }
    }

    #[test]
    fn only_adopted_repairs_count_and_are_told() {
        use Verdict::*;
        for (verdicts, attempts, counts, notes) in [
            (&[][..], &[0][..], 0, ""),
            (&[Adopt, Adopt], &[0, 1, 2], 2, "12"),
            (&[Adopt, Ignore, Adopt], &[0, 1, 2], 1, "1"),
            (&[Adopt, Undo, Adopt], &[0, 1, 2, 1], 1, "1"),
        ] {
            let stage = Scripted {
                verdicts,
                attempts: RefCell::default(),
            };
            let (last, told) = settle(&stage, 0).unwrap();
            let notes = Vec::from_iter(notes.chars().map(|it| Note::from(it.to_string())));
            assert_eq!(
                (&stage.attempts.take()[..], last, told),
                (attempts, counts, notes)
            );
        }
    }
}
