//! cudald's stand-ins for the headers of NVIDIA's sample kits. The programs in this folder check
//! what they compute.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, has, with_each_toolkit};

const NOTE: &str = "cudald: note: old CUDA code is mended";

fn copy_sources(p: &Project) -> &Project {
    p.sh(r#"cp "$REPOSITORY"/tests/e2e/sample_kits/*.{c,cpp,cu,h} .; mkdir data"#);
    p
}

#[test]
fn the_samples_helpers_on_the_host() {
    let p = Project::with_pip();
    let mut compilers = vec!["g++ -std=c++03"];
    compilers.extend(has(&["clang++"]).then_some("clang++ -std=c++20"));
    copy_sources(&p);
    for compiler in compilers {
        p.sh(&format!(
            "cudald {compiler} -Wall -Wextra -Werror helpers.cpp -o app"
        ))
        .says_once(NOTE)
        .says("helper_cuda.h");
        p.sh("./app").prints("0");
    }
    p.fails("./app wrong")
        .says("helpers.cpp:")
        .says("cudaErrorInvalidValue");
}

#[test]
fn the_old_sdk_on_the_host_without_its_library() {
    let p = Project::with_pip();
    copy_sources(&p)
        .sh("cudald gcc -std=c89 -pedantic -Wall -Werror -c sdk_timer.c
             cudald g++ sdk.cpp sdk_timer.o -L/sdk/lib -lcutil_x86_64 -Wl,-lshrutil_x86_64D -o app")
        .says_once("libcutil is left out")
        .says_once("libshrutil is left out");
    p.sh("./app").prints("done");
    p.fails("./app wrong")
        .says("sdk.cpp:")
        .says("invalid argument");
}

#[test]
fn the_sdks_printf_for_kernels() {
    let p = Project::with_pip();
    copy_sources(&p)
        .sh("cudald -Werror all-warnings main.c printing.cu -o app")
        .says_once("a missing cuPrintf.cu");
    p.computes("app");
}

#[test]
fn both_kits_in_a_kernel_and_a_second_make() {
    with_each_toolkit(|p| {
        let standard = if p.toolkit().major == 12 { "03" } else { "20" };
        let makefile = format!(
            "app: main.c kernel.o\n\tnvcc main.c kernel.o -lcutil -o $@\n\
             kernel.o: kernel.cu\n\tnvcc -std=c++{standard} -Werror all-warnings -MD -c $<\n\
             -include kernel.d\n"
        );
        copy_sources(p).write("Makefile", makefile);
        p.sh("cudald run make").says_once(NOTE).finds_nothing();
        p.sh("grep -q cudald/parts/device.h kernel.d; make -q");
        p.sh("rm -r ~/.local/share/cudald/supplied");
        p.computes("app");
    });
}

#[test]
fn a_dependency_step_and_a_cache_get_the_headers_too() {
    let p = Project::with_pip();
    p.write(
        "a.cpp",
        "#include \"cutil.h\"\nvoid f(unsigned *t) { cutCreateTimer(t); }\n",
    );
    p.sh("cudald g++ -MM a.cpp").prints("a.o: a.cpp");
    if has(&["ccache"]) {
        p.sh(
            "export CUDALD_LAUNCHER=ccache; cudald -c a.cpp; sleep 1; cudald -c a.cpp; cudald -c \
             a.cpp
              ccache --print-stats | grep -E 'cache_hit\\s+[1-9]'",
        );
    }
}

#[test]
fn what_the_project_has_itself_wins() {
    let p = Project::with_pip();
    p.write("last/helper_cuda.h", "#define CHECKS 1\n")
        .write(
            "own/helper_string.h",
            "#pragma once\nconst int checkCmdLineFlag = 2;\n",
        )
        .write(
            "timers.cpp",
            "#include <helper_functions.h>\n#include \
             \"own/helper_string.h\"\n#include <helper_cuda.h>\n\
             #include <helper_math.h>\n\
             float3 operator-(const float3 &) { return make_float3(4); }\n\
             int main() { printf(\"%g\", CHECKS + checkCmdLineFlag + (-make_float3(9)).x); }\n",
        );
    p.sh("cudald -idirafter last timers.cpp; ./a.out")
        .prints("7");
}

#[test]
fn a_source_keeps_the_headers_that_the_real_helper_brought_in() {
    let p = Project::with_pip();
    for statement in [
        "std::ifstream file;",
        "pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;",
        "cpu_set_t cores; CPU_ZERO(&cores);",
        "wcslen(L\"\");",
        "int end = WEOF, policy = SCHED_FIFO;",
        "clock(); isdigit(errno);",
    ] {
        let source = format!("#include <helper_cuda.h>\nvoid f() {{ {statement} }}\n");
        p.write("a.cpp", &source)
            .sh("cudald -c a.cpp")
            .says_once(NOTE)
            .never_says(".h>");
    }
}

#[test]
fn has_include_sees_none_that_the_source_does_not_miss() {
    let p = Project::with_pip();
    p.write(
        "a.cpp",
        "#include <helper_cuda.h>\n\
         #if __has_include(<helper_math.h>) || __has_include(<helper_string.h>)\n\
         #include <helper_math.h>\n#error seen\n#endif\n",
    );
    p.sh("cudald -c a.cpp")
        .says_once(NOTE)
        .never_says("helper_math.h");
}

#[test]
fn probes_plain_code_and_the_switch_get_none() {
    let p = Project::with_pip();
    p.write("conftest.cpp", "#include <helper_cuda.h>\n")
        .write("plain.c", "#include \"cutil.h\"\nint cutOff;\n");
    p.fails("cudald -c conftest.cpp").has_no_message();
    p.fails("cudald -x c++ -E - <conftest.cpp").has_notes(0);
    p.fails("cudald -c plain.c").has_no_message();
    p.fails("cp conftest.cpp a.cpp; CUDALD_MEND=0 cudald -c a.cpp")
        .finds_only("error[sample-kit]", &["helper_cuda.h"]);
    p.objects("whole").sh("cudald -c main.c");
    p.fails("cudald main.o whole.o -lcutil -o conftest");
    p.fails("echo 'int main() {}' >plain.c; cudald plain.c -lcutil")
        .has_notes(0);
}

#[test]
fn what_is_left_out_is_named() {
    let p = Project::with_pip();
    p.write(
        "gl.cpp",
        "#include <helper_cuda.h>\n#include <helper_gl.h>\n",
    )
    .fails("cudald -c gl.cpp")
    .finds_only(
        "error[sample-kit]",
        &["helper_gl.h", "CUDALD_FLAGS=-IFOLDER"],
    );
    p.write("kit/helper_gl.h", "")
        .sh("CUDALD_FLAGS=-Ikit cudald run g++ -c gl.cpp");

    p.write(
        "a.c",
        "#include <cutil.h>\nvoid f() {\n  CUT_SAFE_CALL(cutCheckBankAccess);\n}\n",
    )
    .fails("cudald -c a.c")
    .finds_only("error[sample-kit]", &["a.c:3: `cutCheckBankAccess`"]);
    p.fails("sed -i s/cutCheckBankAccess/misspelt/ a.c; cudald -c a.c")
        .says("a.c:3:")
        .never_says("No such file")
        .finds_nothing();
    p.write(
        "b.c",
        "#include <cuda.h>\n#include \"helper_functions.h\"\nint n = MINE;\n",
    )
    .fails("cudald -c b.c")
    .finds_only(
        "warning[sample-kit]",
        &["helper_functions.h", "project's own"],
    );
}

#[test]
fn a_project_with_the_real_cutil_h_gets_the_library() {
    let p = Project::with_pip();
    p.write(
        "cutil.h",
        "int cutCreateTimer(unsigned *), cutCheckCmdLineFlag(int, const char **, const char *);\n",
    )
    .write(
        "c.c",
        "#include \"cutil.h\"\nint main(int count, const char **words) {\n  unsigned timer;\n  \
         return cutCreateTimer(&timer) + 2 * cutCheckCmdLineFlag(count, words, \"fast\");\n}\n",
    )
    .objects("whole")
    .fails("cudald c.c whole.o")
    .finds_only(
        "error[sample-kit]",
        &["c.c needs `cut", "link with -lcutil"],
    );
    for library in ["-lcutil", "/gone/sdk/lib/libcutil_x86_64.a"] {
        p.sh(&format!("cudald c.c whole.o {library} -o app"))
            .says("libcutil is left out");
        p.try_sh("./app").exits(1);
        p.try_sh("./app --fast").exits(3);
    }
}

#[test]
fn a_program_that_is_written_for_the_sdks_makefile() {
    let p = Project::with_pip();
    p.write(
        "Makefile",
        "EXECUTABLE := app\nCUFILES := whole.cu\nCCFILES := host.cpp\n\
         include ../../common/common.mk\n",
    )
    .write(
        "host.cpp",
        r#"#include <multithreading.h>
#include <shrQATest.h>
#include <shrUtils.h>
extern "C" int compute(void);
CUT_THREADPROC work(void *answer) { *(int *)answer = compute(); CUT_THREADEND; }
int main(int count, char **words) {
    int answer = 0;
    CUTThread thread = cutStartThread((CUT_THREADROUTINE)work, &answer);
    cutWaitForThreads(&thread, 1);
    if (shrCheckCmdLineFlag(count, (const char **)words, "fail"))
        shrQAFinishExit(count, (const char **)words, QA_FAILED);
    shrLog("%d\n", answer);
}
"#,
    );
    p.try_sh("CUDALD_MAKE_RULES=0 cudald run make").exits(2);
    // The SDK's rules link with $(LIB), which names a folder in these tests.
    p.sh("unset LIB; cudald run make; cudald run make -q")
        .says("common.mk does not exist");
    p.computes("bin/release/app");
    p.fails("bin/release/app --fail").says("FAILED");
    // Any other Makefile that misses a common.mk fails as before.
    p.try_sh("sed -i /CUFILES/d Makefile; cudald run make")
        .exits(2)
        .says("No such file");
}

#[test]
fn the_preprocessor_runs_once_although_headers_are_missing() {
    let p = Project::with_pip();
    let source = "#include <helper_cuda.h>\n#include <helper_string.h>\n#include <helper_math.h>\n\
        void wait() { checkCudaErrors(cudaThreadSynchronize()); }\n";
    p.write("old.cu", source)
        .write("own/helper_math.h", "")
        .sh("cudald --cudald-verbose -Iown -c old.cu")
        .says_once("-E old.cu")
        .says("a missing helper_cuda.h, a missing helper_string.h")
        .says("old.cu:1: replace the header's calls")
        .never_says("a missing helper_math.h");
}
