//! The signs of age in a source or a header, as it is written.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::age::Signs;
use crate::inspect::lexer::Code;
use crate::text::{os, shown};
use crate::toolkit::old_thrust::OldThrust;
use crate::toolkit::removed::{self, Removed};

/// Names and headers, each after the first release of CUDA that could compile them.
#[rustfmt::skip]
const ARRIVALS: &[(u32, &[&str])] = &[
    (9, &["__shfl_sync", "__shfl_up_sync", "__shfl_down_sync", "__shfl_xor_sync", "__ballot_sync",
        "__any_sync", "__all_sync", "__syncwarp", "__activemask", "cooperative_groups.h", "mma.h"]),
    (10, &["__nanosleep", "cudaGraphLaunch", "cuda/atomic", "cuda/std/atomic"]),
    (11, &["cudaMallocAsync", "__nv_bfloat16", "cuda_bf16.h", "cuda/barrier", "cuda/pipeline",
        "cooperative_groups/reduce.h", "optional", "string_view", "variant", "filesystem"]),
    (12, &["cudaMemLocation", "cudaStreamTailLaunch", "CUtensorMap", "cuda_fp8.h", "cuda_fp4.h",
        "cuda/ptx", "consteval", "co_await", "co_return", "concepts", "ranges", "span", "format"]),
];

