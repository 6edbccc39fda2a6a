//! Notes once in a build, and what `cudald run` prints at its end.

use crate::support::Project;

#[test]
fn a_note_appears_once_and_is_counted_at_the_end() {
    let project = Project::with_pip();
    let makefile = "all: a b c\na b c:\n\t@cp main.c $@.c; nvcc -arch=sm_20 -ptx $@.c\n";
    project
        .write("Makefile", makefile)
        .sh("cudald run sh -c 'make -j3; echo done' 2>&1 | sed -n '/^done/,$p;/note/p'; ls $TMPDIR")
        .says_once("note: this toolkit no longer builds for sm_20")
        .says_once(".c is not a CUDA source")
        .says("done\ncudald: summary: in this build\n  mended: this toolkit no longer builds")
        .says("mended: a source is not a CUDA source")
        .says("(3 times)")
        .never_says("cudald-log");
}

#[test]
fn a_hidden_finding_comes_back_and_the_status_stays_the_commands() {
    let project = Project::with_pip();
    project.objects("cxx_linkage");
    for status in [0, 7] {
        project
            .try_sh(&format!(
                "cudald run cudald run sh -c 'gcc main.c cxx_linkage.o 2>/dev/null; exit {status}'"
            ))
            .exits(status)
            .says_once("\n  error[missing-extern-c]: main.c calls `compute`")
            .says_once("help: declare it");
    }
}

#[test]
fn what_a_probe_lacked_is_told_but_not_its_own_mistakes() {
    let project = Project::with_pip();
    project.objects("cxx_linkage").sh("cp main.c conftest.c");
    let probe = |line| {
        project.sh(&format!(
            "cudald run sh -c '{line} 2>config.log || echo no'"
        ))
    };
    probe("gcc conftest.c cxx_linkage.o")
        .prints("no")
        .is_silent();
    probe("/no/bin/mpicc conftest.c")
        .prints("no")
        .says("a probe failed: the build uses the MPI");
}
