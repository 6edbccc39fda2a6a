//! Tests what the report holds, as text and as JSON, and the exit status.

use serde_json::{Value, json};

use super::report;
use crate::diagnoses::{Builds, Findings, calling};
use crate::support::{Project, has, with_each_toolkit};

#[test]
fn the_tree_shows_how_each_library_was_found() {
    with_each_toolkit(|project| {
        project
            .objects("whole")
            .sh("cudald -shared whole.o -o libwhole.so; cudald main.c -L. -lwhole -o app");
        let major = project.toolkit().major;
        let checked = project.sh("cudald check app");
        checked
            .is_silent()
            .says("app: program\n  libwhole.so => /")
            .says("/libwhole.so (RUNPATH)\n");
        checked
            .says(&format!("\n    libcudart.so.{major} => "))
            .says("libc.so.6 (ld.so.cache)");
        let version = if major == 13 { "13.0" } else { "12.9" };
        let code =
            format!("device code: machine code for sm_80; PTX for compute_80; from CUDA {version}");
        project
            .sh("cudald check libwhole.so")
            .says("libwhole.so: shared library")
            .says(&code);
    });
}

#[test]
fn the_json_has_the_documented_shape() {
    let project = Project::with_pip();
    project.objects("whole").compiled("gone.c", "int gone;");
    project.sh(
        "gcc -shared gone.o -o libgone.so; gcc -shared whole.o $RT -Wl,--no-as-needed -L. \
         -lgone -o lib.so",
    );
    let run = project.fails("rm libgone.so; cudald check --json --gpu sm_90 lib.so");
    let mut all: Value = serde_json::from_str(&run.is_silent().stdout).unwrap();
    let file = &mut all["files"][0];
    let (dependencies, evidence) = (
        file["dependencies"].take(),
        file["findings"][0]["evidence"].take(),
    );
    let cudart = project.toolkit().lib.join("libcudart.so.13");
    let found = json!({"name": "libcudart.so.13", "needed_by": "lib.so",
        "path": cudart, "found_by": "RUNPATH"});
    let lost = json!({"name": "libgone.so", "needed_by": "lib.so", "path": null, "found_by": null});
    assert!(
        [found, lost]
            .iter()
            .all(|one| dependencies.as_array().unwrap().contains(one)),
        "{dependencies:#}"
    );
    assert!(evidence[0].as_str().unwrap().starts_with("looked for "));
    let expected = json!({"format": 1, "files": [{
        "path": "lib.so",
        "kind": "library",
        "dependencies": null,
        "host_symbols": [],
        "device_code": {
            "architectures": ["sm_80"], "ptx": ["compute_80"], "lto": [], "toolkits": ["13.0"], "needs_device_link": false
        },
        "gpus": [{"gpu": "sm_90", "runs": "jit"}],
        "findings": [{
            "name": "library-not-found",
            "severity": "error",
            "message": "lib.so needs libgone.so, which the loader will not find",
            "evidence": null,
            "help": "install the package that has libgone.so; if a folder on this machine has it, \
                run `cudald fix --from FOLDER lib.so`; if you build the file yourself, link lib.so \
                with -Wl,-rpath,ITS_FOLDER"
        }]
    }]});
    assert_eq!(all, expected);
    let manual = include_str!("../../../docs/check.md");
    let file = &expected["files"][0];
    for part in [
        &expected,
        file,
        &file["device_code"],
        &file["gpus"][0],
        &file["findings"][0],
        &dependencies[0],
    ] {
        part.as_object()
            .unwrap()
            .keys()
            .for_each(|key| assert!(manual.contains(&format!("`{key}`")), "{key}"));
    }
}

