//! Failures around cudald: each names its cause, and leaves no output, no temporary file and no
//! process.

use crate::support::Project;

#[track_caller]
fn assert_clean(p: &Project, output: &str) {
    p.sh(&format!("test ! -e {output} && ls -A $TMPDIR"))
        .prints("");
}

#[test]
fn compile_and_link_errors_show_once() {
    let p = Project::with_pip();
    p.write("bad.cu", "int x = nonsense;")
        .write("bad.c", "int x = nonsense;")
        .objects("whole");
    p.try_sh("cudald main.c bad.cu -o app")
        .exits(1)
        .says_once("\"nonsense\" is undefined");
    p.try_sh("cudald bad.c -o app")
        .exits(1)
        .says_once("undeclared");
    p.try_sh("touch app; cudald whole.o -o app")
        .exits(1)
        .says_once("undefined reference to `main'");
    p.try_sh("cudald missing.cu -o app")
        .exits(1)
        .says("missing.cu");
    assert_clean(&p, "app");
}

#[test]
fn an_input_is_never_the_output() {
    let p = Project::with_pip();
    p.objects("whole").sh("sha256sum whole.* main.c >sums");
    for line in [
        "-c whole.cu -o whole.cu",
        "main.c whole.cu -o ./main.c",
        "main.c whole.o -o whole.o",
    ] {
        p.try_sh(&format!("cudald {line}"))
            .exits(1)
            .says("is also the output");
    }
    p.sh(
        "ln whole.o linked && (cudald main.c whole.o -o linked || true) && sha256sum --quiet -c \
         sums",
    );
}

#[test]
fn a_device_is_never_removed() {
    let p = Project::with_pip();
    // Root gets a device of its own, so that a fault here cannot harm the machine.
    let null = "null=/dev/null; if cp -a /dev/null null 2>&-; then null=null; fi";
    p.objects("whole").sh(&format!(
        "{null}; cudald main.c whole.o -o $null && ! cudald whole.o -o $null && test -c $null"
    ));
}

#[test]
fn a_full_disk_and_unwritable_folders() {
    let p = Project::with_pip();
    p.objects("whole").sh("ln -s /dev/full full");
    p.try_sh("cudald main.c whole.o -o full")
        .exits(1)
        .says("No space left on device");
    p.try_sh("ulimit -f 4; cudald -shared whole.o -o lib.so")
        .exits(1)
        .says("File size limit");
    p.try_sh("cudald main.c whole.o -o missing/app")
        .exits(1)
        .says("missing/app");
    p.try_sh("TMPDIR=/proc cudald -c whole.cu -o new.o")
        .exits(1)
        .says("cannot create a temporary folder (TMPDIR) in /proc");
    p.try_sh("cudald -E helper.cu >/dev/full")
        .exits(1)
        .says("cannot write to standard output: No space left on device");
    // gcc finds another folder, so a line without CUDA still works.
    p.sh("TMPDIR=/gone cudald -shared -fPIC bridge.c -o plain.so");
    assert_clean(&p, "lib.so");
}

/// Stops at the step that `$STOP_AT` matches, after starting the output. The real tools cannot be
/// made to wait.
const WAITING_GCC: &str = r#"#!/bin/bash
if [[ "$*" == *$STOP_AT* ]]; then
  echo partial >app; echo "$$ $PPID" >waiting.new; stat -c %a $HOME/../tmp/cudald-* >mode; mv waiting.new waiting
  exec sleep 60
fi
exec gcc "$@"
"#;

fn with_waiting_compiler() -> Project {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .write("waiting-gcc", WAITING_GCC)
        .sh("chmod +x waiting-gcc");
    p
}

/// Job control keeps bash from starting the job with SIGINT ignored.
const START_AND_WAIT: &str = r#"set -m; export CUDALD_CC=./waiting-gcc
start() { rm -f waiting; "$@" & job=$!; until [ -e waiting ]; do kill -0 $job; sleep 0.05; done; read -r sleeper parent <waiting; }
finish() { status=0; wait $job || status=$?; echo "status $status"; ! grep -s 'State:.[RS]' /proc/$sleeper/status; }
"#;

