//! Lines that work with gcc keep their result.

use crate::support::{Project, has};

/// Runs `script` with `$CC` as gcc and then as cudald, and compares everything that it leaves and
/// prints.
#[track_caller]
fn same_as(compiler: &str, ours: &str, p: &Project, script: &str) {
    let script = script.replace('\'', r"'\''");
    let round = |cc: &str, name: &str| {
        format!(
            "cp -r ../clean ../round && (cd ../round && CC='{cc}' bash -ec '{script}' >said 2>&1; \
             echo $? >status) && mv ../round ../{name}"
        )
    };
    p.sh(&format!(
        "cp -r . ../clean; set +e; {}; {}; set -e; diff -r ../theirs ../ours; grep -qx \
         0 ../ours/status; rm -r ../clean ../theirs ../ours",
        round(compiler, "theirs"),
        round(ours, "ours")
    ));
}

const PLAIN_BUILD: &str = "echo 'int compute(void) { return 7; }' >seven.c
    $CC -O2 -g -fPIC -MD -c main.c seven.c bridge.c; $CC -S seven.c; $CC -E main.c -o main.i; $CC \
    -x c-header seven.c -fsyntax-only
    $CC main.o seven.o -lm -o objects; $CC -g main.c seven.c -o sources; $CC -shared bridge.o -o \
    plugin.so; $CC -shared -fPIC bridge.c -o direct.so
    $CC -r main.o seven.o -o both.o; $CC -static both.o -o static; $CC -x c - seven.c -o piped \
    <main.c; echo main.o seven.o >list; $CC @list";

#[test]
fn without_cuda_the_bytes_are_gccs() {
    same_as("gcc", "cudald", &Project::with_pip(), PLAIN_BUILD);
    same_as("gcc", "cudald gcc", &Project::new(None), PLAIN_BUILD);
}

#[test]
fn the_same_holds_for_other_compilers() {
    let p = Project::with_pip();
    p.write(
        "hello.cpp",
        "#include <iostream>\nint main() { std::cout << 1; }",
    );
    same_as("g++", "cudald g++", &p, "$CC hello.cpp -o app");
    same_as("gcc", "cudald", &p, "$CC -g hello.cpp -lstdc++ -o app");
    if has(&["clang"]) {
        same_as("clang", "cudald clang", &p, PLAIN_BUILD);
    }
    if has(&["aarch64-linux-gnu-gcc"]) {
        same_as(
            "aarch64-linux-gnu-gcc",
            "cudald aarch64-linux-gnu-gcc",
            &p,
            PLAIN_BUILD,
        );
    }
}

#[test]
fn questions_and_mistakes_get_gccs_answers() {
    let script = "for words in -dumpmachine -dumpversion -print-libgcc-file-name -V '-c \
        missing.c' '-fnonsense main.c' '' -o '-E -dM -x c -' \
        'missing.o' '-lmissing'; do $CC $words </dev/null || echo status $?; done";
    same_as("gcc", "cudald", &Project::with_pip(), script);
    let p = Project::new(None);
    p.sh("diff <(cudald --version | head -n -1) <(gcc --version) && cudald --version | tail -n 1")
        .says(concat!("cudald ", env!("CARGO_PKG_VERSION"), " ("));
    p.sh("cudald --help").says("--cudald-dry-run");
}

#[test]
fn a_symlink_never_finds_itself() {
    let p = Project::with_pip();
    p.sh("mkdir shims && for name in gcc cc g++ nvcc; do ln -s $(which cudald) shims/$name; done");
    p.sh(
        "PATH=$PWD/shims:$PATH; cc -c main.c && cudald gcc -c bridge.c && g++ main.o whole.cu -o \
         app && diff <(gcc --version) <(/usr/bin/gcc --version)",
    )
    .is_silent();
    p.runs("app")
        .write("loop/gcc", "#!/bin/sh\nexec cudald \"$@\"\n");
    p.try_sh("chmod +x loop/gcc; PATH=$PWD/loop:$PATH cudald -c main.c")
        .exits(1)
        .says("keeps leading back to cudald");
}

