//! Options for x86 in a CUDA project that is built for Arm.

use std::ffi::{OsStr, OsString};

use crate::config::Settings;
use crate::mend::*;
use crate::text::{list, shown};

pub struct X86Options;

impl Mend for X86Options {
    fn about(&self) -> &'static About {
        &About {
            name: "x86-options",
            class: Class::Safe,
            scope: Scope::CudaProject,
            explanation: "A CUDA project is built for Arm, and its Makefile has options for x86 such as \
            `-m64` or `-msse2`, which Arm's gcc refuses. cudald leaves out those that only \
            choose instructions. `-m32` and `-mfpmath=387` change results, and stay.",
            example: "g++ -m64 -msse2 -c a.cpp",
            port: "pass those options only on x86",
        }
    }

    fn is_switched_on(&self, settings: &Settings) -> bool {
        settings.retired.is_on()
    }
}

/// These names follow `-m` or `-mno-`. They only choose instructions, so a source that compiles without
/// them keeps its meaning. `-m32` and `-mfpmath=387` change results, and are not here.
#[rustfmt::skip]
const FEATURES: &[&str] = &["64", "mmx", "sse*", "ssse3", "avx*", "fma", "fma4", "f16c", "popcnt",
    "lzcnt", "bmi", "bmi2", "aes", "pclmul", "cx16", "3dnow", "fpmath=sse"];

/// These names follow `-march=` or `-mtune=`.
#[rustfmt::skip]
const PROCESSORS: &[&str] = &["x86-64*", "nocona", "core2", "corei7*", "core-avx*", "nehalem",
    "westmere", "*bridge", "haswell", "broadwell", "*lake*", "*rapids", "knl", "atom", "intel", "k8*",
    "opteron*", "athlon64*", "amdfam10", "barcelona", "bdver?", "btver?", "znver?"];

fn is_for_x86(word: &OsStr) -> bool {
    let Some(option) = word.to_str().and_then(|word| word.strip_prefix("-m")) else {
        return false;
    };
    let (patterns, name) = match option.split_once('=') {
        Some(("arch" | "tune", processor)) => (PROCESSORS, processor),
        _ => (FEATURES, option.trim_start_matches("no-")),
    };
    let fits = |pattern: &&str| wildmatch::WildMatch::new(pattern).matches(name);
    patterns.iter().any(fits)
}

impl LineMend for X86Options {
    fn rewritten(&self, written: &WrittenLine) -> Option<(Vec<OsString>, String)> {
        let is_one = |arg: &crate::args::Arg| matches!(&arg.words[..], [word] if is_for_x86(word));
        let left_out = Vec::from_iter(written.line.args.iter().filter(|arg| is_one(arg)));
        if left_out.is_empty() || !(written.builds_for_arm)() {
            return None;
        }
        let mut line = written.line.clone();
        line.args.retain(|arg| !is_one(arg));
        let words = line.words_with_compiler_options(|word| is_for_x86(word).then(Vec::new));
        let left_out = Subjects::from_iter(left_out.iter().map(|arg| shown(&arg.words[0])));
        Some((
            words,
            format!("options for x86 are left out on Arm: {}", list(left_out)),
        ))
    }
}
