//! Sources for older toolkits. The programs in this folder need several mends at once.

mod agreement;
mod behaviour;
mod fixtures;
mod gate;
mod generated;
mod libraries;
mod references;
mod string_symbols;
mod thrust;
mod verified_ptx;
mod warps;

use crate::support::{Project, has, with_each_toolkit};

const NOTE: &str = "cudald: note: old CUDA code is mended";

fn copy_sources(p: &Project) -> &Project {
    p.sh(
        r#"cp "$REPOSITORY"/tests/e2e/old_sources/*.{c,cu} "$REPOSITORY"/src/mend/rules/check.h ."#,
    );
    p
}

#[test]
fn string_symbols_an_own_atomic_and_old_syntax() {
    let p = Project::with_pip();
    copy_sources(&p)
        .sh("cudald main.c before_cuda_5.cu -o app")
        .says_once(NOTE)
        .says("symbols named by a string")
        .never_says("warning");
    p.computes("app");
}

#[test]
fn host_calls_and_properties_that_a_prebuilt_library_fills_in() {
    let p = Project::with_pip();
    copy_sources(&p).sh(
        r#"gcc -shared -fPIC -I"$CUDA_HOME"/include described.c -L"$LIB" -lcudart_static -o libd.so"#,
    );
    let mut compiles = vec![
        "-std=c89 -Wall -Wextra -Werror",
        "g++ -pedantic -Wall -Werror",
        "-x cu",
    ];
    if has(&["clang"]) {
        compiles.push("clang -Werror=implicit-function-declaration");
    }
    for compile in compiles {
        p.sh(&format!("cudald {compile} -c host_calls.c"))
            .says_once(NOTE)
            .never_says("warning");
        p.sh(r#"gcc main.c host_calls.o -L. -ld -Wl,-rpath,"$PWD" $RT -o app"#);
        p.computes("app");
    }
}

#[test]
fn driver_calls_with_their_old_parameters() {
    with_each_toolkit(|p| {
        for compiler in ["gcc", "g++"] {
            copy_sources(p)
                .sh(&format!(
                    "cudald {compiler} -Wall -Werror -c driver_calls.c"
                ))
                .says("cuGraphInstantiate");
            p.sh("cudald main.c driver_calls.o -o app");
            if p.try_sh("nvidia-smi -L").status == 0 {
                p.computes("app");
            }
        }
    });
}

#[test]
fn a_type_of_thrust_gets_its_header_wherever_it_stands() {
    let p = Project::with_pip();
    for code in [
        "int first(const thrust::host_vector<int> &all) { return all[0]; }",
        "struct All : thrust::host_vector<int> {};",
    ] {
        p.write("a.cu", format!("#include <thrust/pair.h>\n{code}"))
            .sh("cudald -ptx a.cu")
            .says_once(NOTE);
    }
}

#[test]
fn a_projects_macros_are_hidden_from_the_toolkits_templates() {
    let p = Project::with_pip();
    let source = "#define N 4\n#include <thrust/host_vector.h>\n\
        int main() { return thrust::host_vector<int>(N).size(); }";
    p.write("host.cpp", source)
        .sh("cudald g++ host.cpp -o host")
        .says_once("its macro N");
    p.try_sh("./host").exits(4);
    // A mistake of the source's own is no reason to hide anything.
    p.write("late.cpp", "#include <thrust/pair.h>\n#define N 4\nint N;")
        .try_sh("cudald -c late.cpp")
        .exits(1)
        .never_tells("old CUDA code is mended");
}

#[test]
fn the_link_supplies_a_function_that_c_only_warned_about() {
    let p = Project::with_pip();
    p.write(
        "wait.c",
        "int cudaThreadSynchronize(void);\n\
         int compute(void) { int error = cudaThreadSynchronize(); return error ? -error : 42; }\n",
    );
    p.sh("cudald -c -fPIC wait.c").is_silent();
    p.sh("cudald main.c wait.o -o app").says_once(NOTE);
    p.sh("cudald -shared -fPIC wait.c -o libwait.so")
        .says_once(NOTE);
    p.runs("app").loads("libwait.so", "compute");
    p.sh("nm -D libwait.so").never_says("cudaThreadSynchronize");
    p.try_sh("CUDALD_MEND=0 cudald main.c wait.o -o app")
        .exits(1)
        .says("error[removed-cuda-api]");
    p.write("own.c", "int cudaThreadSynchronize(void) { return 7; }\n");
    p.sh("cudald main.c wait.o own.c -o app && ./app")
        .is_silent()
        .prints("-7");
}

#[test]
fn kernels_in_a_cpp_file_and_a_cxx03_macro() {
    let p = Project::with_pip();
    copy_sources(&p).write(
        "kernel.cpp",
        "#include \"check.h\"\n#define LABEL(text) \"cell \"text\n\
         __global__ void store() { got[0] = sizeof LABEL(\"one\"); }\n\
         extern \"C\" int compute() { START(); RUN(store, 1); CHECK(got[0] == 9); return VERDICT(); }\n",
    );
    p.sh("cudald nvcc main.c kernel.cpp -o app")
        .says("as CUDA")
        .says("C++03");
    p.computes("app");
    p.try_sh("cudald g++ -c kernel.cpp").exits(1);
}

#[test]
fn names_and_habits_from_before_cuda_9() {
    let p = Project::with_pip();
    copy_sources(&p)
        .sh("cudald nvcc main.c before_cuda_9.cu -lcublas -o app")
        .says_once(NOTE)
        .says("__CUDACC_VER__")
        .says("cublas.h together with cublas_v2.h")
        .says("headers that others no longer bring in");
    p.computes("app");
}

#[test]
fn c_variables_that_several_sources_define_are_one() {
    let p = Project::with_pip();
    p.objects("whole")
        .write(
            "a.c",
            "long cells[2]; void set(void);\nint main() { set(); return cells[1]; }\n",
        )
        .write("b.c", "long cells[2]; void set(void) { cells[1] += 7; }\n")
        .write("c.c", "long cells[2] = {0, 2};\n")
        .sh("gcc -O2 -c a.c b.c c.c; ar rcs libb.a b.o; ar rcs liball.a a.o b.o c.o");
    for (inputs, status) in [
        ("a.o b.o", 7),
        ("a.c -L. -lb", 7),
        ("a.o b.o c.o", 9),
        ("liball.a", 9),
    ] {
        p.sh(&format!(
            "CUDALD_WRITTEN_FOR=9 cudald {inputs} whole.o -o app"
        ))
        .says_once("such as `cells`, are merged");
        p.try_sh("./app").exits(status);
    }
    p.write("Makefile", "plain: ; gcc a.o b.o -o $@\n")
        .sh("CUDALD_WRITTEN_FOR=9 cudald run make")
        .says("such as `cells`, are merged");
    p.try_sh("./plain").exits(7);
    p.sh("cp c.o d.o");
    for line in [
        "CUDALD_WRITTEN_FOR=9 cudald a.o b.o c.o d.o whole.o",
        "cudald a.o b.o whole.o",
        "CUDALD_MEND=0 cudald a.o b.o whole.o",
    ] {
        p.try_sh(line).exits(1).says("error[multiple-definition]");
    }
}

#[test]
fn cxx03_conversions_and_names_that_std_has_taken() {
    let p = Project::with_pip();
    for body in [
        "int f(ifstream &in) { return in == NULL; }",
        "int f(int a) { return make_pair<int, int>(a, a).first; }",
        "int rank; int f() { return rank; }",
    ] {
        let headers = "#include <cuda_runtime.h>\n#include <fstream>\nusing namespace std;\n";
        p.write("a.cpp", format!("{headers}{body}\n"));
        p.sh("CUDALD_WRITTEN_FOR=6.5 cudald g++ -c a.cpp")
            .says("C++03");
    }
}
