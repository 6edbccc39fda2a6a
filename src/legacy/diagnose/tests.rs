use super::*;
use crate::legacy::mend::note;
use crate::legacy::messages;

/// What the note lists after this error, on the source's last line.
fn mended(toolkit: u32, language: Language, source: &str, error: &str) -> String {
    let printed = format!("a.cu({}): error: {error}", source.lines().count());
    let failure = Failure {
        errors: &messages::errors(&printed),
        project: &Project::of_text(source),
        language,
        toolkit,
        product: Product::HostAndDeviceCode,
        has_own_standard: false,
    };
    let note = note(&failure.mends());
    note.split_once(": ").unwrap().1.into()
}

#[test]
fn only_what_this_toolkit_lost_is_mended() {
    let error = "identifier \"cudaThreadExit\" is undefined";
    assert_eq!(mended(13, Language::Cuda, "", error), "cudaThreadExit");
    assert_eq!(mended(12, Language::Cuda, "", error), "");
}

#[test]
fn an_error_that_only_resembles_an_old_source_is_left() {
    let thrust = "#include <thrust/sort.h>\n";
    for (source, error) in [
        ("int x = texture;", "identifier \"texture\" is undefined"),
        (
            "x = a.clockRate;",
            "class \"Mine\" has no member \"clockRate\"",
        ),
        (
            "cudaMemAdvise(a, b, c, d);\nf(1);",
            "too many arguments in function call",
        ),
        (
            "auto x = S{1.5};",
            "invalid narrowing conversion from \"double\"",
        ),
        (
            "texture<int> t; cuModuleGetTexRef(t);",
            "texture is not a template",
        ),
        (
            &format!("{thrust}thrust::reduce(typo);"),
            "identifier \"typo\" is undefined",
        ),
    ] {
        assert_eq!(mended(13, Language::Cuda, source, error), "", "{source}");
    }
}

#[test]
fn a_call_is_recognised_from_a_later_line() {
    let source = "cuCtxCreate(&context,\n  0,\n  device);";
    assert_eq!(
        mended(
            13,
            Language::Cuda,
            source,
            "too few arguments in function call"
        ),
        "the old parameters of cuCtxCreate"
    );
}

#[test]
fn votes_join_another_mend_unless_they_are_conditional() {
    let error = "identifier \"saturate\" is undefined";
    let with = |source| mended(13, Language::Cuda, source, error);
    assert_eq!(with("__any(1);"), "saturate, warp calls without _sync");
    assert_eq!(with("#if OLD\n__any(1);\n#endif"), "saturate");
}

#[test]
fn an_own_byte_gets_the_dialect_before_cxx17() {
    let source = "using namespace std; typedef char byte; byte b;";
    let mends = mended(13, Language::Cuda, source, "\"byte\" is ambiguous");
    assert!(mends.contains("C++14"), "{mends}");
    assert_eq!(
        mended(13, Language::Cxx, source, "\"byte\" is ambiguous"),
        ""
    );
}

#[test]
fn the_newest_need_decides_the_architecture() {
    let errors = messages::errors(
        "a.cu(1): error: no instance of overloaded function \"atomicAdd\" matches the argument list\n\
         \x20   argument types are: (double *, double)\n\
         ptxas a.ptx, line 3; error   : Feature 'movmatrix' requires .target sm_75 or higher",
    );
    assert_eq!(
        needed_architecture(&errors[..1]),
        Some((60, "atomicAdd".into()))
    );
    assert_eq!(needed_architecture(&errors).unwrap().0, 75);
}
