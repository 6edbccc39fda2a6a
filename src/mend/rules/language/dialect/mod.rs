//! A source that the compiler's default C++ refuses gets an older one, and a line whose C++ is too
//! old for the toolkit's templates gets C++17.

use crate::args::{Language, Role};
use crate::inspect::messages::{Message, words};
use crate::mend::rules::thrust::thrust1::{self, Thrust1};
use crate::mend::*;
use crate::plan::nvcc_options::year_of_standard;

pub struct Dialect;

pub const NEEDS_CXX17: &[&str] = &["requires at least C++17", "requires at least C++ 17"];
#[rustfmt::skip]
const REFUSED_BY_CXX17: &[&str] = &["incrementing a bool", "in ‘operator++’ is forbidden",
    "in 'operator++' is forbidden", "incrementing expression of type bool",
    "comparison object must be invocable as const"];
#[rustfmt::skip]
const REFUSED_BY_CXX11: &[&str] = &["string literal operator", "literal operator not found",
    "invalid suffix on literal", "no matching literal operator", "narrowing conversion",
    "cannot be narrowed", "needed for in-class initialization"];
/// Pairs of words that a single error has, where C++11 took away a conversion.
#[rustfmt::skip]
const LOST_CONVERSIONS: &[[&str; 2]] = &[["make_pair", "match"], ["make_pair", "rvalue reference"],
    ["stream", "operator=="],
    ["stream", "operator!="], ["stream", "no operator \"==\""], ["stream", "no operator \"!=\""],
    ["stream", "to ‘bool’"], ["stream", "to 'bool'"], ["stream", "to \"bool\""],
    ["static_cast", "stringstream"], ["cannot convert", "bool’ to"], ["cannot convert", "bool' to"],
    ["forbids comparison between pointer and integer", "'\\0'"]];
/// Names that C++11 added to `std`, and that old programs use for their own things.
#[rustfmt::skip]
const NEW_IN_CXX11: &[&str] = &["array", "begin", "end", "function", "hash", "move", "next", "prev",
    "rank", "ratio", "ref", "tuple", "extent", "forward", "mutex", "thread", "isnan", "isinf"];
const NEW_IN_CXX17: &[&str] = &["byte", "data", "size", "clamp", "gcd", "sample", "apply"];
#[rustfmt::skip]
const SIGNS_OF_CXX11: &[&[&str]] = &[&["nullptr"], &["constexpr"], &["decltype"], &["auto"],
    &["static_assert"], &["noexcept"], &["override"], &["enum", "class"], &["unique_ptr"],
    &["std", "::", "move"], &["chrono"], &["operator", "\"\""]];

/// The last two digits of the year of the next compile's C++. `None` for the compiler's default.
pub fn year(case: &Case) -> Option<u32> {
    if let Some(standards) = case
        .mends
        .of(&crate::mend::rules::libraries::old_torch::TorchDialect)
    {
        return year_of_standard(standards.first()?);
    }
    match case.mends.of(&Dialect).and_then(chosen) {
        Some(year) => year.parse().ok(),
        None => year_of_standard(case.setup.line.value(Role::Standard)?.to_str()?),
    }
}

/// What the templates need, or else the oldest that was called for.
fn chosen(years: &Subjects) -> Option<&String> {
    years.get("17").or(years.first())
}

fn older_year(case: &Case) -> Option<&'static str> {
    let has_ambiguous = |names: &[&str]| {
        let is_one = |error: &Message| {
            error.says(&["is ambiguous"]) && words(&error.text).any(|it| names.contains(&it))
        };
        case.errors().any(is_one) && case.text().has(&["using", "namespace", "std"])
    };
    let lost_conversion = |error: &Message| {
        let has = |word: &&str| error.says(&[word]) || error.details.contains(word);
        LOST_CONVERSIONS.iter().any(|pair| pair.iter().all(has))
    };
    let needs_cxx03 = case.messages().say(REFUSED_BY_CXX11)
        || case.errors().any(lost_conversion)
        || has_ambiguous(NEW_IN_CXX11);
    let needs_cxx14 = case.messages().say(REFUSED_BY_CXX17) || has_ambiguous(NEW_IN_CXX17);
    if !(needs_cxx03 || needs_cxx14) || !case.may_be_mended() {
        return None;
    }
    let text = case.text();
    let (has_libcudacxx, has_thrust) = (text.includes_under("cuda/"), thrust1::is_used(&text));
    let needs_cxx11 =
        SIGNS_OF_CXX11.iter().any(|sign| text.has(sign)) || text.mentions(&["<cstdint>"]);
    let needs_cxx17 = text.has(&["if", "constexpr"])
        || case.setup.version() >= 13
            && (has_libcudacxx || has_thrust && !thrust1::can_serve(case));
    if needs_cxx03 && !needs_cxx11 && !has_libcudacxx && !has_thrust {
        Some("03")
    } else {
        (needs_cxx14 && !needs_cxx17).then_some("14")
    }
}

impl SourceMend for Dialect {
    fn name(&self) -> &'static str {
        "dialect"
    }

    fn in_errors(&self, case: &Case) -> Found {
        let year = if case.language() == Language::C {
            None
        } else if case.messages().say(NEEDS_CXX17) {
            let gets_thrust1 = case.mends.has(&Thrust1) && !case.tried.has(&Thrust1);
            (!gets_thrust1).then_some("17")
        } else if case.setup.line.value(Role::Standard).is_none() {
            older_year(case)
        } else {
            None
        };
        Found::from_iter(year.map(String::from))
    }

    fn shows_old_cuda(&self, years: &Subjects) -> bool {
        years.contains("17")
    }

    /// Always with GNU's extensions: the compilers' defaults have them, and so does nvcc.
    fn fix(&self, years: &Subjects, _: Setup, fix: &mut Fix) {
        fix.standard = chosen(years).map(|year| format!("gnu++{year}"));
    }

    fn note(&self, years: &Subjects) -> Vec<String> {
        Vec::from_iter(chosen(years).map(|year| match year.as_str() {
            "17" => "a dialect that is too old for Thrust (now C++17)".into(),
            year => format!("an older dialect (compiled as C++{year})"),
        }))
    }
}
