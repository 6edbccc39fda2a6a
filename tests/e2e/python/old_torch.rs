//! Sources for an older torch, against a few lines in the place of today's headers. What the mends
//! compute with the real ones is in the fixture that `tests/torch` builds.

use crate::support::Project;

const EXCEPTION: &str = r#"#pragma once
#include <c10/macros/Macros.h>
#include <iostream>
#define TORCH_CHECK(truth, ...) if (!(truth)) [](auto... parts) { (std::cout << ... << parts) << "\n"; }(__VA_ARGS__)
"#;
const ATEN: &str = r#"#pragma once
#if __cplusplus < 201703L
#error C++17 or later compatible compiler is required to use ATen.
#endif
#include <c10/util/Exception.h>
namespace at {
enum class ScalarType { Float = 6 };
struct DeprecatedTypeProperties { ScalarType scalarType() const { return ScalarType::Float; } };
struct Tensor { DeprecatedTypeProperties type() const { return {}; } };
}
namespace detail { inline at::ScalarType scalar_type(at::ScalarType type) { return type; } }
#define AT_DISPATCH_ANY(TYPE) [&] { const auto& the_type = TYPE; return (int)::detail::scalar_type(the_type); }()
"#;
const BUILD: &str = "cudald g++ --cudald-verbose -Itorch/include -c a.cpp";

fn with_headers() -> Project {
    let p = Project::with_pip();
    p.write(
        "torch/include/c10/macros/Macros.h",
        "#define C10_HOST_DEVICE\n",
    )
    .write("torch/include/c10/util/Exception.h", EXCEPTION)
    .write("torch/include/ATen/ATen.h", ATEN);
    p
}

/// Counts how often the compiler only preprocessed a.cpp, and how often it compiled it.
fn runs(verbose: &str) -> (usize, usize) {
    let commands = verbose
        .lines()
        .filter(|it| it.contains(" -idirafter ") && it.contains(" a.cpp"));
    let (texts, objects): (Vec<_>, Vec<_>) = commands.partition(|it| it.contains(" -dD"));
    (texts.len(), objects.len())
}

#[test]
fn removed_names_cost_no_failed_compile() {
    let p = with_headers();
    p.write(
        "checks.h",
        "#include <TH/TH.h>\n#define POSITIVE(x) AT_CHECK(x > 0, \"got \", x)\n",
    )
    .write(
        "a.cpp",
        r#"#include <ATen/ATen.h>
            #include "checks.h"
            extern THCState *state;
            int main() {
                auto type = at::Tensor().type();
                POSITIVE(-AT_DISPATCH_ANY(type));
                THArgCheck(false, 2, "%d, %d", THCCeilDiv(9, 4), THCRoundUp(9, 4));
            }"#,
    );
    let build = p.sh(&format!("{BUILD} -std=c++11"));
    build.has_notes(1).says("(now -std=c++17)");
    // The first run of the preprocessor stops at the missing header.
    assert_eq!(runs(&build.stderr), (2, 1), "{}", build.stderr);
    p.sh("g++ a.o -o app; ./app")
        .prints("got -6\ninvalid argument 2: 3, 12");
    p.try_sh(&format!("CUDALD_MEND=0 {BUILD}"))
        .exits(1)
        .says("error[removed-torch-api]")
        .says("unless the setting `mend` is off");
}

#[test]
fn what_the_written_text_hides_is_mended_after_the_failure() {
    let p = with_headers();
    p.write(
        "hidden.h",
        "#include <ATen/ATen.h>\n#include <TH/TH.h>\n#define FAIL THError\n",
    )
    .write(
        "a.cpp",
        "#include HEADER\nint main() { FAIL(\"%d\", AT_DISPATCH_ANY((at::Tensor().type()))); }",
    );
    p.sh(&format!(
        "{BUILD} -std=gnu++14 -DHEADER='\"hidden.h\"'; g++ a.o -o app; ./app"
    ))
    .says("(now -std=gnu++17)")
    .prints("6");
}

