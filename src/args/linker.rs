//! Reads a line as the linker will: its inputs in order, each with the state, such as `-Bstatic`,
//! that applies to it.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;

use super::response::Reader;
use super::{Arg, Language, Mode, Role};
use crate::text::{joined, os};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Name {
    Path(PathBuf),
    /// The name after `-l`.
    Library(OsString),
}

impl Name {
    pub fn is_path(&self, path: &std::path::Path) -> bool {
        matches!(self, Name::Path(own) if own == path)
    }

    pub fn library(&self) -> Option<&OsStr> {
        match self {
            Name::Library(name) => Some(name),
            Name::Path(_) => None,
        }
    }
}

/// Says which files a `-l` may stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    PreferShared,
    Static,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub linkage: Linkage,
    pub whole_archive: bool,
    /// `None` means the compiler's default, which differs between distributions.
    pub as_needed: Option<bool>,
    pub group: Option<usize>,
    /// Between `--start-lib` and `--end-lib`, an object is like the member of an archive.
    pub is_in_lib: bool,
}

/// Says where on the line an input is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Arg(usize),
    /// The input is a range of the linker words inside one argument.
    Words(usize, Range<usize>),
    /// The input cannot be edited, because it is in a response file of the linker's or spans two
    /// arguments.
    Fixed,
}

