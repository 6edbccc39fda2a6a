//! Builds that ask for the GPU's architecture on a machine that has no GPU.

use std::path::Path;

use crate::support::{Project, has};

fn has_gpu() -> bool {
    Path::new("/dev/nvidiactl").exists()
}

#[test]
fn the_arch_setting_answers_for_nvidia_smi_and_native() {
    if has_gpu() {
        return;
    }
    let project = Project::with_pip();
    project.write(
        "Makefile",
        "SM := $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader | tr -d .)\n\
         all:\n\t$(if $(SM),,$(error no GPU))nvcc -arch=sm_$(SM) -ptx whole.cu\n",
    );
    project
        .try_sh("cudald run make")
        .exits(2)
        .says("error[unknown-gpu]")
        .says("CUDALD_ARCH=80");
    project
        .sh("CUDALD_ARCH=90,86 cudald run make; grep target whole.ptx")
        .says(".target sm_86")
        .says("mended: this machine has no GPU, so nvidia-smi gives sm_86");
    for refused in [
        "cudald run nvidia-smi",
        "CUDALD_ASSUME_GPU=0 cudald run make",
    ] {
        project.sh(&format!("if CUDALD_ARCH=86 {refused}; then exit 1; fi"));
    }
    project
        .sh("CUDALD_ARCH=89 cudald nvcc -arch=native -ptx whole.cu; grep target whole.ptx")
        .prints(".target sm_89")
        .has_notes(1);
}

#[test]
fn the_arch_setting_answers_for_cmakes_native() {
    if has_gpu() || !has(&["cmake"]) {
        return;
    }
    Project::with_pip()
        .write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.24)\nset(CMAKE_CUDA_ARCHITECTURES native)\n\
             project(a CUDA)\nadd_library(a whole.cu)\n",
        )
        .sh(
            "cudald run cmake -B b || true; CUDALD_ARCH=86 cudald run cmake -B b
             CUDALD_VERBOSE=1 cmake --build b",
        )
        .says("`native` gives sm_86")
        .says("code=[sm_86,compute_86]");
}
