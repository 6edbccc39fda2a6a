//! What the unit tests share.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::args::{Dialect, Invocation};

/// The same cases in every run, unless PROPTEST_RNG_SEED asks for others.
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

#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../tests/e2e/support/tools.rs"]
mod tools;
