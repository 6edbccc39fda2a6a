//! CMake. The set-ups, versions, generators and toolkits are paired so that each meets several of
//! the others.

use crate::support::{Project, Toolkit, has, tools_folder};

/// A C program with CUDA objects from elsewhere: plain CMake cannot link it.
const C_PROJECT: &str = "
cmake_minimum_required(VERSION 3.21)
project(c_only C)
add_library(bridge SHARED bridge.c user.o helper.o)
add_executable(app caller.c)
target_link_libraries(app bridge)
set_target_properties(app PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS app bridge)
";

/// A device link, a CUDA-language link, and a C link that takes an archive with device code.
const CUDA_PROJECT: &str = "
cmake_minimum_required(VERSION 3.21)
project(with_cuda C CUDA)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
add_library(helper STATIC helper.cu)
set_target_properties(helper PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(bridge SHARED user.cu bridge.c)
target_link_libraries(bridge PRIVATE helper)
add_executable(app caller.c)
target_link_libraries(app bridge)
set_target_properties(app PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS app bridge)
";

const CALLER: &str =
    "#include <stdio.h>\n#include \"caller.h\"\nint main(void) { printf(\"%d\\n\", bridge()); }\n";

const CMAKE_FILE: &str = r#"-DCMAKE_PROJECT_INCLUDE_BEFORE="$(cudald cmake-file)""#;
const LAUNCHERS: &str = "-DCMAKE_C_COMPILER_LAUNCHER=cudald -DCMAKE_C_LINKER_LAUNCHER=cudald";
const MAKE: &str = "'Unix Makefiles'";
const NINJA: &str = "Ninja";

fn system() -> String {
    "cmake".into()
}

fn newest() -> String {
    format!("'{}'", tools_folder().join("python/bin/cmake").display())
}

/// Builds twice, again after touching a header that one object needs, and installs. Gives the first
/// build's commands.
fn builds_and_installs(
    project: &Project,
    cmake: &str,
    configure: &str,
    touched: (&str, &str),
) -> crate::support::Run {
    project
        .write("caller.c", CALLER)
        .write("caller.h", "int bridge(void);\n");
    project.sh(configure).has_no_message();
    let first = project.sh(&format!("CUDALD_VERBOSE=1 {cmake} --build build 2>&1"));
    first.has_no_message();
    project.runs("build/app");
    project
        .sh(&format!("{cmake} --build build"))
        .never_says("Building")
        .never_says("Linking")
        .never_says("Configuring");

    let (header, object) = touched;
    project
        .sh(&format!("touch {header}; {cmake} --build build"))
        .says(object)
        .never_says("bridge.c.o")
        .is_silent();
    project.sh(&format!(
        r#"{cmake} --install build --prefix installed; rm -rf build "$HOME/.local""#
    ));
    project
        .runs("installed/bin/app")
        .sh("CUDALD_VERIFY=strict cudald check installed/bin/app installed/lib/*")
        .never_says("warning");
    project
        .dynamic("installed/bin/app installed/lib/*")
        .never_says("[:")
        .never_says("::")
        .never_says(":]")
        .never_says("/build");
    first
}

fn c_project(toolkit: Option<Toolkit>, cmake: &str, generator: &str, options: &str) {
    let Some(toolkit) = toolkit.filter(|_| has(&["cmake", "ninja"])) else {
        return;
    };
    let project = Project::new(Some(toolkit));
    project
        .relocatable_objects("user helper")
        .write("CMakeLists.txt", C_PROJECT);
    builds_and_installs(
        &project,
        cmake,
        &format!("{cmake} -G {generator} -B build {options}"),
        ("caller.h", "caller.c.o"),
    );
}

/// `wrapper` stands before the configuring command only: what CMake records must be enough for the
/// build.
fn cuda_project(
    toolkit: Option<Toolkit>,
    wrapper: &str,
    cmake: &str,
    generator: &str,
    options: &str,
) {
    let Some(toolkit) = toolkit.filter(|_| has(&["cmake", "ninja"])) else {
        return;
    };
    let project = Project::new(Some(toolkit));
    project.write("CMakeLists.txt", CUDA_PROJECT);
    let configure = format!(
        "{wrapper} {cmake} -G {generator} -B build -DCMAKE_CUDA_ARCHITECTURES=80 {options}"
    );
    let commands =
        builds_and_installs(&project, cmake, &configure, ("launch.h", "user.cu.o")).stdout;
    // Only cudald prints commands here, so each of these steps went through it.
    for output in ["helper.cu.o", "cmake_device_link.o", "libbridge.so", "app"] {
        let makes_it = |line: &str| {
            line.split(" -o ")
                .skip(1)
                .any(|rest| rest.split(' ').next().unwrap().ends_with(output))
        };
        assert!(
            commands.lines().any(makes_it),
            "no command for {output} in\n{commands}"
        );
    }
}

#[test]
fn launchers_with_the_system_cmake_and_make() {
    c_project(Some(Toolkit::pip()), &system(), MAKE, LAUNCHERS);
}

#[test]
fn launchers_with_the_newest_cmake_and_ninja() {
    c_project(Toolkit::conda(), &newest(), NINJA, LAUNCHERS);
}

#[test]
fn as_the_c_compiler_with_the_system_cmake_and_ninja() {
    c_project(
        Toolkit::conda(),
        &system(),
        NINJA,
        "-DCMAKE_C_COMPILER=cudald",
    );
}

#[test]
fn as_the_c_compiler_with_the_newest_cmake_and_make() {
    c_project(
        Some(Toolkit::pip()),
        &newest(),
        MAKE,
        "-DCMAKE_C_COMPILER=cudald",
    );
}

#[test]
fn under_run_with_the_system_cmake_and_make() {
    cuda_project(Some(Toolkit::pip()), "cudald run", &system(), MAKE, "");
}

#[test]
fn under_run_with_the_newest_cmake_and_ninja() {
    cuda_project(Toolkit::conda(), "cudald run", &newest(), NINJA, "");
}

#[test]
fn the_cmake_file_with_the_system_cmake_and_ninja() {
    cuda_project(Toolkit::conda(), "", &system(), NINJA, CMAKE_FILE);
}

#[test]
fn the_cmake_file_with_the_newest_cmake_and_make() {
    cuda_project(Some(Toolkit::pip()), "", &newest(), MAKE, CMAKE_FILE);
}

#[test]
fn the_toolkits_headers_are_system_headers_where_cmake_makes_them_so() {
    let Some(toolkit) = Toolkit::conda() else {
        return;
    };
    let cmake = newest();
    Project::new(Some(toolkit))
        .write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(new CUDA)\nadd_library(a whole.cu)\n\
             target_include_directories(a SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})\n",
        )
        .sh(&format!("cudald run {cmake} -B b; cat b/CMakeFiles/a.dir/*CUDA.rsp"))
        .says("-isystem");
}

