//! Tests what clusters and Arm machines do differently, rebuilt here from real toolkits and compilers.
//! `tests/machines/run` runs a release on the systems themselves.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, Toolkit, has, is_present, system_lacks};

/// Runs `script` with no toolkit named. `$PIP` is a real one to take files from.
fn without_toolkit(project: &Project, script: &str) -> crate::support::Run {
    project.sh(&format!("PIP={}; {script}", Toolkit::pip().root.display()))
}

#[test]
fn a_stub_is_known_by_its_contents() {
    let Some(conda) = Toolkit::conda() else {
        return;
    };
    let project = Project::new(Some(conda));
    // EasyBuild's module puts such a folder first on LIBRARY_PATH.
    project
        .compiled(
            "version.c",
            "int curandGetVersion(int *); int main(void) { int it; return curandGetVersion(&it); }",
        )
        .sh(
            "mkdir -p stubs/lib64; cp $LIB/stubs/libcurand.so stubs/lib64
             ln -s libcurand.so stubs/lib64/libcurand.so.10",
        );
    project
        .sh("LIBRARY_PATH=$PWD/stubs/lib64 cudald version.o -lcurand -o app; ./app")
        .is_silent()
        .prints("");
    project.dynamic("app").never_says("stubs");
    project
        .sh("gcc version.o -Lstubs/lib64 -lcurand -Wl,-rpath,$PWD/stubs/lib64 -o bad; cudald check bad")
        .finds_only("warning[driver-stub]", &["stubs/lib64/libcurand.so.10"]);
}

#[test]
fn a_static_runtime_that_the_line_names_gets_the_parts_of_an_old_glibc() {
    let project = Project::with_pip();
    project
        .objects("whole")
        .sh("cudald --cudald-dry-run -shared whole.o -lcudart_static -o libk.so | grep -v '^#'")
        .says("-lrt")
        .says("-lpthread")
        .says("-ldl");
}

#[test]
fn a_toolkit_can_be_made_of_symlinks() {
    let project = Project::new(None);
    without_toolkit(
        &project,
        "mkdir -p package/bin merged; cp $PIP/bin/nvcc{,.profile} package/bin
         cp -as $PIP/* merged; ln -sf $PWD/package/bin/nvcc merged/bin
         PATH=$PWD/merged/bin:$PATH; cudald toolkit list; cudald run nvcc main.c whole.cu -o app",
    )
    .says("work/merged");
    project.runs("app");
}

#[test]
fn an_nvcc_that_is_a_script_keeps_its_options() {
    let project = Project::new(None);
    project
        .write("site.cu", "static_assert(FROM_SCRIPT == 1);\n")
        .write(
            "site/nvcc",
            format!(
                "#!/bin/sh\nexec {}/bin/nvcc -DFROM_SCRIPT=1 -ccbin c++ \"$@\"\n",
                Toolkit::pip().root.display()
            ),
        );
    let site = "chmod +x site/nvcc; PATH=$PWD/site:$PATH";
    project
        .sh(&format!(
            "{site}; cudald -c site.cu; cudald run nvcc -c site.cu"
        ))
        .is_silent();
    project
        .sh(&format!("{site}; cudald doctor"))
        .says("* -ccbin in a script");
    // A script that leads back to cudald is no toolkit, and starts no endless chain.
    project
        .write("site/nvcc", "#!/bin/sh\nexec cudald nvcc \"$@\"\n")
        .fails("CUDALD_TOOLKIT=$PWD/site/nvcc cudald -c site.cu")
        .says("not a CUDA toolkit");
}

#[test]
fn open_mpi_behind_a_script_gives_a_link_its_run_path() {
    if !system_lacks(&["mpi.h"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .objects("whole")
        .write("mpi/mpi.h", "#define OPEN_MPI 1\n")
        .compiled(
            "mpi.c",
            "char ompi_mpi_comm_world; int MPI_Barrier(void *it) { return !it; }",
        )
        .compiled(
            "wait.c",
            "extern char ompi_mpi_comm_world; int MPI_Barrier(void *);
             int wait_all(void) { return MPI_Barrier(&ompi_mpi_comm_world); }",
        )
        .sh(
            "gcc -shared mpi.o -o mpi/libmpi.so; gcc -c main.c; mkdir tools
             ln -s $(command -v gcc g++ as ld readelf) tools",
        );
    for spelling in [
        "-Wl,-rpath -Wl,/site/mpi",
        "-Xlinker -rpath -Xlinker /site/mpi",
    ] {
        let folder = project.path("mpi");
        let flags = format!("-I{0} -L{0} {spelling} -lmpi", folder.display());
        let wrapper = format!(
            "#!/bin/sh\n[ \"$1\" = -show ] && echo gcc {flags} && exit\nexec gcc {flags} \"$@\"\n"
        );
        project.write("tools/mpicc", wrapper).sh(
            "chmod +x tools/mpicc; PATH=$PWD/tools:$PWD/../bin cudald main.o wait.o whole.o -o app",
        );
        project.runs("app").dynamic("app").says("/site/mpi");
    }
}

#[test]
fn a_full_home_folder_stops_no_build() {
    let project = Project::with_pip();
    let can_mount = project.try_sh("unshare -Urm mount -t tmpfs none ~").status == 0;
    if !is_present("a mount namespace", can_mount) {
        return;
    }
    let source = "#include <cuda_runtime.h>\nint wait(void) { return cudaThreadSynchronize(); }\n";
    project
        .write("old.c", source)
        .sh(
            "unshare -Urm sh -ec 'mount -t tmpfs -o size=4k none ~; echo >~/all
             cudald run gcc -Werror -Wall -c old.c'; ls $TMPDIR/cudald-data-*/cudald",
        )
        .says("views")
        .never_says("No space");
}

