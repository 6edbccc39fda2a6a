//! Rewrites a compiler line that names another machine's toolkit, compiler or GPU.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::compilers;
use super::folders::{self, root_by_name, root_of};
use crate::args::nvcc::Effect;
use crate::args::{Arg, Audience, Invocation, Role};
use crate::config::Settings;
use crate::diagnostic::Finding;
use crate::host::find_real;
use crate::paths::resolved;
use crate::text::{file_name, os};
use crate::toolkit::{Toolkit, names};
use crate::whole_build::{assumed_gpu, current_view, interposer};

/// A path may follow these options without a space.
const JOINED: [&str; 7] = [
    "-I",
    "-L",
    "-R",
    "-isystem",
    "-idirafter",
    "-iquote",
    "-include",
];

/// Holds the line's new words, and a note for each thing that was replaced.
pub struct Adapted {
    pub words: Vec<OsString>,
    pub notes: Vec<String>,
}

/// Returns `None` if the line names nothing that is missing. `nvcc` is the path by which cudald was
/// called.
pub fn adapt(
    line: &Invocation,
    nvcc: Option<&Path>,
    settings: &Settings,
) -> Result<Option<Adapted>, Finding> {
    let view = current_view();
    let has_native = line.options().any(assumed_gpu::is_native);
    let native = has_native
        .then(|| assumed_gpu::in_place_of_native(settings))
        .flatten();
    if view.is_none() && !line.has_nvcc(Effect::HostCompiler) && native.is_none() {
        return Ok(None);
    }
    let mapper = view.map(|view| Mapper { view, nvcc });
    let mapper = mapper.filter(|_| settings.make_variables.is_on());
    let mut notes = Vec::new();
    let mut words = line.own.clone();
    for arg in line.args.iter().filter(|it| it.audience != Audience::Host) {
        if arg.role == Role::Nvcc(Effect::HostCompiler)
            && let Some(missing) = missing_compiler(&arg.value)
        {
            let replacement = compilers::replacement(&missing, settings)?;
            words.extend(["-ccbin".into(), replacement.compiler.into()]);
            notes.push(replacement.note);
        } else if let Some((options, note)) = native.clone().filter(|_| assumed_gpu::is_native(arg))
        {
            words.extend(options);
            notes.extend(note);
        } else if let Some(mapper) = &mapper {
            words.extend(arg.words.iter().map(|it| mapper.word(arg, it, &mut notes)));
        } else {
            words.extend(arg.words.iter().cloned());
        }
    }
    notes.sort();
    notes.dedup();
    Ok((!notes.is_empty() || native.is_some()).then_some(Adapted { words, notes }))
}

/// Handles a source that includes a header by its full path into a missing toolkit. Returns the
/// note, and the variables with which the compiler finds the header.
pub fn for_include(header: &Path) -> Option<(String, [(&'static str, OsString); 2])> {
    if !header.is_absolute() {
        return None;
    }
    let view = current_view()?;
    let (missing, inside) = missing_toolkit(header)?;
    if !view.join(inside).is_file() {
        return None;
    }
    let note = folders::note_for(&missing);
    let mappings = (
        crate::variables::MAPPINGS,
        folders::variable_with(&[missing], &[], &view),
    );
    Some((note, [interposer::preload(&view)?, mappings]))
}

/// Returns the compiler that `-ccbin` names, if it is missing. `-ccbin` may also name a folder,
/// which old projects filled with symlinks to the compilers of their day.
fn missing_compiler(name: &OsStr) -> Option<PathBuf> {
    let path = Path::new(name);
    if path.is_dir() {
        let has_one = ["g++", "gcc"].iter().any(|one| path.join(one).exists());
        return (!has_one && find_real(name).is_err()).then(|| path.join("g++"));
    }
    let is_missing = !name.is_empty()
        && !path.exists()
        && !file_name(path).starts_with(b"cudald")
        && find_real(name).is_err();
    is_missing.then(|| path.into())
}

struct Mapper<'a> {
    view: PathBuf,
    nvcc: Option<&'a Path>,
}

impl Mapper<'_> {
    fn word(&self, arg: &Arg, word: &OsStr, notes: &mut Vec<String>) -> OsString {
        let separators: &[u8] = match arg.role {
            Role::Input(_) => b"",
            Role::IncludeDir | Role::SystemIncludeDir | Role::PreInclude | Role::LibraryDir => b",",
            Role::Linker | Role::Nvcc(Effect::CompilerOptions) => b",: ",
            Role::Host if arg.first_word().starts_with(b"-i") => b"",
            Role::Host if arg.first_word().starts_with(b"--cuda-path") => b"",
            _ => return word.to_owned(),
        };
        let mut new = Vec::new();
        for piece in word
            .as_bytes()
            .split_inclusive(|byte| separators.contains(byte))
        {
            let mapped = path_in(piece, separators).and_then(|path| {
                let (missing, to) = self.path(path, arg.role)?;
                notes.push(folders::note_for(missing));
                Some(piece.replace(path.as_os_str().as_bytes(), to.as_os_str().as_bytes()))
            });
            new.extend(mapped.as_deref().unwrap_or(piece));
        }
        OsString::from_vec(new)
    }

    /// Returns the missing toolkit, and the path that takes the place of `path`.
    fn path(&self, path: &Path, role: Role) -> Option<(PathBuf, PathBuf)> {
        let (missing, inside) = missing_toolkit(path)?;
        let machine = format!("targets/{}-linux", std::env::consts::ARCH);
        let inside = inside.strip_prefix(machine).unwrap_or(&inside);
        let usual = Toolkit::at(&self.view)?;
        // The view has every library under its usual name, but it shows only one toolkit.
        let (toolkit, root) = match self.nvcc.and_then(Toolkit::of_nvcc) {
            Some(named) if named.nvcc != usual.nvcc => (named.library_dirs, named.root),
            _ => (usual.library_dirs, self.view.clone()),
        };
        let new = std::fs::canonicalize(root.join(inside)).ok()?;
        let may_be_run_path = matches!(role, Role::Linker | Role::Nvcc(_)) && new.is_dir();
        if may_be_run_path && new.ends_with("stubs") {
            None
        } else if may_be_run_path && new == resolved(&root.join("lib64")) {
            // A run path must name the real toolkit, so that the program outlives the view.
            Some((missing, toolkit.first()?.clone()))
        } else {
            Some((missing, new))
        }
    }
}

