//! What some shell lines did. Every assertion prints the lines and their output when it fails.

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

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Self {
        self.expect(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            &format!("no `{text}`"),
        )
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
