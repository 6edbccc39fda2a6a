//! Follows the line markers in the preprocessor's output, which name the file that each part comes from.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::lexer::{Code, Directive};
use crate::inspect::messages::words;
use crate::paths::folder_of;
use crate::text::os;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Project,
    /// The C library's headers, and whatever else is installed beside them.
    System,
    /// Never mended: the headers of CUDA, of torch, of the C++ library and of cudald.
    Toolkit,
}

/// The text from one line marker to the next.
pub struct Run {
    pub tokens: Range<usize>,
    /// The index of its file in `Markers::files`.
    pub file: usize,
    pub line: usize,
    /// The offset in the text at which that line starts.
    pub byte: usize,
}

/// Gives the toolkit's include folder that a header lies in, if there is one.
pub type ToolkitFolder = fn(&Path) -> Option<&Path>;

pub struct Markers {
    pub files: Vec<(PathBuf, Owner)>,
    /// The runs in the order of the text. There is at least one.
    pub runs: Vec<Run>,
    pub includes: BTreeMap<String, PathBuf>,
    pub macros: BTreeSet<String>,
    pub toolkit_folder: ToolkitFolder,
    numbers: FxHashMap<Box<[u8]>, usize>,
    /// `toolkit_folder` looks at the disk, and its answer holds for all headers of one folder.
    folders: FxHashMap<PathBuf, Option<PathBuf>>,
}

/// Whether an include folder is that of torch or libtorch.
pub fn is_torchs(folder: &Path) -> bool {
    folder.ends_with("torch/include") || folder.ends_with("libtorch/include")
}

/// Whether a folder is one of those in which cudald keeps its own headers.
pub fn is_supplied(folder: &Path) -> bool {
    folder.parent().is_some_and(|it| it.ends_with("supplied"))
}

/// The include folder of CUDA, Thrust, torch or cudald that a header lies in.
pub fn toolkit_folder(header: &Path) -> Option<&Path> {
    let is_one = |folder: &&Path| {
        let inside = header.strip_prefix(folder).unwrap_or(header);
        let is_under = |name| inside.starts_with(name);
        let marks = ["thrust/version.h", "cub/cub.cuh"];
        (["thrust", "cub", "cuda", "nv"].into_iter().any(is_under)
            && marks.iter().any(|mark| folder.join(mark).exists()))
            || folder.join("driver_types.h").exists()
            || is_supplied(folder)
    };
    let folders = || header.ancestors().skip(1);
    let torchs = folders().find(|folder| is_torchs(folder));
    torchs.or_else(|| folders().find(is_one))
}

/// The line, file and flags of a marker such as `12 "a.h" 1 3`.
fn marker(directive: &[u8]) -> Option<(usize, &[u8], &[u8])> {
    let (open, close) = (directive.find_byte(b'"')?, directive.rfind_byte(b'"')?);
    let line = str::from_utf8(&directive[..open])
        .ok()?
        .trim()
        .parse()
        .ok()?;
    Some((
        line,
        directive.get(open + 1..close)?,
        &directive[close + 1..],
    ))
}

impl Markers {
    /// Reads a text, and finds the tokens in the files whose owner passes `is_wanted`.
    pub fn read(
        bytes: Vec<u8>,
        toolkit_folder: ToolkitFolder,
        is_wanted: fn(Owner) -> bool,
    ) -> (Code, Markers) {
        let first = Run {
            tokens: 0..usize::MAX,
            file: 0,
            line: 1,
            byte: 0,
        };
        let mut markers = Markers {
            files: vec![(PathBuf::new(), Owner::Project)],
            runs: vec![first],
            includes: BTreeMap::new(),
            macros: BTreeSet::new(),
            toolkit_folder,
            numbers: FxHashMap::default(),
            folders: FxHashMap::default(),
        };
        let code = Code::in_part(bytes, |directive, text| {
            markers.follow(directive, text.trim_ascii());
            is_wanted(markers.current_owner())
        });
        markers.end_run(code.all().end);
        (code, markers)
    }

    pub fn owner(&self, run: &Run) -> Owner {
        self.files[run.file].1
    }

    fn current_owner(&self) -> Owner {
        self.runs.last().map_or(Owner::Project, |it| self.owner(it))
    }

    fn end_run(&mut self, end: usize) {
        if let Some(run) = self.runs.last_mut() {
            run.tokens.end = end;
        }
    }

    fn follow(&mut self, directive: &Directive, text: &[u8]) {
        if let Some((line, name, flags)) = marker(text) {
            let known = self.numbers.get(name).copied();
            let file = known.unwrap_or_else(|| self.add_file(name, flags));
            self.end_run(directive.next_token);
            self.runs.push(Run {
                tokens: directive.next_token..usize::MAX,
                file,
                line,
                byte: directive.bytes.end + 1,
            });
        } else if let Some(rest) = text.strip_prefix(b"define ")
            && self.current_owner() == Owner::Project
        {
            let rest = String::from_utf8_lossy(rest);
            self.macros.extend(words(&rest).next().map(String::from));
        }
    }

    fn add_file(&mut self, name: &[u8], flags: &[u8]) -> usize {
        let (path, includer) = (Path::new(os(name)), self.current_owner());
        let folder = self.folders.entry(folder_of(path).to_owned());
        let folder = folder.or_insert_with(|| (self.toolkit_folder)(path).map(Path::to_owned));
        // The first file is the source, which is the project's wherever it lies.
        let folder = folder.as_deref().filter(|_| self.files.len() > 1);
        if let Some(folder) = folder.filter(|_| includer != Owner::Toolkit) {
            let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
            self.includes.insert(name.into_owned(), folder.to_owned());
        }
        let is_systems = ["/usr/include/", "/lib/gcc/", "/lib/clang/"];
        let owner = if folder.is_some() || name.contains_str("/include/c++/") {
            Owner::Toolkit
        } else if name == b"<built-in>"
            || (flags.contains(&b'3') && is_systems.iter().any(|it| name.contains_str(it)))
        {
            Owner::System
        } else {
            Owner::Project
        };
        self.numbers.insert(name.into(), self.files.len());
        self.files.push((path.to_owned(), owner));
        self.files.len() - 1
    }
}
