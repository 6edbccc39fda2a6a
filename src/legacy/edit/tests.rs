use proptest::prelude::*;

use super::*;

/// The edited `source`, with single blanks. `toolkit` comes before it, from a toolkit's header.
fn edited(edit: Edit, toolkit: &str, source: &str) -> String {
    let unit = format!("# 1 \"/cuda/driver_types.h\"\n{toolkit}\n# 1 \"a.cu\"\n{source}\n");
    let text = String::from_utf8(apply(&[edit], unit.as_bytes())).unwrap();
    assert!(text.lines().count() >= unit.lines().count());
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    words.join(" ")
}

#[test]
fn only_variables_outside_functions_become_references() {
    for kept in [
        "texture<float, 2> &pick(int which);",
        "texture<float> copy_of(texture<float> other) { texture<float> local; return local; }",
        "texture<float> *pointer;",
        "struct Material { int texture; };",
        "namespace gl { template <class T> struct texture {}; texture<int> own; }",
        "gl::texture<int> own;",
        "struct A { typedef texture<int> type; }; B::type other;",
    ] {
        assert_eq!(edited(Edit::Textures, "", kept), kept);
    }
    let text = edited(
        Edit::Textures,
        "",
        "namespace n { using T = texture<int>; static const T a, b(1, cudaFilterModePoint); }",
    );
    assert!(
        text.contains("static __attribute__((device)) T b;"),
        "{text}"
    );
    assert!(
        text.contains("(\"n::b\", b, 1, cudaFilterModePoint);"),
        "{text}"
    );
}

#[test]
fn a_field_is_read_from_the_whole_object_and_no_more() {
    for (before, after) in [
        (
            "x = a.b[i + 1].clockRate",
            "x = ::cudald_fields(a.b[i + 1]).clockRate",
        ),
        (
            "(int)(p)->clockRate",
            "(int) ::cudald_fields(*(p)).clockRate",
        ),
        (
            "return n::f<T *>(1)->clockRate",
            "return ::cudald_fields(*n::f<T *>(1)).clockRate",
        ),
        (
            "if (a > (b).clockRate)",
            "if (a > ::cudald_fields((b)).clockRate)",
        ),
        ("-(*p++).clockRate", "- ::cudald_fields((*p++)).clockRate"),
        ("S s = { .clockRate = 1 }", "S s = { .clockRate = 1 }"),
        ("gpu.clockRate()", "gpu.clockRate()"),
    ] {
        let text = edited(Edit::DeviceProperties, "cudald_ask_fields;", before);
        assert_eq!(text, format!("cudald_ask_fields; {after}"));
    }
}

#[test]
fn votes_are_told_from_other_things_of_the_same_name() {
    let toolkit = "int __any(int); Pair() : __all(x) {}";
    let text = edited(Edit::WarpCalls, toolkit, "return ::__any(a) + b.__all(c);");
    assert_eq!(
        text,
        format!("{toolkit} return ::cudald__any(a) + b.__all(c);")
    );
}

#[test]
fn only_the_atomic_that_the_source_defines_gives_way() {
    let toolkit = "int atomicMin(int *a); long long atomicMin(long long int *a);";
    let text = edited(
        Edit::OwnAtomics,
        toolkit,
        "long long atomicMin(long long *a) {}",
    );
    assert!(text.starts_with("int atomicMin(int *a); long long cudald_toolkits_atomicMin(long"));
}

#[test]
fn a_thrown_value_is_no_exception_list() {
    let source = "void f() throw(A, B) { if (x) throw(x); register int i; } void g() throw();";
    let text = edited(Edit::OldSyntax, "", source);
    assert_eq!(
        text,
        "void f() { if (x) throw(x); int i; } void g() throw();"
    );
}

#[test]
fn only_a_kernel_loses_its_device_qualifier() {
    let spelled = |text: &str| {
        text.replace('G', "__attribute__((global))")
            .replace('D', "__attribute__((device))")
    };
    let source = spelled("G D void a(); D G void b(); D int c; G void d();");
    assert_eq!(
        edited(Edit::DeviceKernels, "", &source),
        spelled("G void a(); G void b(); D int c; G void d();")
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded(2000))]

    #[test]
    fn broken_code_is_left_to_the_compiler(tokens in prop::collection::vec(prop::sample::select(
        vec!["texture", "<", ">", "(", ")", "{", "}", "[", "]", ";", ",", "::", "t", "1", ".", "->",
            "clockRate", "typedef", "using", "=", "struct", "namespace", "cudaMemcpyToSymbol",
            "\"t\"", "__device__", "throw", "register", "atomicAdd", "__any", "cudaLaunchKernel",
            "#"]), 0..14))
    {
        let unit = format!("# 1 \"a.cu\"\n{} cudald_ask_fields {0}\n", tokens.join(" "));
        let text = apply(&Edit::ALL, unit.as_bytes());
        prop_assert!(text.starts_with(b"# 1 \"a.cu\"\n"));
    }
}
