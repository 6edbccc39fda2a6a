//! nvcc's options, and how nvcc splits their values.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use bstr::ByteSlice;

use super::{Arg, Audience, Dependency, Dialect, Mode, Role, Vocabulary};
use crate::text::{escaped, os};

/// Says what an option of nvcc's means to cudald.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// The option matters to nvcc alone.
    Passed,
    /// The host compiler gets the option too, under its short name.
    PassedToHost,
    Architecture,
    Code,
    GenerateCode,
    Relocatable,
    CompilerOptions,
    HostCompiler,
    Cudart,
    Cudadevrt,
    NoDeviceLink,
    LinkTimeOptimization,
    OutputDirectory,
    OptionsFile,
    Threads,
    Verbose,
    Run,
    ForwardUnknown,
    /// The option changes what nvcc does with the whole line, so the line cannot be taken apart.
    WholeLine,
    /// Neither the table nor nvcc's help has the option. It may be meant for the host compiler.
    Unknown,
    /// No toolkit that can build for today's GPUs has the option any more.
    Retired,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value,
}

use Effect::*;
use Takes::{Nothing, Value};

/// The long name and the short one, without dashes.
type Names = (&'static str, &'static str);

/// The options that mean something to cudald, and those that a host compile must be able to leave
/// out without asking nvcc. `Vocabulary` has all others.
#[rustfmt::skip]
pub(super) static OPTIONS: &[(Role, Takes, &[Names])] = &[
    (Role::Mode(Mode::Compile), Nothing, &[("compile", "c"), ("device-c", "dc"),
        ("device-w", "dw")]),
    (Role::Mode(Mode::Preprocess), Nothing, &[("preprocess", "E")]),
    (Role::Mode(Mode::Dependencies), Nothing, &[("generate-dependencies", "M"),
        ("generate-nonsystem-dependencies", "MM")]),
    (Role::Mode(Mode::DeviceOutput), Nothing, &[("ptx", "ptx"), ("cubin", "cubin"),
        ("fatbin", "fatbin"), ("cuda", "cuda"),
        ("optix-ir", "optix-ir"), ("ltoir", "ltoir"), ("tilebc", "tilebc"),
        ("tilecubin", "tilecubin"), ("tilefatbin", "tilefatbin")]),
    (Role::Mode(Mode::DeviceLink), Nothing, &[("device-link", "dlink")]),
    (Role::Mode(Mode::Archive), Nothing, &[("lib", "lib")]),
    (Role::Mode(Mode::Link), Nothing, &[("link", "link")]),
    (Role::Dependency(Dependency::Write), Nothing, &[("generate-dependencies-with-compile", "MD"),
        ("generate-nonsystem-dependencies-with-compile", "MMD")]),
    (Role::Dependency(Dependency::PhonyTargets), Nothing, &[("generate-dependency-targets", "MP")]),
    (Role::Dependency(Dependency::File), Value, &[("dependency-output", "MF")]),
    (Role::Dependency(Dependency::Target), Value, &[("dependency-target-name", "MT")]),
    (Role::Query, Nothing, &[("help", "h"), ("version", "V"), ("list-gpu-arch", "arch-ls"),
        ("list-gpu-code", "code-ls")]),
    (Role::Output, Value, &[("output-file", "o")]),
    (Role::Language, Value, &[("x", "x")]),
    (Role::Standard, Value, &[("std", "std")]),
    (Role::Define, Value, &[("define-macro", "D")]),
    (Role::Undefine, Value, &[("undefine-macro", "U")]),
    (Role::IncludeDir, Value, &[("include-path", "I")]),
    (Role::SystemIncludeDir, Value, &[("system-include", "isystem")]),
    (Role::PreInclude, Value, &[("pre-include", "include")]),
    (Role::Library, Value, &[("library", "l")]),
    (Role::LibraryDir, Value, &[("library-path", "L")]),
    (Role::Linker, Value, &[("linker-options", "Xlinker")]),
    (Role::LinkOnly, Nothing, &[("shared", "shared")]),
    (Role::Nvcc(PassedToHost), Nothing, &[("debug", "g"), ("profile", "pg"),
        ("disable-warnings", "w")]),
    (Role::Nvcc(PassedToHost), Value, &[("optimize", "O")]),
    (Role::Nvcc(Architecture), Value, &[("gpu-architecture", "arch"), ("gpu-name", "arch")]),
    (Role::Nvcc(Code), Value, &[("gpu-code", "code")]),
    (Role::Nvcc(GenerateCode), Value, &[("generate-code", "gencode")]),
    (Role::Nvcc(Relocatable), Value, &[("relocatable-device-code", "rdc")]),
    (Role::Nvcc(CompilerOptions), Value, &[("compiler-options", "Xcompiler")]),
    (Role::Nvcc(HostCompiler), Value, &[("compiler-bindir", "ccbin")]),
    (Role::Nvcc(Cudart), Value, &[("cudart", "cudart")]),
    (Role::Nvcc(Cudadevrt), Value, &[("cudadevrt", "cudadevrt")]),
    (Role::Nvcc(NoDeviceLink), Nothing, &[("no-device-link", "nodlink")]),
    (Role::Nvcc(LinkTimeOptimization), Nothing, &[("dlink-time-opt", "dlto"), ("lto", "lto")]),
    (Role::Nvcc(OutputDirectory), Value, &[("output-directory", "odir")]),
    (Role::Nvcc(OptionsFile), Value, &[("options-file", "optf")]),
    (Role::Nvcc(Threads), Value, &[("threads", "t")]),
    (Role::Nvcc(Verbose), Nothing, &[("verbose", "v")]),
    (Role::Nvcc(Run), Nothing, &[("run", "run")]),
    (Role::Nvcc(ForwardUnknown), Nothing, &[("forward-unknown-to-host-compiler",
        "forward-unknown-to-host-compiler"),
        ("forward-unknown-to-host-linker", "forward-unknown-to-host-linker"),
        ("forward-unknown-opts", "forward-unknown-opts")]),
    (Role::Nvcc(WholeLine), Nothing, &[("dryrun", "dryrun"), ("clean-targets", "clean"),
        ("dont-use-profile", "noprof"),
        ("relocatable-link", "r"), ("host-relocatable-link", "r"),
        ("augment-host-linker-script", "aug-hls"),
        ("fdevice-syntax-only", "fdevice-syntax-only")]),
    (Role::Nvcc(WholeLine), Value, &[("host-linker-script", "hls"),
        ("target-directory", "target-dir")]),
    (Role::Nvcc(Retired), Nothing, &[("device-emulation", "deviceemu"),
        ("multicore", "multicore"), ("foreign", "foreign"),
        ("open64", "open64"), ("nvvm", "nvvm"), ("no-cpp-cudafe", "no-cpp-cudafe")]),
    (Role::Nvcc(Retired), Value, &[("host-compilation", "host-compilation"),
        ("opencc-options", "Xopencc"),
        ("export-dir", "dir"), ("extern-mode", "ext"), ("intern-mode", "int")]),
    (Role::Nvcc(Passed), Nothing, &[
        ("Wdefault-stream-launch", "Wdefault-stream-launch"),
        ("Wext-lambda-captures-this", "Wext-lambda-captures-this"),
        ("Wmissing-launch-bounds", "Wmissing-launch-bounds"),
        ("Wno-deprecated-declarations", "Wno-deprecated-declarations"),
        ("Wno-deprecated-gpu-targets", "Wno-deprecated-gpu-targets"), ("Wreorder", "Wreorder"),
        ("allow-unsupported-compiler", "allow-unsupported-compiler"),
        ("compile-as-tools-patch", "astoolspatch"),
        ("device-debug", "G"), ("display-error-number", "err-no"),
        ("expt-extended-lambda", "expt-extended-lambda"),
        ("expt-relaxed-constexpr", "expt-relaxed-constexpr"),
        ("extended-lambda", "extended-lambda"),
        ("extensible-whole-program", "ewp"),
        ("extra-device-vectorization", "extra-device-vectorization"),
        ("force-cl-env-setup", "force-cl-env-setup"), ("gen-opt-lto", "gen-opt-lto"),
        ("generate-line-info", "lineinfo"),
        ("jobserver", "jobserver"), ("m64", "m64"), ("keep", "keep"),
        ("keep-device-functions", "keep-device-functions"),
        ("no-align-double", "no-align-double"), ("no-compress", "no-compress"),
        ("no-display-error-number", "no-err-no"),
        ("no-exceptions", "noeh"), ("no-host-device-initializer-list", "nohdinitlist"),
        ("no-host-device-move-forward", "nohdmoveforward"), ("objdir-as-tempdir", "objtemp"),
        ("relocatable-ptx", "reloc-ptx"), ("resource-usage", "res-usage"), ("restrict", "restrict"),
        ("save-temps", "save-temps"), ("source-in-ptx", "src-in-ptx"),
        ("use-local-env", "use-local-env"),
        ("use_fast_math", "use_fast_math"), ("use-fast-math", "use-fast-math"),
    ]),
    (Role::Nvcc(Passed), Value, &[
        ("Ofast-compile", "Ofc"), ("Werror", "Werror"), ("archive-options", "Xarchive"),
        ("archiver-binary", "arbin"),
        ("brief-diagnostics", "brief-diag"), ("compress-mode", "compress-mode"),
        ("default-stream", "default-stream"),
        ("dependency-drive-prefix", "ddp"),
        ("device-entity-has-hidden-visibility", "device-entity-has-hidden-visibility"),
        ("device-stack-protector", "device-stack-protector"), ("diag-error", "diag-error"),
        ("diag-suppress", "diag-suppress"),
        ("diag-warn", "diag-warn"), ("dopt", "dopt"), ("drive-prefix", "dp"), ("entries", "e"),
        ("fdevice-time-trace", "fdevice-time-trace"), ("fmad", "fmad"),
        ("frandom-seed", "frandom-seed"),
        ("ftemplate-backtrace-limit", "ftemplate-backtrace-limit"),
        ("ftemplate-depth", "ftemplate-depth"), ("ftz", "ftz"),
        ("input-drive-prefix", "idp"), ("jump-table-density", "jtd"), ("keep-dir", "keep-dir"),
        ("libdevice-directory", "ldir"), ("maxrregcount", "maxrregcount"),
        ("nvlink-options", "Xnvlink"),
        ("optimization-info", "opt-info"), ("prec-div", "prec-div"), ("prec-sqrt", "prec-sqrt"),
        ("ptxas-options", "Xptxas"),
        ("qpp-config", "qpp-config"), ("run-args", "run-args"), ("sanitize", "sanitize"),
        ("split-compile", "split-compile"),
        ("split-compile-extended", "split-compile-extended"),
        ("static-global-template-stub", "static-global-template-stub"),
        ("time", "time"), ("machine", "m"),
        // nvcc accepts these options, though its help does not list them.
        ("cudafe-options", "Xcudafe"), ("cicc-options", "Xcicc"), ("fatbin-options", "Xfatbin"),
    ]),
];

