//! Findings, and how they and cudald's other messages are printed.

pub mod build_log;
mod kind;
pub mod report;

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};

use anstyle::{AnsiColor, Style};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::gpu_arch::Arch;
use crate::text::shown;
use build_log::Topic;
pub use kind::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

/// Says what a finding is about, for the checks that add to it or must not repeat it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    /// A DT_NEEDED name that the loader does not find.
    MissingLibrary(Vec<u8>),
    /// The file that the loader takes, wrongly.
    LoadedFile(PathBuf),
    /// The loader takes the file `loaded`, which lacks something that the file `good` has.
    StaleCopy {
        loaded: Box<Path>,
        good: Option<Box<Path>>,
    },
    /// A part of a package that its import does not load.
    OptionalPart,
    /// A renamed copy of the CUDA runtime, which auditwheel has put into a wheel.
    BundledRuntime,
    /// A symbol of torch's, in a file that does not link torch.
    TorchSymbol,
    /// Code for this GPU would set it right.
    Gpu(Arch),
}

/// A finding says what is wrong, and gives the evidence and the fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    #[serde(rename = "name")]
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    pub evidence: Vec<String>,
    pub help: String,
    #[serde(skip)]
    pub subject: Option<Subject>,
}

impl Finding {
    pub fn error(kind: Kind, message: String) -> Self {
        Finding {
            kind,
            severity: Severity::Error,
            message,
            evidence: Vec::new(),
            help: String::new(),
            subject: None,
        }
    }

    pub fn warning(kind: Kind, message: String) -> Self {
        Finding::error(kind, message).severity(Severity::Warning)
    }

    pub fn severity(self, severity: Severity) -> Self {
        Finding { severity, ..self }
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    /// Adds one line of evidence.
    pub fn because(self, line: impl Into<String>) -> Self {
        self.evidence([line.into()])
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        let help = help.into();
        Finding { help, ..self }
    }

    pub fn about(mut self, subject: Subject) -> Self {
        self.subject = Some(subject);
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    fn label(&self) -> String {
        let word = if self.is_error() { "error" } else { "warning" };
        format!("{word}[{}]", self.kind.name())
    }

    /// Prints the finding, and keeps it out of the build's summary.
    pub fn print_unrecorded(&self) {
        let colour = if self.is_error() {
            AnsiColor::Red
        } else {
            AnsiColor::Yellow
        };
        let evidence = String::from_iter(self.evidence.iter().map(|line| format!("\n  {line}")));
        let text = format!("{}{evidence}\n  help: {}", self.message, self.help);
        say(&self.label(), colour, text);
    }

    fn print(&self) {
        self.print_unrecorded();
        let topic = if self.is_error() {
            Topic::Error
        } else {
            Topic::Warning
        };
        build_log::record(topic, &format!("{}: {}", self.label(), self.in_short()));
    }

    /// Returns the finding as a build's summary shows it, without the evidence.
    pub fn for_summary(&self) -> String {
        format!("error[{}]: {}", self.kind.name(), self.in_short())
    }

    pub fn in_short(&self) -> String {
        format!("{}\n  help: {}", self.message, self.help)
    }
}

/// A place in the project that needs a mend, and what a maintainer would write there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MendedPlace {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub mend: &'static str,
    pub advice: String,
}

impl Display for MendedPlace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.map(|it| format!(":{it}")).unwrap_or_default();
        write!(f, "{}{line}: {}", shown(&self.file), self.advice)
    }
}

/// Tells the user that cudald has overridden something that they wrote.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note {
    text: String,
    /// These short texts stand for the note in a build's summary. A build prints the note only if
    /// one of them is new.
    gists: Vec<String>,
}

impl Note {
    /// A sentence about `source`, which a build says once and not once for each source.
    pub fn on_source(source: &Path, predicate: &str) -> Self {
        Note {
            text: format!("{} {predicate}", shown(source)),
            gists: vec![format!("a source {predicate}")],
        }
    }

