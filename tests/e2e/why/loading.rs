//! Files that do not load, and libraries that programs do without.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, system_lacks};

const CALLS_CUDA: &str = "int cudaFree(void *); int go(void) { return cudaFree(0); }";
const RUNTIME: &str = "-L$LIB -l:libcudart.so.13";

#[test]
fn a_plugin_without_its_run_path_is_named_and_the_help_works() {
    if !system_lacks(&["libcudart.so.13"]) {
        return;
    }
    let p = Project::with_pip();
    p.c_library("sub/plugin.so", CALLS_CUDA, RUNTIME)
        .c_program(
            "sub/host",
            r#"return !dlopen("./plugin.so", RTLD_NOW);"#,
            "",
        )
        .c_program(
            "hides",
            r#"dlopen("sub/plugin.so", RTLD_NOW); puts("CPU");"#,
            "",
        );
    p.sh("cudald why ./hides")
        .prints("CPU")
        .finds_only("warning[library-not-found]", &["libcudart.so.13"]);
    let failed = p.fails("cudald why sh -c 'cd sub; ./host; exit 5'");
    failed
        .finds_only(
            "error[library-not-found]",
            &["sub/plugin.so needs libcudart"],
        )
        .never_says("-rpath");
    p.sh(&failed.advised_commands());
    p.sh("cd sub; cudald why ./host").is_silent();
}

#[test]
fn the_file_that_loaded_an_old_copy_first_is_named() {
    let p = Project::new(None);
    let both = r#"dlopen("./a.so", RTLD_NOW); return !dlopen("./b.so", RTLD_NOW);"#;
    p.c_library("old/libhello.so", "int first() {}", "")
        .c_library("new/libhello.so", "int first() {} int second() {}", "")
        .c_library(
            "a.so",
            "int a() { first(); }",
            "-Lold -lhello -Wl,-rpath,$PWD/old",
        )
        .c_library(
            "b.so",
            "int b() { second(); }",
            "-Lnew -lhello -Wl,-rpath,$PWD/new",
        )
        .c_program("host", both, "");
    let failed = p.fails("cudald why ./host");
    let texts = [
        "old/libhello.so, which lacks `second`",
        "a.so has loaded it first",
    ];
    failed.finds_only("error[stale-library]", &texts);
    let preload = failed.stderr.split_whitespace().last().unwrap();
    p.sh(&format!("{preload} ./host"));
}

#[test]
fn a_function_that_is_missing_at_its_first_call_is_explained() {
    let p = Project::new(None);
    p.c_library("new/libhello.so", "int second() { return 0; }", "")
        .c_library("old/libhello.so", "int first() {}", "")
        .c_program(
            "app",
            "return second();",
            "-Lnew -lhello -Wl,-z,lazy,-rpath,$PWD/new",
        );
    p.fails("LD_LIBRARY_PATH=$PWD/old cudald why ./app")
        .finds_only("error[stale-library]", &["old out of LD_LIBRARY_PATH"]);
}

#[test]
fn a_mangled_name_is_explained_for_dlsym_and_an_optional_one_is_not() {
    let p = Project::new(None);
    let asks = |name| format!(r#"return dlsym(dlopen("./k.so", RTLD_NOW), "{name}") ? 0 : 3;"#);
    p.library("k.so", "int answer() { return 42; }", "")
        .c_program("mangled", &asks("answer"), "")
        .c_program("optional", &asks("other"), "");
    p.fails("cudald why ./mangled")
        .finds_only("error[missing-extern-c]", &["k.so", "whoever builds it"]);
    p.try_sh("cudald why ./optional").exits(3).finds_nothing();
}

#[test]
fn a_library_that_was_left_out_or_opened_locally_is_named() {
    let p = Project::new(None);
    let opens = r#"dlopen("far/libhelp.so", RTLD_NOW); return !dlopen("./plugin.so", RTLD_NOW);"#;
    p.c_library("far/libhelp.so", "int help() {}", "")
        .c_library("plugin.so", "int go() { help(); }", "")
        .c_program("host", opens, "");
    p.fails("cudald why ./host")
        .finds_only("error[forgotten-input]", &["far/libhelp.so", "RTLD_GLOBAL"]);
}

#[test]
fn a_missing_device_link_is_explained() {
    let p = Project::with_pip();
    p.relocatable_objects("helper")
        .c_program("host", r#"return !dlopen("./k.so", RTLD_NOW);"#, "")
        .sh("gcc -shared helper.o $RT -o k.so");
    p.fails("cudald why ./host")
        .finds_only("error[missing-device-link]", &["helper.cu"]);
}

#[test]
fn optional_libraries_and_other_versions_are_no_fault() {
    let p = Project::with_pip();
    let tries = r#"dlopen("libno-such.so", RTLD_NOW); dlopen("./mpi.so", RTLD_NOW);
        dlopen("libcudart.so.99", RTLD_NOW); dlopen("libcudart.so.13", RTLD_NOW);
        dlopen("./tensor.so", RTLD_NOW); dlopen("./probes.so", RTLD_NOW); return getenv("FAIL") ? 7 : 0;"#;
    let probes = r#"__attribute__((constructor)) void probe() {
        dlopen("libcuda.so.1", 2); dlopen("libcufft.so.99", 2); }"#;
    p.c_library("gone/libgone.so", "int gone() {}", "")
        .c_library("mpi.so", "int go() { gone(); }", "-Lgone -lgone")
        .c_library("gone/libcutensor.so.2", "int contract() {}", "")
        .c_library(
            "tensor.so",
            "int go() { contract(); }",
            "gone/libcutensor.so.2",
        )
        .c_library("probes.so", probes, "")
        .c_program("app", tries, "-Wl,-rpath,$LIB");
    p.sh("cudald why ./app").is_silent();
    p.try_sh("FAIL=1 cudald why ./app").exits(7).finds_nothing();
}

#[test]
fn a_cuda_library_that_is_opened_by_name_is_found_on_this_machine() {
    if !system_lacks(&["libcudart.so.13"]) {
        return;
    }
    let p = Project::with_pip();
    p.c_program("app", r#"return !dlopen("libcudart.so.13", RTLD_NOW);"#, "");
    let failed = p.fails("cudald why ./app");
    failed.finds_only("error[library-not-found]", &["opens libcudart.so.13"]);
    p.sh(&format!("{}; ./app", failed.advised_commands()));
}

#[test]
fn a_damaged_plugin_and_a_program_in_an_unknown_folder_are_reported() {
    let p = Project::new(None);
    p.write("cut.so", "version https://git-lfs").c_program(
        "host",
        r#"return !dlopen("./cut.so", RTLD_NOW);"#,
        "",
    );
    p.fails("cudald why ./host")
        .finds_only("error[unloadable-library]", &["cut.so"]);
    p.c_library("gone/libgone.so", "int gone() {}", "")
        .c_program("$HOME/app", "gone();", "-Lgone -lgone");
    p.fails("cudald why sh -c 'cd && ./app'")
        .finds_only("error[library-not-found]", &["./app needs libgone.so"]);
}

#[test]
fn run_explains_a_program_that_does_not_load_and_starts_it_once() {
    if !system_lacks(&["libcudart.so.13"]) {
        return;
    }
    let p = Project::with_pip();
    p.c_program("app", "cudaFree(0);", RUNTIME);
    p.try_sh("cudald run ./app")
        .exits(127)
        .says_once("error while loading shared libraries")
        .says("library-not-found")
        .says("cudald fix ./app");
}