#[test]
fn options_for_x86_are_left_out_only_in_a_cuda_project_for_arm() {
    if !has(&["aarch64-linux-gnu-gcc"]) {
        return;
    }
    let project = Project::with_pip();
    let make = "make -sB CC='cudald aarch64-linux-gnu-gcc'";
    project
        .write("Makefile", "CFLAGS = -m64 -msse2 -march=core2\nmain.o:\n")
        .sh(make)
        .has_notes(1)
        .says("-msse2");
    project.sh("readelf -h main.o").says("AArch64");
    // A feature test must hear the compiler's own answer.
    project
        .try_sh(&format!("{make} OUTPUT_OPTION='-o /dev/null'"))
        .exits(2)
        .says("unrecognized");
    project
        .write("sse.c", "#ifndef __SSE4_2__\n#error\n#endif\n")
        .sh("make -s CC=cudald CFLAGS=-msse4.2 sse.o")
        .is_silent();
    project
        .try_sh(&format!("rm *.cu launch.h; {make}"))
        .exits(2)
        .has_no_message();
}

#[test]
fn an_installed_program_prefers_the_projects_own_run_path() {
    if !has(&["cmake"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .write(
            "free.c",
            "int cudaFree(void *); int main(void) { cudaFree(0); }\n",
        )
        .write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)
             project(ship C)
             foreach(name own plain)
               add_executable(${name} free.c)
               target_link_libraries(${name} $ENV{LIB}/libcudart.so.13)
             endforeach()
             set_target_properties(own PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
             install(TARGETS own plain)",
        )
        .sh("CC=cudald cmake -B build; cmake --build build; cmake --install build --prefix top");
    project.sh("top/bin/own; top/bin/plain");
    project
        .dynamic("top/bin/*")
        .never_says("[:")
        .never_says("::")
        .never_says(":]");
    project
        .sh("mkdir top/lib; cp $LIB/libcudart.so.13 top/lib; ldd top/bin/own")
        .says("top/bin/../lib/libcudart");
}

/// `docker exec` and its kin start a command whose session and group have their leaders outside.
#[test]
fn a_container_may_hide_the_leaders_of_the_session_and_the_group() {
    let project = Project::new(None);
    let inside = "unshare -Urpf --mount-proc";
    let can_enter = project.try_sh(&format!("{inside} true")).status == 0;
    if !is_present("a process namespace", can_enter) {
        return;
    }
    project
        .write("cudald.toml", "cc = 'gcc'")
        .sh(&format!(
            "chmod o+w cudald.toml; {inside} sh -ec 'cudald --cudald-dry-run -c main.c; true'"
        ))
        .says("anyone may write to it");
    // A signal makes cudald look for the members of its group.
    project
        .try_sh(&format!(
            "{inside} sh -c 'cudald run sh -c \"kill \\$PPID; exec sleep 600\"; exit $?'"
        ))
        .exits(143)
        .never_says("panicked");
}
