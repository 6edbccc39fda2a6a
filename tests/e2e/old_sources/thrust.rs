//! Which sources get Thrust 1.x, and what happens without it.

use super::NOTE;
use crate::diagnoses::Findings;
use crate::support::{Project, Toolkit};

const OLD: &str =
    "#include <thrust/functional.h>\nstruct Odd : thrust::unary_function<int, bool> {};\n";
const INSTALL: &str = "cudald toolkit install thrust1";

fn is_version(major: u32) -> String {
    format!("#include <thrust/version.h>\nstatic_assert(THRUST_MAJOR_VERSION == {major}, \"\");\n")
}

#[test]
fn a_name_a_header_or_a_dialect_calls_for_it() {
    let p = Project::with_pip().with_old_thrusts();
    for (source, options) in [
        (OLD, ""),
        (
            "#include <thrust/iterator/detail/distance_from_result.h>\n",
            "",
        ),
        (
            "#include <thrust/pair.h>\nstatic_assert(__cplusplus == 201402, \"\");\n",
            "-std=c++14",
        ),
    ] {
        p.write("a.cpp", format!("{source}{}", is_version(1)))
            .sh(&format!("cudald {options} -c a.cpp"))
            .says_once(NOTE);
    }
    p.write("a.cpp", is_version(3))
        .sh("cudald -c a.cpp")
        .is_silent();
}

#[test]
fn torch_the_setting_and_newer_names_keep_the_toolkits() {
    let p = Project::with_pip().with_old_thrusts();
    let source = format!("{OLD}{}", is_version(3));
    p.write("a.cpp", &source)
        .sh("CUDALD_THRUST=toolkit cudald -c a.cpp");
    p.write("torch/extension.h", "")
        .write("a.cpp", format!("{source}#include <torch/extension.h>\n"))
        .sh("cudald -I. -c a.cpp; CUDALD_THRUST=1 cudald -I. -c a.cpp");
    p.write(
        "a.cpp",
        format!("{OLD}#include <thrust/iterator/offset_iterator.h>\n"),
    )
    .sh("cudald -c a.cpp")
    .says_once("thrust::unary_function");
}

#[test]
fn a_result_type_that_cuda_12_9_compiles_and_ignores_still_counts() {
    let Some(toolkit) = Toolkit::conda() else {
        return;
    };
    let functor = |returned: &str| {
        format!(
            "#include <thrust/functional.h>\n#include <thrust/iterator/transform_iterator.h>\n\
             struct Half : thrust::unary_function<int, int> {{\n\
             {returned} operator()(int n) const {{ return n * 0.5f; }} }};\n"
        )
    };
    let main = "#include <stdio.h>\n#include \"half.h\"\n\
        int main() { int n = 85; printf(\"%g\\n\", 1.0 * *thrust::make_transform_iterator(&n, Half())); }\n";
    let build = "cudald nvcc -Wno-deprecated-gpu-targets a.cpp -o app && ./app";
    let p = Project::new(Some(toolkit));
    p.write(
        "plain.cpp",
        "#include <functional>\nstruct Half : std::unary_function<int, int> {\n\
         float operator()(int n) const { return n * 0.5f; } };\nint make_transform_iterator(Half);\n",
    )
    .sh("cudald -c plain.cpp")
    .has_no_message();
    p.write("a.cpp", main)
        .write("half.h", functor("signed"))
        .sh(build)
        .prints("42")
        .has_no_message();
    p.write("half.h", functor("float"))
        .try_sh(build)
        .exits(1)
        .finds_only(
            "error[removed-cuda-api]",
            &["half.h:3", INSTALL, "CUDALD_THRUST=toolkit"],
        );
    p.sh(&format!("CUDALD_THRUST=toolkit {build}"))
        .prints("42.5");
    p.with_old_thrusts().sh(build).prints("42").says_once(NOTE);
}

#[test]
fn without_it_an_uncertain_meaning_is_refused() {
    let functor = "#include <thrust/iterator/transform_iterator.h>\n\
        struct Odd : thrust::unary_function<int, int> { bool operator()(int n) const { return n % 2; } };\n\
        thrust::transform_iterator<Odd, int *> first;\n";
    let sum = |output| {
        format!(
            "#include <cub/device/device_reduce.cuh>\nvoid add(size_t size, int *from, {output} *to) {{\n\
             cub::DeviceReduce::Reduce(0, size, from, to, 9, cub::Sum(), 0); }}\n"
        )
    };
    let p = Project::with_pip();
    p.write("a.cpp", functor)
        .write("b.cu", sum("long long"))
        .write("c.cu", sum("int"));
    for line in ["-c a.cpp", "-ptx b.cu"] {
        p.try_sh(&format!("cudald {line}"))
            .exits(1)
            .says("error[removed-cuda-api]")
            .says(INSTALL);
    }
    p.sh("cudald -ptx c.cu").says_once(NOTE);
    p.try_sh("CUDALD_THRUST=1 cudald -c a.cpp")
        .exits(1)
        .says("error[missing-toolkit-part]")
        .says(INSTALL);
    p.with_old_thrusts().sh("cudald -c a.cpp; cudald -ptx b.cu");
}

#[test]
fn a_link_that_mixes_two_gives_the_setting_that_helps() {
    let p = Project::with_pip().with_old_thrusts();
    let declares = "#include <thrust/complex.h>\nfloat real(thrust::complex<float> z)";
    p.write(
        "main.cu",
        format!("{declares};\nint main() {{ return real(7); }}\n"),
    );
    let defines = format!("{declares} {{ return z.real(); }}\n");
    for (old, setting) in [
        (OLD, "CUDALD_THRUST=1"),
        (
            "void wait() { cudaThreadSynchronize(); }\n",
            "CUDALD_WARPS=lockstep",
        ),
    ] {
        p.write("old.cu", format!("{defines}{old}"))
            .try_sh("cudald main.cu old.cu")
            .says("error[mixed-thrust]")
            .says(setting);
        p.try_sh(&format!("{setting} cudald main.cu old.cu && ./a.out"))
            .exits(7);
    }
}
