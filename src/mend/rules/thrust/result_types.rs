//! Functors whose base promises another `result_type` than they return. Thrust believed the base
//! until CUDA 12.8, and now looks at the functor.

use crate::config::Thrust;
use crate::gpu_arch::Version;
use crate::inspect::messages::Message;
use crate::mend::declarations::after_attributes;
use crate::mend::*;
use crate::toolkit::Toolkit;
use crate::toolkit::old_thrust::OldThrust;

/// CUDA 12.9 is the only release that has the bases and ignores them, so no compile fails there.
const IGNORES_THEM: Version = Version {
    major: 12,
    minor: 9,
};

type TypeWords<'a> = Vec<&'a [u8]>;

/// The words of a type that count for its value.
fn type_words(text: &Text, tokens: std::ops::Range<usize>) -> TypeWords<'_> {
    #[rustfmt::skip]
    const OTHERS: &[&str] = &["const", "&", "inline", "__inline__", "constexpr", "typename", "__host__",
        "__device__"];
    let (mut words, mut at) = (Vec::new(), after_attributes(text, tokens.start));
    while at < tokens.end {
        words.extend((!text.is_any(at, OTHERS)).then(|| text.token(at)));
        at = after_attributes(text, at + 1);
    }
    words
}

/// The first base for which `differ` holds of the promised and the returned type.
fn find(text: &Text, differ: fn(TypeWords, TypeWords) -> bool) -> Option<usize> {
    let believes = |word: &str| {
        word.contains("transform_") && (word.ends_with("iterator") || word.ends_with("scan"))
    };
    text.words().find(|word| believes(word))?;
    let differs = |&base: &usize| -> Option<bool> {
        let end = text.closing_angle(base + 1)?;
        let promised = type_words(text, text.split(base + 2..end).pop()?);
        let body = (end..text.all().end).find(|&at| text.is_any(at, &["{", ";"]))?;
        let call =
            (body..text.closing(body)).find(|&at| text.has_at(at, &["operator", "(", ")"]))?;
        let start = (body..call).rfind(|&at| text.is_any(at, &["{", "}", ";", ":"]))?;
        Some(text.is(body, "{") && differ(promised, type_words(text, start + 1..call)))
    };
    let bases = ["unary_function", "binary_function"].map(|name| text.uses(name));
    bases
        .concat()
        .into_iter()
        .find(|base| text.is(base + 1, "<") && differs(base) == Some(true))
}

/// Finds a functor whose two types are spelled differently.
pub fn differing(text: &Text) -> Option<usize> {
    find(text, |promised, returned| {
        returned != promised && returned.last() != Some(&&b"result_type"[..])
    })
}

/// Returns a single spelling for each of the language's own arithmetic types, and `None` for any
/// other type.
fn arithmetic(mut words: TypeWords) -> Option<TypeWords> {
    #[rustfmt::skip]
    const WORDS: &[&str] = &["bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"];
    let is_known = |word: &&[u8]| WORDS.iter().any(|it| it.as_bytes() == *word);
    (!words.is_empty() && words.iter().all(is_known)).then(|| {
        words.retain(|word| !matches!(*word, b"int" | b"signed"));
        words.sort_unstable();
        words
    })
}

fn are_ignored(setup: Setup) -> bool {
    setup.toolkit.and_then(Toolkit::version) == Some(IGNORES_THEM)
        && setup.policy.settings.thrust != Thrust::Toolkit
}

/// Finds a functor that this toolkit compiles with another meaning. The compile works, so only
/// types that certainly differ count. `std` and Boost have such bases and iterators too.
pub fn ignored(case: &Case, text: &Text) -> Option<usize> {
    let differ = |promised: TypeWords, returned: TypeWords| {
        (arithmetic(promised).zip(arithmetic(returned))).is_some_and(|(one, other)| one != other)
    };
    (are_ignored(case.setup) && text.has(&["thrust"])).then(|| find(text, differ))?
}

/// Like `ignored`, after a compile that has worked. Its warning shows that the text is worth reading.
pub fn ignored_in_output(case: &Case) -> Option<usize> {
    let is_about_one = |it: &Message| {
        it.mentions("thrust") && (it.mentions("unary_function") || it.mentions("binary_function"))
    };
    // `-w` hides the warning.
    let is_in_the_project = || {
        are_ignored(case.setup)
            && case.setup.line.has(&["-w"])
            && case.age().thrust() == Some(OldThrust::V2_7)
    };
    let is_wanted = case.compiled.is_success
        && (case.messages().all().any(is_about_one) || is_in_the_project())
        && case.setup.policy.settings.mend.is_on()
        && are_ignored(case.setup);
    (is_wanted && super::releases::would_serve(case, OldThrust::V2_7))
        .then(|| ignored(case, &case.text()))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_type_counts_only_if_it_differs_and_is_believed() {
        let differs = |returned: &str, user: &str| {
            let source = format!(
                "struct F : unary_function<int, long> {{ __attribute__((device)) {returned} \
                 operator()(int) const; }}; {user}(F());"
            );
            differing(&Text::example("", &source)).is_some()
        };
        assert!(differs("bool", "make_transform_iterator"));
        assert!(!differs("const long &", "make_transform_iterator"));
        assert!(!differs("result_type", "make_transform_iterator"));
        assert!(!differs("bool", "transform"));
    }
}
