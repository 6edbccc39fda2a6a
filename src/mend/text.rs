//! Records what a source holds, as its preprocessor says: the tokens that are compiled, and whose they are.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::declarations::{self, Declaration};
use super::lexer::Code;
use super::markers::{Markers, Owner, Run, ToolkitFolder, is_supplied, toolkit_folder};
use crate::inspect::messages::Place;

/// The toolkit's headers are nearly all of the text, and few mends look at them. So their tokens are
/// left out, except in `with_toolkit`.
pub struct Text {
    code: Code,
    markers: Markers,
    /// Records where each word stands, outside the toolkit's headers.
    uses: FxHashMap<Box<[u8]>, Vec<usize>>,
    declarations: OnceCell<Vec<Declaration>>,
    /// For a source as it is written, the names in its `#include` lines, each with the line's number.
    pub written_includes: Vec<(String, usize)>,
    /// The preprocessor has stopped at a missing header.
    pub is_cut_short: bool,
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

    pub fn with_folders(bytes: Vec<u8>, folders: ToolkitFolder) -> Self {
        Self::of(bytes, folders, |owner| owner != Owner::Toolkit)
    }

    /// Reads the text again, with the tokens of the toolkit's headers. A token has another index there.
    pub fn with_toolkit(&self) -> Self {
        Self::of(self.text.clone(), self.markers.toolkit_folder, |_| true)
    }

    fn of(bytes: Vec<u8>, folders: ToolkitFolder, is_wanted: fn(Owner) -> bool) -> Self {
        let (code, markers) = Markers::read(bytes, folders, is_wanted);
        let mut uses: FxHashMap<Box<[u8]>, Vec<usize>> = FxHashMap::default();
        let runs = markers.runs.iter();
        let mendable = runs.filter(|run| markers.owner(run) != Owner::Toolkit);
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
            markers,
            uses,
            declarations,
            written_includes: Vec::new(),
            is_cut_short: false,
        }
    }

    fn run_of(&self, token: usize) -> Option<&Run> {
        let run = self
            .markers
            .runs
            .partition_point(|run| run.tokens.end <= token);
        self.markers.runs.get(run)
    }

    pub fn owner(&self, token: usize) -> Owner {
        self.run_of(token)
            .map_or(Owner::Toolkit, |run| self.markers.owner(run))
    }

    pub fn file_of(&self, token: usize) -> &Path {
        &self.markers.files[self.run_of(token).map_or(0, |run| run.file)].0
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
            self.markers.files[run.file].0.clone(),
            run.line.saturating_add(lines),
        )
    }

    /// The tokens of the project's own files.
    pub fn own_tokens(&self) -> impl Iterator<Item = usize> {
        let own = self
            .markers
            .runs
            .iter()
            .filter(|it| self.markers.owner(it) == Owner::Project);
        own.flat_map(|run| run.tokens.clone())
    }

    /// The source, and every header that it reads.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.markers.files.iter().map(|(path, _)| path.as_path())
    }

    pub fn own_files(&self) -> impl Iterator<Item = &Path> {
        let own = self
            .markers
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
        self.files().any(|path| path.ends_with(header))
    }

    /// Whether the compile reads cudald's header of this name, and no other.
    pub fn has_been_supplied(&self, header: &str) -> bool {
        let mut read = self.files().filter(|it| it.ends_with(header)).peekable();
        read.peek().is_some() && read.all(|it| it.ancestors().any(is_supplied))
    }

    /// The toolkit's headers that the project includes, each with the folder that it is found in.
    pub fn includes(&self) -> &BTreeMap<String, PathBuf> {
        &self.markers.includes
    }

    /// The names that the project or its line defines, if the preprocessor was asked for them.
    pub fn macros(&self) -> &BTreeSet<String> {
        &self.markers.macros
    }

    pub fn includes_under(&self, start: &str) -> bool {
        self.includes().keys().any(|name| name.starts_with(start))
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

    /// Returns each byte at which a word stands in the toolkit's headers, with its file. Each call
    /// searches the whole text.
    pub fn uses_in_toolkit(&self, word: &str) -> impl Iterator<Item = (usize, &Path)> {
        // The word may be part of another word, of a string or of a directive.
        let is_a_token = move |&(byte, _): &(usize, _)| {
            let start = self.text[..byte].rfind_byte(b'\n').map_or(0, |it| it + 1);
            let end = byte + word.len();
            let line = Code::new(self.text[start..self.text.len().min(end + 1)].to_vec());
            line.bytes(line.token_at_byte(byte - start)) == (byte - start..end - start)
        };
        let in_toolkit = |byte: usize| {
            let Markers { runs, files, .. } = &self.markers;
            let (file, owner) = &files[runs[runs.partition_point(|it| it.byte <= byte) - 1].file];
            (*owner == Owner::Toolkit).then_some((byte, file.as_path()))
        };
        let bytes = self.text.find_iter(word);
        bytes.filter_map(in_toolkit).filter(is_a_token)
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
        assert_eq!(Vec::from_iter(text.macros()), ["OURS"]);
        assert_eq!(Vec::from_iter(text.includes().keys()), ["a.h"]);
    }

    #[test]
    fn the_toolkits_words_are_found_without_its_tokens() {
        let toolkit = "#define macro\nint word, longer_one; char *text = \"a quoted b\";\nint last";
        let text = Text::example(toolkit, "int own;");
        assert_eq!(text.spelled(text.all()), b"int own;");
        assert!(text.with_toolkit().has_at(0, &["int", "word", ","]));
        assert!(text.toolkit_has("word") && text.toolkit_has("last"));
        for absent in ["macro", "longer", "one", "quoted", "own", "cuda"] {
            assert!(!text.toolkit_has(absent), "{absent}");
        }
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
