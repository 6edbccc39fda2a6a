//! The options of gcc and clang that take a value or mean something to cudald. All others are plain
//! host options.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::{Arg, Audience, Dependency, Mode, Role};
use crate::text::os;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    /// The value is the next word, as in `-Xlinker x`.
    Next,
    /// The value is part of the word, as in `-Wl,x`.
    Joined,
    /// Both `-Ix` and `-I x` are accepted.
    JoinedOrNext,
    /// The option has two values, as in `-Xarch_sm_80 x`.
    JoinedAndNext,
    /// Both `--output=x` and `--output x` are accepted.
    EqualsOrNext,
}

use Takes::{EqualsOrNext, Joined, JoinedAndNext, JoinedOrNext, Next, Nothing};

/// The first match wins, so each name must stand before any name that is a prefix of it.
#[rustfmt::skip]
static OPTIONS: &[(Role, Takes, &[&str])] = &[
    (Role::Mode(Mode::Compile), Nothing, &["-c", "--compile"]),
    (Role::Mode(Mode::Assembly), Nothing, &["-S", "--assemble"]),
    (Role::Mode(Mode::Preprocess), Nothing, &["-E", "--preprocess"]),
    (Role::Mode(Mode::Dependencies), Nothing, &["-M", "-MM", "--dependencies",
        "--user-dependencies"]),
    (Role::Mode(Mode::SyntaxOnly), Nothing, &["-fsyntax-only"]),
    (Role::Mode(Mode::PartialLink), Nothing, &["-r"]),
    (Role::Dependency(Dependency::Write), Nothing, &["-MD", "-MMD", "--write-dependencies",
        "--write-user-dependencies"]),
    (Role::Dependency(Dependency::PhonyTargets), Nothing, &["-MP"]),
    (Role::Dependency(Dependency::MissingHeaders), Nothing, &["-MG"]),
    (Role::Dependency(Dependency::File), JoinedOrNext, &["-MF"]),
    (Role::Dependency(Dependency::Target), JoinedOrNext, &["-MT"]),
    (Role::Dependency(Dependency::QuotedTarget), JoinedOrNext, &["-MQ"]),
    (Role::Query, Nothing, &["--version", "-###", "--target-help", "-dumpmachine", "-dumpversion",
        "-dumpfullversion",
        "-dumpspecs", "-show", "-showme", "--analyze", "--precompile", "-emit-ast"]),
    (Role::Query, Joined, &["--help", "-print-", "--print-", "-showme:", "--showme"]),
    (Role::LinkOnly, Nothing, &["-shared", "--shared", "-static", "--static", "-static-pie",
        "--static-pie", "-pie",
        "--pie", "-no-pie", "-rdynamic", "-s", "-symbolic", "-nostdlib", "-nostdlib++",
        "-nodefaultlibs", "-nolibc",
        "-nostartfiles", "-shared-libgcc", "-export-dynamic"]),
    (Role::LinkOnly, Joined, &["-static-lib", "-fuse-ld=", "--ld-path="]),
    (Role::Host, Nothing, &["-undef", "-emit-llvm", "-I-"]),
    (Role::Host, JoinedAndNext, &["-Xarch_", "-Xopenmp-target", "-Xoffload-linker",
        "-Xoffload-compiler"]),
    (Role::Host, Next, &["-Xassembler", "-Xpreprocessor", "-Xclang", "-Xclangas", "-Xflang",
        "-Xanalyzer", "-Xcuda-ptxas", "-Xcuda-fatbinary", "-mllvm", "-mmlir", "-meabi",
        "-mthread-model", "-target", "-gcc-toolchain", "-ccc-gcc-name", "-ccc-install-dir",
        "-aux-info", "-wrapper", "-dumpbase", "-dumpbase-ext", "-dumpdir", "-dependency-dot",
        "-dependency-file", "-include-pch", "-ivfsoverlay", "-vfsoverlay", "-resource-dir",
        "-working-directory", "-isystem-after", "-cxx-isystem", "-stdlib++-isystem",
        "-iframework", "-iframeworkwithsysroot", "-iwithsysroot", "-iapinotes-modules",
        "-module-dependency-dir", "-module-dir", "-gen-cdb-fragment-path",
        "-fintrinsic-modules-path", "-fmodules-user-build-path", "-fdebug-compilation-dir",
        "-fnew-alignment", "-ftrapv-handler", "-fxray-instruction-threshold",
        "-serialize-diagnostics", "--serialize-diagnostics", "--analyzer-output", "--config",
        "-G"]),
    (Role::Host, EqualsOrNext, &["--param", "--sysroot", "-specs", "--specs", "--imacros",
        "--prefix", "--assert", "--include-directory-after", "--include-prefix",
        "--include-with-prefix", "--include-with-prefix-before", "--include-with-prefix-after",
        "--for-assembler", "--dumpbase", "--dumpbase-ext", "--dumpdir", "--dump", "--rtlib",
        "--stdlib", "--dyld-prefix", "--system-header-prefix", "--no-system-header-prefix"]),
    (Role::Host, JoinedOrNext, &["-idirafter", "-iquote", "-imacros", "-iprefix",
        "-iwithprefixbefore", "-iwithprefix",
        "-isysroot", "-imultilib", "-imultiarch", "-A", "-B", "-F", "-J", "-MJ"]),
    (Role::Host, Joined, &["-objc", "-openmp", "-unwindlib="]),
    (Role::Linker, Joined, &["-Wl,"]),
    (Role::Linker, Next, &["-Xlinker", "-rpath"]),
    (Role::Linker, EqualsOrNext, &["--for-linker", "--entry", "--force-link"]),
    (Role::Linker, JoinedOrNext, &["-z", "-u", "-e", "-Tbss", "-Tdata", "-Ttext", "-T", "-R",
        "-h"]),
    (Role::Standard, Joined, &["-std="]),
    (Role::Standard, EqualsOrNext, &["--std"]),
    (Role::Output, EqualsOrNext, &["--output"]),
    (Role::Output, JoinedOrNext, &["-o"]),
    (Role::Language, EqualsOrNext, &["--language"]),
    (Role::Language, JoinedOrNext, &["-x"]),
    (Role::Define, EqualsOrNext, &["--define-macro"]),
    (Role::Define, JoinedOrNext, &["-D"]),
    (Role::Undefine, EqualsOrNext, &["--undefine-macro"]),
    (Role::Undefine, JoinedOrNext, &["-U"]),
    (Role::IncludeDir, EqualsOrNext, &["--include-directory"]),
    (Role::IncludeDir, JoinedOrNext, &["-I"]),
    (Role::SystemIncludeDir, JoinedOrNext, &["-isystem"]),
    (Role::PreInclude, EqualsOrNext, &["--include"]),
    (Role::PreInclude, JoinedOrNext, &["-include"]),
    (Role::LibraryDir, EqualsOrNext, &["--library-directory"]),
    (Role::LibraryDir, JoinedOrNext, &["-L"]),
    (Role::Library, JoinedOrNext, &["-l"]),
];