/// Options that gcc knows too. They have gcc's meaning unless cudald is called as nvcc.
#[rustfmt::skip]
const SHARED_WITH_GCC: &[&str] = &[
    "-c", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-MF", "-MT", "-h", "-V", "-v", "-o", "-x",
    "-D", "-U", "-I", "-l", "-L",
    "-isystem", "-include", "-Xlinker", "-std", "-shared", "-g", "-pg", "-w", "-m", "-m64", "-O",
    "-t", "-r", "-e", "-dp",
    "-time", "-save-temps", "-Wreorder", "-Wno-deprecated-declarations", "-frandom-seed",
    "-ftemplate-depth",
    "-ftemplate-backtrace-limit", "--compile", "--preprocess", "--help", "--version", "--verbose",
    "--std", "--shared",
    "--define-macro", "--undefine-macro", "--debug", "--profile", "--optimize", "--machine",
    "--time", "--save-temps",
    "--sanitize", "--no-exceptions", "--lto",
];

#[rustfmt::skip]
const WARNING_KINDS: &[&str] = &["all-warnings", "cross-execution-space-call",
    "default-stream-launch", "missing-launch-bounds", "ext-lambda-captures-this"];
/// `-Werror=reorder` is a gcc option too.
const WARNING_KINDS_SHARED_WITH_GCC: &[&str] = &["reorder", "deprecated-declarations"];

