//! Code that is added for the GPU that the user has.

use crate::support::Project;

const SM_75: &str = "cudald -gencode arch=compute_75,code=sm_75";
const HIDDEN: &str = "CUDA_VISIBLE_DEVICES=";

#[test]
fn code_for_the_chosen_gpu_is_added_from_the_lines_own_virtual_architecture() {
    let project = Project::with_pip();
    project
        .write("only.h", "#if __CUDA_ARCH__ > 750\n#error newer\n#endif\n")
        .sh(&format!(
            "CUDAARCHS=90 {SM_75} -include only.h -rdc=true main.c whole.cu -o app"
        ))
        .says_once("adding sm_90 code from compute_75");
    project.sh("cudald check --gpu sm_90 app; cudald check --gpu sm_75 app");
    for line in [
        format!("{HIDDEN} {SM_75} -c"),
        format!("CUDAARCHS=90 {SM_75} -cubin"),
        format!("CUDAARCHS=90 {SM_75} --cudald-no-add-gpu-code -c"),
        format!("{HIDDEN} CUDAARCHS=90 cudald -arch=sm_75 -c"),
    ] {
        project
            .sh(&format!("{line} --cudald-dry-run whole.cu"))
            .never_says("sm_90");
    }
}

#[test]
fn a_retired_architecture_becomes_machine_code_for_the_chosen_gpu_with_ptx() {
    let project = Project::with_pip();
    let line = format!("{HIDDEN} CUDAARCHS=90 cudald nvcc -arch=sm_35 whole.cu");
    project
        .sh(&format!("touch host.c; {line} host.c -c"))
        .says("using sm_90 with the PTX of compute_75")
        .has_notes(1);
    project
        .sh("cudald check --gpu sm_80 whole.o")
        .says("machine code for sm_90; PTX")
        .never_says("sm_75");
    project.sh(&format!(
        "{line} -cubin; grep -q -- '-arch sm_90' whole.cubin"
    ));
}

#[test]
fn a_cxx_file_that_turns_out_to_hold_kernels_gets_it_too() {
    Project::with_pip()
        .sh("cp whole.cu whole.cpp
             CUDAARCHS=90 cudald nvcc -gencode arch=compute_75,code=sm_75 main.c whole.cpp -o app
             cudald check --gpu sm_90 app")
        .says_once("adding sm_90 code from compute_75");
}

#[test]
fn a_gpu_that_is_older_than_the_code_gets_a_warning() {
    let project = Project::with_pip();
    let line = "CUDAARCHS=75 cudald -arch=sm_80 -c helper.cu";
    let advice = "-gencode arch=compute_75,code=sm_75";
    project
        .sh(line)
        .says("warning[no-code-for-gpu]: helper.cu is built for sm_80")
        .says(advice);
    project.sh(&format!("{line} {advice}")).is_silent();
}

/// An sm_80 has room for 2048 threads on a multiprocessor, and an sm_120 for 1536.
#[test]
fn an_addition_that_does_not_compile_is_taken_back() {
    let project = Project::with_pip();
    project
        .write(
            "wide.cu",
            "__global__ void __launch_bounds__(1024, 2) wide(int *p) { *p = 1; }\n",
        )
        .sh(&format!(
            "{HIDDEN} CUDAARCHS=120 cudald -gencode arch=compute_80,code=sm_80 -Xptxas -Werror -c \
             wide.cu; cudald check --gpu sm_80 wide.o"
        ))
        .says("does not compile with -gencode=arch=compute_80,code=sm_120")
        .has_notes(0)
        .never_says("ptxas");
}

/// A driver of our own shows a GPU on any machine, and counts how often it is started.
#[test]
fn the_driver_is_started_once_for_all_compiles() {
    let project = Project::with_pip();
    project.write(
        "driver.c",
        r#"#include <stdlib.h>
        int cuInit(unsigned flags) { return system("echo >>started"); }
        int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
        int cuDeviceGetCount(int *count) { *count = 1; return 0; }
        int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
        int cuDeviceGetName(char *name, int size, int device) { *name = 0; return 0; }
        int cuDeviceGetAttribute(int *value, int what, int device) { *value = what == 75 ? 8 : 9; return 0; }"#,
    );
    project
        .sh(&format!(
            "gcc -shared -fPIC driver.c -o libcuda.so.1; export LD_LIBRARY_PATH=$PWD
             seq 4 | xargs -P4 -IN {SM_75} --cudald-dry-run -c whole.cu >steps
             grep -c arch=compute_75,code=sm_89 steps; wc -l <started"
        ))
        .prints("4\n1")
        .says("no code for this machine's GPU, an sm_89");
}