/// Names and headers that the table of removed names lacks, each after the release that ended them.
#[rustfmt::skip]
const ENDINGS: &[(u32, &[&str])] = &[
    (5, &["cutil.h", "cutil_inline.h", "shrUtils.h"]),
    (9, &["__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "__ballot"]),
    (12, &["THC/THC.h"]),
];

/// C++17 dropped these names from the language and its library.
#[rustfmt::skip]
const DROPPED_FROM_CXX: &[&str] = &["register", "auto_ptr", "bind1st", "bind2nd", "mem_fun",
    "random_shuffle", "tr1"];

/// Bare words such as `span` count only as the names of headers.
fn arrival(name: &str, is_header: bool) -> Option<u32> {
    const ONLY_HEADERS: &[&str] = &[
        "optional",
        "variant",
        "filesystem",
        "string_view",
        "concepts",
        "ranges",
        "span",
        "format",
    ];
    let row = ARRIVALS.iter().find(|row| row.1.contains(&name));
    let row = row.filter(|_| is_header || !ONLY_HEADERS.contains(&name));
    row.map(|row| row.0)
}

fn ending(name: &str) -> Option<u32> {
    ENDINGS
        .iter()
        .find(|row| row.1.contains(&name))
        .map(|row| row.0)
}

/// Whether using the row's name shows a source's age. A function whose parameters have changed still
/// exists, NVTX's names live on in nvtx3, and cuDNN counts its versions by itself.
fn dates_a_source(row: &Removed) -> bool {
    !matches!(row.mend, "parameters" | "-lnvToolsExt" | "macro")
        && !removed::is_cudnns(row.name)
        && !row.name.starts_with(['P', 'n'])
}

struct Reader<'a> {
    name: &'a Path,
    code: &'a Code,
    signs: Signs,
}

impl Reader<'_> {
    fn sign(&self, byte: usize, what: &str) -> impl Fn() -> String + use<> {
        let line = 1 + self.code.text[..byte]
            .iter()
            .filter(|&&it| it == b'\n')
            .count();
        let text = format!("{}:{line} uses `{what}`", shown(self.name));
        move || text.clone()
    }

    fn add_removed(&mut self, row: &Removed, byte: usize, name: &str) {
        self.signs.dropped_by(row.since, self.sign(byte, name));
        let is_thrusts = row.mend.starts_with("thrust")
            || ["thrust/", "cub/"].iter().any(|it| name.starts_with(it));
        if is_thrusts {
            self.signs.needs_thrust(match row.since {
                ..=12 => OldThrust::V1,
                _ if name.ends_with("ary_function") => OldThrust::V2_7,
                _ => OldThrust::V2_8,
            });
        }
    }

    fn read_header_name(&mut self, header: &str, byte: usize, is_conditional: bool) {
        self.signs.has_cuda |= header.starts_with("cuda");
        self.signs.uses_thrust |= header.starts_with("thrust/") || header.starts_with("cub/");
        if let Some(release) = arrival(header, true) {
            self.signs.arrived_with(release, self.sign(byte, header));
        } else if is_conditional {
        } else if let Some(release) = ending(header) {
            self.signs.dropped_by(release, self.sign(byte, header));
        } else if let Some(row) =
            // `<future>` is not `thrust::future`.
            removed::named(header)
                .find(|it| it.scope.is_empty() && dates_a_source(it))
        {
            self.add_removed(row, byte, header);
        }
    }

    /// The row of the table for the name at this token, if the name is certainly NVIDIA's.
    fn removed_at(&self, at: usize, word: &str, scopes: &[&str]) -> Option<&'static Removed> {
        let code = self.code;
        let qualifier = (code.before(at) == b"::").then(|| code.token(at.wrapping_sub(2)));
        let is_texture = word == "texture"
            && code.is(at + 1, "<")
            && matches!(code.before(at), b"" | b";" | b"}" | b"static")
            && self
                .name
                .extension()
                .is_some_and(|it| it == "cu" || it == "cuh");
        let is_in_scope = |row: &&Removed| match row.scope {
            "" => removed::may_be_nvidias(word) || is_texture,
            scope @ ("thrust" | "cub") => match qualifier {
                Some(qualifier) => qualifier == scope.as_bytes(),
                None => scopes.contains(&scope) && word.ends_with("ary_function"),
            },
            scope => scopes.contains(&scope) && matches!(code.before(at), b"." | b"->"),
        };
        removed::named(word)
            .filter(is_in_scope)
            .find(|it| dates_a_source(it))
    }

    fn read_words(&mut self, is_conditional: &[bool], is_cxx: bool) {
        let code = self.code;
        let has = |tokens: &[&str]| code.all().any(|at| code.has_at(at, tokens));
        let scopes = [
            has(&["namespace", "thrust", ";"]).then_some("thrust"),
            has(&["cudaDeviceProp"]).then_some("cudaDeviceProp"),
        ];
        let scopes = Vec::from_iter(scopes.into_iter().flatten());
        // A word is looked up once for each context that can change its meaning.
        let mut seen = FxHashSet::default();
        for at in code.all().filter(|&at| code.is_word(at)) {
            let scope = (code.before(at) == b"::").then(|| code.token(at.wrapping_sub(2)));
            let is_member = matches!(code.before(at), b"." | b"->");
            if code.has_at(at, &["if", "constexpr"]) && seen.insert((&b""[..], None, false, false))
            {
                self.signs
                    .arrived_with(11, self.sign(code.bytes(at).start, "if constexpr"));
            }
            self.signs.has_own_special_function |= code.is(at + 1, "(")
                && code.is_name(at.wrapping_sub(1))
                && str::from_utf8(code.token(at)).is_ok_and(super::is_special_function);
            if !seen.insert((code.token(at), scope, is_member, is_conditional[at])) {
                continue;
            }
            let (word, byte) = (
                str::from_utf8(code.token(at)).unwrap_or_default(),
                code.bytes(at).start,
            );
            let is_standard =
                word == "register" || scope.is_none_or(|it| it == b"std") && !is_member;
            if let Some(release) = arrival(word, false) {
                self.signs.arrived_with(release, self.sign(byte, word));
            } else if is_conditional[at] {
            } else if let Some(release) = ending(word) {
                self.signs.dropped_by(release, self.sign(byte, word));
            } else if is_cxx && is_standard && DROPPED_FROM_CXX.contains(&word) {
                let is_library_name = scope.is_some() || code.is_any(at + 1, &["<", "("]);
                if word == "register" || is_library_name {
                    self.signs.outdated(self.sign(byte, word));
                }
            } else if (scope.is_some()
                || !scopes.is_empty()
                || word == "texture"
                || removed::may_be_nvidias(word))
                && let Some(row) = self.removed_at(at, word, &scopes)
            {
                self.add_removed(row, byte, word);
            }
        }
    }
}

