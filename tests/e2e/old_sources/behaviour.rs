//! Tests what mending must leave as it was, and what it refuses.

use super::NOTE;
use crate::support::{Project, has};

const WAITS: &str = "#include <cuda_runtime.h>\nint wait() { return cudaThreadSynchronize(); }\n";
const TEXTURE: &str = "#include \"size.h\"\ntexture<int> numbers;\n\
    __global__ void read(int *cell) { *cell = tex1Dfetch(numbers, SIZE); }\n";
const READS_A_FIELD: &str = "#include <cuda_runtime.h>\n#include \"size.h\"\n\
    int rate(struct cudaDeviceProp *device) { return device->clockRate + SIZE; }\n";

#[test]
fn it_has_a_switch_and_shows_in_the_dry_run() {
    let p = Project::with_pip();
    p.write("wait.cpp", WAITS);
    p.sh("cudald --cudald-dry-run -c wait.cpp")
        .says("older tools had");
    p.sh("CUDALD_MEND=0 cudald --cudald-dry-run -c wait.cpp")
        .never_tells("older tools had");
    p.try_sh("cudald --cudald-no-mend -c wait.cpp").exits(1);
    p.sh("cudald -c wait.cpp")
        .says_once(NOTE)
        .never_says("error");
    // A probe gets the answer that the build will, and no message.
    p.sh("cp wait.cpp conftest.cpp; cudald g++ -c conftest.cpp")
        .is_silent();
}

#[test]
fn a_probe_that_only_links_finds_what_the_build_gets() {
    let p = Project::with_pip();
    for (function, status) in [
        ("cudaThreadExit", 0),
        ("cudaBindTexture", 0),
        ("cudaLaunch", 1),
    ] {
        p.write(
            "conftest.c",
            format!("char {function}(); int main() {{ return {function}(); }}"),
        );
        p.try_sh("cudald gcc conftest.c -o conftest -lcudart")
            .exits(status)
            .has_no_message();
    }
}

#[test]
fn what_does_not_use_cuda_stays_refused() {
    let p = Project::with_pip();
    p.write(
        "plain.cpp",
        "void f() throw(int);\nfloat g() { return saturate(2); }\n",
    );
    let by_gcc = p.try_sh("g++ -c plain.cpp");
    let run = p.try_sh("cudald g++ -c plain.cpp");
    assert_eq!((run.status, run.stderr), (1, by_gcc.stderr));
    p.write(
        "cuda.cpp",
        "#include <cuda_runtime.h>\nvoid f() throw(int);\n",
    );
    p.sh("cudald g++ -c cuda.cpp").says_once(NOTE);
}

#[test]
fn a_source_that_compiles_is_left_alone() {
    let p = Project::with_pip();
    p.write(
        "own.cu",
        "template <class T> struct texture { T clockRate; };\ntexture<int> own;\n\
         __constant__ int table[2];\nconst char *label = \"table\";\n\
         // cudaMemcpyToSymbol(\"table\", from, 8);\n\
         void fill(int *from) { cudaMemcpyToSymbol(table, from, own.clockRate); }\n",
    );
    p.sh("cudald --cudald-verbose -c own.cu")
        .says_once("own.cu -o")
        .never_tells("CUDALD_WANTS")
        .has_notes(0);
}

#[test]
fn a_mend_that_the_text_shows_gives_way_to_an_own_definition() {
    let p = Project::with_pip();
    p.write("wait.cu", "void wait() { cudaThreadSynchronize(); }\n");
    p.sh("cudald --cudald-dry-run -c wait.cu")
        .says("-DCUDALD_WANTS_cudaThreadSynchronize");
    p.sh("cudald --cudald-dry-run -DcudaThreadSynchronize=cudaDeviceSynchronize -c wait.cu")
        .never_tells("CUDALD_WANTS");
    p.write(
        "own.cu",
        "#define OWN(name) long name() { return 1; }\nOWN(cudaThreadExit)\nvoid end() { cudaThreadExit(); }\n",
    );
    p.sh("cudald -c own.cu").is_silent();
}

#[test]
fn the_users_own_error_is_the_one_shown() {
    let p = Project::with_pip();
    p.write("size.h", "")
        .write("a.cu", TEXTURE)
        .write("b.c", READS_A_FIELD);
    p.try_sh("cudald -c a.cu")
        .exits(1)
        .says("a.cu(3): error: identifier \"SIZE\"")
        .never_says("not a template");
    p.try_sh("cudald -c b.c")
        .exits(1)
        .says("b.c:3:")
        .never_says("no member");
}

#[test]
fn make_and_ccache_follow_a_mended_sources_headers() {
    let p = Project::with_pip();
    let launcher = if has(&["ccache"]) { "ccache" } else { "" };
    p.write("size.h", "#define SIZE 1\n")
        .write("a.cu", TEXTURE)
        .write("b.c", READS_A_FIELD);
    p.write(
        "Makefile",
        format!(
            "export CUDALD_LAUNCHER = {launcher}\nall: out/a.o out/b.o\n\
             out/%.o: %.cu ; cudald -MMD -c $< -o $@\nout/%.o: %.c ; cudald -MMD -c $< -o $@\n\
             -include out/a.d out/b.d\n"
        ),
    );
    p.sh("mkdir out; make -j2; make -q; cp -r out first");
    p.sh("sleep 0.01; echo '#define SIZE 2' >size.h; make -j2; make -q");
    for object in ["a.o", "b.o"] {
        p.try_sh(&format!("cmp first/{object} out/{object}"))
            .exits(1);
    }
}

