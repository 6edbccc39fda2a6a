//! C and C++ text as tokens: a source as it is written, or the preprocessor's output.

use bstr::{ByteSlice, Finder};

use std::ops::Range;

/// A token's bytes. The preprocessor's output has millions of tokens, and getting the memory for them
/// takes longer than finding them, so this type is small.
type Token = Range<u32>;

/// A line that starts with `#`.
pub struct Directive {
    /// The bytes of the line after the `#`.
    pub bytes: Range<usize>,
    /// The index of the first token after it.
    pub next_token: usize,
}

/// Tokens are named by their index. An index past the end is a token without text, so that looking
/// ahead needs no care.
pub struct Code {
    pub text: Vec<u8>,
    tokens: Vec<Token>,
    pub directives: Vec<Directive>,
}

/// Words after which an expression starts.
#[rustfmt::skip]
const BEFORE_EXPRESSIONS: &[&str] = &["return", "else", "do", "case", "throw", "sizeof", "if",
    "while", "for", "switch", "delete", "and", "or", "not", "__extension__"];

fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// The length of `text` up to and with the first `end`, or all of it.
fn through(text: &[u8], end: &[u8]) -> usize {
    text.find(end).map_or(text.len(), |at| at + end.len())
}

/// The length of a line, with the lines and comments that continue it.
fn directive_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match &text[at..] {
            [] | [b'\n', ..] => return at,
            [b'\\', b'\n', ..] => 2,
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'/', b'*', rest @ ..] => 2 + through(rest, b"*/"),
            [b'/', b'/', rest @ ..] => 2 + rest.find_byte(b'\n').unwrap_or(rest.len()),
            quoted @ [b'"', ..] => quoted_length(quoted),
            _ => 1,
        };
    }
}

/// An unclosed quote, as in the prose of an `#if 0`, ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'\n' {
        if text[at] == text[0] {
            return at + 1;
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

fn is_a_number(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..])
}

/// The length of the bytes at the start of `text` that pass the test.
fn run(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .position(|&it| !belongs(it))
        .unwrap_or(text.len())
}

fn token_length(text: &[u8]) -> usize {
    match text {
        [b'"' | b'\'', ..] => quoted_length(text),
        _ if is_a_number(text) => run(text, |it| is_word_byte(it) || it == b'.' || it == b'\''),
        [b':', b':', ..] | [b'-', b'>' | b'-', ..] | [b'+', b'+', ..] => 2,
        _ => match text.split_at(run(text, is_word_byte)) {
            (word, [b'"', rest @ ..]) if matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => {
                let delimiter = rest.split(|&byte| byte == b'(').next().unwrap_or_default();
                let end = [b")", delimiter, b"\""].concat();
                word.len() + 1 + through(rest, &end)
            }
            (word, _) => word.len().max(1),
        },
    }
}

impl Code {
    /// Finds the tokens in the first 4 GB of a text.
    pub fn new(text: Vec<u8>) -> Self {
        Self::in_part(text, |_, _| true)
    }