#[test]
fn a_repair_does_not_take_a_symbol_from_libc() {
    let p = Project::new(None);
    p.write(
        "app.c",
        "int rand(void), wanted(void); int main(void) { return wanted() + (rand() == -1); }",
    );
    p.write("rand.c", "int rand(void) { return -1; }")
        .write("wanted.c", "int wanted(void) { return 0; }");
    p.sh(
        "gcc -c app.c rand.c wanted.c && ar rcs libboth.a rand.o wanted.o && cudald -L. -lboth \
         app.o -o app && ./app",
    )
    .says_once("note");
}

#[test]
fn probes_get_cudas_repairs_and_no_others() {
    let p = Project::with_pip();
    p.write(
        "conftest.c",
        "char cudaMalloc(); int main(void) { return cudaMalloc(); }",
    );
    p.sh("cudald conftest.c -o conftest").is_silent();
    p.sh("echo 'int compute(void) { return 0; }' | gcc -c -x c - -o c.o && ar rcs libc0.a c.o");
    p.try_sh("cudald -L. -lc0 main.c -o conftest")
        .exits(1)
        .has_no_message();
}

#[test]
fn a_line_that_leaves_symbols_undefined_on_purpose_gets_no_libraries() {
    let p = Project::with_pip();
    p.objects("whole")
        .sh("cudald -shared whole.o -Wl,-z,undefs -o lib.so")
        .is_silent();
    p.dynamic("lib.so").never_says("libcudart");
}

#[test]
fn the_users_own_include_folder_keeps_its_place() {
    let p = Project::with_pip();
    p.write("old/cuda_runtime_api.h", "#define CUDART_VERSION 1")
        .write("v.c", "#include <cuda_runtime_api.h>\nCUDART_VERSION");
    p.sh("cudald -I$CUDA_HOME/include -Iold -E -P v.c | tail -n 1")
        .prints("13000");
    p.sh("CPATH=$CUDA_HOME/include cudald -isystem old -E -P v.c | tail -n 1")
        .prints("13000");
}

#[test]
fn unusual_lines_without_cuda_are_still_gccs() {
    let p = Project::with_pip();
    p.write("plain.cpp", "int main() {}").write(
        "named.c",
        "#include <cstdio>\nint main() { std::puts(\"\"); }",
    );
    let script = "$CC -MD plain.cpp; $CC --sanitize=address -c main.c; CUDAARCHS=8.6+PTX $CC -c \
        bridge.c; TMPDIR=/gone $CC plain.cpp -o b
        $CC -x c++ --coverage -frandom-seed=1 named.c -o c; rm c *.gcno
        echo 'int compute(void) { return 0; }' | $CC -c -x c - -o c.o; ar rcs libearly.a c.o
        $CC -shared -L. -learly -fPIC bridge.c -Wl,--version-script=<(echo '{ local: *; };') -o \
        libpiped.so";
    same_as("gcc", "cudald", &p, script);
}

#[test]
fn standing_in_for_nvcc_links_what_nvcc_links() {
    let p = Project::with_pip();
    p.objects("whole")
        .relocatable_objects("user helper dangling")
        .sh("ar rcs libdev.a user.o helper.o && gcc -c main.c");
    p.sh("cudald nvcc -shared libdev.a -o lib.so").is_silent();
    p.loads("lib.so", "compute");
    // Here nvcc itself fails.
    p.sh("ar rs libdev.a dangling.o && cudald nvcc main.o libdev.a -o app")
        .is_silent();
    p.sh("cudald nvcc main.o whole.o -Xlinker --warn-unresolved-symbols -o forgiving")
        .is_silent();
    p.runs("app")
        .runs("forgiving")
        .sh("cudald nvcc -odir objects -MM helper.cu")
        .says("objects/helper.o :");
}