#[test]
fn cubs_own_call_costs_no_run_of_the_preprocessor() {
    let cub =
        "#include <cub/util_device.cuh>\nint version(int &it) { return cub::PtxVersion(it); }\n";
    let own = "int ask(cudaFuncAttributes *it) { return cudaFuncGetAttributes(it, \"kernel\"); }\n";
    let line = "cudald --cudald-verbose --cudald-no-overlap -c a.cu";
    let p = Project::with_pip();
    p.write("a.cu", cub).sh(line).never_says(" -E ");
    p.write("a.cu", format!("{cub}{own}"))
        .sh(line)
        .says(" -E ")
        .says("named by a string");
}

#[test]
fn a_string_is_found_in_any_header_and_only_in_code_that_is_compiled() {
    let p = Project::with_pip();
    p.write(
        "inc/table.h",
        "__constant__ int table;\ninline void put(int n) { cudaMemcpyToSymbol(NAME, &n, 4); }\n\
         #if 0\nvoid never(const char *name) { cudaMemcpyToSymbol(name, 0, 4); }\n#endif\n",
    )
    .write("a.cu", "#include \"table.h\"\nvoid start() { put(1); }\n");
    for line in [
        "cudald -iquote inc",
        "CPATH=inc CUDALD_JOBS=1 cudald",
        "CUDALD_OVERLAP=0 cudald -Iinc",
    ] {
        p.sh(&format!("{line} '-DNAME=\"table\"' -c a.cu"))
            .says_once("named by a string");
    }
    p.sh("cudald -iquote inc -DNAME=table -c a.cu").is_silent();
}

#[test]
fn a_program_that_ignores_a_failed_query_reads_zero_from_a_removed_field() {
    let p = Project::with_pip();
    p.write(
        "a.c",
        "#include <string.h>\n#include <cuda_runtime.h>\nint main(void) {\n  struct cudaDeviceProp gpu;\n  \
         memset(&gpu, 1, sizeof gpu);\n  cudaGetDeviceProperties(&gpu, 9999);\n  return gpu.clockRate;\n}\n",
    )
    .sh("cudald a.c -o app && ./app");
}

#[test]
fn many_mends_take_one_compile() {
    let p = Project::with_pip();
    let run = p.sh(r#"cudald --cudald-verbose -arch=sm_80 -c "$REPOSITORY"/benches/old.cu"#);
    run.says_once("old.cu -o old.o").says_once(NOTE);
}

#[test]
fn a_removed_name_without_a_mend_is_named_in_each_language() {
    let p = Project::with_pip();
    p.write(
        "a.c",
        "#include <cuda_runtime.h>\nvoid *f = (void *)cudaLaunchCooperativeKernelMultiDevice;\n",
    );
    for compiler in ["gcc", "g++", "-x cu"] {
        p.try_sh(&format!("cudald {compiler} -c a.c"))
            .says("error[removed-cuda-api]: a.c:2");
    }
}

#[test]
fn the_special_functions_of_cxx_17_give_way_only_to_an_old_projects_own() {
    let p = Project::with_pip();
    let program = |start: &str, call: &str| {
        format!(
            "#include <cmath>\n#include <stdio.h>\n{start}\nint main() {{ printf(\"%g\", {call}); }}\n"
        )
    };
    let own = "using namespace std;\nfloat beta(float a, float b) { return a + b; }";
    for (start, call, written_for, printed) in [
        (own, "beta(1., 2.)", "10", "3"),
        (own, "beta(1., 2.)", "12", "0.5"),
        ("", "std::beta(1., 2.)", "10", "0.5"),
        ("", "__gnu_cxx::hyperg(1., 1., 1., 0.)", "10", "1"),
        (
            "using namespace std;\ndouble beta(double a) { return beta(a, a); }",
            "beta(1.)",
            "10",
            "1",
        ),
        (
            "#ifdef __cpp_lib_math_special_functions\nusing std::beta;\n#else\n#define beta(a, b) 0.\n#endif",
            "beta(1., 2.)",
            "10",
            "0.5",
        ),
        ("using namespace std;", "hermitef(1, 2)", "10", "4"),
        (
            "#include <tr1/cmath>",
            "std::tr1::beta(1., 2.)",
            "10",
            "0.5",
        ),
        (
            "",
            "std::max(1., 2.) * std::numeric_limits<float>::radix",
            "10",
            "4",
        ),
    ] {
        for source in ["a.cu", "a.cpp"] {
            p.write(source, program(start, call))
                .sh(&format!(
                    "CUDALD_WRITTEN_FOR={written_for} cudald nvcc {source} -o app"
                ))
                .is_silent();
            p.sh("./app").prints(printed);
        }
    }
}

#[test]
fn a_precompiled_header_does_not_bring_the_special_functions_back() {
    let p = Project::with_pip();
    p.write(
        "all.h",
        "#include <cmath>\n#include <cuda_runtime.h>\n#include <stdio.h>\nusing namespace std;\n",
    )
    .write(
        "a.cpp",
        "#include \"all.h\"\nfloat beta(float a, float b) { return a + b; }\n\
            int main() { printf(\"%g\", beta(1., 2.)); }\n",
    );
    p.sh(
        "export CUDALD_WRITTEN_FOR=10; cudald g++ -x c++-header all.h -o all.h.gch
          cudald g++ -Winvalid-pch -Werror a.cpp -o app; ./app",
    )
    .prints("3");
}

#[test]
fn a_standard_that_thrust_raises_does_not_bring_the_special_functions_back() {
    let p = Project::with_pip();
    p.write(
        "a.cu",
        "#include <thrust/functional.h>\n#include <stdio.h>\nusing namespace std;\n\
         float beta(float a, float b) { return a + b; }\n\
         int main() { printf(\"%g %ld\", beta(1., 2.), __cplusplus); }\n",
    );
    p.sh("CUDALD_WRITTEN_FOR=10 cudald -std=c++11 a.cu -o app; ./app")
        .prints("3 201703");
}
