//! Headers of Thrust, C++ and POSIX that a source never had to include, since others brought them in.

use crate::args::Language;
use crate::inspect::messages::Message;
use crate::mend::tables::declared;
use crate::mend::*;
use crate::text::has_prefix_then_capital;
use crate::toolkit::old_thrust::OldThrust;

pub struct MissingIncludes;

/// A supplied header comes before the source's first line, and so before any of these macros.
const SETTINGS_OF_CXX: &[&str] = &["_GLIBCXX_USE_CXX11_ABI", "_GLIBCXX_DEBUG"];
#[rustfmt::skip]
const SETTINGS_OF_LIBC: &[&str] = &["_GNU_SOURCE", "_DEFAULT_SOURCE", "_BSD_SOURCE", "_SVID_SOURCE",
    "_POSIX_SOURCE", "_POSIX_C_SOURCE", "_XOPEN_SOURCE", "_XOPEN_SOURCE_EXTENDED", "_ISOC99_SOURCE",
    "_LARGEFILE_SOURCE", "_LARGEFILE64_SOURCE", "_FILE_OFFSET_BITS", "_TIME_BITS", "_FORTIFY_SOURCE"];
const DEFAULT_SOURCE: &str = "-D_DEFAULT_SOURCE=";

fn of_the_system(case: &Case) -> Found {
    let is_missed = |name: &str| {
        case.errors()
            .any(|it| it.misses(name) && (it.mentions("std") || !it.shows(Symptom::Member)))
    };
    let is_called = |name: &str| case.text().has(&[name, "("]);
    let of_c = tables::table(include_str!("system.txt")).filter(|(_, name)| {
        name.strip_suffix('(')
            .map_or_else(|| is_missed(name), |it| is_missed(it) && is_called(it))
    });
    let is_used = |name: &str| {
        let text = case.text();
        text.has(&["std", "::", name])
            || text.has(&["using", "namespace", "std"])
                && (is_called(name) || text.has(&[name, "<"]) || name.ends_with("stream"))
    };
    let of_cxx =
        declared().filter(|([_, scope], name)| *scope == "std" && is_missed(name) && is_used(name));
    let is_c = case.language() == Language::C;
    // Only <cstdint> puts its names into `std`, and <stdint.h> is all that C++03 has.
    let for_name = |([header], name): ([&str; 1], &str)| match header.strip_suffix(".h") {
        Some(stem) if !is_c && case.text().has(&["std", "::", name.trim_end_matches('(')]) => {
            format!("c{stem}")
        }
        _ => header.to_owned(),
    };
    let mut headers = Found::from_iter(of_c.map(for_name));
    headers.extend(
        of_cxx
            .filter(|_| !is_c)
            .map(|([header, _], _)| header.into()),
    );
    let unknown = case.messages().unknown_names();
    headers.extend(unknown.filter_map(|(_, name)| of_opencv(case, name)));
    if is_c {
        let unknown = case
            .errors()
            .filter(|it| it.shows(Symptom::ImplicitDeclaration));
        let names = unknown.flat_map(Message::names);
        headers.extend(
            names
                .filter_map(|name| of_library(case, name))
                .map(String::from),
        );
    }
    headers.extend((is_c && hides_posix(case)).then(|| DEFAULT_SOURCE.into()));
    if headers.is_empty() {
        headers.extend(
            case.errors()
                .filter_map(Message::suggested_header)
                .map(String::from),
        );
    }
    let is_set = |settings: &[&str]| case.defines_late(&case.text(), settings);
    let has_assert = headers.iter().any(|it| it.contains("assert"));
    if headers.is_empty() || !is_c && is_set(SETTINGS_OF_CXX) || has_assert && is_set(&["NDEBUG"]) {
        return Found::new();
    }
    headers.extend(settings_of_libc(&case.text()));
    headers
}

/// The C library reads its settings with its first header, which is now cudald's. So those that the
/// source has made by then go on the line.
fn settings_of_libc(text: &Text) -> impl Iterator<Item = String> {
    let directives = text
        .directives
        .iter()
        .map(|it| &text.text[it.bytes.clone()]);
    let early = directives.map(String::from_utf8_lossy);
    let early = early.take_while(|it| !it.contains("/features.h\""));
    let mut is_on_line = false;
    early.filter_map(move |directive| {
        if directive.trim().starts_with(|it: char| it.is_ascii_digit()) {
            is_on_line = directive.contains(" \"<");
        }
        let rest = directive.trim().strip_prefix("define ")?;
        let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
        (SETTINGS_OF_LIBC.contains(&name) && !is_on_line).then(|| format!("-D{name}={value}"))
    })
}

