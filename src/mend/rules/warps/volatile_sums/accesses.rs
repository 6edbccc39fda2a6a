//! Finds the accesses to an array through which a lane reads what its neighbour has written.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::mend::Text;
use crate::mend::markers::Owner;

/// A name with its subscripts, as in `cells[warp][lane]`.
struct Access {
    tokens: Range<usize>,
    /// The tokens inside the last pair of brackets.
    index: Range<usize>,
}

impl Access {
    fn at(text: &Text, name: usize) -> Option<Self> {
        let is_member = matches!(text.before(name), b"." | b"->" | b"::");
        let (mut end, mut index) = (name + 1, None);
        while text.is_name(name) && !is_member && text.is(end, "[") {
            index = Some(end + 1..text.closing(end));
            end = text.closing(end) + 1;
        }
        let tokens = name..end;
        index.map(|index| Access { tokens, index })
    }

    fn is_assigned(&self, text: &Text) -> bool {
        let next = self.tokens.end;
        let is_compound = text.is_any(next, &["+", "-", "*", "/", "|", "&", "^"]);
        let sign = next + usize::from(is_compound);
        text.is(sign, "=") && !text.is(sign + 1, "=")
    }

    /// Whether the index is that of `own` plus or minus something.
    fn is_beside(&self, own: &Access, text: &Text) -> bool {
        let spelled =
            |access: &Access| Vec::from_iter(access.index.clone().map(|at| text.token(at)));
        let (index, own) = (spelled(self), spelled(own));
        matches!(index.strip_prefix(&own[..]), Some([b"+" | b"-", ..]))
            || matches!(index.strip_suffix(&own[..]), Some([.., b"+"]))
    }

    /// Returns the start of the statement, if this is no access but the declaration of an array.
    fn declaration(&self, text: &Text) -> Option<usize> {
        let mut at = self.tokens.start;
        let mut may_be_a_value = true;
        while !matches!(text.before(at), b"" | b";" | b"{" | b"}") {
            at = match text.before(at) {
                b")" | b"]" => text.opening(at - 1)?,
                b"(" | b"[" => return None,
                b"=" if may_be_a_value => return None,
                _ => at - 1,
            };
            may_be_a_value &= !text.is(at, ",");
        }
        let starts_with_a_type =
            text.is_name(at) && (text.is_name(at + 1) || text.is_any(at + 1, &["*", "::", "<"]));
        (starts_with_a_type || text.is(at, "__attribute__")).then_some(at)
    }
}

fn has_attribute(text: &Text, tokens: Range<usize>, names: &[&str]) -> bool {
    let mut places = tokens.filter(|&at| text.is_any(at, names));
    places.any(|at| text.has_at(at.wrapping_sub(3), &["__attribute__", "(", "("]))
}

/// Returns the accesses to edit among those that one function has to one array.
fn of_array(text: &Text, mut accesses: Vec<Access>) -> Vec<Access> {
    let stores = Vec::from_iter(accesses.iter().filter(|it| it.is_assigned(text)));
    if !stores
        .iter()
        .any(|own| accesses.iter().any(|it| it.is_beside(own, text)))
    {
        return Vec::new();
    }
    // An array that the function declares belongs to one thread, unless it is `__shared__`.
    let is_private = |it: &Access| {
        let start = it.declaration(text);
        start.is_some_and(|start| !has_attribute(text, start..it.tokens.start, &["shared"]))
    };
    if accesses.iter().any(is_private) {
        return Vec::new();
    }
    accesses.retain(|it| {
        !matches!(text.before(it.tokens.start), b"&" | b"sizeof") && it.declaration(text).is_none()
    });
    accesses
}

/// Returns the tokens of every access to such an array, in the project's device functions.
pub fn between_lanes(text: &Text) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for Range { start, end } in text.declarations().iter().map(|it| it.tokens.clone()) {
        if text.owner(start) != Owner::Project
            || !has_attribute(text, start..end, &["device", "global"])
        {
            continue;
        }
        let mut arrays = BTreeMap::<_, Vec<_>>::new();
        let body = (start..end).skip_while(|&at| !text.is(at, "{"));
        for access in body.filter_map(|at| Access::at(text, at)) {
            arrays
                .entry(text.token(access.tokens.start))
                .or_default()
                .push(access);
        }
        let edited = arrays.into_values().flat_map(|it| of_array(text, it));
        found.extend(edited.map(|it| it.tokens));
    }
    found
}
