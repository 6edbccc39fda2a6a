//! Leaves out options such as `-m64` and `-msse2` where a CUDA project is built for Arm. Makefiles
//! that were written on x86 hold them, and Arm's gcc refuses them.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::args::nvcc::{self, Effect};
use crate::args::{Arg, Audience, Invocation, Role, shell_words_of};
use crate::inspect::project;
use crate::plan::route::{Reader, reader_of};
use crate::text::{joined, list, shell_quoted, shown};
use crate::toolchain::Toolchain;

/// What follows `-m` or `-mno-`. These only choose instructions, so a source that compiles without
/// them keeps its meaning. `-m32` and `-mfpmath=387` change results, and are not here.
#[rustfmt::skip]
const FEATURES: &[&str] = &["64", "mmx", "sse*", "ssse3", "avx*", "fma", "fma4", "f16c", "popcnt",
    "lzcnt", "bmi", "bmi2", "aes", "pclmul", "cx16", "3dnow", "fpmath=sse"];

/// What follows `-march=` or `-mtune=`.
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

/// Returns the words that remain of an argument, and adds those that it loses to `left_out`.
fn remainder(arg: &Arg, left_out: &mut Vec<String>) -> Vec<OsString> {
    let is_list = arg.role == Role::Nvcc(Effect::CompilerOptions);
    let options = match &arg.words[..] {
        _ if is_list => shell_words_of(&arg.value),
        [word] => vec![word.clone()],
        _ => Vec::new(),
    };
    let (x86, others): (Vec<_>, Vec<_>) = options.into_iter().partition(|it| is_for_x86(it));
    if x86.is_empty() {
        return arg.words.clone();
    }
    left_out.extend(x86.iter().map(shown));
    let for_host = |word: &OsString| joined("-Xcompiler=", nvcc::protect(&shell_quoted(word)));
    others.iter().map(for_host).collect()
}

/// Returns the line's words without those options, and the note. `None` leaves the line as it is.
pub fn without(line: &Invocation, toolchain: &Toolchain) -> Option<(Vec<OsString>, String)> {
    if !line.args.iter().any(|arg| is_for_x86(&arg.words[0])) {
        return None;
    }
    let (mut words, mut left_out) = (line.own.clone(), Vec::new());
    for arg in line.args.iter().filter(|it| it.audience != Audience::Host) {
        words.extend(remainder(arg, &mut left_out));
    }
    let is_cudas = || reader_of(line) == Reader::Nvcc || project::has_cuda(Path::new("."));
    // A feature test that asks whether the compiler takes -msse2 must hear that it does not.
    let applies = !left_out.is_empty()
        && toolchain.builds_for_arm()
        && !line.is_probe(&std::env::current_dir().unwrap_or_default())
        && !project::is_question(line)
        && is_cudas();
    let note = format!("options for x86 are left out on Arm: {}", list(left_out));
    applies.then_some((words, note))
}
