//! Finds the torch that a line compiles against.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use crate::args::{Invocation, Language, Role};
use crate::mend::markers::is_torchs;
use crate::mend::{Case, Text};

pub fn include_folders(line: &Invocation) -> impl Iterator<Item = &Path> {
    let folders = line.with_role(Role::IncludeDir);
    let folders = folders.chain(line.with_role(Role::SystemIncludeDir));
    folders.map(|arg| Path::new(&arg.value))
}

pub fn torch_folder(line: &Invocation) -> Option<&Path> {
    include_folders(line).find(|folder| is_torchs(folder))
}

/// torch compiles .c files with `c++` too, and some projects keep C++ in them.
pub fn is_c(case: &Case) -> bool {
    let standard = case.setup.line.value(Role::Standard).unwrap_or_default();
    case.language() == Language::C && !standard.as_encoded_bytes().contains_str("++")
}

/// The folder of torch's headers, if the source could use them.
pub fn torch_of<'a>(case: &Case<'a>) -> Option<&'a Path> {
    torch_folder(case.setup.line).filter(|_| !is_c(case))
}

pub fn includes_torch(text: &Text) -> bool {
    text.has_read("c10/macros/Macros.h")
}

/// The text of the source itself, if its line names torch. That text only says whether the
/// preprocessor is worth asking, which over torch costs up to an eighth of the compile.
pub fn written_source(case: &Case) -> Option<String> {
    let source = torch_of(case).map(|_| &case.compiled.source.path);
    let bytes = fs::read(source.filter(|it| it.is_file())?).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
