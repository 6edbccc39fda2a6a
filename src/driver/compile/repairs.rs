//! The repairs of a compile, for nvcc and the host compiler, on any kind of line.

use std::path::Path;

use super::recipe::Recipe;
use crate::args::{Invocation, Language, Mode, Source};
use crate::diagnostic::Note;
use crate::host::Family;
use crate::host::mpi::Mpi;
use crate::mend::Case;
use crate::paths::{entries, list_from_variable};
use crate::plan::Policy;
use crate::retry::Repair;
use crate::shim::{self, missing};
use crate::text::{file_name, joined, shown};
use crate::verify::compile::described;

/// Returns its note. The evidence is that of the last attempt, which had the recipe's earlier
/// changes; a repair that has nothing to add leaves the recipe as it is.
type Apply = fn(&Case, &mut Recipe) -> Option<Note>;

/// Which sources a repair looks at, and changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Each C, C++ or CUDA source by itself.
    EachSource,
    /// What one CUDA source of a link line shows is applied to them all.
    CudaSourcesOfALink,
    FortranSources,
}

pub static TABLE: &[(Repair<Apply>, Scope)] = &[
    (
        Repair {
            when: "a source that uses CUDA fails on what an older toolkit or dialect had",
            then: "that source again, with cudald's headers and edits for what it misses",
            is_on: |policy| policy.settings.mend.0,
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
            is_on: |policy| policy.settings.auto_rdc.0,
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
                settings.make_variables.0 && settings.intercept.0 && shim::current_view().is_some()
            },
            apply: map_included_toolkit,
        },
        Scope::EachSource,
    ),
    (
        Repair {
            when: "a source of a CUDA project misses mpi.h, and the machine has one MPI",
            then: "that source again, with the folders of MPI's wrapper",
            is_on: |policy| policy.settings.mend.0,
            apply: add_mpi,
        },
        Scope::EachSource,
    ),
    (
        Repair {
            when: "a source of a CUDA project misses a header that lies in a folder such as opencv4",
            then: "that source again, with that folder",
            is_on: |policy| policy.settings.mend.0,
            apply: add_versioned_folder,
        },
        Scope::EachSource,
    ),
    (
        Repair {
            when: "Fortran of a CUDA project misses MPI's files, and the machine has one MPI",
            then: "that source again, with the folders of MPI's wrapper",
            is_on: |policy| policy.settings.mend.0,
            apply: add_mpi,
        },
        Scope::FortranSources,
    ),
    (
        Repair {
            when: "Fortran of a CUDA project fails on what gfortran allowed before version 10",
            then: "that source again, with the option that allows it",
            is_on: |policy| policy.settings.mend.0,
            apply: allow_old_fortran,
        },
        Scope::FortranSources,
    ),
];

fn add_mpi(case: &Case, recipe: &mut Recipe) -> Option<Note> {
    let (header, family) = match case.language() {
        Language::Fortran => {
            let mut files = ["mpif.h", "mpi.mod", "mpi_f08.mod"].into_iter();
            (
                files.find(|it| case.messages().say(&[it]))?,
                Family::Fortran,
            )
        }
        _ => (
            case.messages()
                .missing_header()
                .filter(|it| *it == "mpi.h")?,
            Family::C,
        ),
    };
    let mpi = case
        .is_a_step_of_a_cuda_project()
        .then(|| Mpi::of_machine(family))??;
    let added = mpi.for_compiles.iter().filter(|word| recipe.add(word));
    let predicate = format!("includes {header}, and gets the folders of {}", mpi.wrapper);
    (added.count() > 0).then(|| Note::on_source(&case.compiled.source.path, &predicate))
}

/// Some libraries have moved their headers one folder down, as OpenCV has to /usr/include/opencv4.
fn add_versioned_folder(case: &Case, recipe: &mut Recipe) -> Option<Note> {
    let header = case.messages().missing_header();
    let header = header.filter(|it| it.contains('/') && !it.starts_with(['/', '.']))?;
    let mut tops = list_from_variable("CPATH");
    tops.extend(["/usr/local/include".into(), "/usr/include".into()]);
    let mut folders = Vec::from_iter(tops.iter().flat_map(|top| entries(top)));
    folders.retain(|it| {
        file_name(it).last().is_some_and(u8::is_ascii_digit) && it.join(header).is_file()
    });
    let [folder] = &folders[..] else { return None };
    (case.is_a_step_of_a_cuda_project() && recipe.add(joined("-I", folder))).then(|| {
        let predicate = format!(
            "misses a header that lies in {}, and gets that folder",
            shown(folder)
        );
        Note::on_source(&case.compiled.source.path, &predicate)
    })
}

fn allow_old_fortran(case: &Case, recipe: &mut Recipe) -> Option<Note> {
    #[rustfmt::skip]
    const MISMATCHES: &[&str] = &["Type mismatch in argument", "Type mismatch between actual",
        "Rank mismatch in argument", "Rank mismatch between actual", "contains too few elements"];
    let options = [
        ("-fallow-argument-mismatch", MISMATCHES),
        ("-fallow-invalid-boz", &["BOZ"]),
    ];
    let mut needed = options
        .iter()
        .filter(|(_, signs)| case.messages().say(signs));
    let (option, _) =
        needed.find(|(it, _)| case.is_a_step_of_a_cuda_project() && recipe.add(it))?;
    let predicate = format!("is written for gfortran before version 10, and gets {option}");
    Some(Note::on_source(&case.compiled.source.path, &predicate))
}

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
                Language::C | Language::Cxx | Language::Cuda
            ),
            Scope::FortranSources => source.language == Language::Fortran,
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

    /// Which sources get `-rdc` after they have said these things.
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