/// Returns the absolute path in `/a`, `-L/a`, `-I"/a"` or `-rpath=/a`, but not the one in
/// `-DNAME=/a`.
fn path_in<'a>(piece: &'a [u8], separators: &[u8]) -> Option<&'a Path> {
    let (option, path) = piece.split_at(piece.find_byte(b'/')?);
    let option = option.strip_suffix(b"\"").unwrap_or(option);
    let is_macro = option.starts_with(b"-D") || option.contains_str("=-D");
    let takes_path = option.is_empty()
        || (option.starts_with(b"-")
            && (option.ends_with(b"=")
                || JOINED.iter().any(|name| option.ends_with(name.as_bytes()))));
    let end = path
        .iter()
        .rposition(|byte| *byte != b'"' && !separators.contains(byte))?;
    (takes_path && !is_macro).then(|| Path::new(os(&path[..=end])))
}

/// Returns the missing toolkit that `path` leads into, and the rest of the path.
fn missing_toolkit(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let mappings = folders::inherited();
    let is_output = |(from, to): &(PathBuf, PathBuf)| from == to && path.starts_with(from);
    if mappings.iter().any(is_output) {
        return None;
    }
    let known = mappings.into_iter().map(|(from, _)| from);
    let by_name = root_by_name(path).map(root_of).filter(|root| {
        // A folder that the build has yet to make is not a toolkit.
        std::env::current_dir().is_ok_and(|here| here.parent().is_none() || !root.starts_with(here))
    });
    for root in known.chain(by_name) {
        if let Ok(inside) = path.strip_prefix(&root)
            && !root.exists()
        {
            return Some((root, inside.into()));
        }
    }
    // A file with the name of a toolkit's library belongs to a toolkit, whatever its folder is
    // called.
    let name = file_name(path);
    (names::is_toolkit_library(name) && !path.exists())
        .then(|| (path.into(), Path::new("lib64").join(os(name))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_told_from_text_that_mentions_one() {
        for (piece, path) in [
            ("/kit/lib64:", Some("/kit/lib64")),
            ("-L/kit/lib64,", Some("/kit/lib64")),
            ("-I\"/kit/include\"", Some("/kit/include")),
            ("-isystem/kit/include", Some("/kit/include")),
            ("--rpath=/kit/lib64", Some("/kit/lib64")),
            ("-Xcompiler=-I/kit/include", Some("/kit/include")),
            ("-DKIT=/kit/lib64", None),
            ("-DKIT=\"/kit/lib64\"", None),
            ("KIT=/kit/lib64", None),
            ("-Isrc/kit", None),
            ("-I../kit", None),
            ("$ORIGIN/kit", None),
        ] {
            assert_eq!(
                path_in(piece.as_bytes(), b",:"),
                path.map(Path::new),
                "{piece}"
            );
        }
    }
}
