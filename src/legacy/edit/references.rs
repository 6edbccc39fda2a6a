//! Makes texture and surface references `__device__` variables. include/cudald/references.h says
//! why. One that is missed stays a host variable, which nvcc refuses in device code.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Unit;
use crate::legacy::code::Code;
use crate::legacy::declarations::{self, Declaration, after_attributes};

/// The ways in which the source spells a reference's type.
struct Types<'a> {
    template: &'static str,
    /// Names from `typedef` and `using`, each with the class that it is a member of.
    aliases: Vec<(Option<&'a [u8]>, &'a [u8])>,
    /// Where the project has a template of the same name.
    hidden_in: Vec<Vec<&'a [u8]>>,
}

struct Declarator {
    name: Range<usize>,
    /// The constructor's, without their parentheses.
    arguments: Option<Range<usize>>,
}

/// A declaration of references.
struct References<'a> {
    declaration: Declaration<'a>,
    type_tokens: Range<usize>,
    declarators: Vec<Declarator>,
}

impl References<'_> {
    fn has_specifier(&self, code: &Code, word: &str) -> bool {
        (self.declaration.tokens.start..self.type_tokens.start).any(|at| code.is(at, word))
    }

    fn qualified(&self, code: &Code, declarator: &Declarator) -> Vec<u8> {
        let name = code.spelled(declarator.name.clone());
        self.declaration.qualified(&name)
    }
}

/// `template` is `texture` or `surface`.
pub fn put_on_the_device(unit: &mut Unit, template: &'static str) {
    let code = unit.code;
    let found = find(unit, template);
    let definitions = found.iter().filter(|it| !it.has_specifier(code, "extern"));
    let defined: BTreeSet<_> = definitions
        .flat_map(|it| it.declarators.iter().map(|name| it.qualified(code, name)))
        .collect();
    let mut declared = BTreeSet::new();
    for references in &found {
        let mut text = Vec::new();
        for declarator in &references.declarators {
            let name = code.spelled(declarator.name.clone());
            let qualified = references.qualified(code, declarator);
            // Without -rdc nvcc takes an `extern` for a definition, so there can be only one.
            if declared.insert(qualified.clone()) {
                if !defined.contains(&qualified) {
                    text.extend(b"extern ");
                } else if references.has_specifier(code, "static") {
                    text.extend(b"static ");
                }
                text.extend(b"__attribute__((device)) ");
                text.extend(code.spelled(references.type_tokens.clone()));
                text.extend([b" ", &name[..], b"; "].concat());
            }
            if !references.has_specifier(code, "extern") {
                let number = declarator.name.start;
                text.extend(format!("static cudald_definition cudald_{number}").bytes());
                text.extend([b"(\"", &qualified[..], b"\", ", &name].concat());
                if let Some(arguments) = declarator.arguments.clone() {
                    text.extend([b", ", &code.spelled(arguments)[..]].concat());
                }
                text.extend(b"); ");
            }
        }
        let Range { start, end } = references.declaration.tokens;
        unit.insert_before(start, text);
        unit.remove(start..end + 1);
    }
}

fn find<'a>(unit: &Unit<'a>, template: &'static str) -> Vec<References<'a>> {
    let code = unit.code;
    let mut types = Types {
        template,
        aliases: Vec::new(),
        hidden_in: Vec::new(),
    };
    let read = |declaration: Declaration<'a>| {
        types.learn_from(code, &declaration);
        let type_start = after_specifiers(code, declaration.tokens.start);
        let type_end = types.end_of_type(code, type_start, &declaration)?;
        let names = code.split(after_specifiers(code, type_end)..declaration.tokens.end);
        let declarators = names.into_iter().map(|tokens| declarator(code, tokens));
        Some(References {
            declarators: declarators.collect::<Option<_>>()?,
            type_tokens: type_start..type_end,
            declaration,
        })
    };
    let all = declarations::all(code).into_iter();
    all.filter(|it| unit.is_the_projects(it.tokens.start) && code.is(it.tokens.end, ";"))
        .filter_map(read)
        .collect()
}

fn after_specifiers(code: &Code, mut at: usize) -> usize {
    loop {
        at = after_attributes(code, at);
        if !code.is_any(at, &["static", "extern", "const"]) && code.string(at).is_none() {
            return at;
        }
        at += 1;
    }
}

/// `None` for anything but a plain variable: a pointer, an array or a function.
fn declarator(code: &Code, tokens: Range<usize>) -> Option<Declarator> {
    let mut end = tokens.start + 1;
    while code.is(end, "::") {
        end += 2;
    }
    let name = tokens.start..end;
    let end = after_attributes(code, end);
    let are_values = code.is_number(end + 1)
        || code.is_any(end + 1, &["true", "false"])
        || (end..tokens.end).any(|at| {
            code.is_any(at, &["cudaFilterModePoint", "cudaFilterModeLinear"])
                && code.before(at) != b"="
        });
    let arguments = if end == tokens.end {
        None
    } else if code.is(end, "(") && code.closing(end) + 1 == tokens.end && are_values {
        Some(end + 1..tokens.end - 1)
    } else {
        return None;
    };
    code.is_name(name.start)
        .then_some(Declarator { name, arguments })
}

impl<'a> Types<'a> {
    /// The token after the type that starts at `start`, if that is a reference's.
    fn end_of_type(&self, code: &Code<'a>, start: usize, within: &Declaration) -> Option<usize> {
        let mut at = start + usize::from(code.is_any(start, &["struct", "class", "typename"]));
        let is_global = code.is(at, "::");
        at += usize::from(is_global);
        let mut scope = None;
        loop {
            let name = code.token(at);
            let has_arguments = code.is(at + 1, "<");
            let end = if has_arguments {
                code.closing_angle(at + 1)? + 1
            } else {
                at + 1
            };
            if code.is(end, "::") && code.is_name(at) {
                (scope, at) = (Some(name), end + 1);
                continue;
            }
            let mut hidden_in = self.hidden_in.iter();
            let is_hidden = !is_global && hidden_in.any(|it| within.namespaces.starts_with(it));
            let is_template = code.is(at, self.template) && has_arguments && scope.is_none();
            let mut aliases = self.aliases.iter();
            let is_alias = aliases
                .any(|(class, alias)| *alias == name && (class.is_none() || *class == scope));
            return ((is_template && !is_hidden) || is_alias).then_some(end);
        }
    }

    fn learn_from(&mut self, code: &Code<'a>, declaration: &Declaration<'a>) {
        let mut start = declaration.tokens.start;
        if code.has_at(start, &["template", "<"]) {
            start = code.closing_angle(start + 1).map_or(start, |end| end + 1);
        }
        let is_class = code.is_any(start, &["struct", "class"]);
        if is_class && code.is(start + 1, self.template) && code.is_any(start + 2, &["{", ":"]) {
            self.hidden_in.push(declaration.namespaces.clone());
        }
        let class = is_class.then(|| code.token(start + 1));
        let end = if is_class {
            declaration.tokens.end
        } else {
            start + 1
        };
        for at in start..end {
            let alias = if code.is(at, "typedef") {
                let end = self.end_of_type(code, at + 1, declaration);
                end.filter(|&name| code.is(name + 1, ";"))
            } else if code.is(at, "using") && code.is(at + 2, "=") {
                let end = self.end_of_type(code, at + 3, declaration);
                end.filter(|&end| code.is(end, ";")).map(|_| at + 1)
            } else {
                None
            };
            self.aliases
                .extend(alias.map(|name| (class, code.token(name))));
        }
    }
}
