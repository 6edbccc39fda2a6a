//! Projects in which something beside CUDA has aged.

use crate::support::{Project, Toolkit, has, has_header, system_lacks, tools_folder};

const MISSES_HEADERS: &str = "#include <stddef.h>
size_t low(char *at) { return (std::uintptr_t)at & 7; }
int take(char *at) { return read(0, at, 1); }
";

/// Dates a project, and builds nothing by itself.
const OLD_MAKEFILE: &str = "NVCC = nvcc -arch=sm_20\n";

fn cmake_4() -> String {
    format!("'{}'", tools_folder().join("python/bin/cmake").display())
}

#[test]
fn plain_sources_are_mended_only_in_a_tree_with_cuda() {
    let project = Project::with_pip();
    project
        .write("util.cpp", MISSES_HEADERS)
        .write(
            "log.cpp",
            "#define LOG(text) \"log: \"text\nconst char *a = LOG(\"a\");\n",
        )
        .write("Makefile", "all: util.o log.o\n");
    project.try_sh("cudald g++ -c util.cpp").exits(1);
    project
        .sh("cudald nvcc -c log.cpp -o other.o")
        .says("C++03");
    project
        .sh("cudald run make -O -j2")
        .says("mended: headers that others no longer bring in\n")
        .says("mended: an older dialect");
    project
        .try_sh("rm *.cu *.o; cudald run make")
        .exits(2)
        .has_notes(0);
}

#[test]
fn a_recipe_may_keep_its_messages_in_a_file() {
    let project = Project::with_pip();
    project
        .write("old.cpp", MISSES_HEADERS)
        .write("wrong.cpp", "int a = nothing;\n")
        .write(
            "Makefile",
            "%.o: %.cpp\n\tg++ -c $< 2>$@.log \\\n\t|| (cat $@.log; exit 1)\n",
        )
        .sh("cudald run make old.o")
        .says("mended: headers");
    project
        .try_sh("cudald run make wrong.o")
        .says("the compile of wrong.cpp failed");
}

