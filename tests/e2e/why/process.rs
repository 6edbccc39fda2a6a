//! The command runs as it would without cudald, and nothing is left behind.

use serde_json::Value;

use crate::diagnoses::{Builds, Findings};
use crate::support::Project;

#[test]
fn streams_status_and_descriptors_are_the_commands_own() {
    let p = Project::new(None);
    let script = "cat; echo oops >&2; exec 3>kept; echo data >&3; stat -c %a $TMPDIR/*; exit 9";
    p.try_sh(&format!("echo input | cudald why bash -c '{script}'"))
        .exits(9)
        .prints("input\n700")
        .says("oops")
        .finds_nothing();
    p.sh("cat kept; ls -A $TMPDIR").prints("data");
    p.try_sh("exec cudald why sh -c 'kill -TERM $$'")
        .exits(143)
        .is_silent();
    p.try_sh("cudald why no-such-program").exits(127);
}

#[test]
fn a_background_process_gets_no_log_in_its_output() {
    let p = Project::new(None);
    p.sh("mkfifo gate done
          cudald why sh -c '(read go <gate; /bin/echo late >out; echo >done) >/dev/null 2>&1 &'
          echo >gate; read end <done; cat out
          for try in $(seq 300); do rmdir $TMPDIR 2>/dev/null && exit; sleep 0.1; done; exit 1")
        .prints("late");
}

#[test]
fn one_failure_among_a_thousand_processes_is_reported_once_and_as_json() {
    let p = Project::new(None);
    p.c_library("gone/libgone.so", "int gone() {}", "")
        .c_program("app", "gone();", "-Lgone -lgone");
    let script = "for n in $(seq 1000); do /bin/true; done; ./app; ./app";
    let run = p.fails(&format!("cudald why --json sh -c '{script}'"));
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report["status"], 127);
    assert_eq!(report["findings"].as_array().unwrap().len(), 1);
    assert_eq!(report["findings"][0]["name"], "library-not-found");
    p.sh("cudald why --json=report echo hello; grep -q findings report")
        .prints("hello");
}

#[test]
fn programs_that_the_loader_does_not_report_on_get_a_note() {
    let p = Project::new(None);
    p.c_program("static", "return 4;", "-static")
        .c_program("privileged", "", "")
        .c_program("foreign", "", "-Wl,--dynamic-linker=/no/ld.so");
    p.try_sh("cudald why ./static")
        .exits(4)
        .has_notes(1)
        .says("statically");
    p.sh("chmod u+s privileged; cudald why ./privileged")
        .has_notes(1)
        .says("set-user-ID");
    p.fails("cudald why ./foreign")
        .finds_only("error[library-not-found]", &["/no/ld.so"]);
}
