//! Records what a source holds, as its preprocessor says: the tokens that are compiled, and whose they are.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::declarations::{self, Declaration};
use super::lexer::Code;
use crate::inspect::messages::{Place, words};
use crate::text::os;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Project,
    /// The C library's headers, and whatever else is installed beside them.
    System,
    /// Never mended: the headers of CUDA, of torch, of the C++ library and of cudald.
    Toolkit,
}

/// The tokens from one line marker to the next.
struct Run {
    tokens: Range<usize>,
    file: usize,
    line: usize,
    /// The offset in the text at which that line starts.
    byte: usize,
}

pub struct Text {
    code: Code,
    files: Vec<(PathBuf, Owner)>,
    runs: Vec<Run>,
    /// Records where each word stands, outside the toolkit's headers.
    uses: FxHashMap<Box<[u8]>, Vec<usize>>,
    declarations: OnceCell<Vec<Declaration>>,
    /// The toolkit's headers that the project includes, each with the folder that it is found in.
    pub includes: BTreeMap<String, PathBuf>,
    /// For a source as it is written, the names in its `#include` lines, each with the line's number.
    pub written_includes: Vec<(String, usize)>,
    /// The names that the project or its line defines, if the preprocessor was asked for them.
    pub macros: BTreeSet<String>,
    /// The preprocessor has stopped at a missing header.
    pub is_cut_short: bool,
}

/// Whether an include folder is that of torch or libtorch.
pub fn is_torchs(folder: &Path) -> bool {
    folder.ends_with("torch/include") || folder.ends_with("libtorch/include")
}

