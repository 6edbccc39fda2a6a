//! Reads the symbols that C++ and Fortran compilers make of names.

use std::hash::Hasher;

use bstr::ByteSlice;
use cpp_demangle::DemangleOptions;

use crate::text::{os, shown};

pub fn is_mangled(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_Z")
}

fn demangle(symbol: &[u8], options: DemangleOptions) -> Option<String> {
    if !is_mangled(symbol) {
        return None;
    }
    cpp_demangle::Symbol::new(symbol)
        .ok()?
        .demangle_with_options(&options)
        .ok()
        .map(shown)
}

/// Returns the name as the source spells it.
pub fn readable(symbol: &[u8]) -> String {
    demangle(symbol, DemangleOptions::new()).unwrap_or_else(|| shown(os(symbol)))
}

/// Returns the readable name and the symbol, as in `answer()  (_Z6answerv)`.
pub fn both_forms(symbol: &[u8]) -> String {
    if is_mangled(symbol) {
        format!("{}  ({})", readable(symbol), shown(os(symbol)))
    } else {
        readable(symbol)
    }
}

/// Returns two aligned lines of evidence, with the wanted and the defined name.
pub fn comparison(wanted: &[u8], defined: &[u8]) -> [String; 2] {
    [
        format!("wanted as:  {}", both_forms(wanted)),
        format!("defined as: {}", both_forms(defined)),
    ]
}

/// Returns the name with its namespaces and template arguments, but without its parameters.
pub fn qualified_name(symbol: &[u8]) -> String {
    let name = demangle(symbol, DemangleOptions::new().no_params().no_return_type());
    name.map_or_else(
        || readable(symbol),
        |name| without_abi(&name).replace("(anonymousnamespace)::", ""),
    )
}

/// Removes from a demangled name what `_GLIBCXX_USE_CXX11_ABI` changes.
pub fn without_abi(readable: &str) -> String {
    let plain = readable
        .replace("__cxx11::", "")
        .replace("[abi:cxx11]", "")
        .replace(' ', "");
    plain.replace(
        "std::basic_string<char,std::char_traits<char>,std::allocator<char>>",
        "std::string",
    )
}

/// Returns the last plain name in a symbol, such as `fill` for `grid::fill(float*)`. This is much
/// quicker than demangling.
pub fn identifier(symbol: &[u8]) -> &[u8] {
    let Some(encoded) = symbol.strip_prefix(b"_Z") else {
        // gfortran calls a module's procedures __module_MOD_name.
        return symbol.rsplit_str("_MOD_").next().unwrap_or(symbol);
    };
    let (is_nested, mut rest) = encoded
        .strip_prefix(b"N")
        .map_or((false, encoded), |rest| (true, rest));
    let mut last = symbol;
    loop {
        let is_tag = rest.starts_with(b"B");
        rest = rest.trim_start_with(|c| "KVROLB".contains(c));
        let (digits, after) = rest.split_at(rest.find_not_byteset("0123456789").unwrap_or(0));
        let length = digits.to_str().ok().and_then(|digits| digits.parse().ok());
        let Some((name, after)) = length.and_then(|length| after.split_at_checked(length)) else {
            return last;
        };
        (last, rest) = (if is_tag { last } else { name }, after);
        if !is_nested {
            return last;
        }
    }
}

/// Returns the identifier as Fortran sees it, in lower case and without trailing underscores.
pub fn stem(symbol: &[u8]) -> impl Iterator<Item = u8> {
    let name = identifier(symbol).trim_end_with(|c| c == '_');
    name.iter().map(u8::to_ascii_lowercase)
}

/// Returns a hash that is equal for all symbols that could be mistaken for each other.
pub fn likeness(symbol: &[u8]) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    stem(symbol).for_each(|byte| hasher.write_u8(byte));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers() {
        for (symbol, wanted) in [
            ("answer", "answer"),
            ("_Z6answerv", "answer"),
            ("_ZL6answer3Foo", "answer"),
            ("_Z4nameB5cxx11v", "name"),
            ("_ZNK4grid4nameB5cxx11Ev", "name"),
            ("_ZN12_GLOBAL__N_14fillEPf", "fill"),
            ("_Z1kIiEvPT_", "k"),
            ("__solver_MOD_step", "step"),
            ("_Z99", "_Z99"),
        ] {
            assert_eq!(identifier(symbol.as_bytes()), wanted.as_bytes());
        }
    }
}
