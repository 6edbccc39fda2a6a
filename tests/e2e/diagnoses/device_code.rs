//! Relocatable device code, and the device links that cover it or fail to.

use super::{Builds, Findings};
use crate::support::{Project, with_each_toolkit};

const DEVICE_LINK: &str = "real_nvcc -Xcompiler -fPIC -dlink";

fn with_device_link() -> Project {
    let project = Project::with_pip();
    project.relocatable_objects("user helper").sh(&format!(
        "{DEVICE_LINK} -arch=sm_80 user.o helper.o -o link.o"
    ));
    project
}

#[test]
fn a_call_across_files_without_dc() {
    with_each_toolkit(|project| {
        let texts = ["user.cu calls the device function `twice(int)`", "-dc"];
        project
            .fails("cudald -c user.cu")
            .finds_only("error[needs-rdc]", &texts);
    });
}

#[test]
fn a_need_for_dc_that_nvcc_lets_pass() {
    let project = Project::with_pip();
    project
        .sh("cudald -arch=compute_80 -c dangling.cu")
        .finds_only("warning[needs-rdc]", &["`absent(int)`"]);
    project.write(
        "data.cu",
        "extern __device__ int total; __global__ void add() { total++; }",
    );
    project
        .sh("cudald -c data.cu")
        .finds_only("warning[needs-rdc]", &["`total`", "private copy"]);
    // The driver provides these functions.
    project.write(
        "say.cu",
        "#include <cstdio>\n#include <cassert>\n__global__ void say(int n) { assert(n); \
         printf(\"%p\", malloc(n)); }",
    );
    project.sh("cudald -arch=compute_80 -c say.cu").is_silent();
}

#[test]
fn a_launch_from_a_kernel_without_dc() {
    Project::with_pip()
        .fails("cudald -c nested.cu")
        .finds_only("error[needs-rdc]", &["nested.cu launches a kernel"]);
}

#[test]
fn a_definition_that_was_compiled_without_dc() {
    with_each_toolkit(|project| {
        let failed = project
            .relocatable_objects("user")
            .objects("helper")
            .fails("cudald main.c user.o helper.o");
        failed.finds_only(
            "error[needs-rdc]",
            &["user.o needs `twice(int)`", "compile helper.o with -dc"],
        );
    });
}

#[test]
fn a_device_function_in_a_shared_library() {
    with_each_toolkit(|project| {
        project
            .relocatable_objects("user helper dangling")
            .sh("cudald -shared helper.o -o libhelper.so");
        let texts = [
            "user.o needs `twice(int)`",
            "libhelper.so",
            "static library",
        ];
        for line in ["main.c user.o", "-dlink user.o"] {
            let failed = project.fails(&format!("cudald {line} -L. -lhelper"));
            failed.finds_only("error[device-symbol-in-shared-library]", &texts);
        }
        let failed = project.fails("cudald -shared dangling.o -L. -lhelper");
        failed.finds_only(
            "error[undefined-device-symbol]",
            &["dangling.o needs `absent(int)`", "-nodlink"],
        );
    });
}

#[test]
fn a_device_function_that_nothing_on_the_line_defines() {
    let project = Project::with_pip();
    let failed = project
        .relocatable_objects("user")
        .fails("cudald main.c user.o");
    failed.finds_only(
        "error[undefined-device-symbol]",
        &["user.o needs `twice(int)`", "compiled with -dc"],
    );
    project
        .relocatable_objects("helper")
        .sh("cudald main.c user.o helper.o")
        .is_silent();
}

#[test]
fn relocatable_code_that_no_device_link_covers() {
    let project = Project::with_pip();
    project.relocatable_objects("user helper");
    let texts = ["user.o", "user.cu", "-dlink"];
    project
        .fails("cudald -nodlink main.c user.o helper.o")
        .finds("error[missing-device-link]", &texts);
    project
        .sh("cudald -shared -nodlink user.o helper.o -o liblater.so")
        .is_silent();
    let checked = project.fails("cudald check liblater.so");
    checked
        .says("device link: still needed")
        .finds("error[missing-device-link]", &["liblater.so", "helper.cu"]);
    project
        .sh("cudald main.c -L. -llater -o app; cudald check app")
        .is_silent();
}

