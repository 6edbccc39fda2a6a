//! Each finding where it must fire, and a look-alike where it must not.

mod advice;
mod cuda_symbols;
mod device_code;
mod inputs;
mod levels;
mod loading;
mod names;
mod unmended;
mod versions;

use crate::support::{Project, Run};

pub trait Findings {
    /// Each finding as printed, from `error[` or `warning[` to the end of its help.
    fn findings(&self) -> Vec<String>;

    /// Some finding starts with `heading` and holds all the `texts`.
    fn finds(&self, heading: &str, texts: &[&str]) -> &Self;

    /// Returns the commands that the first finding's help gives in backquotes, joined by `&&`.
    fn advised_commands(&self) -> String {
        let findings = self.findings();
        let (_, help) = findings[0].split_once("help: ").unwrap();
        Vec::from_iter(help.split('`').skip(1).step_by(2)).join(" && ")
    }

    /// Like `finds`, but there must be no other finding.
    #[track_caller]
    fn finds_only(&self, heading: &str, texts: &[&str]) -> &Self {
        assert!(
            self.finds(heading, texts).findings().len() == 1,
            "wanted one finding\n{}",
            self.findings().concat()
        );
        self
    }

    #[track_caller]
    fn finds_nothing(&self) -> &Self {
        assert!(
            self.findings().is_empty(),
            "wanted no finding\n{}",
            self.findings().concat()
        );
        self
    }
}

impl Findings for Run {
    fn findings(&self) -> Vec<String> {
        let messages = self.stderr.split("cudald: ");
        messages
            .filter(|text| text.starts_with("error[") || text.starts_with("warning["))
            .map(String::from)
            .collect()
    }

    #[track_caller]
    fn finds(&self, heading: &str, texts: &[&str]) -> &Self {
        let is_it = |finding: &String| {
            finding.starts_with(heading) && texts.iter().all(|text| finding.contains(text))
        };
        let Run { script, stderr, .. } = self;
        assert!(
            self.findings().iter().any(is_it),
            "wanted {heading} with {texts:?}\n--- script\n{script}\n{stderr}"
        );
        self
    }
}

pub trait Builds {
    /// Writes a C, C++ or Fortran source and compiles it, position independent, with the real gcc.
    fn compiled(&self, name: &str, source: &str) -> &Self;

    /// A line that must exit 1.
    fn fails(&self, script: &str) -> Run;
}

impl Builds for Project {
    #[track_caller]
    fn compiled(&self, name: &str, source: &str) -> &Self {
        self.write(name, format!("{source}\n"))
            .sh(&format!("gcc -w -fPIC -c {name}"));
        self
    }

    #[track_caller]
    fn fails(&self, script: &str) -> Run {
        let run = self.try_sh(script);
        run.exits(1);
        run
    }
}

/// caller.o, whose `main` calls the C function `name`.
pub fn calling(name: &str) -> Project {
    let project = Project::with_pip();
    project.compiled(
        "caller.c",
        &format!("int {name}(void); int main(void) {{ return {name}(); }}"),
    );
    project
}