    /// Like `new`, but `is_read_after` sees each directive with its text, and says whether the tokens
    /// between that directive and the next one are wanted.
    pub fn in_part(
        text: Vec<u8>,
        mut is_read_after: impl FnMut(&Directive, &[u8]) -> bool,
    ) -> Self {
        let next_directive = Finder::new("\n#");
        let (mut tokens, mut directives) = (Vec::new(), Vec::new());
        let (mut at, mut starts_line) = (0, true);
        while at < text.len() {
            at += match &text[at..] {
                [b'\n', ..] => {
                    starts_line = true;
                    1
                }
                [b' ' | b'\t' | b'\r' | b'\x0c' | b'\\', ..] => 1,
                [b'/', b'*', rest @ ..] => 2 + through(rest, b"*/"),
                [b'/', b'/', rest @ ..] => 2 + rest.find_byte(b'\n').unwrap_or(rest.len()),
                [b'#', rest @ ..] if starts_line => {
                    let length = directive_length(rest);
                    let directive = Directive {
                        bytes: at + 1..at + 1 + length,
                        next_token: tokens.len(),
                    };
                    let (line, after) = rest.split_at(length);
                    let skipped = match is_read_after(&directive, line) {
                        true => 0,
                        false => next_directive.find(after).unwrap_or(after.len()),
                    };
                    directives.push(directive);
                    1 + length + skipped
                }
                rest => {
                    starts_line = false;
                    let length = token_length(rest);
                    let Ok(end) = u32::try_from(at + length) else {
                        break;
                    };
                    tokens.push(at as u32..end);
                    length
                }
            };
        }
        Code {
            text,
            tokens,
            directives,
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// Returns where a token lies in the text.
    pub fn bytes(&self, at: usize) -> Range<usize> {
        let end = self.text.len();
        let token = self.tokens.get(at);
        token.map_or(end..end, |it| it.start as usize..it.end as usize)
    }

    /// The first token that ends after this byte.
    pub fn token_at_byte(&self, byte: usize) -> usize {
        self.tokens.partition_point(|it| it.end as usize <= byte)
    }

    pub fn token(&self, at: usize) -> &[u8] {
        &self.text[self.bytes(at)]
    }

    pub fn before(&self, at: usize) -> &[u8] {
        self.token(at.wrapping_sub(1))
    }

    pub fn is(&self, at: usize, text: &str) -> bool {
        self.token(at) == text.as_bytes()
    }

    pub fn is_any(&self, at: usize, texts: &[&str]) -> bool {
        let token = self.token(at);
        texts.iter().any(|text| token == text.as_bytes())
    }

    /// Whether these tokens start here.
    pub fn has_at(&self, at: usize, texts: &[&str]) -> bool {
        let mut texts = texts.iter().enumerate();
        texts.all(|(offset, text)| self.is(at.wrapping_add(offset), text))
    }

    /// An identifier, or a keyword that could be part of a type.
    pub fn is_name(&self, at: usize) -> bool {
        self.is_word(at) && !self.is_any(at, BEFORE_EXPRESSIONS)
    }

    pub fn is_word(&self, at: usize) -> bool {
        // A raw string starts like a word, and ends with a quote.
        let token = self.token(at);
        let ends = token.first().zip(token.last());
        ends.is_some_and(|(&first, &last)| is_word_byte(first) && is_word_byte(last))
            && !is_a_number(token)
    }

    pub fn is_number(&self, at: usize) -> bool {
        is_a_number(self.token(at))
    }

    /// Returns what stands between a plain string's quotes.
    pub fn string(&self, at: usize) -> Option<&[u8]> {
        self.token(at).strip_prefix(b"\"")?.strip_suffix(b"\"")
    }

    /// Tokens on one line, with a blank between each two.
    pub fn spelled(&self, tokens: Range<usize>) -> Vec<u8> {
        let mut text = Vec::new();
        for at in tokens.clone() {
            // Operators such as `<<` are several tokens here, and must stay together.
            if at != tokens.start && self.bytes(at - 1).end != self.bytes(at).start {
                text.push(b' ');
            }
            text.extend(self.token(at));
        }
        text
    }

    /// The bracket that closes the one at `open`, or the end.
    pub fn closing(&self, open: usize) -> usize {
        let mut depth = 0usize;
        for at in open..self.tokens.len() {
            match self.token(at) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" if depth <= 1 => return at,
                b")" | b"]" | b"}" => depth -= 1,
                _ => {}
            }
        }
        self.tokens.len()
    }

    /// The bracket that the one at `close` closes.
    pub fn opening(&self, close: usize) -> Option<usize> {
        let mut depth = 0usize;
        for at in (0..=close).rev() {
            match self.token(at) {
                b")" | b"]" | b"}" => depth += 1,
                b"(" | b"[" | b"{" if depth <= 1 => return Some(at),
                b"(" | b"[" | b"{" => depth -= 1,
                _ => {}
            }
        }
        None
    }

    /// The `>` that ends the template arguments which start at `open`.
    pub fn closing_angle(&self, open: usize) -> Option<usize> {
        let (mut at, mut depth) = (open, 0usize);
        loop {
            match self.token(at) {
                b"<" => depth += 1,
                b">" if depth <= 1 => return Some(at),
                b">" => depth -= 1,
                b"(" | b"[" => at = self.closing(at),
                b"" | b";" | b"{" | b"}" | b")" | b"]" => return None,
                _ => {}
            }
            at += 1;
        }
    }

    /// Cuts tokens at the commas that stand outside brackets.
    pub fn split(&self, tokens: Range<usize>) -> Vec<Range<usize>> {
        let (mut parts, mut start, mut at) = (Vec::new(), tokens.start, tokens.start);
        while at < tokens.end {
            match self.token(at) {
                b"(" | b"[" | b"{" => at = self.closing(at),
                b"<" => at = self.closing_angle(at).unwrap_or(at),
                b"," => {
                    parts.push(start..at);
                    start = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        parts.push(start..tokens.end.max(start));
        parts
    }

    /// The arguments of a call whose `(` is at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        self.split(open + 1..self.closing(open))
    }

    /// Returns where a call of the global function named at `at` starts. `None` for a declaration, and for
    /// a member of a class or namespace.
    pub fn start_of_call(&self, at: usize) -> Option<usize> {
        let start = if self.before(at) == b"::" { at - 1 } else { at };
        let is_other =
            self.is_name(start.wrapping_sub(1)) || matches!(self.before(start), b"." | b"->");
        (self.is(at + 1, "(") && !is_other).then_some(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_strings_and_directives_hide_what_is_in_them() {
        let text = b"a /* b */ \"c\\\" d\" // e\n # define f \\\n g\n R\"x(h)\" )x\" 1'0.5f->'\"'";
        let code = Code::new(text.to_vec());
        let tokens: Vec<_> = code.all().map(|at| code.token(at)).collect();
        let expected = ["a", r#""c\" d""#, r#"R"x(h)" )x""#, "1'0.5f", "->", "'\"'"];
        assert_eq!(tokens, expected.map(str::as_bytes));
        assert_eq!(
            &code.text[code.directives[0].bytes.clone()],
            b" define f \\\n g"
        );
        assert_eq!(code.directives[0].next_token, 2);
        assert_eq!(
            Vec::from_iter(code.all().filter(|&at| code.is_word(at))),
            [0]
        );
    }
}
