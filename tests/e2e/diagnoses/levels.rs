//! Tests how many findings are printed, and what the settings make of them.

use super::{Builds, Findings, calling};
use crate::support::Project;

#[test]
fn the_verify_level_decides_what_fails_a_link() {
    const LINE: &str = "cudald -shared caller.o whole.o -o lib.so";
    let (error, warning) = (calling("cudaConfigureCall"), calling("cudaFunction1"));
    error
        .objects("whole")
        .sh(&format!("CUDALD_VERIFY=warn {LINE}"))
        .finds_only("warning[removed-cuda-api]", &[]);
    error.sh(&format!("CUDALD_VERIFY=off {LINE}")).is_silent();
    error
        .sh(&format!(
            "CUDALD_ALLOW=removed-cuda-api {LINE}; CUDALD_ALLOW=removed-cuda-api cudald \
             check lib.so"
        ))
        .is_silent();
    warning
        .objects("whole")
        .fails(&format!("CUDALD_VERIFY=strict {LINE}"))
        .finds_only("error[suspicious", &[]);
    warning
        .fails(&format!(
            "{LINE} 2>/dev/null; CUDALD_VERIFY=strict cudald check lib.so"
        ))
        .finds_only("error[susp", &[]);
}

#[test]
fn many_findings_of_one_kind_are_cut_short() {
    let project = Project::with_pip();
    let source: String = (0..8)
        .map(|n| format!("int cudaMine{n}(void); void *use{n} = cudaMine{n};"))
        .collect();
    let checked = project
        .compiled("many.c", &source)
        .sh("gcc -shared many.o -o lib.so; cudald check lib.so");
    assert_eq!(
        checked
            .says("3 more of [suspicious-cuda-name]")
            .findings()
            .len(),
        5
    );
}
