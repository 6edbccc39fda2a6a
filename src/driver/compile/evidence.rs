//! Holds what one run of a compiler has shown of a source, and the preprocessor for whatever else a mend
//! wants to know.

use std::cell::{OnceCell, RefCell};
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::job::{self, Goal};
use super::ptx;
use super::recipe::Recipe;
use crate::args::{Language, Mode};
use crate::driver::context::Context;
use crate::error::Result;
use crate::exec::{Outcome, Scratch};
use crate::inspect::compiled::{Compiled, Output};
use crate::inspect::lanes::Lanes;
use crate::inspect::messages::{Messages, plain};
use crate::mend::{self, Case, Mends, Pass, Preprocessor, Text};
use crate::plan::compile::Unit;
use crate::plan::route::{Reader, reader_of_source};
use crate::{paths, store};

/// Each run of the preprocessor can show one more missing header.
const MOST_MISSING_HEADERS: usize = 32;

#[derive(Clone, Default)]
pub struct Seen {
    has_failed: bool,
    output: Option<Output>,
    is_by_nvcc: bool,
    pub messages: Messages,
    /// The folder in which nvcc may have left its preprocessor's output.
    pub kept: Option<PathBuf>,
    texts: RefCell<FxHashMap<Pass, Rc<Text>>>,
    lanes: OnceCell<Rc<Lanes>>,
}

impl Seen {
    pub fn of(outcome: &Outcome, reader: Reader, output: Option<&Path>) -> Self {
        Seen {
            has_failed: !outcome.is_success(),
            output: output.map(Output::at),
            is_by_nvcc: reader == Reader::Nvcc,
            messages: Messages::parse(outcome.stderr.reader()),
            ..Seen::default()
        }
    }
}

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub context: Context<'a>,
    pub unit: &'a Unit,
    /// The recipe that the run had.
    pub recipe: &'a Recipe,
    pub seen: &'a Seen,
}

impl Evidence<'_> {
    /// Whether the messages of the run matter, and are translated, reformatted or hidden.
    fn needs_plain_messages(&self, outcome: &Outcome) -> bool {
        let (line, source) = (self.context.line, &self.unit.source);
        let is_unreadable = !outcome.stderr.is_empty()
            && (plain::has_format_options(line) || plain::is_translated());
        let can_run_again = source.path.is_file() || source.is_standard_input();
        can_run_again
            && outcome.status.code().is_some()
            && (is_unreadable && !outcome.is_success()
                || self.recipe.mends.need_warnings() && (is_unreadable || plain::has_options(line)))
    }

    /// Returns what the run has shown, with the messages of a second run if cudald cannot read its own.
    pub fn with_plain_messages(&self, outcome: &Outcome) -> Option<Seen> {
        let runner = self.context.runner;
        if runner.is_dry_run() || !self.needs_plain_messages(outcome) {
            return None;
        }
        let planned = job::plan(self.context, self.unit, self.recipe, Goal::PlainMessages).ok()?;
        Some(Seen {
            messages: Messages::parse(runner.run(&planned.job).ok()?.stderr.reader()),
            ..self.seen.clone()
        })
    }

    pub fn case(&self) -> Case<'_> {
        let setup = self.context.setup();
        Case {
            setup,
            compiled: Compiled {
                line: setup.line,
                source: &self.unit.source,
                is_by_nvcc: self.seen.is_by_nvcc,
                is_success: !self.seen.has_failed,
                messages: &self.seen.messages,
                output: self.seen.output.as_ref(),
                toolkit: setup.toolkit,
            },
            tried: &self.recipe.mends,
            mends: &self.recipe.mends,
            preprocessor: self,
        }
    }

    fn preprocess(&self, pass: Pass) -> Result<Outcome> {
        let Context { runner, .. } = self.context;
        let source = &self.unit.source;
        // A source in a pipe cannot be read a second time.
        if !source.path.is_file() && !source.is_standard_input() {
            return Ok(Outcome::default());
        }
        let goal = Goal::Preprocess(pass);
        if !runner.is_dry_run() {
            return runner.run(&job::plan(self.context, self.unit, self.recipe, goal)?.job);
        }
        // The preprocessor builds nothing, so a dry run may run it too, unless a file has to be
        // written for it.
        let mut job = job::plan(self.context, self.unit, &Recipe::default(), goal)?.job;
        match job.before.is_empty() && !source.is_standard_input() {
            true => job
                .command
                .env("TMPDIR", Scratch::default().create()?)
                .capture(),
            false => Ok(Outcome::default()),
        }
    }

    /// Runs the preprocessor alone, and returns what that run shows.
    fn preprocessed(&self, pass: Pass) -> Seen {
        let outcome = self.preprocess(pass).unwrap_or_default();
        let reader = reader_of_source(self.context.line, self.unit.source.language);
        let seen = Seen::of(&outcome, reader, None);
        let mut text = Text::new(outcome.stdout);
        text.is_cut_short = seen.messages.missing_header().is_some();
        seen.texts.borrow_mut().insert(pass, Rc::new(text));
        seen
    }

    fn kept_text(&self) -> Option<Rc<Text>> {
        let files = paths::entries(self.seen.kept.as_ref()?);
        let of_host = files
            .iter()
            .find(|it| it.as_os_str().as_encoded_bytes().ends_with(b".cpp4.ii"));
        Some(Rc::new(Text::new(fs::read(of_host?).ok()?)))
    }
}