    /// `what` lists the mends and names no source. The note shows the first place for each piece of
    /// advice.
    pub fn mended(what: Vec<String>, places: &[MendedPlace]) -> Self {
        let listed = crate::text::list(&what);
        let mut text = format!("old CUDA code is mended, with no change to its source: {listed}");
        let mut advised = FxHashSet::default();
        let shown = places.iter().filter(|it| advised.insert(&it.advice));
        let shown = Vec::from_iter(shown.take(MOST_OF_A_KIND));
        text.extend(shown.iter().map(|place| format!("\n  {place}")));
        if places.len() > shown.len() {
            let more = places.len() - shown.len();
            text += &format!("\n  and {more} more; `cudald run --report FILE` lists every place");
        }
        Note { text, gists: what }
    }

    /// Prints the note. Under `cudald run`, a note that the build has already printed is left out.
    pub fn print_once(&self) {
        self.print_once_about("");
    }

    /// The summary counts these sources once, however often they are compiled.
    pub fn print_once_about(&self, sources: &str) {
        let is_new = |gist: &&String| build_log::record_about(Topic::Note, gist, sources);
        if self.gists.iter().filter(is_new).count() > 0 {
            note(&self.text);
        }
    }
}

impl<T: AsRef<str>> From<T> for Note {
    fn from(text: T) -> Self {
        let text = text.as_ref().to_owned();
        Note {
            gists: vec![text.clone()],
            text,
        }
    }
}

impl From<&Note> for Note {
    fn from(note: &Note) -> Self {
        note.clone()
    }
}

/// Returns the part of a help line that says how to give `flags` to every line of a build. `flags`
/// is one word for a shell.
pub fn without_editing(flags: &str) -> String {
    format!("to leave a Makefile as it is: make clean; CUDALD_FLAGS={flags} cudald run make")
}

/// A missing library can leave hundreds of symbols undefined, and a few findings of each kind are
/// enough.
const MOST_OF_A_KIND: usize = 5;

pub fn print_findings(findings: &[Finding]) {
    let mut seen = FxHashMap::<Kind, usize>::default();
    for finding in findings {
        let earlier = seen.entry(finding.kind).or_default();
        if *earlier < MOST_OF_A_KIND {
            finding.print();
        } else if *earlier == MOST_OF_A_KIND {
            let all = findings.iter().filter(|it| it.kind == finding.kind).count();
            note(format!(
                "{} more of [{}]",
                all - *earlier,
                finding.kind.name()
            ));
        }
        *earlier += 1;
    }
}

pub fn note(text: impl Display) {
    say("note", AnsiColor::Cyan, text);
}

/// Keeps a text for the summary, because the messages of a feature test go to a log file and not to
/// the user.
pub fn keep_for_summary(text: &str) {
    build_log::record(Topic::Probe, text);
}

pub fn summary(lines: &[String]) {
    let text = format!("in this build\n  {}", lines.join("\n  "));
    say("summary", AnsiColor::Cyan, text);
}

pub fn warning(text: impl Display) {
    say("warning", AnsiColor::Yellow, text);
}

pub fn error(text: impl Display) {
    say("error", AnsiColor::Red, text);
}

fn say(label: &str, colour: AnsiColor, text: impl Display) {
    let mut stderr = anstream::stderr();
    let style = match stderr.current_choice() {
        anstream::ColorChoice::Never => Style::new(),
        _ => Style::new().bold().fg_color(Some(colour.into())),
    };
    // A single write keeps the message whole under `make -j`. A closed stderr must not fail the
    // build.
    let _ = stderr.write_all(format!("cudald: {style}{label}{style:#}: {text}\n").as_bytes());
}

/// Writes a command's answer to standard output.
pub fn answer(bytes: impl AsRef<[u8]>) -> crate::error::Result<()> {
    use crate::error::IoContext;
    let mut stdout = std::io::stdout().lock();
    stdout
        .write_all(bytes.as_ref())
        .and_then(|()| stdout.flush())
        .cannot("write to", "standard output")
}
