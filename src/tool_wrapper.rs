//! cudald as a wrapper around the host compiler or around cicc, nvcc's compiler of device code. Some
//! mends must edit the files that nvcc's tools pass to each other. The wrapper runs the real tool,
//! and changes its input or its output.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::{env, fs};

use crate::args::{Arg, Dependency, Dialect, Invocation, Language, Mode, Role, Source};
use crate::error::{Error, IoContext, Result};
use crate::exec::{Command, Scratch};
use crate::inspect::messages::{Fault, Messages};
use crate::mend::rules::warps::lockstep;
use crate::mend::{EditedFile, Edits, Text};
use crate::text::file_name;
use crate::variables;

fn cached(mut tool: Command) -> Command {
    tool.launch_with(env::var_os(variables::EDITED_TOOLS_CACHE).as_slice());
    tool
}

pub fn host_compiler(compiler: &OsStr, args: Vec<OsString>) -> Result<()> {
    let mut real = Command::new(compiler);
    real.environment.push((variables::EDITED_COMPILER, None));
    if let Ok(line) = Invocation::parse(args.clone(), Dialect::Gcc)
        && let [source] = &line.sources()[..]
        && let Some(edits) = Edits::of(&line)
    {
        // nvcc's last step compiles the host code that it has generated from the edited text.
        if file_name(&source.path).ends_with(b".cudafe1.cpp") {
            edit_file(&edits, EditedFile::Generated, &source.path)?;
            edit_file(
                &edits,
                EditedFile::Stub,
                &source.path.with_extension("stub.c"),
            )?;
            real = cached(real);
        } else if let (Mode::Preprocess, Some(output)) = (line.mode, line.value(Role::Output)) {
            real.args(&args).run()?.check()?;
            return edit_file(&edits, EditedFile::Preprocessed, output.as_ref());
        } else if matches!(line.mode, Mode::Compile | Mode::Assembly | Mode::SyntaxOnly)
            && matches!(source.language, Language::C | Language::Cxx)
        {
            return compile_in_two_steps(&real, &line, source, &edits);
        }
    }
    Err(real.args(&args).exec())
}

pub fn cicc(args: Vec<OsString>) -> Result<()> {
    let number = env::var(variables::PTX_TARGET)
        .ok()
        .and_then(|it| it.parse().ok());
    let (real, number) = env::var_os(variables::EDITED_CICC)
        .zip(number)
        .ok_or_else(|| {
            Error::Message("this cicc is a link to cudald, for compiles that cudald starts".into())
        })?;
    cached(Command::new(real)).args(&args).run()?.check()?;
    let mut after_option = args.iter().skip_while(|word| *word != "-o").skip(1);
    let Some(ptx) = after_option.next().map(Path::new).filter(|it| it.is_file()) else {
        return Ok(());
    };
    let text = fs::read(ptx).cannot("read", ptx)?;
    fs::write(ptx, lockstep::ptx::retargeted(&text, number)).cannot("write", ptx)?;
    // cicc may have chosen an instruction that the older target lacks. On a line for PTX alone,
    // nothing would notice before the program starts. With a virtual architecture, ptxas only parses.
    let arch = args.iter().skip_while(|word| *word != "-arch").nth(1);
    let Some(arch) = arch.filter(|_| env::var_os(variables::PTX_IS_ASSEMBLED).is_none()) else {
        return Ok(());
    };
    let parsed = Command::new("ptxas")
        .args(["--compile-only", "-arch"])
        .arg(arch)
        .arg(ptx)
        .capture()?;
    // Other errors are not the target's doing. ptxas refuses all PTX for OptiX, for example.
    let errors = Messages::parse(parsed.stderr.reader()).errors;
    if errors
        .iter()
        .any(|it| matches!(it.fault, Fault::NeedsArchitecture { .. }))
    {
        parsed.replay_messages();
        parsed.check()?;
    }
    Ok(())
}

fn edit_file(edits: &Edits, file: EditedFile, path: &Path) -> Result<()> {
    if !edits.concern(file) || !path.is_file() {
        return Ok(());
    }
    let text = Text::new(fs::read(path).cannot("read", path)?);
    fs::write(path, edits.apply(file, &text)).cannot("write", path)
}

/// Preprocesses a C or C++ source, edits the result, and compiles that.
fn compile_in_two_steps(
    real: &Command,
    line: &Invocation,
    source: &Source,
    edits: &Edits,
) -> Result<()> {
    let scratch = Scratch::default();
    scratch.create()?;
    // g++ compiles a .c file as C++.
    let is_a_cxx_driver = real.words[0].to_string_lossy().contains("++");
    let is_cxx =
        source.language == Language::Cxx || (source.named_language.is_none() && is_a_cxx_driver);
    let preprocessed = scratch.path(&source.path, (), if is_cxx { "ii" } else { "i" });
    let words = |is_left_out: fn(&Arg) -> bool| {
        let args = line.args.iter().filter(move |arg| !is_left_out(arg));
        args.flat_map(|arg| &arg.words)
    };
    let name = Path::new(source.path.file_name().unwrap_or_default());
    let object = line.output_or(name.with_extension("o"));

    let mut preprocess = real.clone();
    preprocess.args(words(|arg| {
        matches!(arg.role, Role::Output | Role::Mode(_))
    }));
    preprocess.args(["-E", "-o"]).arg(&preprocessed);
    // A dependency file takes its name and its target from the object, which this step lacks.
    let has = |option| line.value(Role::Dependency(option)).is_some();
    if has(Dependency::Write) {
        if !has(Dependency::File) {
            preprocess.arg("-MF").arg(object.with_extension("d"));
        }
        if !has(Dependency::Target) && !has(Dependency::QuotedTarget) {
            preprocess.arg("-MQ").arg(&object);
        }
    }
    preprocess.run()?.check()?;
    edit_file(edits, EditedFile::Preprocessed, &preprocessed)?;

    let mut compile = cached(real.clone());
    compile.args(words(|arg| {
        arg.role == Role::Output || is_for_the_preprocessor(arg)
    }));
    // The preprocessor has removed the comments that would silence this warning.
    compile.arg("-Wno-implicit-fallthrough");
    // nvcc gives C to g++ with `-x c`, and g++ would take a .i file for C++.
    if is_a_cxx_driver && !is_cxx {
        compile.args(["-x", "cpp-output"]);
    }
    compile.arg(&preprocessed);
    match line.mode {
        Mode::Compile => compile.arg("-o").arg(&object),
        Mode::Assembly => compile
            .arg("-o")
            .arg(line.output_or(name.with_extension("s"))),
        _ => &mut compile,
    };
    compile.run()?.check()
}

/// Finds the options to leave out when preprocessed text is compiled, since clang warns of them.
fn is_for_the_preprocessor(arg: &Arg) -> bool {
    use Role::*;
    matches!(
        arg.role,
        Input(_) | Language | Dependency(_) | Define | Undefine
    ) || matches!(arg.role, IncludeDir | SystemIncludeDir | PreInclude)
        || matches!(
            arg.first_word(),
            [b'-', b'i', ..] | [b'-', b'W', b'p', b',', ..]
        )
}
