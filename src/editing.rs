//! cudald as the compiler of a source whose mends edit the preprocessor's output. nvcc is given it
//! with `-ccbin`, and it passes every command on to the real host compiler.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

use crate::args::{Arg, Dependency, Dialect, Invocation, Language, Mode, Role, Source};
use crate::error::{IoContext, Result};
use crate::exec::{Command, Scratch};
use crate::legacy::edit::{self, COMPILER_VARIABLE, Edit};
use crate::legacy::mend::WANTS;
use crate::text::{file_name, joined};

pub fn run(compiler: &OsStr, args: Vec<OsString>) -> Result<()> {
    let mut real = Command::new(compiler);
    real.environment.push((COMPILER_VARIABLE, None));
    if let Ok(line) = Invocation::parse(args.clone(), Dialect::Gcc)
        && let [source] = &line.sources()[..]
        && let edits @ [_, ..] = &wanted_edits(&line)[..]
    {
        let output = line.value(Role::Output).map(Path::new);
        if let (Mode::Preprocess, Some(output)) = (line.mode, output) {
            real.args(&args).run()?.check()?;
            return edit_file(output, edits);
        }
        // nvcc's last step compiles what it made of the edited text.
        let is_edited = file_name(&source.path).ends_with(b".cudafe1.cpp");
        if matches!(line.mode, Mode::Compile | Mode::Assembly | Mode::SyntaxOnly)
            && matches!(source.language, Language::C | Language::Cxx)
            && !is_edited
        {
            return compile_in_two_steps(&real, &line, source, edits);
        }
    }
    Err(real.args(&args).exec())
}

fn wanted_edits(line: &Invocation) -> Vec<Edit> {
    let is_wanted = |edit: &Edit| {
        let name = joined(WANTS, edit.name());
        line.with_role(Role::Define).any(|arg| arg.value == name)
    };
    Edit::ALL.into_iter().filter(is_wanted).collect()
}

fn edit_file(path: &Path, edits: &[Edit]) -> Result<()> {
    if !path.is_file() {
        return Ok(());
    }
    let text = fs::read(path).cannot("read", path)?;
    fs::write(path, edit::apply(edits, &text)).cannot("write", path)
}

fn compile_in_two_steps(
    real: &Command,
    line: &Invocation,
    source: &Source,
    edits: &[Edit],
) -> Result<()> {
    let scratch = Scratch::default();
    scratch.create()?;
    let preprocessed = scratch.path(&source.path, (), "i");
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
    // Comments stay, since a `/* fall through */` silences a warning.
    preprocess.args(["-E", "-C", "-o"]).arg(&preprocessed);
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
    edit_file(&preprocessed, edits)?;

    let mut compile = real.clone();
    compile.args(words(|arg| {
        arg.role == Role::Output || is_for_the_preprocessor(arg)
    }));
    // g++ compiles a .c file as C++, and the preprocessor has been told which it is.
    let is_cxx = source.language == Language::Cxx
        || (source.named_language.is_none() && real.words[0].to_string_lossy().contains("++"));
    let language = if is_cxx {
        "c++-cpp-output"
    } else {
        "cpp-output"
    };
    compile.args(["-x", language]).arg(&preprocessed);
    match line.mode {
        Mode::Compile => compile.arg("-o").arg(&object),
        Mode::Assembly => compile
            .arg("-o")
            .arg(line.output_or(name.with_extension("s"))),
        _ => &mut compile,
    };
    compile.run()?.check()
}

/// clang warns of each that a compile of preprocessed text is given.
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
