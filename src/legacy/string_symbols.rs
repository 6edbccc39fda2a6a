//! Calls that name a symbol by a string, as CUDA 4 allowed. They still compile, and can only fail,
//! so the evidence for them is the source's text.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use super::code::Code;
use super::declarations;
use super::project::{Piece, Project};
use crate::text::contains;

/// Functions that take a variable or a kernel, each with the index of that argument.
#[rustfmt::skip]
const FOR_VARIABLES: &[(&str, usize)] = &[("cudaMemcpyToSymbol", 0), ("cudaMemcpyToSymbolAsync", 0),
    ("cudaMemcpyFromSymbol", 1), ("cudaMemcpyFromSymbolAsync", 1), ("cudaGetSymbolAddress", 1),
    ("cudaGetSymbolSize", 1)];
const FOR_KERNELS: &[(&str, usize)] =
    &[("cudaFuncSetCacheConfig", 0), ("cudaFuncGetAttributes", 1)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling<'a> {
    Literal(&'a [u8]),
    /// A macro's `#name`.
    Stringized,
    /// A `char *`, or a `c_str()`.
    Computed,
    Other,
}

/// A call of one of those functions.
pub struct Use<'a> {
    pub function: &'static str,
    pub is_of_a_variable: bool,
    pub argument: Range<usize>,
    pub spelling: Spelling<'a>,
}

impl<'a> Use<'a> {
    pub fn at(code: &Code<'a>, at: usize, device_variables: &BTreeSet<Vec<u8>>) -> Option<Self> {
        // With a stream for each thread, macros add these.
        let name = code.token(at);
        let name = name.strip_suffix(b"_ptds").unwrap_or(name);
        let name = name.strip_suffix(b"_ptsz").unwrap_or(name);
        let mut functions = FOR_VARIABLES.iter().chain(FOR_KERNELS);
        let &(function, index) = functions.find(|(known, _)| known.as_bytes() == name)?;
        if !code.is(at + 1, "(") || code.before(at) == b"cudaError_t" {
            return None;
        }
        let argument = code.arguments(at + 1).into_iter().nth(index)?;
        let last = argument.clone().rfind(|&at| !code.is(at, ")"))?;
        let mut inside = argument.clone();
        let is_alone = inside.all(|at| at == last || code.is_any(at, &["(", ")"]));
        let spelling = if let Some(text) = code.string(last)
            && (is_alone || code.is(argument.start, "(") || code.string(argument.start).is_some())
        {
            Spelling::Literal(text)
        } else if code.before(last) == b"#" && code.before(last - 1) != b"#" {
            Spelling::Stringized
        } else if code.before(last) == b"c_str"
            || (is_alone && !device_variables.contains(code.token(last)) && is_text(code, last))
        {
            Spelling::Computed
        } else {
            Spelling::Other
        };
        Some(Use {
            function,
            is_of_a_variable: FOR_VARIABLES.contains(&(function, index)),
            argument,
            spelling,
        })
    }
}

/// Whether the nearest declaration before it makes a name a `const char *`.
fn is_text(code: &Code, name: usize) -> bool {
    let declares = |at: usize| {
        code.token(at) == code.token(name)
            && (code.is_name(at - 1) || code.is_any(at - 1, &["*", "&"]))
    };
    (3..name).rfind(|&at| declares(at)).is_some_and(|at| {
        let end = at - usize::from(code.is(at - 1, "const"));
        let start = end.wrapping_sub(3);
        code.has_at(start + 1, &["char", "*"]) || code.has_at(start, &["char", "const", "*"])
    })
}

/// A call that is given a string.
#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    pub file: PathBuf,
    pub line: usize,
    pub function: &'static str,
    /// `None` if it is not a literal.
    pub name: Option<Vec<u8>>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct StringSymbols {
    /// Those that name a device variable of the same source.
    pub mendable: Vec<Call>,
    pub others: Vec<Call>,
}

impl StringSymbols {
    /// A quick test, before anything is parsed.
    pub fn may_be_in(text: &[u8]) -> bool {
        ["ToSymbol", "FromSymbol", "cudaGetSymbol", "cudaFunc"]
            .iter()
            .any(|part| contains(text, part))
    }

    pub fn of(project: &Project) -> Self {
        let mut found = StringSymbols::default();
        if !project.files.iter().any(|file| Self::may_be_in(&file.text)) {
            return found;
        }
        let pieces = project.pieces();
        let mut variables = BTreeSet::new();
        for piece in pieces.iter().filter(|piece| !piece.is_macro) {
            for declaration in declarations::all(&piece.code) {
                variables.extend(declaration.device_variables(&piece.code));
            }
        }
        let is_any_named = pieces.iter().any(|piece| {
            let mut strings = piece.code.all().filter_map(|at| piece.code.string(at));
            strings.any(|text| variables.contains(text))
        });
        for piece in &pieces {
            let uses = piece.code.all();
            for used in uses.filter_map(|at| Use::at(&piece.code, at, &variables)) {
                let (can_be_mended, name) = match used.spelling {
                    Spelling::Literal(name) => (variables.contains(name), Some(name.to_vec())),
                    Spelling::Stringized => (!variables.is_empty(), None),
                    Spelling::Computed => (is_any_named, None),
                    Spelling::Other => {
                        let word = piece.code.token(used.argument.start);
                        if !is_string_by_macro(&pieces, piece, word, &variables) {
                            continue;
                        }
                        (true, None)
                    }
                };
                let call = Call {
                    file: piece.file.path.clone(),
                    line: piece.line(used.argument.start),
                    function: used.function,
                    name,
                };
                if can_be_mended && used.is_of_a_variable {
                    found.mendable.push(call);
                } else {
                    found.others.push(call);
                }
            }
        }
        found
    }
}

/// Whether a macro puts a variable's name, as a string, in the place of the argument `word`: either
/// `word` is such a macro, or the call is in a macro that is given such a string.
fn is_string_by_macro(
    pieces: &[Piece],
    call: &Piece,
    word: &[u8],
    variables: &BTreeSet<Vec<u8>>,
) -> bool {
    let is_name = |code: &Code, at| code.string(at).is_some_and(|it| variables.contains(it));
    let parameter = call.macro_parameter(word);
    pieces.iter().any(|piece| {
        let code = &piece.code;
        let Some(parameter) = parameter else {
            return piece.is_macro && code.token(0) == word && is_name(code, 1);
        };
        let mut calls = code
            .all()
            .filter(|&at| code.token(at) == call.code.token(0));
        calls.any(|at| {
            let arguments = code.arguments(at + 1);
            let argument = arguments.get(parameter);
            argument.is_some_and(|argument| is_name(code, argument.start))
        })
    })
}
