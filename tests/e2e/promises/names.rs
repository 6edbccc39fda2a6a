//! Names that mean something to make, to nvcc's shell or to cudald stay names.

use crate::support::{Project, has};

#[test]
fn odd_folders_keep_dependency_files_and_file_macros_right() {
    let p = Project::with_pip();
    for (folder, source) in [
        ("job#12 (copy)", "where.cu"),
        ("job#12 (copy)", "$PWD/where.cu"),
        ("co$t", "where.cu"),
    ] {
        p.write(
            format!("{folder}/where.cu"),
            "#include \"mark.h\"\nint main() { puts(__FILE__); }",
        );
        p.write(format!("{folder}/mark.h"), "#include <stdio.h>");
        p.write(
            format!("{folder}/Makefile"),
            "where.o:\n\t@echo stale\n-include where.d\n",
        );
        p.sh(&format!(
            r#"cd '{folder}'; touch -d '1 hour ago' *; cudald -MMD -MP -c "{source}"; g++ where.o $RT -o app
            test "$(./app)" = "{source}"; make -q; touch -d '1 minute' mark.h; make"#
        ))
        .prints("stale");
    }
}

#[test]
fn ccache_hits_in_an_odd_folder() {
    if has(&["ccache"]) {
        let p = Project::with_pip();
        p.sh("mkdir 'proj (copy)'; mv helper.cu \"$_\"; cd \"$_\"; touch -d '1 hour ago' *
            for n in 1 2; do cudald --cudald-launcher=ccache -c helper.cu; done; ccache --print-stats")
            .says("direct_cache_hit\t1");
    }
}

#[test]
fn rarer_dependency_options_mean_what_they_mean_to_gcc() {
    let p = Project::with_pip();
    p.sh("cudald -Wp,-MMD,k.d,-MP -c whole.cu; cat k.d")
        .says("whole.o : whole.cu")
        .says("launch.h:");
    p.sh("cudald -MMD -MF - -c whole.cu; test ! -e ./-")
        .says("whole.o : whole.cu");
    p.sh("cudald -MMD -E whole.cu -o text.ii; grep -q compute text.ii; cat text.d")
        .says("whole.o: whole.cu")
        .says("launch.h");
}

#[test]
fn a_name_that_only_starts_like_a_probes_is_verified() {
    let p = Project::with_pip();
    p.objects("whole").write(
        "old.c",
        "int cudaLaunch(void); int old(void) { return cudaLaunch(); }",
    );
    p.sh("mkdir CompilerIdeas; cp old.c CompilerIdeas; cp old.c conftest_helpers.c");
    for source in ["conftest_helpers.c", "CompilerIdeas/old.c"] {
        p.try_sh(&format!("cudald -shared {source} whole.o -o lib.so"))
            .exits(1)
            .says("error[removed-cuda-api]");
    }
}