/// Reads the option at the start of `words`, which is not empty.
pub fn read(words: &[OsString]) -> Arg {
    let word = words[0].as_bytes();
    let arg = |role, count: usize, value: &[u8]| Arg {
        words: words[..count].to_vec(),
        role,
        value: os(value).into(),
        audience: Audience::Both,
    };
    for &(role, takes, names) in OPTIONS {
        for rest in names
            .iter()
            .filter_map(|name| word.strip_prefix(name.as_bytes()))
        {
            match (takes, rest) {
                (Nothing, []) | (Joined, _) | (JoinedOrNext, [_, ..]) => return arg(role, 1, rest),
                (EqualsOrNext, [b'=', value @ ..]) => return arg(role, 1, value),
                (Next | JoinedOrNext | EqualsOrNext, []) | (JoinedAndNext, _) => {
                    // If the value is missing, the compiler itself reports that.
                    return words.get(1).map_or_else(
                        || arg(Role::Query, 1, b""),
                        |next| arg(role, 2, next.as_bytes()),
                    );
                }
                _ => {}
            }
        }
    }
    arg(Role::Host, 1, b"")
}

/// Whether gcc reads every word that starts like this as a one-letter option with a value. That gcc
/// accepts such a word then says nothing about it.
pub fn swallows(word: &[u8]) -> bool {
    matches!(word, [b'-', letter, _, ..] if b"dehlouxzABDFIJLRTU".contains(letter))
}

/// Whether an argument is usual on a gcc or clang line. Any other argument may be an option of a
/// newer nvcc.
pub fn is_ordinary(arg: &Arg) -> bool {
    #[rustfmt::skip]
    const STARTS: &[&str] = &["-f", "-W", "-m", "-g", "-O", "-no", "-pedantic", "-pipe", "-pthread",
        "-pg", "-ansi", "-save-temps", "-stdlib=", "-rtlib=", "-traditional", "-trigraphs", "-Q",
        "-dM", "-dD", "-undef", "-emit-llvm", "-coverage", "--coverage", "--target=",
        "--pedantic", "--gcc-", "--no-", "--save-temps", "--verbose"];
    let word = arg.first_word();
    match arg.role {
        _ if word.starts_with(b"-fdevice-") => false,
        Role::Host if arg.value.is_empty() && word.len() > 2 => STARTS
            .iter()
            .any(|start| word.starts_with(start.as_bytes())),
        Role::Linker => !swallows(word),
        _ => true,
    }
}
