//! Tests where settings come from, and which files are trusted.

use crate::support::Project;

const SHOW_COMPILER: &str = "cudald --cudald-dry-run -c main.c";

#[test]
fn each_source_beats_the_next() {
    let p = Project::new(None);
    p.write(
        "../home/.config/cudald/cudald.toml",
        "cc = 'gcc -DUSER'\nheaders = false",
    )
    .sh(SHOW_COMPILER)
    .says("-DUSER");
    p.write("../cudald.toml", "cc = 'gcc -DFAR'")
        .sh(SHOW_COMPILER)
        .says("-DFAR");
    p.write("cudald.toml", "cc = 'gcc -DNEAR'")
        .sh(SHOW_COMPILER)
        .says("-DNEAR");
    p.sh(&format!("CUDALD_CC='gcc -DVARIABLE' {SHOW_COMPILER}"))
        .says("-DVARIABLE");
    p.sh(&format!(
        "CUDALD_CC='gcc -DVARIABLE' {SHOW_COMPILER} '--cudald-cc=gcc -DOPTION'"
    ))
    .says("-DOPTION")
    .never_says("--cudald");
}

#[test]
fn architectures_come_from_the_line_before_any_setting() {
    let p = Project::with_pip();
    p.sh("CUDAARCHS='86-real;90' cudald --cudald-dry-run -c whole.cu")
        .says("code=sm_86 ")
        .says("code=[sm_90,compute_90]");
    p.sh("CUDAARCHS=86 CUDALD_ARCH=80 cudald --cudald-dry-run -c whole.cu")
        .says("sm_80")
        .never_says("sm_86");
    p.sh("CUDAARCHS='86;90' cudald nvcc -cubin helper.cu")
        .says_once("only one of the default architectures; using sm_86");
    p.sh("CUDALD_ARCH=80 cudald --cudald-dry-run -arch=sm_89 -c whole.cu")
        .never_says("sm_80");
}

#[test]
fn mistakes_name_their_source() {
    let p = Project::new(None);
    p.try_sh("cudald --cudald-dryrun -c main.c")
        .exits(1)
        .says("did you mean `dry-run`?");
    p.try_sh("cudald --cudald-verify -c main.c")
        .exits(1)
        .says("needs a value");
    p.try_sh("CUDALD_VERIFY=warning cudald -c main.c")
        .exits(1)
        .says("CUDALD_VERIFY: bad value")
        .says("did you mean `warn`?");
    p.write("cudald.toml", "\nlaunch = 'ccache'")
        .try_sh("cudald -c main.c")
        .exits(1)
        .says("work/cudald.toml:2: unknown setting `launch`");
}

#[test]
fn a_file_that_others_could_have_written_is_ignored() {
    let p = Project::new(None);
    p.write("cudald.toml", "cc = 'gcc -DPLANTED'");
    p.sh("chmod o+w cudald.toml; cudald -dumpversion; cudald -E main.c")
        .is_silent();
    p.sh(&format!("{SHOW_COMPILER}; {SHOW_COMPILER}"))
        .says_once("anyone may write to it")
        .never_says("PLANTED");
    p.sh("cudald run sh -c 'gcc -c main.c; gcc -c main.c'")
        .says_once("anyone may write to it");
    p.sh(&format!("chmod o-w cudald.toml; {SHOW_COMPILER}"))
        .says("PLANTED");
    // Only root can give a file away.
    if p.try_sh("chown 12345 cudald.toml").status == 0 {
        p.sh(SHOW_COMPILER)
            .says("it belongs to another user")
            .never_says("PLANTED");
    }
}
