//! CMake's configure step under `cudald run`: when it runs again, and what the build folder records.

use crate::support::{Project, Toolkit, has, tools_folder};

const START: &str = "cmake_minimum_required(VERSION 3.10)\n";
/// Counts the runs of the configure step in the file `runs`.
const COUNT: &str = "file(APPEND ${CMAKE_SOURCE_DIR}/runs x)\n";
const OLD_PROJECT: &str = "project(old C)\nadd_executable(app free.c)\n\
    target_link_libraries(app /usr/local/cuda-10.2/lib64/libcudart.so)\n";
const FREE: &str = "int cudaFree(void *); int main(void) { return cudaFree(0); }\n";
const PLAIN: &str = "int main(void) { return 0; }\n";

/// Runs the test with the system's CMake and with CMake 4.
fn with_each_cmake(test: impl Fn(&Project, &str)) {
    let newest = format!("'{}'", tools_folder().join("python/bin/cmake").display());
    for cmake in ["cmake", &newest] {
        if has(&["cmake", "ninja"]) {
            test(&Project::with_pip(), cmake);
        }
    }
}

#[test]
fn a_build_folder_keeps_its_mends() {
    with_each_cmake(|project, cmake| {
        project
            .write("free.c", FREE)
            .write("CMakeLists.txt", [START, COUNT, OLD_PROJECT].concat())
            .sh(&format!(
                "cudald run {cmake} -S=. -B b; {cmake} --build b; rm runs"
            ))
            .has_notes(1);
        project
            .sh(&format!(
                "(cd b; cudald run {cmake} . >log; cudald run make >log)
                 touch CMakeLists.txt; cudald run make -C b >log
                 touch CMakeLists.txt; {cmake} --build b >log
                 touch CMakeLists.txt; make -C b >log; cat runs"
            ))
            .prints("xxxx");
        project
            .sh(&format!("cudald run {cmake} --build b"))
            .is_silent();
    });
}

#[test]
fn presets_workflows_and_several_configurations_are_mended() {
    let presets = r#"{"version": 6,
        "configurePresets": [{"name": "p", "binaryDir": "out/p", "generator": "Ninja Multi-Config",
                              "cacheVariables": {"CMAKE_C_COMPILER": "gcc-4.4"}}],
        "buildPresets": [{"name": "p", "configurePreset": "p"}],
        "workflowPresets": [{"name": "p", "steps": [{"type": "configure", "name": "p"},
                                                    {"type": "build", "name": "p"}]}]}"#;
    with_each_cmake(|project, cmake| {
        project
            .write("free.c", FREE)
            .write("CMakePresets.json", presets)
            .write("CMakeLists.txt", [START, OLD_PROJECT].concat())
            .sh(&format!(
                "cudald run {cmake} --workflow --preset p; rm out/p/Debug/app
                 touch CMakeLists.txt; cudald run ninja -C out/p; rm out/p/Debug/app
                 touch CMakeLists.txt; ninja -C out/p; ls out/p/Debug/app"
            ))
            .says("mended: gcc-4.4 is not on this machine");
    });
}

#[test]
fn an_external_project_and_a_script_that_has_changed_are_mended() {
    let outer = "project(outer NONE)\ninclude(ExternalProject)\n\
        ExternalProject_Add(old SOURCE_DIR ${CMAKE_SOURCE_DIR}/old INSTALL_COMMAND \"\")\n";
    with_each_cmake(|project, cmake| {
        let generator = if cmake == "cmake" { "-GNinja" } else { "" };
        project
            .write("old/free.c", FREE)
            .write("old/CMakeLists.txt", [START, OLD_PROJECT].concat())
            .write("CMakeLists.txt", [START, outer].concat())
            .sh(&format!(
                "cudald run {cmake} -B b {generator}; cudald run {cmake} --build b"
            ))
            .says("mended: /usr/local/cuda-10.2 does not exist");
        project
            .write("CMakeLists.txt", [START, "project(old NONE)\n"].concat())
            .sh(&format!(
                "cudald run {cmake} -B c; cp old/* .; cudald run make -C c; ls c/app"
            ));
    });
}