/// Whether a folder is one of those in which cudald keeps its own headers.
fn is_supplied(folder: &Path) -> bool {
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

impl Text {
    /// A source as it is written, which can only hint at what the preprocessor would say. What
    /// stands under an `#if` is left out, since new sources keep old code there.
    pub fn as_written(bytes: Vec<u8>) -> Self {
        let mut code = Code::new(bytes);
        let (mut depth, mut written_includes) = (0usize, Vec::new());
        let line_ends = Vec::from_iter(code.text.find_iter("\n"));
        let starts = Vec::from_iter(code.directives.iter().map(|it| it.bytes.start));
        for (index, &start) in starts.iter().enumerate() {
            let directive = code.text[start..].trim_ascii_start();
            let is_guard = index == 0 && directive.starts_with(b"ifndef");
            depth += usize::from(directive.starts_with(b"if") && !is_guard);
            depth = depth.saturating_sub(directive.starts_with(b"endif").into());
            if depth == 0 && directive.starts_with(b"include") {
                let line = &code.text[code.directives[index].bytes.clone()];
                let name = line.split(|it| b"<>\"".contains(it)).nth(1);
                let number = line_ends.partition_point(|&it| it < start) + 1;
                written_includes
                    .extend(name.map(|it| (String::from_utf8_lossy(it).into(), number)));
            }
            let end = starts
                .get(index + 1)
                .map_or(code.text.len(), |next| next - 1);
            let body = code.directives[index].bytes.end.min(end)..end;
            if depth > 0 {
                code.text[body].fill(b'\n');
            }
        }
        Text {
            written_includes,
            ..Self::with_folders(code.text, |_| None)
        }
    }

    pub fn new(bytes: Vec<u8>) -> Self {
        Self::with_folders(bytes, toolkit_folder)
    }

    pub fn with_folders(bytes: Vec<u8>, folder_of: fn(&Path) -> Option<&Path>) -> Self {
        let code = Code::new(bytes);
        let (mut includes, mut macros) = (BTreeMap::new(), BTreeSet::new());
        let mut files = vec![(PathBuf::new(), Owner::Project)];
        let mut numbers = FxHashMap::default();
        let mut runs = Vec::new();
        let mut run = Run {
            tokens: 0..0,
            file: 0,
            line: 1,
            byte: 0,
        };
        for directive in &code.directives {
            let text = code.text[directive.bytes.clone()].trim_ascii();
            let from = files[run.file].1;
            let Some((line, name, flags)) = marker(text) else {
                if let (Some(rest), Owner::Project) = (text.strip_prefix(b"define "), from) {
                    macros.extend(
                        words(&String::from_utf8_lossy(rest))
                            .next()
                            .map(String::from),
                    );
                }
                continue;
            };
            let path = Path::new(os(name));
            let file = *numbers.entry(name).or_insert_with(|| {
                let is_systems = ["/usr/include/", "/lib/gcc/", "/lib/clang/"];
                let folder = folder_of(path).filter(|_| files.len() > 1);
                if let Some(folder) = folder.filter(|_| from != Owner::Toolkit) {
                    let name = path.strip_prefix(folder).unwrap_or(path);
                    includes.insert(name.to_string_lossy().into_owned(), folder.to_owned());
                }
                let owner = if folder.is_some() || name.contains_str("/include/c++/") {
                    Owner::Toolkit
                } else if name == b"<built-in>"
                    || (flags.contains(&b'3') && is_systems.iter().any(|it| name.contains_str(it)))
                {
                    Owner::System
                } else {
                    Owner::Project
                };
                files.push((path.to_owned(), owner));
                files.len() - 1
            });
            let start = directive.next_token;
            run.tokens.end = start;
            let next = Run {
                tokens: start..start,
                file,
                line,
                byte: directive.bytes.end + 1,
            };
            runs.push(std::mem::replace(&mut run, next));
        }
        run.tokens.end = code.all().end;
        runs.push(run);
        runs.retain(|run| !run.tokens.is_empty());

        let mut uses: FxHashMap<Box<[u8]>, Vec<usize>> = FxHashMap::default();
        let mendable = runs
            .iter()
            .filter(|run| files[run.file].1 != Owner::Toolkit);
        for at in mendable
            .flat_map(|run| run.tokens.clone())
            .filter(|&at| code.is_word(at))
        {
            match uses.get_mut(code.token(at)) {
                Some(places) => places.push(at),
                None => drop(uses.insert(code.token(at).into(), vec![at])),
            }
        }
        let declarations = OnceCell::new();
        Text {
            code,
            files,
            runs,
            uses,
            declarations,
            includes,
            written_includes: Vec::new(),
            macros,
            is_cut_short: false,
        }
    }

    fn run_of(&self, token: usize) -> Option<&Run> {
        let run = self.runs.partition_point(|run| run.tokens.end <= token);
        self.runs.get(run)
    }

    pub fn owner(&self, token: usize) -> Owner {
        self.run_of(token)
            .map_or(Owner::Toolkit, |run| self.files[run.file].1)
    }

    pub fn file_of(&self, token: usize) -> &Path {
        &self.files[self.run_of(token).map_or(0, |run| run.file)].0
    }

    pub fn place(&self, token: usize) -> Place {
        let Some(run) = self.run_of(token) else {
            return Place::default();
        };
        let before = self.text.get(run.byte..self.bytes(token).start);
        let lines = before
            .into_iter()
            .flatten()
            .filter(|&&byte| byte == b'\n')
            .count();
        (
            self.files[run.file].0.clone(),
            run.line.saturating_add(lines),
        )
    }

    /// The tokens of the project's own files.
    pub fn own_tokens(&self) -> impl Iterator<Item = usize> {
        let own = self
            .runs
            .iter()
            .filter(|it| self.files[it.file].1 == Owner::Project);
        own.flat_map(|run| run.tokens.clone())
    }

    /// The source, and every header that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|(path, _)| path.as_path())
    }

    pub fn own_files(&self) -> impl Iterator<Item = &Path> {
        let own = self
            .files
            .iter()
            .filter(|(_, owner)| *owner == Owner::Project);
        own.map(|(path, _)| path.as_path())
            .filter(|it| it.is_file())
    }

    /// Whether one of the project's files has one of these texts as it is written, compiled or not.
    pub fn mentions(&self, texts: &[&str]) -> bool {
        let mut written = self.own_files().filter_map(|file| fs::read(file).ok());
        written.any(|bytes| texts.iter().any(|text| bytes.contains_str(text)))
    }

    /// Whether the compile reads this header, directly or through another header.
    pub fn has_read(&self, header: &str) -> bool {
        self.files.iter().any(|(path, _)| path.ends_with(header))
    }

    /// Whether the compile reads cudald's header of this name, and no other.
    pub fn has_been_supplied(&self, header: &str) -> bool {
        let mut read = self.files().filter(|it| it.ends_with(header)).peekable();
        read.peek().is_some() && read.all(|it| it.ancestors().any(is_supplied))
    }

    pub fn includes_under(&self, start: &str) -> bool {
        self.includes.keys().any(|name| name.starts_with(start))
    }

    /// Whether the project includes a header of Thrust or CUB.
    pub fn uses_thrust(&self) -> bool {
        self.includes_under("thrust/") || self.includes_under("cub/")
    }

    /// The words outside the toolkit's headers, each once.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.uses
            .keys()
            .filter_map(|word| str::from_utf8(word).ok())
    }

    /// Returns where a word stands outside the toolkit's headers, in order.
    pub fn uses(&self, word: impl AsRef<[u8]>) -> &[usize] {
        self.uses.get(word.as_ref()).map_or(&[], Vec::as_slice)
    }

    /// Returns where a word stands in the toolkit's headers. Each call searches the whole text.
    pub fn uses_in_toolkit(&self, word: &str) -> impl Iterator<Item = usize> {
        let tokens = self
            .text
            .find_iter(word)
            .map(|byte| (byte, self.token_at_byte(byte)));
        let whole = tokens.filter(move |&(byte, at)| self.bytes(at) == (byte..byte + word.len()));
        whole
            .map(|(_, at)| at)
            .filter(|&at| self.owner(at) == Owner::Toolkit)
    }

    pub fn toolkit_has(&self, word: &str) -> bool {
        self.uses_in_toolkit(word).next().is_some()
    }

    /// Whether these tokens, of which the first is a word, follow each other in the project's files.
    pub fn has(&self, tokens: &[&str]) -> bool {
        let mut starts = self.uses(tokens[0]).iter();
        starts.any(|&at| self.has_at(at, tokens) && self.owner(at) == Owner::Project)
    }

    /// The calls of the global function of this name.
    pub fn calls(&self, name: &str) -> impl Iterator<Item = usize> {
        let uses = self.uses(name).iter().copied();
        uses.filter(|&at| self.start_of_call(at).is_some())
    }

    /// Whether the source may have something of its own by this name.
    pub fn may_declare(&self, name: &str) -> bool {
        self.uses(name).iter().any(|&at| {
            let previous = at.wrapping_sub(1);
            let in_heading = |it: &Declaration| !(it.tokens.start..at).any(|at| self.is(at, "{"));
            self.is_name(previous)
                || (self.is_any(previous, &["*", "&", ">", ")", "::"])
                    && self.declaration_around(at).is_some_and(in_heading))
        })
    }

    /// Whether the source calls a function of this name that it does not declare.
    pub fn may_need(&self, name: &str) -> bool {
        self.calls(name).next().is_some() && !self.may_declare(name)
    }

    /// Like `may_need`, but ignores calls inside templates, because a template may never be
    /// instantiated.
    pub fn needs(&self, name: &str) -> bool {
        let templates = self.uses("template");
        let is_plain = |at: usize| {
            let last = templates[..templates.partition_point(|&it| it < at)].last();
            let start = self.declaration_around(at).map(|it| it.tokens.start);
            last.zip(start).is_none_or(|(&last, start)| last < start)
        };
        self.calls(name).any(is_plain) && !self.may_declare(name)
    }

    pub fn declarations(&self) -> &[Declaration] {
        self.declarations
            .get_or_init(|| declarations::all(&self.code))
    }

    pub fn declaration_around(&self, token: usize) -> Option<&Declaration> {
        let all = self.declarations();
        all.get(all.partition_point(|it| it.tokens.end <= token))
    }
}

