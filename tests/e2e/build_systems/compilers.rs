//! Compilers other than gcc.

use crate::support::{Project, has};

#[test]
fn clang_is_the_host_compiler_of_every_step() {
    if !has(&["clang"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .sh("cudald clang -Wall -Werror -rdc=true -o app main.c user.cu helper.cu")
        .is_silent();
    project
        .runs("app")
        .sh("CUDALD_CC=clang cudald -c whole.cu; cudald clang++ -shared -o libw.so -fPIC whole.cu")
        .is_silent();
    project
        .loads("libw.so", "compute")
        .sh("readelf -p .comment whole.o")
        .says("clang")
        .never_says("GCC");
}

#[test]
fn gfortran_links_cuda_sources() {
    if !has(&["gfortran"]) {
        return;
    }
    let project = Project::with_pip();
    project.write(
        "kernels.f90",
        "module kernels\ninterface\ninteger(4) function compute() bind(c)\nend function\nend \
         interface\nend module\n",
    );
    project.write("main.f90", "use kernels\nprint '(i0)', compute()\nend\n");
    project
        .sh("cudald gfortran -O2 -std=f2008 -J. -o app kernels.f90 main.f90 whole.cu")
        .is_silent();
    project.runs("app").relocatable_objects("user helper");
    project
        .sh("cudald gfortran -c main.f90; cudald gfortran -o linked main.o user.o helper.o")
        .is_silent();
    project.runs("linked");
}

#[test]
fn mpicc_gives_cuda_sources_its_headers_and_libraries() {
    if !has(&["mpicc"]) {
        return;
    }
    let project = Project::with_pip();
    project.write(
        "ranks.cu",
        "#include <mpi.h>\n#include \"whole.cu\"\nint started() { int flag; \
         MPI_Initialized(&flag); return flag; }\n",
    );
    project
        .sh("cudald mpicxx -o app -x c main.c -x none ranks.cu")
        .is_silent();
    project.runs("app").dynamic("app").says("libmpi");
    project
        .relocatable_objects("user helper")
        .sh("cudald mpicc -o launched main.c user.o helper.o")
        .is_silent();
    project
        .runs("launched")
        .sh("cudald run mpicc -o under-run main.c user.o helper.o")
        .is_silent();
    project.runs("under-run");
}

#[test]
fn rustc_links_through_cudald() {
    if !has(&["rustc"]) {
        return;
    }
    let project = Project::with_pip();
    project.write(
        "main.rs",
        "extern \"C\" { fn compute() -> i32; }\nfn main() { println!(\"{}\", unsafe { compute() \
         }); }\n",
    );
    project
        .relocatable_objects("user helper")
        .sh("ar rcs libkernels.a user.o helper.o");
    project
        .sh("rustc -C linker=cudald -L. -l static=kernels -o app main.rs")
        .is_silent();
    project
        .runs("app")
        .sh("rustc -C linker=cudald -C link-arg=whole.cu -o from-source main.rs")
        .is_silent();
    project
        .runs("from-source")
        .write("plain.rs", "fn main() {}\n");
    project.sh(
        "rustc -o plain plain.rs; mv plain by-cc; rustc -C linker=cudald -o plain \
         plain.rs; cmp plain by-cc",
    );
}
