//! `cudald fix`, and the old runtimes that it finds.

use crate::diagnoses::{Builds, Findings};
use crate::support::{Project, system_lacks};

const RUNTIME: &str = "-L$LIB -l:libcudart.so.13";

/// Builds `app`, which has no run path to the runtime. Returns `None` if the system has that.
fn foreign() -> Option<Project> {
    let p = system_lacks(&["libcudart.so.13"]).then(Project::with_pip)?;
    p.objects("whole").sh(&format!(
        "gcc main.c whole.o {RUNTIME} -lstdc++ -o app; cp app before"
    ));
    Some(p)
}

#[test]
fn a_file_is_replaced_and_not_written_to_and_can_be_restored() {
    let Some(p) = foreign() else { return };
    p.sh("chmod 750 app; ln app cached; ln -s app link; cudald fix --dry-run link; cmp app before")
        .says("new RUNPATH: /");
    p.sh("cudald fix link; cmp cached before; test -L link; test $(stat -c %a app) = 750");
    p.runs("app").sh("cudald fix app").says("needs no change");
    p.sh("mv app moved; cudald fix --undo moved; cmp moved before");
    p.fails("cudald fix --undo moved")
        .says("cannot undo")
        .says("has been restored");
}

#[test]
fn a_full_disk_loses_nothing_and_leaves_nothing() {
    let Some(p) = foreign() else { return };
    p.fails("ulimit -f 8; cudald fix app")
        .says("File too large");
    p.fails("XDG_DATA_HOME=/proc/none cudald fix app")
        .says("cannot keep the original");
    p.sh("cmp app before; find . -name '.cudald*'").prints("");
}

#[test]
fn libraries_that_a_link_left_out_or_that_another_library_needs_are_added() {
    let Some(p) = foreign() else { return };
    p.sh("gcc -shared whole.o -o bare.so; cudald fix bare.so")
        .says("new library: libcudart.so.13");
    p.loads("bare.so", "compute");
    p.sh(&format!(
        "mkdir far; gcc -shared whole.o {RUNTIME} -lstdc++ -Wl,-rpath,/nowhere -o far/libk.so
         gcc main.c -Lfar -lk -Wl,-rpath-link,$LIB -o indirect; cp indirect before"
    ));
    p.fails("cudald fix indirect")
        .says("cudald fix --from FOLDER indirect");
    p.sh("cmp indirect before; cudald fix --from far indirect");
    p.runs("indirect");
}

#[test]
fn files_that_cannot_load_or_are_not_the_users_stay_as_they_are() {
    let Some(p) = foreign() else { return };
    p.relocatable_objects("helper").sh(&format!(
        "gcc -shared helper.o {RUNTIME} -o k.so; cp k.so k.before"
    ));
    p.fails("cudald fix k.so").says("is unchanged");
    p.fails("cp app libcublas.so.13; cudald fix libcublas.so.13")
        .says("NVIDIA's toolkit");
    p.fails("chmod u+s app; cudald fix app").says("set-user-ID");
    p.fails("cudald fix main.c whole.o none")
        .says("main.c")
        .says("whole.o")
        .says("none");
    p.sh("cmp k.so k.before; cmp app before; cmp libcublas.so.13 before");
}

#[test]
fn a_stale_copy_and_a_stub_on_the_run_path_give_way() {
    let p = Project::new(None);
    p.c_library("new/libhello.so", "int second() { return 0; }", "")
        .c_library("old/libhello.so", "int first() {}", "")
        .c_library("stubs/libcuda.so.1", "int cuInit() { return 34; }", "")
        .c_program(
            "app",
            "return second();",
            "-Lnew -lhello -Wl,-rpath,$PWD/old",
        )
        .c_program(
            "stubbed",
            "cuInit(0);",
            "stubs/libcuda.so.1 -Wl,-rpath,$PWD/stubs",
        );
    p.sh("cudald fix --from new app stubbed; ./app");
    p.dynamic("stubbed").never_says("stubs");
}

#[test]
fn cudnn_without_its_parts_gives_way_to_a_whole_copy() {
    if !system_lacks(&["libcudnn_ops.so.9"]) {
        return;
    }
    let p = Project::new(None);
    let main = r#"const char *part = "libcudnn_ops.so";
        int cudnnCreate() { char name[99]; sprintf(name, "%s.9", part); return !dlopen(name, 2); }"#;
    p.c_library("whole/libcudnn.so.9", main, "-Wl,-rpath,'$ORIGIN'")
        .c_library("whole/libcudnn_ops.so.9", "", "")
        .sh("mkdir lone; cp whole/libcudnn.so.9 lone");
    p.c_program(
        "app",
        "return cudnnCreate();",
        "lone/libcudnn.so.9 -Wl,-rpath,$PWD/lone",
    );
    for command in ["check", "why"] {
        p.fails(&format!("cudald {command} ./app"))
            .finds_only("error[library-not-found]", &["libcudnn_ops.so.9"]);
    }
    p.sh("cudald fix --from whole app; ./app");
}

/// The real packages are a gigabyte each, so a script stands in for micromamba.
#[test]
fn an_old_runtime_is_installed_and_found_and_is_no_toolkit() {
    if !system_lacks(&["libcudart.so.10.2", "libcudnn.so.7"]) {
        return;
    }
    let p = Project::new(None);
    let conda = r#"#!/bin/sh
        while [ "$1" != --prefix ]; do shift; done
        mkdir -p $2/conda-meta; cp -R "$3" $2/lib"#;
    p.c_library(
        "cudatoolkit=10.2/libcudart.so.10.2",
        "int cudaFree() { return 0; }",
        "",
    )
    .c_library(
        "cudnn=7/libcudnn.so.7",
        "int cudnnCreate() { return 0; }",
        "",
    )
    .c_program("app", "return cudaFree(0) + cudnnCreate();", "./*=*/lib*")
    .write("../bin/micromamba", conda)
    .sh("chmod +x ../bin/micromamba");
    let failed = p.fails("cudald why ./app");
    failed.finds_only(
        "error[library-not-found]",
        &["install 10.2", "install cudnn7"],
    );
    p.sh(&format!("{}; ./app", failed.advised_commands()));
    p.try_sh("cudald toolkit list")
        .says("runtimes/10.2")
        .never_says("* CUDA 10.2");
    p.fails("cudald toolkit install 9.0").says("9.2 to 11.8");
}
