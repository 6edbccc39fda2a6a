//! The dry run's script is the build, and nothing that the tools say or write is lost.

use crate::support::Project;

#[test]
fn the_dry_runs_script_builds_what_the_line_builds() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper dangling nested");
    p.write(
        "driver.c",
        "int cuInit(int); int start(void) { return cuInit(0); }",
    );
    p.sh("gcc -fPIC -c main.c bridge.c; ar rcs libdev.a dangling.o user.o helper.o; ar rcs libused.a user.o helper.o; ld -r user.o helper.o -o both.lo");
    let build = |line: &str| {
        p.sh(&format!("rm -f out; cudald --cudald-dry-run {line} -o out >script; test ! -e out; sh -e script; ls -A $TMPDIR")).prints("");
    };
    for line in [
        "main.o libdev.a",
        "main.c libused.a",
        "main.o both.lo",
        "main.o nested.o",
        "-arch=sm_80 -rdc=true main.c user.cu helper.o",
    ] {
        build(line);
        p.runs("out");
    }
    build("-shared bridge.o libdev.a");
    p.loads("out", "bridge")
        .sh("nm -D out")
        .never_says("RegisterLinkedBinary");
    build("driver.c main.o libdev.a -lcuda --cudald-no-device-link -shared -fPIC");
    p.dynamic("out").says("libcuda.so.1");
}

#[test]
fn a_source_on_standard_input_survives_a_second_compile() {
    let p = Project::with_pip();
    p.sh("cudald -shared -x cu - helper.cu -o lib.so <user.cu")
        .says_once("compiled again");
    p.loads("lib.so", "compute");
}

#[test]
fn side_files_of_a_cuda_source_are_named_as_gcc_would() {
    let p = Project::with_pip();
    p.sh("mkdir out; cudald -g -gsplit-dwarf --coverage main.c whole.cu -o out/app")
        .is_silent();
    p.runs("out/app").sh("echo out/*").prints(
        "out/app out/app-main.dwo out/app-main.gcda out/app-main.gcno out/app-whole.dwo out/app-whole.gcda out/app-whole.gcno",
    );
}

#[test]
fn w_hides_only_warnings() {
    let p = Project::with_pip();
    p.write("noisy.cu", "__global__ void k() {\n  int unused;\n}");
    p.sh("cudald -w -Xptxas -v -c noisy.cu")
        .says("registers")
        .says("bytes stack frame")
        .never_says("unused")
        .never_says("Remark");
}

#[test]
fn ptx_is_not_made_of_a_c_source() {
    let p = Project::with_pip();
    p.sh("cudald -ptx bridge.c; test ! -e bridge.ptx")
        .says("-x cu makes it one");
    p.sh("cudald -ptx -x cu bridge.c; cat bridge.ptx")
        .says(".target");
}

#[test]
fn a_wrong_cuda_home_is_noted_on_a_cuda_link() {
    let p = Project::with_pip();
    let wrong = "export PATH=$CUDA_HOME/bin:$PATH CUDA_HOME=/nowhere";
    p.objects("whole")
        .sh(&format!("{wrong}; cudald -c main.c"))
        .is_silent();
    p.sh(&format!("{wrong}; cudald main.o whole.o -o app"))
        .says_once("CUDA_HOME is /nowhere");
}

#[test]
fn sigkill_to_the_job_leaves_no_compiler_running() {
    let p = Project::with_pip();
    p.write("waiting-gcc", "#!/bin/sh\ncase \"$*\" in *whole.cu*) echo $$ >>sleepers; exec sleep 60 ;; esac\nexec gcc \"$@\"\n");
    p.sh(r"set -m; chmod +x waiting-gcc; CUDALD_CC=./waiting-gcc cudald -c whole.cu & until [ -s sleepers ]; do sleep 0.05; done
        kill -KILL -- -$!; wait $! || true; sleep 0.3
        for id in $(cat sleepers); do grep -s 'State:.[RS]' /proc/$id/status || true; done").prints("");
}

#[test]
fn sigterm_does_not_wait_for_cudalds_own_work() {
    let p = Project::with_pip();
    // Reading its source keeps cudald itself busy, with no child to stop.
    p.sh("mkfifo source; exec 7<>source; cudald -c -x cu - -o out.o <source & until ls $TMPDIR | grep -q cudald; do sleep 0.05; done
        kill $!; wait $! || echo status $?; ls -A $TMPDIR").prints("status 143");
}
