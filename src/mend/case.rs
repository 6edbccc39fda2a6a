//! The evidence about one source that a mend may look at.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::gate::Request;
use super::text::Text;
use super::{Choices, Found, Mends, SourceMend};
use crate::args::architectures::{self, Target, is_architecture_option};
use crate::args::{Invocation, Language, Role};
use crate::diagnostic::{Finding, Kind};
use crate::inspect::compiled::Compiled;
use crate::inspect::lanes::Lanes;
use crate::inspect::messages::{Message, Messages, words};
use crate::inspect::project::Age;
use crate::inspect::purpose::Purpose;
use crate::plan::Policy;
use crate::plan::nvcc_options::year_of_standard;
use crate::plan::targets::Targets;
use crate::text::shown;
use crate::toolkit::Toolkit;
use crate::toolkit::removed::{self, Removed};

/// At most this many lines before an error can belong to its statement. A table has thousands.
const LONGEST_STATEMENT: usize = 20;

/// The lines of a file, which is read once however many errors it has.
fn written_lines(file: &Path) -> Rc<[String]> {
    thread_local!(static READ: RefCell<FxHashMap<PathBuf, Rc<[String]>>> = RefCell::default());
    let read = || {
        let bytes = file.is_file().then(|| fs::read(file).ok()).flatten();
        let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
        text.lines().map(String::from).collect()
    };
    READ.with_borrow_mut(|all| all.entry(file.into()).or_insert_with(read).clone())
}

/// Says which of nvcc's passes the preprocessor is asked for. The host compiler has only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    /// The device pass for the line's newest architecture.
    Device,
    /// The device pass, with `__CUDA_ARCH__` set to this architecture.
    DeviceAs(u32),
    Host,
    /// The host's pass, in the compiler's default dialect whatever a mend has chosen.
    DefaultDialect,
    /// The host's pass, in the dialect of this year.
    Dialect(u32),
}

pub trait Preprocessor {
    /// This method may start a process, so a mend calls it only when it has a reason.
    fn text(&self, pass: Pass) -> Rc<Text>;

    /// Returns what the PTX of a successful compile shows. The answer may cost a run of cicc.
    fn lanes(&self) -> Rc<Lanes> {
        Rc::default()
    }
}

impl Preprocessor for Rc<Text> {
    fn text(&self, _: Pass) -> Rc<Text> {
        self.clone()
    }
}

/// The facts that all sources of a line share.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub line: &'a Invocation,
    pub policy: &'a Policy,
    pub toolkit: Option<&'a Toolkit>,
}

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub setup: Setup<'a>,
    /// The last compile. Before the first one, this value has no messages, or only the
    /// preprocessor's.
    pub compiled: Compiled<'a>,
    /// The mends that the last compile had.
    pub tried: &'a Mends,
    /// The mends that the next compile will have, as far as the earlier mends in the list have
    /// decided.
    pub mends: &'a Mends,
    pub preprocessor: &'a dyn Preprocessor,
}

impl<'a> Setup<'a> {
    pub fn age(self) -> &'a Age {
        self.policy.project.age()
    }

    pub fn purpose(self) -> Purpose {
        self.policy.purpose(self.line)
    }

    /// The toolkit's major version. Without a toolkit, nothing counts as removed.
    pub fn version(self) -> u32 {
        self.toolkit
            .and_then(Toolkit::version)
            .map_or(0, |it| it.major)
    }

    /// The oldest architecture that the toolkit builds for.
    pub fn oldest(self) -> u32 {
        let oldest = self.toolkit.and_then(Toolkit::oldest_architecture);
        oldest.map_or(0, |arch| arch.number)
    }

    pub fn names_an_architecture(self) -> bool {
        self.line.options().any(is_architecture_option)
            || !self.policy.settings.arch_options.is_empty()
    }

    /// The architectures of the line, or else of the `arch` setting, including retired ones. The
    /// list is empty for `native` and `all`.
    pub fn named_targets(self) -> Vec<Target> {
        match self.line.options().any(is_architecture_option) {
            true => architectures::requested(self.line).unwrap_or_default(),
            false => Targets::from_options(self.policy.settings.arch_options.clone()).known,
        }
    }

    pub fn has_lost(self, name: &str, mend: &str) -> bool {
        removed::named(name).any(|row| row.mend == mend && row.since <= self.version())
    }

    /// The rows of the table for this mend that this toolkit has lost.
    pub fn removed(self, mend: &str) -> impl Iterator<Item = &'static Removed> {
        let version = self.version();
        removed::mended_by(mend).filter(move |row| row.since <= version)
    }
}