#[test]
fn a_compiler_launcher_for_cuda_repairs_its_architecture() {
    let Some(toolkit) = Toolkit::conda().filter(|_| has(&["cmake", "ccache"])) else {
        return;
    };
    let project = Project::new(Some(toolkit));
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p C CUDA)\nadd_executable(app main.c \
         whole.cu)\n\
         set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 30)\n",
    );
    project.sh(
        r#"cmake -B build -DCMAKE_CUDA_COMPILER="$CUDA_HOME/bin/nvcc" -DCMAKE_CUDA_COMPILER_LAUNCHER='cudald;ccache'"#,
    );
    project
        .sh("cmake --build build")
        .says_once("cudald: note")
        .says("sm_50");
    project
        .runs("build/app")
        .sh("cmake --build build --clean-first; ccache --print-stats")
        .says("direct_cache_hit\t1");
}

#[test]
fn the_cmake_file_keeps_a_projects_own_ccache() {
    if !has(&["cmake", "ccache"]) {
        return;
    }
    let project = Project::with_pip();
    project
        .objects("whole")
        .write(
            "sub/CMakeLists.txt",
            "project(sub C)\nadd_library(bridge ../bridge.c)\n",
        )
        .write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nset_property(GLOBAL PROPERTY \
             RULE_LAUNCH_COMPILE ccache)\n\
             set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK \
             ccache)\nadd_subdirectory(sub)\nadd_executable(app main.c whole.o)\n",
        );
    project
        .sh(&format!("cmake -B build {CMAKE_FILE}; cmake --build build"))
        .is_silent();
    project
        .runs("build/app")
        .sh("ccache --print-stats")
        .says("\ncache_miss\t2");
}

#[test]
fn find_package_finds_pips_toolkit_through_the_cmake_file() {
    if !has(&["cmake"]) {
        return;
    }
    let project = Project::with_pip();
    project.objects("whole").write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(p C CXX)\nfind_package(CUDAToolkit \
         REQUIRED)\n\
         add_executable(app main.c whole.o)\ntarget_link_libraries(app CUDA::cudart \
         CUDA::curand)\ninstall(TARGETS app)\n",
    );
    project
        .sh(&format!(
            "cmake -B build {CMAKE_FILE}; cmake --build build; cmake --install build \
             --prefix installed"
        ))
        .is_silent();
    project.sh(r#"rm -r "$HOME/.local""#);
    project.runs("build/app").runs("installed/bin/app");
}

#[test]
fn cmakes_test_of_nvcc_is_mended_for_a_new_glibc() {
    let Some(toolkit) = crate::support::Toolkit::conda().filter(|_| has(&["cmake"])) else {
        return;
    };
    let p = Project::new(Some(toolkit));
    p.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(new C CUDA)\nadd_executable(app main.c whole.cu)\n")
        .sh(r#"export CPLUS_INCLUDE_PATH="$REPOSITORY"/src/mend/rules/kernels/new_glibc/glibc; cudald run cmake -B b; cmake --build b"#)
        .says("glibc's cospi");
    p.runs("b/app");
}
