//! The declarations that stand outside every function and class.

use std::ops::Range;
use std::rc::Rc;

use super::lexer::Code;

pub struct Declaration {
    /// The tokens include a function's body, and leave out the final `;`.
    pub tokens: Range<usize>,
    /// The named namespaces around it.
    pub namespaces: Rc<[Vec<u8>]>,
}

/// Words whose parentheses say nothing about what is declared.
const ATTRIBUTES: &[&str] = &["__attribute__", "__align__", "alignas", "__declspec"];

pub fn all(code: &Code) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    // Each open brace has an entry with the namespaces that hold what follows it.
    let mut scopes: Vec<Rc<[Vec<u8>]>> = Vec::new();
    let mut at = 0;
    while at < code.all().end {
        let namespaces = scopes.last().cloned().unwrap_or_default();
        if code.is(at, "}") {
            scopes.pop();
            at += 1;
        } else if let Some((names, brace)) = scope_opened_at(code, at) {
            scopes.push(namespaces.iter().cloned().chain(names).collect());
            at = brace + 1;
        } else {
            let end = end_of_declaration(code, at);
            declarations.push(Declaration {
                tokens: at..end,
                namespaces,
            });
            at = if code.is(end, ";") { end + 1 } else { end };
        }
    }
    declarations
}

/// The names of a namespace or an `extern "C"` block, and its brace.
fn scope_opened_at(code: &Code, start: usize) -> Option<(Vec<Vec<u8>>, usize)> {
    if code.is(start, "extern") && code.string(start + 1).is_some() && code.is(start + 2, "{") {
        return Some((Vec::new(), start + 2));
    }
    let mut at = start + usize::from(code.is(start, "inline"));
    if !code.is(at, "namespace") {
        return None;
    }
    let mut names = Vec::new();
    loop {
        at = after_attributes(code, at + 1);
        match code.token(at) {
            b"{" => return Some((names, at)),
            b"::" => {}
            name if code.is_name(at) => names.push(name.to_vec()),
            _ => return None,
        }
    }
}

pub fn after_attributes(code: &Code, mut at: usize) -> usize {
    while code.is_any(at, ATTRIBUTES) && code.is(at + 1, "(") {
        at = code.closing(at + 1) + 1;
    }
    at
}

fn end_of_declaration(code: &Code, start: usize) -> usize {
    let (mut at, mut is_type, mut has_parameters) = (start, false, false);
    loop {
        at = after_attributes(code, at);
        match code.token(at) {
            b"" | b";" | b"}" => return at,
            b"struct" | b"class" | b"union" | b"enum" => is_type = true,
            b"(" => {
                has_parameters = true;
                at = code.closing(at);
            }
            b"{" => {
                let goes_on = code.before(at) == b"=" || (is_type && !has_parameters);
                at = code.closing(at);
                if !goes_on {
                    return at + 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
}

impl Declaration {
    /// The token of the name of the type, function or variable that is declared.
    pub fn name(&self, code: &Code) -> Option<usize> {
        let (mut at, mut last) = (self.tokens.start, None);
        while at < self.tokens.end {
            at = after_attributes(code, at);
            match code.token(at) {
                b"<" => at = code.closing_angle(at)?,
                b"{" if code.is(self.tokens.start, "typedef") => at = code.closing(at),
                b"(" | b"{" | b":" | b"=" | b"[" | b"," | b";" => break,
                b"final" => {}
                _ if code.is_name(at) => last = Some(at),
                _ => {}
            }
            at += 1;
        }
        last
    }

    /// Returns the name with its namespaces, as C++ spells it.
    pub fn qualified(&self, name: &[u8]) -> Vec<u8> {
        [&self.namespaces[..], &[name.to_vec()]]
            .concat()
            .join(&b"::"[..])
    }

    /// The qualified names of the `__device__` and `__constant__` variables that it declares.
    pub fn device_variables(&self, code: &Code) -> Vec<Vec<u8>> {
        let has = |macro_name: &str, attribute: &str| {
            let mut tokens = self.tokens.clone();
            tokens.any(|at| code.is(at, macro_name) || code.has_at(at, &["(", "(", attribute, ")"]))
        };
        if code.is_any(self.tokens.start, &["template", "typedef"])
            || !(has("__device__", "device") || has("__constant__", "constant"))
            || has("__managed__", "managed")
            || has("__shared__", "shared")
        {
            return Vec::new();
        }
        let declarators = code.split(self.tokens.clone()).into_iter();
        let names = declarators.map_while(|tokens| variable_name(code, tokens));
        names.map(|name| self.qualified(code.token(name))).collect()
    }
}

/// `None` for a function.
fn variable_name(code: &Code, tokens: Range<usize>) -> Option<usize> {
    let (mut at, mut name) = (after_attributes(code, tokens.start), None);
    while at < tokens.end && !code.is_any(at, &["[", "="]) {
        match code.token(at) {
            b"(" | b"operator" => return None,
            b"{" => (at, name) = (code.closing(at), None),
            b"<" => at = code.closing_angle(at)?,
            b"__device__" | b"__constant__" => {}
            _ if code.is_name(at) && code.before(at) != b"::" => name = Some(at),
            _ => name = None,
        }
        at = after_attributes(code, at + 1);
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_variables_are_told_from_all_else() {
        let code = Code::new(
            br#"__constant__ float a[2][2] = {{1, 2}}, *b; int host;
            template <class T = int> __device__ T f(T x) { __device__ int no; return x; }
            namespace n { namespace { static __attribute__((device)) Pair<int, 2> c; } }
            extern "C" { __device__ struct { int no; } d __attribute__((aligned(8))); }
            struct S { __device__ void f(); }; __device__ int g(int x, int y);
            __device__ __managed__ int no;"#
                .to_vec(),
        );
        let declarations = all(&code);
        let names = declarations
            .iter()
            .flat_map(|it| it.device_variables(&code));
        let names: Vec<_> = names.map(|name| String::from_utf8(name).unwrap()).collect();
        assert_eq!(names, ["a", "b", "n::c", "d"]);
    }
}
