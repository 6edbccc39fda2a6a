//! Records what some shell lines did. Every assertion prints the lines and their output when it fails.

use std::process::Command;

pub struct Run {
    pub script: String,
    /// 128 plus the signal, if one ended it.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    fn expect(&self, holds: bool, wanted: &str) -> &Self {
        let Run {
            script,
            status,
            stdout,
            stderr,
        } = self;
        assert!(
            holds,
            "wanted {wanted}\n--- script\n{script}\n--- status {status}, stdout\n{stdout}--- \
             stderr\n{stderr}"
        );
        self
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        self.expect(self.status == status, &format!("status {status}"))
    }

    #[track_caller]
    pub fn prints(&self, stdout: &str) -> &Self {
        self.expect(
            self.stdout.trim_end() == stdout,
            &format!("exactly `{stdout}` on stdout"),
        )
    }

    /// On either stream.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        self.expect(
            self.stdout.contains(text) || self.stderr.contains(text),
            &format!("`{text}`"),
        )
    }

    /// Use this for other programs' output, and for names and options. cudald's own wording can
    /// change, so it has `never_finds`, `has_notes` and `never_tells`.
    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        self.expect(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            &format!("no `{text}`"),
        )
    }

    /// Use this for wording that no finding or note stands for, such as a dry run's reasons. The
    /// assertion also fails once the program no longer has that wording.
    #[track_caller]
    pub fn never_tells(&self, wording: &str) -> &Self {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src");
        let grep = Command::new("grep")
            .args(["-rqF", "--", wording, source])
            .status();
        assert!(grep.unwrap().success(), "cudald no longer says `{wording}`");
        self.never_says(wording)
    }

    /// The labels of cudald's own messages, such as `note` and `error[not-pic]`.
    fn labels(&self) -> impl Iterator<Item = &str> {
        let lines = self.stdout.lines().chain(self.stderr.lines());
        lines.filter_map(|line| line.split_once("cudald: ")?.1.split(':').next())
    }

    /// No note, finding, error or summary of cudald's.
    #[track_caller]
    pub fn has_no_message(&self) -> &Self {
        self.expect(self.labels().next().is_none(), "no message of cudald's")
    }

    #[track_caller]
    pub fn has_notes(&self, count: usize) -> &Self {
        let notes = self.labels().filter(|label| *label == "note");
        self.expect(notes.count() == count, &format!("{count} notes"))
    }

    /// `name` must be a finding's.
    #[track_caller]
    pub fn never_finds(&self, name: &str) -> &Self {
        let manual = include_str!("../../../docs/diagnostics.md");
        assert!(
            manual.contains(&format!("### {name}\n")),
            "no finding is called {name}"
        );
        let is_it = |label: &str| label.contains(&format!("[{name}]"));
        self.expect(!self.labels().any(is_it), &format!("no [{name}]"))
    }

    #[track_caller]
    pub fn says_once(&self, text: &str) -> &Self {
        self.expect(
            self.stdout.matches(text).count() + self.stderr.matches(text).count() == 1,
            &format!("`{text}` once"),
        )
    }

    #[track_caller]
    pub fn is_silent(&self) -> &Self {
        self.expect(self.stderr.is_empty(), "nothing on stderr")
    }
}
