//! Changes to the preprocessor's output, where macros are gone and a name's role shows. Every token
//! stays on its line, so messages keep their places.

use std::ops::Range;

use super::text::Text;

pub struct Editor<'a> {
    pub text: &'a Text,
    /// Bytes, and what takes their place.
    changes: Vec<(Range<usize>, Vec<u8>)>,
}

impl<'a> Editor<'a> {
    pub fn new(text: &'a Text) -> Self {
        let changes = Vec::new();
        Editor { text, changes }
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    /// The token at which each change starts, unless that lies in the toolkit's headers.
    pub fn changed_tokens(&self) -> Vec<usize> {
        let starts = self.changes.iter().map(|(bytes, _)| bytes.start);
        let token = |byte| {
            Some(self.text.token_at_byte(byte)).filter(|&at| self.text.bytes(at).start == byte)
        };
        starts.filter_map(token).collect()
    }

    /// Runs `edit` on a text that also has the toolkit's tokens, and keeps its changes.
    pub fn with_toolkit(&mut self, edit: impl FnOnce(&mut Editor)) {
        let text = self.text.with_toolkit();
        let mut editor = Editor::new(&text);
        edit(&mut editor);
        self.changes.extend(editor.changes);
    }

    pub fn insert_at_byte(&mut self, at: usize, text: impl Into<Vec<u8>>) {
        self.changes.push((at..at, text.into()));
    }

    /// The text goes before any text that was inserted there earlier. So to nest two wrappers, add
    /// the outer one last.
    pub fn insert_before(&mut self, token: usize, text: impl Into<Vec<u8>>) {
        self.insert_at_byte(self.text.bytes(token).start, text);
    }

    pub fn replace(&mut self, token: usize, text: impl Into<Vec<u8>>) {
        self.changes.push((self.text.bytes(token), text.into()));
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        tokens.for_each(|token| self.replace(token, " "));
    }

    /// Makes an expression the argument of a function.
    pub fn wrap(&mut self, tokens: Range<usize>, function: &[u8]) {
        self.insert_before(tokens.start, [b" ", function, b"("].concat());
        self.insert_before(tokens.end, ")");
    }

    /// Returns these tokens on one line, with the changes that have been made so far.
    pub fn edited(&self, tokens: Range<usize>) -> Vec<u8> {
        let bytes = self.text.bytes(tokens.start).start..self.text.bytes(tokens.end).start;
        let code = super::lexer::Code::new(self.with_changes(bytes));
        code.spelled(code.all())
    }

    pub fn finish(self) -> Vec<u8> {
        self.with_changes(0..self.text.text.len() + 1)
    }

    fn with_changes(&self, bytes: Range<usize>) -> Vec<u8> {
        let inside = self.changes.iter().rev();
        let mut changes: Vec<_> = inside
            .filter(|(old, _)| bytes.contains(&old.start))
            .collect();
        changes.sort_by_key(|(old, _)| (old.start, old.end));
        let added: usize = changes.iter().map(|(_, new)| new.len()).sum();
        let mut text = Vec::with_capacity(bytes.len() + added);
        let (whole, mut done) = (&self.text.text, bytes.start);
        for (old, new) in changes {
            text.extend(whole.get(done..old.start).unwrap_or_default());
            text.extend(new);
            done = done.max(old.end);
        }
        text.extend(
            whole
                .get(done..bytes.end.min(whole.len()))
                .unwrap_or_default(),
        );
        text
    }
}

/// The source after a mend's edit, with single blanks.
#[cfg(test)]
pub fn edited(mend: &dyn super::SourceMend, toolkit: &str, source: &str) -> String {
    let text = Text::example(toolkit, source);
    let mut editor = Editor::new(&text);
    mend.edit(&Default::default(), &mut editor);
    let edited = String::from_utf8(editor.finish()).unwrap();
    let lines = edited.lines().filter(|line| !line.starts_with('#'));
    Vec::from_iter(lines.flat_map(str::split_whitespace)).join(" ")
}