impl Deref for Text {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

#[cfg(test)]
impl Text {
    /// `toolkit` stands in a header of the toolkit's, before the source a.cu.
    pub fn example(toolkit: &str, source: &str) -> Self {
        let text =
            format!("# 1 \"a.cu\"\n# 1 \"/cuda/a.h\" 1\n{toolkit}\n# 1 \"a.cu\" 2\n{source}\n");
        Text::with_folders(text.into(), |it| {
            it.starts_with("/cuda").then_some(Path::new("/cuda"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_say_whose_a_token_is_and_where_it_stands() {
        let text = Text::example(
            "#define THEIRS\nint auto_ptr;",
            "#define OURS(x) x\n# 7 \"/usr/include/b.h\" 1 3\nint noexcept;\n# 3 \"a.cu\" 2\n\nint own;",
        );
        assert!(text.has(&["own", ";"]) && !text.has(&["noexcept"]) && !text.has(&["auto_ptr"]));
        assert_eq!(text.place(text.uses("own")[0]), ("a.cu".into(), 4));
        assert_eq!(Vec::from_iter(&text.macros), ["OURS"]);
        assert_eq!(Vec::from_iter(text.includes.keys()), ["a.h"]);
    }

    #[test]
    fn conditional_code_is_no_hint() {
        let text =
            Text::as_written("#ifndef G\na;\n#if X\nb;\n#else\nc;\n#endif\nd;\n#endif".into());
        assert_eq!(BTreeSet::from_iter(text.words()), ["a", "d"].into());
    }

    #[test]
    fn a_function_is_needed_only_where_nothing_else_could_be_meant() {
        for (source, is_needed) in [
            ("float f() { return 2 * saturate(1); }", true),
            (
                "template <class T> T g(); float f() { return saturate(1); }",
                true,
            ),
            ("template <class T> T f(T x) { return saturate(x); }", false),
            ("float *saturate(int); void f() { saturate(1); }", false),
            (
                "struct S { int saturate(int); int f() { return saturate(1); } };",
                false,
            ),
            (
                "void f() { colour.saturate(1); image::saturate(1); }",
                false,
            ),
        ] {
            assert_eq!(
                Text::example("", source).needs("saturate"),
                is_needed,
                "{source}"
            );
        }
    }
}