#[test]
fn an_implicit_declaration_gets_its_header_and_is_never_forgiven() {
    let project = Project::with_pip();
    let Some(gcc) = crate::support::newer_gcc(14) else {
        return;
    };
    let build = format!("cudald run make CC={gcc}");
    project
        .write("known.c", "#define _GNU_SOURCE\n#include <sched.h>\nint f(void) { return sleep(sched_getcpu()) + !getenv(\"A\") + cudaFree(0); }\n")
        .write("unknown.c", "int f(void) { return own(); }\n")
        .sh(&format!("{build} known.o"))
        .says("mended: headers");
    project
        .write(
            "strict.c",
            "#include <string.h>\nchar *f(void) { return strdup(\"\"); }\n",
        )
        .sh(&format!("{build} strict.o CPPFLAGS=-std=c99"))
        .has_notes(1);
    // The C library reads its settings once, so the second one has never counted.
    project
        .write("set.c", "#define _XOPEN_SOURCE 500\n#include <stdio.h>\n#define _GNU_SOURCE\n#include <string.h>
_Static_assert(sizeof strerror_r(0, 0, 0) == sizeof(int), \"GNU's\");\nint f(char *to) { return gethostname(to, 9); }\n")
        .sh(&format!("{build} set.o CPPFLAGS='-D_POSIX_C_SOURCE=200112L -Werror'"))
        .has_notes(1);
    project
        .try_sh(&format!("{build} unknown.o"))
        .exits(2)
        .says("help: declare the function");
    project.sh(&format!(
        "CUDALD_FLAGS=-Wno-error=implicit-function-declaration {build} unknown.o; rm unknown.o"
    ));
    project.sh(&format!(
        "sed -i '1i int own(void);' unknown.c; {build} unknown.o"
    ));
}

#[test]
fn c_that_gcc_14_refuses_is_forgiven_only_in_an_old_project() {
    let Some(gcc) = crate::support::newer_gcc(14) else {
        return;
    };
    let (project, build) = (Project::with_pip(), format!("cudald run make CC={gcc} a.o"));
    project
        .write("a.c", "static count;\nint *address = 5;\n")
        .try_sh(&build)
        .exits(2)
        .says("error[withheld-mend]");
    project
        .write("Makefile", OLD_MAKEFILE)
        .sh(&build)
        .says("(-Wimplicit-int)")
        .says("(-Wint-conversion)");
}

#[test]
fn what_only_cxx03_converts_gets_that_dialect() {
    Project::with_pip()
        .write("a.cpp", "char *none() { return false; }\n")
        .write("b.cpp", "bool is_empty(char *text) { return text == '\\0'; }\n")
        .write("c.cpp", "#include <sstream>\nstd::string c = static_cast<std::ostringstream &>(std::ostringstream() << 1).str();\n")
        .write("Makefile", OLD_MAKEFILE)
        .sh("cudald run make a.o b.o c.o")
        .says("(compiled as C++03)");
}

#[test]
fn permissive_cxx_never_cuts_a_pointer_short() {
    Project::with_pip()
        .write(
            "a.cpp",
            "struct A { int A::low() { return (int)this; } };\n",
        )
        .write("Makefile", OLD_MAKEFILE)
        // The option hides the second error.
        .try_sh("! cudald run make a.o CXXFLAGS=-Wfatal-errors; ! cudald run make a.o CXXFLAGS=-w; cudald run make a.o")
        .exits(2)
        .has_notes(0);
}

#[test]
fn a_library_may_have_moved_into_the_folder_of_its_one_variant() {
    let project = Project::with_pip();
    let build = "CPATH=$PWD/system/include LIBRARY_PATH=$PWD/system/lib cudald run make -B";
    project
        .write("system/include/table/serial/table.h", "int table(void);\n")
        .write(
            "system/lib/table/serial/t.c",
            "int table(void) { return 0; }\n",
        )
        .write(
            "app/a.cu",
            "extern \"C\" {\n#include <table.h>\n}\nint main() { return table(); }\n",
        )
        .write("Makefile", "a:\n\tnvcc app/a.cu -ltable -o a\n")
        .sh("cd system/lib/table/serial && gcc -c t.c && ar rcs libtable.a t.o");
    project.sh(build).says("table/serial");
    project.sh("./a");
    project
        .write("system/include/table/openmpi/table.h", "")
        .try_sh(build)
        .exits(2)
        .has_notes(0);
}

#[test]
fn a_librarys_headers_may_have_moved_into_one_folder_with_a_version() {
    let project = Project::with_pip();
    let build = "CPATH=$PWD/system cudald run make -B a.o";
    project
        .write("system/vision4/vision/core.h", "")
        .write("system/vision4/opencv2/core.hpp", "")
        .write(
            "system/vision4/opencv2/videoio/legacy/constants_c.h",
            "enum { CV_CAP_ANY };",
        )
        .write(
            "a.cpp",
            "#include <vision/core.h>\n#include <opencv2/core.hpp>\nint a = CV_CAP_ANY;\n",
        )
        .sh(build)
        .says("a.cpp:1: compile with -I")
        .says("mended: headers that others");
    project
        .write("system/vision5/vision/core.h", "")
        .try_sh(build)
        .exits(2)
        .has_notes(0);
}

#[test]
fn fortran_may_pass_another_type() {
    if has(&["gfortran"]) {
        Project::with_pip()
            .write(
                "old.f90",
                "subroutine a(x)\nreal x\nend\nsubroutine b(i)\ncall a(i)\nend\n",
            )
            .write("Makefile", OLD_MAKEFILE)
            .sh("cudald run gfortran -c old.f90; ls old.o")
            .says("(-fallow-argument-mismatch");
    }
}

#[test]
fn a_project_from_windows_that_lacks_its_output_folder() {
    let project = Project::with_pip();
    project
        .write("Inc/Sizes.h", "#define WIDTH 2\n")
        .write(
            "src/a.c",
            "#include \"..\\inc\\sizes.h\"\n#include <sizes.h>\nint a[WIDTH * HEIGHT];\n",
        )
        .write(
            "Makefile",
            "obj/x/a.o: ; nvcc -IInc -Xcompiler '/wd4996 /EHsc,/DHEIGHT=3 -MMD' -c src/a.c -o $@\n",
        )
        .sh("cudald run make; nm -S obj/x/a.o")
        .says("00018 B a")
        .never_says("/././")
        .has_notes(3);
}

#[test]
fn only_an_old_project_may_include_a_header_beside_its_source_in_angle_brackets() {
    let project = Project::with_pip();
    project
        .write("src/sizes.h", "#define WIDTH 2\n")
        .write("src/a.c", "#include <sizes.h>\nint a[WIDTH];\n")
        .write("Makefile", "a.o: ; nvcc -c src/a.c\n")
        .try_sh("cudald run make")
        .exits(2)
        .says("CUDALD_WRITTEN_FOR")
        .has_notes(0);
    project
        .sh("CUDALD_WRITTEN_FOR=7.5 cudald run make")
        .says("src/a.c:1: write the name in quotes")
        .never_tells("only Windows");
}

#[test]
fn a_makefile_may_ask_for_a_gpu_and_get_no_answer() {
    let project = Project::with_pip();
    project
        .write(
            "Makefile",
            "N = $(shell false)\nall:\n\tnvcc -arch=sm_$(N) -ptx whole.cu -o /dev/null || echo no\n\
             \tnvcc -gencode arch=compute_$(N),code=sm_$(N) -ptx whole.cu\n",
        )
        .sh("CUDAARCHS=80 cudald run make -s; grep -o sm_80 whole.ptx")
        .prints("no\nsm_80")
        .has_notes(1);
}

#[test]
fn the_machines_mpi_serves_a_makefile_for_a_cray() {
    if !has(&["mpicxx"]) || !system_lacks(&["mpi.h"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .objects("whole")
        .write("a.c", "#include <mpi.h>\nint size(int *n) { return MPI_Comm_size(MPI_COMM_WORLD, n); }\n")
        .write("b.cpp", "#include <mpi.h>\n")
        .write(
            "Makefile",
            "ARCH = sm_35\napp: a.o main.o\n\tCC -c b.cpp\n\tnvcc $^ whole.o -o app\n\tgcc $^ whole.o -lmpi_cxx -o other\n",
        )
        .sh("cudald run make")
        .says("using mpicxx");
    project.runs("app").runs("other");
    if has(&["gfortran", "mpif90"]) {
        project
            .write("f.f90", "use mpi\ncall mpi_init(i)\nend\n")
            .sh("cudald run gfortran -c f.f90")
            .says("gets the folders of mpif90");
    }
    // Open MPI's header leaves such symbols.
    project
        .write("c.c", "extern char ompi_mpi_comm_world; int MPI_Barrier(void *);\nint wait_all(void) { return MPI_Barrier(&ompi_mpi_comm_world); }\n")
        .try_sh("cudald main.o whole.o c.c")
        .exits(1)
        .has_notes(0);
}

#[test]
fn shipped_archives_link_or_are_named() {
    let project = Project::with_pip();
    project
        .objects("whole")
        .write("old.c", "int table[64]; int *where(void) { return table; }\n")
        .write("use.c", "int *where(void); int first(void) { return *where(); }\n")
        .write("mac.o", [0xCF, 0xFA, 0xED, 0xFE, 7, 0, 0, 1])
        .write("Makefile", "app: mac.o ; gcc main.c whole.o mac.o -o app\n")
        .sh("gcc -fno-pie -c old.c; ar rc libold.a old.o; cudald main.c use.c whole.o libold.a -o fixed")
        .says("-no-pie");
    project.runs("fixed");
    project
        .try_sh("cudald run make")
        .says("error[foreign-object]: mac.o is built for macOS");
    project.sh("cp old.c mac.c; cudald run make -B").exits(0);
}

#[test]
fn cmake_4_takes_an_old_project_and_finds_what_is_retired_only_if_it_must() {
    if !has(&["cmake"]) || !system_lacks(&["libcuda.so"]) {
        return;
    }
    let (project, cmake) = (Project::with_pip(), cmake_4());
    let start = "cmake_minimum_required(VERSION 2.8)\nproject(old C)\nfind_package(CUDA REQUIRED)
find_library(MARKS nvToolsExt)\nfind_library(DRIVER cuda)\nadd_executable(app main.c whole.o)\n";
    project
        .objects("whole")
        .write("CMakeLists.txt", format!("{start}message(${{MARKS}})"))
        .sh(&format!("cudald run {cmake} -B optional"))
        .says("MARKS-NOTFOUND")
        .never_says("CMP0074")
        .has_no_message();
    project.sh(&format!(
        "{cmake} -B file -C \"$(cudald cmake-file)\"; {cmake} --build file"
    ));
    project
        .write(
            "CMakeLists.txt",
            format!("{start}target_link_libraries(app ${{MARKS}} ${{DRIVER}})"),
        )
        .sh(&format!(
            "cudald run {cmake} -B needed; {cmake} --build needed"
        ))
        .has_notes(1);
    project.runs("needed/app").runs("file/app");
}

#[test]
fn cmake_4_gets_a_dropped_policy_only_where_the_meaning_stays() {
    let (project, cmake) = (Project::with_pip(), cmake_4());
    let with = |policy| {
        let text = format!(
            "cmake_minimum_required(VERSION 2.8)\ncmake_policy(SET {policy} OLD)\nproject(old NONE)\nadd_custom_target(all_of_it ALL)\n"
        );
        project.write("CMakeLists.txt", text)
    };
    with("CMP0046")
        .sh(&format!(
            "cudald run {cmake} -B one; {cmake} --build one; grep OLD CMakeLists.txt"
        ))
        .has_notes(1);
    with("CMP0054")
        .try_sh(&format!("cudald run {cmake} -B other"))
        .exits(1)
        .says("help: the project needs a CMake before 4");
    project
        .write("lax/CMakeLists.txt", "cmake_minimum_required(VERSION 2.6)\nproject(old NONE)\nadd_custom_target(a)\nadd_dependencies(a gone)\n")
        .try_sh(&format!("cudald run {cmake} -S lax -B strict"))
        .exits(1)
        .says("or the older CMake that it is written for");
    if has(&["/usr/bin/cmake"])
        && project
            .sh("/usr/bin/cmake --version")
            .stdout
            .contains("version 3")
    {
        project
            .sh("rm -r other; cudald run /usr/bin/cmake -B other; cudald run /usr/bin/cmake -S lax -B allowed")
            .has_no_message();
    }
}

#[test]
fn cmake_scripts_may_name_another_machines_toolkit_and_compiler() {
    let (project, cmake) = (Project::with_pip(), cmake_4());
    let start = "set(KIT /opt/cuda-4.1)\nproject(old C)\nadd_executable(app main.c whole.o)
target_link_libraries(app ${KIT}/lib64/libcudart.so)\ninstall(TARGETS app DESTINATION /opt/cuda-4.1/bin)\n";
    // This configures, but could not be built.
    project
        .objects("whole")
        .write("CMakeLists.txt", format!("cmake_minimum_required(VERSION 3.10)\n{start}"))
        .sh(&format!("cudald run {cmake} -B one; {cmake} --build one; grep cuda-4.1/bin one/cmake_install.cmake"))
        .says("mended: /opt/cuda-4.1 does not exist")
        .has_notes(1);
    let end = "find_package(CUDAToolkit)\ntarget_link_libraries(app CUDA::nvToolsExt)\n";
    let has_nvtx = has_header(project.toolkit(), "nvtx3/nvToolsExt.h");
    project
        .write(
            "CMakeLists.txt",
            [start, if has_nvtx { end } else { "" }].concat(),
        )
        .sh(&format!(
            "cudald run {cmake} -B two -DCMAKE_C_COMPILER=gcc-4.4; {cmake} --build two"
        ))
        .says("mended: gcc-4.4 is not on this machine")
        .says("mended: the project names no version of CMake");
    project.runs("one/app").runs("two/app");
}

#[test]
fn cmake_finds_nvml_only_if_it_must() {
    let (project, cmake) = (Project::new(Some(Toolkit::with_libraries())), cmake_4());
    if !has_header(project.toolkit(), "nvml.h") || !system_lacks(&["libnvidia-ml.so"]) {
        return;
    }
    for (how, notes) in [("REQUIRED", 1), ("", 0)] {
        let text = format!(
            "cmake_minimum_required(VERSION 3.18)\nproject(a C)\nfind_library(NVML nvidia-ml {how})\nmessage(${{NVML}})\n"
        );
        project
            .write("CMakeLists.txt", text)
            .sh(&format!("cudald run {cmake} -B in{how}"))
            .says(["NVML-NOTFOUND", "stubs/libnvidia-ml.so"][notes])
            .has_notes(notes);
    }
}

#[test]
fn libtools_program_is_silent_beside_an_older_installed_library() {
    Project::with_pip()
        .write("new.c", "int added(void) { return 0; }\n")
        .write(
            "use.c",
            "int added(void); int main(void) { return added(); }\n",
        )
        .sh(
            "mkdir .libs old; gcc -shared new.c -Wl,-soname,libx.so.1 -o .libs/libx.so
             gcc -shared -xc /dev/null -Wl,-soname,libx.so.1 -o old/libx.so.1
             cudald use.c .libs/libx.so -Wl,-rpath,$PWD/old -o .libs/use",
        )
        .is_silent();
}

#[test]
fn the_old_sdks_glew_is_the_systems() {
    Project::with_pip()
        .objects("whole")
        .write("glew.c", "int glewInit(void) { return 0; }\n")
        .write(
            "use.c",
            "int glewInit(void); int start(void) { return glewInit(); }\n",
        )
        .sh("gcc -c glew.c; ar rc libGLEW.a glew.o; cudald main.c use.c whole.o -L. -lGLEW_x86_64")
        .has_notes(1);
}