/// With `-std=c99` and its kind, the headers leave out POSIX's functions. Showing them would also
/// change what `signal` does.
fn hides_posix(case: &Case) -> bool {
    let standard = case.setup.line.value(crate::args::Role::Standard);
    (standard.is_some_and(|it| it.as_encoded_bytes().starts_with(b"c"))
        || case
            .setup
            .line
            .options()
            .any(|it| it.first_word() == b"-ansi"))
        && case.messages().show(Symptom::ImplicitDeclaration)
        && !case.text().has(&["signal", "("])
}

/// The header for a function whose name shows its library, unless the source has that already.
fn of_library(case: &Case, name: &str) -> Option<&'static str> {
    let header = if has_prefix_then_capital(name.as_bytes(), "cuda") {
        "cuda_runtime_api.h"
    } else if has_prefix_then_capital(name.as_bytes(), "cu") {
        "cuda.h"
    } else {
        name.starts_with("omp_").then_some("omp.h")?
    };
    (!case.text().has_read(header)).then_some(header)
}

/// OpenCV 4 keeps its old constants in headers that its others do not include.
fn of_opencv(case: &Case, name: &str) -> Option<String> {
    let header = match name.strip_prefix("CV_")?.split('_').next()? {
        "LOAD" | "IMWRITE" => "imgcodecs/legacy/constants_c.h",
        "CAP" => "videoio/legacy/constants_c.h",
        "WINDOW" | "EVENT" | "WND" => "highgui/highgui_c.h",
        _ => "imgproc/imgproc_c.h",
    };
    let text = case.text();
    let core = text.files().find(|it| it.ends_with("opencv2/core.hpp"))?;
    (core.with_file_name(header).is_file() && !text.has_read(header))
        .then(|| format!("opencv2/{header}"))
}

/// A compile with Thrust is slow, so once one is missed, all that the text uses are included.
fn of_thrust(case: &Case, text: &Text) -> Found {
    let is_used = |([header, scope], name): &([&str; 2], &str)| {
        (case.messages().miss(name) || text.has(&[scope, "::", name]))
            && (!text.has_read(header)
                || case.messages().miss(name) && !text.includes().contains_key(*header))
    };
    // The stand-ins bring their own headers.
    let is_there = |name| case.choices().thrust.is_some() || !case.setup.has_lost(name, "thrust");
    let used = declared().filter(|it| is_there(it.1));
    let used = used.filter(|it| case.may_put_thrust_first(text) && is_used(it));
    used.map(|([header, _], _)| header.into()).collect()
}

about!(
    MissingIncludes,
    About {
        name: "missing-includes",
        class: Class::Safe,
        scope: Scope::CudaProject,
        explanation: "The source uses a name of C, C++, POSIX, Thrust or OpenCV without its header, \
            because another header once brought it in. cudald includes the header before the \
            source. In C, a function that no such header declares stays an error.",
        example: "#include <stddef.h>\nstd::uintptr_t address;",
        port: "include the header that declares the name",
    }
);

impl SourceMend for MissingIncludes {
    fn in_errors(&self, case: &Case) -> Found {
        if case.language() == Language::C {
            return of_the_system(case);
        }
        let is_declared = |word: &str| declared().any(|(_, name)| name == word);
        let misses_one = |error: &Message| {
            error.names().any(is_declared)
                || error.shows(Symptom::UnknownType)
                    && Case::words_about(error).iter().any(|it| is_declared(it))
        };
        let mut headers = of_the_system(case);
        if case.errors().any(misses_one) {
            headers.extend(of_thrust(case, &case.text()));
        }
        headers
    }

    /// The 1.x headers bring in what they always did.
    fn likely(&self, case: &Case, text: &Text) -> Found {
        match case.choices().thrust == Some(OldThrust::V1) {
            true => Found::new(),
            false => of_thrust(case, text),
        }
    }

    fn fix(&self, headers: &Subjects, _: Setup, fix: &mut Fix) {
        for header in headers {
            match header.starts_with("-D") {
                true => fix.add([header]),
                false => fix.add(["-include", header]),
            }
        }
    }

    fn port(&self, header: &str) -> String {
        match header.strip_prefix("-D") {
            Some(setting) => format!(
                "define {} before the first #include",
                setting.trim_end_matches('=')
            ),
            None => format!("add #include <{header}>"),
        }
    }

    fn note(&self, _: &Subjects) -> Vec<String> {
        vec!["headers that others no longer bring in".into()]
    }
}