impl Place {
    pub fn arg(&self) -> Option<usize> {
        match self {
            Place::Arg(at) | Place::Words(at, _) => Some(*at),
            Place::Fixed => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub name: Name,
    pub state: State,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct LinkLine {
    pub requests: Vec<Request>,
    pub sysroot: Option<PathBuf>,
    pub library_dirs: Vec<PathBuf>,
    /// The folders of `-Wl,-L`, which are searched after the compiler's own.
    pub linker_dirs: Vec<PathBuf>,
    /// Each `-rpath` value as written, with its place.
    pub run_paths: Vec<(OsString, Place)>,
    pub rpath_links: Vec<PathBuf>,
    /// The symbols that `-u` and `-e` name.
    pub required: Vec<OsString>,
    /// The symbols that `--defsym` defines.
    pub assigned: Vec<OsString>,
    pub wrapped: Vec<OsString>,
    pub dependency_file: Option<PathBuf>,
    /// Some file of the line is a pipe, which a second link would find empty.
    pub reads_pipe: bool,
    pub new_dtags: Option<bool>,
    pub is_shared: bool,
    pub is_static: bool,
    pub is_partial: bool,
    pub has_default_libraries: bool,
    pub leaves_undefined: bool,
    pub collects_garbage: bool,
    /// The linker searches earlier archives again, as lld and mold do. bfd and gold do not.
    pub looks_back: bool,
    /// The state at the end of the line.
    pub state: State,
}

/// Whether a linker option takes the next word as its value.
pub fn takes_value(option: &[u8]) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &["a", "A", "b", "c", "e", "f", "F", "G", "h", "I", "l", "L", "m", "o",
        "O", "P", "R", "T", "u", "y",
        "Y", "z", "Map", "Tbss", "Tdata", "Ttext", "Ttext-segment", "audit", "auxiliary",
        "default-script", "defsym",
        "dependency-file", "depaudit", "dT", "dynamic-linker", "dynamic-list", "entry",
        "exclude-libs",
        "export-dynamic-symbol", "export-dynamic-symbol-list", "filter", "fini", "format",
        "hash-style", "init",
        "just-symbols", "library", "library-path", "oformat", "out-implib", "output", "plugin",
        "plugin-opt",
        "require-defined", "retain-symbols-file", "rpath", "rpath-link", "script", "section-start",
        "soname",
        "symbol-ordering-file", "sysroot", "trace-symbol", "undefined", "unresolved-symbols",
        "version-script", "wrap"];
    without_dashes(option).is_some_and(|name| NAMES.iter().any(|known| known.as_bytes() == name))
}

fn without_dashes(word: &[u8]) -> Option<&[u8]> {
    word.strip_prefix(b"--").or_else(|| word.strip_prefix(b"-"))
}

#[derive(Default)]
struct Scanner {
    line: LinkLine,
    saved: Vec<State>,
    groups: usize,
    /// An option whose value has not been read yet, and its place.
    open: Option<(Vec<u8>, Place)>,
}

impl LinkLine {
    /// The linkage of libraries that are added after the line's own.
    pub fn linkage(&self) -> Linkage {
        match self.is_static {
            true => Linkage::Static,
            false => Linkage::PreferShared,
        }
    }

    /// Resolves the folder that `-L` names. A name that starts with `=` lies in the sysroot.
    fn folder(&self, written: &OsStr) -> PathBuf {
        let written = written.as_bytes();
        match written
            .strip_prefix(b"=")
            .or(written.strip_prefix(b"$SYSROOT"))
        {
            Some(inside) => joined(self.sysroot.clone().unwrap_or_default(), os(inside)).into(),
            None => os(written).into(),
        }
    }

    /// Reads the arguments of a link by the host compiler. Sources are not among the requests.
    pub fn read(args: &[Arg]) -> Self {
        let has = |spellings: &[&str]| {
            args.iter()
                .any(|arg| arg.role == Role::LinkOnly && spellings.iter().any(|s| arg.is(s)))
        };
        let mut scanner = Scanner::default();
        let line = &mut scanner.line;
        line.is_shared = has(&["-shared", "--shared"]);
        line.is_static = has(&["-static", "--static", "-static-pie", "--static-pie"]);
        line.has_default_libraries = !has(&["-nostdlib", "-nodefaultlibs", "-nolibc"]);
        line.is_partial = args
            .iter()
            .any(|arg| arg.role == Role::Mode(Mode::PartialLink));
        if line.is_static || line.is_partial {
            line.state.linkage = Linkage::Static;
        }
        let sysroot = args
            .iter()
            .rfind(|arg| arg.first_word().starts_with(b"--sysroot"));
        line.sysroot = sysroot.map(|arg| PathBuf::from(&arg.value));
        let folders = args.iter().filter(|arg| arg.role == Role::LibraryDir);
        line.library_dirs = folders.map(|arg| line.folder(&arg.value)).collect();
        for (at, arg) in args.iter().enumerate() {
            match arg.role {
                // `-Wl,-rpath /x` works, since the compiler keeps the order of linker words and
                // inputs.
                Role::Input(Language::None) => scanner.word(arg.value.as_bytes(), Place::Arg(at)),
                Role::Library => scanner.request(Name::Library(arg.value.clone()), Place::Arg(at)),
                Role::Linker => scanner.linker_words(arg.linker_words(), at),
                Role::LinkOnly if arg.first_word().starts_with(b"-fuse-ld=") => {
                    scanner.line.looks_back = arg.value != "bfd" && arg.value != "gold"
                }
                _ => {}
            }
        }
        scanner.line
    }
}

impl Scanner {
    fn linker_words(&mut self, words: Vec<OsString>, at: usize) {
        for (index, word) in words.into_iter().enumerate() {
            if word.as_bytes().starts_with(b"@") {
                // If the file cannot be read, the linker reports that.
                for inner in Reader::default().expand(vec![word], 0).unwrap_or_default() {
                    self.word(inner.as_bytes(), Place::Fixed);
                }
            } else {
                self.word(word.as_bytes(), Place::Words(at, index..index + 1));
            }
        }
    }

    fn word(&mut self, word: &[u8], place: Place) {
        self.line.reads_pipe |= ["/dev/stdin", "/dev/fd/", "/proc/self/fd/"]
            .iter()
            .any(|name| word.contains_str(name));
        if let Some((option, start)) = self.open.take() {
            let whole = match (start, &place) {
                (Place::Words(a, first), Place::Words(b, last)) if a == *b => {
                    Place::Words(a, first.start..last.end)
                }
                _ => Place::Fixed,
            };
            return self.option(&option, word, whole, place);
        }
        let Some(name) = without_dashes(word) else {
            return self.request(Name::Path(os(word).into()), place);
        };
        let attached = word
            .split_once_str("=")
            .filter(|(option, _)| option.len() > 2 && takes_value(option));
        if takes_value(word) {
            self.open = Some((name.to_vec(), place));
        } else if let Some((option, value)) = attached {
            self.option(
                without_dashes(option).unwrap_or(option),
                value,
                place.clone(),
                place,
            );
        } else if !self.flag(name)
            && matches!(word, [b'-', b'l' | b'L' | b'R' | b'z' | b'u', _, ..])
        {
            self.option(&word[1..2], &word[2..], place.clone(), place);
        }
    }

    fn option(&mut self, name: &[u8], value: &[u8], whole: Place, of_value: Place) {
        let (line, text) = (&mut self.line, os(value).to_owned());
        match name {
            b"l" | b"library" => self.request(Name::Library(text), whole),
            b"L" | b"library-path" => line.linker_dirs.push(line.folder(&text)),
            b"dependency-file" => line.dependency_file = Some(text.into()),
            b"rpath" => line.run_paths.push((text, of_value)),
            b"R" if !std::path::Path::new(&text).is_file() => line.run_paths.push((text, of_value)),
            b"rpath-link" => line.rpath_links.extend(std::env::split_paths(&text)),
            b"u" | b"undefined" | b"require-defined" | b"e" | b"entry" => line.required.push(text),
            b"defsym" => line.assigned.extend(
                value
                    .split_once_str("=")
                    .map(|(name, _)| os(name.trim_ascii()).into()),
            ),
            b"wrap" => line.wrapped.push(text),
            b"unresolved-symbols" => line.leaves_undefined = value.starts_with(b"ignore-"),
            b"z" if value == b"undefs" || value == b"defs" => {
                line.leaves_undefined = value == b"undefs"
            }
            _ => {}
        }
    }

    /// Applies a linker flag to the state. Returns false for a word that is none of the flags that
    /// matter here.
    fn flag(&mut self, name: &[u8]) -> bool {
        let line = &mut self.line;
        match name {
            b"Bstatic" | b"dn" | b"non_shared" | b"static" => line.state.linkage = Linkage::Static,
            b"Bdynamic" | b"dy" | b"call_shared" => line.state.linkage = Linkage::PreferShared,
            b"whole-archive" | b"no-whole-archive" => {
                line.state.whole_archive = !name.starts_with(b"no-")
            }
            b"as-needed" | b"no-as-needed" => {
                line.state.as_needed = Some(!name.starts_with(b"no-"))
            }
            b"push-state" => self.saved.push(line.state),
            b"pop-state" => {
                line.state = State {
                    group: line.state.group,
                    ..self.saved.pop().unwrap_or(line.state)
                }
            }
            b"start-group" | b"(" => {
                self.groups += 1;
                line.state.group = Some(self.groups);
            }
            b"end-group" | b")" => line.state.group = None,
            b"start-lib" | b"end-lib" => line.state.is_in_lib = name == b"start-lib",
            b"enable-new-dtags" | b"disable-new-dtags" => {
                line.new_dtags = Some(name.starts_with(b"enable"))
            }
            b"warn-unresolved-symbols" => line.leaves_undefined = true,
            b"gc-sections" | b"no-gc-sections" => line.collects_garbage = !name.starts_with(b"no-"),
            b"shared" | b"Bshareable" => line.is_shared = true,
            b"r" | b"i" | b"relocatable" | b"Ur" => line.is_partial = true,
            _ => return false,
        }
        true
    }

    fn request(&mut self, name: Name, place: Place) {
        self.line.requests.push(Request {
            name,
            state: self.line.state,
            place,
        });
    }
}