/// An option as nvcc would read it.
pub struct Read<'a> {
    pub arg: Arg,
    pub short_name: &'a str,
}

fn lookup(name: &[u8]) -> Option<(Role, Takes, &'static str)> {
    let (is_long, bare) = name
        .strip_prefix(b"--")
        .map_or((false, name.get(1..)?), |bare| (true, bare));
    OPTIONS.iter().find_map(|&(role, takes, names)| {
        let found = names
            .iter()
            .find(|(long, short)| (if is_long { long } else { short }).as_bytes() == bare)?;
        Some((role, takes, found.1))
    })
}

/// Reads the option at the start of `words`, if it is nvcc's in this dialect.
pub fn read<'a>(
    words: &[OsString],
    dialect: Dialect,
    vocabulary: &'a Vocabulary,
) -> Option<Read<'a>> {
    let word = words.first()?.as_bytes();
    if vocabulary.is_left_to_host(word) {
        return None;
    }
    let learned = |name| {
        let entry = vocabulary.option(name)?;
        let takes = if entry.takes_value { Value } else { Nothing };
        Some((Role::Nvcc(Passed), takes, entry.short.as_str()))
    };
    let (mut name, mut attached) = word
        .split_once_str("=")
        .map_or((word, None), |(name, value)| (name, Some(value)));
    let (role, takes, short_name) = lookup(name).or(learned(name)).or_else(|| {
        // Only one-letter options can have their value joined to them.
        let (letter, value) = word.split_at_checked(2)?;
        (name, attached) = (letter, Some(value));
        let is_number = value.iter().all(u8::is_ascii_digit);
        (b"DUIlL".contains(&letter[1]) || (b"Otm".contains(&letter[1]) && is_number))
            .then(|| lookup(letter))?
    })?;
    let (value, count) = match (takes, attached) {
        (Nothing, None) => (&b""[..], 1),
        (Nothing, Some(_)) => return None,
        (Value, Some(value)) => (value, 1),
        (Value, None) => (words.get(1)?.as_bytes(), 2),
    };
    // On MIPS and PowerPC, gcc has a -G that takes a number.
    if dialect == Dialect::Gcc
        && word == b"-G"
        && words
            .get(1)
            .is_some_and(|next| next.as_bytes().iter().all(u8::is_ascii_digit))
    {
        return None;
    }
    let arg = Arg {
        words: words[..count].to_vec(),
        role,
        value: os(value).into(),
        audience: Audience::Nvcc,
    };
    is_meant_for_nvcc(name, &arg, dialect, vocabulary).then_some(Read { arg, short_name })
}

