//! Tests which release of Thrust a source gets, and what happens when that release is not installed.

use super::NOTE;
use crate::diagnoses::Findings;
use crate::support::{Project, Toolkit};

const OLD: &str =
    "#include <thrust/functional.h>\nstruct Odd : thrust::unary_function<int, bool> {};\n";
const INSTALL: &str = "cudald toolkit install thrust2.7";

/// Takes the release as 115 for 1.15.
fn is_version(release: u32) -> String {
    format!(
        "#include <thrust/version.h>\nstatic_assert(THRUST_VERSION / 100000 * 100 + THRUST_MINOR_VERSION == {release}, \"\");\n"
    )
}

#[test]
fn a_device_lambda_that_only_thrust_1_takes_needs_an_old_standard_too() {
    let p = Project::with_pip().with_old_thrusts();
    p.write(
        "a.cu",
        "#include <thrust/execution_policy.h>\n#include <thrust/reduce.h>\n\
         int most(int *all) {\n  return thrust::reduce(thrust::device, all, all + 9, 0,\n    \
         [] __device__(int a, int b) { return a > b ? a : b; });\n}\n",
    )
    .sh("cudald nvcc -w -std=c++11 --extended-lambda -c a.cu")
    .says("Thrust and CUB 1.x");
    p.try_sh("cudald nvcc -w -std=c++17 --extended-lambda -c a.cu")
        .says("querying its return type")
        .has_notes(0);
}

#[test]
fn a_source_gets_the_newest_release_that_fits() {
    let p = Project::with_pip().with_old_thrusts();
    for (source, options, release) in [
        (OLD, "", 207),
        (
            "#include <thrust/iterator/detail/any_assign.h>\n",
            "-std=c++14",
            208,
        ),
        ("#include <thrust/limits.h>\n", "", 208),
        (
            "#include <thrust/system/cuda/experimental/pinned_allocator.h>\n",
            "-fsyntax-only",
            115,
        ),
    ] {
        p.write("a.cpp", format!("{source}{}", is_version(release)))
            .sh(&format!("cudald {options} -c a.cpp"))
            .says_once(NOTE);
    }
    p.write("a.cpp", is_version(300))
        .sh("cudald -c a.cpp")
        .is_silent();
    p.write("a.cpp", is_version(208))
        .sh("CUDALD_THRUST=2.8 cudald -c a.cpp")
        .is_silent();
}

#[test]
fn every_source_of_a_project_for_kepler_gets_its_release_although_it_compiles_without() {
    let total = "#include <thrust/pair.h>\nint total(thrust::pair<int, int> p)";
    Project::with_pip()
        .with_old_thrusts()
        .write(
            "use.cpp",
            format!(
                "{}{total};\nint main() {{ return total({{3, 4}}); }}\n",
                is_version(115)
            ),
        )
        .write(
            "total.cu",
            format!("{total} {{ return p.first + p.second; }}\n"),
        )
        .write(
            "Makefile",
            "app:\n\tg++ -c use.cpp\n\tnvcc -arch=sm_35 -c total.cu\n\tnvcc use.o total.o -o app\n",
        )
        .try_sh("cudald run make && ./app")
        .exits(7);
}

#[test]
fn torch_the_setting_and_newer_names_keep_the_toolkits() {
    let p = Project::with_pip().with_old_thrusts();
    let source = format!("{OLD}{}", is_version(300));
    p.write("a.cpp", &source)
        .sh("CUDALD_THRUST=toolkit cudald -c a.cpp");
    p.write("torch/extension.h", "")
        .write("a.cpp", format!("{source}#include <torch/extension.h>\n"))
        .sh("cudald -I. -c a.cpp; CUDALD_THRUST=1 cudald -I. -c a.cpp");
    p.write(
        "a.cpp",
        format!("{OLD}#include <thrust/iterator/offset_iterator.h>\n"),
    )
    .sh("cudald -c a.cpp");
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
    // Only a project from before CUDA 12 has counted on the way in which CUB 1.x adds up.
    for (line, part) in [
        ("-c a.cpp", "thrust2.7"),
        ("-arch=sm_35 -ptx b.cu", "thrust1"),
    ] {
        p.try_sh(&format!("cudald {line}"))
            .exits(1)
            .says(&format!("cudald toolkit install {part}"));
    }
    p.sh("cudald -arch=sm_35 -ptx c.cu").says_once(NOTE);
    p.try_sh("CUDALD_THRUST=2.7 cudald -c a.cpp")
        .exits(1)
        .says("error[missing-toolkit-part]")
        .says(INSTALL);
    p.with_old_thrusts()
        .sh("cudald -c a.cpp; cudald -arch=sm_35 -ptx b.cu");
}

#[test]
fn a_sum_that_depends_on_the_release_stops_a_project_of_uncertain_age() {
    let scan = |input| {
        format!(
            "#include <cub/device/device_scan.cuh>\n\
            void count(size_t size, {input} *from, long *to) {{ cub::DeviceScan::InclusiveSum(0, size, from, to, 9); }}\n"
        )
    };
    let p = Project::with_pip().with_old_thrusts();
    let compile = "cudald -arch=sm_70 -ptx a.cu";
    p.write("a.cu", scan("int")).sh(compile);
    p.write("a.cu", scan("char"))
        .try_sh(compile)
        .exits(1)
        .says("error[uncertain-sum]")
        .says("CUDALD_THRUST=1")
        .says("CUDALD_WRITTEN_FOR=12.9");
    p.sh(&format!(
        "CUDALD_THRUST=1 {compile}; CUDALD_WRITTEN_FOR=12.9 {compile}"
    ));
}

#[test]
fn a_type_that_does_not_link_between_two_sources_gets_the_setting_that_helps() {
    let p = Project::with_pip().with_old_thrusts();
    let declares = "#include <thrust/complex.h>\nfloat real(thrust::complex<float> z)";
    let defines = format!("{declares} {{ return z.real(); }}\n");
    p.write(
        "main.cpp",
        format!("{declares};\nint main() {{ return real(7); }}\n"),
    )
    .write("old.cpp", format!("{defines}{OLD}"))
    .write("new.cu", defines);
    for source in ["old.cpp", "new.cu"] {
        let build =
            format!("cudald -c main.cpp && cudald -c {source} -o real.o && cudald main.o real.o");
        let failed = p.try_sh(&build);
        failed.exits(1).says("error[mixed-thrust]");
        let setting = failed.stderr.rsplit_once("build with ").unwrap().1.trim();
        p.try_sh(&format!("export {setting}; {build} && ./a.out"))
            .exits(7);
    }
}