impl<'a> Case<'a> {
    pub fn messages(&self) -> &'a Messages {
        self.compiled.messages
    }

    pub fn errors(&self) -> std::slice::Iter<'a, Message> {
        self.compiled.messages.errors.iter()
    }

    /// Whether an error of the last compile names something that `mend` was applied to.
    pub fn errors_mention_a_subject_of(&self, mend: &dyn SourceMend) -> bool {
        let mut names = self.tried.of(mend).into_iter().flatten();
        names.any(|name| self.errors().any(|error| error.mentions(name)))
    }

    /// Returns the source as the preprocessor gives it. For a CUDA source, that is the device pass.
    pub fn text(&self) -> Rc<Text> {
        self.preprocessor.text(Pass::Device)
    }

    pub fn language(&self) -> Language {
        self.tried.language_of(self.compiled.source.language)
    }

    pub fn is_cuda(&self) -> bool {
        self.language() == Language::Cuda
    }

    pub fn is_fortran(&self) -> bool {
        self.compiled.source.language == Language::Fortran
    }

    /// The mends for this source's language.
    pub(super) fn source_mends(&self) -> impl Iterator<Item = &'static dyn SourceMend> + use<> {
        let is_fortran = self.is_fortran();
        super::rules::source_mends().filter(move |mend| !is_fortran || mend.is_for_fortran())
    }

    pub fn age(&self) -> &'a Age {
        self.setup.age()
    }

    /// Returns what the mends have chosen for the next compile.
    pub fn choices(&self) -> Choices {
        self.mends.choices()
    }

    /// The last two digits of the year of the next compile's C++. `None` for the compiler's default.
    pub fn cxx_year(&self) -> Option<u32> {
        let on_line = || Some(self.setup.line.value(Role::Standard)?.to_str()?.to_owned());
        year_of_standard(&self.choices().standard.or_else(on_line)?)
    }

    /// Whether the source itself defines one of these macros. A header that cudald puts before the
    /// source would not see the definition. `-D` macros are defined before every header.
    pub fn defines_late(&self, text: &Text, macros: &[&str]) -> bool {
        let is_on_line = |name: &str| {
            let mut defined = self.setup.line.with_role(Role::Define);
            defined.any(|it| it.value.to_string_lossy().split('=').next() == Some(name))
        };
        macros
            .iter()
            .any(|name| text.macros().contains(*name) && !is_on_line(name))
    }

    /// Whether Thrust's headers may be included before the source.
    pub fn may_put_thrust_first(&self, text: &Text) -> bool {
        let settings = [
            "THRUST_DEVICE_SYSTEM",
            "THRUST_HOST_SYSTEM",
            "CUB_NS_PREFIX",
        ];
        text.uses_thrust() && !self.defines_late(text, &settings)
    }

    /// Asks the gate about a mend. A source that compiles untouched is never
    /// preprocessed for that.
    pub(super) fn request<T>(&self, mend: &dyn SourceMend, ask: impl FnOnce(&Request) -> T) -> T {
        let has_failed = !self.compiled.is_success && !self.is_fortran();
        ask(&Request {
            setup: self.setup,
            uses_cuda: &|| !self.mends.is_empty() || has_failed && self.uses_cuda(),
            shows_age: &|| mend.shows_age(self),
        })
    }

    /// Whether the source belongs to a CUDA project, so that the project's files are worth reading.
    pub fn is_in_a_cuda_project(&self, mend: &dyn SourceMend) -> bool {
        self.request(mend, |it| it.is_in_a_cuda_project())
    }

    /// The finding for a source that compiles only without a mend that its object calls for. The retry
    /// loop has gone back to that object, which would compute something wrong.
    pub fn mend_has_failed(&self, mend: &dyn SourceMend) -> Vec<Finding> {
        if self.tried.has(mend) || mend.in_output(self).is_empty() || !self.allows(mend) {
            return Vec::new();
        }
        let (source, name) = (shown(&self.compiled.source.path), mend.name());
        let message = format!(
            "{source} may go wrong without the mend `{name}`, and does not compile with it"
        );
        let help = format!(
            "{}; or, if the source is right as it is, build again with CUDALD_SKIP_MENDS={name}",
            mend.about().port
        );
        vec![Finding::error(Kind::WithheldMend, message).help(help)]
    }

    /// Whether the gate would let the mend apply. A mend asks this itself only before it looks for
    /// evidence that is costly.
    pub fn allows(&self, mend: &dyn SourceMend) -> bool {
        self.request(mend, |it| it.decide(mend).is_ok())
    }

    pub fn uses_cuda(&self) -> bool {
        #[rustfmt::skip]
        const STARTS: &[&str] = &["cuda", "cub/", "thrust/", "cublas", "cufft", "curand", "cusparse",
            "cusolver", "cuComplex", "cudnn", "npp", "nvrtc", "vector_types.h", "driver_types.h",
            "ATen/", "c10/", "torch/", "THC/"];
        // A header that is spelled as on Windows stops the preprocessor before it gets there.
        let missing = self.messages().missing_header().unwrap_or_default();
        let missing = missing.to_lowercase().replace('\\', "/");
        self.is_cuda() || STARTS.iter().any(|start| missing.starts_with(start)) || {
            let text = self.text();
            STARTS.iter().any(|start| text.includes_under(start))
        }
    }

    /// The names of the table for this mend that pass the test.
    pub fn removed_where(&self, mend: &str, test: impl Fn(&str) -> bool) -> Found {
        let rows = self.setup.removed(mend).filter(|row| test(row.name));
        rows.map(Removed::qualified).collect()
    }

    /// The table's names for this mend that an error reports as unknown, including those that match
    /// a pattern.
    pub fn missed(&self, mend: &str) -> Found {
        let is_mended = |name: &&str| self.setup.has_lost(name, mend);
        let names = self.messages().unknown_names().map(|(_, name)| name);
        names.filter(is_mended).map(String::from).collect()
    }

    /// The functions that a C source has compiled calls of without any declaration, if they pass the
    /// test. The compiler only warns of those, and `-w` hides the warning.
    pub fn undeclared_calls(&self, test: impl Fn(&str) -> bool) -> Found {
        if self.language() != Language::C || !self.compiled.may_call(&test) {
            return Found::new();
        }
        let text = self.text();
        let names = text.words().filter(|it| removed::may_be_nvidias(it));
        let is_undeclared = |it: &&str| test(it) && text.may_need(it) && !text.toolkit_has(it);
        names.filter(is_undeclared).map(String::from).collect()
    }

    /// Like `undeclared_calls`, for the names that the table has for this mend.
    pub fn removed_calls(&self, mend: &str) -> Found {
        self.undeclared_calls(|name| self.setup.has_lost(name, mend))
    }

    /// The table's names for this mend that the text uses and does not declare.
    pub fn removed_in(&self, text: &Text, mend: &str) -> Found {
        let names = text.words().filter(|word| removed::may_be_nvidias(word));
        let is_needed = |name: &&str| self.setup.has_lost(name, mend) && !text.may_declare(name);
        names.filter(is_needed).map(String::from).collect()
    }

    /// The words of an error, and of the statement that it is about as far as that shows without
    /// parsing.
    pub fn words_about(error: &Message) -> Vec<String> {
        let (file, line) = error.place.clone().unwrap_or_default();
        let written = written_lines(&file);
        let mut before = written[..line.min(written.len())]
            .iter()
            .map(String::as_str)
            .rev();
        let last = before.next();
        let earlier = before
            .take(LONGEST_STATEMENT)
            .take_while(|it| !it.contains([';', '{', '}']));
        let texts = earlier.chain(last).chain([&error.text[..], &error.details]);
        texts.flat_map(words).map(String::from).collect()
    }

    /// The words about the errors that refuse a call's arguments.
    pub fn words_of_refused_calls(&self) -> Vec<String> {
        let refusals = self.errors().filter(|error| error.may_be_about_arguments());
        refusals.flat_map(Self::words_about).collect()
    }
}
