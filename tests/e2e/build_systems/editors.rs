//! `cudald run --compile-commands`, and what clangd makes of its file.

use crate::support::{Project, has};

const OLD: &str = "#include <cuda_runtime.h>\n#include <helper_cuda.h>\n\
    void wait() { checkCudaErrors(cudaThreadSynchronize()); }\n";
const RUN: &str = "cudald run --compile-commands";

/// Prints the name of each entry's source.
const SOURCES: &str = r#"sed -n 's|.*"file": ".*/\(.*\)",|\1|p' compile_commands.json | xargs"#;

#[test]
fn each_source_has_one_entry_and_a_later_build_updates_it() {
    let project = Project::with_pip();
    project
        .write("a.c", "int a;\n")
        .write("b.c", "int main(void) { return 0; }\n")
        .write("sub/c.c", "int c;\n")
        .write(
            "Makefile",
            "X := $(shell gcc -c main.c)\napp: a.o sub/c.o b.c; gcc $^ -o $@\n\
             a.o: a.c; gcc -M a.c; gcc -DSECOND -c a.c -o z.o; gcc $(FLAGS) -c a.c\n\
             sub/c.o: ; cd sub && /usr/bin/gcc -c c.c\n",
        );
    project
        .sh(&format!("{RUN} make >log; {SOURCES}"))
        .prints("a.c b.c c.c");
    project
        .sh(&format!(
            "rm a.o; {RUN} make a.o FLAGS=-DNEW >log; cat compile_commands.json"
        ))
        .says_once("\"-DNEW\"")
        .never_says("SECOND")
        .says("/sub\"");
    project
        .sh(&format!("rm b.c; {RUN} true; {SOURCES}"))
        .prints("a.c c.c");
    project
        .try_sh(&format!(
            "echo notes >compile_commands.json; {RUN} touch ran"
        ))
        .exits(1)
        .says("is not a compilation database");
    project
        .sh("test ! -e ran; cat compile_commands.json")
        .prints("notes");
}

#[test]
fn clangd_reads_mended_sources_and_finds_cuda() {
    if !has(&["clangd"]) {
        return;
    }
    let project = Project::with_pip();
    let kernel = "__global__ void fill(float *p) { p[threadIdx.x] = sqrtf(WIDTH); __syncthreads(); }\n\
                  void start(float *p) { fill<<<1, 1>>>(p); }\n";
    project
        .write("host.cpp", OLD)
        .write("given.cpp", OLD)
        .write("kernel.cu", [OLD, kernel].concat())
        .write(
            "Makefile",
            "all:\n\tg++ -I/usr/local/cuda-7.5/include -c host.cpp\n\tnvcc -c given.cpp\n\
             \tnvcc -arch=sm_20 -DWIDTH=2 -Xcompiler -fPIC -c kernel.cu\n",
        )
        .sh(&format!(
            "{RUN} make; grep 'command.*nvcc.*kernel.cu' compile_commands.json"
        ))
        .says("-arch=sm_75");
    let check = |source| format!("clangd --check={source} --check-lines=1");
    for source in ["host.cpp", "given.cpp", "kernel.cu"] {
        project.sh(&check(source)).says("0 errors");
    }
    project
        .sh(&format!(
            "echo 'int a = nothing;' >>host.cpp; ! {}",
            check("host.cpp")
        ))
        .says("nothing");
}