#[test]
fn a_device_link_without_its_modules() {
    let project = with_device_link();
    let texts = [
        "link.o holds a device link of helper.cu",
        "add the object of helper.cu",
    ];
    project
        .fails("cudald main.c user.o link.o")
        .finds_only("error[device-link-without-modules]", &texts);
    project
        .fails("cudald -shared user.o link.o -o lib.so")
        .finds_only("error[device-link-without-modules]", &texts);
    let checked = project.fails("gcc -shared user.o link.o $RT -o lib.so; cudald check lib.so");
    checked.finds_only(
        "error[device-link-without-modules]",
        &["lib.so", "helper.cu"],
    );
    project
        .sh("cudald main.c user.o helper.o link.o -o app; cudald check app")
        .is_silent();
}

#[test]
fn a_device_link_of_modules_that_a_library_keeps_to_itself() {
    let project = with_device_link();
    let failed = project
        .fails("cudald -shared user.o helper.o -o libparts.so; cudald main.c link.o -L. -lparts");
    failed.finds(
        "error[device-link-without-modules]",
        &["helper.cu", "link ./libparts.so with -nodlink"],
    );
    project.sh("cudald main.c -L. -lparts").is_silent();
    project.sh("cudald -shared -nodlink user.o helper.o -o libparts.so; cudald main.c link.o -L. -lparts").is_silent();
}

#[test]
fn a_device_link_older_than_its_modules() {
    let project = with_device_link();
    project.sh("touch -d '2 hours ago' user.o; touch -d '1 hour ago' link.o");
    for line in ["main.c", "-shared"] {
        let linked = project.sh(&format!("cudald {line} user.o helper.o link.o"));
        linked.finds_only(
            "warning[stale-device-link]",
            &["link.o is older than helper.o\n", "-dlink step again"],
        );
    }
    // An archive is always newer than its members.
    project
        .sh("ar rc libparts.a user.o helper.o; cudald main.c link.o libparts.a")
        .is_silent();
}

#[test]
fn two_device_links_of_one_module() {
    let project = with_device_link();
    project.sh(&format!("{DEVICE_LINK} -arch=sm_80 helper.o -o second.o"));
    for line in ["main.c", "-shared"] {
        let failed = project.fails(&format!("cudald {line} user.o helper.o link.o second.o"));
        failed.finds_only(
            "error[overlapping-device-links]",
            &["link.o and second.o", "of helper.cu"],
        );
    }
    project
        .relocatable_objects("nested")
        .sh(&format!("{DEVICE_LINK} -arch=sm_80 nested.o -o third.o"));
    project
        .sh("cudald main.c nested.o third.o helper.o second.o")
        .is_silent();
}

#[test]
fn a_device_link_for_another_architecture() {
    with_each_toolkit(|project| {
        project.relocatable_objects("user helper").sh(&format!(
            "{DEVICE_LINK} -arch=sm_75 user.o helper.o -o link.o"
        ));
        let linked = project.sh("cudald main.c user.o helper.o link.o -o app");
        linked.finds_only(
            "warning[device-link-architecture]",
            &["link.o: sm_75", "user.o: sm_80", "-arch=sm_80"],
        );
        project
            .sh("cudald check app")
            .finds_only("warning[device-link-architecture]", &["app", "-arch=sm_80"]);
        // nvlink makes sm_86 from sm_80 machine code, and sm_90 from the PTX.
        for arch in ["sm_86", "sm_90"] {
            project.sh(&format!(
                "{DEVICE_LINK} -arch={arch} user.o helper.o -o link.o"
            ));
            project
                .sh("cudald main.c user.o helper.o link.o -o app; cudald check app")
                .is_silent();
        }
    });
}

#[test]
fn objects_with_no_architecture_in_common() {
    let project = Project::with_pip();
    project
        .relocatable_objects("user")
        .sh("real_nvcc -gencode arch=compute_75,code=sm_75 -dc helper.cu");
    let failed = project.fails("cudald main.c user.o helper.o");
    failed.finds_only(
        "error[device-link-architecture]",
        &["helper.o: sm_75", "user.o: sm_80", "the same -arch"],
    );
}