impl Preprocessor for Evidence<'_> {
    fn text(&self, pass: Pass) -> Rc<Text> {
        let mut texts = self.seen.texts.borrow_mut();
        let text = texts.entry(pass).or_insert_with(|| {
            let kept = (pass == Pass::Host).then(|| self.kept_text()).flatten();
            kept.unwrap_or_else(|| self.preprocessed(pass).texts.borrow()[&pass].clone())
        });
        text.clone()
    }

    fn lanes(&self) -> Rc<Lanes> {
        let read = || {
            Lanes::of(&ptx::of(
                self.context,
                self.unit,
                self.recipe,
                self.seen.kept.as_deref(),
                self,
            ))
        };
        self.seen.lanes.get_or_init(|| Rc::new(read())).clone()
    }
}

/// Returns a CUDA source as it is written. Any other source is not worth reading, and gives no text.
fn as_written(unit: &Unit) -> Rc<Text> {
    let source = &unit.source;
    let is_read = source.language == Language::Cuda && source.path.is_file();
    let bytes = is_read.then(|| fs::read(&source.path).ok()).flatten();
    Rc::new(Text::as_written(bytes.unwrap_or_default()))
}

/// Gives a source the mends that its line calls for. If its text as written looks old, its
/// preprocessor is asked too, which costs much less than a compile that fails.
pub fn add_first_mends(context: Context, unit: &Unit, recipe: &mut Recipe) {
    let (seen, first) = (&Seen::default(), &recipe.clone());
    let evidence = Evidence {
        context,
        unit,
        recipe: first,
        seen,
    };
    recipe.mends = Mends::for_line(&evidence.case());
    let is_compiled = unit.mode >= Mode::SyntaxOnly;
    let case = Case {
        mends: &recipe.mends,
        ..evidence.case()
    };
    let would_fail = || {
        let written = as_written(unit);
        let case = Case {
            preprocessor: &written,
            ..case
        };
        !written.text.is_empty() && case.mends.would_fail(&case, &written)
    };
    if is_compiled && (mend::is_hinted(&case) || would_fail()) {
        look_ahead(context, unit, recipe, false);
    }
    if !recipe.mends.is_empty()
        && !store::writable("").is_ok_and(|data| paths::could_write_in(&data))
    {
        recipe.mends = Mends::default();
    }
}

/// Whether the line and the project's age may give the source a mend before anything has failed.
pub fn may_have_first_mends(context: Context, unit: &Unit) -> bool {
    let evidence = Evidence {
        context,
        unit,
        recipe: &Recipe::default(),
        seen: &Seen::default(),
    };
    !Mends::for_line(&evidence.case()).is_empty() || mend::is_hinted(&evidence.case())
}

/// Adds the mends that the preprocessor shows, until it gets through the whole source.
pub fn look_ahead(context: Context, unit: &Unit, recipe: &mut Recipe, mut is_old: bool) {
    let written = as_written(unit);
    for _ in 0..MOST_MISSING_HEADERS {
        let (tried, unseen) = (&recipe.clone(), &Seen::default());
        let before = Evidence {
            context,
            unit,
            recipe: tried,
            seen: unseen,
        };
        let mut offer = tried.clone();
        let offered = offer.mends.offer(&before.case(), &written);
        let seen = &Evidence {
            recipe: &offer,
            ..before
        }
        .preprocessed(Pass::Device);
        let after = Evidence { seen, ..before };
        recipe.mends.after_offer(&after.case(), &written, &offered);
        is_old |= recipe != tried;
        recipe.mends.after_preprocessing(&after.case(), is_old);
        if recipe == tried || seen.messages.missing_header().is_none() {
            return;
        }
        is_old = true;
    }
}