#[test]
fn a_step_runs_again_only_for_an_error_that_a_mend_answers() {
    let mentions = "add_custom_target(say ALL echo /usr/local/cuda-10.2/lib64/libcudart.so)\n\
        find_program(DOCS no-such-tool)\nfind_library(MARKS nvToolsExt)\n\n\n\n";
    with_each_cmake(|project, cmake| {
        let runs = |end: &str| {
            let text = [START, "project(a NONE)\nset(CMAKE_FIND_LIBRARY_PREFIXES lib)\nset(CMAKE_FIND_LIBRARY_SUFFIXES .a)\n", COUNT, mentions, end].concat();
            project.write("CMakeLists.txt", text).sh(&format!(
                "rm -rf b runs; cudald run {cmake} -B b >log && {cmake} --build b >log || true; cat runs"
            ))
        };
        runs("").prints("x").is_silent();
        project.sh("cat log").says("/usr/local/cuda-10.2/lib64");
        runs("message(FATAL_ERROR \"choose CUDA or HIP\")").prints("x");
        runs("if(NOT DOCS)\nmessage(FATAL_ERROR \"no docs\")\nendif()").prints("x");
        runs("if(NOT MARKS)\nmessage(FATAL_ERROR \"no marks\")\nendif()")
            .prints("xx")
            .has_notes(1);
        runs("find_library(P_LIBRARY nvToolsExt PATHS /usr/local/cuda-10.2/lib64)\nset(P_FOUND ${P_LIBRARY})\n\n\n\n\
              if(NOT P_FOUND)\nmessage(FATAL_ERROR no)\nendif()")
            .prints("xx")
            .says("is shown stand-ins")
            .never_finds("failed-step");
        runs("if(NOT EXISTS /opt/cuda-5.0/include)\nmessage(FATAL_ERROR no)\nendif()").prints("xx");
    });
}

#[test]
fn a_folder_keeps_its_compilers_and_a_plain_project_gets_the_real_ones() {
    let plain = "project(a C)\noption(FEATURE \"\" OFF)\nadd_executable(app plain.c)\n";
    with_each_cmake(|project, cmake| {
        project
            .write("plain.c", PLAIN)
            .write("CMakeLists.txt", [START, plain].concat())
            .sh(&format!(
                "CC=/usr/bin/gcc cudald run {cmake} -B a -DFEATURE=ON; rm -r ~/.local; {cmake} --build a
                 echo 'add_executable(gpu main.c whole.o) # CUDA' >>CMakeLists.txt"
            ))
            .is_silent();
        project
            .objects("whole")
            .sh(&format!(
                "cudald run {cmake} -B a -DCMAKE_C_COMPILER=gcc; cudald run {cmake} --build a
                 grep FEATURE:BOOL=ON a/CMakeCache.txt"
            ))
            .is_silent();
        project.runs("a/gpu");
    });
}

#[test]
fn a_missing_nvcc_is_replaced_though_the_first_run_has_spoilt_the_cache() {
    if has(&["cmake"]) {
        let text = "set(CMAKE_CUDA_COMPILER /usr/local/cuda-10.2/bin/nvcc)\nproject(a CUDA)\n";
        Project::with_pip()
            .write("CMakeLists.txt", [START, text].concat())
            .sh("cudald run cmake -B b")
            .says("mended: /usr/local/cuda-10.2 does not exist");
    }
}

#[test]
fn an_installed_package_names_the_toolkit_and_not_the_view() {
    let exports = "project(a C)\nfind_package(CUDAToolkit REQUIRED)\nadd_library(a INTERFACE)
        target_include_directories(a INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
        target_link_libraries(a INTERFACE ${CUDA_cudart_static_LIBRARY} -L${CUDAToolkit_LIBRARY_DIR})
        configure_file(in aConfig.cmake)\ninstall(FILES ${CMAKE_BINARY_DIR}/aConfig.cmake DESTINATION .)
        install(TARGETS a EXPORT a)\ninstall(EXPORT a DESTINATION .)\n";
    with_each_cmake(|project, cmake| {
        let root = Toolkit::pip().root.display().to_string();
        project
            .write("in", "set(NVCC \"${CUDAToolkit_NVCC_EXECUTABLE}\")\n")
            .write("CMakeLists.txt", [START, exports].concat())
            .sh(&format!(
                "cudald run {cmake} -B b >log; {cmake} --install b --prefix p; cat p/*"
            ))
            .never_says("/views/")
            .says(&format!("{root}/include"))
            .says(&format!("{root}/lib/libcudart_static.a;-L{root}/lib\""))
            .says(&format!("{root}/bin/nvcc"));
    });
}
