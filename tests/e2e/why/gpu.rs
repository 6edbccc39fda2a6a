//! Tests the failures that come after loading. A small library answers in the driver's place.

use crate::check::DRIVER;
use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, system_lacks};

/// A stub imports none of the functions with which a real driver reaches the GPU.
const NO_STUB: &str = "int reach() { return open(0, 0); }";
const USES_DRIVER: &str = r#"return dlopen("libcuda.so.1", RTLD_NOW) ? 0 : 3;"#;

#[test]
fn no_driver_is_an_error_only_if_the_command_fails() {
    if !system_lacks(&["libcuda.so.1"]) {
        return;
    }
    let p = Project::new(None);
    p.c_program("app", USES_DRIVER, "");
    p.fails("cudald why ./app")
        .finds_only("error[no-driver]", &["--gpus all"]);
    p.sh("cudald why sh -c './app || true'")
        .finds_only("warning[no-driver]", &[]);
}

#[test]
fn a_stub_and_a_compat_driver_are_named() {
    let p = Project::new(None);
    let compat = DRIVER.replacen("return 0", "return 803", 1) + NO_STUB;
    p.c_program("app", USES_DRIVER, "")
        .c_library("stubs/libcuda.so.1", "int cuInit() { return 34; }", "")
        .c_library("compat/libcuda.so.1", &compat, "");
    p.fails("LD_LIBRARY_PATH=$PWD/stubs cudald why ./app")
        .finds_only("error[driver-stub]", &["through LD_LIBRARY_PATH"]);
    let runtime = Project::with_pip();
    runtime
        .c_program("app", "return cudaFree(0);", "$RT")
        .c_library("stubs/libcuda.so.1", "int cuInit() { return 34; }", "")
        .fails("LD_LIBRARY_PATH=$PWD/stubs cudald why ./app")
        .finds_only("error[driver-stub]", &[]);
    let no_gpu = DRIVER.replacen("return 0", "return 100", 1) + NO_STUB;
    p.c_library("login/libcuda.so.1", &no_gpu, "")
        .sh("LD_LIBRARY_PATH=$PWD/login cudald doctor")
        .finds_only("warning[driver-does-not-start]", &["100"]);
    for command in ["why ./app", "doctor"] {
        let texts = [
            "compat/libcuda.so.1",
            "803",
            "compat out of LD_LIBRARY_PATH",
        ];
        p.fails(&format!("LD_LIBRARY_PATH=$PWD/compat cudald {command}"))
            .finds_only("error[driver-does-not-start]", &texts);
    }
}

#[test]
fn kernels_ptx_files_and_runtimes_are_judged_against_the_driver() {
    let p = Project::with_pip();
    let driver = |gpu: &str, cuda: &str| {
        let source = DRIVER.replace("7 : 5", gpu).replace("13000", cuda) + NO_STUB;
        p.c_library("driver/libcuda.so.1", &source, "");
    };
    let why = |words: &str| p.try_sh(&format!("LD_LIBRARY_PATH=$PWD/driver cudald why {words}"));
    p.objects("whole")
        .c_program("app", USES_DRIVER, "whole.o $RT")
        .c_program("jit", &format!(r#"fopen("k.ptx", "r"); {USES_DRIVER}"#), "")
        .write(
            "k.ptx",
            "// made by nvcc\n.version 9.1\n.target sm_75, debug\n",
        )
        .write("unused.ptx", ".version 9.2\n.target sm_75\n");
    driver("7 : 5", "13000");
    why("./app")
        .exits(1)
        .finds_only("error[no-code-for-gpu]", &["sm_75", "209"]);
    why("./jit")
        .exits(1)
        .finds_only("error[driver-too-old]", &["k.ptx", "13.1", "222"]);
    driver("8 : 0", "12040");
    why("./app")
        .exits(1)
        .finds_only("error[driver-too-old]", &["needs CUDA 13"]);
    driver("8 : 0", "13010");
    why("sh -c './app && ./jit'").exits(0).is_silent();

    let two = format!(r#"dlopen("./libcudart.so.12", RTLD_NOW); {USES_DRIVER}"#);
    p.c_library("libcudart.so.12", "", "")
        .c_program("two", &two, "whole.o $RT");
    why("./two")
        .exits(0)
        .finds_only("warning[mixed-cudart]", &["libcudart.so.12"]);
}
