//! The repairs of a compile, for nvcc and the host compiler, on any kind of line.

use std::path::Path;

use super::recipe::Recipe;
use crate::args::{Invocation, Language, Mode, Source};
use crate::diagnostic::Note;
use crate::mend::Case;
use crate::plan::Policy;
use crate::retry::Repair;
use crate::verify::compile::described;
use crate::whole_build::{self, missing};

/// Returns its note. The evidence is that of the last attempt, which had the recipe's earlier
/// changes; a repair that has nothing to add leaves the recipe as it is.
type Apply = fn(&Case, &mut Recipe) -> Option<Note>;

/// Says which sources a repair looks at, and changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Each C, C++, CUDA or Fortran source by itself.
    EachSource,
    /// Evidence from one CUDA source of a link line changes them all.
    CudaSourcesOfALink,
}

pub static TABLE: &[(Repair<Apply>, Scope)] = &[
    (
        Repair {
            when: "a source fails on what older tools had, and one of the mends applies",
            then: "that source again, with cudald's headers and edits for what it misses",
            is_on: |policy| policy.settings.mend.is_on(),
            // The note is told at the end, so that there is one however many rounds it takes.
            apply: |case, recipe| {
                recipe.mends.after(case);
                None
            },
        },
        Scope::EachSource,
    ),
    (
        Repair {
            when: "a source uses device code of another file, or launches a kernel from a kernel",
            then: "the CUDA sources again, with -rdc=true, and then nvcc -dlink",
            is_on: |policy| policy.settings.auto_rdc.is_on(),
            apply: add_rdc,
        },
        Scope::CudaSourcesOfALink,
    ),
    (
        Repair {
            when: "a source includes a header by its path in a toolkit that does not exist",
            then: "that source again, with this machine's toolkit mapped there",
            is_on: |policy| {
                let settings = &policy.settings;
                settings.make_variables.is_on()
                    && settings.intercept.is_on()
                    && whole_build::current_view().is_some()
            },
            apply: map_included_toolkit,
        },
        Scope::EachSource,
    ),
];

const RDC: &str = "-rdc=true";

fn add_rdc(Case { compiled, .. }: &Case, recipe: &mut Recipe) -> Option<Note> {
    let need = compiled.need_for_rdc()?;
    (compiled.line.relocatable().is_none() && recipe.add(RDC)).then(|| {
        let predicate = format!(
            "{}, so the CUDA sources were compiled again with {RDC}; pass it to save the time",
            described(&need)
        );
        Note::on_source(&compiled.source.path, &predicate)
    })
}

fn map_included_toolkit(case: &Case, recipe: &mut Recipe) -> Option<Note> {
    let header = Path::new(case.messages().missing_header()?);
    let (note, variables) = missing::line::for_include(header)?;
    if recipe.environment.ends_with(&variables) {
        return None;
    }
    recipe.environment.extend(variables);
    Some(note.into())
}

pub fn made_relocatable(recipe: &Recipe) -> bool {
    recipe.added.iter().any(|option| option == RDC)
}

impl Scope {
    pub fn covers(self, line: &Invocation, source: &Source) -> bool {
        match self {
            Scope::EachSource => matches!(
                source.language,
                Language::C | Language::Cxx | Language::Cuda | Language::Fortran
            ),
            Scope::CudaSourcesOfALink => {
                source.language == Language::Cuda && line.mode == Mode::Link
            }
        }
    }
}

/// Each source has its evidence and its recipe at the same place. Returns the notes.
pub fn apply(policy: &Policy, evidence: &[Case], recipes: &mut [Recipe]) -> Vec<Note> {
    let mut notes = Vec::new();
    for (repair, scope) in TABLE.iter().filter(|(repair, _)| (repair.is_on)(policy)) {
        let is_covered =
            |&at: &usize| scope.covers(evidence[at].setup.line, evidence[at].compiled.source);
        let covered: Vec<usize> = (0..evidence.len()).filter(is_covered).collect();
        let is_settled = |(case, recipe): (&Case, &Recipe)| {
            case.compiled.is_success && *case.tried == recipe.mends
        };
        let is_last = evidence.iter().zip(&*recipes).all(is_settled);
        for &at in &covered {
            // A change to all, for a mere warning, may have to be undone. So it comes last.
            if *scope == Scope::CudaSourcesOfALink && evidence[at].compiled.is_success && !is_last {
                continue;
            }
            let Some(note) = (repair.apply)(&evidence[at], &mut recipes[at]) else {
                continue;
            };
            notes.push(note);
            if *scope == Scope::CudaSourcesOfALink {
                for &other in &covered {
                    (repair.apply)(&evidence[at], &mut recipes[other]);
                }
            }
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Switch;
    use crate::inspect::compiled::Compiled;
    use crate::inspect::messages::Messages;
    use crate::mend::{Setup, Text};
    use crate::testing::line;

    const CALLS: &str = "ptxas fatal   : Unresolved extern function '_Z5twicei'";
    const WARNS: &str = "a.cu(1): warning #20044-D: extern declaration of the entity x is treated \
        as a static definition";
    const FAILS: &str = "b.cu(1): error: expected a \";\"";

    /// Returns which sources get `-rdc` after they have said these things.
    fn with_rdc(words: &str, messages: [&str; 2], policy: &Policy) -> Vec<bool> {
        let line = line(words);
        let (sources, mends) = (line.sources(), Default::default());
        let text = std::rc::Rc::new(Text::new(Vec::new()));
        let parsed = messages.map(|it| {
            (
                Messages::parse(it.as_bytes()),
                ![CALLS, FAILS].contains(&it),
            )
        });
        let (line, toolkit) = (&line, None);
        let case = |at: usize| Case {
            setup: Setup {
                line,
                policy,
                toolkit,
            },
            compiled: Compiled {
                line,
                source: &sources[at],
                is_by_nvcc: true,
                is_success: parsed[at].1,
                messages: &parsed[at].0,
                output: None,
                toolkit,
            },
            tried: &mends,
            mends: &mends,
            preprocessor: &text,
        };
        let evidence = [case(0), case(1)];
        let mut recipes = vec![Recipe::default(); 2];
        apply(policy, &evidence, &mut recipes);
        recipes.iter().map(made_relocatable).collect()
    }

    #[test]
    fn when_sources_are_compiled_again_with_rdc() {
        let mut policy = Policy::default();
        for (words, messages, wanted) in [
            ("a.cu b.cu", ["", ""], [false, false]),
            ("a.cu b.cu", [CALLS, ""], [true, true]),
            ("a.cu b.cu", ["", WARNS], [true, true]),
            ("a.cu b.cu", [WARNS, FAILS], [false, false]),
            ("a.cu b.c", [CALLS, ""], [true, false]),
            ("a.cu b.cu -c", [CALLS, ""], [false, false]),
            ("a.cu b.cu -rdc=false", [CALLS, ""], [false, false]),
        ] {
            assert_eq!(
                with_rdc(words, messages, &policy),
                wanted,
                "{words} {messages:?}"
            );
        }
        policy.settings.auto_rdc = Switch(false);
        assert_eq!(with_rdc("a.cu b.cu", [CALLS, ""], &policy), [false, false]);
    }
}