fn is_meant_for_nvcc(name: &[u8], arg: &Arg, dialect: Dialect, vocabulary: &Vocabulary) -> bool {
    let value = arg.value.as_bytes();
    let is_among = |names: &[&str], name: &[u8]| names.iter().any(|known| known.as_bytes() == name);
    let is_number = !value.is_empty() && value.iter().all(u8::is_ascii_digit);
    let is_separate = arg.words.len() == 2;
    match (name, dialect) {
        (b"-Werror", _) => {
            let listed = vocabulary.values_of("--Werror");
            value.split(|&b| b == b',').all(|kind| {
                if is_among(WARNING_KINDS_SHARED_WITH_GCC, kind) {
                    return is_separate || dialect == Dialect::Nvcc;
                }
                is_among(WARNING_KINDS, kind) || listed.iter().any(|one| one.as_bytes() == kind)
            })
        }
        (b"-O" | b"-m", Dialect::Nvcc) => is_number,
        (b"-std" | b"--std", Dialect::Nvcc) => {
            value.starts_with(b"c++") && !value.ends_with(b"x") && value != b"c++98"
        }
        (_, Dialect::Nvcc) => true,
        // `-ldir` names a library to gcc, and the word after it is another argument.
        (b"-ldir", Dialect::Gcc) => !is_separate,
        // The forms below are errors to gcc, so reading them as nvcc's breaks no line.
        (b"-O", Dialect::Gcc) => is_number && is_separate,
        (b"-t", Dialect::Gcc) => is_number,
        (b"-std", Dialect::Gcc) => is_separate,
        (b"-x", Dialect::Gcc) => !is_separate,
        (b"-Xlinker", Dialect::Gcc) => {
            !is_separate
                || value
                    .split_once_str(",")
                    .is_some_and(|(option, _)| super::linker::takes_value(option))
        }
        _ => !is_among(SHARED_WITH_GCC, name),
    }
}

/// Splits a value at its commas, as nvcc does. Double quotes protect a comma and are kept. A
/// backslash protects any character and is removed.
pub fn split_list(value: &OsStr) -> Vec<OsString> {
    let (mut items, mut item, mut quoted) = (Vec::new(), Vec::new(), false);
    let mut bytes = value.as_bytes().iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => item.extend(bytes.next()),
            b',' if !quoted => items.push(std::mem::take(&mut item)),
            _ => {
                quoted ^= byte == b'"';
                item.push(byte);
            }
        }
    }
    items
        .into_iter()
        .chain([item])
        .filter(|item| !item.is_empty())
        .map(OsString::from_vec)
        .collect()
}

/// Escapes one item so that `split_list` gives it back unchanged.
pub fn protect(item: &OsStr) -> OsString {
    escaped(item, br#"\,""#)
}