#[test]
fn the_projects_own_definitions_win_and_a_new_source_is_compiled_once() {
    let p = with_headers();
    p.write("own/TH/TH.h", "#define THError(text) std::cout << text\n")
        .write(
            "a.cpp",
            r#"#include <ATen/ATen.h>
            #include <TH/TH.h>
            #ifndef AT_CHECK
            #define AT_CHECK(value) std::cout << value
            #endif
            typedef int THCState;
            THCState THCCeilDiv(int, int) { return 7; }
            int main() { AT_CHECK(THCCeilDiv(9, 4)); THError("!"); AT_DISPATCH_ANY(at::Tensor().type()); }"#,
        );
    p.sh(&format!("{BUILD} -Iown; g++ a.o -o app; ./app"))
        .says("its source: .type() in AT_DISPATCH\n")
        .prints("7!");

    p.write(
        "a.cpp",
        "#include <ATen/ATen.h>\nint f() { return AT_DISPATCH_ANY(at::ScalarType::Float); }",
    );
    let build = p.sh(BUILD);
    assert_eq!(runs(&build.has_no_message().stderr), (0, 1));
    p.write(
        "a.cpp",
        "#include <ATen/ATen.h>\n// THError\n#if OLD\n#include <THC/THC.h>\nint f() { AT_CHECK(1); }\n#endif",
    );
    p.sh(BUILD).has_no_message();
    p.write("a.cpp", "int f() { AT_CHECK(1); }");
    p.try_sh(BUILD).exits(1).has_no_message();
}

#[test]
fn a_relative_folder_is_found_from_where_ninja_was_started() {
    let p = with_headers();
    p.write("include/answer.h", "#define ANSWER 42\n")
        .write(
            "a.cpp",
            "#include \"answer.h\"\nstatic_assert(ANSWER == 42);",
        )
        .write(
            "build/build.ninja",
            "rule cxx\n  command = g++ -I../torch/include -Iinclude -c $in -o $out\n\
             build a.o: cxx ../a.cpp\n",
        );
    p.try_sh("ninja -C build").exits(1);
    p.sh("cudald run sh -c '(cd build; ninja); test -f build/a.o'")
        .says("an -I that is relative to the project");
}

#[test]
fn a_c_file_that_is_compiled_as_cxx_is_mended() {
    let p = with_headers();
    p.write(
        "a.c",
        "#include <TH/TH.h>\nint main() { THError(\"%d\", 7); }",
    )
    .sh("cudald c++ -std=c++17 -Itorch/include -c a.c; g++ a.o -o app; ./app")
    .prints("7");
}

#[test]
fn only_an_extension_from_before_torch_1_5_needs_the_old_operators() {
    let p = with_headers();
    let source = |call: &str| format!("#include <ATen/ATen.h>\nvoid f() {{ {call}; }}\n");
    p.write("torch/include/ATen/Operators.h", "")
        .write("a.cpp", source("THError(\"!\")"))
        .sh(BUILD);
    // These few lines lack what the operators need.
    p.write("a.cpp", source("AT_CHECK(true, \"!\")"))
        .try_sh(BUILD)
        .exits(1)
        .says("CUDALD_SKIP_MENDS=torch-operators");
    p.sh(&format!("CUDALD_SKIP_MENDS=torch-operators {BUILD}"));
}

#[test]
fn the_old_tensors_are_named() {
    let p = with_headers();
    p.write(
        "a.cpp",
        "#include <TH/TH.h>\nfloat *f(THCudaTensor *t) { return THCudaTensor_data(0, t); }",
    )
    .write("a.c", "#include <THC/THC.h>\n");
    p.try_sh(BUILD)
        .exits(1)
        .says("error[removed-torch-api]: a.cpp:2: `THCudaTensor`")
        .says("at::Tensor");
    p.try_sh("cudald -Itorch/include -c a.c")
        .exits(1)
        .says("error[removed-torch-api]: a.c: `THC/THC.h`")
        .says("port the file to C++");
}
