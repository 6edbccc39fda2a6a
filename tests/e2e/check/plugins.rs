//! Files that another program opens: `--host`, and Python's extension modules.

use serde_json::json;

use super::report;
use crate::diagnoses::{Builds, Findings};
use crate::support::Project;

/// plugin.so needs `service` from the program that opens it.
fn with_plugin() -> Project {
    let project = Project::with_pip();
    project.compiled(
        "plugin.c",
        "int service(void); int start(void) { return service(); }",
    );
    project.compiled(
        "host.c",
        "#include <dlfcn.h>\nint main(void) { return !dlopen(\"./plugin.so\", RTLD_NOW); }",
    );
    project
        .compiled("service.c", "int service(void) { return 0; }")
        .sh("gcc -shared plugin.o -o plugin.so");
    project
}

/// Links the host. `check` must agree with dlopen.
#[track_caller]
fn against_host(project: &Project, line: &str) -> crate::support::Run {
    let opened = project.try_sh(&format!("gcc host.o {line} -o host || exit 9; ./host"));
    let checked = project.try_sh("cudald check --host host plugin.so");
    checked.exits(opened.status);
    checked
}

#[test]
fn a_host_that_exports_the_symbol() {
    against_host(&with_plugin(), "service.o -rdynamic")
        .exits(0)
        .is_silent();
}

#[test]
fn a_library_of_the_host_that_exports_the_symbol() {
    let project = with_plugin();
    project.sh("gcc -shared service.o -o libservice.so");
    against_host(&project, "-Wl,--no-as-needed -L. -lservice -Wl,-rpath,$PWD")
        .exits(0)
        .is_silent();
}

#[test]
fn a_host_that_does_not_export_it() {
    let project = with_plugin();
    let texts = ["plugin.so needs `service`", "link host with -rdynamic"];
    against_host(&project, "service.o").finds_only("error[not-exported]", &texts);
    against_host(&project, "service.o -Wl,--export-dynamic-symbol=service").is_silent();
    against_host(&project, "service.o -s").finds_only("error[undefined-symbol]", &["-rdynamic"]);
    against_host(&project, "service.c -fvisibility=hidden -rdynamic")
        .finds_only("error[hidden-definition]", &["host"]);
}

#[test]
fn a_host_that_has_it_mangled() {
    let project = with_plugin();
    project.compiled("mangled.cpp", "int service() { return 0; }");
    against_host(&project, "mangled.o -rdynamic")
        .finds_only("error[missing-extern-c]", &["host", "_Z7servicev"]);
    against_host(&project, "mangled.o")
        .finds_only("error[missing-extern-c]", &["_Z7servicev", "-rdynamic"]);
}

#[test]
fn a_host_that_left_it_in_an_archive() {
    let project = with_plugin();
    project.sh("ar rc libservice.a service.o");
    against_host(&project, "libservice.a -rdynamic")
        .finds_only("error[undefined-symbol]", &["`service`", "archive"]);
}

#[test]
fn the_hosts_rpath_serves_its_plugin_and_its_runpath_does_not() {
    let project = with_plugin();
    project.sh(
        "mkdir lib; gcc -shared service.o -o lib/libservice.so; gcc -shared plugin.o -Llib \
         -lservice -o plugin.so",
    );
    against_host(&project, "-Wl,--disable-new-dtags,-rpath,$PWD/lib")
        .exits(0)
        .is_silent();
    let checked = against_host(&project, "-Wl,--enable-new-dtags,-rpath,$PWD/lib");
    checked.finds_only("error[runpath-not-inherited]", &["RUNPATH of host"]);
}

#[test]
fn a_host_for_another_machine() {
    let project = with_plugin();
    project.sh("gcc -m32 -shared -nostdlib service.c -o narrow.so");
    project
        .fails("cudald check --host narrow.so plugin.so")
        .finds_only("error[unloadable-library]", &["narrow.so"]);
}

const MODULE: &str = "void *PyModule_Create2(); double cos(double); int other(void);
    void *PyInit_fast(void) { return PyModule_Create2(cos(OTHER)); }";

#[test]
fn a_python_extension_may_leave_only_pythons_symbols_undefined() {
    let project = Project::with_pip();
    project
        .write("fast.c", MODULE)
        .sh("gcc -shared -fPIC -fno-builtin -DOTHER=1 fast.c -o fast.abi3.so");
    let report = report(&project, "fast.abi3.so");
    assert_eq!(
        (&report["kind"], &report["findings"]),
        (&json!("python-extension"), &json!([]))
    );
    assert!(
        report["host_symbols"]
            .as_array()
            .unwrap()
            .contains(&json!("PyModule_Create2"))
    );
    project.sh("gcc -shared -fPIC '-DOTHER=other()' fast.c -o fast.so");
    project
        .try_sh("rm fast.abi3.so; python3 -c 'import fast'")
        .says("undefined symbol: other");
    project
        .fails("cudald check fast.so")
        .finds_only("error[undefined-symbol]", &["fast.so needs `other`"]);
}

#[test]
fn pythons_own_extension_modules_suit_it() {
    let project = Project::new(None);
    let module = "$(python3 -c 'import _ctypes; print(_ctypes.__file__)')";
    project
        .sh(&format!("cudald check {module}"))
        .is_silent()
        .says("Python extension module");
    project
        .sh(&format!(
            "cudald check --host $(python3 -c 'import sys; print(sys.executable)') {module}"
        ))
        .is_silent();
}

#[test]
fn the_link_of_a_cuda_extension_warns_of_what_check_rejects() {
    let project = Project::with_pip();
    project.objects("whole").write("fast.c", MODULE);
    let link = "cudald -shared -fPIC -fno-builtin fast.c whole.o -o fast.so";
    project.sh(&format!("{link} -DOTHER=1")).is_silent();
    project
        .sh(&format!("{link} '-DOTHER=other()'"))
        .finds_only("warning[undefined-symbol]", &["`other`"]);
    project.compiled("other.c", "int other(void) { return 1; }");
    project
        .sh(&format!("{link} '-DOTHER=other()'"))
        .finds_only("warning[forgotten-input]", &["add other.o"]);
    project
        .sh(&format!(
            "{link} '-DOTHER=other()' other.o; cudald check fast.so"
        ))
        .is_silent();
}

#[test]
fn a_preloaded_library_serves_by_its_name_and_with_its_symbols() {
    let project = with_plugin();
    project.write("fast.c", MODULE).sh(
        "mkdir lib; gcc -shared service.o -Wl,-soname,libservice.so -o lib/libservice.so
         gcc -shared plugin.o -Llib -lservice -o plugin.so
         gcc -shared -fPIC '-DOTHER=service()' -Dother=service fast.c -o fast.so",
    );
    for file in ["plugin.so", "fast.so"] {
        project.fails(&format!("cudald check {file}"));
        project
            .sh(&format!(
                "cudald check --preload lib/libservice.so {file}
                 LD_PRELOAD=$PWD/lib/libservice.so python3 -c 'import ctypes; ctypes.CDLL(\"./{file}\")'"
            ))
            .is_silent();
    }
    project
        .try_sh("cudald check --preload plugin.c plugin.so")
        .exits(2)
        .says("plugin.c");
}