/// Returns the signs, and the headers that the file includes in quotes. Comments are no signs. New
/// sources keep old code under `#if`, so only signs of newness count there.
pub fn read(name: &Path, bytes: Vec<u8>) -> (Signs, Vec<std::path::PathBuf>) {
    let code = &Code::new(bytes);
    let extension = name.extension().unwrap_or_default();
    let mut reader = Reader {
        name,
        code,
        signs: Signs::default(),
    };
    reader.signs.has_cuda = extension == "cu";
    let (mut is_conditional, mut quoted) = (vec![false; code.all().end], Vec::new());
    // Each open `#if`, with whether it can leave code out.
    let mut open: Vec<bool> = Vec::new();
    for (index, directive) in code.directives.iter().enumerate() {
        let text = String::from_utf8_lossy(code.text[directive.bytes.clone()].trim_ascii());
        if text.starts_with("if") {
            let is_guard = index == 0 && (text.starts_with("ifndef") || text.contains('!'));
            let is_for_the_language = matches!(&*text, "ifdef __cplusplus" | "ifdef __CUDACC__");
            open.push(!is_guard && !is_for_the_language);
        } else if text.starts_with("endif") {
            open.pop();
        } else if let Some(rest) = text.strip_prefix("include") {
            let header = rest.split(['<', '>', '"']).nth(1).unwrap_or_default();
            reader.read_header_name(header, directive.bytes.start, open.contains(&true));
            if rest.trim_start().starts_with('"') {
                quoted.push(os(header.as_bytes()).into());
            }
        }
        let next = code.directives.get(index + 1);
        let end = next.map_or(code.all().end, |it| it.next_token);
        is_conditional[directive.next_token..end].fill(open.contains(&true));
    }
    let is_plain_inline = |at: usize| {
        code.is_any(at, &["inline", "__inline", "__inline__"])
            && !(at.saturating_sub(2)..at + 3).any(|it| code.is_any(it, &["static", "extern"]))
    };
    let function_after = |start: usize| {
        let mut tokens = (start..code.all().end).take_while(|&at| !code.is_any(at, &["{", ";"]));
        let is_name = |&at: &usize| {
            code.is_word(at)
                && code.is(at + 1, "(")
                && !code.is(at, "__attribute__")
                && code.before(at) != b"("
        };
        Some(String::from_utf8_lossy(code.token(tokens.find(is_name)?)).into())
    };
    if extension == "c" || extension == "h" {
        let keywords = code.all().filter(|&at| is_plain_inline(at));
        reader.signs.plain_inline = keywords.filter_map(function_after).collect();
    }
    reader.read_words(&is_conditional, extension != "c" && extension != "h");
    (reader.signs, quoted)
}

#[cfg(test)]
mod tests {
    use super::super::age::{Age, Era};
    use super::*;

    fn age(name: &str, text: &str) -> Age {
        Age::from(read(name.as_ref(), text.into()).0)
    }

    #[test]
    fn a_sign_dates_a_source_no_earlier_than_it_must() {
        for (text, before) in [
            ("texture<float> t;", Some(12)),
            ("#include <cutil.h>", Some(5)),
            ("int f(int a) { return __shfl(a, 0); }", Some(9)),
            ("int f(cudaDeviceProp p) { return p.clockRate; }", Some(13)),
            ("auto m = cub::Max();", Some(13)),
            ("#include <thrust/future.h>", Some(13)),
            ("#include <future>", None),
            ("int f(Cpu p) { return p.clockRate; }", None),
            (
                "// cudaBindTexture\nconst char *s = \"cudaBindTexture\";",
                None,
            ),
            (
                "int a;\n#if CUDART_VERSION < 9000\nint b = __shfl(a, 0);\n#endif",
                None,
            ),
            ("void f() { cudaMemAdvise(); nvtxRangePop(); }", None),
        ] {
            let found = (1..20).find(|&release| age("a.cu", text).is_before(release));
            assert_eq!(found, before, "{text}");
        }
    }

    #[test]
    fn a_dropped_feature_of_cxx_counts_unless_something_new_stands_beside_it() {
        let is_old = |name, text| age(name, text).is_from(Era::OldCompilers);
        assert!(is_old("a.cpp", "register int a;") && is_old("a.cpp", "std::auto_ptr<int> a;"));
        assert!(!is_old("a.c", "register int a;") && !is_old("a.cpp", "int span, tr1;"));
        assert!(!is_old("a.cpp", "#include <span>\nregister int a;"));
    }

    #[test]
    fn the_newest_thrust_with_all_the_names_is_chosen() {
        for (text, release) in [
            ("thrust::plus<int> a;", None),
            ("cub::Max a;", Some(OldThrust::V2_8)),
            (
                "cub::Max a; struct F : thrust::unary_function<A, B> {};",
                Some(OldThrust::V2_7),
            ),
            ("cub::If<true, A, B> a;", Some(OldThrust::V1)),
        ] {
            assert_eq!(age("a.cu", text).thrust(), release, "{text}");
        }
    }
}
