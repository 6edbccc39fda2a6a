//! `--gpu`: whether the kernels of a file will run there.

use super::report;
use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, with_each_toolkit};

/// `wanted` reads as "80:native 90:jit".
#[track_caller]
fn runs(project: &Project, arguments: &str, wanted: &str) {
    let gpus: Vec<_> = wanted
        .split(' ')
        .filter_map(|pair| pair.split(':').next())
        .collect();
    let report = report(project, &format!("--gpu {} {arguments}", gpus.join(",")));
    let pair = |on: &serde_json::Value| {
        format!(
            "{}:{}",
            &on["gpu"].as_str().unwrap()[3..],
            on["runs"].as_str().unwrap()
        )
    };
    let found: Vec<_> = report["gpus"]
        .as_array()
        .unwrap()
        .iter()
        .map(pair)
        .collect();
    assert_eq!(found.join(" "), wanted, "{arguments}");
}

fn built_with(options: &str) -> Project {
    let project = Project::with_pip();
    project
        .write("kernel.cu", "__global__ void kernel() {}")
        .sh(&format!("real_nvcc {options} -c kernel.cu"));
    project
}

#[test]
fn machine_code_serves_its_major_version_and_ptx_every_later_gpu() {
    with_each_toolkit(|project| {
        project.objects("whole").sh("cudald main.c whole.o -o app");
        runs(project, "app", "75:no 80:native 89:native 90:jit 120:jit");
        project
            .sh("cudald check --gpu sm_90 app")
            .is_silent()
            .says("on sm_90: its kernels run by JIT from PTX");
        let checked = project.fails("cudald check --gpu sm_75 app");
        checked.finds_only(
            "error[no-code-for-gpu]",
            &["app cannot run on sm_75", "sm_80", "-arch=sm_75"],
        );
    });
}

#[test]
fn machine_code_without_ptx() {
    runs(
        &built_with("-gencode arch=compute_75,code=sm_75"),
        "kernel.o",
        "75:native 80:no 90:no",
    );
}

#[test]
fn ptx_only() {
    runs(
        &built_with("-arch=compute_80"),
        "kernel.o",
        "75:no 80:jit 90:jit",
    );
}

#[test]
fn a_specific_target_runs_on_one_architecture() {
    let project = built_with("-gencode arch=compute_90a,code=[sm_90a,compute_90a]");
    runs(&project, "kernel.o", "89:no 90:native 100:no");
    project
        .sh("cudald check kernel.o --gpu sm_90a")
        .says("machine code for sm_90a; PTX for compute_90a");
}

#[test]
fn a_family_target_runs_in_its_family() {
    runs(
        &built_with("-gencode arch=compute_100f,code=[sm_100f,compute_100f]"),
        "kernel.o",
        "90:no 100:native 103:native 120:no",
    );
}

#[test]
fn relocatable_code_runs_from_its_objects_when_the_linked_image_does_not_fit() {
    with_each_toolkit(|project| {
        project
            .relocatable_objects("user helper")
            .sh("cudald main.c user.o helper.o -o app");
        runs(project, "app", "75:no 86:native 90:jit");
        project.sh(
            "real_nvcc -arch=sm_75 main.c user.o helper.o -o empty; real_nvcc -arch=sm_90 \
             main.c user.o helper.o -o later",
        );
        runs(project, "empty", "75:no 80:native 90:jit");
        runs(project, "later", "80:native 90:native");
    });
}

#[test]
fn relocatable_code_without_ptx() {
    let project = Project::with_pip();
    project.sh("real_nvcc -gencode arch=compute_80,code=sm_80 -rdc=true main.c whole.cu -o app");
    runs(&project, "app", "80:native 90:no");
}

#[test]
fn the_kernels_of_a_programs_libraries_count() {
    let project = Project::with_pip();
    project
        .objects("whole")
        .sh("cudald -shared whole.o -o libwhole.so; cudald main.c -L. -lwhole -o app");
    project
        .fails("cudald check --gpu 75 app")
        .finds_only("error[no-code-for-gpu]", &["libwhole.so"]);
    project
        .sh("gcc -shared -fPIC bridge.c -o plain.so; cudald check --gpu 75 plain.so")
        .is_silent()
        .never_says("sm_75");
}

#[test]
fn a_driver_older_than_the_toolkit() {
    let project = Project::with_pip();
    let checked = project
        .objects("whole")
        .fails("cudald check --gpu 80 --driver 12.9 whole.o");
    checked.finds_only(
        "error[driver-too-old]",
        &["CUDA 13.0", "CUDA 12.9 at most", "update the driver"],
    );
    project
        .sh("cudald check --gpu 80,90 --driver 13.0 whole.o")
        .is_silent();
}

#[test]
fn a_driver_older_than_the_ptx_matters_only_where_the_ptx_is_needed() {
    let Some(conda) = crate::support::Toolkit::conda() else {
        return;
    };
    let project = Project::new(Some(conda));
    runs(
        project.objects("whole"),
        "--driver 12.4 whole.o",
        "80:native 90:no",
    );
    let checked = project.fails("cudald check --gpu 90 --driver 12.4 whole.o");
    checked.finds_only(
        "error[driver-too-old]",
        &["only from its PTX", "-arch=sm_90"],
    );
    runs(&project, "--driver 12.9 whole.o", "90:jit");
}
