//! The options of gcc and clang that take a value or mean something to cudald. All others are plain
//! host options.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::{Arg, Audience, Dependency, Mode, Role};
use crate::text::os;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    /// `-Xlinker x`.
    Next,
    /// `-Wl,x`.
    Joined,
    /// `-Ix`, `-I x`.
    JoinedOrNext,
    /// `--output=x`, `--output x`.
    EqualsOrNext,
}

use Takes::{EqualsOrNext, Joined, JoinedOrNext, Next, Nothing};

/// The first match wins, so a name stands before any that is a prefix of it.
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
    (Role::Host, Next, &["-Xassembler", "-Xpreprocessor", "-Xclang", "-Xanalyzer", "-Xcuda-ptxas",
        "-Xcuda-fatbinary",
        "-Xarch_host", "-Xarch_device", "-Xopenmp-target", "-mllvm", "-target", "-gcc-toolchain",
        "-aux-info", "-wrapper",
        "-dumpbase", "-dumpbase-ext", "-dumpdir", "-include-pch", "-ivfsoverlay", "-resource-dir",
        "-working-directory",
        "-isystem-after", "-cxx-isystem", "-fintrinsic-modules-path", "-serialize-diagnostics",
        "--serialize-diagnostics",
        "--config", "-G"]),
    (Role::Host, EqualsOrNext, &["--param", "--sysroot", "-specs", "--specs", "--imacros",
        "--prefix", "--assert",
        "--include-directory-after", "--include-prefix", "--include-with-prefix",
        "--include-with-prefix-before",
        "--include-with-prefix-after", "--for-assembler", "--dumpbase", "--dumpdir", "--dump"]),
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
                (Next | JoinedOrNext | EqualsOrNext, []) => {
                    // Without its value the line is wrong, and the compiler is the one to say so.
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
