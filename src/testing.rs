//! The unit tests share these helpers.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::args::linker::LinkLine;
use crate::args::{Dialect, Invocation};
use crate::exec::{Command, Outcome};
use crate::host::Compiler;
use crate::inspect::{Finder, Inputs, Resolution, UnusedLibraries};

/// Gives the same cases in every run, unless PROPTEST_RNG_SEED asks for others.
pub fn seeded(cases: u32) -> ProptestConfig {
    let default = ProptestConfig::default();
    let rng_seed = if default.rng_seed == RngSeed::Random {
        RngSeed::Fixed(1)
    } else {
        default.rng_seed
    };
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        ..default
    }
}

/// Any bytes but NUL, with plenty of those that shells and nvcc treat specially.
pub fn awkward_word() -> impl Strategy<Value = OsString> {
    let special = prop::sample::select(&b"ab \t\n\\\"'`$,;#~!*{}()=@%&|<>"[..]);
    let byte = prop_oneof![3 => special, 1 => 1..=255u8];
    prop::collection::vec(byte, 0..12).prop_map(OsString::from_vec)
}

pub fn line(words: &str) -> Invocation {
    Invocation::parse(words.split(' ').map(OsString::from).collect(), Dialect::Gcc).unwrap()
}

pub fn nvcc_line(words: &str) -> Invocation {
    Invocation::parse(line(words).raw, Dialect::Nvcc).unwrap()
}

pub fn text(words: &[OsString]) -> String {
    words.join(" ".as_ref()).into_string().unwrap()
}

pub fn toolkit_roots() -> Vec<PathBuf> {
    tools::Toolkit::all()
        .into_iter()
        .map(|toolkit| toolkit.root)
        .collect()
}

/// A temporary folder to build small files in. In a link line, `@` stands for its path and a slash.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace('@', self.path("").to_str().unwrap())
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn sh(&self, script: &str) {
        let mut shell = std::process::Command::new("sh");
        let status = shell.args(["-ec", script]).current_dir(&self.0).status();
        assert!(status.unwrap().success(), "{script}");
    }

    pub fn compile(&self, name: &str, source: &str) {
        self.write(name, source);
        self.sh(&format!("gcc -w -fPIC -fno-common -c {name}"));
    }

    /// Has gcc link the line into the file `output`.
    pub fn link(&self, words: &str) -> Outcome {
        let words = line(&self.expand(&format!("{words} -o @output"))).raw;
        Command::new("gcc").args(words).capture().unwrap()
    }

    /// Resolves the line in the linker's model.
    pub fn resolve(&self, words: &str) -> (Finder, Resolution) {
        let link = Rc::new(LinkLine::read(&line(&self.expand(words)).args));
        let gcc = Compiler::named("gcc").unwrap();
        let finder = Finder::new(link.clone(), vec!["c"], move || gcc.library_dirs(&[]).ok());
        let inputs = Inputs::load(&finder, &[], |_, _| None).files;
        (
            finder,
            Resolution::new(&link, inputs, &[], UnusedLibraries::Dropped),
        )
    }
}

#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../tests/e2e/support/tools.rs"]
mod tools;
