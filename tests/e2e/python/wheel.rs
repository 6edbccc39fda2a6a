//! Links for a wheel, and other links without absolute run paths.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, with_each_toolkit};

/// Puts the runtime where pip would.
fn install_runtime(project: &Project, site: &str) {
    let major = project.toolkit().major;
    let folder = if major == 12 { "cuda_runtime" } else { "cu13" };
    project.sh(&format!(
        "mkdir -p {site}/nvidia/{folder}/lib
         cp $LIB/libcudart.so.{major} {site}/nvidia/{folder}/lib"
    ));
}

#[test]
fn the_output_loads_where_it_is_installed_and_names_no_folder_of_this_machine() {
    with_each_toolkit(|project| {
        let first = project.environment("first");
        project.torch(&first).objects("whole");
        let package = "build/lib.linux-x86_64-cpython-311/pkg";
        let runtime = match project.toolkit().major {
            12 => "nvidia-cuda-runtime-cu12",
            _ => "nvidia-cuda-runtime==13.*",
        };
        project
            .library(&format!("{package}/libown.so"), "", "")
            .sh(&format!(
                "mkdir {package}/sub; CUDALD_WHEEL=1 cudald -shared whole.o -Wl,--no-as-needed \
                 -L{first}/torch/lib -ltorch_cpu -L{package} -lown -lcudart -Wl,-rpath,$LIB \
                 -o {package}/sub/ext.so"
            ))
            .says_once("cudald: ")
            .says(&format!("depend on {runtime}, torch"));
        project
            .dynamic(&format!("{package}/sub/ext.so"))
            .never_says("[/")
            .never_says(":/");
        project.torch("second");
        install_runtime(project, "second");
        project.sh(&format!("rm -r first; mv {package} second"));
        project.loads("second/pkg/sub/ext.so", "compute");
    });
}

#[test]
fn elsewhere_the_depth_is_a_setting() {
    let project = Project::with_pip();
    install_runtime(&project, "site");
    project
        .objects("whole")
        .sh("export CUDALD_WHEEL=1; mkdir site/pkg
         cudald -shared whole.o -o ext.so; mv ext.so site/pkg
         CUDALD_WHEEL_DEPTH=0 cudald -shared whole.o -o ext.so; mv ext.so site");
    project
        .loads("site/pkg/ext.so", "compute")
        .loads("site/ext.so", "compute");
}

#[test]
fn a_library_that_no_package_has_is_named_and_symbols_are_still_checked() {
    let project = Project::with_pip();
    project
        .objects("whole")
        .library("vendor/libvendor.so", "", "")
        .write(
            "ext.c",
            "int gone(void); int PyInit_ext(void) { return gone(); }",
        )
        .sh(
            "mkdir -p build/lib; CUDALD_WHEEL=1 cudald -shared -fPIC ext.c whole.o \
             -Wl,--no-as-needed -Lvendor -lvendor -o build/lib/ext.so",
        )
        .says("no run path leads to libvendor.so")
        .says("warning[undefined-symbol]");
    project
        .dynamic("build/lib/ext.so")
        .says("[$ORIGIN/nvidia/cu13/lib]");
}

#[test]
fn a_wheel_in_pips_temporary_environment_implies_it() {
    let project = Project::with_pip();
    let overlay = "pip-build-env-x1/overlay";
    install_runtime(&project, &format!("{overlay}/lib/python3.11/site-packages"));
    project
        .objects("whole")
        .sh(&format!(
            "PATH=$PWD/{overlay}/bin:$PATH cudald -shared whole.o -o ext.so"
        ))
        .says("temporary");
    project
        .dynamic("ext.so")
        .says("[$ORIGIN/../nvidia/cu13/lib]");
}

#[test]
fn without_run_paths_a_link_is_not_failed_for_want_of_them() {
    let project = Project::with_pip();
    let link = "CUDALD_RUN_PATHS=0 cudald -shared whole.o -o ext.so";
    project.objects("whole").sh(link).is_silent();
    project.dynamic("ext.so").never_says("PATH");
    project
        .library("gone/libgone.so", "", "")
        .library("libfront.so", "", "-Wl,--no-as-needed -Lgone -lgone")
        .fails(&format!("{link} -Wl,--no-as-needed -L. -lfront"))
        .finds_only("error[library-not-found]", &["libgone.so"]);
}

#[test]
fn a_static_runtime_that_the_line_overrides_gets_a_note() {
    let project = Project::with_pip();
    let link = "CUDALD_CUDART=static cudald -shared whole.o -o ext.so";
    project.objects("whole").sh(link).is_silent();
    project.dynamic("ext.so").never_says("libcudart");
    project
        .sh(&format!("{link} -lcudart"))
        .says_once("has no effect");
    project.dynamic("ext.so").says("libcudart");
}