#[test]
fn a_signal_at_any_step_stops_the_children() {
    let p = with_waiting_compiler();
    for (step, sources) in [
        ("dangling.cu", "dangling.cu"),
        ("-c main.c", ""),
        ("link.stub", ""),
        ("-o app", ""),
    ] {
        for (signal, status) in [("INT", "status 130"), ("TERM", "status 143")] {
            let line = format!(
                "export STOP_AT='{step}'; start cudald main.c {sources} user.o helper.o -o app; \
                 kill -{signal} $job; finish; cat mode"
            );
            // bash takes a job's death by SIGINT as a signal to itself.
            p.sh(&format!("trap : INT; {START_AND_WAIT}{line}"))
                .says(status)
                .says("700");
            assert_clean(&p, "app");
        }
    }
}

#[test]
fn a_killed_compiler_is_named() {
    let p = with_waiting_compiler();
    // With a core to spare, nvcc's steps would run without it.
    let kill_nvcc = "kill -KILL $(pgrep -P $job nvcc)";
    p.sh(&format!(
        "{START_AND_WAIT}export STOP_AT=whole.cu CUDALD_OVERLAP=0; \
         start cudald main.c whole.cu -o app; {kill_nvcc}; finish"
    ))
    .says("nvcc was killed by SIGKILL")
    .says("status 1");
    assert_clean(&p, "app");
    p.try_sh("CUDALD_TOOLKIT=/usr cudald -c whole.cu")
        .exits(1)
        .says("CUDALD_TOOLKIT names /usr, which is not a CUDA toolkit");
    p.try_sh("CUDALD_CC=no-such-cc cudald -c main.c")
        .exits(1)
        .says("cannot find the program `no-such-cc`");
}

#[test]
fn jobserver_tokens_come_back_after_a_signal() {
    let p = with_waiting_compiler();
    let server = "mkfifo tokens; exec 7<>tokens; printf ++ >&7; export MAKEFLAGS='-j3 \
        --jobserver-auth=fifo:tokens'";
    let line = "export STOP_AT='-c *bridge.c'; start cudald -shared bridge.c bridge.c bridge.c \
        user.o helper.o -o app; sleep 0.3";
    let left = "read -r -t 0.2 -N 3 left <&7 || echo \"left:$left.\"";
    p.sh(&format!(
        "{START_AND_WAIT}{server}; {line}; {left}; kill $job; finish; {left}"
    ))
    .says("left:.\nstatus 143\nleft:++.");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let p = Project::with_pip();
    for line in [
        "-E helper.cu",
        "--cudald-dry-run whole.cu",
        "check /bin/sh",
        "env",
    ] {
        let run = p.sh(&format!(
            "exec 5> >(:); wait $!; cudald {line} >&5 || echo status $?"
        ));
        run.is_silent().prints("status 141");
    }
    assert_clean(&p, "a.out");
}

#[test]
fn twenty_at_once_in_one_folder() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .sh(
            "ar rcs libdev.a user.o helper.o && seq 20 | xargs -P 20 -I N cudald main.c libdev.a \
             -o appN",
        )
        .is_silent();
    for n in 1..=20 {
        p.runs(&format!("app{n}"));
    }
    assert_clean(&p, "main.o");
}

#[test]
fn fifty_thousand_objects_go_through_response_files() {
    let p = Project::with_pip();
    p.relocatable_objects("user helper")
        .sh("mkdir many && gcc -c -x c /dev/null -o empty.o");
    let names: Vec<_> = (0..50_000)
        .map(|n| format!("many/an-object-with-a-name-long-enough-to-overflow-a-line-{n}.o"))
        .collect();
    names
        .iter()
        .for_each(|name| std::fs::hard_link(p.path("empty.o"), p.path(name)).unwrap());
    p.write("list", names.join("\n"))
        .sh("cudald -fuse-ld=gold main.c @list user.o helper.o -o app")
        .is_silent();
    p.runs("app");
}

#[test]
fn damaged_inputs_go_to_the_linker() {
    let p = Project::with_pip();
    p.objects("whole")
        .write("loop.so", "INPUT(missing.o)")
        .sh("head -c 900 whole.o >cut.o; ar rcs whole.a whole.o; head -c 100 whole.a >cut.a");
    for input in ["cut.o", "cut.a", "loop.so"] {
        p.try_sh(&format!("cudald main.c {input} -o app"))
            .exits(1)
            .says("ld")
            .never_says("panicked");
    }
    let mut future = std::fs::read(p.path("whole.o")).unwrap();
    let fatbin = future
        .windows(4)
        .position(|bytes| bytes == 0xBA55_ED50u32.to_le_bytes())
        .unwrap();
    future[fatbin + 4] = 9;
    p.write("future.o", future)
        .sh("cudald main.c future.o -o app")
        .is_silent();
}