#[test]
fn objects_and_archives_say_whether_they_need_a_device_link() {
    with_each_toolkit(|project| {
        project.objects("whole").relocatable_objects("user helper");
        project.sh(
            "cudald -dlink user.o helper.o -o link.o; ar rc open.a user.o helper.o; ar rcT \
             done.a user.o helper.o link.o",
        );
        let cases = [
            ("whole.o", "object", false),
            ("user.o", "object", true),
            ("open.a", "archive", true),
            ("done.a", "archive", false),
        ];
        for (file, kind, is_needed) in cases {
            let report = report(project, file);
            assert_eq!(
                (&report["kind"], &report["device_code"]["needs_device_link"]),
                (&json!(kind), &json!(is_needed))
            );
            assert_eq!(report["device_code"]["architectures"], json!(["sm_80"]));
        }
        project
            .sh("cudald check open.a")
            .says("open.a: archive")
            .says("device link: still needed");
        project
            .sh("gcc -c main.c; cudald check main.o")
            .prints("main.o: object\n  device code: none");
    });
}

#[test]
fn the_empty_image_that_nvcc_adds_is_not_listed() {
    with_each_toolkit(|project| {
        project
            .objects("whole")
            .sh("real_nvcc main.c whole.o -o app");
        assert_eq!(
            report(project, "app")["device_code"]["architectures"],
            json!(["sm_80"])
        );
        assert_eq!(
            report(project, "--gpu sm_86 app")["gpus"][0]["runs"],
            "native"
        );
    });
}

#[test]
fn unreadable_input_exits_2_and_the_other_files_are_still_checked() {
    let project = Project::new(None);
    project.sh(
        "gcc -shared -fPIC bridge.c -o good.so; head -c 3000 good.so > cut.so; touch \
         empty; mkfifo pipe",
    );
    for bad in ["absent", "main.c", "cut.so", "empty", "pipe", "."] {
        project
            .try_sh(&format!("cudald check {bad} good.so"))
            .exits(2)
            .says(bad)
            .says("good.so: shared library");
    }
    for usage in [
        "",
        "--gpu pascal good.so",
        "--driver new good.so",
        "--host main.c good.so",
        "--sysroot absent good.so",
        "--driver 12.4 --sysroot . good.so",
    ] {
        project.try_sh(&format!("cudald check {usage}")).exits(2);
    }
}

#[test]
fn nothing_is_executed() {
    let project = Project::new(None);
    project.write(
        "trap.c",
        "int creat(); __attribute__((constructor)) void f(void) { creat(\"ran\", 0600); } int \
         main() {}",
    );
    project.sh(
        "gcc trap.c -o app; gcc -shared -fPIC trap.c -o lib.so; cudald check app lib.so; \
         cudald check --host app lib.so",
    );
    project.sh("test ! -e ran; ./app; test -e ran");
}

#[test]
fn static_and_stripped_files() {
    let project = Project::with_pip();
    project
        .objects("whole")
        .sh("cudald -static main.c whole.o -o static; cudald -s main.c whole.o -o stripped");
    assert_eq!(report(&project, "static")["dependencies"], json!([]));
    for file in ["static", "stripped"] {
        project
            .sh(&format!("cudald check {file}"))
            .is_silent()
            .says("machine code for sm_80");
    }
}

#[test]
fn a_program_whose_loader_is_absent() {
    let project = Project::new(None);
    project
        .write("empty.c", "int main(void) {}")
        .sh("gcc empty.c -Wl,--dynamic-linker=/nowhere/ld.so -o app");
    project
        .fails("cudald check app")
        .finds_only("error[library-not-found]", &["/nowhere/ld.so"]);
}

#[test]
fn a_file_for_another_machine_is_resolved_only_in_its_sysroot() {
    if has(&["aarch64-linux-gnu-gcc"]) && cfg!(target_arch = "x86_64") {
        let project = calling("getpid");
        project.sh("aarch64-linux-gnu-gcc caller.c -o app; mkdir bare");
        project
            .sh("cudald check app")
            .is_silent()
            .says("give --sysroot");
        project
            .sh("cudald check --sysroot /usr/aarch64-linux-gnu app")
            .is_silent()
            .says("aarch64-linux-gnu/lib/libc.so.6");
        project
            .fails("cudald check --sysroot bare app")
            .finds("error[library-not-found]", &["libc.so.6"]);
    }
}
